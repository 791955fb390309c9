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
#' shrunk by a ridge. If the outcome is hardly ever seen without the auxiliary, as when some
#' subjects leave the study altogether, the chance of seeing the auxiliary is modelled first.
#'
#' @section Double robustness:
#' By default each outcome is also predicted from the past, by a sequence of regressions that goes
#' back from its visit (Bang and Robins 2005), and only the errors of prediction are weighted. The
#' regressions have the outcome's link, the columns of the dropout model, the default history, and
#' the later values of any auxiliary that is always seen. The estimate is consistent if either the
#' dropout model or these regressions are right, and is usually far more precise than plain
#' weighting.
#'
#' The standard errors are the sandwich of all the estimating equations together, so they allow for
#' estimating the weights and the regressions. Each visit's part in those fits is corrected for its
#' leverage, which brings them close to the jackknife's.
#'
#' @section Limits:
#' * Everyone must have a fair chance of being seen. A warning says when a few subjects dominate:
#'   when, at some visit, the effective sample size is under 70% of the outcomes seen. Intervals are
#'   then too short, above all under plain weighting; prefer [joint_fit()] or [mi_auxiliary()].
#' * With irregular times the estimates describe the rows that exist. Whether a later row exists
#'   (or, given `follow_up`, how long follow-up lasts) is taken to say nothing more about a miss.
#' * Ordinal outcomes are not available. At most 50 million pairs of an outcome and an earlier visit
#'   can be regressed.
#'
#' @inheritParams gee_fit
#' @inheritParams amar_test
#' @param auxiliary The auxiliary variables, as in `~ z1 + log(z2)`, or `NULL` for none.
#' @param auxiliary_family Their families; see [auxlong_data]. Categories enter as indicators.
#' @param doubly_robust `FALSE` gives plain weighting.
#' @param correlation The working correlation. Only `"independence"` is allowed: under the others,
#'   one visit's weight falls on another visit's outcome, and the estimates are biased.
#' @return An [auxlong_fit] with the methods of [predict.auxlong_gee()]. It also holds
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
      "`correlation` must be \"independence\" here: under \"", correlation, "\" one visit's weight ",
      "falls on another visit's outcome, and the estimates are biased."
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
    c(explain_dropout(code, index), explain_gee(code, index, panel))[1L]
  })
  groups <- job$stages[[length(job$stages)]]$groups
  tested <- Filter(length, setNames(solution$hazards, names(groups))[job$tested])
  summary <- weight_summary(solution$weights, panel)
  doubt <- weight_doubt(summary, solution$weights, panel)
  if (length(doubt)) warn(doubt)
  new_gee_fit("auxlong_ipw", solution$fit, panel, call,
    correlation = "independence", df = Inf, doubly_robust = doubly_robust,
    weights = solution$weights, weight_summary = summary,
    dropout = if (length(tested)) combine_hazards(tested, colnames(job$x)[groups[[1L]]$columns]),
    notes = c(doubt, job$notes, weight_notes(solution$weights, panel))
  )
}

#' The engine's job, with the names of the `tested` groups and `notes` for the printout
#' @inheritParams dropout_model
#' @noRd
weighting_job <- function(panel, history, lags) {
  model <- dropout_model(panel, history, lags)
  blind <- blind_rows(model)
  if (!all(model$missed[blind])) {
    panel$outcome$values[blind] <- NA
    model <- dropout_model(panel, history, lags)
  }
  design <- weighting_design(model, panel, history)
  known <- c(design$null, design$earlier, design$earlier_unseen)
  current <- c(design$current, design$current_unseen)
  shared <- c(design$covariates, design$predictors, design$earlier, design$earlier_unseen)
  sets <- risk_sets(model)
  outcome <- list(
    missed = replace(as.double(model$missed), blind, NA), predictors = c(shared, current),
    groups = outcome_groups(model, sets, !blind, design)
  )
  auxiliary <- if (any(blind)) {
    list(list(missed = as.double(blind), predictors = shared, groups = state_groups(model, TRUE, known)))
  }
  list(
    analysis = gee_job(panel), x = design$x, periods = model$periods,
    stages = c(auxiliary, list(outcome)), longest_gap = model$longest_gap,
    predictors_ahead = design$ahead, tested = names(sets), notes = lag_notes(model, lags)
  )
}

