library(testthat)
library(auxlong)

options(auxlong.portable = Sys.getenv("AUXLONG_PORTABLE") == "true")
test_check("auxlong")
