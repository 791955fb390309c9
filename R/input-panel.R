#' The validated panel from which every method starts
#'
#' Rows are sorted by subject, then time, then their other values, so their order does not depend
#' on the user's. Rows with a missing outcome are kept.
#' @inheritParams auxlong_data
#' @param keep Further columns to clean and carry in `data`: a character vector, a formula, or a
#'   list of these. Their missing values leave no row out.
#' @param strict Logical: are a missing time and two rows for one visit errors even where time was
#'   inferred from the formula? If not, the row is left out, and repeats that are common are
#'   replicates.
#' @return A list:
#' * `formula`, `id_name`, `time_name` (given, inferred or `NULL`), `covariates` (the columns on the
#'   right of `formula`), `varies` (by column: does it change within a subject?);
#' * `data` (the cleaned columns; text has become factors), `row` (the user's row numbers),
#'   `subject` (from 1), `time` (numeric or `NULL`; see [require_time()]) and `visit` (the index in
#'   `schedule`), all by row;
#' * `sizes`, `ids` (see [id_labels()]) and `follow_up` (`NULL`, or `start` and `end`, infinite
#'   where open), all by subject;
#' * `schedule`: the planned times, or `NULL` if they are irregular (see [visit_labels()]);
#' * `outcome`, with its designs, and `auxiliaries`, a named list: see [new_response()] and
#'   [with_design()]. An auxiliary has designs, and a `formula`, only if the user wrote its model;
#' * `text`: see [given_categories()];
#' * `accounting`, for [describe_panel()].
#' @noRd
new_panel <- function(formula, data, auxiliary = NULL, family = NULL, auxiliary_family = NULL,
                      id = NULL, time = NULL, schedule = NULL, follow_up = NULL, keep = NULL,
                      strict = !is.null(time) || !is.null(auxiliary) || !is.null(schedule)) {
  if (missing(formula)) refuse_no_formula()
  if (missing(data)) data <- data_around(formula, list(auxiliary, id, time, follow_up, keep))
  request <- panel_request(formula, data, auxiliary, id, time, follow_up, keep)
  request$families <- c(
    list(family_name(family)), auxiliary_families(auxiliary_family, request$models[-1L])
  )
  panel <- sort_panel(read_panel(data, request), request)
  if (is.null(time)) panel["time_name"] <- list(infer_time(panel))
  if (!is.null(panel$time_name)) panel <- with_time(panel, strict)
  if (!is.null(follow_up)) {
    limits <- Map(follow_up_column, .subset(data, follow_up), follow_up)
    panel <- with_follow_up(panel, limits, outcome_seen(panel, request))
  }
  if (!is.null(schedule) && !isFALSE(schedule)) require_time(panel, "place `schedule`")
  if (!is.null(panel$time)) panel <- with_schedule(panel, schedule, strict)
  panel <- with_known_covariates(panel, request)
  if (length(panel$sizes) < 2L) {
    abort("`", panel$id_name, "` has only one subject with usable rows; at least two are needed.")
  }
  panel <- with_responses(panel, request)
  warn_of_panel(panel)
  panel
}

#' The names of the covariates that change within a subject
#' @param panel List with `covariates` and `varies`.
#' @noRd
varying_covariates <- function(panel) panel$covariates[panel$varies[panel$covariates]]

#' The names of the covariates that are constant within every subject
#' @inheritParams varying_covariates
#' @noRd
baseline_covariates <- function(panel) panel$covariates[!panel$varies[panel$covariates]]

#' The outcome and then the auxiliaries, as a list
#' @param panel List from [new_panel()].
#' @noRd
panel_responses <- function(panel) c(list(panel$outcome), panel$auxiliaries)

