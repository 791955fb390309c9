covariance <- matrix(c(1, 0.5, 0.5, 1), 2)

# Estimates lie within four standard errors of what theory gives.
expect_near <- function(estimate, expected, se) {
  testthat::expect_lt(max(abs(estimate - expected) / se), 4)
}

# Standard errors are clustered on the subject.
expect_regression <- function(formula, data, expected) {
  fit <- lm(formula, data)
  x <- model.matrix(fit)
  pulls <- rowsum(x * residuals(fit), data$id) %*% solve(crossprod(x))
  expect_near(coef(fit), expected, sqrt(colSums(pulls^2)))
}

test_that("the effects at a visit are normal about Sigma gamma (eq. 7)", {
  set.seed(1)
  process <- visit_process("log", intercept = -6.5, effects = c(0.5, 0.3))
  d <- simulate_visits(3e5, process, random_cov = covariance, effects = TRUE)
  shift <- covariance %*% c(0.5, 0.3)
  expect_regression(b0 ~ 1, d, shift[1])
  expect_regression(b1 ~ 1, d, shift[2])
  expect_regression(I((b0 - shift[1]) * (b1 - shift[2])) ~ 1, d, 0.5)
  expect_identical(attr(d, "cut_off"), 0)
})

test_that("means follow eqs. 13 to 15, and section 3.6 under a lag", {
  set.seed(2)
  d <- simulate_visits(3e5, visit_process("log", -5.5, mean = 0.3), random_cov = covariance)
  expect_regression(y ~ time * group + I(time^2), d, c(0.3, 1.3, 2, 0.3, 3))
  process <- visit_process("log", -5.5, lagged = 0.3, lag = 12)
  d <- simulate_visits(3e5, process, random_cov = covariance)
  expect_regression(y ~ time * group + I(time^2), d, c(0.3 * 0.75, 1 + 0.3 * 0.5, 2, 0.3, 3))
})

test_that("each family has its mean, and a Gaussian outcome its variance", {
  set.seed(3)
  for (family in list(binomial(), binomial("probit"), poisson(), gaussian())) {
    d <- simulate_visits(4000,
      times = 0:4 / 4, beta = c(-1, 0.5, 1, 0), sigma = 2, family = family,
      keep = "all", effects = TRUE
    )
    error <- d$y - family$linkinv(with(d, -1 + 0.5 * time + group + b0 + b1 * time))
    expect_near(mean(error), 0, sd(error) / sqrt(nrow(d)))
    expect_near(cor(error[-1], error[-nrow(d)]), 0, 2 / sqrt(nrow(d)))
  }
  expect_near(var(error), 4, 4 * sqrt(2 / nrow(d)))
})

test_that("a logistic regression recovers every part of the process", {
  set.seed(4)
  process <- visit_process(
    intercept = -1, mean = 0.4, effects = c(-0.3, 0.2), lagged = 0.25, lag = 2, last_seen = -0.2,
    covariates = c(group = 0.5)
  )
  d <- simulate_visits(5000, process, 0:7 / 7, beta = numeric(4), keep = "all", effects = TRUE)
  d$lagged <- ave(d$y, d$id, FUN = function(y) c(NA, NA, head(y, -2)))
  d$last <- ave(d$y * d$observed, d$id, FUN = function(y) {
    c(0, y)[1 + head(cummax(c(0, seq_along(y) * (y != 0))), -1)]
  })
  fit <- glm(observed ~ b0 + b1 + I(b1 * time) + lagged + last + group, binomial, d)
  expect_near(coef(fit), c(-1, 0.1, 0.2, 0.4, 0.25, -0.2, 0.5), sqrt(diag(vcov(fit))))
})

test_that("products multiply, scheduled visits take place, and cut-offs are counted", {
  set.seed(5)
  second <- visit_process(intercept = 0, covariates = ~ 2 * group)
  process <- visit_process(intercept = 0, product = second, scheduled = 0)
  d <- simulate_visits(4000, process, keep = "all")
  expect_true(all(d$observed[d$time == 0]))
  expect_identical(d$scheduled, d$time == 0)
  expect_regression(observed ~ 0 + factor(group), d[d$time > 0, ], 0.5 * plogis(c(0, 2)))
  expect_message(d <- simulate_visits(1e4, visit_process("log", -1, effects = c(1, 0))), "cut off")
  expect_near(attr(d, "cut_off"), pnorm(-1), sqrt(0.16 * 0.84 / 1e4))
})

test_that("scenarios share random numbers, on any number of threads", {
  draw <- function(...) withr::with_seed(6, simulate_visits(...))
  both <- draw(300, list(visit_process(mean = 0.5), visit_process(lagged = 0.3)), keep = "all")
  expect_identical(both[[1]]$y, both[[2]]$y)
  expect_identical(draw(300)$y, both[[1]]$y[both[[1]]$observed])
  expect_identical(withr::with_options(list(auxlong.threads = 1), draw(2e4)), draw(2e4))
  expect_false(identical(simulate_visits(300), simulate_visits(300)))
})

