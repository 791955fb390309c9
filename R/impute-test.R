#' Test several terms at once after imputation
#'
#' `pooled_test()` is the Wald test, over all imputations, that several coefficients or contrasts
#' are all zero: the statistic D1 of Li, Raghunathan and Rubin (1991), with Reiter's (2007) degrees
#' of freedom. For a single coefficient it is the square of the pooled t test. `anova()` applies
#' it to each term of the formula in turn, given all the others.
#'
#' The statistic takes the fraction of missing information to be similar across what is tested.
#' As in any Wald test, a main effect that is also in an interaction is tested where the other
#' variable is zero, or at its reference level.
#'
#' @param fit,object A result of [mi_auxiliary()].
#' @param terms Names of terms of the formula, such as `"visit:arm"`, or of coefficients; or a
#'   one-sided formula of terms.
#' @param contrast Instead of `terms`: a list of named weight vectors, or a matrix with named
#'   columns, as for [confint.auxlong_fit()].
#' @param ... Not used. Pooled fits have no likelihood, so two of them cannot be compared.
#' @return `pooled_test()` gives an `htest`; `anova()` a table with a row for each term. The test's
#'   `relative_increase` is the variance that the missing outcomes add, as a share of the
#'   complete-data variance, averaged over what is tested: mice's `riv`.
#' @examples
#' set.seed(1)
#' d <- simulate_dropout(200, times = 0:3 / 3)
#' fit <- mi_auxiliary(y ~ factor(time) + (1 | id), d, auxiliary = ~z, time = "time")
#' pooled_test(fit, "factor(time)")
#' anova(fit)
#' @export
pooled_test <- function(fit, terms = NULL, contrast = NULL) {
  check_imputed(fit)
  if (is.null(terms) == is.null(contrast)) abort("Give either `terms` or `contrast`.")
  weights <- contrast_matrix(contrast, names(fit$coefficients))
  if (!is.null(terms)) weights <- weights[tested_columns(fit, terms), , drop = FALSE]
  result <- pooled_wald(fit, weights)
  structure(class = "htest", list(
    statistic = c(F = result$statistic), parameter = c(df1 = result$df1, df2 = result$df2),
    p.value = result$p.value, relative_increase = result$increase,
    method = paste0("Pooled Wald test over ", counted(fit$m, "imputation")),
    data.name = paste(rownames(weights), collapse = ", ")
  ))
}

#' @rdname pooled_test
#' @export
anova.auxlong_mi <- function(object, ...) {
  if (...length() > 0L) {
    abort(
      "Pooled fits have no likelihood to compare. Give the larger one to `pooled_test()`, with ",
      "the terms that the smaller one lacks."
    )
  }
  owners <- coefficient_terms(object)
  labels <- unique(owners[!is.na(owners)])
  if (length(labels) == 0L) abort("The formula has no term to test.")
  identity <- diag(length(owners))
  tests <- lapply(labels, function(label) {
    unlist(pooled_wald(object, identity[which(owners == label), , drop = FALSE]))
  })
  table <- as.data.frame(do.call(rbind, tests))[c("df1", "df2", "statistic", "p.value")]
  dimnames(table) <- list(labels, c("NumDF", "DenDF", "F value", "Pr(>F)"))
  heading <- paste0("Pooled Wald tests over ", counted(object$m, "imputation"), "\n")
  structure(table, heading = heading, class = c("anova", "data.frame"))
}

#' The term of the formula that each coefficient belongs to; `NA` for the intercept
#' @inheritParams pooled_test
#' @noRd
coefficient_terms <- function(fit) {
  recipe <- fit$panel$outcome$recipe
  c(NA, attr(recipe$fixed$terms, "term.labels"))[recipe$assign + 1L]
}

#' Which coefficients belong to the user's `terms`
#' @inheritParams pooled_test
#' @return Logical vector.
#' @noRd
tested_columns <- function(fit, terms) {
  if (inherits(terms, "formula")) terms <- attr(stats::terms(terms), "term.labels")
  if (!is.character(terms) || length(terms) == 0L || anyNA(terms)) {
    abort("`terms` must be names of terms or coefficients, or a one-sided formula.")
  }
  owners <- coefficient_terms(fit)
  coefficients <- names(fit$coefficients)
  # An interaction is the same term in any order.
  key <- function(labels) vapply(strsplit(labels, ":"), function(x) toString(sort(x)), "")
  known <- key(terms) %in% key(owners[!is.na(owners)])
  check_terms(terms[!known], union(owners[!is.na(owners)], coefficients), "terms")
  key(owners) %in% key(terms[known]) | coefficients %in% terms
}

#' The statistic D1 and its reference distribution
#' @inheritParams pooled_test
#' @param weights Numeric matrix with a row for each contrast.
#' @noRd
pooled_wald <- function(fit, weights) {
  independent <- qr(t(weights))
  weights <- weights[independent$pivot[seq_len(independent$rank)], , drop = FALSE]
  k <- nrow(weights)
  weights <- weights / sqrt(contrast_variances(fit$within, weights))
  covariance <- function(x) weights %*% x %*% t(weights)
  precision <- tryCatch(solve(covariance(fit$within)), error = function(e) {
    abort("These terms cannot be tested together: their covariance is singular.")
  })
  increase <- (1 + 1 / fit$m) * sum(precision * covariance(fit$between)) / k
  estimate <- drop(weights %*% fit$coefficients)
  statistic <- sum(estimate * (precision %*% estimate)) / (k * (1 + increase))
  df2 <- if (k == 1L) {
    contrast_df(fit, drop(weights))
  } else {
    reiter_df(increase, k, fit$m, min(apply(weights, 1L, complete_data_df, fit = fit)))
  }
  p <- pf(statistic, k, df2, lower.tail = FALSE)
  list(statistic = statistic, df1 = k, df2 = df2, p.value = p, increase = increase)
}

#' Denominator degrees of freedom of D1 (Reiter 2007, equations 1 and 2)
#' @param increase Number: the mean relative increase in variance.
#' @param k,m Integers: the numbers of contrasts and of imputations.
#' @inheritParams barnard_rubin_df
#' @noRd
reiter_df <- function(increase, k, m, complete) {
  t <- k * (m - 1)
  v <- reduced_df(complete)
  a <- increase * t / (t - 2)
  if (t <= 4 || v <= 4 * (1 + a)) {
    # Outside the expansion's range: combine the two sources of error as Barnard and Rubin do.
    return(1 / (2 / (t * (1 + 1 / k) * (1 + 1 / increase)^2) + (1 + increase) / v))
  }
  if (is.infinite(v)) {
    return(4 + (t - 4) * (1 + 1 / a)^2)
  }
  c1 <- v - 2 * (1 + a)
  c2 <- v - 4 * (1 + a)
  spread <- c1 / ((1 + a)^2 * c2) + 8 * c1 / ((1 + a) * c2^2) + 4 / ((1 + a) * c2) +
    4 / (c1 * c2) + 16 * c1 / c2^3 + 8 / c2^2
  4 + 1 / (1 / c2 + a^2 * spread / (t - 4))
}
