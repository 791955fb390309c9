# One result of each kind, as a release stored it, for tests/testthat/test-saved-results.R. Run it
# once for each new format version, and keep the earlier files. All data are simulated.
library(auxlong)
set.seed(1)
trial <- transform(simulate_dropout(40, times = 0:2), y = round(y, 2L), z = round(z, 2L))
visits <- simulate_visits(40, visit_process(intercept = -2, mean = 0.3), times = 0:9 / 9)
model <- y ~ time + (1 | id)

results <- suppressWarnings(list(
  mixed = mixed_fit(model, trial),
  mmrm = mixed_fit(model, trial, covariance = "unstructured"),
  joint = joint_fit(model, trial, ~z),
  imputed = mi_auxiliary(model, trial, ~z, m = 5),
  gee = gee_fit(model, trial, correlation = "exchangeable"),
  weighted = ipw_fit(model, trial, ~z),
  visits = visit_fit(model, visits, times = 0:9 / 9),
  visits_weighted = visit_fit(model, visits, times = 0:9 / 9, method = "weighting"),
  dropout_test = amar_test(model, trial, ~z),
  visit_test = visit_test(model, visits),
  comparison = compare_methods(model, trial, ~z, m = 5)
))
results$tipping <- tipping_point(results$imputed, "time", delta = c(-1, 1))
results$check <- check_fit(results$joint, replicates = 20)

fits <- Filter(function(result) inherits(result, "auxlong_fit"), results)
saved <- list(results = results, tidied = lapply(results, tidy), fitted = lapply(fits, fitted))
dir.create("tests/testthat/saved", showWarnings = FALSE)
file <- sprintf("tests/testthat/saved/format-%d.rds", results$mixed$format_version)
saveRDS(saved, file, compress = "xz")
