test_that("the measures match the exact theory of the t test", {
  study <- run_study(draw_normal, list(shifted = list(mean = 0.8)),
    list(mean = sample_mean, test = function(d) t.test(d$y)), c("(Intercept)" = 0.8), 600,
    seed = 1
  )
  table <- summary(study)
  power <- power.t.test(10, 0.8, type = "one.sample", strict = TRUE)$power
  mean_sd <- sqrt(2 / 9) * gamma(5) / gamma(4.5)
  exact <- c(c(0, 1, mean_sd, 1) / sqrt(10), 0.95, power)
  measures <- c("bias", "sd", "mean_se", "rmse", "coverage", "power")
  errors <- unlist(table[1L, paste0(measures, "_mcse")], use.names = FALSE)
  expect_lt(max(abs(unlist(table[1L, measures]) - exact) / errors), 3.5)
  variances <- c(0.1, 0.05, 0.1 * (1 - mean_sd^2), 0.05, 0.95 * 0.05, power * (1 - power))
  expect_lt(max(abs(errors / sqrt(variances / 600) - 1)), 0.2)
  expect_identical(table$term[2L], "(test)")
  expect_identical(table$power[2L], table$power[1L])
  expect_identical(ggplot2::layer_data(plot(study, "coverage"), 2L)$x, table$coverage[1L])
})

test_that("failures and warnings are counted and kept", {
  fragile <- function(d) {
    if (d$y[1L] > 0) stop("100% {broken}")
    if (d$y[2L] > 0) warning("shaky")
    c("(Intercept)" = if (d$y[3L] > 0) NaN else mean(d$y))
  }
  study <- small_study(list(fragile = fragile), 30)
  signs <- vapply(1:30, function(k) {
    suppressWarnings(rerun_replicate(study, k, "large"))$data$y[1:3] > 0
  }, logical(3L))
  table <- summary(study)[2L, ]
  expect_identical(table$failures, sum(signs[1L, ] | signs[3L, ]))
  expect_identical(table$warnings, sum(!signs[1L, ] & signs[2L, ]))
  expect_identical(table$replicates + table$failures, 30L)
  expect_setequal(
    study$conditions$message, c("100% {broken}", "shaky", "No finite result for `(Intercept)`.")
  )
  expect_output(print(study), "kept in")
  stuck <- list(stuck = function(d) list(converged = FALSE))
  expect_warning(study <- small_study(stuck), "did not converge", class = "auxlong_warning")
  expect_identical(summary(study)$failures, c(12L, 12L))
})

test_that("other packages' fits give their own estimates and standard errors", {
  skip_if_not_installed("lme4")
  skip_if_not_installed("mice")
  study <- run_study(simulate_dropout, list(a = list(n = 60)), list(
    lme4 = function(d) lme4::lmer(y ~ time + (1 | id), d),
    nlme = function(d) nlme::lme(y ~ time, d, ~ 1 | id, na.action = na.omit),
    mice = function(d) with(mice::mice(d[2:4], 3, maxit = 1, printFlag = FALSE), lm(y ~ time)),
    table = function(d) data.frame(term = "time", estimate = 1, conf.low = -4, conf.high = 2)
  ), c(time = -3), 2, seed = 1)
  fits <- rerun_replicate(study, 2)$fits
  second <- study$results[study$results$replicate == 2L, ]
  expect_equal(second$std.error[1:2], rep(coef(summary(fits$lme4))[2L, 2L], 2L), tolerance = 1e-4)
  expect_equal(second$p.value[3L], summary(mice::pool(fits$mice))$p.value[2L])
  expect_identical(summary(study)$coverage[4L], 1)
})

test_that("a replicate depends only on the seed, its number and its scenario", {
  noisy <- function(d) c("(Intercept)" = mean(d$y) + runif(1L))
  alone <- small_study(list(noisy = noisy), 5)$results
  more <- small_study(list(first = noisy, noisy = noisy), 8)$results
  expect_identical(more$estimate[more$method == "noisy" & more$replicate <= 5L], alone$estimate)
  first_values <- function(study) {
    vapply(names(two_sizes), function(name) rerun_replicate(study, 3, name)$data$y[1L], 0)
  }
  expect_length(unique(first_values(small_study())), 2L)
  expect_length(unique(first_values(small_study(common_numbers = TRUE))), 1L)
})

test_that("set.seed() governs a study, which leaves the generator's kind alone", {
  kind <- RNGkind()
  set.seed(5)
  first <- small_study(seed = NULL)$results
  expect_false(identical(small_study(seed = NULL)$results, first))
  expect_identical(RNGkind(), kind)
  set.seed(5)
  expect_identical(small_study(seed = NULL)$results, first)
})

