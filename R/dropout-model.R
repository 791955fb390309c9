# The model for missing an outcome, which amar_test() tests and ipw_fit() weights by: who is at
# risk, and on what the risk may depend.

# After a gap that fewer than this share come back from, a subject counts as having dropped out.
least_return_rate <- 0.2

# The visits that follow a gap are tested if they hold this many misses, and as many returns.
fewest_tested_returns <- 20L

#' The dropout model of a panel
#' @param panel List from `complete_panel()`.
#' @param history Formula, or `NULL` for the default.
#' @param lags Integer vector from `check_lags()`.
#' @return The list of `dropout_states()`, with `periods` (by row: which share an intercept),
#'   `at_risk` (the eligible rows that follow an outcome),
#'   `depth` (the outcome lags that the events allow), and five lists of columns: the outcome's
#'   `design`, `covariates`, `curve` (in time, without listed visits), `history` and `attendance`.
#' @noRd
dropout_model <- function(panel, history, lags) {
  model <- dropout_states(panel, lags)
  missed <- model$missed
  model$periods <- if (has_listed_visits(panel)) panel$visit else rep.int(1L, length(missed))
  rows <- model$at_risk <- which(model$eligible & model$has_past)
  events <- rarer_count(missed[rows])
  model$depth <- max(min(length(panel$schedule) - 1L, events %/% 10L, most_history_lags), 1L)
  model$design <- setNames(zero_filled(list(panel$outcome$x)), colnames(panel$outcome$x))
  model$covariates <- dropout_covariates(panel, model$design)
  knots <- if (has_listed_visits(panel)) 0L else min(events %/% 40L, 4L)
  time <- setNames(list(panel$time), panel$time_name)
  model$curve <- spline_columns(time, knots, which(model$eligible))
  model$history <- if (is.null(history)) {
    outcome_history(panel$outcome, panel, model$depth)
  } else {
    user_history(history, panel, which(model$has_past))
  }
  model$attendance <- c(
    absence_columns(model$history, rows), early_visit_columns(panel, lags),
    if (model$longest_gap > 0L) gap_columns(model$run, panel)
  )
  model
}

#' The number of the rarer event
#' @param missed Logical vector.
#' @noRd
rarer_count <- function(missed) {
  misses <- sum(missed)
  min(misses, length(missed) - misses)
}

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

