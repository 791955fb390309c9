set.seed(5)
cohort <- mixed_cohort(100, 0:3, slopes = 0.15, missing = 0.2)
base <- mixed_fit(y ~ time + (1 | id), cohort)

test_that("tests of fixed terms equal lme4's, after refitting", {
  skip_if_not_installed("lme4")
  peer <- suppressMessages(anova(
    lme4::lmer(y ~ time + (1 | id), cohort), lme4::lmer(y ~ factor(time) + arm + (1 | id), cohort)
  ))
  ours <- anova(mixed_fit(y ~ factor(time) + arm + (1 | id), cohort), base)
  expect_equal(as.matrix(ours), as.matrix(peer), tolerance = 1e-6, ignore_attr = TRUE)
  expect_identical(tidy(ours)$term, c("base", "model 1"))
})

test_that("a test of a variance uses the boundary's mixture", {
  tail <- function(table, df) pchisq(table$Chisq[2L], df, lower.tail = FALSE)
  slope <- anova(base, update(base, . ~ time + (time | id)))
  expect_equal(slope[["Pr(>Chisq)"]][2L], mean(tail(slope, 1:2)))
  expect_output(print(slope), "boundary")
  shared <- joint_fit(y ~ time + (1 | id), cohort, ~gauss, association = "shared")
  full <- update(shared, association = "full")
  joint <- anova(shared, update(shared, association = "correlated"), full)
  expect_equal(joint[["Pr(>Chisq)"]][2L], tail(joint, 1L) / 2)
  expect_equal(joint[["Pr(>Chisq)"]][3L], tail(joint[-1L, ], 1L))
  several <- anova(base, update(base, . ~ time + (time + I(time^2) | id)), refit = FALSE)
  expect_output(print(several), "upper bound")
})

test_that("fits that cannot be compared are refused", {
  refused <- function(other, pattern, ...) {
    expect_error(anova(base, other, ...), pattern, class = "auxlong_error")
  }
  joint <- joint_fit(y ~ time + (1 | id), cohort, ~gauss)
  refused(joint, "different data")
  refused(update(base, . ~ . + age, data = with_gaps(cohort, "age", 0.05)), "different data")
  refused(update(base, . ~ . + age, data = transform(cohort, y = y + 1)), "different data")
  refused(update(base, . ~ arm + age + (1 | id)), "special case")
  refused(update(base, . ~ time + arm + (0 + time | id)), "special case")
  refused(update(base, . ~ . + arm), "REML", refit = FALSE)
  refused(lm(y ~ time, cohort), "two or more")
  richer_mean <- update(joint, . ~ . + arm + age, association = "correlated")
  expect_error(anova(joint, richer_mean), "special case", class = "auxlong_error")
  expect_warning(AIC(base, joint), "different data", class = "auxlong_warning")
})

test_that("marginal models are nested in each other, and hold the mixed ones", {
  fit <- function(...) joint_fit(y ~ time + (1 | id), cohort, ~gauss, ...)
  free <- fit(association = "unstructured")
  ar1 <- fit(association = "kronecker", within = "ar1")
  expect_identical(anova(free, ar1, fit(association = "kronecker"))$Df, c(NA, 8, 24))
  expect_identical(anova(fit(), free)$Df, c(NA, 30))
  expect_error(anova(ar1, fit()), "special case", class = "auxlong_error")
  mmrm <- update(base, covariance = "unstructured")
  gain <- logLik(update(mmrm, reml = FALSE)) - logLik(update(base, reml = FALSE))
  expect_equal(anova(base, mmrm)$Chisq[2L], 2 * c(gain))
})

test_that("anova() says when an auxiliary's model or the nodes enter the test too", {
  set.seed(1)
  d <- transform(simulate_dropout(200, "binary"), arm = id %% 2, other = rbinom(400, 1, 0.5))
  small <- joint_fit(y ~ time + (1 | id), d, ~z)
  expect_warning(anova(small, update(small, . ~ . + arm)), "auxiliary's model too")
  simpler <- update(small, association = "correlated", nodes = 21)
  expect_warning(anova(simpler, small), "differ in `nodes`")
  one_order <- update(small, auxiliary = ~ z + other)
  other_order <- update(small, . ~ . + arm, auxiliary = ~ other + z)
  expect_error(anova(one_order, other_order), "special case", class = "auxlong_error")
})
