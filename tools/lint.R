# lintr on every R file. It needs the package installed, to see its functions.
folders <- c("R", "bench", "data-raw", "tests", "tools", "validation")
files <- list.files(folders, "[.]R$", full.names = TRUE, recursive = TRUE)
lint_file <- lintr::lint # loads the package here too, for its print method
lints <- unlist(parallel::mclapply(files, lint_file), recursive = FALSE)

# lintr cannot see the names that a script takes from the files that it sources.
sourced <- function(lint) {
  lint$linter == "object_usage_linter" && startsWith(lint$message, "no visible") &&
    basename(dirname(lint$filename)) != "R"
}
lints <- Filter(Negate(sourced), lints)
for (lint in lints) print(lint)

# R lets a later file redefine a name without a word.
code <- unlist(lapply(list.files("R", full.names = TRUE), readLines))
defined <- sub(" <-.*", "", grep("^[[:alnum:]_.]+ <-", code, value = TRUE))
for (name in defined[duplicated(defined)]) cat("Defined twice in R/:", name, "\n")

quit(status = as.integer(length(lints) > 0L || anyDuplicated(defined) > 0L))