#' The cleaned columns, in the user's order and without the empty rows
#' @inheritParams new_panel
#' @param request List from [panel_request()], with the `families` that were given.
#' @noRd
read_panel <- function(data, request) {
  raw <- find_columns(data, request$variables, request$envs, formulas = request$formulas)
  if (is.null(raw[[request$id]])) refuse_unknown_column(request$id, data)
  columns <- raw
  categories <- NULL
  labelled <- list()
  for (name in names(raw)[!are(raw, is_bare_number)]) {
    column <- raw[[name]]
    if (is_labelled(column)) labelled[[name]] <- labels_of_codes(column)
    columns[[name]] <- if (name == request$id) {
      clean_id(column, name)
    } else {
      clean_column(column, name, column_use(name, request))
    }
    if (is.factor(columns[[name]])) categories <- c(categories, setdiff(name, request$id))
  }
  covariates <- request$models[[1L]]$predictors
  panel <- list(
    formula = request$formula, id_name = request$id, time_name = request$time,
    covariates = covariates[covariates %in% names(raw)], data = as_table(columns),
    row = seq_len(nrow(data)), text = given_categories(raw, setdiff(request$id, covariates)),
    # Absent fields stand as NULL, so that `$` cannot match them to a longer name.
    time = NULL, schedule = NULL, visit = NULL, follow_up = NULL,
    accounting = list(
      rows = nrow(data), labelled = names(labelled), code_labels = labelled, categories = categories
    )
  )
  if (anyNA(columns[[request$id]])) {
    panel <- leave_out(panel, Reduce(`&`, lapply(columns, missing_rows)), "empty")
    refuse_missing(panel, request$id, "subject")
  }
  panel
}

#' A labelled column's labels for the codes that usually mean missing
#' @inheritParams clean_column
#' @noRd
labels_of_codes <- function(column) {
  labels <- attr(column, "labels", exact = TRUE)
  as.character(names(labels)[labels %in% category_codes])
}

#' Fail if the subject or the time is missing in some row
#' @param panel List: a panel under construction.
#' @param name String: the column.
#' @param role String: what it gives.
#' @noRd
refuse_missing <- function(panel, name, role) {
  rows <- panel$row[is.na(.subset2(panel$data, name))]
  if (length(rows)) {
    abort(
      "The ", role, " `", name, "` is missing", in_row(min(rows)),
      if (length(rows) > 1L) paste(" and", counted(length(rows) - 1L, "other")),
      ". Fill it in", if (role == "time") " (for a missed visit, with its planned time)",
      ", or remove the row."
    )
  }
}

#' Sort the rows, and add `subject`, `sizes`, `ids` and `varies`
#'
#' Numeric covariates are the first keys after `time`, so an inferred time is in order too.
#' @inheritParams refuse_missing
#' @inheritParams read_panel
#' @noRd
sort_panel <- function(panel, request) {
  columns <- unclass(panel$data)
  numeric <- panel$covariates[are(columns[panel$covariates], is_quantity)]
  keys <- unique.default(c(request$id, request$time, numeric, panel$covariates, names(columns)))
  parts <- lapply(columns[keys], sort_keys)
  owners <- rep.int(keys, lengths(parts))
  sorted <- engine("sort_rows", list(columns = unlist(parts, FALSE, FALSE)))
  for (name in owners[sorted$lowest < -most_extreme | sorted$highest > most_extreme]) {
    refuse_extreme(unclass(columns[[name]]), name, panel$row)
  }
  if (!is.null(sorted$order)) panel <- panel_rows(panel, sorted$order)
  panel$sizes <- sorted$sizes
  panel$subject <- rep.int(seq_along(sorted$sizes), sorted$sizes)
  panel$ids <- .subset2(panel$data, request$id)[cumsum(sorted$sizes)]
  panel$varies <- `names<-`(keys %in% owners[sorted$varies], keys)
  panel$accounting$subjects <- length(sorted$sizes)
  coded <- sorted$lowest %in% missing_codes | sorted$highest %in% missing_codes
  panel$accounting$coded <- keys[keys %in% owners[-1L][coded[-1L]]]
  panel
}

