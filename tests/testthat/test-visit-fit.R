# How many standard errors some of a fit's estimates lie from the truth.
errors <- function(fit, effects, truth) {
  table <- tidy(fit, effects = effects)
  (table$estimate - truth) / table$std.error
}

informative <- function(...) visit_cohort(..., intercept = -2, mean = 0.5, frailty = 0.8)

# A fit's parameters, as the model of the help page has them.
parameters_of <- function(fit) {
  loadings <- tidy(fit, effects = "association")$estimate
  effects <- VarCorr(fit)$id
  list(
    beta = coef(fit), alpha = tidy(fit, effects = "visits")$estimate, loadings = loadings,
    frailty = attr(fit$dependence, "frailty"), root = chol(effects), sigma = sigma(fit)
  )
}

# The log-likelihood of `y ~ time` by the trapezium rule over the effects and the frailty.
# `times = NULL` is continuous time, in which the rate's integral has a closed form.
dense_loglik <- function(p, d, times, never = NULL, binary = FALSE, step = 0.45) {
  size <- nrow(p$root)
  a <- as.matrix(expand.grid(rep(list(seq(-5.4, 5.4, step)), size + 1)))
  mass <- exp(rowSums(dnorm(a, log = TRUE))) * step^(size + 1)
  b <- cbind(a[, seq_len(size), drop = FALSE] %*% p$root, 0)
  loadings <- c(p$loadings, 0, 0)
  level <- p$alpha[1] + b[, 1:2] %*% loadings[1:2] + loadings[3] * b[, 1] +
    p$frailty * a[, size + 1]
  slope <- p$alpha[2] + loadings[3] * b[, 2]
  silence <- function(end) {
    if (is.null(times)) {
      return(-exp(level) * expm1(slope * end) / slope)
    }
    Reduce(`+`, lapply(times[times <= end], function(t) plogis(-level - slope * t, log.p = TRUE)))
  }
  ends <- unique(c(d$end, never))
  silences <- lapply(ends, silence)
  blank <- vapply(silences, function(log) sum(mass * exp(log)), 0)
  parts <- vapply(split(d, d$id), function(own) {
    log <- silences[[match(own$end[1], ends)]]
    for (j in seq_len(nrow(own))) {
      eta <- p$beta[1] + b[, 1] + (p$beta[2] + b[, 2]) * own$time[j]
      log <- log + level + slope * own$time[j] +
        if (binary) dbinom(own$y[j], 1, plogis(eta), TRUE) else dnorm(own$y[j], eta, p$sigma, TRUE)
    }
    log(sum(mass * exp(log))) - if (is.null(never)) log(1 - blank[match(own$end[1], ends)]) else 0
  }, 0)
  sum(parts) + sum(log(blank[match(never, ends)]))
}

with_ends <- function(d) {
  subjects <- attr(d, "subjects")
  subjects$end <- c(0.6, 1)[1 + (subjects$id %% 3 > 0)]
  d$end <- subjects$end[d$id]
  structure(d[d$time <= d$end, ], subjects = subjects)
}

test_that("the likelihood equals a dense integral, on a grid and in continuous time", {
  d <- with_ends(informative(150, 1))
  everyone <- attr(d, "subjects")
  for (times in list(visit_grid, NULL)) {
    fit <- visit_fit(visit_formula, d, times = times, follow_up = "end")
    expect_lt(abs(dense_loglik(parameters_of(fit), d, times) - logLik(fit)), 0.01)
    fit <- visit_fit(visit_formula, d, times = times, follow_up = "end", subjects = everyone)
    never <- everyone$end[!everyone$id %in% d$id]
    expect_lt(abs(dense_loglik(parameters_of(fit), d, times, never) - logLik(fit)), 0.01)
  }
  fit <- visit_fit(y ~ time + (time || id), d, times = visit_grid, follow_up = "end")
  expect_lt(abs(dense_loglik(parameters_of(fit), d, visit_grid) - logLik(fit)), 0.01)
})

