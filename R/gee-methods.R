#' Methods for population-averaged fits
#'
#' These work on the results of [gee_fit()] and [ipw_fit()], beside those of [auxlong_fit] and
#' [predict.auxlong_fit()].
#'
#' @param x,object A result of [gee_fit()] or [ipw_fit()].
#' @param digits Number: significant digits.
#' @param level Number: the confidence level.
#' @param ... Not used.
#' @return `weights()` has an entry for every row of the data: zero for a missing outcome, and `NA`
#'   for a row that was left out. `plot()` gives a ggplot: of the weights for `ipw_fit()`, and
#'   otherwise that of [plot.auxlong_fit()].
#' @examples
#' fit <- ipw_fit(fcsrt ~ year + (1 | id), dementia, auxiliary = ~cdr)
#' summary(fit)
#' head(cbind(dementia, weight = weights(fit)))
#' @name auxlong_gee
NULL

#' @rdname auxlong_gee
#' @export
weights.auxlong_gee <- function(object, ...) {
  panel <- object$panel
  own <- if (is.null(object$weights)) as.double(!is.na(panel$outcome$values)) else object$weights
  in_user_order(own, panel)
}

#' @export
contrast_df.auxlong_gee <- function(fit, weights) fit$df # nolint: object_name_linter.

#' @rdname auxlong_gee
#' @export
print.auxlong_gee <- function(x, digits = 4L, level = 0.95, ...) {
  say(
    "Generalised estimating equations, ", x$correlation, " working correlation",
    if (!is.null(x$weights)) ", weighted"
  )
  errors <- if (x$small_sample) "sandwich errors, corrected for few subjects" else "sandwich errors"
  print_gee_estimates(x, errors, digits, level)
  cat("\n")
  say(
    "Scale: ", format(x$scale, digits = digits),
    if (length(x$alpha) == 1L) paste0("; correlation: ", format(x$alpha, digits = digits))
  )
  if (length(x$alpha) > 1L) print(unstructured_correlation(x), digits = digits - 1L)
  for (note in x$notes) say("Note: ", note)
  invisible(x)
}

#' Print the model, the data and the coefficients
#' @param fit An "auxlong_gee".
#' @param errors String: what the standard errors are.
#' @param digits,level Numbers.
#' @noRd
print_gee_estimates <- function(fit, errors, digits, level) {
  panel <- fit$panel
  if (!fit$converged) say("THE FIT DID NOT CONVERGE. Do not use these estimates.")
  say("Model: ", deparse1(panel$formula))
  if (ncol(panel$outcome$z)) say("The random term only names the subject.")
  print_panel(panel, cohort = "none")
  say(describe_population(fit))
  scale <- switch(panel$outcome$family,
    gaussian = "means", logit = "log odds", probit = "probits", poisson = "log rates"
  )
  heading <- paste0(
    "Coefficients of ", panel$outcome$name, " (population-averaged ", scale, "; ", errors, ")"
  )
  print_section(heading, coefficient_table(fit, level = level), digits, level)
}

#' The unstructured working correlation, as a labelled matrix
#' @inheritParams print_gee_estimates
#' @noRd
unstructured_correlation <- function(fit) {
  labels <- visit_labels(fit$panel)[seq_len(max(fit$panel$visit))]
  upper <- matrix(0, length(labels), length(labels), dimnames = list(labels, labels))
  upper[upper.tri(upper)] <- fit$alpha
  upper + t(upper) + diag(length(labels))
}

#' @rdname auxlong_gee
#' @export
summary.auxlong_gee <- function(object, level = 0.95, ...) {
  table <- coefficient_table(object, level = level, ...)
  summary <- list(
    fit = object, coefficients = wald_matrix(table), level = level, format_version = 1L
  )
  structure(summary, class = "summary.auxlong_gee")
}

#' @export
print.summary.auxlong_gee <- function(x, digits = 4L, ...) {
  print(x$fit, digits = digits, level = x$level)
  if (inherits(x$fit, "auxlong_ipw")) print_weight_details(x$fit, digits, x$level)
  invisible(x)
}
