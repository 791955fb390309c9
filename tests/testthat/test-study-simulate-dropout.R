by_visit <- function(values, visits = 2L) matrix(values, ncol = visits, byrow = TRUE)

test_that("the continuous scenario has the paper's means and Kronecker covariance", {
  set.seed(1)
  d <- simulate_dropout(1e5)
  wide <- cbind(by_visit(d$y_complete), by_visit(d$z))
  expect_named(d, c("id", "time", "y", "z", "y_complete"))
  expect_lt(max(abs(colMeans(wide) - c(0, -3, 0, -2))), 0.04)
  expected <- kronecker(matrix(c(9, 4.8, 4.8, 4), 2L), matrix(c(1, 0.5, 0.5, 1), 2L))
  expect_lt(max(abs(cov(wide) - expected)), 0.16)
})

test_that("the shared scenarios have the moments that their parameters imply", {
  set.seed(2)
  d <- simulate_dropout(1e5, "lognormal", loading = 0.5)
  expected <- tcrossprod(c(1, 1, 0.5, 0.5)) + diag(c(1, 1, 0.5, 0.5))
  expect_lt(max(abs(cov(cbind(by_visit(d$y_complete), by_visit(log(d$z)))) - expected)), 0.04)

  d <- simulate_dropout(1e5, "binary")
  first <- d[d$time == 0, ]
  moment <- integrate(function(b) b * plogis(b) * dnorm(b, sd = 2), -Inf, Inf)$value
  expect_equal(c(var(first$y), cov(first$y, first$z)), c(10, moment), tolerance = 0.02)
})

test_that("a logistic regression recovers the dropout model, on the log of a log-normal", {
  set.seed(3)
  alpha <- c(0.4, -0.2, 0.3, 0.5, 0.1)
  d <- simulate_dropout(4e4, "lognormal", alpha)
  fit <- glm(!is.na(by_visit(d$y)[, 2L]) ~ by_visit(log(d$z)) + by_visit(d$y_complete), binomial)
  expect_lt(max(abs(coef(fit) - alpha) / sqrt(diag(vcov(fit)))), 4)
})

test_that("many visits follow `within` and `monotone`", {
  set.seed(4)
  returns <- function(d) any(diff(t(by_visit(is.na(d$y), 4L))) < 0)
  d <- simulate_dropout(4e4, times = 0:3, within = "ar1", visit_correlation = -0.6)
  expect_lt(max(abs(cor(by_visit(d$y_complete, 4L)) - toeplitz((-0.6)^(0:3)))), 0.02)
  expect_false(returns(d))
  expect_true(returns(simulate_dropout(100, "thresholded", times = 0:3, monotone = FALSE)))
})

test_that("impossible scenarios are refused", {
  refused <- function(message, ...) {
    expect_error(simulate_dropout(...), message, class = "auxlong_error")
  }
  refused("`alpha` must be 5", alpha = 1:4)
  refused("`loading` has no part", loading = 1)
  refused("`variance`", variance = -1)
  refused("rising", times = c(1, 0))
  refused("below -1/3", times = 0:3, visit_correlation = -0.5)
  refused("50 million", n = 1e9)
})

test_that("`dementia` has the summaries of the paper's section 5", {
  baseline <- dementia[dementia$year == 0, ]
  expect_identical(c(nrow(baseline), sum(is.na(dementia$fcsrt))), c(238L, 59L))
  shares <- round(100 * prop.table(table(dementia$cdr, dementia$year), 2L), 1L)
  expect_equal(c(shares), c(66.4, 27.3, 6.3, 0, 62.6, 25.6, 8.8, 2.9))
  scores <- split(baseline$fcsrt, baseline$cdr, drop = TRUE)
  expect_lt(max(abs(vapply(scores, mean, 0) - c(30.15, 23.78, 16.80))), 0.1)
  expect_lt(max(abs(vapply(scores, sd, 0) - c(6.54, 8.99, 9.97))), 0.1)
})
