quiet_ipw <- function(...) suppressWarnings(ipw_fit(...), classes = "auxlong_warning")

test_that("with two visits both estimators are the textbook's", {
  set.seed(1)
  binary <- function(eta) 1 * (eta > 0)
  cases <- list(
    list(gaussian(), identity, y2 ~ arm + y1 + z1 + z2),
    list(binomial(), binary, y2 ~ arm + y1 + z1 + z2),
    list(binomial("probit"), binary, NULL),
    list(
      poisson(), function(eta) rpois(length(eta), exp(0.4 * eta)),
      y2 ~ arm + log(y1 + 0.5) + z1 + z2
    )
  )
  for (case in cases) {
    family <- case[[1]]
    data <- amar_trial(400, 2, outcome = case[[2]])
    wide <- dropout_wide(data)
    weight <- (!wide$missing) / (1 - fitted(glm(missing ~ arm + y1 + z1 + z2, binomial(), wide)))
    slope <- function(second) {
      control <- wide$arm == 0
      family$linkfun(second(control)) - family$linkfun(mean(wide$y1[control]))
    }
    plain <- ipw_fit(dropout_formula, data, ~z, family, doubly_robust = FALSE)
    expect_equal(weights(plain), c(rbind(1, weight)), tolerance = 1e-6)
    expect_equal(
      coef(plain)[["time"]], slope(function(own) weighted.mean(wide$y2[own], weight[own])),
      tolerance = 1e-5
    )
    if (is.null(case[[3]])) next
    predicted <- predict(glm(case[[3]], family, wide), wide, type = "response")
    pseudo <- predicted + ifelse(wide$missing, 0, weight * (wide$y2 - predicted))
    expect_equal(
      coef(ipw_fit(dropout_formula, data, ~z, family))[["time"]],
      slope(function(own) mean(pseudo[own])), tolerance = 1e-5
    )
  }
})

test_that("the dropout model is that of amar_test()", {
  set.seed(2)
  for (gaps in c(FALSE, TRUE)) {
    data <- amar_trial(gaps = gaps)
    expect_equal(
      ipw_fit(dropout_formula, data, ~z)$dropout$coefficients,
      coef(amar_test(dropout_formula, data, ~z))
    )
  }
})

test_that("the estimate is right if either the weights or the regressions are", {
  set.seed(3)
  n <- 40000
  errors <- function(bend_outcome, bend_dropout) {
    z <- matrix(runif(3 * n, -2, 2), n)
    full <- rnorm(n) + z + bend_outcome * z^2 + rnorm(3 * n, sd = 0.5)
    y <- full
    for (k in 2:3) {
      odds <- -1.5 + 0.5 * z[, k] + bend_dropout * pmax(z[, k], 0)^2 + 0.1 * y[, k - 1]
      y[is.na(odds) | runif(n) < plogis(odds), k] <- NA
    }
    data <- data.frame(id = seq_len(n), time = c(col(y)), y = c(y), z = c(z))
    vapply(c(robust = TRUE, plain = FALSE), function(robust) {
      fit <- quiet_ipw(y ~ time + (1 | id), data, ~z, doubly_robust = robust)
      abs(coef(fit)[["time"]]) / sqrt(vcov(fit)["time", "time"])
    }, 0)
  }
  expect_lt(max(errors(1, 0)), 3)
  wrong_weights <- errors(0, 1)
  expect_lt(wrong_weights[["robust"]], 3)
  expect_gt(wrong_weights[["plain"]], 6)
  expect_gt(errors(1, 1)[["robust"]], 6)
})

