# The planned visits.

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
  visits <- snap_to_grid(panel$time, sorted)
  off <- visits$off
  if (length(off)) {
    abort(
      "`", panel$time_name, "` is ", time_label(panel, off[1L]), in_row(panel$row[off[1L]]),
      ", which is not in `schedule` (", counted(length(off), "such row"), "). Add it to ",
      "`schedule`, move the row to a planned visit, or use `schedule = FALSE` for irregular times."
    )
  }
  list(schedule = sorted, visit = visits$at, planned = schedule[order(times)])
}

#' Snap values to the nearest times of a grid
#' @param values Numeric vector.
#' @param times Sorted numeric vector: the grid.
#' @param slack Number: how far from its time a value may lie.
#' @return A list: each value's position `at`, and which values are `off` the grid. A missing value
#'   has no position, and is not off.
#' @noRd
snap_to_grid <- function(values, times, slack = time_tolerance * diff(range(times))) {
  at <- findInterval(values, c(-Inf, times[-1L] - diff(times) / 2))
  list(at = at, off = which(abs(values - times[at]) > slack))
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
