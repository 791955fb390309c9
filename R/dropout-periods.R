# Tables and plots go by visit. Irregular times, and long schedules, are cut into periods for them.

most_listed_visits <- 20L

#' Does each scheduled visit get its own intercept and its own line in a table?
#' @param panel List from `new_panel()`.
#' @noRd
has_listed_visits <- function(panel) {
  !is.null(panel$schedule) && length(panel$schedule) <= most_listed_visits
}

#' The visits, or else up to six periods of time that hold about equally many rows
#' @inheritParams has_listed_visits
#' @param rows Integer vector: the rows to place.
#' @return A list: each row's `index`, and each period's `label` and central `time`.
#' @noRd
time_periods <- function(panel, rows) {
  if (has_listed_visits(panel)) {
    return(list(index = panel$visit[rows], label = visit_labels(panel), time = panel$schedule))
  }
  rows_in_time <- rows[order(panel$time[rows])]
  sorted <- panel$time[rows_in_time]
  starts <- unique(sorted[floor(length(rows) * 0:5 / 6) + 1])
  ends <- findInterval(c(starts[-1L], Inf), sorted, left.open = TRUE)
  firsts <- match(starts, sorted)
  column <- .subset2(panel$data, panel$time_name)
  label <- function(at) format_values(column[rows_in_time[at]], 3L)
  list(
    index = findInterval(panel$time[rows], starts), label = paste(label(firsts), "to", label(ends)),
    time = sorted[(firsts + ends) %/% 2L]
  )
}
