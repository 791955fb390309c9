test_that("Gaussian imputations follow lm()'s predictive t distribution", {
  d <- dropout_trial(24, 2)
  wide <- wide_trial(d)
  reference <- lm(y.1 ~ arm + y.0 + z.0 + z.1, wide)
  predicted <- predict(reference, wide[is.na(wide$y.1), ], se.fit = TRUE)
  draws <- imputed_outcomes(seeded_mi(d, m = 4000))
  pivots <- (draws - predicted$fit) / sqrt(predicted$se.fit^2 + predicted$residual.scale^2)
  for (k in seq_len(nrow(pivots))) {
    expect_gt(ks.test(pivots[k, ], "pt", predicted$df)$p.value, 1e-4)
  }
  # Draws share the parameters, so their mean varies as a prediction of the mean does.
  x <- colMeans(model.matrix(~ arm + y.0 + z.0 + z.1, wide[is.na(wide$y.1), ]))
  variance <- drop(x %*% vcov(reference) %*% x) + sigma(reference)^2 / nrow(draws)
  expect_equal(var(colMeans(draws)), variance * predicted$df / (predicted$df - 2), tolerance = 0.08)
})

test_that("later visits are imputed from the imputed earlier ones and all auxiliaries", {
  d <- dropout_trial()
  wide <- wide_trial(d)
  fill <- function(formula, y) ifelse(is.na(y), predict(lm(formula, wide), wide), y)
  second <- fill(y.1 ~ arm + y.0 + z.0 + z.1 + z.2, wide$y.1)
  last <- lm(y.2 ~ arm + y.0 + y.1 + z.0 + z.1 + z.2, wide)
  expected <- c(rbind(wide$y.0, second, predict(last, replace(wide, "y.1", list(second)))))
  fit <- seeded_mi(d, m = 1000)
  draws <- imputed_outcomes(fit)
  expect_identical(fit$method, "sequential")
  expect_lt(
    max(abs(rowMeans(draws) - expected[is.na(d$y)]) / apply(draws, 1, sd)), 4.5 / sqrt(1000)
  )
})

test_that("chained equations agree with the multivariate normal likelihood", {
  d <- dropout_trial(600, monotone = FALSE)
  d$z[runif(nrow(d)) < 0.15] <- NA
  f <- y ~ factor(time) * arm + (1 | id)
  likelihood <- joint_fit(f, d, ~z, association = "unstructured", time = "time")
  fit <- seeded_mi(d, formula = f, covariance = "unstructured", m = 200)
  se <- sqrt(diag(vcov(likelihood)))
  expect_identical(fit$method, "chained")
  expect_true(fit$chains$converged)
  expect_lt(max(abs(coef(fit) - coef(likelihood)) / se), 0.15)
  expect_equal(sqrt(diag(vcov(fit))), se, tolerance = 0.04)
})

test_that("the joint model's draws centre on the conditional mean of a mixed model", {
  skip_if_not_installed("lme4")
  d <- dropout_trial(200, 4, monotone = FALSE)
  d$time <- d$time + runif(nrow(d), -0.3, 0.3)
  fit <- seeded_mi(d, auxiliary = NULL, m = 400)
  draws <- imputed_outcomes(fit)
  reference <- lme4::lmer(trial_formula, d, REML = FALSE)
  seen <- ave(!is.na(d$y), d$id, FUN = sum)[is.na(d$y)]
  error <- sigma(reference)^2
  variance <- error + 1 / (1 / lme4::VarCorr(reference)$id[1] + seen / error)
  expect_identical(fit$method, "joint")
  expect_lt(max(abs(rowMeans(draws) - predict(reference, d[is.na(d$y), ])) / sqrt(variance)), 0.25)
  expect_equal(mean(apply(draws, 1, var) / variance), 1, tolerance = 0.04)
})

test_that("discrete imputations have the means of glm() and clm()", {
  skip_if_not_installed("ordinal")
  d <- dropout_trial(1000, 2)
  agrees <- function(y, family, expected) {
    d$y <- y
    draws <- imputed_outcomes(seeded_mi(d, family = family, m = 60))
    wide <- wide_trial(d)
    expected <- expected(wide, wide[is.na(wide$y.1), names(wide) != "y.1"])
    expect_equal(mean(draws), mean(expected), tolerance = 0.03)
    expect_gt(cor(rowMeans(draws), expected), 0.93)
  }
  by_glm <- function(formula, family) {
    function(wide, new) predict(glm(formula, family, wide), new, type = "response")
  }
  f <- y.1 ~ arm + y.0 + z.0 + z.1
  agrees(d$y > 0.5, binomial(), by_glm(f, binomial()))
  agrees(d$y > 0.5, binomial("probit"), by_glm(f, binomial("probit")))
  counts <- suppressWarnings(rpois(nrow(d), exp(1 + 0.3 * d$y)))
  agrees(counts, poisson(), by_glm(y.1 ~ arm + log1p(y.0) + z.0 + z.1, poisson()))
  agrees(cut(d$y, c(-Inf, -1, 1, Inf), ordered_result = TRUE), "ordinal", function(wide, new) {
    drop(predict(ordinal::clm(f, data = wide), new)$fit %*% 0:2)
  })
})

test_that("imputed counts keep their overdispersion, and rare events stay rare", {
  d <- dropout_trial(800, 2)
  missed <- is.na(d$y)
  d$y <- replace(rnbinom(nrow(d), size = 1, mu = 5), missed, NA)
  draws <- imputed_outcomes(seeded_mi(d, family = poisson(), correlation = "independence", m = 40))
  expect_equal(var(c(draws)), var(d$y[d$time == 1], na.rm = TRUE), tolerance = 0.25)

  d$y <- replace(d$time == 0 & d$z > 0, missed, NA)
  d$y[which(!missed & d$time == 1)[1:2]] <- TRUE
  expect_lt(mean(imputed_outcomes(seeded_mi(d, correlation = "independence", m = 100))), 0.015)
})