test_that("socket workers give the same results, on one thread each, and see global variables", {
  skip_on_cran()
  session <- globalenv()
  evalq(auxlong_test_shift <- 2, session)
  withr::defer(rm("auxlong_test_shift", envir = session))
  methods <- evalq(list(
    shifted = function(d) lm(I(y + auxlong_test_shift) ~ 1, d),
    threads = function(d) c("(Intercept)" = getOption("auxlong.threads", 2))
  ), session)
  here <- split(small_study(methods)$results, ~method)
  previous <- future::plan(future::multisession, workers = 2L)
  withr::defer(future::plan(previous))
  folder <- withr::local_tempdir()
  there <- split(small_study(methods, checkpoint = folder)$results, ~method)
  expect_identical(there$shifted, here$shifted)
  expect_identical(unique(there$threads$estimate), 1)
  expect_length(read_checkpoint(folder), 24L)
})

test_that("workers see all that a script defines, or a warning says that they differ", {
  skip_on_cran()
  # nolint start: object_name_linter.
  methods <- local_script({
    shift <- 2
    in_method <- 3
    in_dots <- 4
    in_environment <- 5
    by_name <- 6
    intercept <- function(value) c("(Intercept)" = value)
    coef.mine <- function(object, ...) intercept(in_method)
    vcov.mine <- function(object, ...) matrix(1)
    centre <- function(x) UseMethod("centre")
    centre.data.frame <- function(x) intercept(mean(x$y))
    alias <- stats::lm
    applying <- function(...) function(d) do.call(function(f) f(d), list(...))
    toolbox <- list2env(list(estimate = function(d) intercept(in_environment)))
    toolbox$itself <- toolbox
    attach(list(attached = 7), name = "settings")
    list(
      s3_method = function(d) structure(lm(y ~ 1, d), class = c("mine", "lm")),
      s3_generic = function(d) centre(d),
      reassigned = function(d) {
        shift <- shift * 2
        intercept(shift)
      },
      named = function(d) do.call("alias", list(y ~ 1, d)),
      dots = applying(function(d) intercept(in_dots)),
      environment = function(d) toolbox$estimate(d),
      attached = function(d) intercept(attached),
      option = function(d) intercept(nchar(getOption("na.action"))),
      got = function(d) intercept(get("by_name"))
    )
  })
  # nolint end
  withr::defer(detach("settings"))
  withr::local_options(na.action = "na.exclude", auxlong_test_value = 2)
  here <- small_study(methods, 2)
  expect_identical(nrow(here$conditions), 0L)
  previous <- future::plan(future::multisession, workers = 2L)
  withr::defer(future::plan(previous))
  expect_silent(there <- small_study(methods, 2, globals = "by_name"))
  expect_identical(there$results, here$results)
  hidden <- list(hidden = function(d) c("(Intercept)" = getOption("auxlong_test_value", 1)))
  expect_warning(small_study(hidden, 2), "other results for `hidden`", class = "auxlong_warning")
})

test_that("a factory's lazy arguments do not draw from a replicate's stream", {
  constant <- function(value) list(constant = function(d) c("(Intercept)" = value))
  study <- withr::with_seed(3, small_study(constant(runif(1L)), 2))
  expect_identical(unique(study$results$estimate), withr::with_seed(3, runif(1L)))
})

test_that("progress adds up to the replicates", {
  amount <- 0
  withr::local_options(progressr.enable = TRUE)
  count <- function(update) if (identical(update$type, "update")) amount <<- amount + update$amount
  progressr::with_progress(
    withCallingHandlers(small_study(), progression = count), progressr::handler_void()
  )
  expect_identical(amount, 24)
})

test_that("an interrupted study resumes, and repeats only the record that was cut short", {
  folder <- withr::local_tempdir()
  calls <- 0
  methods <- list(mean = function(d) {
    calls <<- calls + 1
    if (calls == 10) signalCondition(structure(list(), class = c("killed", "condition")))
    lm(y ~ 1, d)
  })
  tryCatch(small_study(methods, checkpoint = folder), killed = identity)
  expect_length(read_checkpoint(folder), 9L)
  file <- replicate_files(folder)[1L]
  writeBin(readBin(file, "raw", file.size(file) - 20), file)
  expect_message(resumed <- small_study(methods, seed = NULL, checkpoint = folder), "seed, 1")
  # One stored replicate of each scenario is run again, to check it.
  expect_identical(calls, 10 + 24 - 8 + 2)
  expect_identical(resumed$results, small_study()$results)
  expect_identical(small_study(methods, checkpoint = folder)$results, resumed$results)
  expect_identical(small_study(methods, 14, checkpoint = folder)$results, small_study(, 14)$results)
})

