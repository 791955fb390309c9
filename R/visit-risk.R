# The times at which subjects could have come, and the visit model's design there.
#
# On a grid each possible visit is a binary row. In continuous time the visits are a Poisson
# process, whose log-likelihood is the sum of the log-rate over the visits less the integral of the
# rate over the window. Both parts are Poisson rows: a count of zero at each quadrature node,
# exposed for the node's weight, and a count of one at each visit, exposed for an instant.

most_risk_rows <- 1e7

# The pooled range of times is cut into this many panels, each with a Gauss-Legendre rule.
time_panels <- 6L
panel_nodes <- 3L

#' The log of an instant: too short for the rate during it to count
#' @inheritParams check_windows
#' @noRd
instant_offset <- function(record) log(diff(record$range)) - 28

#' A record with its visit model
#'
#' The panel's subjects come first, and then those who stand only in `subjects`.
#' @inheritParams visit_test
#' @param history Logical: may the model use values from the previous visit?
#' @param ... The other arguments of [visit_record()].
#' @return The record, with `model` (from [parse_model()]), its `recipe`, the `omitted` columns and
#'   the `timetable`.
#' @noRd
modelled_record <- function(..., subjects, visits, history = FALSE) {
  record <- visit_record(..., subjects = subjects, visits = visits)
  panel <- record$panel
  if (panel$outcome$family == "ordinal") abort("Visits are not modelled for an ordinal outcome.")
  refuse_hidden_outcomes(panel)
  check_windows(record)
  outcome <- panel$outcome$model
  random <- if (!history) all.vars(as.expression(outcome$random))
  model <- if (is.null(visits)) outcome else parse_model(visits, "visits")
  if (!is.null(visits) && length(model$random)) {
    abort("`visits` takes fixed terms only: the subject effects are added to it for you.")
  }
  needed <- c(all.vars(model$fixed), random, if (history) all.vars(outcome$fixed))
  timetable <- new_timetable(panel, needed, all.vars(outcome$response))
  record <- with_baseline_values(record, timetable)
  if (is.null(visits)) {
    record$omitted <- if (!history) intersect(timetable$unknown, all.vars(model$fixed))
    model$fixed <- terms_without(model, record$omitted)
    if (history) model$fixed <- call("+", model$fixed, call("I", outcome$response))
  }
  record$model <- list(fixed = model$fixed, env = model$env)
  if (!history) refuse_unknown_between(record, timetable, random)
  record$recipe <- visit_recipe(record$model, record)
  with_subjects(record, timetable, subjects)
}

#' Put each subject's constant columns on all its rows; fail if someone eligible has no value
#' @inheritParams with_subjects
#' @noRd
with_baseline_values <- function(record, timetable) {
  panel <- record$panel
  for (name in setdiff(names(timetable$table), names(timetable$slopes))) {
    values <- timetable$table[[name]]
    lacking <- which(missing_rows(values) & record$eligible)
    if (length(lacking)) {
      abort(
        "`", name, "` is missing in every row of `", panel$id_name, "` ",
        quoted(id_labels(panel, lacking), 3L, ""), ", and the visit model needs it. Fill it in, ",
        "or leave it out of `visits`."
      )
    }
    if (anyNA(panel$data[[name]])) record$panel$data[[name]] <- take_rows(values, panel$subject)
  }
  record
}

#' A model's fixed terms with an intercept, without offsets and without some columns
#' @param model List from [parse_model()].
#' @param columns Character vector.
#' @noRd
terms_without <- function(model, columns) {
  each <- lapply(term_variables(terms_of(model$fixed, model$env)), join_calls, operator = ":")
  kept <- Filter(function(term) !any(all.vars(term) %in% columns), each)
  if (length(kept)) join_calls("+", kept) else 1
}

#' Fail if a model needs a column at times when nobody measured it
#' @param record List from [visit_record()], with the `model`.
#' @inheritParams with_subjects
#' @param random Character vector: the variables of the outcome's random terms.
#' @noRd
refuse_unknown_between <- function(record, timetable, random) {
  if (!length(record$panel$outcome$blocks)) {
    abort("`formula` needs a random term, such as `(1 | id)`: it is what the visits depend on.")
  }
  unknown <- intersect(timetable$unknown, c(all.vars(record$model$fixed), random))
  if (length(unknown)) {
    abort(
      quoted(unknown), " is known only at the visits, but is needed between them. Use a baseline ",
      "value or a function of `", record$panel$time_name, "`. For visits driven by what was seen ",
      "earlier, use `visit_fit(method = \"weighting\")`."
    )
  }
}

#' The recipe of a visit model, learnt at the visits
#' @inheritParams terms_without
#' @inheritParams check_windows
#' @noRd
visit_recipe <- function(model, record) {
  response <- list(name = "the visits", values = record$panel$outcome$values, family = "poisson")
  response <- with_design(response, model, record$panel)
  replace(response$recipe, "columns", list(seq_len(ncol(response$x) + length(response$aliased))))
}

