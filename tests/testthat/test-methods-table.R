# A least-squares fit dressed as one of ours, so that lm() is the independent answer.
least_squares <- lm(mpg ~ wt * am, mtcars)
dressed <- new_fit("dressed", coef(least_squares), vcov(least_squares), NULL, NULL)

test_that("tables and intervals are Wald's", {
  expect_equal(confint(dressed), confint.default(least_squares))
  expect_equal(confint(dressed, "wt", 0.8), confint.default(least_squares, "wt", 0.8))
  expect_equal(tidy(dressed)$statistic, unname(coef(summary(least_squares))[, 3L]))
  expect_equal(
    tidy(dressed, conf.int = TRUE, exponentiate = TRUE)$conf.low,
    unname(exp(confint.default(least_squares)[, 1L]))
  )
  expect_output(print_coefficients(coefficient_table(dressed)), "wt:am +-5.298 +1.445")
})

test_that("a contrast equals the coefficient of the recoded model", {
  recoded <- confint.default(lm(mpg ~ I(wt - 3) * am, mtcars))["am", ]
  limits <- confint(dressed, contrast = c("wt:am" = 3, am = 1))
  expect_equal(limits[1L, ], recoded)
  expect_identical(rownames(limits), "3 * wt:am + am")
  several <- confint(dressed, contrast = list(heavy = c(am = 1, "wt:am" = 3), c(wt = -1)))
  expect_identical(rownames(several), c("heavy", "-wt"))
  expect_equal(confint(dressed, contrast = rbind(c(am = 1, "wt:am" = 3)))[1L, ], recoded)
})

test_that("bad requests name their cause", {
  expect_error(confint(dressed, contrast = c(hp = 1)), "`hp`", class = "auxlong_error")
  expect_error(confint(dressed, contrast = c(0, 1, 0, 0)), "named", class = "auxlong_error")
  expect_error(confint(dressed, 9), "`parm`", class = "auxlong_error")
  expect_error(confint(dressed, level = 95), "`level`", class = "auxlong_error")
})

test_that("parameters and covariances that a fit does not have are refused", {
  set.seed(1)
  formula <- y ~ time + (1 | id)
  d <- simulate_dropout(100)
  visits <- visit_fit(formula, simulate_visits(150, visit_process(intercept = -3)))
  imputed <- mi_auxiliary(formula, d, ~z, m = 2)
  gee <- gee_fit(formula, d)
  refused <- function(code, name) expect_error(code, name, class = "auxlong_error")
  for (method in c(coef, fixef, vcov, confint)) {
    for (fit in list(visits, imputed, gee)) {
      refused(method(fit, effects = "visits"), "`effects`")
      expect_identical(method(fit, effects = "fixed"), method(fit))
    }
  }
  for (method in c(vcov, confint, tidy)) {
    for (fit in list(visits, imputed)) refused(method(fit, type = "sandwich"), "`type`")
    refused(method(gee, type = "model"), "`type`")
    expect_identical(method(gee, type = "sandwich"), method(gee))
  }
  refused(summary(gee, type = "model"), "`type`")
  refused(tidy(imputed, effects = "ran_pars"), "`effects`")
  refused(tidy(compare_methods(fits = list(gee = gee)), effects = "ran_pars"), "`effects`")
})
