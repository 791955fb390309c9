# A marginal fit holds its solution as a mixed one does, and so shares most of its methods.
#' @rawNamespace S3method(coef, auxlong_marginal, coef.auxlong_mixed)
#' @rawNamespace S3method(confint, auxlong_marginal, confint.auxlong_mixed)
#' @rawNamespace S3method(contrast_df, auxlong_marginal, contrast_df.auxlong_mixed)
#' @rawNamespace S3method(fitted, auxlong_marginal, fitted.auxlong_mixed)
#' @rawNamespace S3method(logLik, auxlong_marginal, logLik.auxlong_mixed)
#' @rawNamespace S3method(print, auxlong_marginal, print.auxlong_mixed)
#' @rawNamespace S3method(simulate, auxlong_marginal, simulate.auxlong_mixed)
#' @rawNamespace S3method(summary, auxlong_marginal, summary.auxlong_mixed)
#' @rawNamespace S3method(tidy, auxlong_marginal, tidy.auxlong_mixed)
#' @rawNamespace S3method(vcov, auxlong_marginal, vcov.auxlong_mixed)
NULL

# nolint start: object_name_linter, object_length_linter. The names are those of the generics.
#' @rdname marginal_models
#' @export
VarCorr.auxlong_marginal <- function(x, sigma = 1, ...) {
  covariance <- x$solution$cell_covariance
  covariance[!estimable_pairs(x)] <- NA
  dimnames(covariance) <- rep(list(cell_names(x)), 2L)
  new_varcorr(setNames(list(covariance), x$panel$id_name), 1)
}

#' @rdname marginal_models
#' @export
sigma.auxlong_marginal <- function(object, ...) {
  own <- object$solution$cell_response == 1L
  visits <- visit_labels(object$panel)[object$solution$cell_visit[own]]
  setNames(sqrt(diag(object$solution$cell_covariance)[own]), visits)
}

#' @rdname marginal_models
#' @export
ranef.auxlong_marginal <- function(object, ...) {
  abort("A marginal model has no subject effects. `VarCorr()` gives its covariance over visits.")
}

#' @rdname marginal_models
#' @export
predict.auxlong_marginal <- function(object, newdata = NULL, response = NULL, se.fit = FALSE, ...) {
  predict.auxlong_mixed(object, newdata, re.form = NA, response = response, se.fit = se.fit)
}

#' @rdname marginal_models
#' @export
residuals.auxlong_marginal <- function(object, type = c("response", "pearson"), response = NULL,
                                       ...) {
  which <- response_index(object, response)
  modelled <- object$responses[[which]]
  residuals <- modelled$values - drop(fixed_predictors(object, which, modelled))
  if (check_choice(type, "type", c("response", "pearson")) == "pearson") {
    residuals <- residuals / sqrt(diag(object$solution$cell_covariance))[row_cells(object, which)]
  }
  in_user_order(residuals, object$panel)
}

#' @export
response_sampler.auxlong_marginal <- function(fit) {
  places <- seq_along(fit$responses)
  means <- Map(fixed_predictors, list(fit), places, fit$responses)
  cells <- lapply(places, function(which) cbind(fit$panel$subject, row_cells(fit, which)))
  draw <- normal_sampler(fit$solution$cell_covariance, length(fit$panel$sizes))
  function() {
    errors <- draw()
    Map(function(mean, cell) drop(mean) + errors[cell], means, cells)
  }
}

#' @export
estimate_covariance.auxlong_marginal <- function(fit, type = NULL) {
  type <- if (is.null(type)) fit$se else check_choice(type, "type", c("model", "sandwich"))
  if (type == "model") {
    return(fit$solution$covariance)
  }
  solve_marginal(fit$panel, fit$responses, fit$structure, fit$within, fit$reml, TRUE)$covariance
}

#' @export
covariance_places.auxlong_marginal <- function(fit) {
  rbind(matrix(NA_integer_, length(fit$solution$row), 2L), fit$solution$pairs)
}

#' @export
parameter_names.auxlong_marginal <- function(fit) {
  cells <- matrix(cell_names(fit)[fit$solution$pairs], ncol = 2L)
  variance <- fit$solution$pairs[, 1L] == fit$solution$pairs[, 2L]
  c(
    vapply(seq_along(fit$solution$row), mean_parameter_name, "", fit = fit),
    paste0(ifelse(variance, "sd(", paste0("cor(", cells[, 1L], ", ")), cells[, 2L], ")")
  )
}

#' @export
print_mixed_header.auxlong_marginal <- function(fit) {
  joint <- length(fit$responses) > 1L
  over_visits <- c(unstructured = "unstructured", cs = "compound symmetric", ar1 = "autoregressive")
  say(
    if (joint) "Joint marginal model" else "Mixed model for repeated measures", " by ",
    if (fit$reml) "REML" else "maximum likelihood", ", with ",
    if (is.null(fit$within)) "an unstructured covariance" else "a Kronecker covariance, ",
    if (!is.null(fit$within)) paste(over_visits[[fit$within]], "over visits")
  )
  for (problem in marginal_problem(fit$solution)) say("WARNING: ", problem)
  say("Model: ", deparse1(fit$panel$formula))
  for (auxiliary in fit$responses[-1L]) {
    auxiliary[c("z", "clusters")] <- list(NULL, integer())
    say("Auxiliary model: ", auxiliary_model(auxiliary, fit))
  }
  print_panel(fit$panel, mmrm = !joint)
}
# nolint end

#' The cells' names: the visit, after the response in a joint model
#' @param fit An "auxlong_marginal".
#' @noRd
cell_names <- function(fit) {
  visits <- visit_labels(fit$panel)[fit$solution$cell_visit]
  if (length(fit$responses) == 1L) {
    return(visits)
  }
  paste0(response_names(fit)[fit$solution$cell_response], ": ", visits)
}

#' The cell of one response on each row of the panel; `NA` at a visit where nobody had it
#' @inheritParams cell_names
#' @param which Integer: the response's place.
#' @noRd
row_cells <- function(fit, which) {
  match(fit$panel$visit, replace(fit$solution$cell_visit, fit$solution$cell_response != which, NA))
}

#' A logical matrix: which covariances of cells the data determine
#' @inheritParams cell_names
#' @noRd
estimable_pairs <- function(fit) {
  counts <- fit$solution$pair_counts
  if (is.null(fit$within)) {
    return(counts > 0)
  }
  visit <- match(fit$solution$cell_visit, unique(fit$solution$cell_visit))
  fit$within != "unstructured" | rowsum(t(rowsum(counts, visit)), visit)[visit, visit] > 0
}
