#' Test whether visits depend on the subject effects
#'
#' A score test that those who come more often, or come at certain times, have the same subject
#' effects as the others. If they do not, a mixed model or GEE is biased; see [visit_bias()] for
#' how much, and [visit_fit()] for a correction.
#'
#' @section Method:
#' Only the null model is fitted: the outcome's mixed model, and apart from it a regression of the
#' visit rate on `visits`, with a gamma frailty for people who simply come more often. The score is
#' the sum over subjects of their excess visits times their predicted effects, and its variance is
#' the sandwich. It has mean zero whatever the visits' own distribution, so the size does not rest
#' on the visit model, nor on listing those who never came. The test is of dependence *given the
#' covariates*: the terms of `visits` and the length of follow-up are added to the outcome's null
#' model.
#'
#' The directions tested are the subject's current deviation \eqn{z(t)'b} (eq. 22 of the paper) and
#' each effect by itself (eq. 23). The statistic Q is the chi-squared for the first, which is the
#' likeliest, plus a third of what the others add to it. That keeps nearly all the power against
#' the first and leaves no blind spot. The p-value is from the distribution of that weighted sum.
#'
#' With `scheduled`, the paper's own check is added: a Wald test that the trend in time is the same
#' at scheduled and unscheduled visits.
#'
#' @section Limits:
#' The outcome's mean must be rightly specified. Visits driven only by outcomes that were seen
#' earlier also lead to rejection, though a mixed model is then valid. Dependence on the outcome's
#' passing error is not found. The test needs about 50 subjects with repeated visits, and a large
#' p-value does not prove that visits are ignorable.
#'
#' @section Visits and windows:
#' A visit is a row with an outcome. The window in which a subject could have come decides the
#' answer, and the last visit is never its end. Without `follow_up`, everyone's window is the range
#' of all times; where the data plainly contradict that, an error asks for `follow_up`. The check
#' cannot see every case, so give `follow_up` whenever windows differ. Visits at the very start of
#' the window are taken as scheduled if nearly everyone has one, or far more than at any other time.
#'
#' The visit model needs its covariates between the visits. It can use those that are constant
#' within a subject, advance with time (as age does), or are functions of time. The default model
#' leaves the others out, and says so. A constant that is only in `visits` need stand on only one of
#' each subject's rows. A visit that lacks a covariate of `formula` is an error wherever leaving it
#' out would make it pass for a visit that did not take place.
#'
#' @inheritParams auxlong_data
#' @inheritParams mixed_fit
#' @param data A data frame, tibble or data.table with one row per visit, in any order. See
#'   [auxlong_data].
#' @param family The outcome's family: `gaussian()`, `binomial()` (logit or probit) or `poisson()`.
#'   By default numbers are Gaussian, and a logical or two categories binomial.
#' @param times The grid of possible visits; the visit model then has the logit link. Without it
#'   time is continuous, and visits are a Poisson process with the log link.
#' @param scheduled The name of a logical column that marks the scheduled visits. They give their
#'   outcomes, but are not events of the visit process.
#' @param subjects A data frame of everyone eligible, those who never came included, with the id,
#'   the visit model's covariates and the `follow_up` columns.
#' @param visits A one-sided formula for the visit rate. By default, the outcome's fixed terms.
#' @return An `htest`, with `components` (a data frame of all tests; `z` is positive where subjects
#'   with higher outcomes come more often) and, given `scheduled`, `trend`.
#' @inherit visit_process references
#' @examples
#' set.seed(1)
#' visits <- simulate_visits(3000, visit_process(mean = 0.5))
#' visit_test(y ~ time * group + (time | id), visits, time = "time")
#' @order 1
#' @export
visit_test <- function(formula, data, time = NULL, times = NULL, follow_up = NULL, scheduled = NULL,
                       subjects = NULL, visits = NULL, family = NULL, id = NULL, nodes = NULL) {
  record <- modelled_record(formula, data, family, id, time, times, follow_up, scheduled,
    subjects = subjects, visits = visits
  )
  everyone <- which(record$eligible)
  risk <- window_rows(record, everyone)
  outcome <- outcome_at(model_outcome(record$panel), record$row)
  null <- with_columns(outcome, nuisance_columns(record, risk, outcome$z))
  job <- mixed_job(list(sizes = record$count[everyone]), list(null), nodes = nodes)
  scores <- engine("visit_score", c(job, list(risk = risk)), explain_visits(list(null)))
  for (problem in solution_problems(scores$null, list(null))) warn(problem)
  components <- score_components(scores, colnames(outcome$z))
  test <- list(
    statistic = c(Q = components$statistic[1L]), parameter = c(df = components$df[1L]),
    p.value = components$p.value[1L], method = "Score test of informative visits",
    data.name = deparse1(formula), components = components,
    trend = if (!is.null(scheduled)) scheduled_trend(record, outcome),
    problems = solution_problems(scores$null, list(null)),
    description = c(describe_visit_model(record, risk, " + frailty"), describe_record(record)),
    call = named_call(match.call(), "visit_test"), format_version = 1L
  )
  structure(test, class = c("visit_test", "htest"))
}

