# Messages are pasted, never formatted, so that a `%` or a brace in a user's name stays text.

#' Signal an `auxlong_error`
#' @param ... Pieces of the message, each of length one.
#' @noRd
abort <- function(...) {
  stop(errorCondition(paste0(...), class = "auxlong_error"))
}

#' Signal an `auxlong_warning`
#' @param ... Pieces of the message, each of length one.
#' @noRd
warn <- function(...) {
  warning(warningCondition(paste0(...), class = "auxlong_warning"))
}

#' Names for a message: `a`, `b` and `c`
#' @param names Character vector.
#' @param most Integer: names past this many are only counted.
#' @param mark String put on both sides of each name.
#' @noRd
quoted <- function(names, most = 6L, mark = "`") {
  shown <- paste0(mark, utils::head(names, most), mark)
  if (length(names) > most) shown <- c(shown, paste(length(names) - most, "more"))
  last <- length(shown)
  if (last == 1L) shown else paste(paste(shown[-last], collapse = ", "), "and", shown[last])
}

#' A count with its noun: "1 subject", "1,200 subjects"
#' @param count Number.
#' @param one,many Strings: the singular and the plural.
#' @noRd
counted <- function(count, one, many = paste0(one, "s")) {
  paste(formatC(count, format = "d", big.mark = ","), if (count == 1) one else many)
}

#' Print a paragraph, wrapped to the console
#' @param ... Pieces of the text, each of length one.
#' @noRd
say <- function(...) {
  writeLines(strwrap(paste0(...), width = min(getOption("width"), 100L), exdent = 2L))
}
