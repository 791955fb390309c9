#' Predictions, fitted values and residuals of a mixed or joint fit
#'
#' These give one value for each row of the data, in the data's order, so that they can be added to
#' it as a column. A row without an outcome has a fitted value but no residual, and a row that was
#' left out has neither.
#'
#' Values are on the modelled scale: for `log(y)`, that of the logarithm. They are conditional on
#' each subject's estimated effects, which in a joint fit draw on the auxiliaries too. They leave
#' out the visit-level terms, which have mean zero. Terms such as `poly()`, `ns()` and `scale()`
#' keep the basis of the fit.
#'
#' @param object A result of [mixed_fit()] or [joint_fit()].
#' @param newdata A data frame; by default, the fit's own rows.
#' @param type For `predict()`: `"link"`, the linear predictor; `"response"`, the mean given the
#'   effects; or `"marginal"`, the mean over all subjects with those covariates. The mean of an
#'   ordinal or multinomial response is a matrix of probabilities. For `residuals()`: `"response"`,
#'   or `"pearson"`, which is divided by the standard deviation given the effects. An ordinal
#'   response counts as the number of its category.
#' @param re.form `NULL` includes the subject effects; `NA` or `~0` sets them to zero.
#' @param allow.new.levels May `newdata` hold new subjects? Their effects are zero.
#' @param response The name of an auxiliary; by default, the outcome.
#' @param se.fit Also give standard errors? Only for the outcome's link with `re.form = NA`.
#' @param ... Not used.
#' @return A vector or a matrix; with `se.fit`, a list of `fit` and `se.fit`.
#' @examples
#' fit <- joint_fit(fcsrt ~ year + (1 | id), dementia, auxiliary = ~cdr)
#' predict(fit, data.frame(year = 0:1), re.form = NA, se.fit = TRUE)
#' predict(fit, data.frame(year = 0:1), type = "marginal", response = "cdr")
#' head(cbind(dementia, fitted = fitted(fit), residual = residuals(fit)))
#' @export
# nolint start: object_name_linter. The arguments' names are lme4's.
predict.auxlong_mixed <- function(object, newdata = NULL, type = c("link", "response", "marginal"),
                                  re.form = NULL, allow.new.levels = FALSE, response = NULL,
                                  se.fit = FALSE, ...) {
  type <- check_choice(type, "type", c("link", "response", "marginal"))
  which <- response_index(object, response)
  conditional <- includes_effects(re.form) && type != "marginal"
  if (check_flag(se.fit, "se.fit") && (conditional || type != "link" || which > 1L)) {
    abort("`se.fit` is for the outcome, with `type = \"link\"` and `re.form = NA`.")
  }
  design <- prediction_design(object, which, newdata, conditional || type == "marginal")
  effects <- if (conditional) row_effects(object, newdata, allow.new.levels)
  predicted <- predicted_values(object, which, design, effects, type)
  arrange <- function(values) if (is.null(newdata)) in_user_order(values, object$panel) else values
  if (!se.fit) {
    return(arrange(predicted))
  }
  list(fit = arrange(predicted), se.fit = arrange(predictor_errors(design$x, vcov(object))))
}
# nolint end

#' @rdname predict.auxlong_mixed
#' @export
fitted.auxlong_mixed <- function(object, response = NULL, ...) {
  predict(object, type = "response", response = response)
}

#' @rdname predict.auxlong_mixed
#' @export
residuals.auxlong_mixed <- function(object, type = c("response", "pearson"), response = NULL, ...) {
  type <- check_choice(type, "type", c("response", "pearson"))
  which <- response_index(object, response)
  modelled <- object$responses[[which]]
  if (modelled$family == "multinomial") {
    abort("`", modelled$name, "` has unordered categories, and so no residuals. See `fitted()`.")
  }
  residuals_about(conditional_moments(object, which), modelled, type, object$panel)
}

#' A response's residuals on the rows of the user's data
#' @param moments List of its `mean` and `sd`.
#' @param response List from `new_response()`.
#' @param type String: `"response"` or `"pearson"`.
#' @inheritParams in_user_order
#' @noRd
residuals_about <- function(moments, response, type, panel) {
  residuals <- response$values - moments$mean
  in_user_order(if (type == "pearson") residuals / moments$sd else residuals, panel)
}

