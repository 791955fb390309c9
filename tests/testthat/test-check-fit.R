formula <- y ~ time + (1 | id)
checked <- function(d, ...) check_fit(suppressWarnings(joint_fit(formula, d, ...)), replicates = 40)

test_that("a right model passes, under strong dropout too", {
  set.seed(6)
  right <- checked(simulate_dropout(1000), ~z)
  expect_identical(right$problems, character())
  expect_identical(right$richer$model, "an unstructured covariance")
  expect_output(print(right), "no problem")
  expect_identical(checked(simulate_dropout(500, "binary"), ~z)$problems, character())
})

test_that("a missing visit-level association is found", {
  set.seed(7)
  d <- simulate_dropout(1000)
  wrong <- checked(d, ~z, association = "correlated")
  expect_true(any(wrong$association$flagged))
  fits <- list(joint_fit(formula, d, ~z, association = "correlated"), joint_fit(formula, d, ~z))
  expect_equal(wrong$richer$statistic, 2 * c(logLik(fits[[2L]]) - logLik(fits[[1L]])))
  first <- d[d$time == 0, ]
  expect_equal(wrong$association$observed[1L], cor(first$y, first$z))
  expect_true(any(tidy(wrong)$flagged))
  expect_s3_class(ggplot2::ggplot_build(plot(wrong)), "ggplot_built")
})

test_that("skew, heavy tails, overdispersion and a missing slope are found", {
  set.seed(8)
  skewed <- checked(simulate_dropout(500, "lognormal"), ~z)
  expect_match(skewed$problems[1L], "`log(z)`", fixed = TRUE)
  d <- mixed_cohort(300, 0:4, slopes = 0.4)
  problems <- function(...) paste(check_fit(mixed_fit(..., data = d))$problems, collapse = " ")
  expect_match(problems(formula), "random slope")
  d$y <- d$age / 10 + rt(nrow(d), 2)
  expect_match(problems(formula), "heavy-tailed|skewed")
  d$y <- rnbinom(nrow(d), size = 1, mu = 10)
  expect_match(problems(formula, family = poisson()), "overdispersed")
})

test_that("a subject's history holds only its own earlier values", {
  history <- running_history(c(1, NA, -3, 4, NA, -2), list(sizes = c(4L, 2L)))
  expect_equal(history$latest, c(1, 1, -3, 4, 0, -2))
  expect_equal(history$earlier, cbind(c(0, 0, 1, -3, 0, 0), c(0, 0, 1, -1, 0, 0)))
})

test_that("a marginal model is checked too", {
  set.seed(9)
  right <- checked(simulate_dropout(500), ~z, association = "kronecker")
  expect_identical(right$problems, character())
  wrong <- checked(simulate_dropout(2000, "lognormal"), ~ log(z), association = "kronecker")
  expect_true(wrong$richer$flagged)
})
