#!/bin/sh
# Sets up the peers, then runs bench/run.R with the given arguments.
set -eu
sh tools/setup.sh bench
if [ -z "${AUXLONG_PYTHON:-}" ]; then
  export AUXLONG_PYTHON="$PWD/build/python/bin/python"
  "$AUXLONG_PYTHON" -c 'import glmm' 2> /dev/null ||
    { python3 -m venv build/python && "$AUXLONG_PYTHON" -m pip install --quiet glmm; } ||
    echo "glmm could not be installed."
fi
output=$(printf '%s\n' "$@" | sed -n 's/^--output=//p' | head -n 1)
output=${output:-build/bench.csv}
touch build/bench-started
status=0
Rscript bench/run.R "$@" || status=1
# A listing, or a run that stopped, leaves an earlier run's table.
[ -n "$(find "$output" -newer build/bench-started 2> /dev/null)" ] || exit $status

# Debian has no mmrm: the rows that wanted it run again, both sides under conda-forge's R.
rows=$(sed -n 's/^"\([^"]*\)","mmrm",.*"not installed"$/\1/p' "$output")
if [ -n "$rows" ] && command -v micromamba > /dev/null; then
  mkdir -p build/conda-library
  sh tools/conda.sh env CARGO_TARGET_DIR="$PWD/build/conda-target" \
    R CMD INSTALL --preclean --clean --library=build/conda-library . > build/conda-install.log 2>&1
  sh tools/conda.sh env R_LIBS=build/conda-library Rscript bench/run.R \
    --output="${output%.csv}-conda.csv" $(printf '%s\n' "$@" | grep '^--threads=') $rows ||
    status=1
fi
exit $status
