# A call fails with an `auxlong_error` whose message matches the pattern.
refused <- function(call, pattern) testthat::expect_error(call, pattern, class = "auxlong_error")
