# What the scripts behind inst/extdata share. Each takes the number of replicates and of socket
# workers on the command line; a pilot of under 200 replicates is not saved. With a folder in
# AUXLONG_CHECKPOINTS, a later run resumes an earlier one or adds replicates.
library(auxlong)
options(width = 150L)

study_arguments <- as.integer(commandArgs(trailingOnly = TRUE))
study_replicates <- if (is.na(study_arguments[1L])) 1000L else study_arguments[1L]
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

#' The summary of a study of the slope in simulate_dropout()
#' @param name String: that of its checkpoint.
#' @param scenarios,methods,seed As for run_study().
slope_study <- function(name, scenarios, methods, seed) {
  folder <- Sys.getenv("AUXLONG_CHECKPOINTS")
  study <- run_study(simulate_dropout, scenarios, methods, c(time = -3), study_replicates,
    seed = seed, checkpoint = if (nzchar(folder)) file.path(folder, name)
  )
  counts <- table(sub(" ?[:(].*", "", study$conditions$message))
  cat(sprintf("  %d x %s\n", counts, names(counts)), sep = "")
  summary(study)
}

#' Print some columns of a table, and save all of it in the package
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
