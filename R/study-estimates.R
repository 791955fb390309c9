# The numbers that a study takes from a fit, of this package or another.

estimate_columns <- c("estimate", "std.error", "conf.low", "conf.high", "p.value")
test_term <- "(test)"

#' A matrix of `estimate_columns` with a named row for each term; `NA` where the fit has none
#' @param fit What a method returned.
#' @param terms Character vector.
#' @param level Number: the confidence level.
#' @noRd
study_estimates <- function(fit, terms, level) {
  if (failed_to_converge(fit)) abort("The fit did not converge.")
  if (inherits(fit, "htest")) {
    return(matrix(c(rep(NA_real_, 4L), fit$p.value), 1L, dimnames = list(test_term, NULL)))
  }
  if (is.null(terms)) abort("The method gives estimates, so `truth` is needed.")
  table <- estimate_table(fit, level)
  rows <- match(terms, table$term)
  if (all(is.na(rows))) {
    abort("The fit has none of the terms of `truth`; it has ", quoted(table$term), ".")
  }
  repeated <- terms[terms %in% table$term[duplicated(table$term)]]
  if (length(repeated) > 0L) abort("The fit has several estimates of ", quoted(repeated), ".")
  columns <- lapply(.subset(table, estimate_columns), function(column) as.double(column[rows]))
  # Zero with no error, as a rate with no events has, is 0 / 0 to Wald's test: it rejects nothing.
  columns$p.value[is.nan(columns$p.value) & columns$estimate %in% 0 & columns$std.error %in% 0] <- 1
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
  given <- intersect(estimate_columns, names(table))
  is_numbers <- function(column) is.numeric(column) || all(is.na(column))
  if (!all(vapply(.subset(table, given), is_numbers, NA))) {
    abort("In a method's data frame, ", quoted(given), " must be numeric.")
  }
  column <- function(name, absent) if (name %in% names(table)) table[[name]] else absent
  se <- column("std.error", rep(NA_real_, nrow(table)))
  completed <- wald_table(table$term, table$estimate, se, column("df", Inf), level)
  replace(completed, given, .subset(table, given))
}
