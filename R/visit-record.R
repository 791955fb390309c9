# Who came when, and who could have: the data of visit_test(), visit_fit() and plot_visits().

#' The visits of a panel, with each subject's window
#'
#' A visit is a row with an outcome.
#' @inheritParams visit_test
#' @return A list: the `panel`; by visit, its panel `row`, `subject`, `time` and `scheduled`; by
#'   subject, `start`, `end`, `count` (of visits) and `eligible`; the grid `times` or `NULL`; the
#'   `range` of all times; `listed` (is everyone eligible known?); and `entries`, the number of
#'   visits that were taken as scheduled because they open follow-up.
#' @noRd
visit_record <- function(formula, data, family, id, time, times, follow_up, scheduled, subjects,
                         visits) {
  if (missing(formula) || missing(data)) abort("`formula` and `data` must both be given.")
  if (is.data.frame(data)) check_column_name(scheduled, "scheduled", data)
  check_visit_formula(visits)
  panel <- new_panel(formula, data,
    family = family, id = id, time = time, schedule = FALSE, follow_up = follow_up,
    keep = list(visits, scheduled), strict = TRUE
  )
  require_time(panel, "place the visits")
  if (is.null(times) && !is.null(panel$level_times)) times <- panel$level_times
  row <- which(!is.na(panel$outcome$values))
  record <- list(
    panel = panel, row = row, subject = panel$subject[row], time = panel$time[row],
    scheduled = scheduled_visits(panel, scheduled, row),
    times = if (!is.null(times)) grid_times(times, panel), listed = !is.null(subjects)
  )
  if (!is.null(times)) record$time <- times_on_grid(record)
  refuse_same_time(record)
  record$count <- tabulate(record$subject, length(panel$sizes))
  record$eligible <- record$count > 0L | record$listed
  with_entry_visits(with_windows(record))
}

#' @inheritParams visit_test
#' @noRd
check_visit_formula <- function(visits) {
  if (!is.null(visits) && (!inherits(visits, "formula") || length(visits) != 2L)) {
    abort("`visits` must be a one-sided formula, such as `~ time + age`.")
  }
}

#' Which visits were scheduled
#' @param panel List from [new_panel()].
#' @param name String: the user's column, or `NULL`.
#' @param row Integer vector: the panel's rows that are visits.
#' @noRd
scheduled_visits <- function(panel, name, row) {
  if (is.null(name)) {
    return(logical(length(row)))
  }
  flags <- panel$data[[name]][row]
  odd <- which(is.factor(flags) | !flags %in% 0:1)[1L]
  if (!is.na(odd)) {
    abort(
      "`", name, "` must say whether each visit was scheduled, as TRUE or FALSE, but it is ",
      format_values(flags[odd]), in_row(panel$row[row[odd]]), "."
    )
  }
  flags == 1
}

#' The visits' times as they stand in the grid
#' @param record List: a record under construction.
#' @noRd
times_on_grid <- function(record) {
  visits <- snap_to_grid(record$time, record$times, rounding_slack(record$times))
  if (length(visits$off)) {
    panel <- record$panel
    row <- record$row[visits$off[1L]]
    abort(
      "`", panel$time_name, "` is ", time_label(panel, row), in_row(panel$row[row]), ", which is ",
      "not in `times`. List every possible visit, or leave `times` out for continuous time."
    )
  }
  record$times[visits$at]
}

#' @inheritParams times_on_grid
#' @noRd
refuse_same_time <- function(record) {
  at <- which(diff(record$subject) == 0L & diff(record$time) == 0)[1L]
  if (!is.na(at)) {
    panel <- record$panel
    rows <- sort(panel$row[record$row[at + 0:1]])
    abort(
      "Subject ", id_labels(panel, record$subject[at]), " of `", panel$id_name, "` has two rows ",
      "where `", panel$time_name, "` is ", time_label(panel, record$row[at]), ": rows ", rows[1L],
      " and ", rows[2L], ". Keep one row per visit."
    )
  }
}

#' The lines of a printout that account for subjects, visits and windows
#' @inheritParams check_windows
#' @noRd
describe_record <- function(record) {
  panel <- record$panel
  c(
    describe_rows(panel), describe_visits(record), describe_windows(record),
    if (record$listed) paste0("Never came: ", counted(sum(record$count == 0L), "subject"), "."),
    describe_columns(panel), panel_doubts(panel)
  )
}

#' @inheritParams check_windows
#' @noRd
describe_visits <- function(record) {
  unseen <- length(record$panel$row) - length(record$row)
  scheduled <- sum(record$scheduled)
  paste0(
    "Outcome: ", describe_family(record$panel$outcome), ", seen at ",
    counted(length(record$row), "visit"),
    if (scheduled > 0L) paste0(", of which ", counted(scheduled, "was", "were"), " scheduled"),
    if (unseen > 0L) paste0("; ", counted(unseen, "row"), " without it did not count as a visit"),
    ".",
    if (record$entries > 0L) " Visits at the start of follow-up were taken as scheduled."
  )
}

#' @inheritParams check_windows
#' @noRd
describe_windows <- function(record) {
  panel <- record$panel
  range <- paste(format_values(axis_time(record$range, panel), 6L), collapse = " to ")
  paste0(
    "Time: `", panel$time_name, "`, ",
    if (is.null(record$times)) "continuous" else counted(length(record$times), "possible visit"),
    if (is.null(panel$follow_up)) {
      paste("; everyone is taken to be followed from", range)
    } else {
      paste0("; follow-up as in ", quoted(panel$follow_up_names), ", within ", range)
    },
    "."
  )
}
