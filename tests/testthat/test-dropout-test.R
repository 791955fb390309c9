expect_same_test <- function(test, null, full) {
  table <- anova(null, full, test = "Chisq")
  testthat::expect_equal(
    unname(c(test$statistic, test$parameter)), c(table$Deviance[2], table$Df[2]), tolerance = 1e-6
  )
  testthat::expect_equal(test$p.value, table$`Pr(>Chi)`[2], tolerance = 1e-5)
}

exact_glm <- function(formula, data) glm(formula, binomial(), data, control = list(epsilon = 1e-10))

test_that("with two visits it is the paper's logistic regression", {
  set.seed(1)
  data <- amar_trial(400, 2)
  wide <- dropout_wide(data)
  test <- amar_test(dropout_formula, data, ~z)
  null <- exact_glm(missing ~ arm + y1, wide)
  full <- exact_glm(missing ~ arm + y1 + z1 + z2, wide)
  expect_s3_class(test, "htest")
  expect_same_test(test, null, full)
  expect_equal(unname(coef(test)), unname(coef(full)), tolerance = 1e-6)
  expect_equal(unname(confint(test)), unname(confint.default(full)), tolerance = 1e-5)
  expect_equal(AIC(test), AIC(full))
  wald <- drop(coef(full)[4:5] %*% solve(vcov(full)[4:5, 4:5], coef(full)[4:5]))
  expect_equal(
    test$tests$statistic[2:3], c(wald, anova(null, full, test = "Rao")$Rao[2]), tolerance = 1e-5
  )

  knots <- quantile(wide$y1, 1:6 / 7, type = 1)
  curved <- exact_glm(missing ~ arm + splines::ns(y1, knots = knots), wide)
  both <- exact_glm(update(formula(curved), ~ . + z1 + z2), wide)
  expect_equal(test$tests$statistic[4], deviance(curved) - deviance(both), tolerance = 1e-6)

  outcome <- anova(lm(y2 ~ arm + y1, wide), lm(y2 ~ arm + y1 + z1 + z2, wide))
  expect_equal(test$relevance$statistic, outcome$F[2])
  expect_same_test(
    amar_test(dropout_formula, data, ~z, lags = 0), null, exact_glm(missing ~ arm + y1 + z2, wide)
  )
})

test_that("categories enter as indicators, and each of several auxiliaries has its test", {
  set.seed(2)
  data <- amar_trial(500, 2, outcome = function(eta) findInterval(eta, c(-1, 1)))
  data$kind <- sample(letters[1:3], 1000, TRUE)
  wide <- cbind(dropout_wide(data), k1 = data$kind[data$time == 0], k2 = data$kind[data$time == 1])
  test <- amar_test(dropout_formula, data, ~ z + kind, family = "ordinal")
  full <- exact_glm(missing ~ arm + factor(y1) + z1 + z2 + k1 + k2, wide)
  expect_same_test(test, exact_glm(missing ~ arm + factor(y1), wide), full)
  without <- exact_glm(missing ~ arm + factor(y1) + z1 + z2, wide)
  expect_equal(test$tests$statistic[6], deviance(without) - deviance(full), tolerance = 1e-6)
})

test_that("on a schedule the history has every earlier outcome, and dropouts leave the risk set", {
  set.seed(3)
  data <- amar_trial()
  risk <- transform(data, missing = is.na(y), z1 = earlier_row(z, id), y1 = earlier_row(y, id))
  for (lag in 2:3) {
    risk[[paste0("y", lag)]] <- replace(earlier_row(data$y, data$id, lag), data$time < lag, 0)
  }
  risk$first <- rep(data$y[data$time == 0], each = 4)
  risk <- transform(risk[!is.na(risk$y1), ], mean = (y1 + y2 + y3) / time)
  test <- amar_test(dropout_formula, data, ~z)
  null <- missing ~ factor(time) + arm + time:arm + y1 + y2 + y3 + first + mean
  expect_same_test(test, exact_glm(null, risk), exact_glm(update(null, ~ . + z + z1), risk))
  expect_equal(test$visits$at_risk, as.vector(table(risk$time)))
  expect_equal(test$visits$missed, as.vector(tapply(risk$missing, risk$time, sum)))

  null <- missing ~ factor(time) + arm + time:arm + y1 + I(y1^2) + y2
  for (history in c(~ last + I(last^2) + lag2, ~ poly(y, 2) + y_lag2)) {
    own <- amar_test(dropout_formula, data, ~z, history = history)
    expect_same_test(own, exact_glm(null, risk), exact_glm(update(null, ~ . + z + z1), risk))
  }
})

