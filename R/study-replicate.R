# One replicate: its random numbers, its fits, and whether a second run agrees with it.

#' @param state Integer vector: a `.Random.seed`, which also sets the kind of generator.
#' @noRd
set_random_state <- function(state) {
  session <- globalenv()
  session[[".Random.seed"]] <- state
}

#' Evaluate `code`, then put R's generator back as it was
#' @param code An expression.
#' @noRd
keeping_random_state <- function(code) {
  if (is.null(globalenv()[[".Random.seed"]])) runif(1L)
  state <- globalenv()[[".Random.seed"]]
  on.exit({
    set_random_state(state)
    RNGkind() # Reads the kind from the state, in case that is removed before the next draw.
  })
  code
}

#' A list with a L'Ecuyer stream for each replicate. It changes R's random state.
#' @param seed,replicates Whole numbers.
#' @noRd
replicate_streams <- function(seed, replicates) {
  set.seed(seed, "L'Ecuyer-CMRG", "Inversion", "Rejection")
  stream <- globalenv()[[".Random.seed"]]
  lapply(seq_len(replicates), function(replicate) stream <<- parallel::nextRNGStream(stream))
}

#' Two substreams of a replicate's stream: one for the data, and one that each method starts from
#' @param design List: the study's arguments, from `run_study()`.
#' @param scenario Integer: its position.
#' @param stream Integer vector, from `replicate_streams()`.
#' @noRd
replicate_states <- function(design, scenario, stream) {
  skipped <- if (design$common_numbers) 0L else 2L * (scenario - 1L)
  for (step in seq_len(skipped)) stream <- parallel::nextRNGSubStream(stream)
  list(data = stream, methods = parallel::nextRNGSubStream(stream))
}

#' Simulate one data set and apply every method
#' @inheritParams replicate_states
#' @return A list with an `observe()`d matrix of estimates for each method.
#' @noRd
run_replicate <- function(design, scenario, stream) {
  states <- replicate_states(design, scenario, stream)
  set_random_state(states$data)
  data <- observe(do.call(design$simulate, design$scenarios[[scenario]], quote = TRUE))
  lapply(design$methods, function(method) {
    set_random_state(states$methods)
    outcome <- if (is.null(data$failure)) {
      observe(study_estimates(method(data$value), design$terms[[scenario]], design$level))
    } else {
      list(failure = paste("In `simulate`:", data$failure))
    }
    outcome$warnings <- c(paste("In `simulate`:", data$warnings, recycle0 = TRUE), outcome$warnings)
    outcome
  })
}

#' Evaluate `code` quietly: a list of its `value` or the message of its `failure`, and `warnings`
#' @param code An expression.
#' @noRd
observe <- function(code) {
  warnings <- character()
  text <- function(condition) paste(conditionMessage(condition), collapse = " ")
  outcome <- tryCatch(
    withCallingHandlers(list(value = code),
      warning = function(condition) {
        warnings <<- c(warnings, text(condition))
        tryInvokeRestart("muffleWarning")
      },
      message = function(condition) tryInvokeRestart("muffleMessage")
    ),
    error = function(condition) list(failure = text(condition))
  )
  c(outcome, list(warnings = warnings))
}

#' Whether two runs of a method failed alike, or gave the same numbers but for rounding
#' @param first,second Lists: elements of a result of `run_replicate()`.
#' @noRd
same_outcome <- function(first, second) {
  if (is.null(first$value) || !identical(is.finite(first$value), is.finite(second$value))) {
    return(is.null(first$value) && is.null(second$value))
  }
  p_value <- estimate_columns == "p.value"
  se <- first$value[, estimate_columns == "std.error"]
  size <- abs(first$value) + ifelse(is.finite(se), abs(se), 0)
  # Rounding in a statistic is magnified in a tiny p-value, roughly by its logarithm.
  p <- abs(first$value[, p_value])
  size[, p_value] <- p * (1 + abs(log(p + .Machine$double.xmin)))
  !any(abs(first$value - second$value) > 1e-6 * size, na.rm = TRUE)
}

#' Say where two runs of some tasks first disagree, or give `NULL`
#' @param first,second Lists of the same finished tasks, in any order.
#' @inheritParams replicate_states
#' @noRd
first_disagreement <- function(first, second, design) {
  key <- function(tasks) vapply(tasks, function(task) paste(task$scenario, task$replicate), "")
  second <- second[match(key(first), key(second))]
  for (k in seq_along(first)) {
    same <- mapply(same_outcome, first[[k]]$outcomes, second[[k]]$outcomes)
    if (!all(same)) {
      return(paste0(
        "replicate ", first[[k]]$replicate, " of ",
        quoted(names(design$scenarios)[first[[k]]$scenario]), " gives other results for ",
        quoted(names(design$methods)[!same])
      ))
    }
  }
}

#' For each scenario, the first of the finished tasks in which the fewest methods failed
#'
#' Numbers tell more about a study than a failure does.
#' @param tasks List of finished tasks.
#' @noRd
telling_tasks <- function(tasks) {
  each <- function(f) vapply(tasks, f, 0)
  failures <- each(function(task) sum(lengths(lapply(task$outcomes, `[[`, "failure"))))
  scenario <- each(function(task) task$scenario)
  ranked <- order(scenario, failures, each(function(task) task$replicate))
  tasks[ranked[!duplicated(scenario[ranked])]]
}
