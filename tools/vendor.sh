#!/bin/sh
# vendor.sh FOLDER: puts the crates in FOLDER/vendor, and packs them as FOLDER/vendor.tar.xz.
set -eu
manifest=$PWD/src/rust/Cargo.toml
cd "$1"
rm -rf vendor
cargo vendor --quiet --locked --manifest-path "$manifest" vendor > /dev/null
# What no build reads is half the size, and R notes a package over 5 MB. The crates' own checksums
# are kept; those of their single files must go with the files.
rm -rf vendor/*/tests vendor/*/test_data
cargo tree --quiet --locked --manifest-path "$manifest" --target x86_64-pc-windows-gnu > crates
grep -q windows-sys crates || rm -rf vendor/windows-sys/src/Windows
for sums in vendor/*/.cargo-checksum.json; do
  sed 's/"files":{[^}]*}/"files":{}/' "$sums" > sums && mv sums "$sums"
done
rm crates
tar -cJf vendor.tar.xz vendor
