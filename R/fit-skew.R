# A skewed auxiliary that is modelled as Gaussian can bias the estimate more than leaving it out
# (Wang and Hall, Table 2), so the methods that assume it say so themselves.

# A shape shows in this many rows as well as in all.
skew_rows <- 20000L

#' Warn of each skewed Gaussian auxiliary
#' @param panel List from `new_panel()`.
#' @return The messages, invisibly, for the printout.
#' @noRd
warn_of_skew <- function(panel) {
  messages <- describe_skew(panel)
  for (message in messages) warn(message)
  invisible(messages)
}

#' A sentence for each skewed Gaussian auxiliary, with the transformation that would mend it
#' @inheritParams warn_of_skew
#' @noRd
describe_skew <- function(panel) {
  describe <- function(auxiliary) {
    if (auxiliary$family != "gaussian") {
      return(NULL)
    }
    shape <- residual_shape(auxiliary$values, panel)
    if (shape$skewed) {
      paste0(
        "The auxiliary `", auxiliary$name, "` is skewed (skewness ", signif(shape$skewness, 2L),
        ") but is modelled as Gaussian, which can bias the estimates. ",
        skew_remedy(auxiliary, panel, shape$skewness)
      )
    }
  }
  as.character(unlist(lapply(panel$auxiliaries, describe)))
}

#' The `skewness` of a variable about its fitted means, and whether it is clearly `skewed`
#'
#' One outlier can make the moment large, so the 5% and 95% quantiles must be lopsided too. For
#' normal data their asymmetry has a standard error of 1 / sqrt(n), and n counts only subjects.
#' @param values Numeric vector over the panel's rows.
#' @inheritParams warn_of_skew
#' @noRd
residual_shape <- function(values, panel) {
  rows <- if (anyNA(values)) which(!is.na(values)) else seq_along(values)
  if (length(rows) > skew_rows) {
    rows <- rows[floor(seq_len(skew_rows) * (sqrt(5) - 1) / 2 * length(rows)) %% length(rows) + 1]
  }
  x <- cbind(1, panel$outcome$x[rows, , drop = FALSE], visit_indicators(panel, rows))
  residuals <- .lm.fit(x, values[rows])$residuals
  skewness <- standard_moment(residuals, 3L)
  if (!isTRUE(abs(skewness) > 1)) {
    return(list(skewness = skewness, skewed = FALSE))
  }
  tails <- quantile(residuals, c(0.05, 0.5, 0.95), names = FALSE)
  asymmetry <- sum(tails * c(1, -2, 1)) / (tails[3L] - tails[1L])
  noise <- 1 / sqrt(length(unique(panel$subject[rows])))
  list(skewness = skewness, skewed = isTRUE(sign(skewness) * asymmetry > max(0.2, 3 * noise)))
}

#' Indicators of the visits after the first, or `NULL` without a schedule
#' @inheritParams warn_of_skew
#' @param rows Integer vector.
#' @noRd
visit_indicators <- function(panel, rows) {
  visits <- length(panel$schedule)
  if (visits > 0L) diag(visits)[panel$visit[rows], -1L, drop = FALSE]
}

#' A central moment in units of the standard deviation: 3 is skewness, 4 kurtosis
#' @param values Numeric vector.
#' @param order Integer: 3 or 4.
#' @noRd
standard_moment <- function(values, order) {
  centred <- values - sum(values) / length(values)
  squares <- centred * centred
  highest <- if (order == 3L) squares * centred else squares * squares
  sum(highest) / sum(squares)^(order / 2) * length(values)^(order / 2 - 1)
}

#' The advice for a skewed auxiliary: the first transformation that mends it, or else the best
#' @param auxiliary List from `new_response()`.
#' @inheritParams warn_of_skew
#' @param skewness Number.
#' @noRd
skew_remedy <- function(auxiliary, panel, skewness) {
  values <- auxiliary$values
  candidates <- mending_calls(range(values, na.rm = TRUE), skewness)
  left <- vapply(candidates, function(candidate) {
    abs(residual_shape(eval(candidate, list(z = values), baseenv()), panel)$skewness)
  }, 0)
  best <- c(which(left < 0.5), which.min(left))[1L]
  if (!isTRUE(left[best] < 1)) {
    return("No simple transformation mends it: cut it into an ordered factor.")
  }
  remedy <- do.call(substitute, list(candidates[[best]], list(z = auxiliary$expression)))
  paste0("Use `", deparse1(remedy), "` instead (skewness ", round(left[best], 1L), ").")
}

#' Transformations of `z` that pull in its long tail, the usual one first
#' @param range Numeric vector: the smallest and the largest value.
#' @inheritParams skew_remedy
#' @noRd
mending_calls <- function(range, skewness) {
  if (skewness > 0 && range[1L] > 0) {
    return(list(quote(log(z)), quote(sqrt(z)), quote(I(-1 / z))))
  }
  if (skewness > 0 && range[1L] == 0) {
    return(list(quote(log(z + 1)), quote(sqrt(z))))
  }
  if (skewness > 0) {
    shift <- ceiling(-range[1L])
    return(list(bquote(log(z + .(shift + 1))), bquote(sqrt(z + .(shift)))))
  }
  top <- ceiling(range[2L])
  c(if (range[2L] < 0) quote(log(-z)), bquote(sqrt(.(top) - z)), bquote(log(.(top + 1) - z)))
}
