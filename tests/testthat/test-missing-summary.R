test_that("a small study is summarised as by hand", {
  study <- data.frame(
    id = rep(1:5, each = 3L), week = 0:2, arm = rep(c("a", "b"), c(9L, 6L)),
    y = c(1, 2, 3, 4, NA, NA, 5, NA, 6, 7, 8, NA, NA, NA, NA), z = sqrt(1:15),
    end = rep(c(2, 2, 2, 1, 2), each = 3L)
  )
  found <- missing_summary(y ~ week + arm + (1 | id), study[-6L, ], ~z, follow_up = "end")
  expect_identical(found$patterns$pattern, c("...", "o..", "o.o", "oo", "ooo"))
  expect_identical(found$patterns$kind, c("no outcome", "dropout", "gaps", "complete", "complete"))
  expect_identical(found$by, "arm")
  expect_identical(tidy(found)$expected, c(3L, 3L, 3L, 2L, 2L, 1L))
  expect_identical(tidy(found)$missing, c(0L, 2L, 1L, 1L, 1L, 1L))
  expect_identical(tidy(found)$dropped_out, c(0L, 1L, 1L, 1L, 1L, 1L))
  expect_equal(found$differences$mean_leave, c(mean(sqrt(c(5, 8))), mean(sqrt(c(4, 7)))))
})

test_that("the standardised difference is that of least squares with a mean per visit", {
  trial <- tidy_trial()
  found <- missing_summary(y ~ week + (1 | id), trial, ~z)
  risk <- trial[trial$week > 0 & !is.na(c(NA, trial$y[-180L])), ]
  gap <- coef(lm(z ~ is.na(y) + factor(week), risk))[[2L]]
  expect_equal(found$differences$difference[1L], gap / sigma(lm(z ~ is.na(y) * factor(week), risk)))
})

test_that("intervals are those of t.test() and prop.test()", {
  values <- c(1, 0, 0, 1, 1, 1)
  cells <- data.frame(n = 6L, mean = mean(values), sd = sd(values))
  expect_equal(unlist(mean_limits(cells, FALSE)), c(t.test(values)$conf.int))
  wilson <- suppressWarnings(prop.test(4L, 6L, correct = FALSE))$conf.int
  expect_equal(unlist(mean_limits(cells, TRUE)), c(wilson))
})

test_that("it prints and plots on a schedule and with irregular times", {
  trial <- tidy_trial()
  irregular <- with_column(trial, "week", trial$week + sin(1:180) / 2)
  for (data in list(trial, irregular, trial[trial$week < 10, ])) {
    found <- missing_summary(y ~ week * arm + (1 | id), data, ~ z + I(z > 0))
    expect_match(printed_text(summary(found)), "Patterns.*control +drug.*By visit")
    for (type in c("dropout", "patterns", "auxiliary")) {
      expect_gt(nrow(ggplot2::layer_data(plot(found, type))), 1L)
    }
  }
  alone <- missing_summary(y ~ week + (1 | id), trial)
  expect_error(plot(alone, "auxiliary"), "give `auxiliary`", class = "auxlong_error")
  expect_error(missing_summary(y ~ week + (1 | id), trial, by = "age"), "at most 12 groups")
})
