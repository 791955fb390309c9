# Taking, finding and counting rows. A panel's rows are sorted by subject, then time.

#' Some rows of a column
#' @param column Vector, matrix or `NULL`.
#' @param rows Integer vector; `NA` gives a missing value.
#' @noRd
take_rows <- function(column, rows) {
  if (is.matrix(column)) column[rows, , drop = FALSE] else column[rows]
}

#' Which rows of a column are missing
#' @inheritParams take_rows
#' @noRd
missing_rows <- function(column) {
  if (is.matrix(column)) rowSums(is.na(column)) > 0 else is.na(column)
}

#' Each subject's first row
#' @param panel List from [new_panel()].
#' @noRd
first_rows <- function(panel) cumsum(panel$sizes) - panel$sizes + 1L

#' For each group, its first row with a value (`NA` if it has none)
#' @param values Vector or matrix.
#' @param group Integer vector: each row's group.
#' @param groups Integer: their number.
#' @noRd
first_known <- function(values, group, groups) {
  known <- rev(which(!missing_rows(values)))
  replace(rep(NA_integer_, groups), group[known], known)
}

#' Values on a panel's rows, put on the rows of the user's data
#' @param values Vector or matrix.
#' @inheritParams first_rows
#' @noRd
in_user_order <- function(values, panel) {
  take_rows(values, match(seq_len(panel$accounting$rows), panel$row))
}

#' Which rows come after their subject's last observed outcome
#' @param panel List from [complete_panel()].
#' @param seen Integer vector: the rows that have an outcome.
#' @noRd
after_dropout <- function(panel, seen = which(!is.na(panel$outcome$values))) {
  last <- replace(integer(length(panel$sizes)), panel$subject[seen], seen)
  seq_along(panel$subject) > last[panel$subject]
}

#' The number of subjects in whom a response was seen, at each visit
#' @param response List from [new_response()].
#' @inheritParams after_dropout
#' @noRd
seen_by_visit <- function(response, panel) {
  tabulate(panel$visit[!is.na(response$values)], length(panel$schedule))
}

#' How often each subject has a response
#' @param response List with `values`.
#' @inheritParams first_rows
#' @noRd
seen_counts <- function(response, panel) {
  if (!anyNA(response$values)) {
    return(panel$sizes)
  }
  panel$sizes - tabulate(panel$subject[which(is.na(response$values))], length(panel$sizes))
}

#' The number of rows that have both of two responses
#' @param first,second Lists with `values`.
#' @noRd
seen_together <- function(first, second) {
  length(first$values) - sum(is.na(first$values + second$values))
}

#' Number the distinct rows of some columns, in the order in which they first appear
#' @param columns List of vectors or matrices.
#' @param rows Integer: their length.
#' @noRd
distinct_rows <- function(columns, rows) {
  group <- rep(1L, rows)
  for (column in columns) {
    for (values in if (is.matrix(column)) asplit(column, 2L) else list(unclass(column))) {
      key <- group + as.double(rows) * match(values, values)
      group <- match(key, unique(key))
    }
  }
  group
}

#' Codes from one as a factor, for `split()`; `factor()` would go by way of text
#' @param codes Integer vector.
#' @param count Integer: the number of levels.
#' @noRd
as_codes <- function(codes, count) {
  structure(codes, levels = as.character(seq_len(count)), class = "factor")
}
