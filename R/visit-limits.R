# The large-sample limits of the estimators that ignore a visit process.

#' The limits of all coefficients under one process
#' @param problem List from [bias_problem()], with the `estimator` and `n`.
#' @param process A "visit_process".
#' @noRd
bias_table <- function(problem, process) {
  design <- problem$design
  normal <- is_normal_process(design, process)
  scenario <- visit_scenario(design, process, problem$profiles, problem$cells)
  means <- engine("visit_limits", scenario)
  rate <- problem$count * means$rate
  closed_form <- NA_real_
  if (problem$estimator == "marginal") {
    truth <- marginal_truth(problem, means$complete)
    if (normal) closed_form <- marginal_limit(problem, means$closed_form, rate)
    found <- if (normal) {
      list(limit = marginal_limit(problem, means$exact, rate), error = 0)
    } else {
      simulated_marginal_limit(problem, large_sample(problem, process))
    }
  } else {
    truth <- problem$beta
    if (normal) closed_form <- truth + weighted_limit(problem$x, means$shift, rate)
    found <- simulated_mixed_limit(problem, large_sample(problem, process))
  }
  data.frame(
    term = colnames(problem$x), truth = truth, limit = found$limit, bias = found$limit - truth,
    mc_error = found$error, closed_form = closed_form, exposed = problem$exposed, row.names = NULL
  )
}

#' What the marginal estimator would estimate from all possible visits
#' @inheritParams bias_table
#' @param complete Numeric vector: the outcome's mean in each cell.
#' @noRd
marginal_truth <- function(problem, complete) {
  if (problem$design$family == "gaussian") {
    return(problem$beta)
  }
  marginal_limit(problem, complete, problem$count)
}

#' The root of the independence estimating equations, given each cell's mean and weight
#' @inheritParams bias_table
#' @param mean,weight Numeric vectors over the cells.
#' @noRd
marginal_limit <- function(problem, mean, weight) {
  family <- switch(problem$design$family,
    gaussian = gaussian(),
    poisson = quasipoisson(),
    quasibinomial(problem$design$family)
  )
  weighted_limit(problem$x, mean, weight, problem$cells$offset, family)
}

#' @param x Numeric matrix over the cells.
#' @inheritParams marginal_limit
#' @param offset Numeric vector or `NULL`.
#' @param family A family object.
#' @noRd
weighted_limit <- function(x, mean, weight, offset = NULL, family = gaussian()) {
  used <- which(weight > 0)
  # On this scale the deviance's rounding stays below the tolerance.
  weight <- weight[used] / sum(weight[used] * pmax(family$variance(mean[used]), 1))
  fit <- tryCatch(
    glm.fit(x[used, , drop = FALSE], mean[used], weight,
      offset = offset[used], family = family, control = list(epsilon = 1e-13, maxit = 100L)
    ),
    error = function(failure) NULL, warning = function(failure) NULL
  )
  if (is.null(fit) || !all(is.finite(fit$coefficients))) refuse_extreme_process()
  fit$coefficients
}

#' Fail because a design and a process leave nothing to estimate from
#' @noRd
refuse_extreme_process <- function() {
  abort(
    "The coefficients have no limit that can be computed: visits are too rare, or the outcome's ",
    "mean too extreme. Check the process's intercept against the outcome's scale, `beta` and `n`."
  )
}

#' A large simulation: the `subject`, `cell` and `outcome` of each visit
#' @inheritParams bias_table
#' @noRd
large_sample <- function(problem, process) {
  design <- problem$design
  request <- list(n = 5000L, seed = engine_seed(), keep_all = FALSE, keep_effects = FALSE)
  if (is.null(problem$n)) {
    wanted <- if (problem$estimator == "mixed" && design$family != "gaussian") 3e4 else 3e5
    each <- length(draw_visits(design, process, request)$subject) / request$n
    request$n <- ceiling(min(max(wanted / each, length(design$profile)), 2e6))
  } else {
    request$n <- problem$n
  }
  check_simulated_rows(design, process, request)
  draws <- draw_visits(design, process, request)
  if (length(draws$subject) < 20L * ncol(problem$x)) refuse_extreme_process()
  profile <- rep_len(design$profile, request$n)[draws$subject]
  c(draws[c("subject", "outcome")], list(cell = (profile - 1L) * length(design$times) + draws$time))
}

#' The marginal estimator's `limit`, and its `error` by the jackknife over ten groups of subjects
#' @inheritParams bias_table
#' @param sample List from [large_sample()].
#' @noRd
simulated_marginal_limit <- function(problem, sample) {
  group <- ceiling(10 * sample$subject / max(sample$subject))
  without <- function(left_out) {
    cell <- sample$cell[group != left_out]
    count <- tabulate(cell, nrow(problem$x))
    total <- replace(count, count > 0L, rowsum(sample$outcome[group != left_out], cell))
    marginal_limit(problem, total / count, count)
  }
  limits <- matrix(vapply(1:10, without, problem$beta), ncol = 10L)
  list(limit = without(0L), error = sqrt(0.9 * rowSums((limits - rowMeans(limits))^2)))
}

#' The mixed model's `limit` and its Monte Carlo `error`
#' @inheritParams simulated_marginal_limit
#' @noRd
simulated_mixed_limit <- function(problem, sample) {
  cells <- problem$cells
  outcome <- list(
    name = problem$design$names$outcome, family = problem$design$family, values = sample$outcome,
    x = problem$x[sample$cell, , drop = FALSE], offset = cells$offset[sample$cell],
    z = cells$z[sample$cell, , drop = FALSE], clusters = cells$blocks, links = list(), tied = FALSE
  )
  if (length(aliased_columns(outcome$x, seq_along(sample$cell)))) refuse_extreme_process()
  fit <- solve_mixed(list(sizes = rle(sample$subject)$lengths), list(outcome), influence = TRUE)
  if (fit$status != "converged" || length(fit$diverged)) refuse_extreme_process()
  own <- fit$kind == "coefficient"
  list(limit = fit$estimates[own], error = sqrt(colSums(fit$influence[, own, drop = FALSE]^2)))
}
