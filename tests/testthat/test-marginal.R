# Four planned visits, of which nobody attends the third; gaps in both responses; a covariate that
# varies over time.
gappy_trial <- function(n = 80) {
  d <- simulate_dropout(n,
    times = 0:3, alpha = c(3, 0, 0.2, 0.1, 0), beta = c(0, -1), monotone = FALSE
  )
  d$arm <- d$id %% 2
  d$dose <- rnorm(nrow(d))
  d$z[runif(nrow(d)) < 0.1] <- NA
  d[d$time != 2, ]
}

fit_gappy <- function(d, association, ...) {
  joint_fit(y ~ time * arm + dose, d, z ~ time,
    association = association, id = "id", time = "time", schedule = 0:3, ...
  )
}

fit_mmrm <- function(formula, d, ...) {
  mixed_fit(formula, d, id = "id", time = "time", covariance = "unstructured", ...)
}

# Each subject's log-likelihood under the model of fit_gappy(), straight from the density.
subject_logliks <- function(d, beta, covariance) {
  residuals <- cbind(
    matrix(d$y - model.matrix(~ time * arm + dose, d) %*% beta[1:5], ncol = 3L, byrow = TRUE),
    matrix(d$z - beta[6L] - beta[7L] * d$time, ncol = 3L, byrow = TRUE)
  )
  apply(residuals, 1L, function(e) {
    root <- chol(covariance[!is.na(e), !is.na(e)])
    sum(dnorm(backsolve(root, e[!is.na(e)], transpose = TRUE), log = TRUE) - log(diag(root)))
  })
}

test_that("each structure's likelihood is the dense one, and is at its maximum", {
  skip_if_not_installed("numDeriv")
  set.seed(1)
  d <- gappy_trial()
  counts <- c(unstructured = 8L, cs = 4L, ar1 = 4L)
  for (within in c(list(NULL), names(counts))) {
    fit <- fit_gappy(d, if (is.null(within)) "unstructured" else "kronecker", within = within)
    beta <- coef(fit, effects = c("fixed", "auxiliary"))
    loglik <- function(beta) sum(subject_logliks(d, beta, VarCorr(fit)$id))
    expect_equal(c(logLik(fit)), loglik(beta), tolerance = 1e-10)
    expect_lt(max(abs(numDeriv::grad(loglik, beta, method.args = list(r = 2L)))), 1e-5)
    expect_identical(attr(logLik(fit), "df"), 7L + if (is.null(within)) 21L else counts[[within]])
  }
})

test_that("errors and the sandwich are the dense likelihood's, with lags from the schedule", {
  skip_if_not_installed("numDeriv")
  set.seed(2)
  d <- gappy_trial(40)
  fit <- fit_gappy(d, "kronecker", within = "ar1")
  terms <- c(
    names(coef(fit, effects = c("fixed", "auxiliary"))),
    "sd(y: 0)", "sd(z: 0)", "cor(y: 0, z: 0)", "cor(y: 0, y: 1)"
  )
  logliks <- function(p) {
    between <- tcrossprod(p[8:9]) * toeplitz(c(1, p[10L]))
    subject_logliks(d, p, kronecker(between, p[11L]^as.matrix(dist(c(0, 1, 3)))))
  }
  at <- coef(fit, effects = "all")[terms]
  scores <- numDeriv::jacobian(logliks, at, method.args = list(r = 2L))
  total <- function(p) sum(logliks(p))
  hessian <- numDeriv::hessian(total, at, method.args = list(d = 0.003, r = 2L))
  expect_lt(max(abs(colSums(scores))), 1e-3)
  ours <- function(type) unname(vcov(fit, type, effects = "all")[terms, terms])
  expect_equal(ours("model"), solve(-hessian), tolerance = 1e-4)
  expect_equal(ours("sandwich"), crossprod(scores %*% solve(hessian)), tolerance = 1e-4)
})

test_that("the MMRM equals nlme's, by ML and REML", {
  set.seed(3)
  d <- transform(gappy_trial(), visit = as.integer(factor(time)))
  for (method in c("ML", "REML")) {
    fit <- fit_mmrm(y ~ factor(time) * arm + dose, d, reml = method == "REML")
    peer <- nlme::gls(y ~ factor(time) * arm + dose, d, nlme::corSymm(form = ~ visit | id),
      nlme::varIdent(form = ~ 1 | visit),
      method = method, na.action = na.omit
    )
    expect_equal(c(logLik(fit)), c(logLik(peer)), tolerance = 1e-8)
    expect_equal(coef(fit), coef(peer), tolerance = 1e-4)
  }
  expect_equal(vcov(fit), vcov(peer), tolerance = 1e-4)
})

