# Covariates at times without a visit. A timetable holds what determines them:
# * `table`: a row per subject, with the constant columns (`NA` only if none of the subject's rows
#   has a value) and, for each of `slopes`, its value at time zero;
# * `slopes`: named numbers, for columns that advance with time, as age does;
# * `curves`: named lists of `time` and `value`, for columns that time alone determines;
# * `unknown`: the names of the columns that are known only at the visits.

#' What a panel tells of its columns between the visits
#' @param panel List from [new_panel()], with a time.
#' @param names Character vector: the columns wanted; names of constants are ignored.
#' @param measured Character vector: columns that are `unknown` however they look.
#' @noRd
new_timetable <- function(panel, names, measured = character()) {
  names <- intersect(c(panel$time_name, names), names(panel$data))
  measured <- setdiff(intersect(measured, names(panel$data)), c(panel$time_name, panel$covariates))
  first <- first_rows(panel)
  subjects <- length(first)
  timetable <- list(table = list(), slopes = list(), curves = list(), unknown = measured)
  for (name in setdiff(names, measured)) {
    column <- panel$data[[name]]
    if (name != panel$time_name && !panel$varies[[name]]) {
      timetable$table[[name]] <- take_rows(column, first_known(column, panel$subject, subjects))
    } else if (!is.null(line <- line_in_time(column, panel, first))) {
      timetable$table[[name]] <- line$origin
      timetable$slopes[[name]] <- line$slope
    } else if (!is.null(curve <- curve_in_time(column, panel$time))) {
      timetable$curves[[name]] <- curve
    } else {
      timetable$unknown <- c(timetable$unknown, name)
    }
  }
  timetable$table <- as_table(timetable$table, subjects)
  timetable
}

#' A column's common `slope` in time and each subject's `origin`, or `NULL` if it has none
#'
#' Rounding is allowed for: the line may miss by 1% of its rise over all times.
#' @param column Cleaned column.
#' @inheritParams new_timetable
#' @param first Integer vector: each subject's first row.
#' @noRd
line_in_time <- function(column, panel, first) {
  if (!is_quantity(column) || anyNA(column)) {
    return(NULL)
  }
  values <- as.double(unclass(column))
  # First one line for all subjects, then one through each subject's first row.
  for (anchor in list(rep(1L, length(first)), first)) {
    elapsed <- panel$time - panel$time[anchor][panel$subject]
    change <- values - values[anchor][panel$subject]
    slope <- sum(elapsed * change) / sum(elapsed^2)
    if (isTRUE(max(abs(change - slope * elapsed)) <= 0.01 * abs(slope) * diff(range(elapsed)))) {
      origin <- values[anchor] - slope * panel$time[anchor]
      mostattributes(origin) <- attributes(column[first])
      return(list(origin = origin, slope = slope))
    }
  }
  NULL
}

#' A column as a function of time alone, or `NULL`
#'
#' Where few times are shared any column looks like one, so it must then be monotone.
#' @inheritParams line_in_time
#' @param time Numeric vector.
#' @noRd
curve_in_time <- function(column, time) {
  if (is.matrix(column) || anyNA(column)) {
    return(NULL)
  }
  times <- sort(unique(time))
  value <- column[match(times, time)]
  steps <- diff(as.double(unclass(value)))
  credible <- length(time) >= 3L * length(times) || all(steps >= 0) || all(steps <= 0)
  if (credible && all(column == value[match(time, times)])) list(time = times, value = value)
}

#' The known columns at given times
#' @param timetable List from [new_timetable()].
#' @param subject Integer vector: rows of its table.
#' @param time Numeric vector of the same length.
#' @return A data frame.
#' @noRd
timetable_at <- function(timetable, subject, time) {
  columns <- lapply(timetable$table, take_rows, subject)
  for (name in names(timetable$slopes)) {
    columns[[name]] <- columns[[name]] + timetable$slopes[[name]] * time
  }
  for (name in names(timetable$curves)) {
    curve <- timetable$curves[[name]]
    columns[[name]] <- if (is.numeric(curve$value) && is.null(few_values(curve$value, 2L))) {
      approx(curve$time, curve$value, time, rule = 2L)$y
    } else {
      slack <- time_tolerance * diff(range(curve$time))
      curve$value[pmax(findInterval(time + slack, curve$time), 1L)]
    }
  }
  as_table(columns, length(time))
}
