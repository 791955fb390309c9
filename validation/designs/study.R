# What the long studies share. Each takes the number of replicates and of socket workers on the
# command line; words there are the script's own. With a folder in AUXLONG_CHECKPOINTS, a later run
# resumes an earlier one or adds replicates.
source("validation/designs/results.R")
options(width = 150L)

study_arguments <- as.integer(grep("^[^[:alpha:]]", commandArgs(trailingOnly = TRUE), value = TRUE))
study_replicates <- c(study_arguments, get0("usual_replicates"), 1000L)[1L]
future::plan(future::multisession, workers = c(study_arguments[-1L], 2L)[1L])
if (future::nbrOfWorkers() == 1L) options(auxlong.threads = 1L)

slope_model <- y ~ time + (1 | id)

#' A method for run_study()
#' @param fit Function of the package.
#' @param ... Its arguments after the formula and the data.
method <- function(fit, ...) {
  arguments <- list(...)
  function(d) do.call(fit, c(list(slope_model, quote(d), time = "time"), arguments))
}

#' The summary of a study; its time and its warnings are printed
#' @param name String: that of its checkpoint.
#' @param ... Passed to run_study().
named_study <- function(name, ...) {
  folder <- Sys.getenv("AUXLONG_CHECKPOINTS")
  seconds <- system.time(study <- run_study(...,
    replicates = study_replicates, checkpoint = if (nzchar(folder)) file.path(folder, name)
  ))[["elapsed"]]
  counts <- table(sub(" ?[:(].*", "", study$conditions$message))
  cat(name, ": ", round(seconds), " s\n", sprintf("  %d x %s\n", counts, names(counts)), sep = "")
  summary(study)
}

#' The same, for the slope in simulate_dropout()
#' @inheritParams named_study
#' @param scenarios,methods,seed As for run_study().
slope_study <- function(name, scenarios, methods, seed) {
  named_study(name, simulate_dropout, scenarios, methods, c(time = -3), seed = seed)
}

#' Print some columns of a table, and save all of it in the package if it has 200 replicates or more
#' @param table Data frame.
#' @param name String: the file's name.
#' @param columns Character vector.
publish <- function(table, name, columns) {
  numeric <- vapply(table, is.double, NA)
  table[numeric] <- lapply(table[numeric], round, 4L)
  print(table[columns], row.names = FALSE)
  file <- file.path("inst/extdata", name)
  if (study_replicates >= 200L) write.csv(table, file, row.names = FALSE)
}
