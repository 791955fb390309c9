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

#' The columns of the test: those of its `null` model, and the `tested` ones
#' @inheritParams count_events
#' @noRd
test_design <- function(model) {
  design <- bind_blocks(
    null = c(model$covariates, model$curve, model$history, model$attendance),
    tested = term_columns(model$terms)
  )
  c(design, list(missed = as.double(model$missed), periods = model$periods))
}

#' The engine's test in each set of rows, or `NULL` where it has no information
#' @param design List from `test_design()`, and optionally a `start` with a value for each column.
#' @param sets List of integer vectors.
#' @param tested Integer vector: the columns under test. The other auxiliary columns stay in.
#' @param required Logical: is a fit that fails an error, rather than `NULL`?
#' @noRd
run_tests <- function(design, sets, tested = design$tested, required = FALSE) {
  columns <- c(design$null, setdiff(design$tested, tested), tested)
  groups <- lapply(unname(sets), function(rows) {
    list(rows = rows, columns = columns, tested = length(tested), start = design$start[columns])
  })
  job <- c(design[c("x", "missed", "periods")], list(groups = groups, required = required))
  setNames(engine("dropout_tests", job, explain_dropout), names(sets))
}

#' The message for a failure of the engine's dropout model, or `NULL`
#' @param code String.
#' @param index Not used.
#' @noRd
explain_dropout <- function(code, index) {
  if (code %in% c("hazard_failed", "no_start", "no_information")) {
    paste(
      "The dropout model could not be fitted. Look for extreme values among the covariates and",
      "the auxiliaries, or simplify `formula` or `history`."
    )
  }
}

#' The tests of the risk sets that have one; fails if none has
#' @inheritParams run_tests
#' @inheritParams count_events
#' @noRd
main_tests <- function(design, sets, panel) {
  fits <- Filter(length, run_tests(design, sets, required = TRUE))
  if (!length(fits)) {
    abort(
      "There is nothing to compare: at each visit, `", panel$outcome$name, "` is missing for all ",
      "of those at risk or for none."
    )
  }
  if (add_tests(fits)[["df"]] == 0) {
    abort(
      "There is nothing to test: among those at risk, the covariates and the history determine ",
      quoted(names(panel$auxiliaries)), ". An auxiliary must not be a covariate of `formula`, and ",
      "the visits at risk must outnumber the coefficients."
    )
  }
  fits
}

#' The sum of independent tests: the three statistics and their `df`
#' @param tests List from `run_tests()`.
#' @noRd
add_tests <- function(tests) {
  parts <- lapply(Filter(length, tests), function(test) c(test$statistics, test$df))
  Reduce(`+`, parts, c(ratio = 0, wald = 0, score = 0, df = 0))
}

#' Chi-squared p-values; `NA` where nothing was tested
#' @param statistic,df Numeric vectors.
#' @noRd
upper_tail <- function(statistic, df) {
  replace(pchisq(statistic, df, lower.tail = FALSE), df == 0, NA)
}

#' The table of tests: likelihood ratio, Wald, score, splined history, and each auxiliary's own
#' @param fits List from `main_tests()`.
#' @inheritParams run_tests
#' @inheritParams count_events
#' @noRd
all_tests <- function(fits, design, sets, model) {
  main <- add_tests(fits)
  splined <- add_tests(Map(function(fit, rows) splined_test(fit, rows, design, model), fits, sets))
  owner <- unlist(lapply(model$terms, function(term) rep(term$name, length(term$columns))))
  several <- if (any(owner != owner[1L])) unique(owner)
  test_one <- function(name) add_tests(run_tests(design, sets, design$tested[owner == name]))
  own <- vapply(several, test_one, main)
  statistic <- unname(c(main[1:3], splined[1L], own[1L, ]))
  df <- unname(c(main[c(4L, 4L, 4L)], splined[4L], own[4L, ]))
  test <- c(
    "Likelihood ratio", "Wald", "Score", "Splined history",
    paste(several, "given the others", recycle0 = TRUE)
  )
  as_table(list(test = test, statistic = statistic, df = df, p.value = upper_tail(statistic, df)))
}

#' One risk set's test with splines of the history, as flexible as its events allow
#' @param linear List: the set's test with the linear history.
#' @param rows Integer vector: the set.
#' @inheritParams run_tests
#' @inheritParams count_events
#' @noRd
splined_test <- function(linear, rows, design, model) {
  kept <- linear$fit$kept
  before <- length(model$covariates) + length(model$curve)
  columns <- model$history[(before + seq_along(model$history)) %in% kept]
  events <- rarer_count(model$missed[rows])
  knots <- rep(min(events %/% 60L, 2L), length(columns))
  knots[seq_along(knots) == 1L] <- min(max(events %/% 15L, 1L), 6L)
  curves <- unname(spline_columns(columns, knots, rows))
  if (!length(curves)) {
    return(linear)
  }
  design$null <- c(intersect(design$null, kept), length(design$x) + seq_along(curves))
  design$x <- c(design$x, curves)
  if (!linear$fit$penalised) design$start <- c(linear$fit$coefficients, numeric(length(curves)))
  run_tests(design, list(rows))[[1L]]
}

#' Whether the auxiliaries predict the observed outcomes at risk, given the null model's columns
#' @inheritParams run_tests
#' @param rows Integer vector: the rows at risk.
#' @inheritParams count_events
#' @noRd
outcome_relevance <- function(design, rows, panel) {
  outcome <- panel$outcome
  found <- engine("dropout_relevance", list(
    x = design$x, tested = length(design$tested),
    values = if (outcome$family == "poisson") sqrt(outcome$values) else outcome$values,
    rows = rows[design$missed[rows] == 0]
  ))
  list(
    statistic = found[1L], df = found[2:3], partial_r_squared = found[4L],
    p.value = pf(found[1L], found[2L], found[3L], lower.tail = FALSE)
  )
}

#' The table by visit
#' @param candidates List from `risk_sets()`.
#' @inheritParams run_tests
#' @inheritParams count_events
#' @noRd
visit_tests <- function(design, candidates, model, panel) {
  rows <- unlist(candidates, use.names = FALSE)
  periods <- time_periods(panel, rows)
  size <- length(periods$label)
  cells <- size * length(candidates)
  cell <- periods$index + rep(size * (seq_along(candidates) - 1L), lengths(candidates))
  by_cell <- unname(split(rows, as_codes(cell, cells)))
  used <- lapply(by_cell, complete_rows, model)
  misses <- function(sets) matrix(vapply(sets, function(rows) sum(model$missed[rows]), 0L), size)
  at_risk <- matrix(lengths(used), size)
  events <- misses(used)
  enough <- which(pmin(events, at_risk - events) >= 5L)
  tests <- run_tests(design, used[enough])
  test_period <- function(period) add_tests(tests[(enough - period) %% size == 0L])
  sums <- vapply(seq_len(size), test_period, numeric(4L))
  table <- list(
    visit = periods$label, at_risk = rowSums(at_risk), missed = rowSums(events),
    lost = rowSums(misses(by_cell) - events),
    statistic = replace(sums[1L, ], sums[4L, ] == 0, NA), df = sums[4L, ],
    p.value = upper_tail(sums[1L, ], sums[4L, ])
  )
  as_table(lapply(table, `[`, tabulate(periods$index, size) > 0L))
}
