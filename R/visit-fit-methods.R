#' Methods for fits that allow for informative visits
#'
#' `print()` shows the coefficients beside those that ignore the visits, and how the visits depend
#' on the subject effects; `summary()` adds the visit model. `plot()` draws both sets of
#' coefficients with their intervals. A joint fit also has `logLik()` (of outcomes and visits), and
#' `predict()`, `fitted()`, `residuals()`, `ranef()`, `VarCorr()` and `sigma()` for the outcome, as
#' [mixed_fit()] has. A weighted fit has `weights()`, one for each row of the data.
#' @inheritParams auxlong_fit
#' @param x,object A result of [visit_fit()].
#' @param digits Significant digits.
#' @param effects `"fixed"` for the outcome's coefficients, `"visits"` for the visit model's,
#'   `"association"` for the loadings, or `"ignoring"` for the model that ignores the visits.
#' @param sigma Not used.
#' @param ... Handed to the method of [auxlong_fit] or [mixed_fit()].
#' @return As for other fits; `plot()` gives a ggplot.
#' @examples
#' set.seed(1)
#' visits <- simulate_visits(1000, visit_process(intercept = -4, mean = 0.5))
#' fit <- visit_fit(y ~ time * group + (time | id), visits)
#' tidy(fit, effects = "association")
#' plot(fit)
#' @export
print.auxlong_visit <- function(x, digits = 4L, ...) {
  print_visit_fit(x, digits, visit_model = FALSE)
}

#' @rdname print.auxlong_visit
#' @export
summary.auxlong_visit <- function(object, ...) {
  coefficients <- wald_matrix(coefficient_table(object, ...))
  summary <- list(fit = object, coefficients = coefficients, format_version = 1L)
  structure(summary, class = "summary.auxlong_visit")
}

#' @export
print.summary.auxlong_visit <- function(x, digits = 4L, ...) {
  print_visit_fit(x$fit, digits, visit_model = TRUE)
  invisible(x)
}

#' @param fit An "auxlong_visit".
#' @param digits Integer: significant digits.
#' @param visit_model Logical: show the visit model's coefficients?
#' @noRd
print_visit_fit <- function(fit, digits, visit_model) {
  joint <- inherits(fit, "auxlong_visit_joint")
  say(if (joint) "Joint model of outcome and visits" else "GEE weighted by the inverse visit rate")
  for (problem in fit$problems) say("WARNING: ", problem)
  for (line in c(paste("Model:", deparse1(formula(fit))), fit$description)) say(line)
  averaged <- paste0("Coefficients of ", fit$panel$outcome$name, " (population-averaged)")
  heading <- if (joint) coefficient_heading(fit, "model") else averaged
  print_section(heading, coefficient_table(fit), digits)
  print_section("The same, ignoring the visits", fit$ignoring, digits)
  if (visit_model || !joint) print_section("The visit model", fit$visit_model, digits)
  if (joint) {
    print_section("Loadings of the visits", na.omit(fit$dependence), digits)
    cat("\nVariation:\n")
    print(VarCorr(fit), digits = digits)
    frailty <- attr(fit$dependence, "frailty")
    if (!is.na(frailty)) say("The frailty has a standard deviation of ", round(frailty, 3L), ".")
    cat("\n")
    print_criteria(replace(fit, "reml", FALSE))
    say("Adaptive quadrature with ", paste(fit$nodes, collapse = " x "), " nodes.")
  }
  for (note in fit$notes) say("Note: ", note)
  invisible(fit)
}

# nolint start: object_name_linter. The names are those of the generics.
#' @rdname print.auxlong_visit
#' @export
tidy.auxlong_visit <- function(x, conf.int = FALSE, conf.level = 0.95, exponentiate = FALSE,
                               contrast = NULL, effects = "fixed", ...) {
  fields <- c(visits = "visit_model", association = "dependence", ignoring = "ignoring")
  choices <- c("fixed", names(fields)[fields %in% names(x)])
  if (check_choice(effects, "effects", choices) == "fixed") {
    return(NextMethod())
  }
  refuse_other_estimates(x, "fixed", ...)
  if (!is.null(contrast)) abort("`contrast` is for the outcome's coefficients; omit `effects`.")
  table <- x[[fields[[effects]]]]
  table <- wald_table(table$term, table$estimate, table$std.error, level = conf.level)
  tidy_table(table, conf.int, exponentiate)
}

#' @rdname print.auxlong_visit
#' @export
VarCorr.auxlong_visit_joint <- function(x, sigma = 1, ...) VarCorr(x$outcome)
# nolint end

#' @rdname print.auxlong_visit
#' @export
logLik.auxlong_visit_joint <- function(object, ...) logLik.auxlong_mixed(object)

#' @rdname print.auxlong_visit
#' @export
sigma.auxlong_visit_joint <- function(object, ...) sigma(object$outcome)

#' @rdname print.auxlong_visit
#' @export
ranef.auxlong_visit_joint <- function(object, ...) ranef(object$outcome)

#' @rdname print.auxlong_visit
#' @export
predict.auxlong_visit_joint <- function(object, ...) predict(object$outcome, ...)

#' @rdname print.auxlong_visit
#' @export
fitted.auxlong_visit_joint <- function(object, ...) fitted(object$outcome, ...)

#' @rdname print.auxlong_visit
#' @export
residuals.auxlong_visit_joint <- function(object, ...) residuals(object$outcome, ...)

#' @rdname print.auxlong_visit
#' @export
weights.auxlong_visit_weighted <- function(object, ...) in_user_order(object$weights, object$panel)

#' @rdname print.auxlong_visit
#' @export
plot.auxlong_visit <- function(x, ...) {
  methods <- c("Ignoring the visits", if (is.null(x$weights)) "Joint model" else "Weighted")
  table <- rbind(x$ignoring, coefficient_table(x))
  table$method <- factor(rep(methods, each = nrow(x$ignoring)), methods)
  table$term <- factor(table$term, x$ignoring$term)
  forest_plot(table, 0.95)
}