#' The standard error of the linear predictor on each row
#' @param x,covariance Numeric matrices: the design, and the coefficients' covariance.
#' @noRd
predictor_errors <- function(x, covariance) sqrt(contrast_variances(covariance, x))

#' The place of the response that the user names
#' @param fit A fit with `responses`.
#' @param response String, or `NULL` for the outcome.
#' @noRd
response_index <- function(fit, response) {
  names <- response_names(fit)
  if (is.null(response)) 1L else match(check_choice(response, "response", names), names)
}

#' Does lme4's `re.form` ask for the subject effects?
#' @param form What the user passed.
#' @noRd
includes_effects <- function(form) {
  none <- identical(form, NA) || (inherits(form, "formula") && identical(form[[length(form)]], 0))
  if (!none && !is.null(form)) abort("`re.form` must be NULL, NA or `~0`.")
  !none
}

#' A modelled response with its designs on new rows
#' @inheritParams response_index
#' @param which Integer: the response's place.
#' @param newdata Data frame, or `NULL` for the fit's rows.
#' @param random Logical: are the random designs needed?
#' @noRd
prediction_design <- function(fit, which, newdata, random) {
  response <- fit$responses[[which]]
  if (is.null(newdata)) {
    return(response)
  }
  data <- clean_new_data(newdata, fit$panel, response, random)
  clock <- response$clock
  if (!is.null(clock)) data[[clock$name]] <- clock_on_new_data(clock, newdata, fit$panel)
  design <- build_design(response$recipe, data, random)
  response[names(design)] <- design
  if (which == 1L || !random) {
    return(response)
  }
  with_effect_designs(response, prediction_design(fit, 1L, newdata, TRUE)$z)
}

#' An auxiliary's flexible time on new rows
#' @inheritParams clock_column
#' @inheritParams prediction_design
#' @inheritParams in_user_order
#' @noRd
clock_on_new_data <- function(clock, newdata, panel) {
  name <- panel$time_name
  column <- find_columns(newdata, name, list(), "newdata")[[name]]
  time <- as_panel_time(clean_like(column, panel$data[[name]], name), panel, name)
  if (is.null(clock$schedule)) {
    return(clock_column(clock, time, NULL))
  }
  visits <- snap_to_grid(time, clock$schedule)
  between <- visits$off
  if (length(between)) {
    abort(
      "The auxiliary has a mean for each scheduled visit, but `", name, "` is ",
      format_values(column[between[1L]]), in_row(between[1L]), " of `newdata`."
    )
  }
  clock_column(clock, time, visits$at)
}

#' The estimated effects of each row's subject, a column for each own effect
#' @inheritParams prediction_design
#' @param allow_new Logical: do unknown subjects get zeros, rather than an error?
#' @noRd
row_effects <- function(fit, newdata = NULL, allow_new = FALSE) {
  panel <- fit$panel
  if (is.null(newdata)) {
    return(fit$solution$effects[panel$subject, , drop = FALSE])
  }
  if (!panel$id_name %in% names(newdata)) {
    abort("`newdata` has no `", panel$id_name, "`. For a typical subject, use `re.form = NA`.")
  }
  ids <- format_values(clean_id(newdata[[panel$id_name]], panel$id_name), 16L)
  subject <- match(ids, id_labels(panel), length(panel$sizes) + 1L)
  new <- which(subject > length(panel$sizes))
  if (!check_flag(allow_new, "allow.new.levels") && length(new)) {
    abort(
      "Subject \"", ids[new[1L]], "\"", in_row(new[1L]), " of `newdata` is not in the fit. To ",
      "give new subjects effects of zero, use `allow.new.levels = TRUE`."
    )
  }
  rbind(fit$solution$effects, 0)[subject, , drop = FALSE]
}

#' The estimates of one kind that belong to one response
#' @inheritParams prediction_design
#' @param kind String: as the solution names it.
#' @noRd
response_estimates <- function(fit, which, kind) {
  fit$solution$estimates[fit$solution$kind == kind & fit$solution$response == which]
}

