most_simulated_rows <- 1e8

# The designs of this many possible visits are held at a time.
cells_per_batch <- 2^19

#' Simulate outcomes seen at informative visits
#'
#' Draws a generalised linear mixed model on a grid of possible visits, and keeps the visits that a
#' [visit_process()] lets take place. The defaults are the design of McCulloch, Neuhaus and Olin
#' (2016), with time in 25 even steps from 0 to 1.
#'
#' Scenarios share their random numbers if they follow the same `set.seed()`, or come in one list:
#' each subject then has the same effects and outcomes, and only the visits differ. Memory is taken
#' for the rows kept, of which there may be 100 million.
#'
#' @param n The number of subjects, those who never come included. With `covariates` or `fit` it is
#'   by default their number of subjects.
#' @param process A [visit_process()], or a list of them.
#' @param times The possible visits. With `fit`, by default its own times if they are few, and
#'   otherwise 25 even steps over their range.
#' @param beta The fixed effects, in the order of the model matrix or by name.
#' @param random_cov The covariance matrix of the subject effects, in the order of the random terms
#'   or with their names, such as `"(Intercept)"` and `"time"`.
#' @param sigma The error's standard deviation, for a Gaussian outcome.
#' @param family `gaussian()`, `binomial()` (logit or probit) or `poisson()`.
#' @param formula The outcome's model in lme4's syntax, in `time` and the columns of `covariates`.
#' @param covariates A data frame with a row per subject, recycled to `n`. By default `group` is 0
#'   and 1 in turn.
#' @param time The name of the time column.
#' @param fit A fit with subject effects, such as one from [mixed_fit()]. It gives the formula, the
#'   family and the covariates, and those of `beta`, `random_cov` and `sigma` that you do not give.
#'   From a [joint_fit()], `sigma` includes the variation that goes with discrete auxiliaries.
#' @param keep `"all"` keeps every possible visit, and adds the column `observed`.
#' @param effects Add the subject effects, as columns `b0`, `b1` and so on?
#' @return A data frame with the id, the time, the covariates, the outcome and, if the process has
#'   scheduled visits, `scheduled`; or a list of these for a list of processes. The attribute
#'   `subjects` lists everyone, as [visit_fit()] takes it. Under the log link the attribute
#'   `cut_off` is the share of probabilities that were cut off at one; a message says if any were.
#' @inherit visit_process references
#' @seealso [visit_bias()], [visit_test()], [visit_fit()]
#' @examples
#' set.seed(1)
#' visits <- simulate_visits(3000, visit_process(mean = 0.5))
#' head(visits)
#' coef(lm(y ~ time * group, visits)) # the truth is 0, 1, 2 and 3
#'
#' # Your own model, with a visit for everyone at the start
#' clinic <- simulate_visits(
#'   process = visit_process(intercept = -2, mean = 0.8, scheduled = 0),
#'   formula = ill ~ month + age + (1 | patient), time = "month", times = 0:12,
#'   covariates = data.frame(age = rnorm(200)),
#'   beta = c(-1, 0.1, 0.5), random_cov = 1, family = binomial()
#' )
#' head(clinic)
#' @export
simulate_visits <- function(n = 3000, process = visit_process(mean = 0.5),
                            times = seq(0, 1, length.out = 25), beta = 0:3, random_cov = diag(2),
                            sigma = 1, family = gaussian(),
                            formula = y ~ time * group + (time | id), covariates = NULL,
                            time = "time", fit = NULL, keep = c("observed", "all"),
                            effects = FALSE) {
  design <- visit_design(mget(design_arguments), names(match.call()))
  if (missing(n) && !(is.null(covariates) && is.null(fit))) n <- length(design$profile)
  request <- list(
    n = check_number(n, "n", 1, most_simulated_rows, whole = TRUE),
    keep_all = check_choice(keep, "keep", c("observed", "all")) == "all",
    keep_effects = check_flag(effects, "effects"), seed = engine_seed()
  )
  one <- function(process) {
    check_simulated_rows(design, check_process(process), request)
    visit_frame(draw_visits(design, process, request), design, process, request)
  }
  if (is.list(process) && !is.object(process)) lapply(process, one) else one(process)
}

