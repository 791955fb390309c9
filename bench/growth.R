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

#' In a worker: a function that runs the call on a new cohort, and gives its seconds
#' @param call Language object.
#' @param subjects,threads Integers.
prepare <- function(call, subjects, threads) {
  library(auxlong)
  source("bench/cohort.R")
  options(auxlong.threads = threads)
  set.seed(1)
  scope <- list(d = cohort(subjects, 10, irregular = TRUE))
  function() system.time(suppressWarnings(eval(call, scope)))[["elapsed"]]
}

#' The median seconds of five runs
#' @param run Function from `prepare()`.
seconds <- function(run) median(replicate(5L, run()))

#' The peak megabytes of a run, data included, and how many of those the call added
#' @inheritParams seconds
megabytes <- function(run) {
  peak <- function() {
    as.double(gsub("\\D", "", grep("^VmHWM", readLines("/proc/self/status"), value = TRUE))) / 1000
  }
  force(run)
  gc()
  cat("5", file = "/proc/self/clear_refs") # resets the peak
  before <- peak()
  run()
  c(peak = peak(), added = peak() - before)
}

#' A measurement in a process of its own
#' @param meter Function: `seconds()` or `megabytes()`.
#' @param ... Passed to `prepare()`.
measure <- function(meter, ...) {
  # glibc keeps freed memory, in which a small call would hide, unless it is told to give it back.
  returned <- if (identical(meter, megabytes)) c(MALLOC_MMAP_THRESHOLD_ = "65536")
  worker <- withr::with_envvar(returned, parallel::makePSOCKcluster(1L))
  on.exit(parallel::stopCluster(worker))
  task <- function(meter, prepare, arguments) meter(do.call(prepare, arguments, quote = TRUE))
  parallel::clusterCall(worker, task, meter, prepare, list(...))[[1L]]
}

table <- t(vapply(calls, function(call) {
  time <- c(small = measure(seconds, call, 1e4, 2L), large = measure(seconds, call, 1e5, 2L))
  alone <- measure(seconds, call, 1e5, 1L)
  memory <- measure(megabytes, call, 1e5, 2L)
  c(
    one_thread = alone, two = time[["large"]], gain = alone / time[["large"]],
    peak_mb = memory[["peak"]], time_growth = time[["large"]] / time[["small"]],
    memory_growth = memory[["added"]] / measure(megabytes, call, 1e4, 2L)[["added"]]
  )
}, numeric(6L)))
print(signif(table, 3L), width = 150L)
