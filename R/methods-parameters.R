#' All parameters of a mixed or joint fit
#'
#' By default these methods give the outcome's fixed effects, as for [any fit][auxlong_fit].
#' `effects` selects other parameters.
#'
#' Intervals are Wald's: for a standard deviation on the log scale (on its own scale, cut at zero,
#' where it is within two standard errors of zero), and for a correlation on Fisher's. They are
#' rough with few subjects. A correlation on the boundary has none. Standard deviations get no
#' p-value, since zero is their boundary; use [anova()][anova.auxlong_fit].
#'
#' `logLik()` is the full log-likelihood, constants included, of the outcome and any auxiliaries.
#' `BIC()` takes the number of observed outcomes as its sample size, as lme4 does.
#'
#' @inheritParams auxlong_fit
#' @param object,x A result of [mixed_fit()] or [joint_fit()].
#' @param effects Which parameters: `"fixed"` (the outcome's coefficients), `"cuts"` (an ordinal
#'   outcome's cut points), `"auxiliary"` (the auxiliaries' coefficients and cut points),
#'   `"ran_pars"` (standard deviations and correlations), `"association"` (whatever ties two
#'   responses: correlations, loadings and visit-level terms), several of these, or `"all"`.
#' @param type `"model"` or `"sandwich"`; by default, the fit's `se`. The sandwich is clustered on
#'   the subject, without a small-sample correction.
#' @param sigma Not used.
#' @param ... `confint()` and `tidy()` hand `type` to `vcov()`.
#' @return `VarCorr()` gives a list of covariance matrices: that of the subject effects, named after
#'   the subject column, and `Residual`, that of the Gaussian errors. `ranef()` gives a list with
#'   one data frame: each subject's posterior mode of the effects.
#'
#'   Under `"full"`, `Residual` and `sigma()` are what is left given a discrete auxiliary's value at
#'   the visit. They are smaller than the outcome's whole visit-level variation.
#' @examples
#' fit <- joint_fit(fcsrt ~ year + (1 | id), dementia, auxiliary = ~cdr)
#' VarCorr(fit)
#' confint(fit, effects = "ran_pars")
#' tidy(fit, effects = "all")
#' sqrt(diag(vcov(fit, type = "sandwich")))
#' head(ranef(fit)$id)
#' AIC(fit)
#' @name mixed_parameters
NULL

#' @importFrom nlme ranef
#' @export
nlme::ranef

#' @importFrom nlme VarCorr
#' @export
nlme::VarCorr

#' @rdname mixed_parameters
#' @export
coef.auxlong_mixed <- function(object, effects = "fixed", ...) {
  if (identical(effects, "fixed")) {
    return(object$coefficients)
  }
  parameters <- fit_parameters(object, effects)
  setNames(parameters$estimate, parameters$term)
}

#' @rdname mixed_parameters
#' @export
vcov.auxlong_mixed <- function(object, type = NULL, effects = "fixed", ...) {
  if (identical(effects, "fixed") && (is.null(type) || identical(type, object$se))) {
    return(object$vcov)
  }
  fit_parameters(object, effects, type)$covariance
}

#' @rdname mixed_parameters
#' @export
confint.auxlong_mixed <- function(object, parm, level = 0.95, contrast = NULL, effects = "fixed",
                                  ...) {
  if (identical(effects, "fixed")) {
    return(NextMethod())
  }
  table <- parameter_table(object, effects, level, contrast, ...)
  interval_matrix(table, level, if (!missing(parm)) parm)
}

# nolint start: object_name_linter. The names are those of the generics.
#' @rdname mixed_parameters
#' @export
tidy.auxlong_mixed <- function(x, conf.int = FALSE, conf.level = 0.95, exponentiate = FALSE,
                               contrast = NULL, effects = "fixed", ...) {
  if (identical(effects, "fixed")) {
    return(NextMethod())
  }
  table <- parameter_table(x, effects, conf.level, contrast, ...)
  if (isTRUE(exponentiate) && "ran_pars" %in% table$effect) {
    abort("Standard deviations and correlations cannot be exponentiated. Choose other `effects`.")
  }
  tidy_table(table, conf.int, exponentiate)
}

