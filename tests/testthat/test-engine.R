test_that("a panic in Rust becomes an auxlong_error", {
  expect_error(engine("aliased_columns", list(x = "100%s")), "field `x`", class = "auxlong_error")
})

test_that("aliased columns are those that lm() drops", {
  x <- cbind(1, 1:9, 3 - 2 * (1:9), (1:9)^2)
  dropped <- unname(which(is.na(lm.fit(x, sqrt(1:9))$coefficients)))
  expect_identical(engine("aliased_columns", list(x = x, rows = 1:9)), dropped)
})
