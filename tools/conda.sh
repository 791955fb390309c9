#!/bin/sh
# Runs a command under conda-forge's R, which has the suggested packages that Debian lacks. The
# solver takes the newest R for which all of them are built. Needs micromamba.
set -eu
prefix=${AUXLONG_CONDA:-$PWD/build/conda}
if [ ! -x "$prefix/bin/R" ]; then
  packages=$(Rscript tools/dependencies.R suggested --all | tr '[:upper:]' '[:lower:]')
  micromamba create --yes --quiet --prefix "$prefix" --channel conda-forge r-base \
    $(echo "$packages" | sed 's/^/r-/')
fi
# What was compiled for the system's R must stay out of this one's sight.
unset R_LIBS CARGO_TARGET_DIR
PATH="$prefix/bin:$PATH" exec "$@"
