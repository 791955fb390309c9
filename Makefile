# Everything that is built goes to build/, the package's own R library included.
export CARGO_TARGET_DIR ?= $(CURDIR)/build/target
export R_LIBS := $(CURDIR)/build/library
export PATH := $(PATH):$(HOME)/.cargo/bin

CARGO_FLAGS = --manifest-path src/rust/Cargo.toml --workspace --locked
ROWS =

.PHONY: demo test install test-rust test-r check reference lint lint-rust lint-r doc bench tables \
	package tarball check-release clean setup-run setup-test
.NOTPARALLEL:

# The main analysis, on survival::pbcseq and on the simulated dementia study.
demo: install
	Rscript tools/demo.R

test: setup-test test-rust test-r check

setup-run setup-test:
	@sh tools/setup.sh $(@:setup-%=%)

install: setup-run
	R CMD INSTALL --library="$(R_LIBS)" .

test-rust: setup-run
	cargo test --release $(CARGO_FLAGS)

test-r: setup-test install
	Rscript tools/test.R tests/testthat

# test-r runs the tests, so the check need not.
check: package
	sh tools/check.sh build/package/auxlong_*.tar.gz --no-tests

# The reference numbers, on the real data sets in $AUXLONG_DATA; docs/building.md lists them.
reference: setup-test install
	Rscript tools/test.R validation/reference

lint: lint-rust lint-r

lint-rust: setup-run
	cargo fmt --manifest-path src/rust/Cargo.toml --all --check
	cargo clippy --all-targets $(CARGO_FLAGS) -- -D warnings

lint-r: setup-test install
	Rscript tools/lint.R

doc: setup-test
	Rscript -e 'roxygen2::roxygenise(load_code = "source")'

# `make bench ROWS="linear --threads=1"` passes its arguments to bench/run.R.
bench: install
	sh bench/run.sh $(ROWS)

# Wang and Hall's tables, beside the paper's values.
tables: install
	Rscript validation/wang-hall.R

# A source package whose build downloads the crates.
package: setup-test
	sh tools/package.sh

# The source package for CRAN, with the crates inside: build/auxlong_<version>.tar.gz.
tarball: package
	sh tools/tarball.sh

# Builds that one from nothing, offline, on conda-forge's R, and tests it on the portable kernels.
check-release: tarball
	sh tools/check-release.sh

clean:
	rm -rf build
	./cleanup
