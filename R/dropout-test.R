#' Test whether dropout is tied to an auxiliary variable
#'
#' Under missing at random (MAR), the chance of missing a visit may depend on the covariates and on
#' the outcomes seen so far, but on nothing else that predicts the outcome. Following Wang and Hall
#' (section 2.2), this fits a logistic model for *being missing*, and tests by likelihood ratio
#' whether the auxiliaries add to it. With two visits it compares
#' `glm(missing ~ covariates + y1 + z1 + z2)` with the same model without `z1` and `z2`.
#'
#' A small p-value is evidence against MAR. A large one does not prove MAR: dropout may still depend
#' on the missing outcome in ways that the auxiliary does not show.
#'
#' @section Who is at risk:
#' A subject is at risk at each visit, inside follow-up, that follows a visit with an outcome; that
#' includes those who have come back after a gap. On a schedule the event is a planned visit with
#' no outcome. With irregular times it is a row whose outcome is `NA`.
#'
#' The visits that follow a gap are at risk too, if they hold at least 20 misses and 20 returns.
#' They get a model with coefficients of its own, and the two models' statistics are added. Once a
#' gap is so long that under a fifth come back from it, the subject counts as having dropped out.
#'
#' A visit at which an auxiliary term was not seen is left out and counted; no value is carried
#' forward. An auxiliary that is never seen at a missed visit enters by its earlier values only.
#'
#' @section The model:
#' * The covariates are the fixed terms of `formula`, with an intercept for each visit. Irregular
#'   times, and schedules of over 20 visits, instead get a spline in time, the interval since the
#'   last row and the inverse of the row's number.
#' * The history is the last outcome seen (`_lag1`), the first and their mean. On a schedule it also
#'   has the older ones, up to the sixth last, at ten events for each. With gaps, the visits
#'   missed so far and the length of the current gap enter too.
#' * Categorical auxiliaries, ordinal ones included, enter as indicators.
#' * Columns that the others explain are left out: with two visits, all the history is one column.
#'
#' Under separation, or with fewer than 20 events or than three for each coefficient, the model is
#' fitted with Firth's penalty and the test is the penalised likelihood ratio.
#'
#' @section The verdict:
#' If dropout depends on the history in a way that is not linear, an auxiliary can stand in for the
#' curve and raise a false alarm. The test is therefore repeated with natural splines of the
#' history, and only if both reject at the 5% level is dropout said to be tied to the auxiliary.
#'
#' An auxiliary that predicts dropout but not the outcome corrects no bias, and can do harm. So the
#' result also has the F test of the auxiliary terms in the linear regression of the observed
#' outcomes (category numbers; square roots of counts) on the same covariates and history.
#'
#' @inheritParams auxlong_data
#' @param history A one-sided formula that replaces the default history. It may use `last`, `first`
#'   and `mean` (of the outcomes seen so far, on the modelled scale), `lag2`, `lag3` and so on (the
#'   second and third last), and columns of `data`; the outcome's own column stands for its last
#'   value seen. A lag that does not exist yet gets an indicator.
#' @param lags The visits whose auxiliaries enter: 0 is the visit at risk, 1 the one before.
#' @return An `htest` whose `statistic`, `parameter` and `p.value` are those of the likelihood-ratio
#'   test, with:
#' * `tests`: that test beside Wald's, the score test, the test with a splined history and, given
#'   several auxiliaries, that of each one;
#' * `verdict`: `"tied"`, `"unclear"` (the linear and the splined history disagree) or `"none"`;
#' * `relevance`: whether the auxiliaries predict the outcome, with their partial R squared;
#' * `visits`: by visit or period, those at risk, the events, the events lost to an unseen auxiliary
#'   and, given five events, the test there;
#' * `counts`: where every missing outcome went; `penalised`: was Firth's penalty used?
#'
#' [summary.auxlong_amar()] lists its methods.
#' @references Wang C, Hall CB (2010). Correction of bias from non-random missing longitudinal data
#'   using auxiliary information. *Statistics in Medicine* 29, 671-679.
#' @examples
#' test <- amar_test(fcsrt ~ year + (1 | id), dementia, auxiliary = ~cdr, time = "year")
#' test
#' coef(test)
#' @export
amar_test <- function(formula, data, auxiliary = NULL, family = NULL, auxiliary_family = NULL,
                      id = NULL, time = NULL, schedule = NULL, follow_up = NULL, history = NULL,
                      lags = 0:1) {
  call <- named_call(match.call(), "amar_test")
  panel <- new_panel(formula, data, auxiliary, family, auxiliary_family, id, time, schedule,
    follow_up,
    keep = history_variables(history, data)
  )
  amar_test_panel(panel, history, lags, call)
}

