# Planning a study whose dropout depends on the unseen outcome itself: how much of the bias would
# an auxiliary remove, and how often would the test notice, by its correlation with the outcome?
#   Rscript validation/planning.R [replicates] [workers]
source("validation/designs/study.R")

plans <- expand.grid(correlation = c(0.4, 0.6, 0.8), n = c(150, 400))
scenarios <- Map(function(n, correlation) {
  list(n = n, correlation = correlation, alpha = c(1.8, 0, 0, 0, 0.25))
}, plans$n, plans$correlation)
names(scenarios) <- paste0("n = ", plans$n, ", r = ", plans$correlation)

results <- slope_study("planning", scenarios, list(
  "outcome only" = method(mixed_fit), joint = method(joint_fit, ~z), test = method(amar_test, ~z)
), seed = 1)
results <- cbind(plans[match(results$scenario, names(scenarios)), ], results)
publish(results, "planning.csv", c("scenario", "method", "bias", "coverage", "power", "failures"))
