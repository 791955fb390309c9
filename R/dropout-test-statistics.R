# The statistics of amar_test(): over all visits, with a splined history, by auxiliary and by visit.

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
