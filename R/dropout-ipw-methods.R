# How a weighted fit is printed and plotted.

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
    formatC(round(effective_size(weights)), format = "d", big.mark = ","), "."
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
  index <- time_periods(x$panel)$index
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
