trial <- tidy_trial()
seen <- trial[!is.na(trial$y), ]

test_that("an auxiliary's family goes by any column that it alone uses", {
  models <- parse_auxiliary(~ I(base - z) + log(base))
  expect_identical(auxiliary_families(list(z = "poisson"), models), list("poisson", NULL))
  expect_error(auxiliary_families(list(base = "poisson"), models), class = "auxlong_error")
})