#' The possible visits in some spans of time
#' @inheritParams risk_rows
#' @return A list of each row's `span` and `time`, and the `row_of_visit`.
#' @noRd
grid_rows <- function(record, from, to, visit, span) {
  times <- record$times
  slack <- rounding_slack(times)
  first <- findInterval(from - slack, times) + 1L
  count <- check_risk_rows(findInterval(to + slack, times) - first + 1L)
  list(
    span = rep.int(seq_along(from), count), time = times[sequence(count, first)],
    row_of_visit = (cumsum(count) - count - first + 1L)[span] + match(record$time[visit], times)
  )
}

#' The same in continuous time: each span's nodes and then its visits, with their `offset`
#' @inheritParams risk_rows
#' @noRd
node_rows <- function(record, from, to, visit, span) {
  edges <- seq(record$range[1L], record$range[2L], length.out = time_panels + 1L)
  edges[c(1L, time_panels + 1L)] <- c(-Inf, Inf)
  first <- findInterval(from, edges)
  pieces <- (findInterval(to, edges, left.open = TRUE) - first + 1L) * (to > from)
  check_risk_rows(panel_nodes * pieces)
  engine("node_rows", list(
    from = from, to = to, edges = edges, first = first, pieces = pieces, nodes = panel_nodes,
    span = span, time = record$time[visit], instant = instant_offset(record)
  ))
}

#' @param count Numeric vector: the rows of each span; a negative number is none.
#' @noRd
check_risk_rows <- function(count) {
  count <- pmax(count, 0L)
  if (sum(as.double(count)) > most_risk_rows) {
    abort(
      "The visit model would have ", counted(sum(as.double(count)), "row"), "; the limit is ",
      counted(most_risk_rows, "row"), ". Use fewer subjects, or fewer `times` or none."
    )
  }
  count
}

#' The rows at which some spans of time are at risk, with the visits that fall in them, span by span
#' @inheritParams check_windows
#' @param from,to Numeric vectors: the limits of each span, both inside it.
#' @param visit Integer vector: visits of the record.
#' @param span Integer vector, rising: the span of each.
#' @return The list of [grid_rows()] or [node_rows()], with each row's `visit` (or `NA`) and
#'   `event`: one for an unscheduled visit, `NA` for a scheduled one, and zero otherwise.
#' @noRd
risk_rows <- function(record, from, to, visit, span) {
  rows <- (if (is.null(record$times)) node_rows else grid_rows)(record, from, to, visit, span)
  rows$visit <- rep(NA_integer_, length(rows$span))
  rows$visit[rows$row_of_visit] <- visit
  rows$event <- numeric(length(rows$span))
  rows$event[rows$row_of_visit] <- c(1, NA)[record$scheduled[visit] + 1L]
  rows
}

#' Whole windows at risk, with the visit model's `x` and `offset`, and the outcome's `z`
#' @param record List from [modelled_record()].
#' @param subjects Integer vector: those whose visits count.
#' @param blanks Integer vector: subjects to add once more, as if they had never come.
#' @noRd
window_rows <- function(record, subjects, blanks = integer()) {
  everyone <- c(subjects, blanks)
  span <- match(record$subject, subjects)
  rows <- risk_rows(record, record$start[everyone], record$end[everyone], seq_along(span), span)
  rows$sizes <- tabulate(rows$span, length(everyone))
  data <- timetable_at(record$timetable, everyone[rows$span], rows$time)
  recipe <- replace(record$recipe, "random", record$panel$outcome$recipe["random"])
  with_visit_design(rows, data, recipe)
}

#' Add the visit model's design to rows at risk, without the columns that are aliased there
#' @param rows List from [risk_rows()].
#' @param data Data frame: the covariates at those rows.
#' @param recipe List from [visit_recipe()].
#' @noRd
with_visit_design <- function(rows, data, recipe) {
  design <- withCallingHandlers(
    build_design(recipe, data, row = rep(NA_integer_, nrow(data))),
    auxlong_error = function(failure) {
      abort(
        "The model cannot be computed between the visits. ", conditionMessage(failure),
        " Give the possible visits in `times`, or a simpler model in `visits`."
      )
    }
  )
  aliased <- aliased_where_seen(design$x, rows$event)
  rows$x <- if (length(aliased)) design$x[, -aliased, drop = FALSE] else design$x
  rows$aliased <- colnames(design$x)[aliased]
  rows$z <- design$z
  rows$family <- if (is.null(rows$offset)) "logit" else "poisson"
  if (!is.null(design$offset)) rows$offset <- rowSums(cbind(design$offset, rows$offset))
  rows
}

#' The line of a printout that shows the visit model
#' @inheritParams window_rows
#' @inheritParams with_visit_design
#' @param rest String: what the model has besides its fixed terms.
#' @noRd
describe_visit_model <- function(record, rows, rest) {
  paste0(
    "Visit model: ", if (is.null(record$times)) "log rate" else "logit", " ~ ",
    deparse1(record$model$fixed), rest, ".",
    if (length(record$omitted)) {
      paste0(" Left out of it, being unknown between the visits: ", quoted(record$omitted), ".")
    },
    if (length(rows$aliased)) paste0(" Left out of it, being aliased: ", quoted(rows$aliased), ".")
  )
}