#' A column as a list of numeric vectors: a matrix gives several
#' @param column Cleaned column.
#' @noRd
sort_keys <- function(column) {
  if (is.logical(column)) column <- column + 0L
  if (is.matrix(column)) column_list(column) else list(column)
}

#' Add the numeric `time`
#' @inheritParams refuse_missing
#' @inheritParams new_panel
#' @noRd
with_time <- function(panel, strict) {
  name <- panel$time_name
  if (is.matrix(.subset2(panel$data, name))) abort("The time `", name, "` must be a vector.")
  if (anyNA(.subset2(panel$data, name))) {
    if (strict) refuse_missing(panel, name, "time")
    panel <- leave_out(panel, is.na(panel$data[[name]]), paste0("without `", name, "`"))
  }
  column <- .subset2(panel$data, name)
  if (is.factor(column)) {
    panel$level_times <- level_times(column, name, name %in% panel$text, panel$row)
  }
  panel$time <- as_panel_time(column, panel, name)
  panel
}

#' Which rows have all the columns of the outcome
#' @inheritParams sort_panel
#' @noRd
outcome_seen <- function(panel, request) {
  !lacks_any(columns_in(request$models[[1L]]$response, panel$data))
}

#' Add `outcome` and `auxiliaries`
#' @inheritParams sort_panel
#' @noRd
with_responses <- function(panel, request) {
  models <- request$models
  outcome <- new_response(models[[1L]], request$families[[1L]], panel, "outcome")
  panel$outcome <- with_written_design(outcome, models[[1L]], panel)
  panel$auxiliaries <- list()
  if (length(models) == 1L) {
    return(panel)
  }
  panel$auxiliaries <- Map(function(model, family) {
    auxiliary <- new_response(model, family, panel, "auxiliary")
    refuse_outcome_as_auxiliary(auxiliary, outcome, panel$varies)
    if (is.null(model$formula)) {
      return(auxiliary)
    }
    auxiliary$formula <- model$formula
    with_written_design(auxiliary, model, panel)
  }, models[-1L], request$families[-1L])
  panel
}

#' A response with the designs of a model that the user wrote, coded as the user asked
#' @inheritParams with_design
#' @noRd
with_written_design <- function(response, model, panel) {
  response <- with_design(response, model, panel)
  for (part in c(list(response$recipe$fixed), response$recipe$random)) {
    if (length(part$xlevels)) refuse_lost_contrasts(part, panel)
  }
  response
}

#' Take rows of everything that a panel has by row, its responses aside
#' @inheritParams refuse_missing
#' @param rows Integer vector; `NA` gives an empty row.
#' @noRd
panel_rows <- function(panel, rows) {
  panel$data <- as_table(lapply(panel$data, take_rows, rows))
  for (field in c("row", "subject", "time", "visit")) {
    if (!is.null(panel[[field]])) panel[[field]] <- panel[[field]][rows]
  }
  panel
}

#' Leave rows out and count them, before the responses are made
#' @inheritParams refuse_missing
#' @param out Logical vector over the rows.
#' @param reason String that completes "12 rows ...".
#' @noRd
leave_out <- function(panel, out, reason) {
  if (!any(out)) {
    return(panel)
  }
  if (all(out)) abort("No row of `data` can be used: all are ", reason, ".")
  panel$accounting$left_out <- c(panel$accounting$left_out, setNames(sum(out), reason))
  panel <- panel_rows(panel, which(!out))
  if (is.null(panel$sizes)) {
    return(panel)
  }
  sizes <- tabulate(panel$subject, length(panel$sizes))
  present <- sizes > 0L
  panel$sizes <- sizes[present]
  panel$subject <- cumsum(present)[panel$subject]
  panel$ids <- panel$ids[present]
  if (!is.null(panel$follow_up)) panel$follow_up <- lapply(panel$follow_up, `[`, present)
  panel
}
