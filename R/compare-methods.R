#' All methods side by side
#'
#' Tests whether dropout is tied to the auxiliaries, and estimates the same model from the outcome
#' alone ([mixed_fit()]), by the joint model ([joint_fit()]), by imputation ([mi_auxiliary()]) and
#' by doubly robust weighting ([ipw_fit()]), as in Table 4 of Wang and Hall. The last three assume
#' A-MAR, each with other models. If they agree with each other and differ from the first, the
#' auxiliaries have corrected a bias. If they disagree, some model is wrong: see [check_fit()].
#'
#' They can also disagree because they describe different people, and the printout says whom. The
#' joint model carries on past a subject's last row; imputation and weighting do not reach visits
#' outside `follow_up` or, with irregular times, visits without a row. See [mi_auxiliary()].
#'
#' A method that cannot be applied to the data is named in the printout, with the reason; so are
#' methods that used different subjects or outcomes. Weighting is population-averaged. With a
#' binary or count outcome that is another quantity than a mixed model's coefficient, so it then
#' stands in a block of its own, beside the unweighted [gee_fit()].
#'
#' @inheritParams auxlong_data
#' @param contrast A named vector of weights on the coefficients, such as the treatment effect at
#'   the last visit, or a list of them. By default, each coefficient by itself.
#' @param covariance `"unstructured"` makes the analysis model an MMRM. The joint model is then
#'   `"unstructured"` too, if the auxiliaries are Gaussian.
#' @param association The joint model's, as in [joint_fit()].
#' @param m,nodes As in [mi_auxiliary()].
#' @param level The confidence level.
#' @param fits Instead of a formula and data: a named list of fits to tabulate. Besides this
#'   package's, they can be of any class with `coef()` or `fixef()` and `vcov()`, or pooled by mice.
#' @param x,object A result of `compare_methods()`.
#' @param terms The coefficients to show. By default, all but the intercept.
#' @param type `"forest"` plots the estimates; `"trajectories"` each method's fitted course.
#' @param by The between-subject covariate whose groups get their own trajectories. By default the
#'   first that has few values and is in an interaction.
#' @param digits Significant digits.
#' @inheritParams auxlong_fit
#' @param ... Not used.
#' @return An object of class `auxlong_comparison`, with the `fits`, the `test` of [amar_test()],
#'   and in `skipped` the reason for each method that is absent. `tidy()` gives broom's columns
#'   with `method` and `scale`, `coef()` a matrix of terms by methods, and `plot()` a ggplot.
#'   `summary()` prints the whole test, every coefficient and each method's notes.
#' @references Wang C, Hall CB (2010). Correction of bias from non-random missing longitudinal data
#'   using auxiliary information. *Statistics in Medicine* 29, 671-679.
#' @examples
#' set.seed(1)
#' f <- fcsrt ~ year + (1 | id)
#' all <- compare_methods(f, dementia, auxiliary = ~cdr, time = "year")
#' all
#' plot(all)
#' plot(all, "trajectories")
#'
#' matched <- mi_auxiliary(f, dementia, auxiliary = ~cdr, method = "pmm")
#' compare_methods(fits = list(regression = all$fits[["Multiple imputation"]], matching = matched))
#' @export
compare_methods <- function(formula, data, auxiliary = NULL, family = NULL, auxiliary_family = NULL,
                            id = NULL, time = NULL, schedule = NULL, follow_up = NULL,
                            contrast = NULL, covariance = NULL, association = NULL, m = NULL,
                            nodes = NULL, level = 0.95, fits = NULL) {
  check_level(level)
  if (!is.null(fits)) {
    if (!missing(formula) || !missing(data)) abort("Give either `fits`, or `formula` and `data`.")
    return(new_comparison(check_fits(fits), contrast, level))
  }
  settings <- imputation_settings(m)
  analysis <- analysis_model(covariance, nodes = nodes)
  if (!is.null(association)) check_choice(association, "association", associations)
  if (missing(data)) data <- data_around(formula, list(auxiliary, id, time, follow_up))
  panel <- new_panel(formula, data, auxiliary, family, auxiliary_family,
    id = id, time = time, schedule = schedule, follow_up = follow_up, strict = TRUE
  )
  contrast_matrix(contrast, colnames(panel$outcome$x))
  skew <- warn_of_skew(panel)
  methods <- comparable_methods(panel, data, settings, analysis, association, match.call())
  tries <- Map(try_method, methods, names(methods))
  results <- lapply(Filter(function(try) is.null(try$reason), tries), `[[`, "result")
  fits <- results[names(results) != dropout_test_label]
  if (!length(fits)) abort(tries[["Outcome only"]]$reason)
  new_comparison(fits, contrast, level,
    panel = panel, test = results[[dropout_test_label]], mmrm = !is.null(covariance),
    skipped = unlist(lapply(tries, `[[`, "reason")),
    warnings = c(skew, unlist(lapply(tries, `[[`, "warnings"), use.names = FALSE))
  )
}

