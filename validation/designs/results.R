# What the scripts behind validation/results share.
library(auxlong)

#' Record a table, unless the run is a pilot
#' @param table Data frame.
#' @param file String: the table's name in validation/results.
#' @param usual Logical: did the script run with its default arguments?
save_result <- function(table, file, usual = length(commandArgs(trailingOnly = TRUE)) == 0L) {
  if (usual) {
    write.csv(table, file.path("validation/results", file), row.names = FALSE)
  } else {
    message("Not saved in ", file, ": only a run with the default arguments is.")
  }
}

#' The bias `allowed` to each method, and whether it `passes`
#'
#' It passes if its bias is within three Monte Carlo errors plus 5% of the uncorrected bias, and its
#' coverage is 93 to 97%.
#' @param bias,spread,coverage Numeric vectors by method: the estimates' bias and standard
#'   deviation, and the percentage covered.
#' @param uncorrected Number: the bias of the analysis without the auxiliary.
#' @param replicates Integer.
judge <- function(bias, spread, coverage, uncorrected, replicates) {
  allowed <- 3 * spread / sqrt(replicates) + 0.05 * abs(uncorrected)
  list(allowed = allowed, passes = abs(bias) <= allowed & abs(coverage - 95) <= 2 + 1e-9)
}

#' Run the chosen designs. With the usual replicates, each replaces its rows of the saved table
#'
#' The command line has the number of replicates, and then patterns of the designs' names.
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
    saved <- if (file.exists(path)) read.csv(path)
    rows <- rbind(saved[saved[[1L]] != name, ], rows)
    save_result(rows[order(match(rows[[1L]], names)), ], file, replicates == usual)
  }
}
