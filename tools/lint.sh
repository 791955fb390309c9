#!/bin/sh
# `lint.sh rust` or `lint.sh r`. lintr needs the package installed, to see its functions.
set -eu
if [ "$1" = rust ]; then
  cd src/rust
  cargo fmt --all --check
  cargo clippy --release --workspace --all-targets --locked -- -D warnings
else
  # R lets a later file redefine a name without a word.
  twice=$(grep -hoE '^[A-Za-z0-9_.]+ <-' R/*.R | sort | uniq -d)
  [ -z "$twice" ] || { echo "Defined twice in R/: $twice" >&2; exit 1; }
  Rscript -e 'folders <- c("R", "bench", "data-raw", "tests", "tools", "validation")
    files <- list.files(folders, "[.]R$", full.names = TRUE, recursive = TRUE)
    lints <- unlist(parallel::mclapply(files, lintr::lint), recursive = FALSE)
    for (lint in lints) print(lint)
    quit(status = as.integer(length(lints) > 0L))'
fi