test_that("with gaps and an incomplete auxiliary every missing outcome is accounted for", {
  set.seed(4)
  data <- amar_trial(500, gaps = TRUE)
  data$y[seq(1, 41, 4)] <- NA
  data$z[runif(2000) < 0.1] <- NA
  test <- amar_test(dropout_formula, data, ~z)
  has_past <- ave(1 * !is.na(data$y), data$id, FUN = function(seen) cumsum(seen) - seen) > 0
  known <- !is.na(data$z + earlier_row(data$z, data$id))
  expect_equal(nobs(test), sum(has_past & known))
  expect_equal(test$counts[["lost_events"]], sum(has_past & !known & is.na(data$y)))
  expect_equal(
    sum(test$counts[c("events", "lost_events", "before_first", "after_dropout")]),
    sum(is.na(data$y))
  )
  expect_equal(test$parameter, c(df = 4))
  expect_output(print(summary(test)), "An\\s+unseen\\s+auxiliary")
  expect_s3_class(ggplot2::ggplot_build(plot(test)), "ggplot_built")

  other <- transform(
    data[sample(which(!is.na(data$y) | !is.na(data$z))), ], id = paste0("s", -id), y = 1e6 + 50 * y,
    z = -z / 1e3
  )
  expect_equal(
    amar_test(dropout_formula, other, ~z)$tests[1:3, ], test$tests[1:3, ], tolerance = 1e-6
  )
})

test_that("nobody is at risk outside follow-up", {
  set.seed(5)
  data <- transform(amar_trial(), end = ifelse(id <= 100, 1.5, NA))
  data$y[which(data$time > data$end)] <- NA
  test <- amar_test(dropout_formula, data, ~z, follow_up = "end")
  expect_equal(
    nobs(test), sum(!is.na(earlier_row(data$y, data$id)) & !(data$id <= 100 & data$time > 1))
  )
})

test_that("an auxiliary that is never seen at a miss enters by its last value, with a warning", {
  set.seed(6)
  data <- amar_trial(300, 2)
  wide <- dropout_wide(data)
  expect_warning(test <- amar_test(dropout_formula, na.omit(data), ~z), class = "auxlong_warning")
  expect_same_test(
    test, exact_glm(missing ~ arm + y1, wide), exact_glm(missing ~ arm + y1 + z1, wide)
  )
  expect_match(test$notes, "only its earlier values")
  expect_error(
    suppressWarnings(amar_test(dropout_formula, na.omit(data), ~z, lags = 0)), "lags = 1"
  )
})

test_that("under separation the test is Firth's penalised likelihood ratio", {
  set.seed(7)
  data <- amar_trial(80, 2)
  data$y <- replace(data$full, data$time == 1 & data$z > 0.3, NA)
  wide <- dropout_wide(data)
  x <- model.matrix(~ arm + y1 + z1 + z2, wide)
  penalised <- function(free) {
    p <- plogis(drop(x[, seq_along(free)] %*% free))
    information <- crossprod(x * sqrt(p * (1 - p)))
    sum(dbinom(wide$missing, 1, p, log = TRUE)) + 0.5 * c(determinant(information)$modulus)
  }
  control <- list(fnscale = -1, reltol = 1e-13, maxit = 1000)
  best <- function(size) optim(numeric(size), penalised, method = "BFGS", control = control)
  test <- amar_test(dropout_formula, data, ~z)
  expect_true(test$penalised)
  expect_equal(unname(test$statistic), 2 * (best(5)$value - best(3)$value), tolerance = 1e-5)
})