#' What drives the number of visits without being informative, at the visits
#' @inheritParams window_rows
#' @param risk List from [window_rows()].
#' @param z Numeric matrix: the design of the effects at the visits.
#' @noRd
nuisance_columns <- function(record, risk, z) {
  length <- (record$end - record$start)[record$subject]
  cbind(risk$x[risk$row_of_visit, , drop = FALSE], z * (length - length[1L]))
}

#' The overall test and those in each direction
#' @param scores List: the engine's `total` and `variance`, the current deviation first.
#' @param effects Character vector: the effects' names.
#' @noRd
score_components <- function(scores, effects) {
  deviation <- sqrt(diag(scores$variance))
  if (!isTRUE(deviation[1L] > 0)) {
    abort(
      "There is nothing to test: subjects do not differ in their effects, or the covariates ",
      "explain how often they came."
    )
  }
  z <- ifelse(deviation > 0, scores$total / deviation, 0)
  axes <- eigen(scores$variance / tcrossprod(ifelse(deviation > 0, deviation, 1)), symmetric = TRUE)
  kept <- axes$values > 1e-8
  rest <- max(sum(crossprod(axes$vectors[, kept], z)^2 / axes$values[kept]) - z[1L]^2, 0)
  overall <- z[1L]^2 + rest_weight * rest
  table <- as_table(list(
    term = c("overall", "current deviation", paste("effect", effects)), z = c(NA, z),
    statistic = c(overall, z^2), df = c(sum(kept), rep(1, length(z))),
    p.value = c(weighted_chisq_tail(overall, sum(kept) - 1L), 2 * pnorm(-abs(z)))
  ))
  if (identical(effects, "(Intercept)")) table[1:2, ] else table
}

# The weight in the overall statistic of the directions other than the current deviation.
rest_weight <- 1 / 3

#' P(X + `rest_weight` Y > q) for independent chi-squareds X, on one degree of freedom, and Y
#' @param q Number.
#' @param df Integer: the degrees of freedom of Y.
#' @noRd
weighted_chisq_tail <- function(q, df) {
  tail <- function(x, df) pchisq(x, df, lower.tail = FALSE)
  if (df == 0L || q == 0) {
    return(tail(q, 1))
  }
  # Over the root of Y, whose density has no pole.
  part <- function(root) 2 * root * dchisq(root^2, df) * tail(q - rest_weight * root^2, 1)
  upper <- min(sqrt(q / rest_weight), 15)
  inner <- integrate(part, 0, upper, rel.tol = 1e-8, abs.tol = 1e-300)$value
  min(inner + tail(q / rest_weight, df), 1)
}

#' The trend at unscheduled visits less that at scheduled ones, or `NULL` if it has no estimate
#' @inheritParams window_rows
#' @param outcome List from [outcome_at()], on the visits.
#' @noRd
scheduled_trend <- function(record, outcome) {
  time <- record$time - mean(record$time)
  apart <- with_columns(outcome, cbind(1, time, !record$scheduled))
  both <- with_columns(apart, time * !record$scheduled)
  at <- ncol(both$x)
  if (at == ncol(apart$x)) {
    return(NULL)
  }
  solution <- solve_mixed(list(sizes = record$count[record$count > 0L]), list(both))
  for (problem in solution_problems(solution, list(both))) warn("The check of trends: ", problem)
  se <- sqrt(solution_vcov(solution, "model")[at, at])
  wald_table("unscheduled - scheduled trend", solution$estimates[at], se)
}