#' @rdname mixed_parameters
#' @export
VarCorr.auxlong_mixed <- function(x, sigma = 1, ...) {
  matrices <- list(effect_covariance(x), error_covariance(x))
  names(matrices) <- c(x$panel$id_name, "Residual")
  new_varcorr(matrices[lengths(matrices) > 0L], sigma(x))
}
# nolint end

#' @rdname mixed_parameters
#' @export
logLik.auxlong_mixed <- function(object, ...) {
  structure(object$loglik, df = object$parameters, nobs = nobs(object), class = "logLik")
}

#' @rdname mixed_parameters
#' @export
sigma.auxlong_mixed <- function(object, ...) {
  if (object$responses[[1L]]$family == "gaussian") sqrt(error_covariance(object)[1L]) else 1
}

#' @rdname mixed_parameters
#' @export
ranef.auxlong_mixed <- function(object, ...) {
  effects <- object$solution$effects
  dimnames(effects) <- list(id_labels(object$panel), effect_names(object))
  setNames(list(as.data.frame(effects)), object$panel$id_name)
}

#' Covariance matrices as `VarCorr()` returns them, with lme4's attributes
#' @param matrices Named list of covariance matrices with dimnames.
#' @param sigma Number: the outcome's residual standard deviation.
#' @noRd
new_varcorr <- function(matrices, sigma) {
  annotate <- function(covariance) {
    deviations <- setNames(sqrt(diag(covariance)), rownames(covariance))
    correlation <- covariance / tcrossprod(deviations)
    correlation[!is.finite(correlation)] <- NA
    structure(covariance, stddev = deviations, correlation = correlation)
  }
  structure(lapply(matrices, annotate), sc = sigma, class = "auxlong_varcorr")
}

#' The names of a fit's responses
#' @param fit An "auxlong_mixed".
#' @noRd
response_names <- function(fit) vapply(fit$responses, `[[`, "", "name")

#' The names of all own effects; in a joint fit each starts with its response's
#' @inheritParams response_names
#' @noRd
effect_names <- function(fit) {
  unlist(lapply(fit$responses, function(response) {
    prefix <- if (length(fit$responses) > 1L) paste0(response$name, ": ") else ""
    paste0(prefix, colnames(response$z), recycle0 = TRUE)
  }))
}

#' For each response, the number of own effects that come before its own
#' @inheritParams response_names
#' @noRd
effect_offsets <- function(fit) cumsum(c(0L, effect_counts(fit$responses)))

#' The two variables of each estimate that is a covariance: a matrix of places among all own effects
#' followed by all responses' errors
#' @inheritParams response_names
#' @noRd
covariance_places <- function(fit) UseMethod("covariance_places")

#' @export
covariance_places.default <- function(fit) {
  solution <- fit$solution
  offsets <- effect_offsets(fit)
  owners <- cbind(solution$response, solution$source)
  places <- cbind(solution$row, solution$col) + offsets[c(owners)]
  errors <- solution$kind == "error_covariance"
  places[errors, ] <- max(offsets) + owners[errors, ]
  places[!errors & solution$kind != "effect_covariance", ] <- NA
  places
}

#' The covariance of all own effects followed by all responses' errors, zero where not estimated
#' @inheritParams response_names
#' @noRd
random_covariance <- function(fit) {
  names <- c(effect_names(fit), response_names(fit))
  places <- covariance_places(fit)
  at <- which(!is.na(places[, 1L]))
  covariance <- matrix(0, length(names), length(names), dimnames = list(names, names))
  covariance[rbind(places[at, ], places[at, 2:1])] <- fit$solution$estimates[at]
  covariance
}

#' The covariance of all own effects
#' @inheritParams response_names
#' @noRd
effect_covariance <- function(fit) {
  effects <- seq_len(max(effect_offsets(fit)))
  random_covariance(fit)[effects, effects, drop = FALSE]
}

#' The covariance of the Gaussian responses' errors at one visit
#' @inheritParams response_names
#' @noRd
error_covariance <- function(fit) {
  errors <- max(effect_offsets(fit)) + which(is_gaussian(fit$responses))
  random_covariance(fit)[errors, errors, drop = FALSE]
}
