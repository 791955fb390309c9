# One replicate: its random numbers, its fits, and the numbers taken from them.

estimate_columns <- c("estimate", "std.error", "conf.low", "conf.high", "p.value")
test_term <- "(test)"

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

#' A matrix of `estimate_columns` with a named row for each term; `NA` where the fit has none
#' @param fit What a method returned.
#' @param terms Character vector.
#' @param level Number: the confidence level.
#' @noRd
study_estimates <- function(fit, terms, level) {
  if (is.list(fit) && isFALSE(.subset2(fit, "converged"))) abort("The fit did not converge.")
  if (inherits(fit, "htest")) {
    return(matrix(c(rep(NA_real_, 4L), fit$p.value), 1L, dimnames = list(test_term, NULL)))
  }
  if (is.null(terms)) abort("The method gives estimates, so `truth` is needed.")
  table <- estimate_table(fit, level)
  rows <- match(terms, table$term)
  if (all(is.na(rows))) {
    abort("The fit has none of the terms of `truth`; it has ", quoted(table$term), ".")
  }
  columns <- lapply(.subset(table, estimate_columns), function(column) as.double(column[rows]))
  matrix(unlist(columns, use.names = FALSE), length(terms), dimnames = list(terms, NULL))
}

#' Any fit's estimates, as `wald_table()` gives them
#' @inheritParams study_estimates
#' @noRd
estimate_table <- function(fit, level) {
  if (inherits(fit, "auxlong_fit")) {
    return(coefficient_table(fit, level = level))
  }
  if (inherits(fit, "mira")) fit <- mice::pool(fit)
  if (inherits(fit, "mipo")) {
    pooled <- fit$pooled
    return(wald_table(pooled$term, pooled$estimate, sqrt(pooled$t), pooled$df, level))
  }
  if (is.numeric(fit)) fit <- list2DF(list(term = c(names(fit), character()), estimate = fit))
  if (is.data.frame(fit)) completed_table(fit, level) else foreign_table(fit, level)
}

#' A method's own table, with Wald's values in the columns that it lacks
#' @param table Data frame.
#' @inheritParams study_estimates
#' @noRd
completed_table <- function(table, level) {
  if (!all(c("term", "estimate") %in% names(table))) {
    abort("A method's data frame needs the columns `term` and `estimate`.")
  }
  column <- function(name, absent) if (name %in% names(table)) table[[name]] else absent
  se <- column("std.error", rep(NA_real_, nrow(table)))
  completed <- wald_table(table$term, table$estimate, se, column("df", Inf), level)
  given <- intersect(estimate_columns, names(table))
  replace(completed, given, .subset(table, given))
}

#' The fixed effects of another package's fit
#' @inheritParams study_estimates
#' @noRd
foreign_table <- function(fit, level) {
  has_fixef <- function(class) !is.null(utils::getS3method("fixef", class, optional = TRUE))
  mixed <- any(vapply(.class2(fit), has_fixef, NA))
  # glmmTMB gives a list for each part of its model; the conditional part comes first.
  first <- function(x) if (is.list(x)) x[[1L]] else x
  estimates <- first(if (mixed) fixef(fit) else coef(fit))
  variances <- diag(as.matrix(first(vcov(fit))))
  if (all(names(estimates) %in% names(variances))) variances <- variances[names(estimates)]
  df <- if (identical(class(fit)[1L], "lm")) fit$df.residual else Inf
  wald_table(names(estimates), estimates, sqrt(variances[seq_along(estimates)]), df, level)
}