test_that("the conditional fit of a binary outcome is the maximum, with the right errors", {
  skip_if_not_installed("numDeriv")
  formula <- y ~ time + (1 | id)
  d <- with_ends(informative(200, 2, family = binomial(), formula = formula, random_cov = 2))
  fit <- visit_fit(formula, d,
    times = visit_grid, follow_up = "end", family = binomial(), nodes = 25
  )
  loglik <- function(v) {
    p <- list(beta = v[1:2], alpha = v[3:4], loadings = v[5], frailty = v[6], root = matrix(v[7]))
    dense_loglik(p, d, visit_grid, binary = TRUE)
  }
  at <- unlist(parameters_of(fit))[1:7]
  expect_equal(loglik(at), c(logLik(fit)), tolerance = 1e-6)
  found <- numDeriv::genD(loglik, at, method.args = list(r = 2, d = 1e-3))$D
  hessian <- matrix(0, 7, 7)
  hessian[upper.tri(hessian, diag = TRUE)] <- found[-(1:7)]
  se <- sqrt(diag(solve(-hessian - t(hessian) + diag(diag(hessian)))))
  reported <- lapply(c("fixed", "visits", "association"), function(e) tidy(fit, effects = e))
  expect_equal(do.call(rbind, reported)$std.error, se[1:5], tolerance = 1e-3)
  expect_lt(max(abs(found[1:7] * se)), 0.005)
})

test_that("the fit recovers the truth that the mixed model misses on the paper's design", {
  set.seed(3)
  d <- simulate_visits(12000, random_cov = matrix(c(1, 0.5, 0.5, 1), 2))
  fit <- visit_fit(y ~ time * group + (time | id), d, times = seq(0, 1, length.out = 25))
  expect_lt(max(abs(errors(fit, "fixed", 0:3))), 3.5)
  expect_lt(max(abs(errors(fit, "visits", c(-5, 0.5, 1, 1.5)))), 3.5)
  expect_lt(max(abs(errors(fit, "association", c(0, 0, 0.5)))), 3.5)
  expect_gt(errors(fit, "ignoring", 0:3)[1], 3.5)
})

test_that("condensed rows give the fit of the whole grid", {
  d <- informative(300, 4)
  condensed <- visit_fit(visit_formula, d, times = visit_grid)
  # An offset keeps every row.
  whole <- visit_fit(visit_formula, d, times = visit_grid, visits = ~ time + offset(0 * time))
  expect_equal(coef(condensed), coef(whole), tolerance = 1e-4)
  expect_equal(vcov(condensed), vcov(whole), tolerance = 1e-4)
  expect_equal(logLik(condensed), logLik(whole), tolerance = 1e-6)
})

test_that("row order, labels, units, missed rows and threads do not matter", {
  d <- informative(200, 5)
  other <- data.frame(
    `the id` = paste0("p", d$id), date = as.Date("2020-01-01") + round(330 * d$time), t = d$time,
    y = 1000 * d$y, check.names = FALSE
  )
  missed <- transform(other[1:5, ], date = date + 1, y = NA)
  other <- rbind(other, setNames(missed, names(other)))[withr::with_seed(1, sample(nrow(d) + 5)), ]
  for (method in c("joint", "weighting")) {
    fit <- visit_fit(visit_formula, d, method = method)
    same <- withr::with_options(
      list(auxlong.threads = 1), visit_fit(visit_formula, d, method = method)
    )
    expect_identical(coef(same), coef(fit))
    other$t <- as.double(other$date - min(other$date)) / 330
    changed <- visit_fit(y ~ t + (t | `the id`), other, time = "date", method = method)
    expect_equal(unname(coef(changed)), 1000 * unname(coef(fit)), tolerance = 1e-3)
  }
})

