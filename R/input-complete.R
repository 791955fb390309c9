# Missing covariates, and the planned visits that have no row.

most_planned_rows <- 5e7

#' Fill in the covariates of missed visits where they are determined; leave out rows that lack one
#' @inheritParams sort_panel
#' @noRd
with_known_covariates <- function(panel, request) {
  needed <- NULL
  for (model in request$models) needed <- c(needed, model$predictors)
  columns <- .subset(panel$data, names(panel$data) %in% needed)
  if (!anyNA(columns, recursive = TRUE)) {
    return(panel)
  }
  seen <- outcome_seen(panel, request)
  for (name in names(columns)[vapply(columns, anyNA, NA)]) {
    before <- missing_rows(columns[[name]])
    panel$data[[name]] <- fill_column(columns[[name]], which(before & !seen), panel)
    filled <- sum(before) - sum(missing_rows(panel$data[[name]]))
    if (filled > 0L) panel$accounting$filled <- c(panel$accounting$filled, setNames(filled, name))
  }
  for (name in panel$covariates) {
    out <- missing_rows(panel$data[[name]])
    # Such a row must not pass for a missed visit of a subject who stays in the panel.
    hidden <- out & outcome_seen(panel, request)
    panel$accounting$hidden <- rbind(panel$accounting$hidden, as_table(list(
      name = rep(name, sum(hidden)), row = panel$row[hidden], id = panel$ids[panel$subject[hidden]]
    )))
    panel <- leave_out(panel, out, paste0("without `", name, "`"))
  }
  panel
}

#' Fill in a column where the visit, or else the subject, determines it
#' @param column Vector or matrix over the panel's rows.
#' @param rows Integer vector: the rows to fill.
#' @param panel List with `subject` and, on a schedule, `visit`.
#' @noRd
fill_column <- function(column, rows, panel) {
  if (!length(rows)) {
    return(column)
  }
  for (group in list(panel$subject, panel$visit)) {
    source <- if (!is.null(group)) determining_rows(column, group)
    if (!is.null(source)) {
      return(take_rows(column, replace(seq_along(group), rows, source[rows])))
    }
  }
  column
}

#' For each row, a row of its group that has a value; `NULL` unless the groups determine the column
#'
#' They do if no group has two values, and some group shows that by repeating its one.
#' @inheritParams fill_column
#' @param group Integer vector: each row's group.
#' @noRd
determining_rows <- function(column, group) {
  source <- first_known(column, group, max(group))[group]
  repeated <- any(source != seq_along(source) & !missing_rows(column), na.rm = TRUE)
  if (repeated && all(column == take_rows(column, source), na.rm = TRUE)) source
}

#' Add the planned visits that have no row, inside each subject's follow-up
#'
#' An added row has `NA` for its `row` and its responses. Its other columns are filled in where the
#' subject or the visit determines them, and the designs are rebuilt. Without a schedule the panel
#' comes back as it is.
#' @param panel List from [new_panel()].
#' @param require_covariates Logical: is a covariate of the outcome that cannot be filled in an
#'   error? If not, it and the designs are `NA` on the added rows.
#' @noRd
complete_panel <- function(panel, require_covariates = TRUE) {
  if (is.null(panel$schedule)) {
    return(panel)
  }
  refuse_hidden_outcomes(panel)
  grid <- if (any(panel$sizes < length(panel$schedule))) planned_grid(panel)
  added <- which(is.na(grid$source))
  if (!length(added)) {
    return(panel)
  }
  given <- panel
  panel <- panel_rows(panel, grid$source)
  panel[c("subject", "visit")] <- grid[c("subject", "visit")]
  panel$sizes <- tabulate(grid$subject, length(panel$sizes))
  panel$time[added] <- panel$schedule[grid$visit[added]]
  panel$data <- fill_added_rows(panel, given, added)
  if (require_covariates) refuse_unfilled(panel)
  panel$outcome <- extend_response(panel$outcome, grid$source, panel)
  panel$auxiliaries <- lapply(panel$auxiliaries, extend_response, grid$source, panel)
  panel
}

