draw_normal <- function(n = 10, mean = 0) data.frame(y = rnorm(n, mean))
sample_mean <- function(d) lm(y ~ 1, d)
two_sizes <- list(small = list(n = 5), large = list(n = 20))

small_study <- function(methods = list(mean = sample_mean), replicates = 12, seed = 1, ...) {
  run_study(draw_normal, two_sizes, methods, c("(Intercept)" = 0), replicates, seed = seed, ...)
}

# Evaluate code as a user's script would, and remove the variables that it made when the test ends.
local_script <- function(code, frame = parent.frame()) {
  before <- ls(globalenv())
  withr::defer(rm(list = setdiff(ls(globalenv()), before), envir = globalenv()), frame)
  eval(substitute(code), globalenv())
}
