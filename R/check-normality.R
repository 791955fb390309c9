# Residuals and subject effects against the normal distribution.

#' The variables that a fit takes to be normal
#' @param fit A mixed, joint or marginal fit.
#' @return A named list of lists: `values`, and the `family` by which they are judged.
#' @noRd
normal_samples <- function(fit) {
  mixed <- inherits(fit, "auxlong_mixed")
  residuals <- if (mixed) {
    visit_residuals(fit)
  } else {
    lapply(response_names(fit), function(name) residuals(fit, type = "pearson", response = name))
  }
  samples <- Map(function(values, response) {
    list(values = values[!is.na(values)], family = response$family)
  }, residuals, fit$responses)
  names(samples) <- paste("Residuals of", response_names(fit))
  c(samples, if (mixed) effect_samples(fit))
}

#' The estimated effects that vary, as `normal_samples()` gives them, of subjects with the response
#' @inheritParams visit_residuals
#' @noRd
effect_samples <- function(fit) {
  offsets <- effect_offsets(fit)
  samples <- lapply(seq_len(max(offsets)), function(effect) {
    owner <- findInterval(effect - 1L, offsets)
    response <- fit$responses[[owner]]
    values <- fit$solution$effects[seen_counts(response, fit$panel) > 0L, effect]
    reach <- max(abs(response$z[, effect - offsets[owner]]), na.rm = TRUE)
    if (isTRUE(sd(values) * reach > 1e-6 * sd(response$values, na.rm = TRUE))) {
      list(values = values, family = if (response$family == "gaussian") "gaussian" else "discrete")
    }
  })
  names(samples) <- paste("Effects,", effect_names(fit))
  samples[lengths(samples) > 0L]
}

#' Each response's residuals given the effects and the earlier responses at the visit
#' @param fit An "auxlong_mixed".
#' @noRd
visit_residuals <- function(fit) {
  effects <- row_effects(fit)
  predictors <- lapply(seq_along(fit$responses), function(at) {
    as.matrix(predicted_values(fit, at, fit$responses[[at]], effects, "link"))
  })
  means <- through_visit(fit, predictors, function(at, mean) fit$responses[[at]]$values)$means
  Map(function(response, mean) {
    discrete <- response$family != "gaussian"
    if (discrete) quantile_residuals(response, mean) else response$values - mean[, 1L]
  }, fit$responses, means)
}

#' Randomised quantile residuals, which are normal if a discrete response's model is right
#' @param response Modelled response.
#' @param mean Matrix from `response_mean()`.
#' @noRd
quantile_residuals <- function(response, mean) {
  up_to <- if (response$family == "poisson") {
    function(values) ppois(values, mean[, 1L])
  } else {
    if (ncol(mean) == 1L) mean <- cbind(1 - mean, mean)
    cumulative <- cbind(0, cumulative_probabilities(mean))
    function(values) cumulative[cbind(seq_along(values), values + 2)]
  }
  below <- up_to(response$values - 1)
  uniform <- below + runif(length(below)) * (up_to(response$values) - below)
  qnorm(pmin(pmax(uniform, 1e-12), 1 - 1e-12))
}

#' The shape of each sample, and whether it departs from normality
#' @param samples List from `normal_samples()`.
#' @noRd
normality_table <- function(samples) {
  moment <- function(order) vapply(samples, function(each) standard_moment(each$values, order), 0)
  verdict <- vapply(samples, shape_verdict, "")
  data.frame(
    variable = names(samples), skewness = moment(3L), kurtosis = moment(4L) - 3,
    flagged = nzchar(verdict), verdict = verdict, row.names = NULL
  )
}

#' What is wrong with a sample's shape and what to do, or ""
#' @param sample One element of `normal_samples()`.
#' @noRd
shape_verdict <- function(sample) {
  values <- sample$values
  noise <- 1 / sqrt(length(values))
  if (sample$family == "poisson" && sd(values) > max(1.1, 1 + 3 * noise)) {
    return("overdispersed; use `se = \"sandwich\"`, or model `log(count + 1)` as Gaussian")
  }
  if (sample$family != "gaussian") {
    return("")
  }
  if (isTRUE(abs(standard_moment(values, 3L)) > max(0.5, 4 * sqrt(6) * noise))) {
    return("skewed; transform the response, or use `se = \"sandwich\"`")
  }
  if (isTRUE(standard_moment(values, 4L) - 3 > max(3, 6 * sqrt(24) * noise))) {
    return("heavy-tailed; look for wrong values, or use `se = \"sandwich\"`")
  }
  ""
}

#' A sample's standardised quantiles beside the normal ones, thinned to some hundreds
#' @inheritParams shape_verdict
#' @noRd
normal_quantiles <- function(sample) {
  expected <- qnorm(ppoints(length(sample$values)))
  kept <- !duplicated(round(expected * 50))
  observed <- sort(c(scale(sample$values)), na.last = TRUE)
  data.frame(expected = expected[kept], observed = observed[kept])
}