test_that("the checkpoint of another study is refused", {
  folder <- withr::local_tempdir()
  trimmed <- function(trim) list(mean = function(d) c("(Intercept)" = mean(d$y, trim)))
  small_study(trimmed(0.1), checkpoint = folder)
  refused <- function(message, ...) {
    expect_error(small_study(..., checkpoint = folder), message, class = "auxlong_error")
  }
  refused("differs in `methods`", trimmed(0.2))
  refused("differs in `seed`", trimmed(0.1), seed = 2)
  refused("differs in `level`", trimmed(0.1), level = 0.9)
})

test_that("a checkpoint is refused after a change that the code's text does not show", {
  slope <- 0
  settings <- list2env(list(shift = 0, broken = FALSE))
  doubled <- 1
  fragile <- function(d) if (settings$broken) stop("no") else lm(y ~ 1, d)
  trimmed <- function(...) function(d) c("(Intercept)" = mean(d$y, ...))
  expect_refused <- function(method, change, changed = method) {
    folder <- withr::local_tempdir()
    run <- function(method) suppressWarnings(small_study(list(a = method), 2, checkpoint = folder))
    expect_identical(run(method)$results, run(method)$results)
    force(change)
    expect_error(run(changed), "different study", class = "auxlong_error")
    expect_length(read_checkpoint(folder), 4L)
  }
  expect_refused(function(d) lm(y ~ offset(slope * y), d), slope <- 0.5)
  expect_refused(function(d) lm(y + settings$shift ~ 1, d), settings$shift <- 1e-3)
  expect_refused(fragile, settings$broken <- TRUE)
  expect_refused(fragile, settings$broken <- FALSE)
  expect_refused(function(d) {
    data.frame(term = "(Intercept)", estimate = 0, std.error = settings$shift)
  }, settings$shift <- 1)
  expect_refused(function(d) t.test(d$y, mu = settings$shift), settings$shift <- 2)
  expect_refused(trimmed(trim = 0), NULL, trimmed(trim = 0.2))
  expect_refused(function(d) {
    doubled <- doubled * 2
    lm(y + doubled ~ 1, d)
  }, doubled <- 5)
  withr::local_options(contrasts = getOption("contrasts"))
  expect_refused(
    function(d) lm(y ~ factor(y > median(y)), d), options(contrasts = c("contr.sum", "contr.poly"))
  )
})

test_that("a checkpoint outlives rounding, but not a setting that few replicates would show", {
  folder <- withr::local_tempdir()
  rounding <- list2env(list(factor = 1))
  cap <- 100
  methods <- list(mean = function(d) sample_mean(data.frame(y = pmin(d$y, cap) * rounding$factor)))
  first <- small_study(methods, checkpoint = folder)
  rounding$factor <- 1 + 1e-10
  expect_identical(small_study(methods, checkpoint = folder)$results, first$results)
  cap <- 50
  expect_error(small_study(methods, checkpoint = folder), "differs in `methods`")
})

test_that("malformed studies are refused", {
  refused <- function(message, ...) expect_error(run_study(...), message, class = "auxlong_error")
  methods <- list(mean = sample_mean)
  refused("`simulate`", "draw_normal", two_sizes, methods)
  refused("`scenarios`", draw_normal, list(n = 5), methods)
  refused("`methods`", draw_normal, two_sizes, list(sample_mean))
  refused("`truth`", draw_normal, two_sizes, methods, 0)
  refused("`truth`", draw_normal, two_sizes, methods, list(small = c(a = 0)))
  refused("`globals` must", draw_normal, two_sizes, methods, globals = list(a = 1))
  refused("`no such`", draw_normal, two_sizes, methods, globals = "no such")
  refused("`replicates`", draw_normal, two_sizes, methods, c(a = 0), 0)
})

test_that("a checkpoint notices a setting in a formula that changes few replicates", {
  folder <- withr::local_tempdir()
  cap <- 3
  study <- function() {
    run_study(function() data.frame(x = rnorm(20), y = rnorm(20)),
      methods = list(capped = function(d) lm(pmin(y, cap) ~ x, d)), truth = c(x = 0),
      replicates = 5, seed = 1, checkpoint = folder
    )
  }
  study()
  cap <- 9
  expect_error(study(), "different study", class = "auxlong_error")
})
