# What ipw_fit() says and shows of its weights.

# A few subjects dominate a visit whose effective sample size is under this share of its outcomes.
least_effective_share <- 0.7

#' The weights by visit. Their `sum` should be near `planned`; `effective` is Kish's sample size.
#' @param weights Numeric vector over the panel's rows.
#' @param panel List from `complete_panel()`.
#' @noRd
weight_summary <- function(weights, panel) {
  periods <- time_periods(panel, seq_along(weights))
  describe <- function(period) {
    own <- weights[periods$index == period]
    c(length(own), sum(own > 0), sum(own), max(own, 0), sum(own)^2 / max(sum(own^2), 1))
  }
  numbers <- t(vapply(seq_along(periods$label), describe, numeric(5L)))
  colnames(numbers) <- c("planned", "weighted", "sum", "largest", "effective")
  as_table(c(list(visit = periods$label), column_list(numbers)))
}

#' The warning that the weights deserve, or `NULL`
#' @param summary Data frame from `weight_summary()`.
#' @inheritParams weight_summary
#' @noRd
weight_doubt <- function(summary, weights, panel) {
  worst <- summary[which.min(summary$effective / summary$weighted), ]
  advice <- "Intervals may be too short; compare `joint_fit()` or `mi_auxiliary()`."
  if (worst$effective < least_effective_share * worst$weighted) {
    return(paste0(
      "A few subjects dominate the weights: where `", panel$time_name, "` is ", worst$visit, ", ",
      counted(worst$weighted, "outcome"), " count as ", round(worst$effective),
      ", and the largest weight is ", format(worst$largest, digits = 3L), ". ", advice
    ))
  }
  if (mean(weights) < 0.9) {
    paste0(
      "The weights add up to only ", round(100 * mean(weights)), "% of the visits: some had next ",
      "to no chance of being seen, and no observed outcome stands for them. ", advice
    )
  }
}

#' Notes on outcomes that got no weight, and on weights that did nothing
#' @inheritParams weight_summary
#' @noRd
weight_notes <- function(weights, panel) {
  seen <- !is.na(panel$outcome$values)
  unused <- sum(seen & weights == 0)
  c(
    if (all(seen)) "No outcome is missing, so every weight is one.",
    if (unused > 0L) {
      paste0(
        counted(unused, "observed outcome has", "observed outcomes have"), " weight zero: ",
        "seen after a gap that few return from."
      )
    }
  )
}

#' @export
print.auxlong_ipw <- function(x, digits = 4L, level = 0.95, ...) {
  say(
    if (x$doubly_robust) "Doubly robust" else "Plain", " inverse-probability weighting under ",
    if (length(x$panel$auxiliaries)) "A-MAR" else "MAR", ", independence working correlation"
  )
  print_gee_estimates(x, "errors allow for estimating the weights", digits, level)
  weights <- x$weights[x$weights > 0]
  cat("\n")
  say(
    "Weights: ", paste(format(range(weights), digits = 3L, trim = TRUE), collapse = " to "), " on ",
    counted(length(weights), "outcome"), ", an effective sample size of ",
    formatC(round(sum(weights)^2 / sum(weights^2)), format = "d", big.mark = ","), "."
  )
  for (note in x$notes) say("Note: ", note)
  invisible(x)
}

#' Print the weights by visit, and the dropout model
#' @param fit An "auxlong_ipw".
#' @param digits,level Numbers.
#' @noRd
print_weight_details <- function(fit, digits, level) {
  cat("\nWeights by visit:\n")
  print(fit$weight_summary, digits = digits - 1L, row.names = FALSE)
  dropout <- fit$dropout
  if (!is.null(dropout)) {
    table <- coefficient_table(structure(dropout, class = "auxlong_fit"), level = level)
    print_section("Log odds of being missing", table, digits, level)
  }
}

#' @export
plot.auxlong_ipw <- function(x, ...) {
  table <- x$weight_summary
  labels <- paste0(table$visit, "\n", round(table$effective), " / ", table$weighted)
  index <- time_periods(x$panel, seq_along(x$weights))$index
  weights <- data.frame(visit = factor(index, seq_along(labels), labels), weight = x$weights)
  ggplot2::ggplot(weights[x$weights > 0, ], plot_aes(x = "visit", y = "weight")) +
    ggplot2::geom_boxplot(width = 0.5, colour = plot_colours[1L], outlier.alpha = 0.5) +
    ggplot2::scale_y_log10() +
    period_axis(x$panel$time_name, labels) +
    ggplot2::labs(
      y = "Weight (log scale)",
      caption = "Under each visit: effective sample size / outcomes weighted."
    ) +
    plot_theme()
}
