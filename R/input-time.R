# Time as a number: dates, durations and visit labels.

days_per_unit <- c(
  h = 1 / 24, hr = 1 / 24, hour = 1 / 24, d = 1, day = 1, w = 7, wk = 7, week = 7,
  m = 30.4375, mo = 30.4375, month = 30.4375, y = 365.25, yr = 365.25, year = 365.25
)

# Visits that come before all numbered ones, in their order.
opening_visits <- c(screening = 1, baseline = 2, bl = 2, pre = 2, admission = 2)

# Visits that come after those, without spaces or hyphens.
later_visits <- c(
  "post", "followup", "final", "end", "endpoint", "endofstudy", "studyend", "endoftreatment",
  "discharge"
)

roman_numerals <- tolower(utils::as.roman(1:20))

#' The number in each visit label, with the words around it
#' @param labels Character vector.
#' @return A list of `number` (`NA` unless there is exactly one), `words`, and `opening`, the rank
#'   of a label such as "Baseline" (else `NA`).
#' @noRd
read_labels <- function(labels) {
  # REDCap ends each event's name with its arm.
  labels <- sub("_arm_[0-9]+$", "", tolower(trimws(labels)))
  labels <- sub("([0-9])(st|nd|rd|th)\\b", "\\1", labels)
  if (all(labels %in% roman_numerals)) labels <- as.character(match(labels, roman_numerals))
  pattern <- "^(.*?)((?:(?<![a-z])-)?[0-9]+(?:[.][0-9]+)?)([^0-9]*)$"
  single <- grepl(pattern, labels, perl = TRUE) &
    !grepl("[0-9]", sub(pattern, "\\1", labels, perl = TRUE))
  number <- rep(NA_real_, length(labels))
  number[single] <- as.numeric(sub(pattern, "\\2", labels[single], perl = TRUE))
  words <- gsub("[-0-9._ ]", "", labels)
  list(number = number, words = sub("s$", "", words), opening = unname(opening_visits[words]))
}

#' The times that visit labels stand for, `NA` where a label does not say
#'
#' Labels with the same words give their numbers, and labels in different units give days.
#' "Baseline" is 0, or one step before the first number. A lone "Follow-up" after it is 1.
#' @inheritParams read_labels
#' @noRd
label_times <- function(labels) {
  read <- read_labels(labels)
  times <- read$number
  if (length(unique(read$words[!is.na(times)])) > 1L) {
    times <- times * unname(days_per_unit[read$words])
  }
  opening <- which(is.na(read$number) & !is.na(read$opening))
  first <- min(times, 1, na.rm = TRUE)
  times[opening] <- (if (first > 0) 0 else first - 1) + read$opening[opening] - 2
  if (length(opening) && length(opening) == length(labels) - 1L) {
    times[is.na(times) & read$words %in% later_visits] <- 1
  }
  times
}

#' Do labels name visits, as "Baseline" and "Week 2" do?
#' @inheritParams read_labels
#' @noRd
are_visit_labels <- function(labels) {
  read <- read_labels(labels)
  words <- c(names(days_per_unit), "visit", "v", "wave", "time", "t", "")
  all(!is.na(read$opening) | (!is.na(read$number) & read$words %in% words))
}

#' The time of each level of a visit factor: the labels' own numbers, or else 1, 2, ...
#' @param column Factor.
#' @param name String: its name.
#' @param text Logical: was it text, so that the user has not stated an order?
#' @param row Integer vector: the user's number of each row.
#' @noRd
level_times <- function(column, name, text, row) {
  labels <- levels(column)
  times <- label_times(labels)
  example <- function(level) {
    paste0("\"", labels[level], "\"", in_row(min(row[which(as.integer(column) == level)], Inf)))
  }
  unclear <- which(is.na(times) | duplicated(times))
  reversed <- first_reversal(labels, times)
  if (length(unclear) && (text || (!length(reversed) && is_doubtful(column, unclear)))) {
    abort(
      "The order of the visits in `", name, "` is unclear from labels such as ",
      example(unclear[1L]), if (!text) ", and its levels are merely alphabetical",
      ". Make it a factor with its levels in time order",
      if (!text) " (an ordered one, if that is their order now)", ", a number or a Date."
    )
  }
  if (length(reversed)) {
    abort(
      "The levels of `", name, "` contradict their labels: \"", labels[reversed[1L]],
      "\" comes before ", example(reversed[2L]), ". Put the levels in time order, with ",
      "`factor(levels = )`."
    )
  }
  if (length(unclear)) as.double(seq_along(labels)) else times
}

