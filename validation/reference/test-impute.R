# Imputation on real data.

test_that("the antidepressant trial under MAR equals SAS, as CAMIS publishes it", {
  d <- read_antidepressant()
  set.seed(1)
  fit <- mi_auxiliary(CHANGE ~ GENDER + BASVAL * VISIT + THERAPY * VISIT, d,
    id = "PATIENT", time = "VISIT", covariance = "unstructured", m = 5000
  )
  effect <- tidy(fit, contrast = c(THERAPYDRUG = 1, "VISIT7:THERAPYDRUG" = 1))
  # SAS's figures have the same Monte Carlo error as these.
  expect_lt(abs(effect$estimate + 2.825), 3 * sqrt(2) * effect$mc.error)
  expect_lt(abs(effect$std.error / 1.123 - 1), 3 * sqrt(2) * effect$fmi / sqrt(2 * 4999))
  expect_true(fit$converged)
  expect_identical(nrow(completed(fit)), 4L * 172L)
})

test_that("every method applies to pbcseq and paquid", {
  set.seed(1)
  pbc <- transform(survival::pbcseq, t = day / 365.25)
  paquid <- read_paquid()
  comparisons <- suppressWarnings(list(
    compare_methods(log(chol) ~ t + (t | id), pbc, ~ log(bili)),
    compare_methods(BVRT ~ t + CEP + (t | ID), paquid, ~MMSE)
  ))
  for (comparison in comparisons) {
    expect_null(comparison$skipped)
    expect_true(all(comparison$methods$converged))
    expect_identical(comparison$fits[["Multiple imputation"]]$method, "joint")
  }
})