dropout_test_label <- "Test of dropout"

#' The methods to compare, as a named list of functions without arguments
#'
#' Each result gets the call that would have made it, so that `update()` works on it.
#' @param panel List from [new_panel()].
#' @inheritParams impute_panel
#' @param association String, or `NULL`.
#' @noRd
comparable_methods <- function(panel, data, settings, analysis, association, call) {
  own_call <- function(name, ...) {
    shared <- intersect(names(call), setdiff(names(formals(name)), c("association", "level")))
    as.call(c(as.name(name), as.list(call)[shared], list(...)))
  }
  all_gaussian <- all(vapply(panel$auxiliaries, `[[`, "", "family") == "gaussian")
  if (is.null(association)) {
    association <- if (analysis$kind == "mmrm" && all_gaussian) "unstructured" else "full"
  }
  methods <- list(
    function() amar_test_panel(panel, call = own_call("amar_test")),
    "Outcome only" = function() {
      call <- own_call("mixed_fit")
      fit_mixed_panel(panel, analysis$covariance, nodes = analysis$nodes, call = call)
    },
    "Joint model" = function() {
      if (!length(panel$auxiliaries)) abort("It needs an `auxiliary`.")
      call <- own_call("joint_fit", association = association)
      fit_joint_panel(panel, association, nodes = analysis$nodes, call = call)
    },
    "Multiple imputation" = function() {
      impute_panel(complete_panel(panel), data, settings, analysis, own_call("mi_auxiliary"))
    },
    "Unweighted GEE" = function() fit_gee_panel(panel, call = own_call("gee_fit")),
    "Weighting" = function() fit_ipw_panel(panel, call = own_call("ipw_fit"))
  )
  names(methods)[1L] <- dropout_test_label
  if (panel$outcome$family %in% c("gaussian", "ordinal")) methods[["Unweighted GEE"]] <- NULL
  methods
}

#' Run one method. Its warnings are passed on under its name, and its refusal is kept.
#' @param method Function without arguments.
#' @param label String.
#' @return List: the `result` or the `reason` why there is none, and the `warnings`.
#' @noRd
try_method <- function(method, label) {
  warnings <- character()
  keep <- function(condition) {
    warnings <<- c(warnings, paste0(label, ": ", conditionMessage(condition)))
    invokeRestart("muffleWarning")
  }
  outcome <- tryCatch(
    list(result = withCallingHandlers(method(), auxlong_warning = keep)),
    auxlong_error = function(condition) list(reason = conditionMessage(condition))
  )
  for (text in warnings) warn(text)
  c(outcome, list(warnings = warnings))
}

#' @param fits What the user passed.
#' @noRd
check_fits <- function(fits) {
  if (!is.list(fits) || is.object(fits) || !has_unique_names(fits)) {
    abort("`fits` must be a list of fits, each with its own name: `list(joint = a, imputed = b)`.")
  }
  fits
}
