# Mixed and joint fits to real data, under default settings. Log-likelihoods are held to 0.01, and
# coefficients to 1% of their standard error.

expect_reference <- function(fit, loglik, coefficients) {
  testthat::expect_true(fit$converged)
  testthat::expect_lt(abs(logLik(fit) - loglik), 0.01)
  terms <- names(coefficients)
  se <- sqrt(diag(vcov(fit)))[terms]
  testthat::expect_lt(max(abs(coef(fit)[terms] - coefficients) / se), 0.01)
}

test_that("paquid equals lme4, and nlme on the stacked data", {
  d <- read_paquid()
  formula <- BVRT ~ t + CEP + (t | ID)
  alone <- mixed_fit(formula, d, reml = FALSE)
  expect_reference(alone, -4125.783, c(t = -1.19368))
  expect_equal(tidy(alone)$std.error[2L], 0.08865, tolerance = 1e-3)
  joint <- function(association) {
    expect_warning(
      fit <- joint_fit(formula, d, MMSE ~ t + CEP + (t | ID), association = association), "skewed"
    )
    fit
  }
  expect_reference(joint("correlated"), -9745.855, c(t = -1.53029))
  expect_reference(joint("full"), -9711.409, c(t = -1.62827))
})

test_that("pbcseq equals lme4, and nlme on the stacked data", {
  d <- transform(survival::pbcseq, t = day / 365.25)
  formula <- log(chol) ~ t + (t | id)
  expect_reference(mixed_fit(formula, d, reml = FALSE), -198.314, c(t = -0.02445))
  full <- joint_fit(formula, d, log(bili) ~ t + (t | id))
  expect_reference(update(full, association = "correlated"), -1682.828, c(t = -0.03159))
  expect_reference(full, -1655.254, c(t = -0.02998))
})

test_that("diet reaches the optimum of dense quadrature, not the false one", {
  d <- read_reference("diet")
  expect_warning(
    fit <- joint_fit(fiber ~ age * bus + second + (1 | id), d, chd ~ age * bus + (1 | id),
      association = "shared"
    ),
    "never seen where"
  )
  expect_lt(abs(logLik(fit) + 1372.354), 0.01)
  expect_equal(VarCorr(fit)$id[1L, 1L], 23.655, tolerance = 1e-3)
  loading <- tidy(fit, effects = "association")
  expect_lt(abs(loading$estimate + 0.1276), 0.01 * loading$std.error)
})

test_that("schizophrenia equals mixor's vignette and dense integration", {
  d <- read_reference("schizophrenia")
  fit <- mixed_fit(imps79o ~ TxDrug * sqrt(Week) + (1 | id), d, "ordinal")
  expect_reference(fit, -1701.379, c("TxDrug:sqrt(Week)" = -1.206))
  slopes <- imps79o ~ TxDrug * sqrt(Week) + (sqrt(Week) | id)
  expect_reference(update(fit, slopes), -1662.739, c("TxDrug:sqrt(Week)" = -1.695))
  expect_reference(update(fit, slopes, nodes = 11), -1662.743, c("TxDrug:sqrt(Week)" = -1.695))
})

test_that("toenail equals lme4 with 100 nodes", {
  fit <- mixed_fit(outcome ~ treatment * month + (1 | ID), mice::toenail, binomial())
  expect_reference(fit, -625.3975, c(
    "(Intercept)" = -1.61829, treatment = -0.16076, month = -0.39100, "treatment:month" = -0.13679
  ))
})
