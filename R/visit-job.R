# What the models of visits share in preparing a job for the engine, and in wording its failures.

#' A modelled response on other rows
#' @param response List from [model_outcome()].
#' @param rows Integer vector: its rows, `NA` for one where it is not seen.
#' @noRd
outcome_at <- function(response, rows) {
  fields <- c("values", "x", "offset", "z")
  replace(response, fields, lapply(response[fields], take_rows, rows))
}

#' A response with those further columns that its fixed design does not explain
#' @inheritParams outcome_at
#' @param columns Numeric matrix.
#' @noRd
with_columns <- function(response, columns) {
  x <- cbind(response$x, columns)
  response$x <- x[, setdiff(seq_len(ncol(x)), aliased_columns(x, seq_len(nrow(x)))), drop = FALSE]
  response
}

#' The `explain` of `engine()` for the models of visits
#' @inheritParams mixed_job
#' @noRd
explain_visits <- function(responses) {
  function(code, index) {
    switch(code,
      visit_model_stalled = ,
      no_information = "The visit model cannot be fitted. Give a simpler one in `visits`.",
      visit_model_separated = paste(
        "The visit model predicts some visits, or their absence, perfectly, so the weights are",
        "undefined. Give a simpler one in `visits`, or mark the `scheduled` visits."
      ),
      too_many_dimensions = "The model has too many subject effects. Use fewer random terms.",
      explain_mixed(responses)(code, index)
    )
  }
}
