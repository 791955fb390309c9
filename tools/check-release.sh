#!/bin/sh
# Checks the CRAN tarball on conda-forge's R, as CRAN would: a build from nothing, offline, with
# every suggested package present, so that no comparison is skipped for want of one. The tests
# run on the portable kernels, since `make test` has run them on the vector ones.
set -eu
export AUXLONG_PORTABLE=true _R_CHECK_FORCE_SUGGESTS_=true
sh tools/conda.sh sh tools/check.sh build/auxlong_*.tar.gz
version=$(sh tools/conda.sh Rscript -e 'cat(format(getRversion()))')
grep '^\[ FAIL' "build/check-$version/auxlong.Rcheck/tests/testthat.Rout" | tail -n 1
