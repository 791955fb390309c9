covariance <- matrix(c(1, 0.5, 0.5, 1), 2)

test_that("the closed form is that of eqs. 13 to 15 and 23, and exact where no cut-off binds", {
  bias <- visit_bias(visit_process("log", -30, mean = 0.5), random_cov = covariance)
  expect_identical(bias$term, c("(Intercept)", "time", "group", "time:group", "I(time^2)"))
  expect_equal(bias$closed_form, c(0.5, 1.5, 2, 3, 0.5), tolerance = 1e-9)
  expect_equal(bias$limit, bias$closed_form, tolerance = 1e-8)
  expect_identical(bias$exposed, c(TRUE, TRUE, FALSE, FALSE, TRUE))
  bias <- visit_bias(visit_process("log", -30, effects = c(1, 0.5)), random_cov = covariance)
  expect_equal(bias$bias, c(1.25, 1, 0, 0), tolerance = 1e-8)
  bias <- visit_bias(visit_process("log", -30, lagged = 0.4, lag = 6), random_cov = covariance)
  expect_equal(bias$bias, 0.4 * c(1 - 0.125, 1 - 0.25, 0, 0, 1), tolerance = 1e-8)
})

test_that("log and probit outcomes move as sections 3.4 and 3.5 say", {
  shift <- function(family) {
    visit_bias(visit_process("log", -30, effects = 0.5),
      formula = y ~ time + (1 | id), beta = c(-1, 1), random_cov = 3, family = family
    )
  }
  expect_equal(shift(poisson())$truth, c(0.5, 1), tolerance = 1e-8)
  expect_equal(shift(poisson())$bias, c(1.5, 0), tolerance = 1e-7)
  expect_equal(shift(binomial("probit"))$truth, c(-0.5, 0.5), tolerance = 1e-8)
  expect_equal(shift(binomial("probit"))$bias, c(0.75, 0), tolerance = 1e-7)
})

test_that("any random design gets its spurious terms", {
  bias <- visit_bias(visit_process("log", -30, mean = 1),
    formula = y ~ time + dose + (time + dose | id), covariates = data.frame(dose = 0:3 / 3),
    beta = 1:3, random_cov = diag(3) + 0.25
  )
  expected <- c(1.25, 0.5, 0.5, 1.25, 0.5, 1.25)
  names(expected) <- c("(Intercept)", "time", "dose", "I(time^2)", "time:dose", "I(dose^2)")
  expect_equal(setNames(bias$bias, bias$term), expected, tolerance = 1e-7)
})

test_that("the marginal limit equals a sum over a dense grid of both effects", {
  cells <- expand.grid(time = 0:3 / 3, group = 0:1)
  a <- as.matrix(expand.grid(seq(-8, 8, 0.04), seq(-8, 8, 0.04)))
  b <- a %*% chol(4 * covariance)
  density <- dnorm(a[, 1]) * dnorm(a[, 2])
  chances <- list(logit = plogis, log = function(v) pmin(exp(v), 1))
  for (case in Map(list, c("logit", "log", "logit"), list(gaussian(), gaussian(), binomial()))) {
    moments <- mapply(function(time, group) {
      eta <- -1 + time + group + b[, 1] + b[, 2] * time
      mass <- density * chances[[case[[1]]]](-1 + 0.8 * eta - 0.3 * b[, 2])
      c(sum(mass), weighted.mean(case[[2]]$linkinv(eta), mass))
    }, cells$time, cells$group)
    family <- if (case[[2]]$family == "binomial") quasibinomial() else gaussian()
    expected <- coef(glm(moments[2, ] ~ time * group, family, cells, weights = moments[1, ]))
    bias <- visit_bias(visit_process(case[[1]], -1, mean = 0.8, effects = c(0, -0.3)),
      times = 0:3 / 3, beta = c(-1, 1, 1, 0), random_cov = 4 * covariance, family = case[[2]],
      spurious = FALSE, strength = 1
    )
    expect_equal(bias$limit, unname(expected), tolerance = 1e-5)
  }
})

test_that("simulated limits agree with fits to separate simulations", {
  set.seed(1)
  process <- visit_process(mean = 0.5)
  bias <- visit_bias(process, random_cov = covariance, estimator = "mixed", strength = 1, n = 1e5)
  # lme4 on 100,000 subjects, which is as precise as this.
  expect_lt(max(abs(bias$limit - c(0.42, 1.66, 1.88, 2.58, 0.11)) / bias$mc_error), 4 * sqrt(2))
  expect_output(print(bias), "others\\s+safe")

  process <- visit_process(intercept = -3, last_seen = 0.3)
  bias <- visit_bias(process, strength = 1, n = 2e4)
  other <- coef(lm(y ~ time * group, simulate_visits(2e5, process)))
  expect_lt(max(abs(bias$limit - other) / bias$mc_error), 5)
  expect_true(all(is.na(bias$closed_form)))
})

test_that("the paper's scale and a fit's visit count set the range", {
  table <- tidy(visit_bias(visit_process(effects = c(0.84, 0.84)), ratio = 2))
  expect_equal(unique(table$ratio), c(2, 5), tolerance = 0.01)
  set.seed(2)
  d <- simulate_visits(1000, visit_process(intercept = -3))
  fit <- mixed_fit(y ~ time * group + (time | id), d)
  bias <- visit_bias(visit_process(mean = 0.3), fit = fit, strength = 0, n = 5000)
  table <- tidy(bias)
  expect_identical(bias$truth, unname(coef(fit)))
  expect_equal(table$intercept[1], -3, tolerance = 0.05)
  expect_lt(max(abs(table$bias / table$mc_error)[table$strength == 0]), 4)
  expect_s3_class(ggplot2::ggplot_build(plot(bias))$plot, "ggplot")
  expect_warning(
    visit_bias(visit_process(intercept = 2), fit = fit, strength = 1, n = 200),
    "visits per subject",
    class = "auxlong_warning"
  )
  expect_error(visit_bias(visit_process(), fit = lm(y ~ 1, d)), "`fit`", class = "auxlong_error")
  expect_error(visit_bias(3), "visit_process", class = "auxlong_error")
})
