# The window in which each subject could have come, and the checks that the data agree with it.

#' Add each subject's `start` and `end`, and the `range` that closes open windows
#' @inheritParams times_on_grid
#' @noRd
with_windows <- function(record) {
  given <- record$panel$follow_up
  limits <- c(record$time, record$times, unlist(given, use.names = FALSE))
  record$range <- range(limits, finite = TRUE)
  if (record$range[1L] == record$range[2L]) abort("All visits are at one time.")
  open <- rep(Inf, length(record$count))
  if (is.null(given)) given <- list(start = -open, end = open)
  c(record, closed_windows(given, record$range))
}

#' @param windows List of `start` and `end`, infinite where open.
#' @param range Numeric vector: the first and the last time.
#' @noRd
closed_windows <- function(windows, range) {
  list(
    start = replace(windows$start, !is.finite(windows$start), range[1L]),
    end = replace(windows$end, !is.finite(windows$end), range[2L])
  )
}

#' Take the visits that open follow-up as scheduled
#'
#' They are entry visits if nearly everyone has one, or far more than at any other time.
#' @inheritParams times_on_grid
#' @noRd
with_entry_visits <- function(record) {
  elapsed <- record$time - record$start[record$subject]
  opening <- elapsed <= time_tolerance * diff(record$range)
  later <- elapsed[!opening & !record$scheduled]
  elsewhere <- max(tabulate(match(later, later)), 1L)
  entry <- sum(opening) >= 0.9 * sum(record$count > 0L) || sum(opening) >= 3L * elsewhere + 10L
  # In continuous time a window of no length holds no other kind of visit.
  entry <- opening & (entry | (is.null(record$times) & record$start == record$end)[record$subject])
  record$entries <- sum(entry & !record$scheduled)
  record$scheduled <- record$scheduled | entry
  record
}

#' Fail if the windows cannot be the times at which subjects could have come
#' @param record List from [visit_record()].
#' @noRd
check_windows <- function(record) {
  if (all(record$scheduled)) abort("Every visit is scheduled, so there is no process to model.")
  if (is.null(record$panel$follow_up)) {
    refuse_ended_schedules(record)
    return(refuse_common_window(record))
  }
  last <- !duplicated(record$subject, fromLast = TRUE) & !record$scheduled
  end <- record$end[record$subject[last]]
  closing <- end - record$time[last] <= time_tolerance * diff(record$range)
  frequent <- !is.null(record$times) && sum(!record$scheduled) >
    0.5 * (sum(findInterval(record$end[record$count > 0L], record$times)) - sum(record$scheduled))
  if (length(unique(end)) > 1L && mean(closing) > 0.9 && !frequent) {
    abort(
      quoted(utils::tail(record$panel$follow_up_names, 1L)), " ends follow-up at each subject's ",
      "last visit. Give the time up to which they could have come: death, moving away, or the ",
      "close of the records."
    )
  }
}

#' Fail if over a fifth of the subjects with scheduled visits miss the last two or more
#' @inheritParams check_windows
#' @noRd
refuse_ended_schedules <- function(record) {
  subject <- record$subject[record$scheduled]
  time <- record$time[record$scheduled]
  gaps <- diff(time)[diff(subject) == 0L]
  last <- record$time[!duplicated(record$subject, fromLast = TRUE) & record$subject %in% subject]
  if (length(gaps) && mean(last < max(time) - 1.5 * median(gaps)) > 0.2) {
    abort(
      "Many subjects' scheduled visits stop long before the last time in `",
      record$panel$time_name, "`, so they do not share one window, and the window decides the ",
      "answer. Give `follow_up`: the column that ends each subject's follow-up."
    )
  }
}

#' Fail if subjects stop, or start, coming in a way that a common window rules out
#'
#' On the scale of the ranks of all times, and under any smooth rate, the silence after a subject's
#' last visit is about as long as the gap before it. Its share of the two then has a mean of one
#' half, and a deviation of at most 0.29. The same holds before the first visit.
#' @inheritParams check_windows
#' @noRd
refuse_common_window <- function(record) {
  count <- rle(record$subject[!record$scheduled])$lengths
  place <- (rank(record$time[!record$scheduled]) - 0.5) / sum(count)
  last <- cumsum(count)[count > 1L]
  first <- last - count[count > 1L] + 1L
  shares <- list(
    "stop coming long before the last" = (1 - place[last]) / (1 - place[last - 1L]),
    "first come long after the first" = place[first] / place[first + 1L]
  )
  for (what in names(shares)) {
    if (length(last) && mean(shares[[what]]) > 0.56 + 3 * 0.29 / sqrt(length(last))) {
      abort(
        "Many subjects ", what, " time in `", record$panel$time_name, "`, so they do not share ",
        "one window, and the window decides the answer. Give `follow_up`: the column that ends ",
        "each subject's follow-up, or two columns for its start and end."
      )
    }
  }
}
