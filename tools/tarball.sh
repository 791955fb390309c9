#!/bin/sh
# Adds the vendored crates to the package of tools/package.sh, so that it installs offline.
set -eu
manifest=$PWD/src/rust/Cargo.toml
authors=$PWD/tools/authors.R
cd build/package
name=$(ls auxlong_*.tar.gz)
rm -rf auxlong vendor
tar -xzf "$name"
cargo vendor --quiet --locked --manifest-path "$manifest" vendor > /dev/null
Rscript "$authors" vendor > AUTHORS
cmp -s AUTHORS auxlong/inst/AUTHORS || {
  echo "The crates have changed: review build/package/AUTHORS and copy it to inst/." >&2
  exit 1
}
# What no build reads is half the size, and R notes a package over 5 MB. The crates' own checksums
# are kept; those of their single files must go with the files.
rm -rf vendor/*/tests vendor/*/test_data
cargo tree --quiet --locked --manifest-path "$manifest" --target x86_64-pc-windows-gnu > crates
grep -q windows-sys crates || rm -rf vendor/windows-sys/src/Windows
for sums in vendor/*/.cargo-checksum.json; do
  sed 's/"files":{[^}]*}/"files":{}/' "$sums" > sums && mv sums "$sums"
done
tar -cJf auxlong/src/rust/vendor.tar.xz vendor
tar -czf "../$name" auxlong
rm -rf auxlong vendor
bytes=$(wc -c < "../$name")
echo "build/$name: $bytes bytes"
[ "$bytes" -lt 10000000 ] || { echo "CRAN's limit is 10 MB." >&2; exit 1; }