test_that("standard errors are the jackknife's, through gaps, gates and an unseen auxiliary", {
  set.seed(4)
  size <- 60
  copies <- 25
  for (family in list(gaussian(), binomial("probit"))) {
    code <- if (family$family == "gaussian") identity else function(eta) 1 * (eta > 0)
    base <- amar_trial(size, 4, gaps = family$family == "gaussian", outcome = code)
    base[base$id <= 9 & base$time >= 1 + base$id %% 3, c("y", "z")] <- NA
    # Copies make leverages small, so that leaving one subject out differentiates the estimate.
    data <- transform(
      base[rep(seq_len(4 * size), copies), ], id = rep(seq_len(size * copies), each = 4)
    )
    for (robust in c(TRUE, FALSE)) {
      fit <- function(data) {
        quiet_ipw(
          y ~ time + (1 | id), data, ~z, family, history = ~last, lags = 0, doubly_robust = robust
        )
      }
      whole <- fit(data)
      moves <- vapply(
        seq_len(size), function(id) coef(fit(data[data$id != id, ])) - coef(whole), numeric(2)
      )
      expect_equal(unname(diag(vcov(whole)) / rowSums(moves^2)), rep(copies, 2), tolerance = 0.02)
    }
  }
})

test_that("gaps, leavers and irregular times are corrected for", {
  set.seed(5)
  data <- amar_trial(20000, gaps = TRUE)
  leavers <- data
  leavers[data$time > rgeom(20000, 0.15)[data$id], c("y", "z")] <- NA
  irregular <- transform(data, time = time + runif(nrow(data), 0, 0.9))
  for (own in list(data, leavers, irregular)) {
    truth <- coef(lm(full ~ time, own))[["time"]]
    error <- function(fit) abs(coef(fit)[["time"]] - truth) / sqrt(vcov(fit)["time", "time"])
    expect_gt(error(gee_fit(y ~ time + (1 | id), own)), 6)
    expect_lt(error(quiet_ipw(y ~ time + (1 | id), own, ~z)), 3)
    expect_lt(error(quiet_ipw(y ~ time + (1 | id), own, ~z, doubly_robust = FALSE)), 3)
  }
})

test_that("row order, labels, units and threads change nothing", {
  set.seed(6)
  data <- amar_trial(gaps = TRUE)
  fit <- ipw_fit(dropout_formula, data, ~z)
  order <- sample(nrow(data))
  other <- transform(
    data[order, ], id = paste0("s", -id), y = 1000 * y, time = 365 * time, z = 7 - z
  )
  moved <- ipw_fit(dropout_formula, other, ~z)
  expect_equal(tidy(moved)$statistic, tidy(fit)$statistic, tolerance = 1e-6)
  expect_equal(weights(moved), weights(fit)[order], tolerance = 1e-6)
})

test_that("a cohort large enough for threads gives the same bits on one", {
  set.seed(6)
  data <- amar_trial(4000, gaps = TRUE)
  results <- function(threads) {
    withr::local_options(auxlong.threads = threads)
    test <- amar_test(dropout_formula, data, ~z)
    list(
      test[c("tests", "visits", "relevance")], vcov(ipw_fit(dropout_formula, data, ~z)),
      vcov(suppressWarnings(ipw_fit(dropout_formula, data, ~z, doubly_robust = FALSE)))
    )
  }
  expect_identical(results(1), results(3))
})

test_that("standard errors do not depend on which subjects share a block", {
  set.seed(7)
  data <- amar_trial(900, gaps = TRUE)
  relabelled <- transform(data, id = sample(900)[id])
  for (robust in c(TRUE, FALSE)) {
    fit <- function(data) {
      suppressWarnings(ipw_fit(dropout_formula, data, ~z, doubly_robust = robust))
    }
    expect_equal(vcov(fit(relabelled)), vcov(fit(data)), tolerance = 1e-9)
  }
})

test_that("with nothing missing it is the GEE", {
  set.seed(7)
  data <- transform(amar_trial(50), y = full)
  expect_equal(tidy(ipw_fit(dropout_formula, data, ~z)), tidy(gee_fit(dropout_formula, data)))
})

test_that("dominant weights are warned of, and other correlations refused", {
  set.seed(8)
  data <- simulate_dropout(500, alpha = c(1, 0, 0.5, 0.3, 0))
  expect_warning(
    fit <- ipw_fit(y ~ time + (1 | id), data, ~z), "dominate", class = "auxlong_warning"
  )
  second <- weights(fit)[data$time == 1]
  expect_equal(fit$weight_summary$effective, c(500, sum(second)^2 / sum(second^2)))
  expect_output(print(summary(fit)), "Weights by visit")
  expect_s3_class(ggplot2::ggplot_build(plot(fit)), "ggplot_built")
  expect_error(update(fit, correlation = "exchangeable"), "biased", class = "auxlong_error")
})

