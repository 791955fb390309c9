#!/bin/sh
# Adds the vendored crates to the package of tools/package.sh, so that it installs offline.
set -eu
authors=$PWD/tools/authors.R
sh tools/vendor.sh build/package
cd build/package
name=$(ls auxlong_*.tar.gz)
rm -rf auxlong
tar -xzf "$name"
Rscript "$authors" vendor > AUTHORS
cmp -s AUTHORS auxlong/inst/AUTHORS || {
  echo "The crates have changed: review build/package/AUTHORS and copy it to inst/." >&2
  exit 1
}
mv vendor.tar.xz auxlong/src/rust/
tar -czf "../$name" auxlong
rm -rf auxlong vendor
bytes=$(wc -c < "../$name")
echo "build/$name: $bytes bytes"
[ "$bytes" -lt 10000000 ] || { echo "CRAN's limit is 10 MB." >&2; exit 1; }
