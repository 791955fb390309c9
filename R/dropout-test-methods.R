#' Methods for the test of dropout
#'
#' `print()` gives the test and what follows from it. `summary()` adds the Wald and score tests, the
#' table by visit and the coefficients. `coef()`, `vcov()` and `confint()` are those of the logistic
#' model for *being missing*, and `nobs()` counts the visits at risk.
#'
#' @param x,object A result of [amar_test()].
#' @param digits Significant digits.
#' @param level The confidence level.
#' @param parm Names or positions of coefficients; all by default.
#' @param ... Not used.
#' @return `tidy()` gives one row, as for any `htest`. `plot()` gives a ggplot of each auxiliary's
#'   mean (for categories, their shares) among those who missed a visit and those who did not, with
#'   95% intervals. Unlike the test, the plot does not adjust for the history.
#' @examples
#' test <- amar_test(fcsrt ~ year + (1 | id), dementia, auxiliary = ~cdr)
#' summary(test)
#' plot(test)
#' @export
summary.auxlong_amar <- function(object, level = 0.95, ...) {
  table <- coefficient_table(object, level = level)
  summary <- list(
    test = object, tests = object$tests, visits = object$visits, coefficients = wald_matrix(table),
    table = table, level = level, format_version = 1L
  )
  structure(summary, class = "summary.auxlong_amar")
}

#' @export
print.summary.auxlong_amar <- function(x, digits = 4L, ...) {
  print(x$test, digits = digits)
  print_test_table("Tests of the auxiliary terms", x$tests, digits)
  print_test_table("By visit (lost: misses with an unseen auxiliary)", x$visits, digits)
  print_section("Log odds of being missing", x$table, digits, x$level)
  invisible(x)
}

#' @param heading String.
#' @param table Data frame with a `p.value`.
#' @param digits Integer.
#' @noRd
print_test_table <- function(heading, table, digits) {
  cat("\n", heading, ":\n", sep = "")
  table$statistic <- round(table$statistic, 2L)
  table$p.value <- format_p_values(table$p.value)
  print(table, digits = digits, row.names = FALSE)
}

#' @rdname summary.auxlong_amar
#' @export
print.auxlong_amar <- function(x, digits = 4L, ...) {
  say(x$method)
  print_panel(x$panel, cohort = "none")
  say(describe_risk_set(x))
  cat("\n")
  for (line in c(1L, 4L)) {
    say(
      if (line == 1L) "Dropout on the auxiliary" else "With a splined history", ": chi-squared = ",
      format(round(x$tests$statistic[line], 2L), digits = digits), ", df = ", x$tests$df[line],
      ", ", p_phrase(x$tests$p.value[line])
    )
  }
  if (!is.na(x$relevance$p.value)) {
    say(
      "Outcome on the auxiliary: partial R-squared = ",
      sprintf("%.3f", x$relevance$partial_r_squared),
      ", ", p_phrase(x$relevance$p.value)
    )
  }
  cat("\n")
  for (paragraph in describe_verdict(x)) say(paragraph)
  if (x$penalised) say("Note: With few events, or separation, Firth's penalty was used.")
  for (note in x$notes) say("Note: ", note)
  invisible(x)
}

#' "p = 0.012", or "p < 0.0001"
#' @param p Number.
#' @noRd
p_phrase <- function(p) {
  if (is.na(p)) {
    return("too few visits to test")
  }
  if (p < 1e-4) "p < 0.0001" else paste("p =", format(signif(p, 2L), scientific = FALSE))
}

#' Who was at risk, and which missing outcomes were not events
#' @param test An "auxlong_amar".
#' @noRd
describe_risk_set <- function(test) {
  counts <- as.list(test$counts)
  gap <- test$longest_gap
  others <- c(
    if (counts$before_first) paste(counts$before_first, "before a subject's first outcome"),
    if (counts$after_dropout) {
      paste(counts$after_dropout, if (gap) "after dropping out" else "after a missed visit")
    }
  )
  paste0(
    "At risk: ", counted(counts$subjects, "subject"), " at the ", counted(counts$at_risk, "visit"),
    " that followed a visit with an outcome",
    if (gap) paste(", or a gap of up to", counted(gap, "visit"), "after one"),
    "; ", counted(counts$events, "was", "were"), " missed.",
    if (counts$lost_visits) {
      paste0(
        " An unseen auxiliary left out ", counted(counts$lost_visits, "more visit"), ", and with ",
        "them ", counted(counts$lost_events, "event"), "."
      )
    },
    if (length(others)) paste0(" Missing but not at risk: ", quoted(others, mark = ""), ".")
  )
}

