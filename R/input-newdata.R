# New data for predictions, read by the rules of the fitted data.

#' The columns of `newdata` that a response's designs need, cleaned as the panel's were
#' @param newdata Data frame.
#' @inheritParams with_design
#' @param random Logical: are the variables of the random terms needed too?
#' @return A data frame for [build_design()], in the order of `newdata`.
#' @noRd
clean_new_data <- function(newdata, panel, response = panel$outcome, random = TRUE) {
  if (!is.data.frame(newdata)) abort("`newdata` must be a data frame.")
  variables <- if (random) predictor_names(response$model) else all.vars(response$model$fixed)
  variables <- intersect(variables, names(panel$data))
  columns <- find_columns(newdata, variables, list(), "newdata")
  given <- attr(panel$text, "factors")
  cleaned <- Map(function(column, name) {
    clean_like(column, .subset2(panel$data, name), name, levels(given[[name]]))
  }, columns, variables)
  as_table(cleaned, nrow(newdata))
}

#' A column of new data in the form of the panel's
#' @inheritParams clean_column
#' @param known Vector: the panel's column.
#' @param given Character vector: a factor's levels in the user's data. A term such as
#'   `as.numeric(visit)` has a value even at those that no fitted row had.
#' @noRd
clean_like <- function(column, known, name, given = NULL) {
  if (all(is.na(column))) {
    return(take_rows(known, rep(NA_integer_, NROW(column))))
  }
  if (is.factor(known) && NCOL(column) == 1L) {
    if (is_labelled(column)) column <- unlabel(column, is.numeric(unclass(column)))
    if (!is.numeric(column)) column <- with_levels(column, text_labels(column, name))
    levels <- union(levels(known), intersect(given, levels(column)))
    return(with_known_levels(column, levels, name, seq_along(column)))
  }
  column <- clean_column(column, name, "code")
  if (is.double(column)) refuse_extreme(unclass(column), name, seq_len(NROW(column)))
  if (inherits(known, "difftime") && is.numeric(column)) {
    column <- as.difftime(column, units = units(known))
  }
  kind <- function(x) c(time_kind(x), is.logical(x), inherits(x, "POSIXct"), NCOL(x))
  if (any(kind(column) != kind(known))) {
    abort("`", name, "` in `newdata` must be of the kind that was fitted: ", class(known)[1L], ".")
  }
  if (inherits(known, "difftime")) units(column) <- units(known)
  column
}
