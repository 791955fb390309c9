# The share of the outcome-only bias that the default joint fit removes, for each type of outcome.
# The data are tied at the visit level through a latent deviation, so the joint model is not their
# true model unless both responses are Gaussian. Bias is measured against the fit to the same data
# before dropout. Run from the repository root: Rscript validation/joint-outcomes.R [replicates]

source("validation/designs/results.R")
source("validation/designs/amar.R")

replicates <- as.integer(c(commandArgs(TRUE), 10L)[1L])

#' One trial whose dropout depends on the auxiliary as it was recorded
#' @param outcome,auxiliary Strings: their types.
#' @param visits Integer.
simulate_trial <- function(outcome, auxiliary, visits) {
  d <- simulate_amar(2000, visits, outcome, strength = 1.2)
  if (auxiliary == "gaussian") {
    return(d)
  }
  d$z <- as.numeric(d$z > 0)
  wide <- function(values) matrix(values, ncol = visits, byrow = TRUE)
  score <- amar_score(wide(as.numeric(d$y_complete) - is.factor(d$y_complete)), outcome)
  missed <- amar_misses(score, wide(2 * d$z - 1 - 0.3 * d$arm), monotone = TRUE)
  d$y <- replace(d$y_complete, t(missed), NA)
  d
}

#' The slope's error in the outcome-only and the joint fit
#' @inheritParams simulate_trial
slope_errors <- function(outcome, auxiliary, visits) {
  d <- simulate_trial(outcome, auxiliary, visits)
  family <- amar_family(outcome)
  fits <- list(
    complete = mixed_fit(amar_formula, replace(d, "y", d["y_complete"]), family),
    outcome = mixed_fit(amar_formula, d, family),
    joint = joint_fit(amar_formula, d, ~z, family)
  )
  slopes <- vapply(fits, function(fit) if (fit$converged) coef(fit)[["time"]] else NA, 0)
  slopes[-1L] - slopes[[1L]]
}

set.seed(1)
cells <- expand.grid(
  visits = c(2L, 6L), auxiliary = c("gaussian", "binary"),
  outcome = c("gaussian", "binary", "count", "ordinal"), stringsAsFactors = FALSE
)[3:1]
measured <- do.call(mapply, c(cells, FUN = function(outcome, auxiliary, visits) {
  errors <- replicate(replicates, slope_errors(outcome, auxiliary, visits))
  bias <- rowMeans(errors)
  c(
    outcome_bias = bias[["outcome"]], joint_bias = bias[["joint"]],
    joint_mcse = sd(errors["joint", ]) / sqrt(replicates),
    removed = 1 - abs(bias[["joint"]] / bias[["outcome"]])
  )
}))
table <- data.frame(cells, round(t(measured), 3L), row.names = NULL)
print(table, row.names = FALSE)
save_result(table, "joint-outcomes.csv")