test_that("on complete data a difference between visits has the paired t test", {
  set.seed(4)
  d <- simulate_dropout(15, times = 0:2)
  row <- tidy(fit_mmrm(y_complete ~ factor(time), d))[3L, ]
  paired <- t.test(d$y_complete[d$time == 2] - d$y_complete[d$time == 0])
  expect_equal(c(row$statistic, row$df), unname(c(paired$statistic, 14)), tolerance = 1e-5)
})

test_that("the MMRM equals mmrm, with its degrees of freedom and its sandwich", {
  skip_if_not_installed("mmrm")
  d <- mmrm::fev_data
  for (reml in c(TRUE, FALSE)) {
    fit <- mixed_fit(FEV1 ~ RACE + ARMCD * AVISIT, d,
      id = "USUBJID", time = "AVISIT", covariance = "unstructured", reml = reml
    )
    peer <- function(...) {
      mmrm::mmrm(FEV1 ~ RACE + ARMCD * AVISIT + us(AVISIT | USUBJID), d, reml = reml, ...)
    }
    expect_equal(c(logLik(fit)), c(logLik(peer())), tolerance = 1e-7)
    expect_equal(unname(coef(summary(fit))), unname(coef(summary(peer()))), tolerance = 1e-3)
    expect_equal(vcov(fit, type = "sandwich"), vcov(peer(vcov = "Empirical")), tolerance = 1e-3)
  }
})

test_that("row order, units, offsets and threads change nothing", {
  set.seed(5)
  d <- gappy_trial(3000)
  fit <- fit_gappy(d, "unstructured", reml = TRUE)
  withr::local_options(auxlong.threads = 1L)
  expect_identical(vcov(fit_gappy(d[sample(nrow(d)), ], "unstructured", reml = TRUE)), vcov(fit))
  other <- transform(d, y = 1e6 * y + 1e9 + arm^2 * time^2, z = z / 1e4, dose = dose + 2000)
  moved <- joint_fit(y ~ time * arm + dose + offset(arm^2 * time^2), other, z ~ time,
    association = "unstructured", id = "id", time = "time", reml = TRUE
  )
  expect_equal(tidy(moved)$statistic[-1L], tidy(fit)$statistic[-1L], tolerance = 1e-6)
})

test_that("predictions, residuals and simulations follow the fit", {
  set.seed(6)
  d <- gappy_trial(400)
  fit <- fit_gappy(d, "kronecker", within = "cs")
  expect_equal(fitted(fit), c(model.matrix(~ time * arm + dose, d) %*% coef(fit)))
  expect_equal(predict(fit, d[5L, c("time", "arm", "dose")]), fitted(fit)[5L])
  expect_equal(residuals(fit, "pearson"), (d$y - fitted(fit)) / sigma(fit)[[1L]])
  draws <- do.call(rbind, lapply(simulate(fit, 30, auxiliaries = TRUE), function(set) {
    errors <- list(set$y - fitted(fit), set$z - fitted(fit, response = "z"))
    do.call(cbind, lapply(errors, matrix, ncol = 3L, byrow = TRUE))
  }))
  expect_equal(c(cov(draws)), c(VarCorr(fit)$id), tolerance = 0.05)
  expect_output(print(summary(fit)), "compound symmetric.*cor\\(y: 0, z: 0\\)")
})

test_that("visits never seen together have no correlation, and do no harm", {
  set.seed(7)
  d <- simulate_dropout(100, times = 0:2)
  d <- d[d$time != 1 + d$id %% 2, ]
  fit <- fit_mmrm(y_complete ~ factor(time), d)
  expect_true(fit$converged)
  expect_identical(which(is.na(VarCorr(fit)$id)), c(6L, 8L))
  expect_identical(attr(logLik(fit), "df"), 8L)
  expect_true(all(tidy(fit)$df > 40 & tidy(fit)$df < 100))
})

test_that("data that cannot bear the model are refused, by name", {
  set.seed(8)
  d <- simulate_dropout(30, times = 0:3)
  d$y <- d$y_complete
  refused <- function(message, d, formula = y ~ factor(time)) {
    expect_error(fit_mmrm(formula, d), message, class = "auxlong_error")
  }
  refused("`y` where `time` is 0 exactly", transform(d, y = y - y[time == 0][id]))
  refused("singular.*`time` is 3", d[d$time < 3 | d$id <= 3, ])
  refused("`time` is 3 exactly", d[d$time < 3 | d$id == 1, ])
  refused("irregular", transform(d, time = time + runif(120) / 2), y ~ time)
  refused("Gaussian", transform(d, y = y > 0))
  refused("limit is 40", simulate_dropout(50, times = 0:40), y_complete ~ time)
})
