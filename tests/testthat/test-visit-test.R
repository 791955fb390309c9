# Each listed subject's visits less those expected under the gamma frailty, by time.
excess_visits <- function(d) {
  came <- unclass(table(factor(d$id, attr(d, "subjects")$id), d$time))
  rate <- fitted(glm(colMeans(came) ~ visit_grid, quasibinomial, epsilon = 1e-12))
  excess <- rowSums(came) - sum(rate)
  variance <- max((mean(excess^2) - sum(rate * (1 - rate))) / sum(rate)^2, 0)
  came - outer(1 + variance * excess / (1 + variance * sum(rate)), rate)
}

test_that("a Gaussian outcome's scores equal those written out with dense matrices", {
  d <- visit_cohort(150, 1, mean = 0.2, frailty = 0.8)
  test <- visit_test(visit_formula, d, times = visit_grid, subjects = attr(d, "subjects"))
  null <- mixed_fit(visit_formula, d, reml = FALSE)
  effects <- VarCorr(null)$id[1:2, 1:2]
  m <- excess_visits(d) %*% cbind(1, visit_grid)
  parts <- lapply(split(d, d$id), function(own) {
    z <- cbind(1, own$time)
    columns <- cbind(z, z %*% effects %*% cbind(m[own$id[1], ], m[own$id[1], 1] * diag(2)))
    weighted <- solve(z %*% effects %*% t(z) + diag(sigma(null)^2, nrow(z)), columns)
    residuals <- own$y - z %*% coef(null)
    list(score = crossprod(residuals, weighted), information = crossprod(columns, weighted))
  })
  scores <- do.call(rbind, lapply(parts, `[[`, "score"))
  information <- Reduce(`+`, lapply(parts, `[[`, "information"))
  scores <- scores[, 3:5] - scores[, 1:2] %*% solve(information[1:2, 1:2], information[1:2, 3:5])
  z <- colSums(scores) / sqrt(colSums(scores^2))
  together <- sum(colSums(scores) * solve(crossprod(scores), colSums(scores)))
  expect_s3_class(test, "htest")
  expect_equal(test$components$z[-1], z, tolerance = 1e-5)
  expect_equal(unname(test$statistic), z[1]^2 + (together - z[1]^2) / 3, tolerance = 1e-5)
})

test_that("a binary outcome's score is the derivative of the likelihood", {
  skip_if_not_installed("numDeriv")
  formula <- y ~ time + (1 | id)
  d <- visit_cohort(150, 2, mean = 0.2, family = binomial(), formula = formula, random_cov = 2)
  test <- visit_test(formula, d,
    times = visit_grid, subjects = attr(d, "subjects"), family = binomial(), nodes = 25
  )
  null <- mixed_fit(formula, d, family = binomial(), nodes = 25)
  excess <- rowSums(excess_visits(d))[d$id]
  nodes <- seq(-6, 6, 0.25)
  logliks <- function(v) {
    eta <- outer(v[1] + v[2] * d$time + v[4] * excess, v[3] * nodes, `+`)
    log(drop(exp(rowsum(plogis((2 * d$y - 1) * eta, log.p = TRUE), d$id)) %*% dnorm(nodes)))
  }
  at <- c(coef(null), sqrt(VarCorr(null)$id[1]), 0)
  hessian <- numDeriv::hessian(function(v) sum(logliks(v)), at)
  scores <- numDeriv::jacobian(logliks, at) %*% c(-solve(hessian[1:3, 1:3], hessian[1:3, 4]), 1)
  expect_equal(unname(test$statistic), sum(scores)^2 / sum(scores^2), tolerance = 1e-4)
})

test_that("the weighted sum's tail is right", {
  set.seed(3)
  for (df in 1:3) {
    draws <- rchisq(2e5, 1) + rchisq(2e5, df) / 3
    for (q in c(0.5, 5)) expect_lt(abs(weighted_chisq_tail(q, df) - mean(draws > q)), 0.004)
  }
  # Far out, the tail is that of the first term times E exp(Y / 6).
  expect_equal(weighted_chisq_tail(900, 2) / (2 * pnorm(-30)), 1.5, tolerance = 0.01)
})

test_that("dependence is found in any direction, and frailty is not taken for it", {
  test <- function(...) visit_test(visit_formula, visit_cohort(...))
  expect_output(print(test(500, 4, mean = -0.4)), "run\\s+lower\\s+come")
  expect_lt(test(1500, 5, effects = c(0.5, -0.7))$p.value, 1e-3)
  p <- vapply(1:60, function(seed) test(150, seed, frailty = 1)$p.value, 0)
  expect_gt(ks.test(p, "punif")$p.value, 0.001)
})

test_that("the check of trends equals the mixed model with the interaction", {
  d <- visit_cohort(200, 6, mean = 0.5, scheduled = c(0, 1))
  test <- visit_test(visit_formula, d, scheduled = "scheduled")
  expected <- tidy(mixed_fit(y ~ time * I(!scheduled) + (time | id), d, reml = FALSE))
  expect_equal(unlist(test$trend[2:3]), unlist(expected[4, 2:3]), tolerance = 1e-5)
  expect_s3_class(ggplot2::ggplot_build(plot(test))$plot, "ggplot")
})

