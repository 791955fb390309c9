test_that("an auxiliary that acts on the outcome directly does not bend its slope", {
  set.seed(1)
  n <- 4000L
  time <- rep(0:1, each = n)
  latent <- 0.8 * rnorm(n) + 0.6 * rnorm(2L * n)
  z <- ifelse(time == 0, findInterval(latent, c(0.4, 1.5, 2.3)), findInterval(latent, c(0, 0.5, 1)))
  y <- 30 - 6.5 * z - 2 * time + rnorm(n, 0, 5) + rnorm(2L * n, 0, 4)
  data <- data.frame(id = seq_len(n), time, y, z = factor(z, ordered = TRUE))

  # With nothing missing, the slope is the difference of the two means.
  fit <- joint_fit(y ~ time + (1 | id), data, z ~ time + (1 | id))
  expect_lt(abs(coef(fit)[["time"]] - unname(diff(tapply(y, time, mean)))), 0.01)
  expect_gt(abs(fit$solution$recentred[2L]), 0.5)
  expect_output(print(fit), "recentred")
})

test_that("a right model is seldom recentred", {
  set.seed(2)
  recentred <- replicate(50L, {
    fit <- joint_fit(y ~ time + (1 | id), simulate_dropout(300, "binary"), ~z)
    !is.null(fit$solution$recentred)
  })
  expect_lte(sum(recentred), 3L)
})

test_that("the default model of an ordinal auxiliary does not bend even a small study", {
  # In these data the worst rating occurs at follow-up only, against proportional odds.
  complete <- dementia[!dementia$id %in% dementia$id[is.na(dementia$fcsrt)], ]
  fit <- joint_fit(fcsrt ~ year + (1 | id), complete, ~cdr)
  change <- diff(with(complete, tapply(fcsrt, year, mean)))[[1L]]
  expect_equal(coef(fit)[["year"]], change, tolerance = 1e-4)
})
