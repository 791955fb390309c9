#!/bin/sh
# check.sh TARBALL [OPTIONS]: R CMD check --as-cran without the network. Fails on any error or
# warning, and on any note but those that tools/check-log.R lists.
set -eu
output=$PWD/build/check-$(Rscript -e 'cat(format(getRversion()))')
rm -rf "$output"
# An empty repository stands in for CRAN, which the check asks about the dependencies.
mkdir -p "$output/repository/src/contrib" "$output/repository/web/packages"
Rscript -e 'saveRDS(cbind(Package = "none", Maintainer = "nobody"), commandArgs(TRUE))' \
  "$output/repository/web/packages/packages.rds"
touch "$output/repository/src/contrib/PACKAGES"
echo "options(repos = c(CRAN = 'file://$output/repository'))" > "$output/profile.R"
export R_PROFILE_USER="$output/profile.R" NOT_CRAN=true
export _R_CHECK_CRAN_INCOMING_REMOTE_=false _R_CHECK_SYSTEM_CLOCK_=false
export _R_CHECK_FORCE_SUGGESTS_="${_R_CHECK_FORCE_SUGGESTS_:-false}"
# An example's elapsed time says how busy the machine is, so only a gross one is a finding.
export _R_CHECK_EXAMPLE_TIMING_THRESHOLD_=30
R CMD check --as-cran --no-manual --output="$output" "$@"
Rscript tools/check-log.R "$output/auxlong.Rcheck/00check.log"
