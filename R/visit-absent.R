# Those who were eligible and never came, who are known only from the user's `subjects`.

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
  covariates <- absent_covariates(absent, timetable)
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
  refuse_hidden_subjects(panel, setdiff(labels, known))
  rows <- intersect(order(id), which(!labels %in% known))
  structure(as_table(lapply(subjects, take_rows, rows), length(rows)), rows = rows)
}

#' Fail if someone who came, but was left out for a missing covariate, would count as absent
#'
#' Dropping only these would leave too large a share of subjects who never came.
#' @inheritParams scheduled_visits
#' @param absent Character vector: the listed ids that the panel does not have.
#' @noRd
refuse_hidden_subjects <- function(panel, absent) {
  hidden <- panel$accounting$hidden
  labels <- format_values(hidden$id, 16L)
  at <- which(labels %in% absent)[1L]
  if (!is.na(at)) {
    name <- hidden$name[at]
    abort(
      "The covariate `", name, "` is missing", in_row(hidden$row[at]), ", which has an outcome: ",
      "left out, subject ", labels[at], " would pass for one who never came. Fill `", name,
      "` in, or remove from `subjects` everyone who lacks it, whether or not they came."
    )
  }
}

#' The timetable's rows for those who never came
#' @param absent Data frame from [absent_subjects()].
#' @inheritParams with_subjects
#' @noRd
absent_covariates <- function(absent, timetable) {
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
#' @inheritParams scheduled_visits
#' @noRd
absent_windows <- function(absent, panel) {
  columns <- find_columns(absent, as.character(panel$follow_up_names), list(), "subjects")
  limits <- Map(function(column, name) {
    as_panel_time(follow_up_column(column, name), panel, name)
  }, columns, names(columns))
  open <- rep(NA_real_, nrow(absent))
  setNames(utils::tail(c(list(open, open), limits), 2L), c("start", "end"))
}
