library(testthat)
library(auxlong)

test_check("auxlong")
