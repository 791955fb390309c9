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

#' The columns that an expression reads, as a list
#' @param expression Language object.
#' @param data Data frame, or a list of columns.
#' @noRd
columns_in <- function(expression, data) .subset(data, names(data) %in% all.vars(expression))

#' Which rows lack a value in any of some columns
#' @param columns List of vectors or matrices.
#' @noRd
lacks_any <- function(columns) Reduce(`|`, lapply(columns, missing_rows), FALSE)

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
  if (anyNA(values)) group[missing_rows(values)] <- NA
  first_in_groups(group, groups)
}

#' `match(seq_len(groups), group)`, which would hash every row
#' @inheritParams first_known
#' @noRd
first_in_groups <- function(group, groups) {
  engine("first_in_groups", list(group = as.integer(group), groups = groups))
}

#' Values on a panel's rows, put on the rows of the user's data
#' @param values Vector or matrix.
#' @inheritParams first_rows
#' @noRd
in_user_order <- function(values, panel) {
  take_rows(values, first_in_groups(panel$row, panel$accounting$rows))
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
  visits <- if (anyNA(response$values)) panel$visit[!is.na(response$values)] else panel$visit
  tabulate(visits, length(panel$schedule))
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
#' @param columns List of vectors or matrices. The same text in two encodings counts as two values.
#' @param rows Integer: their length.
#' @return A list of each row's `group`, and each group's `first` row.
#' @noRd
distinct_rows <- function(columns, rows = NROW(columns[[1L]])) {
  logical <- are(columns, is.logical)
  columns[logical] <- lapply(columns[logical], `+`, 0L)
  engine("distinct_rows", list(columns = columns, rows = rows))
}

#' Codes from one as a factor, for `split()`; `factor()` would go by way of text
#' @param codes Integer vector.
#' @param count Integer: the number of levels.
#' @noRd
as_codes <- function(codes, count) {
  structure(codes, levels = as.character(seq_len(count)), class = "factor")
}
