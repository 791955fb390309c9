#!/bin/sh
# build-engine.sh TARGET_DIR [CARGO_OPTIONS]: builds the Rust library, from src/. The CRAN tarball
# holds the crates; it builds offline and writes nothing outside the package.
set -eu
target_dir=$1
shift
PATH="$PATH:$HOME/.cargo/bin"
if [ -f rust/vendor.tar.xz ]; then
  tar -xf rust/vendor.tar.xz -C rust
  export CARGO_HOME="$PWD/rust/.cargo"
  set -- "$@" --offline --config 'source.crates-io.replace-with="vendored"' \
    --config 'source.vendored.directory="rust/vendor"'
fi
cargo build --release --locked -j 2 --manifest-path rust/Cargo.toml --target-dir "$target_dir" "$@"
rm -rf rust/vendor rust/.cargo
