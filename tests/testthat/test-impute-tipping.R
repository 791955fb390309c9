trial <- dropout_trial()
gapped <- dropout_trial(monotone = FALSE)

#' By how much a setting moves each imputed outcome
#' @param d Data frame.
#' @param ... The setting.
moved_by <- function(d, ...) imputed_outcomes(seeded_mi(d, ...)) - imputed_outcomes(seeded_mi(d))

test_that("delta shifts the outcomes after dropout, by arm or subset, and feeds nothing", {
  for (d in list(trial, gapped, transform(gapped, time = time + id / 1000))) {
    lost <- d[is.na(d$y), ]
    left <- ave(!is.na(d$y), d$id, FUN = function(seen) rev(cumsum(rev(seen))))[is.na(d$y)] == 0
    expected <- matrix(2 * left * (lost$arm == "drug"), nrow(lost), 10)
    expect_equal(moved_by(d, delta = c(drug = 2)), expected)
    expect_equal(moved_by(d, delta = 2, subset = arm == "drug"), expected)
    expect_equal(moved_by(d, delta = 2, subset = ~ arm == "drug"), expected)
    expect_equal(moved_by(d, delta = ~ -time, gaps = TRUE), matrix(-lost$time, nrow(lost), 10))
  }
})

test_that("a carried shift passes through the regression on the earlier visit", {
  lost <- trial[is.na(trial$y), ]
  slope <- coef(lm(y.2 ~ arm + y.0 + y.1 + z.0 + z.1 + z.2, wide_trial(trial)))[["y.1"]]
  second <- duplicated(lost$id)
  for (method in c("sequential", "chained")) {
    carried <- function(delta) {
      imputed_outcomes(seeded_mi(trial, delta = delta, carry = TRUE, method = method, m = 200))
    }
    expect_equal(rowMeans(carried(2) - carried(1)), 1 + second * slope, tolerance = 0.02)
  }
  expect_error(
    seeded_mi(trial, delta = 1, carry = TRUE, method = "joint"), "`carry`", class = "auxlong_error"
  )
})

test_that("delta acts on the linear predictor of discrete outcomes, with common random numbers", {
  d <- dropout_trial(1500, 2)
  missed <- is.na(d$y)
  draws <- function(delta, ...) {
    imputed_outcomes(seeded_mi(d, delta = delta, correlation = "independence", ...))
  }
  d$y <- replace(runif(3000) < 0.3, missed, NA)
  for (method in c("sequential", "joint")) {
    plain <- draws(0, method = method)
    shifted <- draws(1, method = method)
    expect_true(all(shifted >= plain))
    expect_equal(qlogis(mean(shifted)) - qlogis(mean(plain)), 1, tolerance = 0.1)
  }
  d$y <- replace(rpois(3000, 4), missed, NA)
  expect_equal(
    mean(draws(log(2), family = poisson())) / mean(draws(0, family = poisson())), 2,
    tolerance = 0.02
  )
  expect_error(draws(1, family = poisson(), method = "pmm"), "copies", class = "auxlong_error")
})

test_that("the tipping point is where the interval of a fit with that delta touches zero", {
  fit <- seeded_mi(trial)
  effect <- c(armdrug = 1, "time:armdrug" = 2)
  scan <- tipping_point(fit, contrast = effect, delta = -8:8, subset = arm == "drug")
  expect_equal(scan$table$estimate[scan$table$delta == 0], tidy(fit, contrast = effect)$estimate)
  expect_length(scan$changes, 2L)
  expect_identical(scan$tipping_point, scan$changes[which.min(abs(scan$changes))])
  for (delta in scan$changes) {
    tipped <- seeded_mi(trial, delta = c(drug = delta))
    expect_equal(tidy(tipped, contrast = effect)$p.value, 0.05, tolerance = 1e-3)
  }
  expect_output(print(scan), "That\\s+changes")
  expect_equal(ggplot2::layer_data(plot(scan), 5)$xintercept, scan$changes)
  expect_identical(tipping_point(fit, "time", delta = 1e-3)$tipping_point, NA_real_)
  expect_error(tipping_point(fit), "`term` must name one", class = "auxlong_error")
})

test_that("a scan repeats the fit's own draws, and adds to its delta", {
  d <- transform(gapped, y = y > 0)
  fit <- seeded_mi(d, delta = c(placebo = 1), m = 5)
  scan <- tidy(tipping_point(fit, "time:armdrug", delta = -0.2, subset = arm == "drug"))
  both <- seeded_mi(d, delta = c(placebo = 1, drug = -0.2), m = 5)
  expect_equal(scan$estimate, unname(c(coef(both)[4], coef(fit)[4])), tolerance = 1e-4)
})

test_that("a carried scan passes through the fit, without a jump", {
  cases <- list(
    seeded_mi(trial), seeded_mi(gapped), seeded_mi(gapped, method = "pmm"),
    seeded_mi(transform(gapped, y = y > 0), correlation = "independence")
  )
  for (fit in cases) {
    scan <- tipping_point(fit, "time", delta = c(-1e-9, 1e-9), carry = TRUE)
    expect_equal(tidy(scan)$estimate, rep(coef(fit)[["time"]], 3), tolerance = 1e-6)
  }
  expect_error(
    tipping_point(seeded_mi(gapped, delta = 1), "time", carry = TRUE), "of its own",
    class = "auxlong_error"
  )
})
