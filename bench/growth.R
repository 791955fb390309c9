# How time and memory grow from 100,000 rows to a million, and what a second thread gives. Each
# measurement has a fresh R process, whose peak memory is read from /proc (Linux only).
#
#   Rscript bench/growth.R
calls <- expression(
  "Linear mixed, slopes" = mixed_fit(y ~ t * arm + age + (t | id), d),
  "Logistic mixed, slopes" = mixed_fit(y_binary ~ t * arm + age + (t | id), d, binomial()),
  "Default joint, Gaussian auxiliary" = joint_fit(y ~ t * arm + age + (t | id), d, ~z),
  "Default joint, binary auxiliary" = joint_fit(y ~ t * arm + age + (1 | id), d, ~z_binary),
  "Dropout test" = amar_test(y ~ t * arm + age + (1 | id), d, ~z),
  "50 imputations" = mi_auxiliary(y ~ t * arm + age + (1 | id), d, ~z, m = 50),
  "Weighting" = ipw_fit(y ~ t * arm + age + (1 | id), d, ~z)
)

#' In a worker: a call's best seconds of three, the peak megabytes of its first run, data included,
#' and how many of those the call added
#' @param call Language object.
#' @param subjects,threads Integers.
measure_here <- function(call, subjects, threads) {
  library(auxlong)
  source("bench/cohort.R")
  options(auxlong.threads = threads)
  set.seed(1)
  scope <- list(d = cohort(subjects, 10, irregular = TRUE))
  peak <- function() {
    as.double(gsub("\\D", "", grep("^VmHWM", readLines("/proc/self/status"), value = TRUE))) / 1000
  }
  run <- function() system.time(suppressWarnings(eval(call, scope)))[["elapsed"]]
  gc()
  cat("5", file = "/proc/self/clear_refs") # resets the peak
  before <- peak()
  first <- run()
  after <- peak()
  c(seconds = min(first, run(), run()), peak = after, added = after - before)
}

#' The same, in a process of its own
#' @param ... Passed to `measure_here()`.
measure <- function(...) {
  worker <- parallel::makePSOCKcluster(1L)
  on.exit(parallel::stopCluster(worker))
  parallel::clusterCall(worker, do.call, measure_here, list(...), quote = TRUE)[[1L]]
}

table <- t(vapply(calls, function(call) {
  small <- measure(call, 1e4, 2L)
  large <- measure(call, 1e5, 2L)
  alone <- measure(call, 1e5, 1L)
  c(
    one_thread = alone[["seconds"]], two = large[["seconds"]],
    gain = alone[["seconds"]] / large[["seconds"]], peak_mb = large[["peak"]],
    time_growth = large[["seconds"]] / small[["seconds"]],
    memory_growth = large[["added"]] / small[["added"]]
  )
}, numeric(6L)))
print(signif(table, 3L), width = 150L)
