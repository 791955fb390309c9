# The user's data with the absent visits appended, before anything is imputed.

#' Where each of the panel's rows stands among the user's rows and the appended ones
#' @param panel List from [complete_panel()].
#' @param data The user's data frame.
#' @noRd
long_rows <- function(panel, data) {
  added <- is.na(panel$row)
  replace(panel$row, added, nrow(data) + seq_len(sum(added)))
}

#' The user's data, with absent visits appended and the covariates of missed visits filled in
#' @inheritParams long_rows
#' @param names Character vector: the columns wanted.
#' @noRd
long_table <- function(panel, data, names = base::names(data)) {
  rows <- long_rows(panel, data)
  added <- which(is.na(panel$row))
  known <- c(panel$id_name, panel$time_name, panel$covariates)
  varies <- function(auxiliary) !is.null(auxiliary_series(auxiliary, panel)$visits)
  responses <- c(list(panel$outcome), if (length(added)) Filter(varies, panel$auxiliaries))
  measured <- unlist(lapply(responses, measured_columns, panel))
  columns <- lapply(setNames(nm = names), function(name) {
    column <- .subset2(data, name)
    source <- c(seq_len(nrow(data)), rep(NA_integer_, length(added)))
    if (name %in% known) {
      return(known_column(column, .subset2(panel$data, name), source, rows, panel))
    }
    long <- if (is.data.frame(column)) column[source, , drop = FALSE] else take_rows(column, source)
    if (length(added) && is.atomic(column) && !name %in% measured) {
      filled <- take_rows(fill_column(take_rows(column, panel$row), added, panel), added)
      if (is.matrix(long)) long[rows[added], ] <- filled else long[rows[added]] <- filled
    }
    long
  })
  as_table(columns, nrow(data) + length(added))
}

#' A column that the panel has on every row, in the user's own type and spelling
#' @param column,cleaned The user's column, and the panel's.
#' @param source Integer vector: the user's row behind each long row, or `NA`.
#' @param rows Integer vector from [long_rows()].
#' @inheritParams long_rows
#' @noRd
known_column <- function(column, cleaned, source, rows, panel) {
  missed <- is.na(panel$outcome$values)
  key <- if (is.matrix(cleaned)) distinct_rows(list(cleaned))$group else unclass(cleaned)
  models <- c(which(!missed), which(missed & !missing_rows(take_rows(column, panel$row))))
  source[rows[missed]] <- panel$row[models[match(key[missed], key[models])]]
  column <- take_rows(column, source)
  # A planned visit that nobody attended has no row to copy its time from.
  unseen <- which(is.na(source[rows]))
  if (length(unseen) && !is.matrix(column)) {
    values <- if (is.factor(cleaned)) as.character(cleaned[unseen]) else cleaned[unseen]
    if (is.factor(column) && !all(values %in% levels(column))) {
      column <- factor(column, union(levels(cleaned), levels(column)))
    }
    column[rows[unseen]] <- values
  }
  column
}
