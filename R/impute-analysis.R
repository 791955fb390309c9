# The analysis of the completed data sets. R fits the first as the user would, which checks the
# model and gives the complete-data degrees of freedom; the engine then fits them all.

#' The checked analysis model
#' @inheritParams mi_auxiliary
#' @return The arguments as a list, with the `kind`: "mixed", "mmrm" or "gee".
#' @noRd
analysis_model <- function(covariance = NULL, correlation = NULL, reml = NULL, nodes = NULL) {
  if (!is.null(covariance) && !is.null(correlation)) {
    abort("Give `covariance` for an MMRM or `correlation` for a GEE, not both.")
  }
  list(
    kind = if (!is.null(covariance)) "mmrm" else if (!is.null(correlation)) "gee" else "mixed",
    covariance = if (!is.null(covariance)) check_choice(covariance, "covariance", "unstructured"),
    correlation = if (!is.null(correlation)) {
      check_choice(correlation, "correlation", working_correlations)
    },
    reml = if (!is.null(reml)) check_flag(reml, "reml"),
    nodes = check_nodes(nodes)
  )
}

#' Refuse, before anything is drawn, a model that no completed data set could be analysed by
#' @inheritParams impute_panel
#' @noRd
check_analysis <- function(panel, analysis) {
  panel$outcome$values[is.na(panel$outcome$values)] <- 0
  switch(analysis$kind,
    mixed = model_outcome(panel),
    gee = gee_job(panel, analysis$correlation),
    mmrm = check_marginal(panel, list(panel$outcome))
  )
  invisible()
}

#' Prepare to analyse
#' @inheritParams impute_panel
#' @param cells List: the outcome's imputed `rows` and their `values`.
#' @return List: the `kind`, the engine's `model` and `explain`, the coefficients' `terms`, and the
#'   `fit` to the first completed data set.
#' @noRd
new_analyst <- function(panel, cells, analysis) {
  panel$outcome$values[cells$rows] <- cells$values[, 1L]
  panel$auxiliaries <- list()
  # What goes wrong in one fit is counted over all, and reported once.
  fit <- suppressWarnings(classes = "auxlong_warning", if (analysis$kind == "gee") {
    fit_gee_panel(panel, analysis$correlation)
  } else {
    fit_mixed_panel(panel, analysis$covariance, analysis$reml, analysis$nodes)
  })
  job <- switch(analysis$kind,
    mixed = list(
      model = mixed_job(panel, fit$responses, fit$reml, analysis$nodes),
      explain = explain_mixed(fit$responses)
    ),
    mmrm = list(
      model = marginal_job(panel, list(panel$outcome), reml = fit$reml),
      explain = explain_marginal(panel, list(panel$outcome))
    ),
    gee = list(
      model = c(gee_job(panel, analysis$correlation), small_sample = FALSE),
      explain = function(code, index) explain_gee(code, index, panel)
    )
  )
  fit[c("panel", "responses")] <- list(NULL)
  c(job, list(kind = analysis$kind, terms = names(fit$coefficients), fit = fit))
}

#' Fit the analysis model to each completed data set
#' @param analyst List from [new_analyst()].
#' @inheritParams new_analyst
#' @return List: `estimates` (all parameters, by imputation), the mean covariance `within` of the
#'   coefficients and any cut points, which come first, and how many fits `failed` or were
#'   `singular`.
#' @noRd
analyse_imputed <- function(analyst, cells) {
  found <- engine("impute_analyse", c(analyst[c("kind", "model")], cells), function(code, index) {
    message <- analyst$explain(code, index)
    if (!is.null(message)) paste("In a completed data set:", message)
  })
  if (!all(is.finite(c(found$estimates, found$covariance)))) {
    abort("The analysis of a completed data set has no finite estimates. Use a simpler model.")
  }
  m <- ncol(cells$values)
  list(
    estimates = matrix(found$estimates, ncol = m), within = found$covariance / m,
    failed = found$failed, singular = found$singular
  )
}

#' The analyses of two runs of imputations, as one
#' @param first,second Lists from [analyse_imputed()].
#' @noRd
join_analyses <- function(first, second) {
  sizes <- c(ncol(first$estimates), ncol(second$estimates))
  list(
    estimates = cbind(first$estimates, second$estimates),
    within = (sizes[1L] * first$within + sizes[2L] * second$within) / sum(sizes),
    failed = first$failed + second$failed, singular = first$singular + second$singular
  )
}

#' The degrees of freedom that a contrast would have with no outcome missing
#' @param fit An "auxlong_mi".
#' @param weights Numeric vector, one weight for each coefficient.
#' @noRd
complete_data_df <- function(fit, weights) contrast_df(fit$complete_fit, weights)

#' A sentence on the fits that failed, if any
#' @param analyses List from [analyse_imputed()].
#' @noRd
analysis_problems <- function(analyses) {
  if (analyses$failed > 0L) {
    paste0(
      "The analysis did not converge, or had infinite estimates, in ", analyses$failed, " of ",
      counted(ncol(analyses$estimates), "completed data set"), ", so do not use the pooled ",
      "estimates. Use a simpler model."
    )
  }
}

#' A sentence on the fits on the boundary, if any
#' @inheritParams analysis_problems
#' @noRd
analysis_notes <- function(analyses) {
  if (analyses$singular > 0L) {
    paste0(
      "In ", analyses$singular, " of ", counted(ncol(analyses$estimates), "completed data set"),
      " a variance was zero or a correlation one. Those fits are true maxima, and were pooled."
    )
  }
}

#' The analysis model, in a sentence
#' @inheritParams complete_data_df
#' @noRd
describe_analysis <- function(fit) {
  by <- if (isTRUE(fit$complete_fit$reml)) " by REML" else " by maximum likelihood"
  paste0(
    "Analysis: ",
    switch(fit$analysis$kind,
      mixed = paste0("mixed model", by),
      mmrm = paste0("MMRM with an unstructured covariance,", by),
      gee = paste0("GEE with the working correlation \"", fit$analysis$correlation, "\"")
    ),
    ", pooled by Rubin's rules.",
    if (fit$analysis$kind != "mixed" && ncol(fit$panel$outcome$z) > 0L) {
      " There a random term only names the subject."
    }
  )
}

# A subject-specific mean needs the cut points and the variances, which are averaged like the rest.
#' @export
population_mean.auxlong_mi <- function(fit, outcome) { # nolint: object_name_linter.
  if (fit$analysis$kind != "mixed") {
    return(NextMethod())
  }
  mixed <- fit$complete_fit
  mixed$solution$estimates <- fit$all_parameters$estimates
  mixed[c("panel", "responses")] <- list(fit$panel, list(fit$panel$outcome))
  population_mean(mixed, outcome)
}