test_that("weighting equals glm() on the full grid, and its errors the stacked sandwich", {
  skip_if_not_installed("numDeriv")
  set.seed(6)
  process <- visit_process(intercept = -1.5, last_seen = 0.5, scheduled = visit_grid[4])
  all <- simulate_visits(300, process, visit_grid, 0:1, formula = visit_formula, keep = "all")
  all$last <- ave(ifelse(all$observed, all$y, NA), all$id, FUN = function(y) {
    c(NA, y)[1 + head(cummax(c(0, seq_along(y) * !is.na(y))), -1)]
  })
  risk <- !is.na(all$last) & !all$scheduled
  rate <- glm(observed ~ time + last, binomial, all[risk, ], epsilon = 1e-12)
  usual <- plogis(predict(glm(observed ~ time, binomial, all[risk, ], epsilon = 1e-12), all))
  w <- cbind(1, all$time, ifelse(risk, all$last, 0))
  weights <- function(alpha) ifelse(risk, usual / plogis(w %*% alpha), 1) * all$observed
  expected <- lm(y ~ time, all, weights = weights(coef(rate)))
  seen <- all[all$observed, ]
  fit <- visit_fit(visit_formula, seen,
    times = visit_grid, scheduled = "scheduled", method = "weighting"
  )
  expect_equal(coef(fit), coef(expected), tolerance = 1e-7)
  expect_equal(stats::weights(fit), weights(coef(rate))[all$observed], tolerance = 1e-7)

  equations <- function(v) {
    outcome <- w[, 1:2] * drop(weights(v[3:5]) * (all$y - w[, 1:2] %*% v[1:2]))
    rowsum(cbind(outcome, w * drop(risk * (all$observed - plogis(w %*% v[3:5])))), all$id)
  }
  at <- c(coef(expected), coef(rate))
  pulls <- equations(at) %*% t(solve(numDeriv::jacobian(function(v) colSums(equations(v)), at)))
  expect_equal(unname(vcov(fit)), crossprod(pulls)[1:2, 1:2], tolerance = 1e-6)
})

test_that("weighting takes a visit model that lacks the outcome's terms", {
  d <- transform(visit_cohort(300, 6, last_seen = 0.5), arm = id %% 2)
  fit <- visit_fit(y ~ arm + (1 | id), d, "time", visits = ~y, method = "weighting")
  expect_identical(fit$visit_model$term, c("(Intercept)", "y"))
  expect_named(coef(fit), c("(Intercept)", "arm"))
})

test_that("weighting in continuous time removes the bias of visits driven by history", {
  set.seed(7)
  process <- visit_process("log", -5.2, last_seen = 0.4)
  d <- simulate_visits(6000, process, times = 0:499 / 499, formula = visit_formula, beta = 0:1)
  fit <- visit_fit(visit_formula, d, method = "weighting")
  expect_lt(max(abs(errors(fit, "fixed", 0:1))), 3.5)
  expect_lt(abs(errors(fit, "visits", 0.4)[3]), 3.5)
  expect_gt(errors(fit, "ignoring", 0:1)[2], 5)
})

test_that("a fit prints, predicts and plots after saveRDS()", {
  d <- informative(200, 8)
  fit <- unserialize(serialize(visit_fit(visit_formula, d), NULL))
  expect_output(print(summary(fit)), "conditional on at\\s+least one")
  effects <- as.matrix(ranef(fit)$id)[as.character(d$id), ]
  lines <- unname(sweep(effects, 2, coef(fit), `+`))
  expect_equal(unname(fitted(fit)), lines[, 1] + lines[, 2] * d$time)
  expect_gt(cor(fitted(fit), d$y), 0.8)
  expect_s3_class(ggplot2::ggplot_build(plot(fit))$plot, "ggplot")
  expect_output(print(visit_fit(visit_formula, d, method = "weighting")), "`y` as last seen")
})

test_that("row order and labels do not matter where subjects differ in covariates and windows", {
  withr::local_seed(6)
  d <- informative(240, 6)
  everyone <- data.frame(
    id = 1:240, site = sample(c("a", "b", "c"), 240L, TRUE), age = sample(6:8, 240L, TRUE),
    end = sample(visit_grid[c(9L, 12L)], 240L, TRUE)
  )
  d <- subset(merge(d, everyone), time <= end)
  expect_gt(nrow(everyone), length(unique(d$id)))
  labels <- paste0("p", sample(240L))
  scrambled <- function(rows) transform(rows, id = labels[id])[sample(nrow(rows)), ]
  model <- y ~ time * site + age + (time | id)
  for (times in list(visit_grid, NULL)) {
    expect_same <- function(answer, method, ...) {
      run <- function(d, subjects) {
        answer(method(model, d, "time", times, follow_up = "end", subjects = subjects, ...))
      }
      expect_equal(run(scrambled(d), scrambled(everyone)), run(d, everyone), tolerance = 1e-5)
    }
    estimates <- function(fit) list(summary(fit)$coefficients, tidy(fit, effects = "visits"))
    expect_same(tidy, visit_test)
    expect_same(estimates, visit_fit)
    expect_same(estimates, function(...) visit_fit(..., method = "weighting"))
  }
})