test_that("batches of distinct covariates give what one batch gives", {
  covariates <- data.frame(group = 0:1, unused = seq_len(30000))
  batched <- withr::with_seed(7, simulate_visits(covariates = covariates))
  whole <- withr::with_seed(7, simulate_visits(30000))
  expect_identical(batched[c("id", "time", "y")], whole[c("id", "time", "y")])
  expect_identical(batched$unused, batched$id)
})

test_that("a fit gives the model, the covariates and the parameters", {
  set.seed(8)
  d <- simulate_visits(300, visit_process(intercept = -1), 0:5, beta = c(5, 1, 2, 0), sigma = 2)
  d <- transform(d, age = 60 + id %% 7 + time, arm = c("a", "b")[group + 1])
  fit <- mixed_fit(y ~ age + arm + (1 | id), d, time = "time")
  again <- simulate_visits(2e4, visit_process(intercept = 0), fit = fit, effects = TRUE)
  expect_setequal(round(again$age - again$time, 8), 60:66)
  expect_regression(y ~ age + arm + b0, again, c(coef(fit), 1))
  expect_equal(sigma(lm(y ~ age + arm + b0, again)), sigma(fit), tolerance = 0.02)
  expect_equal(var(again$b0), VarCorr(fit)$id[1], tolerance = 0.05)
})

test_that("a joint fit's error includes what goes with a discrete auxiliary", {
  set.seed(9)
  d <- simulate_dropout(1000, "thresholded", times = 0:3 / 3, alpha = c(2, 0, 1, 0, 0))
  fit <- joint_fit(y ~ time + (1 | id), d, ~z, nodes = 7)
  complete <- sigma(mixed_fit(y_complete ~ time + (1 | id), d))
  expect_lt(sigma(fit), 0.9 * complete)
  again <- simulate_visits(2e4, fit = fit, keep = "all", effects = TRUE)
  expect_equal(sigma(lm(y ~ time + b0, again)), complete, tolerance = 0.03)
})

test_that("bad arguments are refused", {
  refused(visit_process(link = "probit"), "`link`")
  refused(visit_process(covariates = 1), "named")
  refused(visit_process(product = visit_process(mean = 1)), "only a link")
  refused(simulate_visits(10, visit_process(effects = 1)), "one number for each")
  refused(simulate_visits(10, visit_process(covariates = c(age = 1))), "`age`")
  refused(simulate_visits(10, visit_process(scheduled = 0.01)), "not one of `times`")
  refused(simulate_visits(10, beta = 1:3), "`beta`")
  refused(simulate_visits(10, random_cov = matrix(c(1, 2, 2, 1), 2)), "`random_cov`")
  refused(simulate_visits(10, formula = y ~ weight + (1 | id)), "`weight`")
  refused(simulate_visits(10, beta = c(90, 0, 0, 0), family = poisson()), "too large")
  refused(simulate_visits(1e7, keep = "all"), "limit")
  refused(simulate_visits(1e7, visit_process(intercept = 2)), "limit")
  expect_identical(nrow(simulate_visits(5, visit_process(intercept = -50))), 0L)
})

test_that("named effects and covariances are matched by name", {
  draw <- function(effects, random_cov) {
    set.seed(1)
    process <- visit_process(intercept = -3, effects = effects)
    simulate_visits(200, process, random_cov = random_cov)$y
  }
  turned <- matrix(c(2, 0, 0, 1), 2L, dimnames = rep(list(c("time", "(Intercept)")), 2L))
  expect_identical(draw(c(time = 1, "(Intercept)" = 0), turned), draw(c(0, 1), diag(1:2)))
  one_side <- cbind(time = c(2, 0), "(Intercept)" = c(0, 1))
  for (random_cov in list(one_side, t(one_side), turned[2:1, ])) {
    expect_identical(draw(rbind(c(time = 1, "(Intercept)" = 0)), random_cov), draw(0:1, diag(1:2)))
  }
  expect_output(
    print(visit_process(effects = c(time = 1, "(Intercept)" = 0))), "-5 \\+ 1 \\* b\\[time\\]$"
  )
})

test_that("names that are not the model's are refused", {
  for (effects in list(c(time = 1, intercept = 0), c(time = 1, 0), c(time = 1, time = 0))) {
    process <- visit_process(effects = effects)
    refused(simulate_visits(10, process), "`effects` is named `time`.*`\\(Intercept\\)`")
    refused(visit_bias(process), "`effects` is named")
  }
  misnamed <- cbind(time = c(4, 0), intercept = c(0, 1))
  refused(simulate_visits(10, random_cov = misnamed), "`random_cov` is named `time` and `inter")
  refused(simulate_visits(10, random_cov = t(misnamed)), "`random_cov` is named")
  refused(
    simulate_visits(10, formula = y ~ time * group + (1 | id), random_cov = c(time = 1)),
    "`random_cov` is named `time`"
  )
  refused(simulate_visits(10, beta = cbind(c(a = 0, b = 1, c = 2, d = 3))), "`beta` is named")
})
