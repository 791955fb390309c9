name: check

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  check:
    strategy:
      fail-fast: false
      matrix:
        include:
          - { os: ubuntu-latest, r: release, rust: stable }
          - { os: ubuntu-latest, r: "4.2", rust: "1.85", portable: "true" }
          - { os: macos-latest, r: release, rust: stable }
          - { os: windows-latest, r: release, rust: stable, target: x86_64-pc-windows-gnu }
    runs-on: ${{ matrix.os }}
    env:
      AUXLONG_PORTABLE: ${{ matrix.portable }}
    steps:
      - uses: actions/checkout@v4
      - uses: dtolnay/rust-toolchain@master
        with:
          toolchain: ${{ matrix.rust }}
          targets: ${{ matrix.target }}
      - uses: r-lib/actions/setup-pandoc@v2
      - uses: r-lib/actions/setup-r@v2
        with:
          r-version: ${{ matrix.r }}
          use-public-rspm: true
      - uses: r-lib/actions/setup-r-dependencies@v2
        with:
          extra-packages: any::rcmdcheck
      - run: cargo test --release --locked -p auxlong-engine -p auxlong-numeric
        working-directory: src/rust
      # The checkout has no vendored crates, and R warns of a build that downloads them.
      - name: Vendor the crates
        run: sh tools/vendor.sh src/rust && rm -r src/rust/vendor
        shell: bash
      - uses: r-lib/actions/check-r-package@v2
