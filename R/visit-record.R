# Who came when, and who could have: the data of visit_test(), visit_fit() and plot_visits().

#' The visits of a panel, with each subject's window
#'
#' A visit is a row with an outcome. The panel's subjects come first, and then those who stand only
#' in `subjects`.
#' @inheritParams visit_test
#' @return A list: the `panel`; by visit, its panel `row`, `subject`, `time` and `scheduled`; by
#'   subject, `start`, `end`, `count` (of visits) and `eligible`; the grid `times` or `NULL`; the
#'   `timetable`; `listed` (is everyone eligible known?); and `notes` for the printout.
#' @noRd
visit_record <- function(formula, data, family, id, time, times, follow_up, scheduled, subjects,
                         visits) {
  if (missing(formula) || missing(data)) abort("`formula` and `data` must both be given.")
  if (is.data.frame(data)) check_column_name(scheduled, "scheduled", data)
  if (!is.null(visits) && (!inherits(visits, "formula") || length(visits) != 2L)) {
    abort("`visits` must be a one-sided formula, such as `~ time + age`.")
  }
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
  at <- grid_position(record$time, record$times)
  if (anyNA(at)) {
    panel <- record$panel
    row <- record$row[which.max(is.na(at))]
    abort(
      "`", panel$time_name, "` is ", time_label(panel, row), in_row(panel$row[row]), ", which is ",
      "not in `times`. List every possible visit, or leave `times` out for continuous time."
    )
  }
  record$times[at]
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

#' Add the `timetable`, and the subjects who stand only in the user's list
#' @inheritParams check_windows
#' @param timetable List from [new_timetable()].
#' @param subjects What the user passed.
#' @noRd
with_subjects <- function(record, timetable, subjects) {
  record$timetable <- timetable
  if (is.null(subjects)) {
    return(record)
  }
  absent <- absent_subjects(subjects, record$panel)
  count <- nrow(absent)
  covariates <- absent_covariates(absent, timetable, record$panel)
  record$timetable$table <- rbind(timetable$table, covariates)
  windows <- closed_windows(absent_windows(absent, record$panel), record$range)
  record$start <- c(record$start, windows$start)
  record$end <- c(record$end, windows$end)
  record$count <- c(record$count, integer(count))
  record$eligible <- c(record$eligible, rep(TRUE, count))
  record
}

#' The rows of `subjects` that the panel does not have, in the order of their ids
#' @inheritParams with_subjects
#' @inheritParams scheduled_visits
#' @noRd
absent_subjects <- function(subjects, panel) {
  name <- panel$id_name
  if (is.atomic(subjects) && is.null(dim(subjects))) {
    subjects <- as_table(setNames(list(subjects), name))
  }
  if (!is.data.frame(subjects)) abort("`subjects` must be a data frame with a row per subject.")
  id <- clean_id(find_columns(subjects, name, list(), "subjects")[[1L]], name)
  labels <- format_values(id, 16L)
  if (anyNA(id) || anyDuplicated(labels)) {
    at <- which.max(is.na(id) | duplicated(labels))
    abort("`", name, "` is missing or repeated", in_row(at), " of `subjects`. List everyone once.")
  }
  known <- id_labels(panel)
  if (!all(known %in% labels)) {
    abort(
      "`subjects` must list everyone eligible, but it lacks `", name, "` ",
      quoted(setdiff(known, labels), 3L, ""), "."
    )
  }
  rows <- intersect(order(id), which(!labels %in% known))
  structure(as_table(lapply(subjects, take_rows, rows), length(rows)), rows = rows)
}

#' The timetable's rows for those who never came
#' @param absent Data frame from [absent_subjects()].
#' @inheritParams with_subjects
#' @inheritParams scheduled_visits
#' @noRd
absent_covariates <- function(absent, timetable, panel) {
  columns <- lapply(names(timetable$table), function(name) {
    known <- timetable$table[[name]]
    if (name %in% names(timetable$slopes)) {
      if (any(known != known[1L])) {
        abort("`", name, "` is unknown for those who never came. Use its baseline value instead.")
      }
      return(known[rep(1L, nrow(absent))])
    }
    column <- clean_like(find_columns(absent, name, list(), "subjects")[[1L]], known, name)
    if (anyNA(column)) {
      at <- attr(absent, "rows")[which.max(missing_rows(column))]
      abort("`", name, "` is missing", in_row(at), " of `subjects`. Fill it in, or remove the row.")
    }
    column
  })
  as_table(setNames(columns, names(timetable$table)), nrow(absent))
}

#' The `start` and `end` of those who never came, not finite where open
#' @inheritParams absent_covariates
#' @noRd
absent_windows <- function(absent, panel) {
  columns <- find_columns(absent, as.character(panel$follow_up_names), list(), "subjects")
  limits <- Map(function(column, name) {
    as_panel_time(follow_up_column(column, name), panel, name)
  }, columns, names(columns))
  open <- rep(NA_real_, nrow(absent))
  setNames(utils::tail(c(list(open, open), limits), 2L), c("start", "end"))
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
