# Every estimate of a mixed or joint fit, named, and on the scale on which it is reported.

#' A fit's parameters, with covariances turned into standard deviations and correlations
#' @param fit An "auxlong_mixed".
#' @param effects Character vector: the user's choice of parameters.
#' @param type `NULL`, `"model"` or `"sandwich"`.
#' @return A list: `effect`, `term`, `scale` (`"sd"`, `"cor"` or `"plain"`), `estimate`, their
#'   `covariance`, and each one's `place` in the solution.
#' @noRd
fit_parameters <- function(fit, effects, type = NULL) {
  groups <- parameter_groups(fit)
  effects <- unlist(lapply(effects, check_choice, "effects", c(colnames(groups), "all")))
  at <- which(drop(groups %*% (colnames(groups) %in% effects | "all" %in% effects)) > 0)
  reported <- reported_scale(fit)
  terms <- parameter_names(fit)[at]
  slopes <- reported$slopes[at, , drop = FALSE]
  covariance <- slopes %*% tcrossprod(estimate_covariance(fit, type), slopes)
  dimnames(covariance) <- list(terms, terms)
  covariance[reported$boundary[at], ] <- covariance[, reported$boundary[at]] <- NA
  list(
    effect = colnames(groups)[max.col(groups, "first")][at], term = terms, place = at,
    scale = reported$scale[at], estimate = reported$estimate[at], covariance = covariance
  )
}

#' The covariance of the solution's estimates; the sandwich may need the fit to be run again
#' @inheritParams fit_parameters
#' @noRd
estimate_covariance <- function(fit, type = NULL) UseMethod("estimate_covariance")

#' @export
estimate_covariance.default <- function(fit, type = NULL) {
  type <- if (is.null(type)) fit$se else check_choice(type, "type", c("model", "sandwich"))
  solution <- fit$solution
  if (type == "sandwich" && is.null(solution$influence)) {
    solution <- solve_mixed(fit$panel, fit$responses, fit$reml, fit$nodes, influence = TRUE)
  }
  solution_vcov(solution, type)
}

#' A logical matrix: which estimates belong to each value of `effects`
#' @inheritParams fit_parameters
#' @noRd
parameter_groups <- function(fit) {
  solution <- fit$solution
  outcome <- solution$response == 1L
  cbind(
    fixed = outcome & solution$kind == "coefficient",
    cuts = outcome & solution$kind == "cut",
    auxiliary = !outcome & solution$kind %in% c("coefficient", "cut"),
    ran_pars = solution$kind %in% c("effect_covariance", "error_covariance"),
    association = solution$response != solution$source
  )
}

#' The estimates as they are reported, with their `slopes` in the solution's
#' @inheritParams fit_parameters
#' @return A list: `scale`, `estimate`, `slopes`, and which are on a `boundary` with no interval.
#' @noRd
reported_scale <- function(fit) {
  raw <- estimate <- fit$solution$estimates
  places <- covariance_places(fit)
  slopes <- diag(length(raw))
  variances <- which(places[, 1L] == places[, 2L])
  pairs <- which(places[, 1L] != places[, 2L])
  estimate[variances] <- sqrt(raw[variances])
  slopes[cbind(variances, variances)] <- 0.5 / estimate[variances]
  for (pair in pairs) {
    two <- variances[match(places[pair, ], places[variances, 1L])]
    estimate[pair] <- max(-1, min(1, raw[pair] / prod(estimate[two])))
    slopes[pair, c(pair, two)] <- c(1 / prod(estimate[two]), -0.5 * estimate[pair] / raw[two])
  }
  boundary <- !is.finite(rowSums(slopes))
  boundary[pairs] <- boundary[pairs] | !(abs(estimate[pairs]) < 0.9999)
  slopes[boundary, ] <- 0
  scale <- replace(replace(rep("plain", length(raw)), variances, "sd"), pairs, "cor")
  estimate[is.nan(estimate)] <- NA
  list(scale = scale, estimate = estimate, slopes = slopes, boundary = boundary)
}

#' A name for each of the solution's estimates
#' @inheritParams fit_parameters
#' @noRd
parameter_names <- function(fit) UseMethod("parameter_names")

