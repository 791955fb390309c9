#' Correct the estimates for informative visits
#'
#' Fits the outcome and the visit process jointly, or weights the visits by the inverse of their
#' rate.
#'
#' @section The joint model:
#' The outcome follows `formula`. Given its subject effects \eqn{b}, the link of the visit rate is
#' the terms of `visits` plus \eqn{\gamma'b + \delta z(t)'b + u}: a loading on each effect, one on
#' the subject's current deviation, and a normal frailty. This holds eqs. 22 and 23 of the paper.
#' The whole window counts, the time after the last visit included. Without `subjects`, the
#' likelihood of anyone without a scheduled visit is conditioned on at least one visit.
#'
#' The fit is by maximum likelihood with adaptive quadrature, as in [joint_fit()], with standard
#' errors from the observed information. The coefficients mean what they mean in [mixed_fit()], for
#' everyone eligible. In continuous time the rate is integrated with 18 Gauss-Legendre nodes over
#' the range of times, which suits a smooth rate. The visit model may have ten million rows.
#'
#' @section Weighting:
#' The rate after a subject's first visit is regressed on `visits`, in which a column that is known
#' only at the visits stands for its last value seen. The default is the outcome's fixed terms and
#' the last outcome. Each later unscheduled visit is weighted by the rate given the outcome's
#' covariates alone over that rate, in a GEE with working independence. Estimates are
#' population-averaged, and their sandwich errors allow for the estimated weights. A random
#' term only names the subject.
#'
#' @section When each helps, and when it harms:
#' From simulations with random intercepts and slopes (`validation/visit-fit.R` in the sources):
#'
#' | Visits are driven by | Joint model | Weighting |
#' |---|---|---|
#' | nothing but covariates and a frailty | valid | valid |
#' | the subject effects, or the current mean | **removes the bias** | leaves the intercept's |
#' | the same, and a season left out of `visits` | removes the bias | leaves much of it |
#' | an earlier outcome that was not seen | removes most of it | leaves most of it |
#' | the outcome itself, error included | leaves most of the intercept's | leaves most of it |
#' | a threshold on the subject's mean | **overcorrects** the intercept | leaves the intercept's |
#' | the last outcome seen | **harms** | **removes the bias** of GEE |
#'
#' If visits follow what was seen before, as when a doctor recalls a patient after a bad result, the
#' plain mixed model is valid and the joint model makes it worse. [visit_test()] cannot tell that
#' from dependence on the subject effects; knowing how visits come about can. Weighting never
#' corrects for what was not seen, and elsewhere its intercept is more biased than that of the
#' mixed model. With few repeated visits the joint model's estimates are much less precise than
#' the mixed model's. If visits lie on a grid, give `times`: a continuous rate corrects the trends
#' only in part once visits are frequent.
#'
#' @inheritSection visit_test Visits and windows
#' @inheritParams visit_test
#' @inheritParams mixed_fit
#' @param method `"joint"` or `"weighting"`.
#' @return A fit of class `auxlong_visit`, with the methods of [auxlong_fit] and those of
#'   [print.auxlong_visit()].
#' @inherit visit_process references
#' @seealso [visit_test()], [visit_bias()], [plot_visits()]
#' @examples
#' set.seed(1)
#' visits <- simulate_visits(3000, visit_process(mean = 0.5)) # the truth is 0, 1, 2 and 3
#' fit <- visit_fit(y ~ time * group + (time | id), visits,
#'   times = seq(0, 1, length.out = 25), subjects = attr(visits, "subjects")
#' )
#' fit
#'
#' # Visits that are driven by the last outcome seen
#' recalled <- simulate_visits(1000, visit_process(intercept = -2.5, last_seen = 0.3))
#' visit_fit(y ~ time * group + (1 | id), recalled,
#'   times = seq(0, 1, length.out = 25), method = "weighting"
#' )
#' @export
visit_fit <- function(formula, data, time = NULL, times = NULL, follow_up = NULL, scheduled = NULL,
                      subjects = NULL, visits = NULL, family = NULL, id = NULL,
                      method = c("joint", "weighting"), nodes = NULL) {
  call <- named_call(match.call(), "visit_fit")
  weighting <- check_choice(method, "method", c("joint", "weighting")) == "weighting"
  record <- modelled_record(formula, data, family, id, time, times, follow_up, scheduled,
    subjects = subjects, visits = visits, history = weighting
  )
  if (weighting) fit_visits_weighted(record, call) else fit_visits_jointly(record, nodes, call)
}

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
  coefficients <- wald_matrix(coefficient_table(object))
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
