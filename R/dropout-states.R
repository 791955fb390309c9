# Who is at risk of missing an outcome at each visit, and who has dropped out.

# After a gap that fewer than this share come back from, a subject counts as having dropped out.
least_return_rate <- 0.2

# The visits that follow a gap are tested if they hold this many misses, and as many returns.
fewest_tested_returns <- 20L

#' Where each subject stands at each visit
#' @inheritParams dropout_model
#' @return A list. `terms` has an entry from `auxiliary_terms()` for each auxiliary and lag. By row:
#'   `missed`, `absent` (see `absent_rows()`), `run` (visits just missed), `has_past` (was an
#'   outcome seen before?), `complete` (were all terms seen?) and `eligible` (has the subject not
#'   dropped out?). To drop out is to pass the `longest_gap` of misses, or the `longest_absence`.
#' @noRd
dropout_states <- function(panel, lags) {
  past <- past_of(panel$outcome$values, panel, c("first", "run"))
  missed <- is.na(panel$outcome$values)
  run <- as.integer(past$run)
  misses <- which(missed)
  fresh <- !is.na(past$first[misses]) & run[misses] == 0L
  events <- if (any(fresh)) misses[fresh] else misses
  terms <- unlist(lapply(unname(panel$auxiliaries), auxiliary_terms, panel, lags, events), FALSE)
  absent <- absent_rows(terms, missed)
  longest_absence <- 0L
  gone <- integer()
  if (any(absent)) {
    away <- past_of(ifelse(absent, NA, 0), panel, "run")$run
    longest_absence <- longest_bridged_gap(away, which(absent))
    gone <- which(away > longest_absence)
  }
  longest_gap <- longest_bridged_gap(if (length(gone)) replace(run, gone, 0L) else run, misses)
  unseen <- lapply(Filter(has_unseen, terms), is_unseen)
  list(
    terms = terms, missed = missed, absent = absent, run = run, has_past = !is.na(past$first),
    complete = if (length(unseen)) !Reduce(`|`, unseen) else rep(TRUE, length(missed)),
    eligible = replace(run <= longest_gap, gone, FALSE), longest_gap = longest_gap,
    longest_absence = longest_absence
  )
}

#' The missed visits at which none of the auxiliaries that can go unseen was seen
#' @inheritParams term_columns
#' @param missed Logical vector.
#' @noRd
absent_rows <- function(terms, missed) {
  unseen <- lapply(Filter(is_fallible, terms), is_unseen)
  if (length(unseen)) Reduce(`&`, unseen, missed) else logical(length(missed))
}

#' The most visits in a row that subjects miss and still commonly return from
#' @param run Numeric vector: the visits missed just before each row.
#' @param missed Integer vector: the missed rows.
#' @noRd
longest_bridged_gap <- function(run, missed) {
  lengths <- max(run) + 1L
  reached <- tabulate(run, lengths)
  returns <- reached - tabulate(run[missed], lengths)
  which(returns < least_return_rate * pmax(reached, 1L))[1L] - 1L
}

#' The visits whose models are tested: those after an outcome and, given enough, those after a gap
#' @param model List from `dropout_model()`.
#' @return A named list of row numbers, before the rows with an unseen auxiliary are taken out.
#' @noRd
risk_sets <- function(model) {
  if (model$longest_gap == 0L) {
    return(list(after_outcome = model$at_risk))
  }
  in_gap <- model$run[model$at_risk] > 0L
  after_gap <- model$at_risk[in_gap]
  tested <- rarer_count(model$missed[complete_rows(after_gap, model)]) >= fewest_tested_returns
  c(list(after_outcome = model$at_risk[!in_gap]), if (tested) list(after_gap = after_gap))
}

#' Those of some rows at which every auxiliary term was seen
#' @param rows Integer vector.
#' @inheritParams risk_sets
#' @noRd
complete_rows <- function(rows, model) if (all(model$complete)) rows else rows[model$complete[rows]]

#' The number of the rarer event
#' @param missed Logical vector.
#' @noRd
rarer_count <- function(missed) {
  misses <- sum(missed)
  min(misses, length(missed) - misses)
}
