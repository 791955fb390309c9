trial <- tidy_trial()
seen <- trial[!is.na(trial$y), ]

test_that("an auxiliary's family goes by any column that it alone uses", {
  models <- parse_auxiliary(~ I(base - z) + log(base))
  expect_identical(auxiliary_families(list(z = "poisson"), models), list("poisson", NULL))
  expect_error(auxiliary_families(list(base = "poisson"), models), class = "auxlong_error")
})

test_that("new data keep numbers, dates and durations apart", {
  kinds <- list(
    number = function(week) week, date = function(week) as.Date("2020-01-01") + 7 * week,
    duration = function(week) as.difftime(week, units = "weeks")
  )
  wanted <- unname(predict(lm(y ~ week, trial), data.frame(week = 2)))
  for (fitted in names(kinds)) {
    fit <- gee_fit(y ~ when + (1 | id), transform(trial, when = kinds[[fitted]](week)))
    for (given in names(kinds)) {
      new <- data.frame(when = kinds[[given]](2))
      if (given == fitted || (given == "number" && fitted == "duration")) {
        expect_equal(predict(fit, new), wanted)
      } else {
        expect_error(predict(fit, new), "`when` in `newdata`", class = "auxlong_error")
      }
    }
  }
  expect_equal(predict(fit, data.frame(when = as.difftime(14, units = "days"))), wanted)
})
