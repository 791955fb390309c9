trial <- tidy_trial()[withr::with_seed(4L, sample(180L)), ]
trial$visit <- factor(trial$week)
model <- y ~ visit * arm + age + (1 | id)

test_that("calls work inside functions and lapply()", {
  inside <- function(data, degree) {
    local_age <- data$age
    mixed_fit(y ~ poly(week, degree) + local_age + (1 | id), data)
  }
  expected <- coef(mixed_fit(y ~ poly(week, 2) + age + (1 | id), trial))
  expect_equal(unname(coef(inside(trial, 2))), unname(expected))
  applied <- lapply(list(model), joint_fit, trial, ~z)[[1L]]
  expect_equal(coef(applied), coef(joint_fit(model, trial, ~z)))
  expect_equal(coef(do.call(gee_fit, list(model, trial))), coef(gee_fit(model, trial)))
})

test_that("saved fits print and predict in a new process, which loads little and masks nothing", {
  files <- replicate(3L, tempfile())
  withr::defer(unlink(files))
  curved <- y ~ ns(week, 2) + (1 | id)
  environment(curved) <- globalenv()
  saved <- c(fit_each(model, trial), list(mixed_fit(curved, trial)))
  report <- function(fits, rows) {
    lapply(fits, function(fit) list(utils::capture.output(print(fit)), stats::predict(fit, rows)))
  }
  environment(report) <- globalenv()
  saveRDS(list(fits = saved, rows = trial[1:2, ], report = report), files[1L])
  writeLines(c(
    "library(auxlong)", "loaded <- loadedNamespaces()", "files <- commandArgs(TRUE)",
    "given <- readRDS(files[1])",
    "saveRDS(list(loaded, given$report(given$fits, given$rows)), files[2])"
  ), files[3L])
  withr::local_envvar(R_LIBS = paste(.libPaths(), collapse = .Platform$path.sep), R_TESTS = "")
  system2(file.path(R.home("bin"), "Rscript"), shQuote(files[c(3L, 1L, 2L)]))
  returned <- readRDS(files[2L])
  expect_equal(returned[[2L]], report(saved, trial[1:2, ]))
  expect_false(any(c("ggplot2", "emmeans", "future") %in% returned[[1L]]))
  peers <- c(
    "lme4", "lmerTest", "mice", "broom", "ggplot2", "dplyr", "tidyr", "purrr", "readr", "tibble",
    "stringr", "forcats", "lubridate"
  )
  for (peer in Filter(function(name) nzchar(system.file(package = name)), peers)) {
    shared <- intersect(getNamespaceExports("auxlong"), getNamespaceExports(peer))
    exported <- function(package) lapply(shared, getExportedValue, ns = package)
    expect_identical(exported("auxlong"), exported(peer))
  }
})

test_that("citation() gives the package and both papers", {
  expect_match(printed_text(utils::citation("auxlong")), "auxlong.*Wang.*McCulloch")
})

test_that("every method finds its columns inside with()", {
  for (method in list(gee_fit, amar_test, joint_fit, mi_auxiliary, ipw_fit, compare_methods)) {
    set.seed(1)
    expected <- tidy(method(fcsrt ~ year + (1 | id), dementia, ~cdr))
    set.seed(1)
    expect_equal(tidy(with(dementia, method(fcsrt ~ year + (1 | id), auxiliary = ~cdr))), expected)
    expect_error(method(auxiliary = ~cdr), "`formula` must be given", class = "auxlong_error")
  }
})