#' The `subject` and `visit` of each planned visit, with its `source` row in the panel, or `NA`
#' @inheritParams complete_panel
#' @noRd
planned_grid <- function(panel) {
  visits <- length(panel$schedule)
  subjects <- length(panel$sizes)
  if (as.double(visits) * subjects > most_planned_rows) {
    abort(
      counted(subjects, "subject"), " at ", counted(visits, "planned visit"), " pass the limit of ",
      counted(most_planned_rows, "row"), ". Use `schedule = FALSE`, or fewer visits."
    )
  }
  grid <- list(
    subject = rep(seq_len(subjects), each = visits), visit = rep.int(seq_len(visits), subjects),
    source = rep(NA_integer_, subjects * visits)
  )
  grid$source[(panel$subject - 1L) * visits + panel$visit] <- seq_along(panel$visit)
  if (is.null(panel$follow_up)) {
    return(grid)
  }
  inside <- in_follow_up(panel, grid$subject, panel$schedule[grid$visit])
  lapply(grid, `[`, inside | !is.na(grid$source))
}

#' The panel's `data`, with the added rows filled in
#' @inheritParams complete_panel
#' @param given List: the panel before the rows were added.
#' @param added Integer vector: the added rows.
#' @noRd
fill_added_rows <- function(panel, given, added) {
  responses <- panel_responses(panel)
  measured <- unlist(lapply(responses, function(response) all.vars(response$expression)))
  columns <- unclass(panel$data)
  for (name in setdiff(names(columns), c(setdiff(measured, panel$covariates), panel$id_name))) {
    columns[[name]] <- fill_column(columns[[name]], added, panel)
  }
  columns[[panel$id_name]] <- panel$ids[panel$subject]
  columns[[panel$time_name]] <- planned_time_column(panel, given)
  as_table(columns)
}

#' The time column on every row of a completed panel, in the form that the user gave it
#' @inheritParams fill_added_rows
#' @noRd
planned_time_column <- function(panel, given) {
  column <- .subset2(panel$data, panel$time_name)
  added <- is.na(column)
  if (!any(added)) {
    return(column)
  }
  if (is.factor(column)) {
    labels <- visit_labels(given)
    return(with_levels(factor(labels, labels, ordered = is.ordered(column))[panel$visit], labels))
  }
  values <- unclass(column)
  planned <- panel$time[added] * (if (inherits(column, "POSIXct")) 86400 else 1)
  if (is.integer(values) && all(planned %% 1 == 0)) planned <- as.integer(planned)
  values[added] <- planned
  attributes(values) <- attributes(column)
  values
}

#' A response on the rows of a completed panel
#' @param response List from [new_response()].
#' @param source Integer vector: each row's former position, or `NA`.
#' @inheritParams complete_panel
#' @noRd
extend_response <- function(response, source, panel) {
  response$values <- response$values[source]
  if (!is.null(response$recipe)) {
    design <- build_design(response$recipe, panel$data, row = panel$row)
    response[names(design)] <- design
  }
  response
}

#' @inheritParams complete_panel
#' @noRd
refuse_unfilled <- function(panel) {
  for (name in panel$covariates) {
    at <- which(missing_rows(.subset2(panel$data, name)))[1L]
    if (!is.na(at)) {
      abort(
        "The covariate `", name, "` is unknown where subject ", id_labels(panel, panel$subject[at]),
        " missed the visit at which `", panel$time_name, "` is ", time_label(panel, at), ", and ",
        "neither the subject nor the visit determines it. Give missed visits a row with `", name,
        "` filled in, or use its baseline value."
      )
    }
  }
}

#' Fail if a row with an outcome was left out, and would come back as a missed visit
#' @inheritParams complete_panel
#' @noRd
refuse_hidden_outcomes <- function(panel) {
  hidden <- panel$accounting$hidden
  at <- which(hidden$id %in% panel$ids)[1L]
  if (!is.na(at)) {
    abort(
      "The covariate `", hidden$name[at], "` is missing", in_row(hidden$row[at]), ", which has an ",
      "outcome: left out, the row would pass for a missed visit. Fill `", hidden$name[at], "` in ",
      "(a baseline value goes on each of the subject's rows), or remove it from the formula."
    )
  }
}
