#' The one door to Rust
#'
#' @param task String: a name in `TASKS`, in `src/rust/src/lib.rs`.
#' @param job Named list of validated inputs.
#' @param explain Function of a failure's `code` and `index` (from one, or empty) that gives its
#'   message, or `NULL` for a code that it does not know.
#' @return The task's result, made of plain vectors and lists.
#' @noRd
engine <- function(task, job, explain = function(code, index) NULL) {
  threads <- check_number(getOption("auxlong.threads", 2L), "auxlong.threads", 1, 1024, TRUE)
  portable <- isTRUE(getOption("auxlong.portable"))
  progress <- isTRUE(getOption("auxlong.progress", interactive()))
  reply <- .Call(wrap__run_task, task, job, as.integer(threads), portable, progress)
  if (is.null(reply$failure)) {
    return(reply$value)
  }
  if (!is.null(reply$error)) stop(reply$error)
  if (reply$failure == "interrupted") resignal_interrupt()
  message <- explain(reply$failure, reply$index)
  if (is.null(message)) {
    message <- paste("Internal error in auxlong; please report it:", reply$failure, reply$detail)
  }
  abort(message)
}

#' Behave as Ctrl-C does, after the engine's poll has swallowed it
#' @noRd
resignal_interrupt <- function() {
  signalCondition(structure(list(), class = c("interrupt", "condition")))
  invokeRestart("abort")
}

#' A seed of 52 bits for the engine's streams, drawn from R's so that `set.seed()` governs it
#' @noRd
engine_seed <- function() {
  sum(floor(runif(2L) * 2^26) * c(2^26, 1))
}
