#' Predictions, fitted values and residuals of a pooled, weighted or GEE fit
#'
#' These come from the outcome's fixed effects alone. As for a mixed fit, there is one value for
#' each row of the data, in the data's order, so that they can be added to it as a column. A row
#' without an outcome has a fitted value but no residual, and a row that was left out has neither.
#'
#' @param object A result of [mi_auxiliary()], [ipw_fit()], [gee_fit()], or of [visit_fit()] by
#'   weighting.
#' @param newdata A data frame; by default, the fit's own rows.
#' @param type String. For `predict()`, `"link"` or `"response"`; the mean of an ordinal outcome is
#'   a matrix of probabilities. For `residuals()`, `"response"` or `"pearson"`, which is divided by
#'   the root of the variance function, as in [glm()]. An ordinal outcome counts as the number of
#'   its category.
#' @param se.fit Logical: also give standard errors? Not for an ordinal outcome's probabilities.
#' @param ... Not used.
#' @return A vector or a matrix; with `se.fit`, a list of `fit` and `se.fit`.
#' @seealso [predict.auxlong_mixed()], which can include the subject effects.
#' @examples
#' fit <- gee_fit(fcsrt ~ year + (1 | id), dementia)
#' predict(fit, data.frame(year = 0:1), se.fit = TRUE)
#' head(cbind(dementia, fitted = fitted(fit), residual = residuals(fit)))
#' @export
predict.auxlong_fit <- function(object, newdata = NULL, type = c("link", "response"),
                                se.fit = FALSE, ...) { # nolint: object_name_linter.
  type <- check_choice(type, "type", c("link", "response"))
  design <- outcome_design(object$panel, newdata)
  estimates <- outcome_parameters(object)$estimates
  arrange <- function(values) if (is.null(newdata)) in_user_order(values, object$panel) else values
  predicted <- arrange(typical_values(design, estimates, type))
  if (!check_flag(se.fit, "se.fit")) {
    return(predicted)
  }
  if (is.matrix(predicted)) abort("For an ordinal outcome, `se.fit` needs `type = \"link\"`.")
  link <- stats_family(if (type == "link") "gaussian" else design$family)
  slope <- link$mu.eta(typical_values(design, estimates, "link"))
  list(fit = predicted, se.fit = arrange(slope * predictor_errors(design$x, vcov(object))))
}

#' @rdname predict.auxlong_fit
#' @export
fitted.auxlong_fit <- function(object, ...) predict(object, type = "response")

#' @rdname predict.auxlong_fit
#' @export
residuals.auxlong_fit <- function(object, type = c("response", "pearson"), ...) {
  type <- check_choice(type, "type", c("response", "pearson"))
  outcome <- object$panel$outcome
  mean <- typical_values(outcome, outcome_parameters(object)$estimates, "response")
  residuals_about(family_moments(outcome$family, mean), outcome, type, object$panel)
}

#' The outcome with its fixed design on new rows
#' @param panel List from [new_panel()].
#' @param newdata Data frame, or `NULL` for the panel's rows.
#' @noRd
outcome_design <- function(panel, newdata) {
  outcome <- panel$outcome
  if (!is.null(newdata)) {
    data <- clean_new_data(newdata, panel, random = FALSE)
    outcome[c("x", "offset")] <- build_design(outcome$recipe, data, FALSE)[c("x", "offset")]
  }
  outcome
}

#' The outcome's coefficients followed by any cut points: their `estimates` and `covariance`
#' @param fit An "auxlong_fit".
#' @noRd
outcome_parameters <- function(fit) {
  outcome <- fit$panel$outcome
  if (outcome$family != "ordinal") {
    return(list(estimates = fit$coefficients, covariance = vcov(fit)))
  }
  all <- fit$all_parameters
  if (is.null(all)) {
    effects <- c("fixed", "cuts")
    all <- list(estimates = coef(fit, effects), covariance = vcov(fit, effects = effects))
  }
  levels <- outcome$levels
  names <- c(names(fit$coefficients), paste0(levels[-length(levels)], "|", levels[-1L]))
  at <- seq_along(names)
  list(
    estimates = setNames(all$estimates[at], names),
    covariance = matrix(all$covariance[at, at], length(at), dimnames = list(names, names))
  )
}

#' Predictions with the subject effects at zero; for an ordinal mean, a matrix of probabilities
#' @param design List from [outcome_design()].
#' @param estimates Numeric vector from [outcome_parameters()].
#' @param type String: `"link"` or `"response"`.
#' @noRd
typical_values <- function(design, estimates, type) {
  fixed <- seq_along(estimates) <= ncol(design$x)
  values <- design$x %*% estimates[fixed] + if (is.null(design$offset)) 0 else design$offset
  if (type == "response") values <- response_mean(design$family, values, estimates[!fixed])
  if (ncol(values) == 1L) as.vector(values) else `dimnames<-`(values, list(NULL, design$levels))
}
