trial <- tidy_trial()
model <- y ~ week * arm + (1 | id)

axis_labels <- function(figure) {
  labels <- ggplot2::ggplot_build(figure)$layout$panel_params[[1L]]$x$get_labels()
  unname(labels[!is.na(labels) & nzchar(labels)])
}

# The results whose plots have an axis of time.
over_time <- function(data, time) {
  suppressWarnings(classes = "auxlong_warning", list(
    missing_summary(model, data, ~z, time = time), amar_test(model, data, ~z, time = time),
    mixed_fit(model, data, time = time), gee_fit(model, data, time = time)
  ))
}

test_that("an axis of time shows visits by name and dates as dates", {
  trial$visit <- paste("Week", trial$week)
  for (result in over_time(trial, "visit")) {
    expect_identical(utils::tail(axis_labels(plot(result)), 2L), c("Week 2", "Week 10"))
  }
  dates <- as.Date("2010-01-01") + 300 * trial$week + 9 * trial$id
  for (column in list(dates, as.POSIXct(dates))) {
    for (result in over_time(with_column(trial, "date", column), "date")) {
      expect_match(axis_labels(plot(result)), "^20[012][0-9]$")
    }
  }
})

test_that("long titles are broken after a colon or at a space, and lose nothing", {
  titles <- c("visitWeek 12:armPlacebo", "Association with albumin", "time:arm", strrep("a", 30L))
  expected <- c("visitWeek 12:\narmPlacebo", "Association with\nalbumin", titles[3:4])
  expect_identical(broken_titles(titles), expected)
})

test_that("the test of dropout is drawn with the intervals of t.test() and prop.test()", {
  trial$band <- cut(trial$z, c(-Inf, -1, 1, Inf), c("low", "mid", "high"))
  trial$other <- sin(1:180)
  drawn <- plot(amar_test(model, trial, ~ other + band))$data
  expect_identical(levels(drawn$term), c("other", "band = mid", "band = high"))
  drawn <- drawn[drawn$time == 2 & drawn$status == "Outcome missing", c("low", "high")]
  missed <- trial[trial$week == 2 & is.na(trial$y), ]
  expect_equal(unlist(drawn[1L, ]), t.test(missed$other)$conf.int, ignore_attr = TRUE)
  wilson <- suppressWarnings(prop.test(sum(missed$band == "high"), nrow(missed), correct = FALSE))
  expect_equal(unlist(drawn[3L, ]), wilson$conf.int, ignore_attr = TRUE)
})

test_that("a fit is drawn by arm, even if a row was left out for its covariate", {
  trial$dose <- replace(cos(1:180), 1L, NA)
  for (method in list(mixed_fit, gee_fit)) {
    drawn <- plot(method(update(model, ~ . + dose), trial, time = "week"))$data
    expect_equal(drawn$observed, aggregate(y ~ arm + week, trial[-1L, ], mean)$y)
  }
})

test_that("plot_visits() draws the chosen subjects and summarises everyone", {
  d <- data.frame(id = rep(1:3, c(3, 4, 1)), time = c(0, 1, 2, 0, 1, 3, 6, 2), y = c(1:7, 2))
  figure <- plot_visits(y ~ time, d, id = "id", n = 2)
  expect_setequal(figure$data$subject, 2:3)
  expect_s3_class(ggplot2::ggplot_build(figure)$plot, "ggplot")
  summary <- attr(figure, "irregularity")
  expect_equal(c(summary$visits, summary$visits_median, summary$gap_median), c(8, 3, 1))
  expect_equal(summary$gap_variation, sqrt(mean(c(0, (sd(1:3) / 2)^2))))
})
