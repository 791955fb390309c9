trial <- dropout_trial(200)

#' `compare_methods()` under the seed of `seeded_mi()`
#' @param data,... As for `compare_methods()`.
seeded_comparison <- function(data, ...) {
  force(data)
  set.seed(99)
  compare_methods(trial_formula, data, ~z, time = "time", m = 10, ...)
}

test_that("each row is that of the method called by itself", {
  effect <- c(armdrug = 1, "time:armdrug" = 2)
  all <- seeded_comparison(trial, contrast = effect)
  alone <- list(
    mixed_fit(trial_formula, trial), joint_fit(trial_formula, trial, ~z), seeded_mi(trial),
    ipw_fit(trial_formula, trial, ~z)
  )
  columns <- c("term", "estimate", "std.error", "df", "p.value")
  expected <- do.call(rbind, lapply(alone, function(fit) tidy(fit, contrast = effect)[columns]))
  expect_equal(tidy(all)[columns], expected)
  expect_identical(
    tidy(all)$method, c("Outcome only", "Joint model", "Multiple imputation", "Weighting")
  )
  expect_equal(all$test$p.value, amar_test(trial_formula, trial, ~z)$p.value)
  expect_equal(unname(coef(all)[1, ]), expected$estimate)
  expect_identical(nrow(tidy(all, contrast = NULL)), 16L)
  expect_output(print(all), "Likelihood-ratio test.*Outcome only.*Weighting")
  expect_output(print(summary(all)), "At risk")
})

test_that("under a link the population-averaged methods stand apart", {
  all <- seeded_comparison(transform(trial, y = y > 0))
  averaged <- unique(tidy(all)$method[tidy(all)$scale == "Population-averaged"])
  expect_identical(averaged, c("Unweighted GEE", "Weighting"))
  expect_output(print(all), "time \\(subject-specific\\).*time \\(population-averaged\\)")
  # On the outcome's own scale, the methods that correct the bias agree again.
  picture <- plot(all, "trajectories")
  expect_equal(ggplot2::layer_scales(picture)$x$breaks, 0:2)
  curves <- picture$data
  last <- with(curves[curves$time == 2, ], tapply(fitted, method, mean))
  expect_lt(diff(range(last[c("Joint model", "Multiple imputation", "Weighting")])), 0.03)
})

test_that("a method that does not apply is named with the reason", {
  graded <- transform(trial, y = cut(y, c(-Inf, -1, 1, Inf), ordered_result = TRUE))
  all <- seeded_comparison(graded)
  expect_named(all$skipped, "Weighting")
  expect_output(print(all), "Weighting could not be applied.*ordinal")
  expect_error(seeded_comparison(trial, contrast = c(age = 1)), "`age`", class = "auxlong_error")
})

test_that("an MMRM reaches the imputation and the joint model", {
  all <- seeded_comparison(trial, covariance = "unstructured")
  expect_equal(
    coef(all)[, "Multiple imputation"], coef(seeded_mi(trial, covariance = "unstructured"))
  )
  expect_identical(all$fits[["Joint model"]]$association, "unstructured")
})

test_that("any named fits are tabulated, and different samples flagged", {
  skip_if_not_installed("lme4")
  fits <- list(ours = mixed_fit(trial_formula, trial), lme4 = lme4::lmer(trial_formula, trial))
  both <- compare_methods(fits = fits, contrast = c(time = 1, "time:armdrug" = 1))
  expect_equal(tidy(both)$std.error[1], tidy(both)$std.error[2], tolerance = 1e-5)
  expect_no_match(paste(capture.output(print(both)), collapse = " "), "different samples")
  fits$half <- mixed_fit(trial_formula, trial[trial$id <= 100, ])
  three <- compare_methods(fits = fits)
  expect_output(print(three), "different samples")
  expect_equal(sort(ggplot2::layer_data(plot(three), 2)$x), sort(c(coef(three)[-1, ])))
  expect_error(compare_methods(fits = unname(fits)), "own name", class = "auxlong_error")
  expect_error(compare_methods(fits = list(a = "text")), "`a`", class = "auxlong_error")
})

test_that("each printout says whom it describes, and what it does not correct", {
  said <- function(x) gsub("\\s+", " ", paste(capture.output(print(x)), collapse = " "))
  everyone <- "a cohort in which nobody dies"
  expect_match(said(seeded_comparison(trial)), paste("[^:] Estimates describe", everyone))

  irregular <- suppressWarnings(seeded_comparison(transform(trial, time = time + id / 1000)))
  dying <- transform(trial, end = 1 + (id %% 4 > 0))
  dying <- suppressWarnings(seeded_comparison(dying[dying$time <= dying$end, ], follow_up = "end"))
  for (all in list(irregular, dying)) {
    expect_match(said(all), paste("Outcome only and Joint model: Estimates describe", everyone))
    expect_match(said(all), "Multiple imputation: Visits [a-z -]* were not imputed")
    expect_match(said(all), "Weighting: Estimates describe those still")
    expect_match(said(all$fits[["Multiple imputation"]]), "no auxiliary corrects for death")
    for (fit in all$fits[3:4]) expect_no_match(said(fit), everyone)
  }
  expect_match(said(compare_methods(fits = dying$fits[2:3])), "leave `follow_up` out")
})

test_that("each fit's scale, convergence and subjects are reported", {
  set.seed(1)
  facts <- function(...) compare_methods(fits = list(...))$methods
  visits <- transform(simulate_visits(150, visit_process(intercept = -3)), high = y > 2)
  stopped <- suppressWarnings(glm(high ~ time, binomial, visits, control = list(maxit = 1)))
  weighted <- visit_fit(high ~ time + (1 | id), visits, method = "weighting")
  both <- facts(weighted = weighted, stopped = stopped)
  expect_identical(both$scale, rep("Population-averaged", 2L))
  expect_identical(both$converged, c(TRUE, stopped$converged))
  repeated <- structure(list(analyses = list(stopped, stopped)), class = "mira")
  expect_identical(foreign_scale(repeated), "Population-averaged")

  unseen <- transform(trial, y = replace(y, id <= 10, NA))
  mixed <- joint_fit(trial_formula, unseen, ~z)
  marginal <- update(mixed, association = "unstructured")
  mmrm <- mixed_fit(trial_formula, unseen, covariance = "unstructured")
  expect_identical(facts(a = mixed, b = marginal, c = mmrm)$subjects, c(200L, 200L, 190L))
})
