trial <- dropout_trial()
gapped <- dropout_trial(monotone = FALSE)

test_that("results depend on the seed, not on threads, row order, ids or units", {
  irregular <- transform(gapped, time = time + id / 1000)
  for (d in list(trial, gapped, irregular)) {
    fit <- seeded_mi(d)
    expect_identical(withr::with_options(list(auxlong.threads = 1), vcov(seeded_mi(d))), vcov(fit))
    expect_false(identical(coef(mi_auxiliary(trial_formula, d, ~z, m = 10)), coef(fit)))
    shuffled <- transform(d, id = paste0("s", id))[sample(nrow(d)), ]
    expect_equal(vcov(seeded_mi(shuffled)), vcov(fit))
    rescaled <- seeded_mi(transform(d, y = 1e6 * y, z = z / 1000 + 5))
    expect_equal(coef(rescaled) / 1e6, coef(fit), tolerance = 1e-4)
  }
})

test_that("a missed visit can be a row of NA or no row", {
  d <- transform(gapped, z = replace(z, is.na(y) & id %% 2 == 0, NA), site = id %% 7)
  absent <- is.na(d$y) & is.na(d$z)
  with_rows <- seeded_mi(d)
  without <- seeded_mi(d[!absent, ])
  expect_identical(tidy(without), tidy(with_rows))
  expected <- completed(with_rows, 2)[order(absent), ]
  expected$full[sort(absent)] <- NA
  expect_equal(completed(without, 2), expected, ignore_attr = "row.names")

  d$dose <- runif(nrow(d))
  expect_error(
    seeded_mi(d[!absent, ], formula = y ~ time + dose + (1 | id)), "`dose` is unknown",
    class = "auxlong_error"
  )
})

test_that("completed() keeps the user's order and flags what was imputed", {
  d <- trial[sample(nrow(trial)), ]
  fit <- seeded_mi(d)
  full <- completed(fit, 10)
  expect_identical(full$.imputed, is.na(d$y))
  expect_equal(replace(full$y, full$.imputed, NA), d$y)
  expect_equal(
    full[c("id", "time", "arm", "z")], d[c("id", "time", "arm", "z")], ignore_attr = "row.names"
  )
  expect_identical(dim(imputed_outcomes(fit)), c(sum(is.na(d$y)), 10L))
  expect_error(completed(fit, 11), "at most 10", class = "auxlong_error")

  skip_if_not_installed("mice")
  names(d)[names(d) == "y"] <- "my score"
  fit <- seeded_mi(d, formula = `my score` ~ time + (1 | id))
  expect_equal(mice::complete(as_mids(fit), 4), completed(fit, 4), ignore_attr = "row.names")
})

test_that("nothing is imputed outside follow-up", {
  for (d in list(trial, gapped)) {
    d$death <- ifelse(d$id %% 5 == 0, 1.5, NA)
    dead <- d$id %% 5 == 0 & d$time == 2
    d[dead, c("y", "z")] <- NA
    fit <- seeded_mi(d, follow_up = "death")
    expect_identical(is.na(completed(fit)$y), dead)
    expect_identical(nrow(completed(seeded_mi(d[!dead, ], follow_up = "death"))), sum(!dead))
    expect_gt(cor(rowMeans(imputed_outcomes(fit)), d$full[is.na(d$y) & !dead]), 0.7)
  }
})

test_that("the method suits the data, and an invalid one is refused", {
  method <- function(d, ...) seeded_mi(d, m = 5, ...)$method
  expect_identical(method(trial), "sequential")
  expect_identical(method(gapped), "chained")
  expect_identical(method(transform(trial, z = replace(z, 5, NA))), "chained")
  expect_identical(method(transform(trial, y = replace(y, 1:3, NA))), "sequential")
  unattended <- seeded_mi(trial, schedule = c(0, 0.5, 1, 2))
  expect_identical(unattended$method, "joint")
  expect_identical(sum(completed(unattended)$time == 0.5), 150L)
  expect_error(
    method(gapped, method = "sequential"), "followed by a return", class = "auxlong_error"
  )
  expect_error(
    method(trial, method = "pmm", schedule = FALSE), "irregular", class = "auxlong_error"
  )
  gee <- seeded_mi(gapped, formula = y ~ time, id = "id", correlation = "ar1", schedule = FALSE)
  expect_output(print(gee), "joint mixed")
})

test_that("bad arguments and a skewed auxiliary are named", {
  refused <- function(pattern, ...) {
    expect_error(seeded_mi(trial, ...), pattern, class = "auxlong_error")
  }
  refused("`m`", m = 1)
  refused("not both", covariance = "unstructured", correlation = "ar1")
  refused("filter `data`", subset = arm == "drug")
  refused("`delta`", delta = NA)
  refused("must be different levels", delta = c(active = 1))
  refused("cannot be computed", delta = ~ 2 * dose)
  refused("nothing to shift", delta = 1, subset = arm == "none")
  expect_error(seeded_mi(dropout_trial(3000), m = 1e6), "limit", class = "auxlong_error")
  expect_warning(seeded_mi(transform(trial, z = exp(z))), "log\\(z\\)", class = "auxlong_warning")
})