#' What follows from the test, in plain words
#' @inheritParams describe_risk_set
#' @noRd
describe_verdict <- function(test) {
  auxiliary <- quoted(names(test$panel$auxiliaries))
  outcome <- quoted(test$panel$outcome$name)
  dropout <- switch(test$verdict,
    tied = paste0(
      "Dropout is tied to ", auxiliary, ", beyond the covariates and earlier outcomes."
    ),
    none = paste0("There is no evidence that dropout is tied to ", auxiliary, "."),
    unclear = paste0(
      "The evidence is unclear: the test rejects with a ",
      if (test$p.value < 0.05) {
        "linear history only, as it can under MAR if the earlier outcomes act along a curve."
      } else {
        "splined history only."
      },
      " Compare the estimates with and without ", auxiliary, ": `compare_methods()`."
    )
  )
  c(
    paste(dropout, describe_relevance(test, auxiliary, outcome)),
    paste0(
      "A large p-value does not prove MAR, and no test can show that the auxiliary tells all: ",
      "dropout may depend on the missing ", outcome, " itself. `tipping_point()` explores that."
    )
  )
}

#' What follows from whether the auxiliary predicts the outcome
#' @inheritParams describe_risk_set
#' @param auxiliary,outcome Strings: their quoted names.
#' @noRd
describe_relevance <- function(test, auxiliary, outcome) {
  if (is.na(test$relevance$p.value)) {
    return(paste0("Whether the auxiliary predicts ", outcome, " could not be tested."))
  }
  if (test$relevance$p.value >= 0.05) {
    return(paste0(
      "There is no evidence that the auxiliary predicts ", outcome, " given its history. One that ",
      "does not removes no bias; adjusting for it costs precision, and can do harm."
    ))
  }
  paste0(
    "The auxiliary predicts ", outcome, " given its history, so ",
    if (test$verdict == "tied") {
      paste0(
        "the data are not missing at random (MAR), and an analysis of ", outcome, " alone is ",
        "likely to be biased. Bring in ", auxiliary,
        " by `joint_fit()`, `mi_auxiliary()` or `ipw_fit()`."
      )
    } else {
      "using it may still gain precision."
    }
  )
}

#' @rdname summary.auxlong_amar
#' @export
coef.auxlong_amar <- function(object, ...) {
  refuse_other_estimates(object, ...)
  object$coefficients
}

#' @rdname summary.auxlong_amar
#' @export
vcov.auxlong_amar <- function(object, ...) {
  refuse_other_estimates(object, ...)
  object$vcov
}

#' @rdname summary.auxlong_amar
#' @export
confint.auxlong_amar <- function(object, parm, level = 0.95, ...) {
  interval_matrix(coefficient_table(object, level = level, ...), level, if (!missing(parm)) parm)
}

#' @rdname summary.auxlong_amar
#' @export
nobs.auxlong_amar <- function(object, ...) object$counts[["at_risk"]]

#' @rdname summary.auxlong_amar
#' @export
logLik.auxlong_amar <- function(object, ...) {
  structure(object$loglik, df = length(object$coefficients), nobs = nobs(object), class = "logLik")
}

#' @rdname summary.auxlong_amar
#' @export
tidy.auxlong_amar <- function(x, ...) {
  as_table(list(
    statistic = unname(x$statistic), p.value = x$p.value, parameter = unname(x$parameter),
    method = x$method, p.value.splined = x$tests$p.value[4L], verdict = x$verdict
  ))
}

#' @rdname summary.auxlong_amar
#' @export
plot.auxlong_amar <- function(x, ...) {
  means <- at_risk_means(x)
  gaps <- diff(sort(unique(means$time)))
  dodge <- ggplot2::position_dodge(0.25 * min(gaps, diff(range(x$panel$time))))
  ggplot2::ggplot(means, plot_aes(x = "time", y = "mean", colour = "status", shape = "status")) +
    ggplot2::geom_linerange(plot_aes(ymin = "low", ymax = "high"), position = dodge, na.rm = TRUE) +
    ggplot2::geom_point(position = dodge, size = 2) +
    plot_panels("term", "free_y") +
    time_axis(x$panel, min(nlevels(means$term), 3L)) +
    ggplot2::labs(y = mean_title(means$share), colour = NULL, shape = NULL) +
    plot_theme()
}

#' Each auxiliary's mean and its limits among those at risk, by `time` and `status`
#' @param test An "auxlong_amar".
#' @noRd
at_risk_means <- function(test) {
  rows <- test$at_risk$rows
  columns <- test$at_risk$auxiliaries
  periods <- time_periods(test$panel, rows)
  cell <- 2L * periods$index - !is.na(test$panel$outcome$values[rows])
  titles <- sub("_lag0", "", sub("\\[(.*)\\]$", " = \\1", names(columns)), fixed = TRUE)
  titles <- make.unique(sub("_lag([0-9]+)(.*)", "\\2 (lag \\1)", titles))
  means <- do.call(rbind, Map(function(values, title) {
    share <- all(values[rows] %in% 0:1)
    data.frame(cell_moments(values[rows], cell), share, term = factor(title, titles))
  }, columns, titles))
  means[c("low", "high")] <- mean_limits(means, means$share)
  means$time <- periods$time[(means$cell + 1L) %/% 2L]
  means$status <- factor(means$cell %% 2L, 1:0, c("Outcome seen", "Outcome missing"))
  means
}
