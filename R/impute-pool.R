# Rubin's rules. Wang and Hall (section 3.2) misprint them: the estimate and the within variance
# are means over the imputations, and the total variance is W + (1 + 1 / m) B.

#' Pool the analyses of the completed data sets
#' @param analyses List from [analyse_imputed()].
#' @return List: `m`, `estimates`, and the `within`, `between` and `total` covariances.
#' @noRd
rubin_rules <- function(analyses) {
  m <- ncol(analyses$estimates)
  each <- analyses$estimates[seq_len(nrow(analyses$within)), , drop = FALSE]
  estimates <- rowMeans(each)
  between <- tcrossprod(each - estimates) / (m - 1)
  list(
    m = m, estimates = estimates, within = analyses$within, between = between,
    total = analyses$within + (1 + 1 / m) * between
  )
}

#' The share of a variance that is due to the missing values
#' @param pooled List with the `within` and `between` covariances and `m`: a fit, or the result of
#'   `rubin_rules()`.
#' @param weights Numeric matrix: a row for each contrast.
#' @noRd
missing_share <- function(pooled, weights) {
  added <- (1 + 1 / pooled$m) * contrast_variances(pooled$between, weights)
  added / pmax(contrast_variances(pooled$within, weights) + added, .Machine$double.xmin)
}

#' Degrees of freedom of a pooled estimate (Barnard and Rubin 1999)
#' @param share Numeric vector, from `missing_share()`.
#' @param complete Numeric vector: the degrees of freedom had nothing been missing.
#' @param m Integer: the number of imputations.
#' @noRd
barnard_rubin_df <- function(share, m, complete) {
  1 / (share^2 / (m - 1) + 1 / (reduced_df(complete) * (1 - share)))
}

#' The complete-data degrees of freedom v, times (v + 1) / (v + 3)
#' @inheritParams barnard_rubin_df
#' @noRd
reduced_df <- function(complete) complete * (1 - 2 / (complete + 3))

#' @export
contrast_df.auxlong_mi <- function(fit, weights) { # nolint: object_name_linter.
  complete <- complete_data_df(fit, weights)
  if (length(fit$imputed[[1L]]$rows) == 0L) {
    return(complete)
  }
  barnard_rubin_df(missing_share(fit, rbind(weights)), fit$m, complete)
}

#' The table of estimates, with what the missing values and the finite m cost each
#' @param fit An "auxlong_mi".
#' @inheritParams coefficient_table
#' @return As `wald_table()`, with `fmi` and `mc.error`.
#' @noRd
pooled_table <- function(fit, contrast = NULL, level = 0.95) {
  table <- coefficient_table(fit, contrast, level)
  weights <- contrast_matrix(contrast, names(fit$coefficients))
  between <- contrast_variances(fit$between, weights)
  share <- missing_share(fit, weights)
  table$fmi <- if (all(between == 0)) share else share + (1 - share) * 2 / (table$df + 3)
  table$mc.error <- sqrt(between / fit$m)
  table
}

#' How many imputations keep every standard error's Monte Carlo variation to 5%
#'
#' Von Hippel's (2020) quadratic rule, at the upper 95% limit of the largest fraction of missing
#' information in a pilot run.
#' @param analyses The pilot's, as for `rubin_rules()`.
#' @noRd
imputations_needed <- function(analyses) {
  pooled <- rubin_rules(analyses)
  m <- pooled$m
  share <- max(0, missing_share(pooled, diag(nrow(pooled$within))))
  upper <- plogis(qlogis(share) + qnorm(0.975) * sqrt(2 / m))
  max(m, as.integer(ceiling(1 + 0.5 * (upper / 0.05)^2)))
}
