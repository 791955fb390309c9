# The model for missing an outcome, which amar_test() tests and ipw_fit() weights by: on what
# the risk may depend.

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
