working_correlations <- c("independence", "exchangeable", "ar1", "unstructured")

most_correlated_visits <- 100L

#' Generalised estimating equations
#'
#' Fits a population-averaged model to a Gaussian, binary or count outcome, with sandwich standard
#' errors. The estimates are valid if outcomes are missing completely at random, given the
#' covariates. If dropout depends on earlier outcomes or on an auxiliary, use [ipw_fit()].
#'
#' The scale is the mean squared Pearson residual, and the correlations are least-squares fits to
#' the products of those residuals, as in the geepack package, whose results these equal on sorted
#' data. Here rows may come in any order, and subjects may be named by text.
#'
#' Lags count scheduled visits, attended or not, as geepack's `waves` do. With irregular times,
#' `"ar1"` counts a subject's rows, and `"unstructured"` is not available; its limit is 100 visits.
#' Random terms in `formula` only name the subject.
#'
#' @inheritParams auxlong_data
#' @param auxiliary,auxiliary_family Not used; they are accepted so that one call fits every method.
#' @param family `gaussian()`, `binomial()` (logit or probit) or `poisson()`. By default numbers are
#'   Gaussian, and a logical or two categories binomial.
#' @param correlation The working correlation: `"independence"`, `"exchangeable"`, `"ar1"` or
#'   `"unstructured"`.
#' @param weights A weight for each row of `data`, or the name of the column that holds them. A
#'   row's working variance is divided by its weight. Inverse-probability weights that vary within a
#'   subject are valid only under `"independence"`.
#' @param small_sample `TRUE` corrects the sandwich by Mancl and DeRouen's method, and refers it to
#'   a t distribution on the number of subjects less the number of coefficients. The plain sandwich
#'   is too small with fewer than about 50 subjects.
#' @return An [auxlong_fit] that also holds `scale` and `alpha`, the correlation's parameters; see
#'   [auxlong_gee] for its other methods.
#' @examples
#' gee_fit(fcsrt ~ year + (1 | id), dementia, correlation = "exchangeable")
#' @export
gee_fit <- function(formula, data, auxiliary = NULL, family = NULL, auxiliary_family = NULL,
                    id = NULL, time = NULL, schedule = NULL, follow_up = NULL,
                    correlation = "independence", weights = NULL, small_sample = FALSE) {
  call <- named_call(match.call(), "gee_fit")
  if (missing(data)) data <- data_around(formula, list(id, time, follow_up, substitute(weights)))
  panel <- new_panel(formula, data,
    family = family, id = id, time = time, schedule = schedule, follow_up = follow_up
  )
  weights <- row_weights(substitute(weights), data, parent.frame(), panel)
  fit <- fit_gee_panel(panel, correlation, weights, small_sample, call)
  if (!is.null(auxiliary) || !is.null(auxiliary_family)) {
    fit$notes <- c(fit$notes, "`auxiliary` was not used: this model is for the outcome alone.")
  }
  fit
}

#' The user's weights on the panel's rows, or `NULL`
#' @param expression Language object: the `weights` argument, which may name columns of `data`.
#' @param data Data frame.
#' @param env Environment: the caller's.
#' @param panel List from `new_panel()`.
#' @noRd
row_weights <- function(expression, data, env, panel) {
  weights <- tryCatch(eval(expression, data, env), error = function(failure) {
    abort("`weights` cannot be evaluated: ", conditionMessage(failure), ".")
  })
  if (is.null(weights)) {
    return(NULL)
  }
  if (is.character(weights) && length(weights) == 1L) {
    weights <- .subset2(data, check_column_name(weights, "weights", data))
  }
  if (!is.numeric(weights) || length(weights) != nrow(data)) {
    abort("`weights` must be a number for each row of `data`, or the name of such a column.")
  }
  weights <- as.double(plain_column(weights, "code"))[panel$row]
  seen <- !is.na(panel$outcome$values)
  bad <- which(seen & !(is.finite(weights) & weights >= 0))[1L]
  if (!is.na(bad)) {
    abort(
      "`weights` is ", weights[bad], in_row(panel$row[bad]), ", which has an outcome. Weights ",
      "must be finite and not negative."
    )
  }
  replace(weights, !seen, 0)
}

#' The GEE of a panel; its auxiliaries play no part
#' @param panel List from `new_panel()`.
#' @param correlation String.
#' @param weights Numeric vector over the panel's rows, or `NULL`.
#' @param small_sample Logical.
#' @param call The user's call.
#' @noRd
fit_gee_panel <- function(panel, correlation = "independence", weights = NULL,
                          small_sample = FALSE, call = NULL) {
  panel$auxiliaries <- list()
  job <- gee_job(panel, correlation, weights)
  job$small_sample <- check_flag(small_sample, "small_sample")
  solution <- engine("fit_gee", job, function(code, index) explain_gee(code, index, panel))
  new_gee_fit(NULL, solution, panel, call,
    correlation = job$correlation, weights = weights, small_sample = small_sample,
    df = if (small_sample) job$subjects - ncol(job$x) else Inf,
    notes = gee_notes(panel, job)
  )
}