#' The fixed part of a response's predictors: a matrix, with several columns only if multinomial
#' @inheritParams prediction_design
#' @param design List from `prediction_design()`.
#' @noRd
fixed_predictors <- function(fit, which, design) {
  predictors <- if (design$family == "multinomial") length(design$levels) - 1L else 1L
  coefficients <- response_estimates(fit, which, "coefficient")
  fixed <- design$x %*% matrix(coefficients, ncol(design$x), predictors)
  if (is.null(design$offset)) fixed else fixed + design$offset
}

#' The weight of every own effect, of any response, in one response's predictor on each row
#' @inheritParams fixed_predictors
#' @noRd
effect_weights <- function(fit, which, design) {
  offsets <- effect_offsets(fit)
  weights <- matrix(0, nrow(design$x), max(offsets))
  weights[, offsets[which] + seq_len(ncol(design$z))] <- design$z
  loadings <- response_estimates(fit, which, "loading")
  for (at in seq_along(loadings)) {
    link <- design$links[[at]]
    weights[, link$effects] <- weights[, link$effects] + loadings[at] * link$design
  }
  weights
}

#' A response's predictions of the given `type`
#' @inheritParams fixed_predictors
#' @param effects Matrix from `row_effects()`, or `NULL` for zeros.
#' @param type String, as in `predict()`.
#' @noRd
predicted_values <- function(fit, which, design, effects, type) {
  predictors <- fixed_predictors(fit, which, design)
  if (!is.null(effects)) {
    predictors <- predictors + rowSums(effect_weights(fit, which, design) * effects)
  }
  cuts <- response_estimates(fit, which, "cut")
  values <- switch(type,
    link = predictors,
    response = response_mean(design$family, predictors, cuts),
    marginal = {
      weights <- effect_weights(fit, which, design)
      variance <- pmax(contrast_variances(effect_covariance(fit), weights), 0)
      marginal_mean(design$family, predictors, cuts, variance)
    }
  )
  if (ncol(values) == 1L) {
    return(as.vector(values))
  }
  structure(values, dimnames = list(NULL, utils::tail(design$levels, ncol(values))))
}

#' The `mean` and `sd` of a response on the fit's rows, given the estimated effects
#' @inheritParams prediction_design
#' @noRd
conditional_moments <- function(fit, which) {
  response <- fit$responses[[which]]
  mean <- predicted_values(fit, which, response, row_effects(fit), "response")
  if (response$family == "gaussian") {
    return(list(mean = mean, sd = sqrt(visit_variance(fit, which))))
  }
  family_moments(response$family, mean)
}

#' A Gaussian response's variance given the effects: its error's, and its visit-level terms'
#' @inheritParams prediction_design
#' @noRd
visit_variance <- function(fit, which) {
  variance <- diag(random_covariance(fit))[[max(effect_offsets(fit)) + which]]
  for (source in tie_sources(fit, which)) {
    response <- fit$responses[[source]]
    mean <- as.matrix(predicted_values(fit, source, response, row_effects(fit), "response"))
    if (ncol(mean) > 1L) mean <- mean[, -1L, drop = FALSE]
    theta <- tie_weights(fit, which, source)
    added <- drop(mean %*% theta^2 - (response$family != "poisson") * (mean %*% theta)^2)
    variance <- variance + replace(added, is.na(added), 0)
  }
  variance
}

#' The responses whose visit-level terms a response receives
#' @inheritParams prediction_design
#' @noRd
tie_sources <- function(fit, which) {
  solution <- fit$solution
  unique(solution$source[solution$kind == "association" & solution$response == which])
}

#' The thetas between two responses: a row for each indicator, a column for each predictor
#' @inheritParams prediction_design
#' @param source Integer: the earlier response.
#' @noRd
tie_weights <- function(fit, which, source) {
  solution <- fit$solution
  at <- solution$kind == "association" & solution$response == which & solution$source == source
  matrix(solution$estimates[at], max(solution$row[at]))
}
