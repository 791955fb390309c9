set.seed(4)
cohort <- mixed_cohort(80, 0:3, slopes = 0.3, missing = 0.2)
cohort <- cohort[sample(nrow(cohort)), ]
irregular <- transform(cohort, time = time + runif(length(time), 0, 0.9))

test_that("one new row is predicted as it was fitted, for every formula", {
  formula <- y ~ poly(time, 2) + ns(age, 2) + offset(age / 50) + (scale(time) | id)
  counts <- count ~ scale(age) + poly(time, 2) + offset(log(age)) + (1 | id)
  for (d in list(cohort, irregular)) {
    for (association in c("full", "shared")) {
      fit <- joint_fit(formula, d, list(~gauss, counts),
        auxiliary_family = list(count = poisson), association = association
      )
      for (response in c("y", "gauss", "count")) {
        one <- function(row) predict(fit, d[row, ], "response", response = response)
        expect_equal(vapply(1:4, one, 0), fitted(fit, response)[1:4])
      }
    }
  }
})

test_that("predictions equal lme4's", {
  skip_if_not_installed("lme4")
  formula <- binary ~ time * arm + (1 | id)
  fit <- mixed_fit(formula, cohort, binomial())
  peer <- lme4::glmer(formula, cohort, binomial(), nAGQ = 15L)
  new <- data.frame(time = 1.5, arm = 0:1, id = c(7, 999))
  agree <- function(ours, theirs) expect_equal(ours, unname(theirs), tolerance = 2e-3)
  agree(fitted(fit), fitted(peer))
  agree(residuals(fit, "pearson"), residuals(peer, "pearson"))
  agree(predict(fit, new[1:2], re.form = NA), predict(peer, new, re.form = NA))
  agree(predict(fit, new, allow.new.levels = TRUE), predict(peer, new, allow.new.levels = TRUE))
  expect_error(predict(fit, new), "\"999\"", class = "auxlong_error")
  expect_error(predict(fit, new[1:2]), "re.form = NA", class = "auxlong_error")
  baseline <- predict(fit, data.frame(time = 0, arm = 0), re.form = ~0, se.fit = TRUE)
  expect_equal(baseline$se.fit, sqrt(vcov(fit)[1L, 1L]))
})

test_that("the marginal mean is the integral over the effects", {
  for (deviation in c(0, 1, 8)) {
    integrand <- function(b) plogis(0.7 + deviation * b) * dnorm(b)
    exact <- integrate(integrand, -Inf, Inf, rel.tol = 1e-10)$value
    expect_equal(c(marginal_mean("logit", matrix(0.7), NULL, deviation^2)), exact, tolerance = 1e-7)
  }
  fit <- mixed_fit(binary ~ time + (time | id), cohort, binomial("probit"))
  variance <- sum(VarCorr(fit)$id * tcrossprod(1:2))
  expect_equal(
    predict(fit, data.frame(time = 2), "marginal"),
    pnorm(sum(coef(fit) * 1:2) / sqrt(1 + variance)),
    tolerance = 1e-3
  )
})

test_that("values follow the user's rows, those left out included", {
  d <- cohort
  d$age[d$id == 3] <- NA
  fit <- mixed_fit(y ~ time + age + (1 | id), d)
  expect_identical(is.na(fitted(fit)), d$id == 3)
  expect_equal(residuals(fit), d$y - fitted(fit))
  expect_identical(is.na(simulate(fit)$sim_1), d$id == 3)
})

test_that("an auxiliary is not predicted between its visits", {
  fit <- joint_fit(y ~ time + (1 | id), cohort, ~kind)
  at <- function(time) predict(fit, data.frame(time), "response", NA, response = "kind")
  expect_equal(rowSums(at(0:3)), rep(1, 4L))
  expect_error(at(0.5), "0.5 in row 1", class = "auxlong_error")
})

test_that("refitting simulated data recovers the parameters", {
  d <- mixed_cohort(1500)
  cases <- list(
    list(y ~ time + (1 | id), ~ grade + gauss), list(event ~ time + (1 | id), ~kind),
    list(y ~ time + (1 | id), ~count, auxiliary_family = poisson, association = "shared")
  )
  d$event <- d$event == 1
  for (case in cases) {
    fit <- do.call(joint_fit, c(case[1L], list(d), case[-1L]))
    drawn <- simulate(fit, auxiliaries = TRUE)$sim_1
    refit <- update(fit, data = cbind(d[c("id", "time")], drawn))
    gap <- coef(refit, "all") - coef(fit, "all")
    expect_lt(drop(gap %*% solve(vcov(fit, effects = "all"), gap)), qchisq(0.999, length(gap)))
  }
})

test_that("a seed repeats the draws and leaves R's stream alone", {
  fit <- mixed_fit(grade ~ time + (1 | id), cohort)
  before <- .Random.seed
  expect_identical(simulate(fit, 2, seed = 1), simulate(fit, 2, seed = 1))
  expect_identical(.Random.seed, before)
  expect_identical(levels(simulate(fit)$sim_1), levels(cohort$grade))
})

test_that("the trajectory shows the fitted and the observed means", {
  fit <- mixed_fit(y ~ time * arm + (1 | id), cohort)
  means <- fitted_trajectory(fit)
  expect_equal(means$observed, aggregate(y ~ arm + time, cohort, mean)$y)
  expect_equal(means$fitted, predict(fit, expand.grid(arm = 0:1, time = 0:3), re.form = NA))
  for (fit in list(fit, mixed_fit(grade ~ time + (1 | id), irregular))) {
    expect_s3_class(ggplot2::ggplot_build(plot(fit)), "ggplot_built")
  }
})