#' What the engine needs for a GEE of the panel's outcome, and how many `subjects` count
#' @inheritParams fit_gee_panel
#' @noRd
gee_job <- function(panel, correlation = "independence", weights = NULL) {
  correlation <- check_choice(correlation, "correlation", working_correlations)
  outcome <- panel$outcome
  if (outcome$family == "ordinal") {
    abort(
      "Estimating equations are not available for the ordinal outcome `", outcome$name, "`. Use ",
      "`joint_fit()` or `mi_auxiliary()`, or cut it in two."
    )
  }
  if (ncol(outcome$x) == 0L) abort("`formula` has no coefficient to estimate.")
  subjects <- weighted_subjects(panel, weights)
  if (subjects <= ncol(outcome$x)) {
    abort(
      "Sandwich errors need more subjects than coefficients, but `", outcome$name, "` is used for ",
      counted(subjects, "subject"), " and has ", counted(ncol(outcome$x), "coefficient"), "."
    )
  }
  if (correlation %in% c("ar1", "unstructured")) check_visit_order(panel, correlation)
  list(
    sizes = panel$sizes, family = outcome$family, correlation = correlation, x = outcome$x,
    visits = if (is.null(panel$visit)) sequence(panel$sizes) else panel$visit,
    values = outcome$values, offset = outcome$offset, weights = weights, subjects = subjects
  )
}

#' The number of subjects with an outcome of positive weight
#' @inheritParams fit_gee_panel
#' @noRd
weighted_subjects <- function(panel, weights) {
  outcome <- panel$outcome
  if (!is.null(weights)) outcome$values[which(weights == 0)] <- NA
  sum(seen_counts(outcome, panel) > 0L)
}

#' Fail unless the visits are ordered as a working correlation needs
#' @inheritParams fit_gee_panel
#' @noRd
check_visit_order <- function(panel, correlation) {
  require_time(panel, paste0("order the visits under \"", correlation, "\""))
  tied <- which(diff(panel$time) == 0 & diff(panel$subject) == 0L)[1L]
  if (!is.na(tied)) {
    abort(
      "Subject ", id_labels(panel, panel$subject[tied]), " has two rows at which `",
      panel$time_name, "` is ", time_label(panel, tied), ", so \"", correlation, "\" cannot order ",
      "them. Keep one, or use `correlation = \"exchangeable\"`."
    )
  }
  visits <- length(panel$schedule)
  if (correlation == "unstructured" && (visits == 0L || visits > most_correlated_visits)) {
    abort(
      "An unstructured correlation needs a schedule of at most ", most_correlated_visits,
      " visits, but `", panel$time_name, "` ", if (visits) paste("has", visits) else "is irregular",
      ". Give `schedule`, name the visit in `time`, or use \"ar1\" or \"exchangeable\"."
    )
  }
}

#' The message for a failure of the engine's GEE, or `NULL`
#' @param code String.
#' @param index Integer: the column or the subject at fault.
#' @inheritParams fit_gee_panel
#' @noRd
explain_gee <- function(code, index, panel) {
  outcome <- paste0("`", panel$outcome$name, "`")
  switch(code,
    no_rows = paste0("No row of ", outcome, " has a positive weight."),
    aliased = paste0(
      "The coefficient `", colnames(panel$outcome$x)[index], "` cannot be estimated from the rows ",
      "of positive weight. Remove its term."
    ),
    separation = paste0(
      "A coefficient is infinite: for some values of the covariates ", outcome, " is always the ",
      "same, or a count always zero. Merge those categories, or remove the term."
    ),
    no_variation = paste0("The covariates explain ", outcome, " exactly. Is it among them?"),
    correlation_not_positive = paste0(
      "The estimated working correlation of ", outcome, " is not positive definite. Use a ",
      "simpler one; \"independence\" always works."
    ),
    diverged = , no_start = , no_information = paste0(
      "The estimating equations of ", outcome, " have no finite solution that could be found. ",
      "Simplify the model, or look for extreme values and weights."
    ),
    lone_subject = paste0(
      "`small_sample` cannot be applied: subject ", id_labels(panel, index), " alone determines a ",
      "coefficient. Merge the category that is that subject's own."
    )
  )
}

#' A result from the engine's solution of estimating equations
#' @param class String: a subclass of "auxlong_gee", or `NULL`.
#' @param solution List from the engine.
#' @inheritParams fit_gee_panel
#' @param ... Further fields.
#' @noRd
new_gee_fit <- function(class, solution, panel, call, ...) {
  if (!all(is.finite(solution$covariance))) abort(explain_gee("diverged", NULL, panel))
  if (!solution$converged) {
    warn("The estimating equations did not converge. Simplify the model or its correlation.")
  }
  coefficients <- setNames(solution$coefficients, colnames(panel$outcome$x))
  new_fit(c(class, "auxlong_gee"), coefficients, solution$covariance, panel, call,
    converged = solution$converged, scale = solution$scale, iterations = solution$iterations,
    alpha = replace(solution$correlations, is.na(solution$correlations), NA), ...
  )
}

#' What the printout should warn of
#' @inheritParams fit_gee_panel
#' @param job List from `gee_job()`.
#' @noRd
gee_notes <- function(panel, job) {
  left_out <- sum(!is.na(job$values[job$weights == 0]))
  c(
    if (job$subjects < 50L && !job$small_sample) {
      "With so few subjects the sandwich errors are too small; use `small_sample = TRUE`."
    },
    if (left_out > 0L) paste0("Left out for a weight of zero: ", counted(left_out, "outcome"), "."),
    if (is.null(job$weights) && missed_visits(panel) > 0L) {
      "The estimates assume that outcomes are missing completely at random; `ipw_fit()` does not."
    }
  )
}
