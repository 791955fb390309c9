# The planned visits, and each subject's window of follow-up.

most_default_visits <- 100L

# Times closer than this share of their range are one visit: 0.1 + 0.2 is 0.3.
time_tolerance <- 1e-8

#' Add `schedule` and `visit` to a panel that has a time
#' @param panel List: a panel under construction.
#' @param schedule The user's argument: planned times, `FALSE` for none, or `NULL` to detect them.
#' @param strict Logical: are two rows for one visit an error even where they are common?
#' @noRd
with_schedule <- function(panel, schedule, strict) {
  if (isFALSE(schedule)) {
    return(panel)
  }
  found <- if (is.null(schedule)) shared_times(panel) else planned_times(panel, schedule)
  if (is.null(found)) {
    return(panel)
  }
  again <- if (!isFALSE(found$repeated)) {
    which(diff(found$visit) == 0L & diff(panel$subject) == 0L) + 1L
  }
  if (length(again)) {
    if (strict || !are_replicates(panel, again)) refuse_repeated_visit(panel, again[1L])
    panel$accounting$repeated <- length(again)
    return(panel)
  }
  panel$schedule <- found$schedule
  panel$visit <- found$visit
  panel$planned <- found$planned
  panel
}

#' Are repeated visits there by design? A few are a slip, and so are exact copies.
#' @inheritParams with_schedule
#' @param again Integer vector: the rows that repeat the visit before them.
#' @noRd
are_replicates <- function(panel, again) {
  copied <- function(column) identical(take_rows(column, again), take_rows(column, again - 1L))
  length(again) >= 0.1 * length(panel$row) && !all(are(panel$data, copied))
}

#' The `schedule` that subjects share and each row's `visit`, or `NULL` if times are irregular
#' @inheritParams with_schedule
#' @noRd
shared_times <- function(panel) {
  labelled <- !is.null(panel$level_times)
  engine("find_visits", list(
    time = panel$time, sizes = panel$sizes, labelled = labelled, tolerance = time_tolerance,
    most = if (labelled) length(panel$level_times) else most_default_visits
  ))
}

#' The sorted distinct values of a vector, or `NULL` if there are too many
#' @param values Numeric vector; `NA` is ignored.
#' @param most Integer.
#' @noRd
few_values <- function(values, most) {
  engine("few_values", list(values = as.double(values), most = most))
}

#' The user's `schedule`, each row's `visit`, and the visits as they were given (`planned`)
#' @inheritParams with_schedule
#' @noRd
planned_times <- function(panel, schedule) {
  valid <- is.atomic(schedule) && !is.logical(schedule) && length(schedule) > 0L
  times <- if (valid) as_panel_time(schedule, panel, "schedule")
  if (!valid || !all(is.finite(times)) || anyDuplicated(times)) {
    abort("`schedule` must hold the planned values of `", panel$time_name, "`, each once.")
  }
  sorted <- sort(times)
  visit <- findInterval(panel$time, c(-Inf, sorted[-1L] - diff(sorted) / 2))
  off <- which(abs(panel$time - sorted[visit]) > time_tolerance * diff(range(sorted)))
  if (length(off)) {
    abort(
      "`", panel$time_name, "` is ", time_label(panel, off[1L]), in_row(panel$row[off[1L]]),
      ", which is not in `schedule` (", counted(length(off), "such row"), "). Add it to ",
      "`schedule`, move the row to a planned visit, or use `schedule = FALSE` for irregular times."
    )
  }
  list(schedule = sorted, visit = visit, planned = schedule[order(times)])
}

#' @inheritParams with_schedule
#' @param at Integer: the panel's row that repeats the one before it.
#' @noRd
refuse_repeated_visit <- function(panel, at) {
  rows <- sort(panel$row[at - 1:0])
  abort(
    "Subject ", id_labels(panel, panel$subject[at]), " of `", panel$id_name, "` has two rows for ",
    "the visit at which `", panel$time_name, "` is ", time_label(panel, at), ": rows ", rows[1L],
    " and ", rows[2L], ". Keep one row per subject and visit, or use `schedule = FALSE` if both ",
    "are real measurements."
  )
}

#' The time of some rows as the user wrote it
#' @inheritParams with_schedule
#' @param at Integer vector: rows of the panel.
#' @noRd
time_label <- function(panel, at) {
  format_values(.subset2(panel$data, panel$time_name)[at])
}

#' The name of each scheduled visit, as the user wrote it
#' @param panel List from [new_panel()], with a schedule.
#' @noRd
visit_labels <- function(panel) {
  at <- match(seq_along(panel$schedule), panel$visit)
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
  column <- plain_column(column, name, "code")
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

#' For each group, its first row with a value (`NA` if it has none)
#' @param values Vector or matrix.
#' @param group Integer vector: each row's group.
#' @param groups Integer: their number.
#' @noRd
first_known <- function(values, group, groups) {
  known <- rev(which(!missing_rows(values)))
  replace(rep(NA_integer_, groups), group[known], known)
}
