#' Inverse-probability weighting, doubly robust by default
#'
#' Fits a population-averaged model in which each observed outcome also stands for the like outcomes
#' that were missed (Wang and Hall, section 3.3). The chances of being seen come from the dropout
#' model of [amar_test()], so the estimates are valid if the outcomes are missing at random given
#' the auxiliaries (A-MAR). Without an auxiliary they are valid under MAR.
#'
#' @section The weights:
#' Under monotone dropout an outcome's weight is one over the product of its subject's chances of
#' staying, up to that visit. Where subjects come back, it is one over the chance of attending that
#' visit, given the past. A gap so long that under a fifth come back from it counts as dropout: the
#' weights of those who returned just in time grow, and the rare outcome seen later has weight
#' zero. The printout counts these.
#'
#' The visits that [amar_test()] leaves out get logistic models of their own, on whatever was seen:
#' those before a first outcome, and those with an unseen auxiliary. A model with few events is
#' shrunk by a ridge. Where outcome and auxiliary go missing together, as when subjects leave the
#' study, the chance of that is modelled first, on the past alone, and weighted in the same way. The
#' auxiliary can correct nothing at such a visit.
#'
#' @section Double robustness:
#' By default each outcome is also predicted from the past, by a sequence of regressions that goes
#' back from its visit (Bang and Robins 2005), and only the errors of prediction are weighted. The
#' regressions have the outcome's link and covariates, the default history, and the dropout model's
#' auxiliary terms. They use no auxiliary from after the visit at which a subject drops out, so
#' dropout may change its later values, as stopping treatment does. The estimate is consistent if
#' either the dropout model or these regressions are right, and is usually far more precise than
#' plain weighting. Where a missed visit is unlike all that were seen, as at the end of a spline,
#' its prediction is shrunk towards the plainly weighted fit; an extreme auxiliary or last outcome
#' alone does not count as that.
#'
#' The standard errors are the sandwich of all the estimating equations together, so they allow for
#' estimating the weights and the regressions. Each visit's part in those fits is corrected for its
#' leverage, which brings them close to the jackknife's.
#'
#' @section Limits:
#' * Everyone must have a fair chance of being seen. A warning says when a few subjects dominate:
#'   when, at some visit, the effective sample size is under 70% of the outcomes seen. Intervals are
#'   then too short, above all under plain weighting; prefer [joint_fit()] or [mi_auxiliary()].
#' * Other warnings say when a visit's weights add up to under 90% of its planned outcomes, by more
#'   than chance, and when a group of ten or more, such as an arm, has no outcome at a visit.
#' * With irregular times the estimates describe the rows that exist. Whether a later row exists
#'   (or, given `follow_up`, how long follow-up lasts) is taken to say nothing more about a miss.
#'   To correct for leaving the study too, append a row with `NA` for each visit that was due
#'   afterwards, as shown under [mi_auxiliary()].
#' * Ordinal outcomes are not available. At most 50 million pairs of an outcome and an earlier visit
#'   can be regressed, and a fit is refused if its predictions run away, as they can in long series
#'   on few subjects.
#'
#' @inheritParams gee_fit
#' @inheritParams amar_test
#' @param auxiliary The auxiliary variables, as in `~ z1 + log(z2)`, or `NULL` for none.
#' @param auxiliary_family Their families; see [auxlong_data]. Categories enter as indicators.
#' @param doubly_robust `FALSE` gives plain weighting.
#' @param correlation The working correlation. Only `"independence"` is allowed: under the others,
#'   one visit's weight falls on another visit's outcome, and the estimates are biased.
#' @return An [auxlong_fit] with the methods of [auxlong_gee]. It also holds
#'   `weight_summary`, a table by visit, and `dropout`, the coefficients of the dropout model.
#' @references Bang H, Robins JM (2005). Doubly robust estimation in missing data and causal
#'   inference models. *Biometrics* 61, 962-973.
#' @examples
#' fit <- ipw_fit(fcsrt ~ year + (1 | id), dementia, auxiliary = ~cdr, time = "year")
#' summary(fit)
#' plot(fit)
#' @export
ipw_fit <- function(formula, data, auxiliary = NULL, family = NULL, auxiliary_family = NULL,
                    id = NULL, time = NULL, schedule = NULL, follow_up = NULL, history = NULL,
                    lags = 0:1, doubly_robust = TRUE, correlation = "independence") {
  call <- named_call(match.call(), "ipw_fit")
  if (check_choice(correlation, "correlation", working_correlations) != "independence") {
    abort(
      "`correlation` must be \"independence\" here: under \"", correlation, "\" one visit's ",
      "weight falls on another visit's outcome, and the estimates are biased."
    )
  }
  panel <- new_panel(formula, data, auxiliary, family, auxiliary_family, id, time, schedule,
    follow_up,
    keep = history_variables(history, data)
  )
  fit_ipw_panel(panel, history, lags, doubly_robust, call)
}

