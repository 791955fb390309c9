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
#' @param rows Integer vector: the rows to place; by default all.
#' @return A list: each row's `index`, and each period's `label` and central `time`.
#' @noRd
time_periods <- function(panel, rows = seq_along(panel$time)) {
  if (has_listed_visits(panel)) {
    return(list(index = panel$visit[rows], label = visit_labels(panel), time = panel$schedule))
  }
  times <- panel$time[rows]
  starts <- unique(find_ranks(times, floor(length(rows) * 0:5 / 6) + 1))
  index <- findInterval(times, times[starts])
  ends <- cumsum(tabulate(index, length(starts)))
  middles <- (c(0L, ends[-length(ends)]) + 1L + ends) %/% 2L
  later <- matrix(find_ranks(times, rbind(middles, ends)), 2L)
  label <- function(at) time_label(panel, rows[at], 3L)
  labels <- paste(label(starts), "to", label(later[2L, ]))
  list(index = index, label = labels, time = times[later[1L, ]])
}

#' Each row's visit, or else its period if times are irregular; see `time_periods()`
#' @inheritParams has_listed_visits
#' @param periods List from `time_periods()`.
#' @noRd
visit_periods <- function(panel, periods = time_periods(panel)) {
  if (!is.null(panel$schedule)) {
    periods <- list(index = panel$visit, label = visit_labels(panel), time = panel$schedule)
  }
  periods$label <- make.unique(sub("^(.*) to \\1$", "\\1", periods$label, perl = TRUE))
  periods
}

#' Where the values of the given ranks first stand
#' @param values Double vector without `NA`.
#' @param ranks Numeric vector, rising.
#' @noRd
find_ranks <- function(values, ranks) {
  engine("find_ranks", list(values = values, ranks = as.integer(ranks)))
}
