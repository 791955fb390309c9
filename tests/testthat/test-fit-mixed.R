set.seed(2)
cohort <- mixed_cohort(80, 0:3, slopes = 0.3, missing = 0.25)

test_that("linear models equal lme4 and lmerTest", {
  skip_if_not_installed("lmerTest")
  control <- lme4::lmerControl(optimizer = "bobyqa", optCtrl = list(rhoend = 1e-9))
  formulas <- list(
    y ~ time * arm + (1 | id), y ~ factor(time) + age + (time | id),
    log(y + 20) ~ time + offset(age / 1000) + (time || id)
  )
  for (formula in formulas) {
    for (reml in c(TRUE, FALSE)) {
      fit <- mixed_fit(formula, cohort, reml = reml)
      peer <- lmerTest::lmer(formula, cohort, REML = reml, control = control)
      expect_equal(coef(summary(fit)), coef(summary(peer)), tolerance = 1e-4)
      expect_equal(c(AIC(fit), BIC(fit), sigma(fit)), c(AIC(peer), BIC(peer), sigma(peer)))
      expect_equal(ranef(fit)$id, ranef(peer)$id, tolerance = 1e-4, ignore_attr = "postVar")
      expect_equal(
        as.data.frame(VarCorr(fit))$sdcor, as.data.frame(VarCorr(peer))$sdcor,
        tolerance = 1e-4
      )
      expect_equal(residuals(fit)[!is.na(cohort$y)], unname(residuals(peer)), tolerance = 1e-4)
    }
  }
})

test_that("discrete models equal lme4 and ordinal", {
  skip_if_not_installed("lme4")
  skip_if_not_installed("ordinal")
  agree <- function(fit, peer, terms = names(coef(fit))) {
    se <- sqrt(diag(as.matrix(vcov(peer))))[terms]
    gaps <- coef(fit, c("fixed", "cuts"))[terms] - coef(summary(peer))[terms, 1L]
    expect_lt(max(abs(gaps) / se), 0.01)
    expect_equal(sqrt(diag(vcov(fit, effects = "all")))[terms], se, tolerance = 2e-3)
  }
  for (link in c("logit", "probit")) {
    fit <- mixed_fit(binary ~ time + (1 | id), cohort, binomial(link))
    peer <- lme4::glmer(binary ~ time + (1 | id), cohort, binomial(link), nAGQ = 21L)
    agree(fit, peer)
    expect_lt(abs(logLik(fit) - logLik(peer)), 0.01)
  }
  rates <- count ~ time + offset(log(age)) + (1 | id)
  agree(mixed_fit(rates, cohort, poisson()), lme4::glmer(rates, cohort, poisson(), nAGQ = 11L))
  fit <- mixed_fit(grade ~ time + (1 | id), cohort)
  peer <- ordinal::clmm(grade ~ time + (1 | id), transform(cohort, id = factor(id)), nAGQ = 11L)
  agree(fit, peer, names(coef(peer)))
  expect_lt(abs(logLik(fit) - logLik(peer)), 0.01)
})

test_that("the sandwich equals its closed form", {
  fit <- mixed_fit(y ~ time + arm + (time | id), cohort)
  seen <- cohort[!is.na(cohort$y), ]
  scores <- vapply(split(seen, seen$id), function(rows) {
    x <- model.matrix(~ time + arm, rows)
    z <- x[, 1:2, drop = FALSE]
    covariance <- z %*% VarCorr(fit)$id %*% t(z) + diag(sigma(fit)^2, nrow(x))
    drop(crossprod(x, solve(covariance, rows$y - x %*% coef(fit))))
  }, numeric(3L))
  sandwich <- vcov(fit) %*% tcrossprod(scores) %*% vcov(fit)
  expect_equal(vcov(fit, type = "sandwich"), sandwich, tolerance = 1e-6)
  robust <- update(fit, se = "sandwich")
  expect_equal(vcov(robust), sandwich, tolerance = 1e-6)
  expect_equal(vcov(robust, type = "model"), vcov(fit))
  expect_equal(confint(robust), confint(fit, type = "sandwich"))
  expect_output(print(robust), "sandwich errors")
})

