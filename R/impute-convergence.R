# Convergence of chained equations. Each imputation is a chain of its own, so the many chains can
# be compared at a given round, and short chains can be judged.

#' Check the chains, and keep what the plot needs
#' @param drawn List from the engine's task "impute".
#' @param iterations Integer: the rounds that it ran.
#' @return List: `table`, with a row for each imputed variable (`response`, `visit`, `drift`,
#'   `memory`, `converged`); `converged`, for the outcome, which alone is analysed (`NA` if there
#'   are too few rounds or chains to tell); and `means` and `traces`, the mean imputed values by
#'   variable and round, over all chains and in the first ten.
#' @noRd
check_chains <- function(drawn, iterations) {
  variables <- length(drawn$traced)
  traces <- array(drawn$trace, c(variables, iterations, ncol(drawn$cells[[1L]]$values)))
  checks <- vapply(seq_len(variables), function(k) {
    chain_statistics(matrix(traces[k, , ], iterations), variables)
  }, c(drift = 0, memory = 0, converged = 0))
  table <- list2DF(list(
    response = drawn$response[drawn$traced], visit = drawn$visit[drawn$traced],
    drift = unname(checks[1L, ]), memory = unname(checks[2L, ]),
    converged = as.logical(checks[3L, ])
  ))
  list(
    table = table, converged = all(table$converged[table$response == 1L]),
    means = rowMeans(traces, dims = 2L),
    traces = traces[, , seq_len(min(10L, dim(traces)[3L])), drop = FALSE]
  )
}

#' Whether one variable's chains have stopped moving and have forgotten their start
#'
#' `drift` is the change of the mean imputed value over the second half of the rounds, in standard
#' deviations between chains. `memory` is the correlation of the last round with the start, as the
#' correlation between successive rounds, or between the halves, extrapolates it. Both may be 0.1;
#' what the number of chains leaves to chance is not held against them.
#' @param trace Numeric matrix of mean imputed values, rounds by chains.
#' @param tests Integer: how many variables are checked.
#' @noRd
chain_statistics <- function(trace, tests) {
  last <- nrow(trace)
  chains <- ncol(trace)
  if (last < 2L || chains < 4L) {
    return(rep(NA_real_, 3L))
  }
  half <- last %/% 2L
  centred <- trace - rowMeans(trace)
  spread <- sd(trace[last, ])
  if (spread <= 1e-10 * max(abs(trace[last, ]))) {
    return(c(0, 0, 1))
  }
  correlation <- function(a, b) {
    a <- centred[a, ]
    b <- centred[b, ]
    min(max(sum(a * b) / sqrt(sum(a^2) * sum(b^2)), 0, na.rm = TRUE), 1)
  }
  level <- 1 - 0.005 / tests
  change <- (trace[last, ] - trace[half, ]) / spread
  chance <- qt(level, chains - 1L) * sd(change) / sqrt(chains)
  slow <- max(0, tanh(atanh(correlation(half, last)) - qnorm(level) / sqrt(chains - 3L)))
  memory <- max(correlation(half:(last - 1L), (half + 1L):last)^last, slow^2)
  drift <- abs(mean(change))
  c(drift, memory, drift - chance <= 0.1 && memory <= 0.1)
}