test_that("a saved fit prints, plots and completes", {
  fit <- unserialize(serialize(seeded_mi(gapped), NULL))
  expect_output(print(summary(fit)), "chained equations.*Monte Carlo error.*drift")
  expect_identical(completed(fit), completed(seeded_mi(gapped)))
  boxes <- ggplot2::layer_data(plot(fit))
  times <- rep(gapped$time[is.na(gapped$y)], 10)
  expect_equal(max(boxes$middle), max(tapply(imputed_outcomes(fit), times, median)))
  expect_identical(nrow(ggplot2::layer_data(plot(fit, "chains"))), 2L * 10L * 10L)
  expect_error(plot(seeded_mi(trial), "chains"), "no chains", class = "auxlong_error")
})

test_that("an analysis that cannot be fitted is refused before anything is drawn", {
  d <- dropout_trial(60, 41, monotone = FALSE)
  refused <- function(pattern, ...) {
    before <- .Random.seed
    expect_error(mi_auxiliary(data = d, auxiliary = ~z, ...), pattern, class = "auxlong_error")
    expect_identical(.Random.seed, before)
  }
  refused("41 combinations", trial_formula, covariance = "unstructured")
  refused("no random term", y ~ time, id = "id")
  refused("ordinal", ordered(sign(round(y))) ~ time + (1 | id), correlation = "independence")
})

test_that("absent visits get their subject's row of a matrix column", {
  d <- dropout_trial(60)
  d$used <- matrix(rnorm(120), 60)[d$id, ]
  d$spare <- -d$used
  fit <- seeded_mi(d[!is.na(d$y), ], formula = y ~ time + used + (1 | id), auxiliary = NULL, m = 2)
  full <- completed(fit)
  expect_equal(full$used[order(full$id, full$time), ], d$used)
  expect_equal(full$spare, -full$used)
})

test_that("a logical matrix column is completed as a numeric one is", {
  d <- dropout_trial(60)
  d$flags <- matrix(runif(120) > 0.5, 60)[d$id, ]
  fit <- seeded_mi(d, formula = y ~ time + rowSums(flags) + (1 | id), m = 2)
  expect_identical(completed(fit)$flags, d$flags)
})

test_that("absent visits get an auxiliary that is constant within subjects", {
  d <- transform(dropout_trial(60), born = rnorm(60)[id])
  full <- completed(seeded_mi(d[!is.na(d$y) | d$id > 30, ], auxiliary = ~born, m = 2))
  expect_equal(full$born[order(full$id, full$time)], d$born)
})

test_that("a response of several columns fills in the missing one, and keeps what was seen", {
  d <- transform(trial, y = y + 30, base = 40 + id %% 7)
  d$base[d$id == 3] <- NA
  absent <- is.na(d$y) & d$id %% 2 == 0
  responses <- expression(I(base - y), I(y - base), I(base / y), log(2 * y / base), I(-y + base))
  for (response in responses) {
    for (given in list(d, d[!absent, ])) {
      formula <- formula_of(quote(time + (1 | id)), globalenv(), response)
      fit <- mi_auxiliary(formula, given, ~z, m = 2)
      full <- completed(fit, 2)
      seen <- which(!is.na(given$y))
      expect_identical(full$y[seen], given$y[seen])
      expect_identical(full$base, ifelse(full$id == 3, NA, 40 + full$id %% 7))
      known <- full[full$id != 3, ]
      expect_equal(as.vector(eval(response, known)), known[[deparse(response)]])
    }
  }
  skip_if_not_installed("mice")
  expect_equal(mice::complete(as_mids(fit), 2), full, ignore_attr = "row.names")
})

test_that("update() reads `subset` among the columns", {
  arm <- "drug"
  seeded <- function(code) withr::with_seed(3, coef(code))
  wanted <- seeded(mi_auxiliary(trial_formula, trial, ~z, m = 3, delta = c(drug = 5)))
  fit <- mi_auxiliary(trial_formula, trial, ~z, m = 3, delta = 5, subset = arm == "drug")
  expect_equal(seeded(update(fit)), wanted)
  everybody <- update(fit, subset = NULL)
  expect_equal(seeded(update(everybody, subset = arm == "drug")), wanted)
})

test_that("a pooled test's relative increase in variance is mice's", {
  skip_if_not_installed("mice")
  fit <- seeded_mi(trial)
  within <- rep(fit$within["time", "time"], fit$m)
  peer <- mice::pool.scalar(fit$estimates[, "time"], within)
  expect_equal(pooled_test(fit, "time")$relative_increase, peer$r)
})

test_that("rounding does not change a seed's draws from the joint model", {
  slopes <- y ~ time + (time | id)
  for (seed in 1:8) {
    set.seed(seed)
    d <- transform(gapped, time = time + runif(length(time), 0, 0.8))
    intercept <- function(unit) {
      coef(suppressWarnings(seeded_mi(transform(d, time = time * unit), formula = slopes)))[[1L]]
    }
    expect_equal(vapply(c(1 + 1e-14, 1 + 2e-14, 365), intercept, 0), rep(intercept(1), 3))
  }
})
