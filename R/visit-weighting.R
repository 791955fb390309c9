# Inverse-intensity weighting. A subject's history begins with the first visit, so the rate is
# modelled from then on. That needs no list of those who never came, and the first visit, which no
# history drove, has weight one.

#' The weighted fit of a record
#' @inheritParams fit_visits_jointly
#' @noRd
fit_visits_weighted <- function(record, call) {
  outcome <- outcome_at(record$panel$outcome, record$row)
  risk <- history_rows(record)
  known <- terms_without(outcome$model, record$timetable$unknown)
  stabiliser <- list(fixed = known, env = outcome$model$env)
  job <- list(
    sizes = record$count[record$count > 0L], family = outcome$family, values = outcome$values,
    x = outcome$x, offset = outcome$offset, risk = risk[names(risk) != "data"],
    stabiliser = with_visit_design(risk, risk$data, visit_recipe(stabiliser, record))$x,
    events = match(seq_along(record$row), risk$visit, 0L) * !record$scheduled
  )
  solve <- function(job) engine("visit_weighting", job, explain_visits(list(outcome)))
  fit <- solve(job)
  unweighted <- solve(replace(job, "events", list(0L * job$events)))
  problems <- weighting_problems(fit)
  for (problem in problems) warn(problem)
  terms <- colnames(outcome$x)
  new_fit(
    c("auxlong_visit_weighted", "auxlong_visit"), setNames(fit$coefficients, terms), fit$covariance,
    record$panel, call, fit$converged,
    weights = replace(numeric(length(record$panel$row)), record$row, fit$weights),
    problems = problems,
    visit_model = wald_table(colnames(risk$x), fit$intensity, sqrt(diag(fit$intensity_covariance))),
    ignoring = wald_table(terms, unweighted$coefficients, sqrt(diag(unweighted$covariance))),
    notes = describe_visit_weights(fit$weights),
    description = c(
      describe_visit_model(record, risk, previous_columns(record)), describe_record(record),
      describe_cohort(record$panel, "followed")
    )
  )
}

#' The rows at risk after each visit, with the visit model's design
#' @inheritParams fit_visits_jointly
#' @return The list of [with_visit_design()], with the `data` of the rows.
#' @noRd
history_rows <- function(record) {
  last <- !duplicated(record$subject, fromLast = TRUE)
  following <- which(!last) + 1L
  if (all(record$scheduled[following])) abort("Nobody has an unscheduled visit after their first.")
  from <- record$time + if (is.null(record$times)) 0 else min(diff(record$times)) / 2
  to <- replace(record$end[record$subject], !last, record$time[following])
  rows <- risk_rows(record, from, to, following, following - 1L)
  subject <- record$subject[rows$span]
  rows$sizes <- tabulate(subject, length(record$count))[record$count > 0L]
  rows$data <- timetable_at(record$timetable, subject, rows$time)
  for (name in intersect(record$timetable$unknown, all.vars(record$model$fixed))) {
    rows$data[[name]] <- take_rows(latest_values(record, name), rows$span)
  }
  with_visit_design(rows, rows$data, record$recipe)
}

#' A column's latest known value at each visit
#' @inheritParams fit_visits_jointly
#' @param name String: the column.
#' @noRd
latest_values <- function(record, name) {
  column <- take_rows(record$panel$data[[name]], record$row)
  latest <- cummax(seq_along(record$row) * !missing_rows(column))
  at <- which(latest < match(record$subject, record$subject))[1L]
  if (!is.na(at)) {
    abort(
      "`", name, "` is missing at a subject's first visit,",
      in_row(record$panel$row[record$row[at]]), ". Fill it in, or leave it out of `visits`."
    )
  }
  take_rows(column, latest)
}

#' Which columns of the visit model come from the previous visit, as text
#' @inheritParams fit_visits_jointly
#' @noRd
previous_columns <- function(record) {
  names <- intersect(record$timetable$unknown, all.vars(record$model$fixed))
  if (length(names)) paste0(", with ", quoted(names), " as last seen") else ""
}

#' @param weights Numeric vector.
#' @noRd
describe_visit_weights <- function(weights) {
  paste0(
    "The weights run from ", signif(min(weights), 3L), " to ", signif(max(weights), 3L), "; the ",
    counted(length(weights), "visit"), " count as ", round(effective_size(weights)), "."
  )
}

#' The reasons not to trust a weighted fit, each a sentence
#' @param fit List: the engine's result.
#' @noRd
weighting_problems <- function(fit) {
  weights <- fit$weights
  c(
    if (!fit$converged) "The weighted fit did not converge, or is separated: do not use it.",
    if (effective_size(weights) < 0.2 * length(weights)) {
      paste(
        "A few visits dominate, so the estimates and their standard errors are unreliable.",
        describe_visit_weights(weights)
      )
    }
  )
}