#' The weighted fit of a panel
#' @inheritParams amar_test_panel
#' @param doubly_robust Logical.
#' @noRd
fit_ipw_panel <- function(panel, history = NULL, lags = 0:1, doubly_robust = TRUE, call = NULL) {
  lags <- check_lags(lags)
  panel <- complete_panel(require_time(panel))
  job <- weighting_job(panel, history, lags)
  job$doubly_robust <- check_flag(doubly_robust, "doubly_robust")
  solution <- engine("dropout_weighting", job, function(code, index) {
    if (code == "too_many_pairs") {
      return("The series are too long for the doubly robust fit. Use `doubly_robust = FALSE`.")
    }
    if (code == "runaway") {
      return(paste(
        "The doubly robust predictions run away: too few subjects are followed for series this",
        "long. Use `joint_fit()`, `mi_auxiliary()` or `doubly_robust = FALSE`."
      ))
    }
    c(explain_dropout(code, index), explain_gee(code, index, panel))[1L]
  })
  groups <- job$stages[[length(job$stages)]]$groups
  tested <- Filter(length, setNames(solution$hazards, names(groups))[job$tested])
  periods <- time_periods(panel)
  summary <- weight_summary(solution$weights, periods)
  doubts <- weight_doubts(summary, solution$weights, visit_periods(panel, periods), panel)
  for (doubt in doubts) warn(doubt)
  new_gee_fit("auxlong_ipw", solution$fit, panel, call,
    correlation = "independence", df = Inf, doubly_robust = doubly_robust,
    weights = solution$weights, weight_summary = summary,
    dropout = if (length(tested)) combine_hazards(tested, job$labels[groups[[1L]]$columns]),
    notes = c(doubts, job$notes, weight_notes(summary, panel))
  )
}

#' The engine's job, with the columns' `labels`, the names of the `tested` groups, and `notes`
#' @inheritParams dropout_model
#' @noRd
weighting_job <- function(panel, history, lags) {
  model <- dropout_model(panel, history, lags)
  design <- weighting_design(model, panel, history)
  shared <- c(design$covariates, design$predictors, design$known, design$known_unseen)
  sets <- risk_sets(model)
  attendance <- if (any(model$absent)) {
    list(list(
      missed = as.double(model$absent), longest_gap = model$longest_absence, predictors = shared,
      groups = state_groups(
        model, which(model$eligible), c(design$null, design$known, design$known_unseen)
      )
    ))
  }
  outcome <- list(
    missed = replace(as.double(model$missed), which(model$absent), NA),
    longest_gap = model$longest_gap,
    predictors = c(shared, design$fallible, design$fallible_unseen),
    groups = outcome_groups(model, sets, design)
  )
  list(
    analysis = gee_job(panel), x = design$x, labels = design$labels, periods = model$periods,
    stages = c(attendance, list(outcome)), predictors_ahead = design$ahead, tested = names(sets),
    drivers = c(design$covariates[1L], design$predictors[1L], design$known, design$fallible),
    notes = lag_notes(model, lags)
  )
}

#' The columns of the dropout models and of the outcome's regressions; see `bind_distinct_blocks()`
#'
#' The auxiliary terms are `known` before a subject attends, or `fallible`. The `curve` in time is
#' for the dropout models alone: a regression sees a few visits, too short a stretch to fit it.
#' @param model List from `dropout_model()`.
#' @inheritParams dropout_model
#' @noRd
weighting_design <- function(model, panel, history) {
  delayedAssign("rows", which(model$eligible))
  fallible <- term_columns(Filter(is_fallible, model$terms))
  known <- term_columns(Filter(Negate(is_fallible), model$terms))
  design <- bind_distinct_blocks(
    covariates = model$covariates, curve = model$curve, past = c(model$history, model$attendance),
    known = known, known_unseen = absence_columns(known, rows),
    fallible = fallible, fallible_unseen = absence_columns(fallible, rows),
    predictors = outcome_predictors(model, panel, history), ahead = model$design
  )
  design$null <- c(design$covariates, design$curve, design$past)
  design
}

#' The past as the outcome's regressions take it: counts are logged, and auxiliaries averaged
#' @inheritParams weighting_design
#' @noRd
outcome_predictors <- function(model, panel, history) {
  outcome <- panel$outcome
  counts <- outcome$family == "poisson"
  if (counts) {
    outcome$values <- log(outcome$values + 0.5) - if (is.null(outcome$offset)) 0 else outcome$offset
  }
  past <- c(
    if (counts || !is.null(history)) outcome_history(outcome, panel, model$depth),
    if (!counts || !is.null(history)) model$history,
    lapply(auxiliary_columns(panel$auxiliaries), function(one) past_of(one, panel, "mean")$mean)
  )
  attendance <- c(model$attendance, list(gap = 1 * (model$run > 0)))
  c(past, absence_columns(past, which(model$eligible)), attendance)
}

#' Auxiliaries as one list of columns
#' @param auxiliaries List of responses.
#' @noRd
auxiliary_columns <- function(auxiliaries) {
  do.call(c, lapply(unname(auxiliaries), function(one) response_columns(one$values, one, "")))
}

#' The groups of visits that each get a model for missing the outcome; the test's come first
#' @inheritParams weighting_design
#' @param sets List from `risk_sets()`.
#' @param design List from `weighting_design()`.
#' @noRd
outcome_groups <- function(model, sets, design) {
  auxiliaries <- c(design$known, design$fallible)
  columns <- c(design$null, auxiliaries)
  tested <- lapply(sets, function(rows) {
    list(rows = complete_rows(rows, model), columns = columns, tested = length(auxiliaries))
  })
  rest <- which(replace(model$eligible, unlist(sets, use.names = FALSE), FALSE))
  partial <- which(!model$complete)
  partial <- partial[model$eligible[partial] & !model$absent[partial]]
  c(
    tested, state_groups(model, complete_rows(rest, model), columns),
    state_groups(model, partial, c(columns, design$known_unseen, design$fallible_unseen))
  )
}

#' A group for each state: with or without an earlier outcome, after a gap or not
#' @inheritParams weighting_design
#' @param rows Integer vector: the eligible rows to share out.
#' @param columns Integer vector: their models' columns.
#' @noRd
state_groups <- function(model, rows, columns) {
  state <- 1L + model$has_past[rows] + 2L * (model$run[rows] > 0L)
  by_state <- unname(split(rows, as_codes(state, 4L)))
  lapply(by_state, function(own) list(rows = own, columns = columns))
}
