#' Methods for population-averaged fits
#'
#' These work on the results of [gee_fit()] and [ipw_fit()], beside those of [auxlong_fit].
#' `fitted()`, `residuals()` and `predict()` without `newdata` have an entry for each observed
#' outcome, in the order of the data and named by row number. `weights()` has one for every row of
#' the data: zero for a missing outcome, and `NA` for a row that was left out.
#'
#' @param x,object A result of [gee_fit()] or [ipw_fit()].
#' @param newdata A data frame with the covariates.
#' @param type For `predict()`, `"link"` or `"response"`; for `residuals()`, `"response"` or
#'   `"pearson"`.
#' @param se.fit Return a list of `fit` and `se.fit`?
#' @param digits Significant digits.
#' @param level The confidence level.
#' @param ... Not used.
#' @return `plot()` gives a ggplot: of the observed and the fitted means over time for `gee_fit()`,
#'   and of the weights for `ipw_fit()`.
#' @examples
#' fit <- gee_fit(fcsrt ~ year + (1 | id), dementia)
#' predict(fit, data.frame(year = 0:1), se.fit = TRUE)
#' @export
predict.auxlong_gee <- function(object, newdata = NULL, type = c("link", "response"),
                                se.fit = FALSE, ...) { # nolint: object_name_linter.
  type <- check_choice(type, "type", c("link", "response"))
  design <- gee_design(object$panel, newdata)
  eta <- drop(design$x %*% object$coefficients) + if (is.null(design$offset)) 0 else design$offset
  link <- if (type == "link") gaussian() else stats_family(object$panel$outcome$family)
  fit <- setNames(link$linkinv(eta), design$names)
  if (!check_flag(se.fit, "se.fit")) {
    return(fit)
  }
  se <- link$mu.eta(eta) * sqrt(rowSums((design$x %*% object$vcov) * design$x))
  list(fit = fit, se.fit = setNames(se, design$names))
}

#' The `x`, `offset` and `names` of the rows to predict
#' @param panel List from `new_panel()`.
#' @param newdata Data frame, or `NULL` for the observed outcomes.
#' @noRd
gee_design <- function(panel, newdata) {
  if (is.null(newdata)) {
    rows <- outcome_rows(panel)
    outcome <- panel$outcome
    x <- outcome$x[rows, , drop = FALSE]
    return(list(x = x, offset = outcome$offset[rows], names = panel$row[rows]))
  }
  cleaned <- clean_new_data(newdata, panel, random = FALSE)
  c(build_design(panel$outcome$recipe, cleaned, random = FALSE), list(names = row.names(newdata)))
}

#' The panel's rows that have an outcome, in the user's order
#' @inheritParams gee_design
#' @noRd
outcome_rows <- function(panel) {
  seen <- which(!is.na(panel$outcome$values))
  seen[order(panel$row[seen])]
}

#' R's family object for one of the engine's
#' @param family String.
#' @noRd
stats_family <- function(family) {
  switch(family, gaussian = gaussian(), poisson = poisson(), binomial(family))
}

#' @rdname predict.auxlong_gee
#' @export
fitted.auxlong_gee <- function(object, ...) predict(object, type = "response")

#' @rdname predict.auxlong_gee
#' @export
residuals.auxlong_gee <- function(object, type = c("response", "pearson"), ...) {
  type <- check_choice(type, "type", c("response", "pearson"))
  outcome <- object$panel$outcome
  means <- fitted(object)
  residuals <- outcome$values[outcome_rows(object$panel)] - means
  variance <- if (type == "response") 1 else stats_family(outcome$family)$variance(means)
  residuals / sqrt(variance)
}

#' @rdname predict.auxlong_gee
#' @export
weights.auxlong_gee <- function(object, ...) {
  panel <- object$panel
  own <- if (is.null(object$weights)) as.double(!is.na(panel$outcome$values)) else object$weights
  own[match(seq_len(panel$accounting$rows), panel$row)]
}

#' @export
contrast_df.auxlong_gee <- function(fit, weights) fit$df # nolint: object_name_linter.

#' @rdname predict.auxlong_gee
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

#' @rdname predict.auxlong_gee
#' @export
summary.auxlong_gee <- function(object, level = 0.95, ...) {
  table <- coefficient_table(object, level = level)
  summary <- list(
    fit = object, coefficients = wald_matrix(table), level = level, format_version = 1L
  )
  structure(summary, class = "summary.auxlong_gee")
}

#' A table of estimates as the matrix of `summary.glm()`
#' @param table Data frame from `wald_table()`.
#' @noRd
wald_matrix <- function(table) {
  letter <- if (any(is.finite(table$df))) "t" else "z"
  headings <- c("Estimate", "Std. Error", paste(letter, "value"), paste0("Pr(>|", letter, "|)"))
  numbers <- unlist(table[c("estimate", "std.error", "statistic", "p.value")], use.names = FALSE)
  matrix(numbers, ncol = 4L, dimnames = list(table$term, headings))
}

#' @export
print.summary.auxlong_gee <- function(x, digits = 4L, ...) {
  print(x$fit, digits = digits, level = x$level)
  if (inherits(x$fit, "auxlong_ipw")) print_weight_details(x$fit, digits, x$level)
  invisible(x)
}

#' @rdname predict.auxlong_gee
#' @export
plot.auxlong_gee <- function(x, ...) {
  panel <- require_time(x$panel, "plot the means")
  rows <- outcome_rows(panel)
  periods <- time_periods(panel, rows)
  sums <- rowsum(
    weights(x)[panel$row[rows]] * cbind(1, panel$outcome$values[rows], fitted(x)), periods$index
  )
  means <- data.frame(
    time = periods$time[as.integer(rownames(sums))], mean = c(sums[, 2:3] / sums[, 1L]),
    source = factor(rep(c("Observed", "Fitted"), each = nrow(sums)), c("Observed", "Fitted"))
  )
  ggplot2::ggplot(means, plot_aes(x = "time", y = "mean", colour = "source", shape = "source")) +
    ggplot2::geom_line(data = means[means$source == "Fitted", ], na.rm = TRUE) +
    ggplot2::geom_point(size = 2, na.rm = TRUE) +
    period_axis(periods, panel) +
    ggplot2::labs(y = paste("Mean of", panel$outcome$name), colour = NULL, shape = NULL) +
    plot_theme()
}
