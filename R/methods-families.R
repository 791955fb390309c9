# What each family implies: its mean and its spread.

#' A response's mean, as a matrix; for several categories, the probability of each
#' @param family String.
#' @param predictors Numeric matrix.
#' @param cuts Numeric vector: an ordinal response's cut points.
#' @noRd
response_mean <- function(family, predictors, cuts = NULL) {
  switch(family,
    gaussian = predictors,
    logit = plogis(predictors),
    probit = pnorm(predictors),
    poisson = exp(predictors),
    ordinal = {
      below <- plogis(outer(-predictors[, 1L], c(-Inf, cuts, Inf), `+`))
      below[, -1L, drop = FALSE] - below[, -ncol(below), drop = FALSE]
    },
    multinomial = {
      odds <- exp(cbind(0, predictors) - c(do.call(pmax, c(asplit(predictors, 2L), 0))))
      odds / rowSums(odds)
    }
  )
}

#' The mean of `response_mean()` when a normal variable is added to the predictors
#'
#' The trapezoid rule converges geometrically here; its step shrinks as the link gets steeper.
#' @inheritParams response_mean
#' @param variance Numeric vector: the variance of what is added, by row.
#' @noRd
marginal_mean <- function(family, predictors, cuts, variance) {
  if (family %in% c("gaussian", "poisson")) {
    return(if (family == "poisson") exp(predictors + variance / 2) else predictors)
  }
  step <- 0.8 / min(sqrt(max(variance, 1, na.rm = TRUE)), 100)
  mean <- 0
  for (node in step * seq(-ceiling(6.5 / step), ceiling(6.5 / step))) {
    at_node <- response_mean(family, predictors + node * sqrt(variance), cuts)
    mean <- mean + step * dnorm(node) * at_node
  }
  mean
}

#' The `mean` and `sd` that a family implies at unit dispersion; categories count from zero
#' @param family String.
#' @param mean Numeric vector, or a matrix of the categories' probabilities.
#' @noRd
family_moments <- function(family, mean) {
  if (!is.matrix(mean)) {
    return(list(mean = mean, sd = sqrt(stats_family(family)$variance(mean))))
  }
  moments <- mean %*% outer(seq_len(ncol(mean)) - 1, 1:2, `^`)
  list(mean = moments[, 1L], sd = sqrt(pmax(moments[, 2L] - moments[, 1L]^2, 0)))
}

#' R's family object for one of the engine's
#' @param family String.
#' @noRd
stats_family <- function(family) {
  switch(family, gaussian = gaussian(), poisson = poisson(), binomial(family))
}