#' Are a factor's levels as `factor()` sorts them, so that nobody need have chosen their order? A
#' last level such as "Study end" leaves no doubt.
#' @inheritParams level_times
#' @param unclear Integer vector: the levels whose labels give no time.
#' @noRd
is_doubtful <- function(column, unclear) {
  labels <- levels(column)
  sorted <- !is.unsorted(labels) || !is.unsorted(order(enc2utf8(labels), method = "radix"))
  closing <- identical(unclear, length(labels)) &&
    read_labels(labels)$words[unclear] %in% later_visits
  sorted && !is.ordered(column) && !closing
}

#' The positions of the first two labels that are out of order, if any
#' @inheritParams read_labels
#' @param times Numeric vector from [label_times()].
#' @noRd
first_reversal <- function(labels, times) {
  read <- read_labels(labels)
  times[read$words == "post" & is.na(read$number)] <- Inf
  same_words <- split(seq_along(labels), read$words)
  scales <- c(list(times), lapply(same_words, function(at) replace(read$number, -at, NA)))
  for (scale in scales) {
    known <- which(!is.na(scale))
    back <- which(diff(scale[known]) < 0)
    if (length(back)) {
      return(known[back[1L] + 0:1])
    }
  }
  NULL
}

#' Values on the scale of a panel's time: days for dates, the labels' times for a visit factor
#' @param values Vector of the same kind as the time column; numbers are taken as they are, unless
#'   time is a date.
#' @param panel List with `data`, `time_name` and, for a visit factor, `level_times`.
#' @param name String: what the values are called, for messages.
#' @noRd
as_panel_time <- function(values, panel, name) {
  column <- .subset2(panel$data, panel$time_name)
  if (is_bare_number(values) && is_bare_number(column)) {
    return(as.double(values))
  }
  kind <- time_kind(values)
  expected <- time_kind(column)
  if (all(is.na(values))) {
    return(rep(NA_real_, length(values)))
  }
  if (kind != expected && (kind != "a number" || expected == "a date")) {
    abort(
      "`", name, "` is ", kind, ", but `", panel$time_name, "` is ", expected, ". Make them alike."
    )
  }
  switch(kind,
    "a date" = as.double(values) / (if (inherits(values, "Date")) 1 else 86400),
    "a duration" = as.double(values, units = units(column)),
    "a label" = times_of_labels(values, levels(column), panel, name),
    as.double(values)
  )
}

#' @param values Vector.
#' @noRd
time_kind <- function(values) {
  if (inherits(values, c("Date", "POSIXt"))) {
    return("a date")
  }
  if (inherits(values, "difftime")) {
    return("a duration")
  }
  if (is.factor(values) || is.character(values)) "a label" else "a number"
}

#' The times of visit labels; one that nobody attended is placed by its number
#' @inheritParams as_panel_time
#' @param known Character vector: the levels of the time column.
#' @noRd
times_of_labels <- function(values, known, panel, name) {
  labels <- union(known, as.character(unique(values[!is.na(values)])))
  times <- if (length(labels) > length(known)) label_times(labels) else panel$level_times
  if (anyNA(times) || !identical(times[seq_along(known)], panel$level_times)) {
    abort(
      "`", name, "` has \"", labels[length(labels)], "\", which is not a visit in `",
      panel$time_name, "`. Use the same labels, or numbers for both."
    )
  }
  times[if (is.factor(values)) match(levels(values), labels)[values] else match(values, labels)]
}

#' The formula's one covariate that can be time, or `NULL`
#'
#' It is the one numeric covariate that varies within subjects or, where none does, the one such
#' factor if its labels are numbered in order.
#' @param panel List with `data`, `covariates` and `varies`.
#' @noRd
infer_time <- function(panel) {
  varying <- .subset(panel$data, varying_covariates(panel))
  numeric <- are(varying, is_quantity)
  if (sum(numeric) == 1L) {
    return(names(varying)[numeric])
  }
  if (length(varying) == 1L && is.factor(varying[[1L]])) {
    times <- label_times(levels(varying[[1L]]))
    if (!anyNA(times) && !is.unsorted(times, strictly = TRUE)) names(varying)
  }
}

#' Is a column one number per row? Dates and durations are.
#' @param column Cleaned column.
#' @noRd
is_quantity <- function(column) {
  !is.factor(column) && !is.logical(column) && !is.matrix(column)
}

#' Fail unless the panel has a time
#' @param panel List from [new_panel()].
#' @param purpose String that completes "`time` is needed to".
#' @noRd
require_time <- function(panel, purpose = "order the visits") {
  if (is.null(panel$time)) {
    abort(
      "`time` is needed to ", purpose, ": the formula does not have exactly one numeric ",
      "covariate that varies within subjects. Name the column that orders the visits."
    )
  }
  invisible(panel)
}
