# How time and memory grow from 10,000 subjects to 100,000, and what a second thread gives. Each
# measurement has a fresh R process, whose peak memory is read from /proc (Linux only).
#
#   Rscript bench/growth.R [sorted] [shuffled]
sorted <- list(
  data = quote(d <- cohort(subjects, 10, irregular = TRUE)),
  calls = expression(
    "Linear mixed, slopes" = mixed_fit(slopes, d),
    "Logistic mixed, slopes" = mixed_fit(y_binary ~ t * arm + age + (t | id), d, binomial()),
    "Default joint, Gaussian auxiliary" = joint_fit(slopes, d, ~z),
    "Default joint, binary auxiliary" = joint_fit(intercepts, d, ~z_binary),
    "Dropout test" = amar_test(intercepts, d, ~z),
    "50 imputations" = mi_auxiliary(intercepts, d, ~z, m = 50),
    "Weighting" = ipw_fit(intercepts, d, ~z)
  )
)

shuffled <- list(
  data = quote({
    d <- transform(awkward(cohort(subjects, 6)), end = 1.5)
    visits <- d[!is.na(d$y), ]
  }),
  calls = expression(
    "What is missing" = missing_summary(slopes, d, ~z),
    "Linear mixed, slopes" = mixed_fit(slopes, d),
    "Logistic mixed, intercept" = mixed_fit(binary, d, binomial()),
    "MMRM" = mixed_fit(y ~ visit * arm, d, id = "id", time = "t", covariance = "unstructured"),
    "Logistic GEE" = gee_fit(binary, d, family = binomial(), correlation = "exchangeable"),
    "Default joint, Gaussian auxiliary" = joint_fit(slopes, d, ~z),
    "Default joint, binary auxiliary" = joint_fit(intercepts, d, ~z_binary),
    "Dropout test" = amar_test(slopes, d, ~z),
    "Imputation, default m" = mi_auxiliary(slopes, d, ~z),
    "Weighting" = ipw_fit(slopes, d, ~z),
    "Visit test" = visit_test(slopes, visits, follow_up = "end")
  )
)

#' A new R process in which `run()` makes the call on a cohort, and gives its seconds
#' @param call,data Language objects: the call, and the code that makes its data.
#' @param subjects,threads Integers.
new_worker <- function(call, data, subjects, threads) {
  worker <- parallel::makePSOCKcluster(1L)
  parallel::clusterCall(worker, eval, envir = globalenv(), bquote({
    library(auxlong)
    source("bench/cohort.R")
    options(auxlong.threads = .(threads))
    set.seed(1)
    subjects <- .(subjects)
    .(data)
    slopes <- y ~ t * arm + age + (t | id)
    intercepts <- y ~ t * arm + age + (1 | id)
    binary <- y_binary ~ t * arm + age + (1 | id)
    run <- function() system.time(suppressWarnings(.(call)))[["elapsed"]]
  }))
  worker
}

#' The best seconds of seven runs in each setting. They take turns, so a busy spell hits all alike.
#' @inheritParams new_worker
seconds <- function(call, data) {
  workers <- Map(new_worker, list(call), list(data), c(1e4, 1e5, 1e5), c(2L, 2L, 1L))
  on.exit(lapply(workers, parallel::stopCluster))
  turn <- function() unlist(lapply(workers, parallel::clusterEvalQ, run()))
  setNames(apply(replicate(7L, turn()), 1L, min), c("small", "large", "alone"))
}

#' The peak megabytes of a first run, data included, and how many of those the call added
#' @inheritParams new_worker
megabytes <- function(call, data, subjects) {
  # glibc keeps freed memory, in which a small call would hide, unless it is told to give it back.
  giving_back <- c(MALLOC_MMAP_THRESHOLD_ = "65536")
  worker <- withr::with_envvar(giving_back, new_worker(call, data, subjects, 2L))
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

#' One row of the table
#' @inheritParams new_worker
measure <- function(call, data) {
  time <- seconds(call, data)
  memory <- megabytes(call, data, 1e5)
  c(
    one_thread = time[["alone"]], two = time[["large"]], gain = time[["alone"]] / time[["large"]],
    peak_mb = memory[["peak"]], time_growth = time[["large"]] / time[["small"]],
    memory_growth = memory[["added"]] / megabytes(call, data, 1e4)[["added"]]
  )
}

designs <- list(sorted = sorted, shuffled = shuffled)
if (length(commandArgs(TRUE))) designs <- designs[commandArgs(TRUE)]
for (design in designs) {
  print(signif(t(vapply(design$calls, measure, numeric(6L), design$data)), 3L), width = 150L)
}
