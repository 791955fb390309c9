# How soon Ctrl-C stops each long call. The process signals itself at several moments of the call,
# and the longest wait is printed. Needs a Unix shell, and must run in the foreground.
#
#   Rscript bench/interrupts.R
library(auxlong)
source("bench/cohort.R")
set.seed(1)
d <- cohort(1e5, 6)
wide <- cohort(500, 6)
noise <- paste0("z", 1:8)
wide[noise] <- lapply(noise, function(name) wide$z + rnorm(500)[wide$id] * wide$t + rnorm(3000))
visits <- simulate_visits(1e5)
slopes <- y ~ t * arm + age + (t | id)
joint <- joint_fit(slopes, d, ~z)
imputed <- mi_auxiliary(slopes, d, ~z, m = 20)

calls <- expression(
  mixed_fit(y_ordinal ~ t + (t | id), d, nodes = 15),
  joint_fit(slopes, d, ~z_binary),
  joint_fit(y ~ t + (t | id), wide, reformulate(noise)),
  amar_test(slopes, d, ~ z + z_binary),
  mi_auxiliary(y_binary ~ t + (1 | id), d, ~z, binomial()),
  ipw_fit(slopes, d, ~z),
  compare_methods(slopes, d, ~z),
  tipping_point(imputed, "t"),
  check_fit(joint),
  visit_fit(y ~ time * group + (time | id), visits, times = seq(0, 1, length.out = 25)),
  simulate_visits(5e6),
  run_study(simulate_dropout, list(A = list()), list(a = function(d) lm(y ~ time, d)), c(time = -3))
)

#' Seconds from the signal until the call has stopped; `NA` if it ended before
#' @param delay Number: the seconds after which the signal is sent.
#' @param call Language object.
wait_after <- function(delay, call) {
  ended <- FALSE
  system(sprintf("(sleep %s; kill -INT %d)", delay, Sys.getpid()), wait = FALSE)
  start <- Sys.time()
  tryCatch(interrupt = function(condition) NULL, {
    suppressWarnings(eval(call))
    ended <- TRUE
    Sys.sleep(delay + 1)
  })
  if (ended) NA else as.double(Sys.time() - start, units = "secs") - delay
}

for (call in calls) {
  waits <- vapply(c(0.1, 0.35, 0.7, 1.2), wait_after, 0, call)
  cat(sprintf("%5.2f s  %s\n", max(waits, na.rm = TRUE), substr(deparse1(call), 1L, 70L)))
}
