#!/bin/sh
# R CMD build, on a copy: R would copy all of build/ before reading .Rbuildignore. The copy keeps
# the files' times, so cargo finds its earlier work fresh.
set -eu
rm -rf build/package
mkdir -p build/package/auxlong
tar -cf - --exclude=./build --exclude=./.git --exclude=./src/rust/target . |
  tar -xf - -C build/package/auxlong
cd build/package
R CMD build auxlong
rm -rf auxlong
