#' Simulate from a mixed or joint fit
#'
#' Draws new subject effects and new responses at the fitted parameters, on the rows of the data.
#' Nothing is missing in the result except on rows that the fit left out: dropout is not modelled.
#' Values are on the modelled scale: for `log(y)`, that of the logarithm.
#'
#' @param object A result of [mixed_fit()] or [joint_fit()].
#' @param nsim The number of data sets. At most 200 million values are simulated.
#' @param seed If given, the seed of these draws; R's random stream is then left as it was.
#' @param auxiliaries Return the auxiliaries too?
#' @param ... Not used.
#' @return A data frame of outcomes, with a column for each data set and the rows in the data's
#'   order. With `auxiliaries = TRUE`, a list of data frames with a column for each response.
#' @examples
#' fit <- joint_fit(fcsrt ~ year + (1 | id), dementia, auxiliary = ~cdr)
#' head(simulate(fit, 3, seed = 1))
#' head(simulate(fit, seed = 1, auxiliaries = TRUE)$sim_1)
#' @export
simulate.auxlong_mixed <- function(object, nsim = 1, seed = NULL, auxiliaries = FALSE, ...) {
  simulated_sets(object, response_sampler(object), nsim, seed, auxiliaries)
}

#' What `simulate()` returns
#' @param fit A fit with `responses`.
#' @param draw Function from `response_sampler()`.
#' @inheritParams simulate.auxlong_mixed
#' @noRd
simulated_sets <- function(fit, draw, nsim, seed, auxiliaries) {
  kept <- if (check_flag(auxiliaries, "auxiliaries")) seq_along(fit$responses) else 1L
  most <- max(1, floor(2e8 / fit$panel$accounting$rows / length(kept)))
  check_number(nsim, "nsim", 1, most, whole = TRUE)
  if (!is.null(seed)) {
    check_number(seed, "seed", -.Machine$integer.max, .Machine$integer.max, whole = TRUE)
    return(keeping_random_state({
      set.seed(seed)
      simulated_sets(fit, draw, nsim, NULL, auxiliaries)
    }))
  }
  decode <- function(values, response) in_user_order(decoded_values(values, response), fit$panel)
  sets <- lapply(seq_len(nsim), function(set) {
    columns <- Map(decode, draw()[kept], fit$responses[kept])
    if (auxiliaries) as_table(setNames(columns, response_names(fit))) else columns[[1L]]
  })
  names(sets) <- paste0("sim_", seq_len(nsim))
  if (auxiliaries) sets else as_table(sets)
}

#' Coded values as a user would hold them: 0 and 1 stay numbers, other categories become a factor
#' @param values Numeric vector.
#' @param response List from `new_response()`.
#' @noRd
decoded_values <- function(values, response) {
  levels <- response$levels
  if (is.null(levels) || identical(levels, c("0", "1"))) {
    return(values)
  }
  if (identical(levels, c("FALSE", "TRUE"))) {
    return(values == 1)
  }
  factor(levels[values + 1], levels, ordered = response$family == "ordinal")
}

#' A function of no arguments that draws every response on the panel's rows, as coded values
#' @inheritParams simulated_sets
#' @noRd
response_sampler <- function(fit) UseMethod("response_sampler")

#' @export
response_sampler.auxlong_mixed <- function(fit) {
  places <- seq_along(fit$responses)
  fixed <- Map(fixed_predictors, list(fit), places, fit$responses)
  weights <- Map(effect_weights, list(fit), places, fit$responses)
  draw_effects <- normal_sampler(effect_covariance(fit), length(fit$panel$sizes))
  draw_errors <- normal_sampler(error_covariance(fit), length(fit$panel$subject))
  error_column <- cumsum(is_gaussian(fit$responses))
  function() {
    effects <- draw_effects()[fit$panel$subject, , drop = FALSE]
    errors <- draw_errors()
    predictors <- Map(function(fixed, weights) fixed + rowSums(weights * effects), fixed, weights)
    draw <- function(at, mean) {
      family <- fit$responses[[at]]$family
      if (family != "gaussian") {
        return(draw_discrete(family, mean))
      }
      mean[, 1L] + errors[, error_column[at]]
    }
    through_visit(fit, predictors, draw)$values
  }
}

#' Take the responses in their order within a visit, handing on the visit-level terms
#' @param fit An "auxlong_mixed".
#' @param predictors List of matrices: each response's predictors, given the effects.
#' @param value_of Function of a response's place and its mean, which gives its coded values.
#' @return A list of two lists by response: `means` given the earlier responses, and `values`.
#' @noRd
through_visit <- function(fit, predictors, value_of) {
  means <- values <- vector("list", length(predictors))
  for (at in order(is_gaussian(fit$responses))) {
    for (source in tie_sources(fit, at)) {
      terms <- centred_terms(values[[source]], means[[source]])
      predictors[[at]] <- predictors[[at]] + terms %*% tie_weights(fit, at, source)
    }
    family <- fit$responses[[at]]$family
    means[[at]] <- response_mean(family, predictors[[at]], response_estimates(fit, at, "cut"))
    values[[at]] <- value_of(at, means[[at]])
  }
  list(means = means, values = values)
}

#' A discrete response or its indicators, minus their means; zero where either is unknown
#' @param values Numeric vector of coded values.
#' @param mean Matrix from `response_mean()`.
#' @noRd
centred_terms <- function(values, mean) {
  if (ncol(mean) > 1L) {
    values <- outer(values, seq_len(ncol(mean) - 1L), `==`)
    mean <- mean[, -1L, drop = FALSE]
  }
  centred <- values - mean
  replace(centred, is.na(centred), 0)
}

#' A function of no arguments that draws rows of correlated normals
#' @param covariance Numeric matrix, which may be singular.
#' @param rows Integer.
#' @noRd
normal_sampler <- function(covariance, rows) {
  root <- covariance
  if (length(covariance) > 0L) {
    # On the scale of correlations, so that variables in very different units keep their precision.
    deviations <- pmax(sqrt(diag(covariance)), 1e-150)
    axes <- eigen(covariance / tcrossprod(deviations), symmetric = TRUE)
    root <- sqrt(pmax(axes$values, 0)) * t(axes$vectors * deviations)
  }
  function() matrix(rnorm(rows * nrow(root)), rows) %*% root
}

#' Draw the coded values of a discrete response
#' @param family String.
#' @inheritParams centred_terms
#' @noRd
draw_discrete <- function(family, mean) {
  uniform <- runif(nrow(mean))
  if (ncol(mean) > 1L) {
    return(rowSums(uniform > cumulative_probabilities(mean)[, -ncol(mean), drop = FALSE]))
  }
  as.double(if (family == "poisson") qpois(uniform, mean) else uniform < mean)
}

#' @param probabilities Numeric matrix with a column for each category.
#' @noRd
cumulative_probabilities <- function(probabilities) {
  probabilities %*% upper.tri(diag(ncol(probabilities)), diag = TRUE)
}
