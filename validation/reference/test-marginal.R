test_that("the antidepressant trial's MMRM gives mmrm's treatment effect at the last visit", {
  trial <- read_antidepressant()
  fit <- mixed_fit(CHANGE ~ GENDER + BASVAL * VISIT + THERAPY * VISIT, trial,
    id = "PATIENT", time = "VISIT", covariance = "unstructured"
  )
  effect <- tidy(fit, contrast = c(THERAPYDRUG = 1, "VISIT7:THERAPYDRUG" = 1))
  expect_lt(abs(effect$estimate + 2.8287), 2e-4)
  expect_lt(abs(effect$std.error - 1.1165), 2e-4)
  expect_lt(abs(effect$df - 150.7), 0.06)
})
