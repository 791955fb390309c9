# Times, visits, ids and other values as text.

#' The time of some rows as the user wrote it
#' @inheritParams with_schedule
#' @param at Integer vector: rows of the panel.
#' @param ... Handed to [format_values()].
#' @noRd
time_label <- function(panel, at, ...) {
  format_values(.subset2(panel$data, panel$time_name)[at], ...)
}

#' The name of each scheduled visit, as the user wrote it
#' @param panel List from [new_panel()], with a schedule.
#' @noRd
visit_labels <- function(panel) {
  at <- first_in_groups(panel$visit, length(panel$schedule))
  labels <- time_label(panel, at)
  unattended <- if (is.null(panel$planned)) panel$schedule else panel$planned
  labels[is.na(at)] <- format_values(unattended[is.na(at)])
  labels
}

#' Subjects' ids as text
#' @param panel List from [new_panel()].
#' @param subjects Integer vector.
#' @noRd
id_labels <- function(panel, subjects = seq_along(panel$ids)) {
  format_values(panel$ids[subjects], 16L)
}

#' Values as text, without padding or exponents
#' @param values Vector.
#' @param digits Integer: significant digits of numbers.
#' @noRd
format_values <- function(values, digits = 7L) {
  if (is.double(values) && !is.object(values)) {
    return(formatC(values, digits = digits, format = "fg", width = 1L))
  }
  if (inherits(values, "difftime")) format(values, trim = TRUE) else as.character(values)
}