#' The test on a panel
#' @param panel List from `new_panel()`.
#' @param history Formula, or `NULL`.
#' @param lags Numeric vector.
#' @param call The user's call.
#' @noRd
amar_test_panel <- function(panel, history = NULL, lags = 0:1, call = NULL) {
  if (!length(panel$auxiliaries)) abort("`auxiliary` must name the variables to test, as in `~ z`.")
  lags <- check_lags(lags)
  panel <- complete_panel(require_time(panel))
  model <- dropout_model(panel, history, lags)
  candidates <- risk_sets(model)
  sets <- lapply(candidates, complete_rows, model)
  rows <- unlist(sets, use.names = FALSE)
  counts <- count_events(model, unlist(candidates, use.names = FALSE), rows, panel)
  design <- test_design(model)
  fits <- main_tests(design, sets, panel)
  hazard <- combine_hazards(lapply(fits, `[[`, "fit"), design$labels)
  tests <- all_tests(fits, design, sets[names(fits)], model)
  result <- c(hazard, list(
    statistic = c("LR chi-squared" = tests$statistic[1L]), parameter = c(df = tests$df[1L]),
    p.value = tests$p.value[1L], tests = tests,
    method = paste0("Likelihood-ratio test of MAR against A-MAR", if (hazard$penalised) " (Firth)"),
    data.name = paste0(panel$outcome$name, ", with ", quoted(names(panel$auxiliaries), Inf, "")),
    verdict = c("none", "unclear", "tied")[1L + sum(tests$p.value[c(1L, 4L)] < 0.05, na.rm = TRUE)],
    relevance = outcome_relevance(design, rows, panel), counts = counts,
    visits = visit_tests(design, candidates, model, panel),
    longest_gap = if (length(sets) > 1L) model$longest_gap else 0L,
    at_risk = list(rows = rows, auxiliaries = latest_columns(model$terms)),
    notes = lag_notes(model, lags), panel = panel, call = call, format_version = 1L
  ))
  structure(result, class = c("auxlong_amar", "htest"))
}

#' Where every missing outcome went; fails if none can be tested
#' @param model List from `dropout_model()`.
#' @param candidates,used Integer vectors: the rows of the risk sets, and those that have all terms.
#' @param panel List from `complete_panel()`.
#' @noRd
count_events <- function(model, candidates, used, panel) {
  missed <- model$missed[candidates]
  events <- sum(model$missed[used])
  before_first <- sum(model$missed[!model$has_past])
  counts <- c(
    subjects = sum(tabulate(panel$subject[used]) > 0L), at_risk = length(used), events = events,
    lost_events = sum(missed) - events, lost_visits = length(candidates) - length(used),
    before_first = before_first, after_dropout = sum(model$missed) - before_first - sum(missed)
  )
  outcome <- paste0("`", panel$outcome$name, "`")
  if (!any(missed)) {
    abort(
      "There is no dropout to test: ", outcome, " is never missing after it has been seen.",
      if (is.null(panel$schedule)) " With irregular times, a missed visit needs a row with NA."
    )
  }
  if (counts[["lost_events"]] > counts[["events"]]) {
    (if (counts[["events"]] == 0L) abort else warn)(
      "Of the ", counted(sum(missed), "missed visit"), " at risk, ", counts[["lost_events"]],
      " cannot be tested, as ", quoted(names(panel$auxiliaries)), " had an unseen value there or ",
      "just before. Try `lags = 0` or `lags = 1`, or fewer auxiliaries."
    )
  }
  counts
}
