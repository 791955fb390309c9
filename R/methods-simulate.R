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
    runif(!exists(".Random.seed", globalenv(), inherits = FALSE))
    stream <- get(".Random.seed", globalenv())
    on.exit(assign(".Random.seed", stream, globalenv())) # nolint: object_name_linter.
    set.seed(seed)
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

#' A function of no arguments that draws every response on the panel's rows, as a list of coded values
#' @inheritParams simulated_sets
#' @noRd
response_sampler <- function(fit) UseMethod("response_sampler")

#' @export
response_sampler.auxlong_mixed <- function(fit) {
  responses <- fit$responses
  places <- seq_along(responses)
  gaussian <- vapply(responses, `[[`, "", "family") == "gaussian"
  fixed <- Map(fixed_predictors, list(fit), places, responses)
  weights <- Map(effect_weights, list(fit), places, responses)
  draw_effects <- normal_sampler(effect_covariance(fit), length(fit$panel$sizes))
  draw_errors <- normal_sampler(error_covariance(fit), length(fit$panel$subject))
  function() {
    effects <- draw_effects()[fit$panel$subject, , drop = FALSE]
    errors <- draw_errors()
    values <- centred <- vector("list", length(responses))
    for (at in places[order(gaussian)]) {
      predictors <- fixed[[at]] + rowSums(weights[[at]] * effects)
      for (source in tie_sources(fit, at)) {
        predictors <- predictors + centred[[source]] %*% tie_weights(fit, at, source)
      }
      if (gaussian[at]) {
        values[[at]] <- predictors[, 1L] + errors[, sum(gaussian[seq_len(at)])]
      } else {
        family <- responses[[at]]$family
        drawn <- draw_discrete(family, response_mean(family, predictors, estimates_of(fit, at, "cut")))
        values[[at]] <- drawn$values
        centred[[at]] <- drawn$centred
      }
    }
    values
  }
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

#' Draw a discrete response
#' @param family String.
#' @param mean Matrix from `response_mean()`.
#' @return A list: the coded `values`, and the `centred` terms that later responses receive, which
#'   are zero where the mean is unknown.
#' @noRd
draw_discrete <- function(family, mean) {
  uniform <- runif(nrow(mean))
  if (ncol(mean) == 1L) {
    values <- as.double(if (family == "poisson") qpois(uniform, mean) else uniform < mean)
    centred <- values - mean
  } else {
    values <- rowSums(uniform > cumulative_probabilities(mean)[, -ncol(mean), drop = FALSE])
    centred <- outer(values, seq_len(ncol(mean) - 1L), `==`) - mean[, -1L, drop = FALSE]
  }
  list(values = values, centred = replace(centred, is.na(centred), 0))
}

#' @param probabilities Numeric matrix with a column for each category.
#' @noRd
cumulative_probabilities <- function(probabilities) {
  probabilities %*% upper.tri(diag(ncol(probabilities)), diag = TRUE)
}
