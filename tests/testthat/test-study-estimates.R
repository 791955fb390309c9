test_that("a replicate without a number that the others have is a failure, and hides nothing", {
  for (column in c("std.error", "conf.low", "conf.high", "p.value")) {
    study <- small_study(list(gaps = function(d) {
      row <- data.frame(term = "(Intercept)", estimate = d$y[1L], std.error = 1)
      if (d$y[1L] > 0.5) row[[column]] <- NA
      row
    }))
    results <- study$results
    expect_identical(results$failed, results$estimate > 0.5)
    table <- summary(study)
    expect_identical(table$mean_se, c(1, 1))
    expect_false(anyNA(table[c("coverage", "power")]))
    expect_output(print(study), paste(sum(results$failed), "failures, kept"))
    expect_match(study$conditions$message, "standard error, interval or p-value")
  }
})

test_that("a term that never has a standard error, or has one of zero, has not failed", {
  table <- summary(run_study(draw_normal, methods = list(partial = function(d) {
    data.frame(term = c("a", "b", "c"), estimate = c(1, 1, 0), std.error = c(1, NA, d$y[1L] > 0))
  }), truth = c(a = 0, b = 0, c = 0), replicates = 12, seed = 1))
  expect_identical(table$failures, integer(3L))
  expect_identical(table$power, c(0, NA, 0))
})

test_that("a table that cannot be read in one way is a failure", {
  refused <- function(message, ...) {
    expect_error(study_estimates(data.frame(...), "a", 0.95), message, class = "auxlong_error")
  }
  refused("must be numeric", term = "a", estimate = factor("7.5"))
  refused("several estimates of `a`", term = "a", estimate = 1:2)
})

test_that("other packages' fits that stop short are failures", {
  for (package in c("lme4", "geepack", "ordinal", "mice")) skip_if_not_installed(package)
  d <- withr::with_seed(1, mixed_cohort(60))
  fitters <- list(
    lmer = function(most) {
      limit <- list(maxeval = most)
      lme4::lmer(y ~ time + (1 | id), d, control = lme4::lmerControl(optCtrl = limit))
    },
    geeglm = function(most) {
      geepack::geeglm(binary ~ time + age, binomial, d,
        id = id, corstr = "ar1", control = geepack::geese.control(1e-10, most)
      )
    },
    glm = function(most) glm(binary ~ time, binomial, d, maxit = most),
    nls = function(most) {
      nls(y ~ exp(a + time * b), d, c(a = 1, b = 0), list(maxiter = most, warnOnly = TRUE))
    },
    clm = function(most) ordinal::clm(grade ~ time, data = d, control = list(maxIter = most)),
    mira = function(most) mice::as.mira(list(fitters$glm(100L), fitters$glm(most)))
  )
  for (name in names(fitters)) {
    expect_false(failed_to_converge(fitters[[name]](100L)), label = name)
    stopped <- suppressWarnings(fitters[[name]](1L))
    expect_error(study_estimates(stopped, "time", 0.95), "did not converge", label = name)
  }
})

test_that("p-values are on the distribution that the fit's own summary uses", {
  for (package in c("geepack", "lmerTest")) skip_if_not_installed(package)
  d <- withr::with_seed(1, mixed_cohort(12))
  expect_p_values <- function(fit, table = coef(summary(fit))) {
    found <- study_estimates(fit, rownames(table), 0.95)[, estimate_columns == "p.value"]
    expect_equal(log(unname(found)), log(unname(table[, ncol(table)])), label = class(fit)[1L])
  }
  expect_p_values(aov(gauss ~ time, d), coef(summary(lm(gauss ~ time, d))))
  for (family in list(gaussian(), poisson(), quasipoisson())) {
    expect_p_values(glm(count ~ time, family, d))
  }
  expect_p_values(nls(gauss ~ a + b * time, d, c(a = 0, b = 0)))
  expect_p_values(nlme::lme(gauss ~ time + arm, d, ~ 1 | id))
  expect_p_values(nlme::gls(gauss ~ time, d))
  expect_p_values(lmerTest::lmer(gauss ~ time + arm + (1 | id), d))
  expect_p_values(geepack::geeglm(gauss ~ time, data = d, id = id))
})