test_that("visits at entry count as scheduled, and rows without an outcome as no visit", {
  d <- visit_cohort(200, 7, mean = 0.3, scheduled = 0)
  test <- visit_test(visit_formula, d)
  expect_equal(test$statistic, visit_test(visit_formula, d, scheduled = "scheduled")$statistic)
  expect_output(print(test), "taken as\\s+scheduled")
  missed <- rbind(d, transform(d[d$scheduled, ], time = 0.5, y = NA))
  reversed <- missed[rev(seq_len(nrow(missed))), ]
  expect_equal(visit_test(visit_formula, reversed)$statistic, test$statistic)
})

test_that("a baseline covariate of the visits may stand on any of a subject's rows", {
  d <- transform(visit_cohort(150, 9, mean = 0.3), age = id %% 7, site = letters[1 + id %% 3])
  gaps <- d
  gaps[duplicated(d$id, fromLast = TRUE) & d$id < 100, c("age", "site")] <- NA
  none <- with_column(d, "age", NA, d$id == d$id[1])
  weighted <- function(...) visit_fit(..., method = "weighting")
  answer <- function(result) result[c("statistic", "coefficients", "visit_model", "description")]
  for (method in list(visit_test, visit_fit, weighted)) {
    run <- function(d) method(y ~ time + (1 | id), d, visits = ~ time + poly(age, 2) + site)
    expect_equal(answer(run(gaps)), answer(run(d)))
    refused(run(none), paste0("`age` is missing in every row of `id` ", d$id[1], ","))
  }
})

test_that("a visit without a covariate does not pass for one that never took place", {
  d <- visit_cohort(150, 10, mean = 0.3)
  everyone <- attr(d, "subjects")$id
  d$age <- d$id %% 7
  unknown <- unique(d$id)[1:20]
  lacking <- with_column(d, "age", NA, d$id %in% unknown)
  one_visit <- with_column(d, "age", NA, anyDuplicated(d$id))
  for (method in list(visit_test, visit_fit)) {
    run <- function(d, ...) method(y ~ time + age + (1 | id), d, "time", visits = ~time, ...)
    refused(run(lacking, subjects = everyone), "`age` is missing in row 1,.*never came")
    refused(run(one_visit), "`age` is missing.*missed visit")
    known <- run(lacking, subjects = setdiff(everyone, unknown))
    expect_equal(tidy(known), tidy(run(na.omit(lacking), subjects = setdiff(everyone, unknown))))
    never <- paste0("Never came: ", sum(!everyone %in% d$id), " ")
    expect_match(known$description, never, all = FALSE)
  }
})

test_that("pbcseq needs its follow-up, and then runs through every method", {
  skip_if_not_installed("survival")
  pbc <- transform(survival::pbcseq, year = day / 365.25, last = ave(day, id, FUN = max))
  formula <- log(bili) ~ year + (year | id)
  expect_error(visit_test(formula, pbc, time = "day"), "Give `follow_up`", class = "auxlong_error")
  expect_error(visit_fit(formula, pbc, "day", follow_up = "last"), "last visit")
  expect_true(is.finite(visit_test(formula, pbc, "day", follow_up = "futime")$p.value))
  by_day <- visit_fit(formula, pbc, "day", follow_up = "futime")
  by_year <- visit_fit(formula, transform(pbc, end = futime / 365.25), follow_up = "end")
  expect_true(by_day$converged)
  process <- visit_process(mean = 0.5)
  bias <- visit_bias(process, fit = mixed_fit(formula, pbc), strength = 1, n = 2000)
  expect_identical(bias$exposed, c(TRUE, TRUE))
  expect_gt(bias$closed_form[2], bias$truth[2])
  expect_equal(coef(by_day), coef(by_year), tolerance = 1e-4)
})

test_that("bad input is refused", {
  d <- visit_cohort(60, 8)
  refused(visit_test(visit_formula, d, times = visit_grid[-2]), "not in `times`")
  refused(visit_test(visit_formula, d[c(1, seq_len(nrow(d))), ]), "two rows")
  refused(visit_test(visit_formula, d, subjects = 1:10), "lacks")
  refused(visit_test(visit_formula, d, visits = ~group, subjects = 1:70), "no column `group`")
  refused(visit_test(visit_formula, transform(d, s = "yes"), scheduled = "s"), "TRUE or FALSE")
  refused(visit_test(visit_formula, transform(d, s = TRUE), scheduled = "s"), "Every visit")
  refused(visit_test(visit_formula, d, visits = ~y), "only at the visits")
  refused(visit_test(visit_formula, d, visits = ~ (1 | id)), "fixed terms only")
  refused(visit_test(y ~ time, d, id = "id"), "random term")
  refused(visit_test(y ~ factor(time) + (1 | id), d), "`times`")
  d$dose <- withr::with_seed(1, runif(nrow(d)))
  expect_output(print(visit_test(y ~ time + dose + (1 | id), d, "time")), "visits:\\s+`dose`")
})

test_that("scheduled visits that stop early ask for `follow_up`", {
  set.seed(1)
  years <- sample(2:8, 100L, replace = TRUE)
  d <- data.frame(id = rep(1:100, years), time = sequence(years), planned = TRUE)
  d <- rbind(d, data.frame(id = 1:60, time = 1 + runif(60L), planned = FALSE))
  d$y <- rnorm(100L)[d$id] + rnorm(nrow(d))
  expect_error(
    visit_test(y ~ time + (1 | id), d, scheduled = "planned"), "scheduled visits stop",
    class = "auxlong_error"
  )
})
