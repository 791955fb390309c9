# Reading other packages' fits: their estimates, degrees of freedom, scale and convergence.

#' The fixed effects of another package's fit
#' @inheritParams study_estimates
#' @noRd
foreign_table <- function(fit, level) {
  has_fixef <- function(class) !is.null(utils::getS3method("fixef", class, optional = TRUE))
  mixed <- any(vapply(.class2(fit), has_fixef, NA))
  # glmmTMB gives a list for each part of its model; the conditional part comes first.
  first <- function(x) if (is.list(x)) x[[1L]] else x
  estimates <- first(if (mixed) fixef(fit) else coef(fit))
  variances <- diag(as.matrix(first(vcov(fit))))
  if (all(names(estimates) %in% names(variances))) variances <- variances[names(estimates)]
  se <- sqrt(variances[seq_along(estimates)])
  wald_table(names(estimates), estimates, se, foreign_df(fit), level)
}

#' The first of an object's classes that is among `known`, or "other"
#' @inheritParams study_estimates
#' @param known Character vector.
#' @noRd
nearest_class <- function(fit, known) c(known[match(.class2(fit), known, 0L)], "other")[1L]

# By class, the degrees of freedom that a fit's own summary() uses; infinite for the normal.
df_readers <- list(
  lm = function(fit) fit$df.residual,
  glm = function(fit) {
    known <- fit$family$family %in% c("binomial", "poisson") || isTRUE(fit$family$dispersion > 0)
    if (known) Inf else fit$df.residual
  },
  gam = function(fit) if (isTRUE(fit$scale.estimated)) fit$df.residual else Inf,
  nls = function(fit) df.residual(fit),
  lme = function(fit) fit$fixDF$X,
  gls = function(fit) fit$dims$N - fit$dims$p,
  lmerModLmerTest = function(fit) coef(summary(fit))[, "df"],
  negbin = function(fit) Inf,
  geeglm = function(fit) Inf,
  other = function(fit) Inf
)

#' The degrees of freedom of another package's fit: one number, or one for each coefficient
#' @inheritParams study_estimates
#' @noRd
foreign_df <- function(fit) {
  df <- df_readers[[nearest_class(fit, names(df_readers))]](fit)
  if (length(df) == 0L || anyNA(df)) Inf else unname(df)
}

# By class, where a fit records that its search failed: any value but zero or FALSE says so.
failure_readers <- list(
  merMod = function(fit) fit@optinfo$conv$opt,
  glmmTMB = function(fit) c(fit$fit$convergence, isFALSE(fit$sdr$pdHess)),
  geeglm = function(fit) fit$geese$error,
  nls = function(fit) isFALSE(fit$convInfo$isConv),
  negbin = function(fit) !is.null(fit$th.warn),
  clm = function(fit) fit$convergence$code < 0L,
  clmm = function(fit) fit$optRes$convergence,
  mira = function(fit) vapply(fit$analyses, failed_to_converge, NA),
  polr = function(fit) fit$convergence,
  multinom = function(fit) fit$convergence,
  other = function(fit) FALSE
)

#' Whether a fit of any package says that it did not converge
#' @inheritParams study_estimates
#' @noRd
failed_to_converge <- function(fit) {
  codes <- failure_readers[[nearest_class(fit, names(failure_readers))]](fit)
  flag <- if (is.list(fit)) .subset2(fit, "converged")
  isFALSE(flag) || any(codes != 0, na.rm = TRUE)
}

#' The `scale` of another package's fit, as far as its class and link tell it
#' @inheritParams method_estimates
#' @noRd
foreign_scale <- function(fit) {
  if (inherits(fit, "mira")) fit <- fit$analyses[[1L]]
  if (inherits(fit, "auxlong_fit")) {
    return(method_facts(fit, "")$scale)
  }
  link <- tryCatch(family(fit)$link, error = function(failure) "identity")
  if (identical(link, "identity") && !inherits(fit, c("clmm", "clm", "polr"))) {
    return("Mean")
  }
  if (inherits(fit, c("glm", "clm", "polr"))) "Population-averaged" else "Subject-specific"
}

#' Any fit as one that has contrasts; another package's get normal intervals
#' @inheritParams method_estimates
#' @noRd
as_own_fit <- function(fit, level) {
  if (inherits(fit, "auxlong_fit")) {
    return(fit)
  }
  table <- estimate_table(fit, level)
  covariance <- vcov(fit)
  if (is.list(covariance)) covariance <- covariance[[1L]]
  covariance <- as.matrix(covariance)[table$term, table$term]
  new_fit(NULL, setNames(table$estimate, table$term), covariance, NULL, NULL)
}
