trial <- dropout_trial(80, 4)

test_that("pooling equals mice's over lmerTest's fits", {
  skip_if_not_installed("mice")
  skip_if_not_installed("lmerTest")
  fit <- seeded_mi(trial, m = 6)
  tables <- lapply(1:6, function(k) coef(summary(lmerTest::lmer(trial_formula, completed(fit, k)))))
  ours <- tidy(fit)
  for (j in 1:4) {
    column <- function(name) vapply(tables, `[`, 0, j, name)
    theirs <- mice::pool.scalar(column("Estimate"), column("Std. Error")^2, n = column("df")[1] + 1)
    expect_equal(ours$estimate[j], theirs$qbar, tolerance = 1e-6)
    expect_equal(ours$std.error[j], sqrt(theirs$t), tolerance = 1e-5)
    expect_equal(ours$df[j], theirs$df, tolerance = 1e-3)
    expect_equal(ours$fmi[j], theirs$fmi, tolerance = 1e-3)
    expect_equal(ours$mc.error[j], sd(column("Estimate")) / sqrt(6), tolerance = 1e-5)
  }
})

test_that("a pooled GEE equals mice::pool() of geepack's fits to as_mids()", {
  skip_if_not_installed("mice")
  skip_if_not_installed("geepack")
  fit <- seeded_mi(
    transform(trial, y = as.integer(y > 0)), family = binomial(), correlation = "exchangeable"
  )
  fits <- with(as_mids(fit), geepack::geeglm(y ~ time * arm, binomial,
    id = id, corstr = "exchangeable", control = geepack::geese.control(epsilon = 1e-10)
  ))
  theirs <- mice::pool(fits, dfcom = 1e12)$pooled
  ours <- tidy(fit)
  expect_equal(ours$estimate, theirs$estimate, tolerance = 1e-5)
  expect_equal(ours$std.error^2, theirs$t, tolerance = 1e-5)
  expect_equal(ours[c("df", "fmi")], theirs[c("df", "fmi")], tolerance = 1e-4)
})

test_that("each completed data set gives the fit that was pooled, for every analysis", {
  same <- function(data, refit, ...) {
    fit <- seeded_mi(data, m = 3, ...)
    fits <- lapply(1:3, function(k) refit(completed(fit, k)))
    expect_equal(fit$estimates, t(sapply(fits, coef)), tolerance = 1e-3)
    expect_equal(fit$within, Reduce(`+`, lapply(fits, vcov)) / 3, tolerance = 1e-3)
  }
  same(trial[!is.na(trial$y) | trial$id %% 2 == 0, ], covariance = "unstructured", function(d) {
    mixed_fit(trial_formula, d, covariance = "unstructured")
  })
  same(trial, function(d) mixed_fit(trial_formula, d))
  # Enough subjects for the refits to pool them in several stretches.
  copies <- lapply(seq_len(5000L %/% max(trial$id)), function(copy) {
    transform(trial, id = id + copy * max(id), y = y + sin(copy * id))
  })
  same(do.call(rbind, copies), function(d) mixed_fit(trial_formula, d))
  graded <- transform(trial, y = cut(y, c(-Inf, -1, 1, Inf), ordered_result = TRUE))
  same(graded, function(d) mixed_fit(trial_formula, d))
  f <- log(y + 9) ~ poly(time, 1) + offset(time / 50) + (time | id)
  fit <- seeded_mi(trial, formula = f, m = 2)
  expect_equal(completed(fit)$y, exp(completed(fit)[["log(y + 9)"]]) - 9)
  # The polynomial is that of the rows with an outcome, as in mixed_fit().
  basis <- poly(trial$time[!is.na(trial$y)], 1)
  refits <- lapply(1:2, function(k) {
    d <- transform(completed(fit, k), line = predict(basis, time)[, 1])
    mixed_fit(log(y + 9) ~ line + offset(time / 50) + (time | id), d)
  })
  expect_equal(fit$estimates, t(sapply(refits, coef)), tolerance = 1e-3, ignore_attr = TRUE)
})

test_that("the test of several terms is D1", {
  f <- y ~ factor(time) * arm + (1 | id)
  fit <- seeded_mi(trial, formula = f, m = 8)
  test <- pooled_test(fit, ~ arm:factor(time))
  tested <- grep(":", names(coef(fit)))
  expect_equal(anova(fit)["factor(time):arm", "Pr(>F)"], test$p.value)
  expect_equal(pooled_test(fit, names(coef(fit))[tested])$statistic, test$statistic)
  expect_equal(pooled_test(fit, "armdrug")$p.value, tidy(fit)$p.value[5])
  expect_error(pooled_test(fit, "age"), "names `age`", class = "auxlong_error")

  # Li, Raghunathan and Rubin's statistic, and their degrees of freedom for large samples
  within <- fit$within[tested, tested]
  increase <- (1 + 1 / 8) * mean(diag(cov(fit$estimates[, tested]) %*% solve(within)))
  expect_equal(
    unname(test$statistic), mahalanobis(coef(fit)[tested], FALSE, within) / 3 / (1 + increase)
  )
  expect_equal(reiter_df(increase, 3, 8, Inf), 4 + 17 * (1 + (1 - 2 / 21) / increase)^2)
  expect_equal(reiter_df(increase, 3, 8, 1e9), reiter_df(increase, 3, 8, Inf), tolerance = 1e-5)
  expect_lt(test$parameter[["df2"]], min(234, reiter_df(increase, 3, 8, Inf)))
})

test_that("m follows von Hippel's rule, and the second stage continues the first", {
  d <- dropout_trial(200, 2)
  d$y[d$time == 1 & d$id > 50] <- NA
  fit <- seeded_mi(d, m = NULL)
  pilot <- seeded_mi(d, m = 50)
  share <- max(1 - diag(pilot$within) / diag(vcov(pilot)))
  expect_equal(fit$m, ceiling(1 + 200 * plogis(qlogis(share) + 1.959964 / 5)^2))
  expect_gt(fit$m, 50)
  expect_equal(vcov(fit), vcov(seeded_mi(d, m = fit$m)))
  expect_identical(seeded_mi(transform(d, y = replace(full, 2, NA)), m = NULL)$m, 50L)
})

test_that("with nothing missing the fit is the mixed model's", {
  d <- transform(trial, y = full)
  fit <- seeded_mi(d)
  expect_equal(tidy(fit)[1:6], tidy(mixed_fit(trial_formula, d))[1:6], tolerance = 1e-5)
  expect_output(print(fit), "nothing was imputed")
})
