# Named blocks of columns, bound into the one list that the engine takes.

#' Lists of columns as one, with zero for each value that does not exist
#' @param ... Named lists of columns.
#' @return A list: the unnamed columns `x`, their `labels`, and under each argument's name the
#'   numbers of its columns.
#' @noRd
bind_blocks <- function(...) {
  blocks <- list(...)
  columns <- do.call(c, unname(blocks))
  x <- unname(columns)
  incomplete <- are(x, anyNA)
  if (any(incomplete)) x[incomplete] <- zero_filled(x[incomplete])
  c(list(x = x, labels = names(columns)), by_block(seq_along(columns), blocks))
}

#' As `bind_blocks()`, but a column that is in several places is stored once, under its first name
#' @inheritParams bind_blocks
#' @noRd
bind_distinct_blocks <- function(...) {
  blocks <- list(...)
  columns <- do.call(c, unname(blocks))
  first <- first_copies(columns)
  distinct <- bind_blocks(all = columns[unique(first)])
  c(distinct[c("x", "labels")], by_block(match(first, unique(first)), blocks))
}

#' The columns' places, as a list with an element for each block
#' @param places Integer vector: one for each column of the blocks, in their order.
#' @param blocks Named list of lists of columns.
#' @noRd
by_block <- function(places, blocks) {
  split(places, rep(factor(names(blocks), names(blocks)), lengths(blocks)))
}

#' For each column, the first that equals it; `duplicated()` would read all of each
#' @param columns List of vectors.
#' @noRd
first_copies <- function(columns) {
  first_copy <- function(column) Position(function(other) identical(other, column), columns)
  vapply(columns, first_copy, 0L, USE.NAMES = FALSE)
}