test_that("a step in the history alarms the linear test but not the verdict", {
  set.seed(8)
  data <- amar_trial(4000, 2)
  first <- rep(data$full[data$time == 0], each = 2)
  data$z <- (first > 0.5) + rnorm(8000)
  data$y <- replace(data$full, data$time == 1 & runif(8000) < ifelse(first > 0.5, 0.6, 0.1), NA)
  test <- amar_test(dropout_formula, data, ~z)
  expect_lt(test$p.value, 1e-4)
  expect_lt(test$tests$statistic[4], test$statistic / 3)
})

test_that("pbcseq is tested on its existing rows", {
  skip_if_not_installed("survival")
  data <- transform(survival::pbcseq, t = day / 365.25)
  test <- amar_test(log(chol) ~ t + (t | id), data, ~ log(bili))
  has_past <- ave(1 * !is.na(data$chol), data$id, FUN = function(seen) cumsum(seen) - seen) > 0
  expect_equal(
    unname(test$counts[c("at_risk", "events")]), c(sum(has_past), sum(has_past & is.na(data$chol)))
  )
  expect_output(print(test), "does not prove MAR")
})

test_that("what cannot be tested is refused with its cause", {
  set.seed(9)
  data <- amar_trial(60)
  refused <- function(cause, data, ...) {
    expect_error(
      suppressWarnings(amar_test(dropout_formula, data, ...)), cause, class = "auxlong_error"
    )
  }
  refused("`auxiliary` must name", data)
  refused("no dropout", transform(data, y = full), ~z)
  refused("all of those at risk or for none", transform(data, y = ifelse(time == 3, NA, full)), ~z)
  refused("nothing to test", transform(data, z = arm), ~z)
  refused("`lags` must be", data, ~z, lags = -1)
  refused("one-sided", data, ~z, history = ~ lag(y))
  refused("cannot be evaluated", data, ~z, history = ~unknown)
})

test_that("an auxiliary that lies far apart in the two arms is tested as glm() tests it", {
  set.seed(13)
  n <- 300
  wide <- data.frame(arm = 0:1, y0 = rnorm(n), z0 = rnorm(n), own = rnorm(n))
  wide$z1 <- 100 * wide$arm + wide$own
  wide$missed <- runif(n) < plogis(-1 + 1.5 * wide$own)
  data <- with(wide, data.frame(
    id = 1:n, arm, time = rep(0:1, each = n), y = c(y0, replace(y0 + rnorm(n), missed, NA)),
    z = c(z0, z1)
  ))
  null <- glm(missed ~ arm + y0, binomial(), wide)
  expected <- deviance(null) - deviance(update(null, ~ . + z0 + z1))
  test <- amar_test(y ~ time + arm + (1 | id), data, ~z)
  expect_equal(unname(test$statistic), expected, tolerance = 1e-6)
})

test_that("the F test keeps its digits with nearly collinear auxiliaries", {
  set.seed(5)
  data <- transform(amar_trial(600), noise = rnorm(2400))
  relevance <- function(auxiliary) amar_test(dropout_formula, data, auxiliary)$relevance$statistic
  data$twin <- data$z + 1e-6 * data$noise
  expect_equal(relevance(~ z + twin), relevance(~ z + noise), tolerance = 1e-6)
})

test_that("a cohort large enough to start from a subset is fitted as glm() fits it", {
  set.seed(8)
  data <- amar_trial(210000, visits = 2)
  wide <- dropout_wide(data)
  ratio <- deviance(exact_glm(missing ~ arm + y1, wide)) -
    deviance(exact_glm(missing ~ arm + y1 + z1 + z2, wide))
  expect_equal(amar_test(dropout_formula, data, ~z)$statistic, ratio, ignore_attr = TRUE)
})
