# The engine's job for the regressions that impute on a schedule.

# An auxiliary seen in fewer subjects than this at a visit is no variable there.
fewest_auxiliary_values <- 5L

#' A response as the engine's imputer takes it
#' @inheritParams seen_by_visit
#' @param visits Integer vector: the visits at which it is a variable.
#' @noRd
imputation_series <- function(response, visits) {
  list(
    family = response$family, levels = length(response$levels), values = response$values,
    visits = visits
  )
}

#' An auxiliary's series. One that never changes within a subject is a single variable, with no
#' `visits`, and its value moves to the subject's first row.
#' @param auxiliary List from [new_response()].
#' @inheritParams choose_route
#' @noRd
auxiliary_series <- function(auxiliary, panel) {
  values <- auxiliary$values
  own <- values[first_known(values, panel$subject, length(panel$sizes))]
  if (all(values == own[panel$subject], na.rm = TRUE)) {
    auxiliary$values[first_rows(panel)] <- own
    return(imputation_series(auxiliary, NULL))
  }
  seen <- seen_by_visit(auxiliary, panel)
  complete <- seen == tabulate(panel$visit, length(seen))
  enough <- seen >= min(fewest_auxiliary_values, max(seen)) | complete
  imputation_series(auxiliary, which(enough & seen > 0L))
}

#' The job of the engine's task "impute", but for the settings of one run
#'
#' The covariates are every column of the analysis model, and of the auxiliaries' models where the
#' user wrote them.
#' @inheritParams choose_route
#' @noRd
regression_job <- function(panel) {
  responses <- unname(panel_responses(panel))
  designs <- unlist(lapply(responses, `[`, c("x", "offset", "z")), FALSE, FALSE)
  covariates <- do.call(cbind, designs)
  if (anyNA(covariates)) refuse_unknown_covariate(panel, responses[-1L])
  list(
    sizes = panel$sizes, visit = panel$visit, visits = length(panel$schedule),
    covariates = covariates,
    responses = c(
      list(imputation_series(panel$outcome, which(seen_by_visit(panel$outcome, panel) > 0L))),
      lapply(responses[-1L], auxiliary_series, panel)
    )
  )
}

#' Fail for a covariate of an auxiliary's model that is unknown on some row
#' @inheritParams choose_route
#' @param auxiliaries List of responses.
#' @noRd
refuse_unknown_covariate <- function(panel, auxiliaries) {
  names <- unlist(lapply(auxiliaries, function(auxiliary) predictor_names(auxiliary$model)))
  name <- Find(function(name) anyNA(panel$data[[name]]), names)
  abort(
    "The covariate `", name, "` of an auxiliary's model is unknown",
    in_row(panel$row[which(missing_rows(panel$data[[name]]))[1L]]), ". Fill it in, or list it ",
    "as an auxiliary of its own, which is then imputed too."
  )
}