test_that("what dropout does to the later auxiliary changes no estimate", {
  set.seed(9)
  data <- amar_trial(1000)
  stopped <- transform(data, z = z + 1.5 * (ave(is.na(y), id, FUN = cumsum) > 1))
  fit <- function(data) tidy(quiet_ipw(dropout_formula, data, ~z))
  expect_equal(fit(stopped), fit(data))
})

test_that("the regressions do not extrapolate a curve in time", {
  skip_if_not_installed("survival")
  data <- transform(survival::pbcseq, t = day / 365.25)
  fit <- quiet_ipw(log(chol) ~ t + (t | id), data, ~ log(bili))
  joint <- joint_fit(log(chol) ~ t + (t | id), data, ~ log(bili))
  expect_lt(sqrt(vcov(fit)["t", "t"]), 0.007)
  expect_lt(abs(coef(fit)[["t"]] - coef(joint)[["t"]]), 0.01)
  curved <- function(...) {
    fit <- quiet_ipw(log(chol) ~ splines::ns(t, 4) + (1 | id), data, ~ log(bili), time = "t", ...)
    sqrt(diag(vcov(fit)))
  }
  expect_lt(max(curved() / curved(doubly_robust = FALSE)), 1.5)
})

test_that("visits and groups with nobody to weight are warned of, beside any other doubt", {
  set.seed(10)
  data <- amar_trial(1000)
  doubts <- function(lost) {
    capture_warnings(ipw_fit(dropout_formula, transform(data, y = replace(y, lost, NA)), ~z))
  }
  last <- data$time == 3
  expect_match(doubts(last & data$arm == 1), "`arm` is 1 at `time` 3", all = FALSE)
  emptied <- doubts(last | (data$time == 2 & data$z > 0 & data$id > 20))
  expect_match(emptied, "0% of the planned outcomes where `time` is .*3", all = FALSE)
  expect_match(emptied, "dominate", all = FALSE)
  expect_false(any(grepl("add up|Nobody", doubts(FALSE))))
})

test_that("an extreme auxiliary among those who leave is extrapolated to, not shrunk", {
  set.seed(12)
  n <- 400
  y0 <- rnorm(n)
  z <- matrix(c(rnorm(n), 40, rlnorm(n - 1)), n)
  y1 <- y0 + 0.7 * z[, 2L] + rnorm(n)
  seen <- runif(n) > plogis(-1.5 + 0.4 * y0 + 0.5 * z[, 2L])
  x <- cbind(1, y0, z)
  chance <- suppressWarnings(glm.fit(x, seen, family = binomial()))$fitted.values
  m <- drop(x %*% lm.fit(x[seen, ], y1[seen])$coefficients)
  data <- data.frame(
    id = 1:n, time = rep(0:1, each = n), y = c(y0, replace(y1, !seen, NA)), z = c(z)
  )
  expect_equal(
    coef(quiet_ipw(y ~ time + (1 | id), data, ~z))[["time"]],
    mean(m + seen / chance * (y1 - m) - y0)
  )
})

test_that("predictions that run away along a long series are refused", {
  set.seed(1)
  outcomes <- replicate(8, {
    data <- data.frame(id = rep(1:6, each = 400), time = 0:399)
    level <- rnorm(6)[data$id]
    # An auxiliary that grows without bound, so that in the end nobody is seen.
    data$z <- level + rnorm(2400) + 0.03 * (runif(6, -15, 15)[data$id] + data$time) * data$time
    missed <- runif(2400) < plogis(0.6 * data$z - 2) & data$time > 0
    data$y <- replace(level + rnorm(2400), missed, NA)
    fit <- function() suppressWarnings(ipw_fit(y ~ time + (1 | id), data, ~z))
    tryCatch(max(abs(coef(fit()))), auxlong_error = function(refusal) NA)
  })
  expect_true(anyNA(outcomes))
  expect_true(all(outcomes < 1e4, na.rm = TRUE))
})
