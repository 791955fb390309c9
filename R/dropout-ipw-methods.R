# What ipw_fit() says and shows of its weights.

# A few subjects dominate a visit whose effective sample size is under this share of its outcomes.
least_effective_share <- 0.7

# A visit's weights fall short if they add up to less than this share of the planned outcomes, by
# more than this many standard errors.
least_covered_share <- 0.9
shortfall_errors <- 3

# A covariate with at most this many values makes groups, which matter from this size on.
most_weighted_groups <- 10L
smallest_weighted_group <- 10L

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

#' The warnings that the weights deserve
#' @param summary Data frame from `weight_summary()`.
#' @inheritParams weight_summary
#' @noRd
weight_doubts <- function(summary, weights, panel) {
  visits <- if (is.null(panel$schedule)) {
    time_periods(panel, seq_along(weights))
  } else {
    list(index = panel$visit, label = visit_labels(panel))
  }
  groups <- lapply(setdiff(panel$covariates, panel$time_name), empty_groups, weights, visits, panel)
  c(dominance_doubt(summary, panel), shortfall_doubt(weights, visits, panel), unlist(groups))
}

#' A sentence on the visit that a few subjects dominate most, if any
#' @inheritParams weight_doubts
#' @noRd
dominance_doubt <- function(summary, panel) {
  worst <- summary[which.min(summary$effective / summary$weighted), ]
  if (worst$effective < least_effective_share * worst$weighted) {
    paste0(
      "A few subjects dominate the weights: where `", panel$time_name, "` is ", worst$visit, ", ",
      counted(worst$weighted, "outcome"), " count as ", round(worst$effective),
      ", and the largest weight is ", format(worst$largest, digits = 3L), ". Intervals may be too ",
      "short; compare `joint_fit()` or `mi_auxiliary()`."
    )
  }
}

#' A sentence on the visits whose weights stand for too few of the planned outcomes, if any
#' @inheritParams weight_summary
#' @param visits List: each row's `index`, and each visit's `label`.
#' @noRd
shortfall_doubt <- function(weights, visits, panel) {
  sums <- rowsum(cbind(planned = 1, sum = weights, variance = weights^2 - weights), visits$index)
  share <- sums[, "sum"] / sums[, "planned"]
  beyond_chance <- sums[, "planned"] - sums[, "sum"] > shortfall_errors * sqrt(sums[, "variance"])
  short <- share < least_covered_share & beyond_chance
  if (any(short)) {
    paste0(
      "The weights add up to only ", quoted(paste0(round(100 * share[short]), "%"), mark = ""),
      " of the planned outcomes where `", panel$time_name, "` is ",
      quoted(visits$label[as.integer(rownames(sums))[short]], mark = ""), ". Some had next to no ",
      "chance of being seen, and no observed outcome stands for them: the estimates may be biased."
    )
  }
}

#' A sentence on a covariate's groups that have nobody to weight at a visit where others do, if any
#' @param name String: the covariate.
#' @inheritParams shortfall_doubt
#' @noRd
empty_groups <- function(name, weights, visits, panel) {
  column <- .subset2(panel$data, name)
  values <- if (!is.matrix(column)) unique(column)
  if (!length(values) %in% seq_len(most_weighted_groups)) {
    return(NULL)
  }
  size <- length(visits$label)
  cell <- visits$index + size * (match(column, values) - 1L)
  count <- function(cells) matrix(tabulate(cells, size * length(values)), size)
  weighted <- count(cell[weights > 0])
  empty <- weighted == 0L & count(cell) >= smallest_weighted_group & rowSums(weighted) > 0L
  if (any(empty)) {
    places <- paste0(
      "`", name, "` is ", format_values(values)[col(empty)[empty]], " at `", panel$time_name,
      "` ", visits$label[row(empty)[empty]]
    )
    paste0(
      "Nobody can be weighted where ", quoted(places, 3L, ""), ": every outcome there is missing. ",
      "The estimates extrapolate, and may be biased."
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
