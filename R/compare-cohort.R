# Whom a fit's estimates describe. A likelihood of outcome and auxiliaries carries on past a
# subject's last row. Imputation and weighting reach only the visits that the panel holds.

#' Whom the estimates describe, and what they do not correct; `NULL` for a fit that does not say
#' @param fit A fit of any class.
#' @noRd
describe_population <- function(fit) {
  if (inherits(fit, "auxlong_gee")) {
    return(describe_held_visits(fit$panel))
  }
  if (inherits(fit, "auxlong_mi")) {
    return(describe_imputed_population(fit$panel, fit$analysis))
  }
  if (inherits(fit, c("auxlong_mixed", "auxlong_marginal"))) describe_cohort(fit$panel, "immortal")
}

#' For a method that averages over the visits that the panel holds
#' @param panel List from [new_panel()].
#' @noRd
describe_held_visits <- function(panel) {
  if (!is.null(panel$schedule)) {
    return(describe_cohort(panel, "followed"))
  }
  paste(
    "Estimates describe those still in the study, at the visits that have a row. Leaving without a",
    "row is not corrected for."
  )
}

#' For imputation, whose analysis carries on past the last row if it ties the visits together
#' @param panel List from [complete_panel()].
#' @param analysis List from [analysis_model()].
#' @noRd
describe_imputed_population <- function(panel, analysis) {
  if (identical(analysis$correlation, "independence")) {
    return(describe_held_visits(panel))
  }
  irregular <- is.null(panel$schedule)
  if (!irregular && all(panel$sizes == length(panel$schedule))) {
    return(describe_cohort(panel, "immortal"))
  }
  paste0(
    if (irregular) "Visits without a row" else "Visits outside follow-up",
    " were not imputed, so no auxiliary corrects for death or leaving. Estimates describe the ",
    "whole cohort only if these ",
    if (analysis$kind == "gee") "are unrelated to the outcome" else "depend on past outcomes alone",
    ". To impute such visits, ",
    if (irregular) "append rows with NA (see ?mi_auxiliary)." else "leave `follow_up` out."
  )
}

#' Whom the fits of a comparison describe: one paragraph, or one for each set of like methods
#' @param fits Named list of fits.
#' @noRd
describe_populations <- function(fits) {
  sentences <- unlist(lapply(fits, describe_population))
  distinct <- unique(sentences)
  if (length(sentences) == length(fits) && length(distinct) == 1L) {
    return(distinct)
  }
  methods <- vapply(distinct, function(own) quoted(names(which(sentences == own)), Inf, ""), "")
  paste0(methods, ": ", distinct, recycle0 = TRUE)
}
