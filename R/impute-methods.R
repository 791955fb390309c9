#' Summary and plots of a fit after imputation
#'
#' The printout says how the outcomes were imputed and analysed. `summary()` adds each estimate's
#' fraction of missing information and Monte Carlo error and, after chained equations, their
#' convergence.
#'
#' Each imputation is a chain of its own. For each imputed variable, `drift` is the change in its
#' mean imputed value over the second half of the rounds, in standard deviations between chains,
#' and `memory` is the estimated correlation of the last round with the first. The chains have
#' converged if, for the outcome at every visit, the memory is at most 0.1 and the drift is not
#' significantly above 0.1.
#'
#' @param x,object A result of [mi_auxiliary()].
#' @param type `"imputed"` sets the imputed outcomes, of up to 20 imputations, beside the observed
#'   ones at each visit. They should differ as those who leave differ from those who stay, and be
#'   possible values. `"chains"` shows the first ten chains of chained equations, which should
#'   mingle, and the mean of all, which should be level.
#' @param digits Significant digits.
#' @inheritParams auxlong_fit
#' @param ... Not used.
#' @return `tidy()` gives broom's columns with `fmi` and `mc.error`, and `plot()` a ggplot.
#' @examples
#' set.seed(1)
#' d <- simulate_dropout(200, times = 0:3 / 3, monotone = FALSE)
#' fit <- mi_auxiliary(y ~ time + (1 | id), d, auxiliary = ~z)
#' summary(fit)
#' plot(fit, "chains")
#' @name auxlong_mi
NULL

#' @rdname auxlong_mi
#' @export
print.auxlong_mi <- function(x, digits = 4L, ...) {
  say("Multiple imputation: ", deparse1(x$panel$formula))
  for (line in c(describe_imputation(x), describe_analysis(x), describe_shift(x))) say(line)
  print_panel(x$panel, cohort = "none", mmrm = x$analysis$kind == "mmrm")
  say(describe_population(x))
  cat("\n")
  table <- pooled_table(x)
  print_coefficients(table, digits)
  if (nrow(table) > 0L && x$method != "none") {
    say(
      "The fraction of missing information is at most ", sprintf("%.2f", max(table$fmi)),
      ", and the Monte Carlo error at most ",
      sprintf("%.0f", ceiling(100 * max(table$mc.error / table$std.error))),
      "% of a standard error."
    )
  }
  for (problem in x$problems) say("Warning: ", problem)
  for (note in x$notes) say("Note: ", note)
  invisible(x)
}

#' @rdname auxlong_mi
#' @export
summary.auxlong_mi <- function(object, ...) {
  refuse_other_estimates(object, ...)
  chains <- object$chains$table
  if (!is.null(chains)) {
    chains <- data.frame(variable = chain_labels(object), chains[c("drift", "memory", "converged")])
  }
  parts <- list(
    fit = object, coefficients = pooled_table(object), cuts = pooled_cuts(object), chains = chains
  )
  structure(parts, class = "summary.auxlong_mi")
}

#' @rdname auxlong_mi
#' @export
print.summary.auxlong_mi <- function(x, digits = 4L, ...) {
  print(x$fit, digits)
  if (!is.null(x$cuts)) {
    cat("\nCut points:\n")
    print_coefficients(x$cuts, digits)
  }
  cat("\nWhat the missing outcomes and the finite number of imputations cost:\n")
  costs <- cbind(
    "Missing information" = round(x$coefficients$fmi, 3L),
    "Monte Carlo error" = signif(x$coefficients$mc.error, 2L)
  )
  print(`rownames<-`(costs, x$coefficients$term))
  if (!is.null(x$chains)) {
    cat("\nConvergence of the chained equations:\n")
    x$chains[c("drift", "memory")] <- round(x$chains[c("drift", "memory")], 2L)
    print(x$chains, row.names = FALSE)
  }
  invisible(x)
}

# nolint start: object_name_linter. The arguments' names are those of the generic.
#' @rdname auxlong_mi
#' @export
tidy.auxlong_mi <- function(x, conf.int = FALSE, conf.level = 0.95, exponentiate = FALSE,
                            contrast = NULL, ...) {
  refuse_other_estimates(x, ...)
  tidy_table(pooled_table(x, contrast, conf.level), conf.int, exponentiate)
}
# nolint end

#' @export
logLik.auxlong_mi <- function(object, ...) {
  abort("A fit pooled over imputations has no likelihood. To test terms, use `pooled_test()`.")
}

#' The pooled cut points of an ordinal outcome, as a table; `NULL` for other outcomes
#' @param fit An "auxlong_mi".
#' @noRd
pooled_cuts <- function(fit) {
  parameters <- outcome_parameters(fit)
  cuts <- seq_along(parameters$estimates) > length(fit$coefficients)
  if (any(cuts)) {
    estimates <- parameters$estimates[cuts]
    wald_table(names(estimates), estimates, sqrt(diag(parameters$covariance)[cuts]))
  }
}

#' How the outcomes were imputed, in a sentence or two
#' @inheritParams pooled_cuts
#' @noRd
describe_imputation <- function(fit) {
  imputer <- fit$imputer
  if (imputer$route == "none") {
    return("No outcome is missing, so nothing was imputed.")
  }
  route <- switch(imputer$route,
    sequential = "sequential regression",
    chained = "chained equations",
    joint = "draws from the joint mixed model"
  )
  way <- switch(imputer$name,
    pmm = paste(route, "with predictive mean matching"),
    propensity = "the propensity score method",
    route
  )
  paste0(
    "Imputed ", counted(length(fit$imputed[[1L]]$rows), "outcome"), " ", counted(fit$m, "time"),
    if (is.null(imputer[["m"]])) " (von Hippel's rule)", " by ", way,
    if (!is.null(imputer$reason)) paste0(", because ", imputer$reason), ".",
    if (!length(fit$panel$auxiliaries)) " There is no auxiliary, so this assumes plain MAR.",
    if (!is.null(fit$chains)) describe_chains(fit$chains$converged, imputer$iterations)
  )
}

#' @param converged Logical, or `NA`.
#' @param iterations Integer.
#' @noRd
describe_chains <- function(converged, iterations) {
  rounds <- counted(iterations, "round")
  if (is.na(converged)) {
    return(paste0(" With ", rounds, " and this `m`, convergence could not be checked."))
  }
  paste0(" The chains ", if (converged) "converged" else "had NOT converged", " in ", rounds, ".")
}

#' A sentence on `delta`, or `NULL` if there is none
#' @inheritParams pooled_cuts
#' @noRd
describe_shift <- function(fit) {
  shifts <- fit$imputer$shift[fit$imputer$shift != 0]
  if (length(shifts)) {
    paste0(
      "Departure from A-MAR: ", counted(length(shifts), "imputed outcome"),
      if (!fit$imputer$gaps) " after dropout", " shifted by ",
      paste(unique(signif(range(shifts), 4L)), collapse = " to "), ", ",
      delta_scale(fit$panel$outcome),
      if (fit$imputer$carry) "; each shift feeds the later visits", "."
    )
  }
}

#' The name of each variable that the chains follow
#' @inheritParams pooled_cuts
#' @noRd
chain_labels <- function(fit) {
  panel <- fit$panel
  table <- fit$chains$table
  places <- c("", paste0(", ", panel$time_name, " ", visit_labels(panel)))
  paste0(c(panel$outcome$name, names(panel$auxiliaries))[table$response], places[table$visit + 1L])
}
