# What Wang and Hall leave as future work: many waves, and gaps. The data are missing at random
# given the auxiliary, and the outcome falls by 3 over the study as in their tables.
#   Rscript validation/many-waves.R [replicates] [workers]
source("validation/designs/study.R")

#' @param auxiliary String: the scenario of simulate_dropout().
#' @param waves Integer.
#' @param intercept Number: that of the model for being seen.
#' @param monotone Logical.
waves_scenario <- function(auxiliary, waves, intercept, monotone) {
  list(
    n = 300, auxiliary = auxiliary, times = seq(0, 1, length.out = waves), monotone = monotone,
    alpha = c(intercept, 0, if (auxiliary == "binary") 1.5 else 0.5, 0.1, 0)
  )
}

scenarios <- list(
  "continuous, 6 waves, dropout" = waves_scenario("continuous", 6, 3, TRUE),
  "continuous, 6 waves, gaps" = waves_scenario("continuous", 6, 1.5, FALSE),
  "continuous, 12 waves, dropout" = waves_scenario("continuous", 12, 4, TRUE),
  "binary, 6 waves, dropout" = waves_scenario("binary", 6, 1.5, TRUE),
  "binary, 6 waves, gaps" = waves_scenario("binary", 6, 0, FALSE)
)
results <- slope_study("many waves", scenarios, list(
  "outcome only" = method(mixed_fit), "joint (default)" = method(joint_fit, ~z),
  imputation = method(mi_auxiliary, ~z, m = 20), weighting = method(ipw_fit, ~z)
), seed = 1)

set.seed(1)
results$missing <- vapply(scenarios, function(arguments) {
  mean(is.na(do.call(simulate_dropout, replace(arguments, "n", 1e5))$y))
}, 0)[results$scenario]
publish(results, "many-waves.csv", c(
  "scenario", "missing", "method", "bias", "bias_mcse", "sd", "mean_se", "coverage", "failures",
  "warnings"
))