test_that("perfect prediction gives imputations that follow it", {
  d <- dropout_trial(200, 2)
  d$z <- d$z > 0
  d$y <- replace(d$z, runif(400) < 0.3 & d$time == 1, NA)
  d$y[d$time == 0] <- runif(200) < 0.5
  draws <- imputed_outcomes(seeded_mi(d, correlation = "independence", m = 50))
  expect_gt(mean(draws == d$z[is.na(d$y)]), 0.97)
})

test_that("matching and the propensity score copy observed values, and remove the bias", {
  d <- dropout_trial(3000, 2)
  d[c("y", "full")] <- lapply(d[c("y", "full")], function(y) pmin(round(exp(y / 2)), 6))
  last <- d$time == 1
  bias <- mean(d$y[last], na.rm = TRUE) - mean(d$full[last])
  for (method in c("pmm", "propensity")) {
    fit <- seeded_mi(d, formula = y ~ time + (1 | id), method = method)
    expect_true(all(imputed_outcomes(fit) %in% d$y[last]))
    expect_lt(abs(sum(coef(fit)) - mean(d$full[last])), abs(bias) / 3)
  }
  expect_warning(seeded_mi(d, method = "propensity", m = 2), "relation to `arm`")
})

test_that("many visits with few subjects, and collinear auxiliaries, still impute", {
  d <- dropout_trial(14, 12)
  d$y <- replace(d$full, d$id <= 5 & d$time > d$id, NA)
  d$twice <- 2 * d$z + 1
  fit <- seeded_mi(d, auxiliary = ~ z + twice, m = 50)
  draws <- imputed_outcomes(fit)
  expect_match(fit$notes, "distant visits", all = FALSE)
  expect_match(fit$notes, "needed a prior", all = FALSE)
  covered <- abs(d$full[is.na(d$y)] - rowMeans(draws)) < 2 * apply(draws, 1, sd)
  expect_gt(mean(covered), 0.85)
  expect_lt(sd(draws), 3 * sd(d$full))

  d <- transform(dropout_trial(), twice = 2 * z + 1)
  expect_equal(
    coef(seeded_mi(d, auxiliary = ~ z + twice, m = 400)), coef(seeded_mi(d, m = 400)),
    tolerance = 0.02
  )
})

test_that("a category seen only among the dropouts is flagged, and adds uncertainty", {
  d <- dropout_trial(200, 2)
  d$place <- factor(
    ifelse(is.na(d$y) & d$id %% 3 > 0, "hospital", ifelse(d$z > 0, "flat", "house"))
  )
  expect_warning(fit <- seeded_mi(d, auxiliary = ~place, m = 200), "nobody with data")
  spread <- tapply(apply(imputed_outcomes(fit), 1, sd), d$place[is.na(d$y)] == "hospital", mean)
  expect_gt(spread[["TRUE"]], 1.25 * spread[["FALSE"]])
})

test_that("incomplete auxiliaries of every type are imputed within their range", {
  d <- dropout_trial(120, monotone = FALSE)
  holes <- function(x) replace(x, runif(length(x)) < 0.1, NA)
  d$kind <- holes(sample(c("a", "b", "c"), nrow(d), TRUE))
  d$grade <- holes(cut(d$z, c(-Inf, -0.5, 0.5, Inf), ordered_result = TRUE))
  d$falls <- holes(rpois(nrow(d), 2))
  d$smoker <- holes(runif(120) < 0.4)[d$id]
  fit <- seeded_mi(d,
    auxiliary = ~ kind + grade + falls + smoker, auxiliary_family = list(falls = poisson())
  )
  full <- completed(fit, 3)
  expect_false(anyNA(full))
  categorical <- c("kind", "grade", "smoker")
  expect_identical(lapply(full[categorical], class), lapply(d[categorical], class))
  expect_identical(full$.imputed_kind, is.na(d$kind))
  expect_true(all(full$falls >= 0 & full$falls %% 1 == 0))
  expect_true(all(tapply(full$smoker, full$id, var) == 0))
})

test_that("chains that mix slowly are run longer, or reported", {
  d <- dropout_trial(400, 2)
  d$y <- d$z + rnorm(800, sd = 0.15)
  d$y[d$id > 40 & d$id <= 220 & d$time == 1] <- NA
  d$y[d$time == 0] <- d$y[d$time == 0] + rnorm(400)
  d$z[(d$id > 220 | (d$id > 40 & d$id <= 200)) & d$time == 1] <- NA
  expect_warning(short <- seeded_mi(d, m = 50, iterations = 4), "had not converged")
  expect_false(short$converged)
  expect_output(print(short), "NOT converged")
  expect_gt(suppressWarnings(seeded_mi(d, m = 50))$imputer$iterations, 10)
})

test_that("auxiliaries that dropout has changed can be set aside", {
  d <- dropout_trial(4000, 4)
  d$z <- d$z + 1.5 * (ave(is.na(d$y), d$id, FUN = cumsum) > 1)
  error <- function(...) {
    fit <- seeded_mi(d, correlation = "independence", ...)
    abs(coef(fit) - coef(lm(full ~ time * arm, d)))[["time"]] / sqrt(vcov(fit)["time", "time"])
  }
  expect_gt(error(), 6)
  expect_lt(error(later_auxiliary = FALSE), 2)
})
