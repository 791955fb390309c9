# What the scripts that run a list of designs share. Each takes the number of replicates, and then
# patterns of the designs' names.
library(auxlong)

#' Run the chosen designs. With the usual replicates, each replaces its rows of the saved table
#' @param names Character vector: all designs.
#' @param run Function of a name and the replicates that gives a data frame, the name first.
#' @param usual Integer: the default number of replicates.
#' @param file String: the table's name in validation/results.
run_designs <- function(names, run, usual, file) {
  arguments <- commandArgs(trailingOnly = TRUE)
  replicates <- as.integer(c(arguments, usual)[1L])
  path <- file.path("validation/results", file)
  for (name in grep(paste(arguments[-1L], collapse = "|"), names, value = TRUE)) {
    set.seed(1)
    rows <- rapply(run(name, replicates), round, "numeric", how = "replace", digits = 4L)
    print(rows, row.names = FALSE, width = 150L)
    if (replicates != usual) next
    saved <- if (file.exists(path)) read.csv(path)
    rows <- rbind(saved[saved[[1L]] != name, ], rows)
    write.csv(rows[order(match(rows[[1L]], names)), ], path, row.names = FALSE)
  }
}
