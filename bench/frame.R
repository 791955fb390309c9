# How a benchmark row is declared, timed and reported.

bench <- new.env()
bench$rows <- list()

#' Declare a row of the benchmark
#' @param name String: selects the row on the command line; it starts with its topic.
#' @param title String: the work and its size.
#' @param data Function without arguments that simulates the data.
#' @param fit Function of the data: the whole call to time, standard errors included.
#' @param peers Named list of `peer()`s.
#' @param answer Function of the fit: the estimates to compare.
#' @param scale Function of the fit: the unit of each difference, by default its standard error.
bench_row <- function(name, title, data, fit, peers, answer = coef,
                      scale = function(fit) sqrt(diag(vcov(fit)))) {
  bench$rows[[name]] <- list(
    name = name, title = title, data = data, fit = fit, peers = peers, answer = answer,
    scale = scale
  )
}

#' A peer in R
#' @param packages Character vector: what it needs; the first one's version is reported.
#' @param fit Function of the data: the call to time.
#' @param answer Function of its fit: the estimates, in the row's order. `NULL` marks a yardstick,
#'   which fits another model and stands in for a peer that is hard to come by.
#' @param target Number: how many times as fast auxlong should be.
#' @param tolerance Number: the largest difference that agrees, in units of the row's `scale`.
#' @param prepare Function that reshapes the data for the peer, outside the timing.
peer <- function(packages, fit, answer, target = NA, tolerance = 0.01, prepare = identity) {
  list(
    target = target, tolerance = tolerance,
    version = function() {
      installed <- suppressMessages(vapply(packages, requireNamespace, NA, quietly = TRUE))
      if (all(installed)) format(packageVersion(packages[1L]))
    },
    run = function(data) {
      prepared <- prepare(data)
      timed <- time_call(function() suppressMessages(suppressWarnings(fit(prepared))))
      list(seconds = timed$seconds, answer = if (!is.null(answer)) answer(timed$value))
    }
  )
}

#' A call's value and median time: once if it is slow, else for half a second after a warm-up
#' @param call Function without arguments.
time_call <- function(call) {
  value <- NULL
  once <- function() {
    start <- Sys.time()
    value <<- call()
    as.double(Sys.time() - start, units = "secs")
  }
  gc()
  seconds <- once()
  if (seconds < 3) {
    seconds <- once()
    while (sum(seconds) < 0.5) seconds <- c(seconds, once())
  }
  list(value = value, seconds = median(seconds))
}

#' Run a row, print it, and return a data frame with a line for auxlong and one per peer
#' @param row List from `bench_row()`.
#' @param only Character vector: the peers to run, or `NULL` for all.
run_row <- function(row, only) {
  cat("\n", row$title, " [", row$name, "]\n", sep = "")
  set.seed(1)
  data <- row$data()
  ours <- tryCatch(time_call(function() row$fit(data)), error = identity)
  if (inherits(ours, "error")) {
    return(report(row, "auxlong", agrees = FALSE, note = conditionMessage(ours)))
  }
  own <- report(row, "auxlong", format(packageVersion("auxlong")), ours$seconds)
  chosen <- if (is.null(only)) names(row$peers) else intersect(names(row$peers), only)
  do.call(rbind, c(list(own), lapply(chosen, run_peer, row, data, ours)))
}

#' Run one peer and compare it with auxlong
#' @param name String: the peer's name in the row.
#' @param row List from `bench_row()`.
#' @param data The row's data.
#' @param ours List from `time_call()`.
run_peer <- function(name, row, data, ours) {
  peer <- row$peers[[name]]
  version <- peer$version()
  if (is.null(version)) {
    return(report(row, name, note = "not installed"))
  }
  theirs <- tryCatch(peer$run(data), error = identity)
  if (inherits(theirs, "error")) {
    return(report(row, name, version, agrees = FALSE, note = conditionMessage(theirs)))
  }
  ratio <- theirs$seconds / ours$seconds
  if (is.null(theirs$answer)) {
    return(report(row, name, version, theirs$seconds, ratio, peer$target, note = "another model"))
  }
  answer <- row$answer(ours$value)
  gap <- max(abs(answer - theirs$answer) / row$scale(ours$value))
  agrees <- length(answer) == length(theirs$answer) && isTRUE(gap <= peer$tolerance)
  note <- paste0(if (agrees) "agrees" else "DISAGREES", " (largest gap ", signif(gap, 1L), ")")
  report(row, name, version, theirs$seconds, ratio, peer$target, agrees, note)
}

#' Print one line of the table, and return it as a data frame
#' @param row List from `bench_row()`.
#' @param who,version,note Strings.
#' @param seconds,ratio,target Numbers.
#' @param agrees Logical.
report <- function(row, who, version = "", seconds = NA, ratio = NA, target = NA, agrees = NA,
                   note = "") {
  met <- ratio >= target
  cell <- function(value, format, ...) if (is.na(value)) "" else sprintf(format, ...)
  cat(sprintf(
    "  %-24s %12s %9s  %-20s %s\n", paste(who, version), cell(seconds, "%.2f ms", 1000 * seconds),
    cell(ratio, "%.1fx", ratio), cell(met, "target %gx %s", target, if (met) "met" else "MISSED"),
    note
  ))
  data.frame(row = row$name, who, version, seconds, ratio, target, met, agrees, note)
}
