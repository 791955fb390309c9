# The table of estimates behind confint(), tidy() and every printout.

#' Degrees of freedom of one linear combination of the coefficients
#' @param fit An "auxlong_fit".
#' @param weights Numeric vector, one weight for each coefficient.
#' @return A number; `Inf` means the normal distribution.
#' @noRd
contrast_df <- function(fit, weights) UseMethod("contrast_df")

#' @export
contrast_df.default <- function(fit, weights) Inf

#' The user's `contrast` as a matrix, with a labelled row for each contrast
#' @param contrast A named numeric vector, a list of them, a matrix with named columns, or `NULL`
#'   for each coefficient by itself.
#' @param terms Character vector: the coefficients' names.
#' @noRd
contrast_matrix <- function(contrast, terms) {
  if (is.null(contrast)) {
    return(structure(diag(length(terms)), dimnames = list(terms, terms)))
  }
  if (is.matrix(contrast)) contrast <- lapply(asplit(contrast, 1L), c)
  if (!is.list(contrast)) contrast <- list(contrast)
  if (length(contrast) == 0L) abort("`contrast` is empty.")
  weights <- do.call(rbind, lapply(contrast, contrast_weights, terms))
  labels <- vapply(contrast, contrast_label, "")
  named <- nzchar(names(contrast))
  labels[named] <- names(contrast)[named]
  structure(weights, dimnames = list(unname(labels), terms))
}

#' One contrast's weight on every coefficient
#' @param contrast Named numeric vector.
#' @inheritParams contrast_matrix
#' @noRd
contrast_weights <- function(contrast, terms) {
  valid <- is.numeric(contrast) && !is.null(names(contrast)) && !anyDuplicated(names(contrast))
  if (!valid || !all(is.finite(contrast)) || all(contrast == 0)) {
    abort(
      "`contrast` must be finite numbers, not all zero, each named after a different ",
      "coefficient: ", quoted(terms, 20L), "."
    )
  }
  check_terms(names(contrast), terms, "contrast")
  replace(numeric(length(terms)), match(names(contrast), terms), contrast)
}

#' Refuse names that are not those of estimates
#' @param asked,terms Character vectors: the user's names and the fit's.
#' @param name String: the argument's name.
#' @noRd
check_terms <- function(asked, terms, name) {
  unknown <- setdiff(asked, terms)
  if (length(unknown) > 0L) {
    abort("`", name, "` names ", quoted(unknown), ", but the fit has ", quoted(terms, 20L), ".")
  }
}

#' A contrast written out: "arm + 2 * time:arm"
#' @inheritParams contrast_weights
#' @noRd
contrast_label <- function(contrast) {
  contrast <- contrast[contrast != 0]
  sizes <- ifelse(abs(contrast) == 1, "", paste0(signif(abs(contrast), 4L), " * "))
  signs <- ifelse(contrast < 0, " - ", " + ")
  signs[1L] <- if (contrast[1L] < 0) "-" else ""
  paste0(signs, sizes, names(contrast), collapse = "")
}

#' Estimates, tests and intervals of a fit's coefficients, or of contrasts of them
#' @inheritParams contrast_df
#' @inheritParams contrast_matrix
#' @param level Number: the confidence level.
#' @param ... Handed to `vcov()`.
#' @return As `wald_table()`.
#' @noRd
coefficient_table <- function(fit, contrast = NULL, level = 0.95, ...) {
  weights <- contrast_matrix(contrast, names(fit$coefficients))
  variance <- contrast_variances(vcov(fit, ...), weights)
  df <- vapply(seq_len(nrow(weights)), function(k) contrast_df(fit, weights[k, ]), 0)
  wald_table(rownames(weights), drop(weights %*% fit$coefficients), sqrt(variance), df, level)
}

#' Wald tests and intervals, in broom's columns
#' @param term Character vector.
#' @param estimate,se,df Numeric vectors; `df` may be one number.
#' @param level Number: the confidence level.
#' @return A data frame: `term`, `estimate`, `std.error`, `statistic`, `df`, `p.value`, `conf.low`
#'   and `conf.high`.
#' @noRd
wald_table <- function(term, estimate, se, df = Inf, level = 0.95) {
  check_level(level)
  estimate <- as.vector(estimate)
  se <- as.vector(se)
  df <- rep_len(df, length(term))
  margin <- qt((1 + level) / 2, df) * se
  list2DF(list(
    term = as.character(term), estimate = estimate, std.error = se, statistic = estimate / se,
    df = df, p.value = 2 * pt(-abs(estimate / se), df),
    conf.low = estimate - margin, conf.high = estimate + margin
  ))
}

