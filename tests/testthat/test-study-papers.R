# A reduced run of validation/wang-hall.R. The limits are the biases under the paper's parameters,
# computed on four million subjects without this package.
test_that("the biases of Wang and Hall's tables come out", {
  model <- y ~ time + (1 | id)
  expect_biases <- function(scenario, auxiliary, association, limits) {
    table <- summary(run_study(simulate_dropout, list(only = scenario), list(
      outcome = function(d) mixed_fit(model, d),
      joint = function(d) joint_fit(model, d, auxiliary, association = association),
      imputation = function(d) mi_auxiliary(model, d, auxiliary, m = 10)
    ), c(time = -3), replicates = 40, seed = 1))
    expect_identical(table$failures, integer(3L))
    expect_lt(max(abs(table$bias - limits) - 3 * table$bias_mcse), 0.01)
  }
  expect_biases(list(alpha = c(1, 0, 0.5, 0.3, 0)), ~z, "kronecker", c(0.706, 0, 0))
  expect_biases(list(alpha = c(1, 0, 0.5, 0.3, 0.1)), ~z, "kronecker", c(0.998, 0.089, 0.130))
  expect_biases(list(auxiliary = "binary"), ~z, "shared", c(0.110, 0, 0))
  lognormal <- list(auxiliary = "lognormal", alpha = c(0.4, 0, 0.2, 0.3, 0.3))
  expect_biases(lognormal, ~ log(z), "shared", c(0.302, 0.186, 0.208))
})