#' How much a subject has missed: in all (a share, where series differ in length), and just now
#' @inheritParams longest_bridged_gap
#' @inheritParams dropout_model
#' @noRd
gap_columns <- function(run, panel) {
  missed <- past_of(panel$outcome$values, panel, "missed")$missed
  so_far <- if (has_listed_visits(panel)) {
    list("(visits missed)" = missed)
  } else {
    list("(share missed)" = missed / pmax(sequence(panel$sizes) - 1L, 1L))
  }
  c(so_far, list("log(gap)" = log(pmax(run, 1))))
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

#' The intercepts, the outcome's covariates and, without listed visits, each row's timing
#' @inheritParams dropout_model
#' @param design Named list: the columns of the outcome's design.
#' @noRd
dropout_covariates <- function(panel, design) {
  own <- design[names(design) != "(Intercept)"]
  own$`(offset)` <- panel$outcome$offset
  intercept <- design["(Intercept)"]
  if (is.null(intercept[[1L]])) intercept <- list("(Intercept)" = rep(1, length(panel$time)))
  if (has_listed_visits(panel)) {
    # The second visit, the first at which there is a history, comes last and so is the reference.
    later <- seq_along(panel$schedule)[-1L]
    later <- later[order(later == 2L)]
    visits <- lapply(later, function(visit) 1 * (panel$visit == visit))
    names(visits) <- paste0(panel$time_name, "[", visit_labels(panel)[later], "]", recycle0 = TRUE)
    return(c(intercept, visits, own))
  }
  position <- sequence(panel$sizes)
  interval <- panel$time - past_of(panel$time, panel, "lag1")$lag1
  timing <- list(panel$time, replace(interval, first_rows(panel), 0), 1 / position)
  names(timing) <- c(panel$time_name, "(interval)", "(1 / visit number)")
  c(intercept, own, timing)
}

#' Indicators of the rows too early to have a lag of two or more
#' @inheritParams dropout_model
#' @noRd
early_visit_columns <- function(panel, lags) {
  deep <- lags[lags > 1L]
  columns <- lapply(deep, function(lag) 1 * (sequence(panel$sizes) <= lag))
  setNames(columns, paste("no lag", deep, recycle0 = TRUE))
}

#' @param lags What the user passed.
#' @return The lags, longest first.
#' @noRd
check_lags <- function(lags) {
  check_number(lags, "lags", 0, 100, whole = TRUE, size = max(length(lags), 1L))
  rev(which(0:100 %in% lags) - 1L)
}

#' An auxiliary's terms in the dropout model
#'
#' One that is recorded only on each subject's first row is a property of the subject. One that is
#' never seen at a miss has no term for the current visit.
#' @param auxiliary List from `new_response()`.
#' @inheritParams dropout_model
#' @param misses Integer vector: the rows of the events.
#' @return A list with, for each lag, the auxiliary's `name`, the `lag` (`NA` for a subject's
#'   property) and the `columns`.
#' @noRd
auxiliary_terms <- function(auxiliary, panel, lags, misses) {
  values <- auxiliary$values
  term <- function(lag, values, suffix) {
    list(name = auxiliary$name, lag = lag, columns = response_columns(values, auxiliary, suffix))
  }
  firsts <- first_rows(panel)
  if ((anyNA(values) || length(firsts) == length(values)) && all(is.na(values[-firsts]))) {
    return(list(term(NA_integer_, values[firsts][panel$subject], "")))
  }
  if (length(misses) && anyNA(values) && all(is.na(values[misses]))) lags <- lags[lags > 0L]
  if (!length(lags)) {
    abort(
      "The auxiliary `", auxiliary$name, "` is never seen at a missed visit, so `lags = 0` leaves ",
      "nothing of it. Use `lags = 1`, or put back the rows whose outcome is missing."
    )
  }
  lapply(lags, function(lag) {
    earlier <- if (lag > 0L) past_of(values, panel, paste0("back", lag))[[1L]] else values
    term(lag, earlier, paste0("_lag", lag))
  })
}

#' The columns of some auxiliary terms, as one list
#' @param terms List of entries from `auxiliary_terms()`.
#' @noRd
term_columns <- function(terms) {
  do.call(c, c(list(list()), lapply(terms, `[[`, "columns")))
}

#' On which rows was a term not seen?
#' @param term List: an entry from `auxiliary_terms()`.
#' @noRd
is_unseen <- function(term) is.na(term$columns[[1L]])

#' @inheritParams is_unseen
#' @noRd
has_unseen <- function(term) anyNA(term$columns[[1L]])

#' Is a term read at the visit at risk, and not always seen there?
#' @inheritParams is_unseen
#' @noRd
is_fallible <- function(term) identical(term$lag, 0L) && has_unseen(term)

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

#' Lists of columns as one, with zero for each value that does not exist
#' @param ... Named lists of columns.
#' @return A list: the unnamed columns `x`, their `labels`, and under each argument's name the
#'   numbers of its columns.
#' @noRd
bind_blocks <- function(...) {
  blocks <- list(...)
  columns <- do.call(c, unname(blocks))
  x <- unname(columns)
  incomplete <- are(x, anyNA)
  if (any(incomplete)) x[incomplete] <- zero_filled(x[incomplete])
  c(list(x = x, labels = names(columns)), by_block(seq_along(columns), blocks))
}

#' As `bind_blocks()`, but a column that is in several places is stored once, under its first name
#' @inheritParams bind_blocks
#' @noRd
bind_distinct_blocks <- function(...) {
  blocks <- list(...)
  columns <- do.call(c, unname(blocks))
  first <- first_copies(columns)
  distinct <- bind_blocks(all = columns[unique(first)])
  c(distinct[c("x", "labels")], by_block(match(first, unique(first)), blocks))
}

#' The columns' places, as a list with an element for each block
#' @param places Integer vector: one for each column of the blocks, in their order.
#' @param blocks Named list of lists of columns.
#' @noRd
by_block <- function(places, blocks) {
  split(places, rep(factor(names(blocks), names(blocks)), lengths(blocks)))
}

#' The fitted hazards of the risk sets, as one vector of coefficients with its covariance
#' @param fits List of the engine's fits, named as the risk sets are.
#' @param names Character vector: the names of their columns.
#' @noRd
combine_hazards <- function(fits, names) {
  kept <- lapply(fits, `[[`, "kept")
  owner <- rep(names(fits), lengths(kept))
  terms <- paste0(ifelse(owner == "after_gap", "after a gap: ", ""), names[unlist(kept)])
  terms <- make.unique(terms)
  covariance <- matrix(0, length(terms), length(terms), dimnames = list(terms, terms))
  coefficients <- setNames(numeric(length(terms)), terms)
  for (set in names(fits)) {
    coefficients[owner == set] <- fits[[set]]$coefficients[kept[[set]]]
    covariance[owner == set, owner == set] <- fits[[set]]$covariance[kept[[set]], kept[[set]]]
  }
  list(
    coefficients = coefficients, vcov = covariance, loglik = sum(vapply(fits, `[[`, 0, "loglik")),
    penalised = any(vapply(fits, `[[`, NA, "penalised"))
  )
}

#' What the printout says of auxiliaries that could not enter as `lags` asked
#' @inheritParams risk_sets
#' @inheritParams dropout_model
#' @noRd
lag_notes <- function(model, lags) {
  names <- vapply(model$terms, `[[`, "", "name")
  used <- vapply(model$terms, `[[`, 0L, "lag")
  fixed <- names[is.na(used)]
  blind <- if (0L %in% lags) setdiff(names, c(fixed, names[used %in% 0L]))
  c(
    paste0(
      "`", fixed, "` is recorded at the first visit only, and enters as a baseline value.",
      recycle0 = TRUE
    ),
    paste0(
      "`", blind, "` is never seen at a missed visit, so only its earlier values enter. Dropout ",
      "that follows a change in it since the last visit can be neither detected nor corrected.",
      recycle0 = TRUE
    )
  )
}
