# amar_test(), gee_fit() and ipw_fit() on real data.

test_that("in paquid MMSE predicts a missing BVRT, and weighting nears the joint model", {
  data <- read_paquid()
  formula <- BVRT ~ t + CEP + (t | ID)
  test <- amar_test(formula, data, ~MMSE)
  expect_identical(test$verdict, "tied")
  accounted <- test$counts[c("events", "lost_events", "before_first", "after_dropout")]
  expect_equal(sum(accounted), sum(is.na(data$BVRT)))

  # The joint model's slope is -1.628, by nlme.
  expect_warning(fit <- ipw_fit(formula, data, ~MMSE), "dominate")
  expect_lt(abs(coef(fit)[["t"]] + 1.628), 2 * sqrt(vcov(fit)["t", "t"]))
  expect_gt(coef(gee_fit(formula, data))[["t"]], confint(fit, "t")[2])
})

test_that("on the schizophrenia trial the GEE equals geepack's", {
  skip_if_not_installed("geepack")
  data <- na.omit(read_reference("schizophrenia")[c("id", "Week", "TxDrug", "imps79o")])
  data <- transform(data[order(data$id, data$Week), ], ill = 1 * (imps79o > 2))
  for (correlation in c("exchangeable", "ar1")) {
    peer <- geepack::geeglm(ill ~ TxDrug * sqrt(Week), binomial(), data,
      id = id, waves = Week + 1, corstr = correlation,
      control = geepack::geese.control(epsilon = 1e-10, maxit = 100)
    )
    fit <- gee_fit(ill ~ TxDrug * sqrt(Week) + (1 | id), data[rev(seq_len(nrow(data))), ],
      family = binomial(), correlation = correlation
    )
    expect_equal(coef(fit), coef(peer), tolerance = 1e-6)
    expect_equal(vcov(fit), vcov(peer), tolerance = 1e-6)
  }
})

test_that("in the antidepressant trial weighting under MAR agrees with the MMRM", {
  data <- read_antidepressant()
  fit <- ipw_fit(CHANGE ~ GENDER + BASVAL * VISIT + THERAPY * VISIT, data, id = "PATIENT")
  effect <- tidy(fit, contrast = c(THERAPYDRUG = 1, "VISIT7:THERAPYDRUG" = 1))
  # mmrm gives -2.8287 with a standard error of 1.1165.
  expect_lt(abs(effect$estimate + 2.8287), 0.25 * 1.1165)
  expect_equal(effect$std.error, 1.1165, tolerance = 0.1)
})
