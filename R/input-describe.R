# What every printout says about the data.

#' The accounting lines of a printout
#' @param panel List from [new_panel()] or [complete_panel()].
#' @param cohort String: whom the estimates describe. `"immortal"`: a likelihood, which carries on
#'   past the end of follow-up. `"followed"`: a method that stops there. `"none"` omits the line.
#' @param mmrm Logical: is the model an MMRM, in which a numeric visit is probably a mistake?
#' @return A character vector of paragraphs, each for [say()].
#' @noRd
describe_panel <- function(panel, cohort = "immortal", mmrm = FALSE) {
  missed <- missed_visits(panel)
  c(
    describe_rows(panel),
    paste0(
      "Outcome: ", describe_family(panel$outcome), ", seen ",
      counted(sum(!is.na(panel$outcome$values)), "time"), " and missing ",
      counted(missed, "time"), "."
    ),
    vapply(panel$auxiliaries, describe_auxiliary, "", panel, missed, USE.NAMES = FALSE),
    describe_times(panel),
    describe_cohort(panel, cohort),
    describe_columns(panel),
    panel_doubts(panel, mmrm)
  )
}

#' Print the accounting lines
#' @inheritParams describe_panel
#' @param ... Passed to [describe_panel()].
#' @noRd
print_panel <- function(panel, ...) {
  for (line in describe_panel(panel, ...)) say(line)
}

#' The number of missing outcomes, planned visits without a row included
#' @inheritParams describe_panel
#' @noRd
missed_visits <- function(panel) {
  planned <- if (is.null(panel$schedule)) {
    length(panel$row)
  } else if (is.null(panel$follow_up)) {
    length(panel$sizes) * as.double(length(panel$schedule))
  } else {
    length(planned_grid(panel)$source)
  }
  hidden <- if (!is.null(panel$schedule)) sum(panel$accounting$hidden$id %in% panel$ids) else 0L
  planned - length(panel$row) + sum(is.na(panel$outcome$values)) - hidden
}

#' @inheritParams describe_panel
#' @noRd
describe_rows <- function(panel) {
  left_out <- panel$accounting$left_out
  lost <- panel$accounting$subjects - length(panel$sizes)
  unseen <- sum(seen_counts(panel$outcome, panel) == 0L)
  paste0(
    "Data: ", counted(length(panel$sizes), "subject"),
    if (unseen > 0L) paste0(" (", counted(unseen, "has", "have"), " no outcome)"),
    " and ", counted(sum(!is.na(panel$row)), "row"), "; ",
    if (length(left_out)) {
      reasons <- paste(vapply(left_out, counted, "", "row"), names(left_out), collapse = ", ")
      subjects <- if (lost > 0L) paste(", and with them", counted(lost, "subject"))
      paste0("left out: ", reasons, subjects)
    } else {
      "none left out"
    },
    "."
  )
}

#' A response with its family: "`cdr` (ordinal: 0 < 0.5 < 1)"
#' @param response List from [new_response()].
#' @noRd
describe_family <- function(response) {
  levels <- response$levels
  if (length(levels) > 7L) levels <- c(levels[1:3], "...", levels[length(levels)])
  family <- switch(response$family,
    gaussian = "Gaussian",
    poisson = "Poisson",
    ordinal = paste("ordinal:", paste(levels, collapse = " < ")),
    multinomial = paste("multinomial:", paste(levels, collapse = ", ")),
    paste0("binomial, ", response$family, " link: ", levels[2L], " against ", levels[1L])
  )
  paste0("`", response$name, "` (", family, ")")
}

#' @param auxiliary List from [new_response()].
#' @inheritParams describe_panel
#' @param missed Number: the missing outcomes.
#' @noRd
describe_auxiliary <- function(auxiliary, panel, missed) {
  paste0(
    "Auxiliary: ", describe_family(auxiliary), ", seen at ",
    formatC(seen_when_missed(auxiliary, panel), big.mark = ","), " of the ",
    counted(missed, "missing outcome"),
    if (isTRUE(auxiliary$lost > 0L)) {
      paste0("; ", counted(auxiliary$lost, "value"), " left out for a missing covariate")
    },
    "."
  )
}

#' The number of missing outcomes at which an auxiliary was seen
#' @inheritParams describe_auxiliary
#' @noRd
seen_when_missed <- function(auxiliary, panel) {
  sum(!is.na(auxiliary$values[is.na(panel$outcome$values)]))
}

#' @inheritParams describe_panel
#' @noRd
describe_times <- function(panel) {
  if (is.null(panel$time)) {
    return(NULL)
  }
  start <- paste0("Time: `", panel$time_name, "`, ")
  if (!is.null(panel$schedule)) {
    labels <- visit_labels(panel)
    if (length(labels) > 8L) labels <- c(labels[1:3], "...", labels[length(labels)])
    visits <- counted(length(panel$schedule), "planned visit")
    return(paste0(start, visits, " (", paste(labels, collapse = ", "), ")."))
  }
  repeated <- panel$accounting$repeated
  paste0(
    start, "irregular",
    if (length(repeated)) paste0(" (", counted(repeated, "row"), " repeating a visit)"),
    ". Only a row without an outcome counts as missing; leaving the study without a row was not ",
    "examined."
  )
}

#' @inheritParams describe_panel
#' @noRd
describe_cohort <- function(panel, cohort) {
  if (cohort == "none") {
    return(NULL)
  }
  if (cohort == "followed" && !is.null(panel$follow_up)) {
    return(paste0(
      "Estimates describe those still under follow-up (", quoted(panel$follow_up_names), ")."
    ))
  }
  "Estimates describe a cohort in which nobody dies or leaves follow-up."
}

#' How labelled and date columns were used, and which covariates were filled in
#' @inheritParams describe_panel
#' @noRd
describe_columns <- function(panel) {
  labelled <- setdiff(panel$accounting$labelled, panel$id_name)
  responses <- panel_responses(panel)
  categorical <- unlist(lapply(responses, function(response) {
    c(if (length(response$levels)) response$name, names(response$recipe$fixed$xlevels))
  }))
  use <- vapply(labelled, function(name) {
    forms <- c(name, label_of(call("factor", as.name(name))))
    if (is.factor(panel$data[[name]]) || any(forms %in% categorical)) "categories" else "a number"
  }, "")
  units <- unlist(lapply(.subset(panel$data, panel$covariates), time_unit))
  filled <- panel$accounting$filled
  c(
    paste0("The labelled column `", labelled, "` was used as ", use, ".", recycle0 = TRUE),
    paste0("`", names(units), "` is counted in ", units, ".", recycle0 = TRUE),
    paste0(
      "`", names(filled), "` was filled in from the subject or the visit at ",
      vapply(filled, counted, "", "missing outcome"), ".",
      recycle0 = TRUE
    )
  )
}

#' The unit in which a model sees a date or a duration; `NULL` for other columns
#' @param column Cleaned column.
#' @noRd
time_unit <- function(column) {
  if (inherits(column, "difftime")) {
    return(units(column))
  }
  if (time_kind(column) == "a date") {
    paste(if (inherits(column, "Date")) "days" else "seconds", "since 1970")
  }
}