test_that("intervals of variance parameters equal nlme's", {
  fit <- mixed_fit(y ~ time + (time | id), cohort, reml = FALSE)
  # nlme differences its Hessian; with the default step, rounding moves its limits by 2%.
  peer <- nlme::intervals(nlme::lme(y ~ time, na.omit(cohort), ~ time | id,
    method = "ML", control = list(.relStep = 1e-3, minAbsParApVar = 1)
  ))
  limits <- rbind(as.matrix(peer$reStruct$id)[c(1L, 3L, 2L), ], peer$sigma)[, c("lower", "upper")]
  expect_equal(confint(fit, effects = "ran_pars"), limits, tolerance = 0.01, ignore_attr = TRUE)
})

test_that("a zero variance is a boundary, not a failure", {
  d <- transform(cohort, y = gauss - ave(gauss, id))
  expect_no_warning(fit <- mixed_fit(y ~ time + (1 | id), d))
  expect_true(fit$converged)
  expect_equal(vcov(fit), vcov(lm(y ~ time, d)), tolerance = 1e-6)
  expect_output(print(fit), "on the boundary")
  expect_false(any(is.nan(confint(fit, effects = "all"))))
})

test_that("separation is a warning, and never looks like success", {
  d <- transform(cohort, binary = binary * arm)
  expect_warning(
    fit <- mixed_fit(binary ~ arm + (1 | id), d, binomial()), "separated",
    class = "auxlong_warning"
  )
  expect_false(fit$converged)
  expect_output(print(fit), "WARNING: The outcome `binary` is separated")
})

test_that("an unfinished search and unsettled quadrature are told apart", {
  fit <- mixed_fit(binary ~ time + (1 | id), cohort, binomial())
  ended <- function(...) {
    solution <- utils::modifyList(fit$solution, list(...))
    new_mixed_fit(NULL, solution, fit$panel, fit$responses, fit$call, FALSE, NULL)
  }
  expect_warning(stalled <- ended(status = "stalled"), "not converge", class = "auxlong_warning")
  expect_false(stalled$converged)
  expect_output(print(stalled), "WARNING: The fit did not converge")
  expect_warning(rough <- ended(settled = FALSE), "not settled", class = "auxlong_warning")
  expect_output(print(rough), "WARNING: The quadrature")
})

test_that("models that cannot be fitted are refused with their cause", {
  two <- cohort[cohort$time < 2, ]
  refused(mixed_fit(y ~ time + (time | id), two), "not identified")
  refused(mixed_fit(binary ~ time + (time || id), two, binomial()), "not identified")
  refused(mixed_fit(y ~ arm + (1 | id), two[two$time == 0, ]), "at most 1 value")
  refused(mixed_fit(y ~ time + (arm | id), cohort), "not identified")
  refused(mixed_fit(y ~ time, cohort, id = "id"), "no random term")
  refused(mixed_fit(grade ~ time + (1 | id), cohort, nodes = 3), "`nodes`.*at least 5")
  refused(mixed_fit(grade ~ time + (1 | id), cohort, reml = TRUE), "REML needs Gaussian")
  refused(mixed_fit(I(2 * time) ~ time + (1 | id), cohort), "exactly")
  expect_true(mixed_fit(y ~ time + (time || id), two)$converged)
})

test_that("update() works inside functions and after lapply()", {
  make <- function(rows) mixed_fit(y ~ time + (1 | id), rows)
  wanted <- coef(mixed_fit(y ~ time + arm + (1 | id), cohort))
  expect_equal(coef(update(make(cohort), . ~ . + arm)), wanted)
  applied <- lapply(list(y ~ time + (1 | id)), mixed_fit, data = cohort)[[1L]]
  expect_equal(coef(update(applied, . ~ . + arm, data = cohort)), wanted)
  expect_false(update(make(cohort), reml = FALSE)$reml)
})