#' @export
parameter_names.default <- function(fit) {
  solution <- fit$solution
  places <- covariance_places(fit)
  errors <- "Residual"
  if (length(fit$responses) > 1L) errors <- paste0(response_names(fit), ": Residual")
  variables <- c(effect_names(fit), errors)
  vapply(seq_along(solution$kind), function(at) {
    if (is.na(places[at, 1L])) {
      return(mean_parameter_name(fit, at))
    }
    two <- variables[sort(unique(places[at, ]))]
    paste0(if (length(two) == 1L) "sd(" else "cor(", paste(two, collapse = ", "), ")")
  }, "")
}

#' The name of a coefficient, a cut point, a visit-level term or a loading
#' @inheritParams fit_parameters
#' @param at Integer: its place in the solution.
#' @noRd
mean_parameter_name <- function(fit, at) {
  solution <- fit$solution
  response <- fit$responses[[solution$response[at]]]
  source <- fit$responses[[solution$source[at]]]
  row <- solution$row[at]
  term <- switch(solution$kind[at],
    coefficient = without_backticks(colnames(response$x)[row], response$clock),
    cut = paste(response$levels[row + 0:1], collapse = "|"),
    association = paste0("theta(", category_name(source, row), ")"),
    loading = paste0("loading(", toString(colnames(source$z)[response$links[[row]]$effects]), ")")
  )
  if (solution$response[at] == 1L && solution$kind[at] != "association") {
    return(term)
  }
  by_category <- response$family == "multinomial" && solution$kind[at] != "loading"
  paste0(if (by_category) category_name(response, solution$col[at]) else response$name, ": ", term)
}

#' A response's name, with the category of one of its indicators: "cdr = 0.5"
#' @param response Modelled response.
#' @param indicator Integer; the first category has none.
#' @noRd
category_name <- function(response, indicator) {
  several <- response$family %in% c("ordinal", "multinomial")
  if (several) paste(response$name, "=", response$levels[indicator + 1L]) else response$name
}

#' The table of `wald_table()` for any parameters, with a first column `effect`
#' @inheritParams fit_parameters
#' @param level Number: the confidence level.
#' @param contrast Must be `NULL`.
#' @param ... Ignored.
#' @noRd
parameter_table <- function(fit, effects, level = 0.95, contrast = NULL, type = NULL, ...) {
  if (!is.null(contrast)) abort("`contrast` is for the outcome's coefficients; omit `effects`.")
  parameters <- fit_parameters(fit, effects, type)
  df <- vapply(parameters$place, function(place) {
    if (place > length(fit$coefficients)) Inf else contrast_df(fit, seq_len(place) == place)
  }, 0)
  se <- sqrt(diag(parameters$covariance))
  table <- wald_table(parameters$term, parameters$estimate, se, df, level)
  cbind(effect = parameters$effect, with_bounded_intervals(table, parameters$scale, level))
}

#' Redo the tests and intervals of standard deviations and correlations, on scales without bounds
#' @param table Data frame from `wald_table()`.
#' @param scale Character vector: each row's scale, from `fit_parameters()`.
#' @inheritParams parameter_table
#' @noRd
with_bounded_intervals <- function(table, scale, level) {
  limits <- c("conf.low", "conf.high")
  tests <- c("statistic", "p.value")
  redo <- function(rows, to, slope) {
    estimate <- table$estimate[rows]
    wald_table(table$term[rows], to(estimate), table$std.error[rows] * slope(estimate), Inf, level)
  }
  clear <- which(scale == "sd" & table$estimate > 2 * table$std.error)
  table[clear, limits] <- exp(redo(clear, log, function(sd) 1 / sd)[limits])
  table$conf.low[scale == "sd"] <- pmax(table$conf.low[scale == "sd"], 0)
  table[scale == "sd", tests] <- NA_real_
  inside <- which(scale == "cor" & !is.na(table$std.error))
  fisher <- redo(inside, atanh, function(r) 1 / (1 - r^2))
  table[inside, c(limits, tests)] <- c(lapply(fisher[limits], tanh), fisher[tests])
  table
}
