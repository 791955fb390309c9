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

#' A new R process in which `run()` makes the call on a cohort, and gives its seconds
#' @param call Language object.
#' @param subjects,threads Integers.
new_worker <- function(call, subjects, threads) {
  worker <- parallel::makePSOCKcluster(1L)
  parallel::clusterCall(worker, eval, envir = globalenv(), bquote({
    library(auxlong)
    source("bench/cohort.R")
    options(auxlong.threads = .(threads))
    set.seed(1)
    d <- cohort(.(subjects), 10, irregular = TRUE)
    run <- function() system.time(suppressWarnings(.(call)))[["elapsed"]]
  }))
  worker
}

#' The best seconds of seven runs in each setting. They take turns, so a busy spell hits all alike.
#' @inheritParams new_worker
seconds <- function(call) {
  workers <- Map(new_worker, list(call), c(1e4, 1e5, 1e5), c(2L, 2L, 1L))
  on.exit(lapply(workers, parallel::stopCluster))
  turn <- function() unlist(lapply(workers, parallel::clusterEvalQ, run()))
  setNames(apply(replicate(7L, turn()), 1L, min), c("small", "large", "alone"))
}

#' The peak megabytes of a first run, data included, and how many of those the call added
#' @inheritParams new_worker
megabytes <- function(call, subjects) {
  # glibc keeps freed memory, in which a small call would hide, unless it is told to give it back.
  worker <- withr::with_envvar(c(MALLOC_MMAP_THRESHOLD_ = "65536"), new_worker(call, subjects, 2L))
  on.exit(parallel::stopCluster(worker))
  parallel::clusterEvalQ(worker, {
    status <- function() readLines("/proc/self/status")
    peak <- function() as.double(gsub("\\D", "", grep("^VmHWM", status(), value = TRUE))) / 1000
    gc()
    cat("5", file = "/proc/self/clear_refs") # resets the peak
    before <- peak()
    run()
    c(peak = peak(), added = peak() - before)
  })[[1L]]
}

table <- t(vapply(calls, function(call) {
  time <- seconds(call)
  memory <- megabytes(call, 1e5)
  c(
    one_thread = time[["alone"]], two = time[["large"]], gain = time[["alone"]] / time[["large"]],
    peak_mb = memory[["peak"]], time_growth = time[["large"]] / time[["small"]],
    memory_growth = memory[["added"]] / megabytes(call, 1e4)[["added"]]
  )
}, numeric(6L)))
print(signif(table, 3L), width = 150L)
