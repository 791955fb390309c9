# Each subject's window of follow-up.

#' Add `follow_up`, each subject's `start` and `end`, and leave out the missed visits outside it
#'
#' A missing start or end is no limit: those who are alive have no date of death.
#' @inheritParams with_schedule
#' @param columns Named list: the end column, or the start and the end, in the user's row order.
#' @param seen Logical vector: the panel's rows that have an outcome.
#' @noRd
with_follow_up <- function(panel, columns, seen) {
  require_time(panel, "place `follow_up`")
  limit <- function(at, open) {
    name <- names(columns)[at]
    limits <- per_subject(as_panel_time(columns[[at]][panel$row], panel, name), panel, name)
    replace(limits, is.na(limits), open)
  }
  start <- if (length(columns) == 2L) limit(1L, -Inf) else rep(-Inf, length(panel$sizes))
  panel$follow_up <- list(start = start, end = limit(length(columns), Inf))
  panel$follow_up_names <- names(columns)
  outside <- !in_follow_up(panel, panel$subject, panel$time)
  at <- which(outside & seen)[1L]
  if (!is.na(at)) {
    abort(
      "There is an outcome", in_row(panel$row[at]), ", where `", panel$time_name, "` is ",
      time_label(panel, at), ", outside the follow-up given by ", quoted(names(columns)), ". Give ",
      "`follow_up` on the scale of `", panel$time_name, "`, and remove rows that lie outside it."
    )
  }
  leave_out(panel, outside, "outside follow-up")
}

#' A column of `follow_up` in plain form; unlike other columns it may be infinite
#' @inheritParams clean_column
#' @noRd
follow_up_column <- function(column, name) {
  column <- plain_column(column, "code")
  if (is.double(column)) column else clean_column(column, name, "code")
}

#' Is each subject under follow-up at the given time? Both limits are inside.
#' @param panel List from [new_panel()].
#' @param subject Integer vector.
#' @param time Numeric vector of the same length.
#' @noRd
in_follow_up <- function(panel, subject, time) {
  if (is.null(panel$follow_up)) {
    return(rep(TRUE, length(subject)))
  }
  slack <- time_tolerance * diff(range(panel$time))
  time >= panel$follow_up$start[subject] - slack & time <= panel$follow_up$end[subject] + slack
}

#' The one value that each subject has in a column; it may stand on only some of the rows
#' @param values Vector over the panel's rows.
#' @inheritParams with_schedule
#' @param name String: the column's name.
#' @noRd
per_subject <- function(values, panel, name) {
  result <- values[first_known(values, panel$subject, length(panel$sizes))]
  at <- which(values != result[panel$subject])[1L]
  if (!is.na(at)) {
    abort(
      "`", name, "` changes within subject ", id_labels(panel, panel$subject[at]),
      in_row(panel$row[at]), ". Give each subject one value."
    )
  }
  result
}