#' Refuse a simulation that would keep too many rows, as judged from its first subjects
#' @inheritParams draw_visits
#' @noRd
check_simulated_rows <- function(design, process, request) {
  rows <- request$n * as.double(length(design$times))
  if (rows > most_simulated_rows && !request$keep_all) {
    pilot <- draw_visits(design, process, replace(request, "n", 2000L))
    rows <- request$n * length(pilot$subject) / 2000
  }
  if (rows > most_simulated_rows) {
    abort(
      "The simulation would keep about ", signif(rows / 1e6, 2L), " million rows; the limit is ",
      most_simulated_rows / 1e6, " million. Lower `n`, or use fewer `times`."
    )
  }
}

#' Draw the visits
#' @inheritParams visit_scenario
#' @param request List: `n`, `seed`, `keep_all` and `keep_effects`.
#' @return A list of `subject`, `time` (the position in the grid), `outcome`, `observed`, `effects`
#'   (standardised, row after row) and `cut_off` (counts).
#' @noRd
draw_visits <- function(design, process, request) {
  profile <- rep_len(design$profile, request$n)
  size <- cells_per_batch %/% length(design$times)
  if (max(design$profile) <= size) size <- request$n
  batches <- lapply(seq(0, request$n - 1, by = size), function(skipped) {
    own <- if (size < request$n) profile[(skipped + 1):min(skipped + size, request$n)] else profile
    used <- which(tabulate(own) > 0L)
    job <- c(
      visit_scenario(design, process, used), request,
      list(skipped = skipped, profiles = match(own, used))
    )
    draws <- engine("simulate_visits", job, function(code, index) {
      if (code == "count_overflow") "The Poisson means are too large to draw from. Check `beta`."
    })
    if (skipped > 0) draws$subject <- draws$subject + as.integer(skipped)
    draws
  })
  if (length(batches) == 1L) batches[[1L]] else do.call(Map, c(list(c), batches))
}

#' The draws as a data frame
#' @param draws List from [draw_visits()].
#' @inheritParams draw_visits
#' @noRd
visit_frame <- function(draws, design, process, request) {
  profile <- rep_len(design$profile, request$n)
  flags <- scheduled_flags(process, design$times) > 0L
  columns <- c(
    setNames(list(draws$subject), design$names$id),
    timetable_at(design$timetable, profile[draws$subject], design$times[draws$time]),
    setNames(list(draws$outcome), design$names$outcome),
    if (any(flags)) list(scheduled = flags[draws$time]),
    if (request$keep_all) list(observed = draws$observed),
    if (request$keep_effects) effect_columns(draws$effects, design$root)
  )
  constant <- setdiff(names(design$timetable$table), names(design$timetable$slopes))
  subjects <- c(
    setNames(list(seq_len(request$n)), design$names$id),
    lapply(.subset(design$timetable$table, constant), take_rows, profile)
  )
  share <- sum(draws$cut_off) / max(request$n * as.double(sum(!flags)), 1)
  if (share > 0) {
    message(signif(100 * share, 2L), "% of the log-link probabilities were cut off at one.")
  }
  frame <- as_table(columns)
  attr(frame, "subjects") <- as_table(subjects)
  attr(frame, "cut_off") <- if (process$link == "log") share
  frame
}

#' The subject effects as the columns b0, b1, ...
#' @param standardised Numeric vector: the standard normals, row after row.
#' @param root Numeric matrix: the root of the effects' covariance.
#' @noRd
effect_columns <- function(standardised, root) {
  effects <- root %*% matrix(standardised, ncol(root))
  columns <- lapply(seq_len(nrow(effects)), function(k) effects[k, ])
  setNames(columns, paste0("b", seq_along(columns) - 1L))
}