#' A table's intervals, as `confint()` returns them
#' @param table Data frame, from `wald_table()`.
#' @param level Number: its confidence level.
#' @param parm Names or positions of the rows wanted, or `NULL` for all.
#' @noRd
interval_matrix <- function(table, level, parm = NULL) {
  tails <- format(50 + c(-50, 50) * level, trim = TRUE, scientific = FALSE, digits = 3L)
  limits <- cbind(table$conf.low, table$conf.high)
  dimnames(limits) <- list(table$term, paste(tails, "%"))
  if (is.null(parm)) {
    return(limits)
  }
  if (is.character(parm)) {
    check_terms(parm, table$term, "parm")
  } else {
    check_number(parm, "parm", 1, nrow(table), whole = TRUE, size = length(parm))
  }
  limits[parm, , drop = FALSE]
}

#' A table as `tidy()` returns it
#' @inheritParams interval_matrix
#' @param intervals Logical: keep the limits?
#' @param exponentiate Logical: take `exp()` of estimates and limits?
#' @noRd
tidy_table <- function(table, intervals, exponentiate) {
  limits <- c("conf.low", "conf.high")
  if (check_flag(exponentiate, "exponentiate")) {
    table[c("estimate", limits)] <- exp(table[c("estimate", limits)])
  }
  if (!check_flag(intervals, "conf.int")) table[limits] <- NULL
  table
}

#' Print a table of estimates, with intervals and p-values
#' @inheritParams interval_matrix
#' @param digits Integer: significant digits.
#' @noRd
print_coefficients <- function(table, digits = 4L, level = 0.95) {
  if (nrow(table) == 0L) {
    return(say("(none)"))
  }
  numbers <- function(x) format_estimates(x, table$std.error, digits)
  shown <- cbind(
    numbers(table$estimate), numbers(table$std.error),
    paste0("(", numbers(table$conf.low), ", ", numbers(table$conf.high), ")"),
    formatC(table$df, format = "f", digits = 1L),
    format_p_values(table$p.value)
  )
  headings <- c("Estimate", "Std. error", paste0(100 * level, "% interval"), "df", "p-value")
  dimnames(shown) <- list(table$term, headings)
  shown <- shown[, c(1:3, if (any(is.finite(table$df))) 4L, 5L), drop = FALSE]
  print(shown, quote = FALSE, right = TRUE, width = max(getOption("width"), 120L))
}

#' P-values as text, to two significant digits and down to 0.0001
#' @param p Numeric vector.
#' @param absent String: stands for `NA`.
#' @param alike Logical: give all the same number of decimals?
#' @noRd
format_p_values <- function(p, absent = "", alike = FALSE) {
  as_text <- function(p) format.pval(p, 2L, 1e-4, absent, scientific = FALSE)
  if (alike) as_text(p) else vapply(p, as_text, "")
}

#' Numbers rounded alike, to the precision that the smallest standard error deserves
#' @param x,se Numeric vectors: the numbers, and the standard errors of their rows.
#' @param digits Integer: one more than the digits that this standard error keeps.
#' @noRd
format_estimates <- function(x, se, digits = 4L) {
  se <- se[is.finite(se) & se > 0]
  decimals <- if (length(se) > 0L) digits - 2L - floor(log10(min(se))) else digits
  if (decimals > digits + 2L) {
    return(formatC(x, format = "g", digits = digits, width = 1L))
  }
  formatC(x, format = "f", digits = max(decimals, 0L), width = 1L)
}

#' The variance of each contrast
#' @param covariance Numeric matrix.
#' @param weights Numeric matrix with a row for each contrast.
#' @noRd
contrast_variances <- function(covariance, weights) {
  unname(rowSums((weights %*% covariance) * weights))
}

#' A table of estimates as the matrix of `summary.glm()`
#' @param table Data frame from `wald_table()`.
#' @noRd
wald_matrix <- function(table) {
  letter <- if (any(is.finite(table$df))) "t" else "z"
  headings <- c("Estimate", "Std. Error", paste(letter, "value"), paste0("Pr(>|", letter, "|)"))
  numbers <- unlist(table[c("estimate", "std.error", "statistic", "p.value")], use.names = FALSE)
  matrix(numbers, ncol = 4L, dimnames = list(table$term, headings))
}

#' Print a table of estimates under its heading
#' @param heading String.
#' @inheritParams print_coefficients
#' @noRd
print_section <- function(heading, table, digits = 4L, level = 0.95) {
  cat("\n", heading, ":\n", sep = "")
  print_coefficients(table, digits, level)
}