#' The rows with an unseen auxiliary, at the visits where the outcome is then hardly ever seen
#'
#' No observed outcome is like theirs, so others must stand for them before the auxiliary is known.
#' @param model List from `dropout_model()`.
#' @noRd
blind_rows <- function(model) {
  unseen <- any_unseen(Filter(is_current, model$terms), length(model$missed))
  count <- function(rows) tabulate(model$periods[rows & model$eligible], max(model$periods))
  unseen & (count(unseen & !model$missed) < least_return_rate * count(unseen))[model$periods]
}

#' Is a term read at the visit at risk? A subject's property is, as far as being unseen goes.
#' @param term List from `auxiliary_terms()`.
#' @noRd
is_current <- function(term) !isTRUE(term$lag > 0L)

#' The columns of the dropout models and of the outcome's regressions; see `bind_blocks()`
#' @inheritParams blind_rows
#' @inheritParams dropout_model
#' @noRd
weighting_design <- function(model, panel, history) {
  rows <- which(model$eligible)
  current <- term_columns(Filter(is_current, model$terms))
  earlier <- term_columns(Filter(Negate(is_current), model$terms))
  design <- bind_blocks(
    covariates = model$covariates, past = c(model$history, model$attendance),
    earlier = earlier, current = current,
    earlier_unseen = absence_columns(earlier, rows), current_unseen = absence_columns(current, rows),
    predictors = outcome_predictors(model, panel, history), ahead = predictors_ahead(panel)
  )
  design$null <- c(design$covariates, design$past)
  design
}

#' The past as the outcome's regressions take it: counts are logged, and auxiliaries averaged
#' @inheritParams weighting_design
#' @noRd
outcome_predictors <- function(model, panel, history) {
  outcome <- panel$outcome
  if (outcome$family == "poisson") {
    outcome$values <- log(outcome$values + 0.5) - if (is.null(outcome$offset)) 0 else outcome$offset
  }
  past <- c(
    outcome_history(outcome, panel, model$depth), if (!is.null(history)) model$history,
    lapply(auxiliary_columns(panel$auxiliaries), function(values) past_of(values, panel)$mean)
  )
  c(past, absence_columns(past, which(model$eligible)), model$attendance, list(gap = 1 * (model$run > 0)))
}

#' What is known of a visit whether or not it is attended: its covariates, and the value and the
#' subject's mean of each auxiliary that is always seen
#' @inheritParams dropout_model
#' @noRd
predictors_ahead <- function(panel) {
  always <- auxiliary_columns(Filter(function(one) !anyNA(one$values), panel$auxiliaries))
  subject_mean <- function(values) (rowsum(values, panel$subject, FALSE) / panel$sizes)[panel$subject]
  c(column_list(panel$outcome$x), always, lapply(always, subject_mean))
}

#' Auxiliaries as one list of columns
#' @param auxiliaries List of responses.
#' @noRd
auxiliary_columns <- function(auxiliaries) {
  do.call(c, lapply(unname(auxiliaries), function(one) response_columns(one$values, one, "")))
}

#' The groups of visits that each get a model for missing the outcome; the test's come first
#' @inheritParams blind_rows
#' @param sets List from `risk_sets()`.
#' @param reached Logical vector: the rows that did not fall at the auxiliary's stage.
#' @param design List from `weighting_design()`.
#' @noRd
outcome_groups <- function(model, sets, reached, design) {
  auxiliaries <- c(design$earlier, design$current)
  columns <- c(design$null, auxiliaries)
  tested <- lapply(sets, function(rows) {
    list(rows = rows[model$complete[rows]], columns = columns, tested = length(auxiliaries))
  })
  rest <- replace(model$complete, unlist(sets, use.names = FALSE), FALSE)
  unseen <- c(design$earlier_unseen, design$current_unseen)
  c(tested, state_groups(model, rest, columns), state_groups(model, reached & !model$complete, c(columns, unseen)))
}

#' A group for each state: with or without an earlier outcome, after a gap or not
#' @inheritParams blind_rows
#' @param among Logical vector: the rows to share out.
#' @param columns Integer vector: their models' columns.
#' @noRd
state_groups <- function(model, among, columns) {
  state <- (1L + model$has_past + 2L * (model$run > 0)) * (among & model$eligible)
  lapply(1:4, function(own) list(rows = which(state == own), columns = columns))
}
