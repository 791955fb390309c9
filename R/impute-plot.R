#' @rdname auxlong_mi
#' @export
plot.auxlong_mi <- function(x, type = c("imputed", "chains"), ...) {
  type <- check_choice(type, "type", c("imputed", "chains"))
  if (type == "imputed") plot_imputed(x) else plot_chains(x)
}

#' Imputed beside observed outcomes: box plots of numbers, or the shares of categories
#' @param fit An "auxlong_mi".
#' @noRd
plot_imputed <- function(fit) {
  panel <- fit$panel
  outcome <- panel$outcome
  seen <- which(!is.na(outcome$values))
  cells <- fit$imputed[[1L]]
  shown <- min(fit$m, 20L, 1 + 1e6 %/% max(length(cells$rows), 1))
  imputed <- cells$values[, seq_len(shown), drop = FALSE]
  values <- data.frame(
    time = time_groups(panel)[c(seen, rep(cells$rows, ncol(imputed)))],
    value = c(outcome$values[seen], imputed),
    kind = factor(rep(1:2, c(length(seen), length(imputed))), 1:2, c("Observed", "Imputed"))
  )
  layers <- if (is.null(outcome$levels)) box_layers else share_layers
  layers(values, outcome) + period_axis(panel$time_name, levels(values$time)) +
    ggplot2::scale_fill_manual(NULL, values = c(Observed = "grey85", Imputed = plot_colours[1L])) +
    plot_theme(scales = FALSE)
}

#' Each row's visit or, with irregular times, its sixth of them, as a factor
#' @param panel List from [new_panel()].
#' @noRd
time_groups <- function(panel) {
  if (is.null(panel$time)) {
    return(factor(rep("All", length(panel$row))))
  }
  periods <- visit_periods(panel)
  factor(periods$index, seq_along(periods$label), periods$label)
}

#' @param values Data frame: `time`, `value` and `kind`.
#' @param outcome List: the panel's.
#' @noRd
box_layers <- function(values, outcome) {
  ggplot2::ggplot(values, plot_aes(x = "time", y = "value", fill = "kind")) +
    ggplot2::geom_boxplot(
      position = ggplot2::position_dodge2(preserve = "single"), width = 0.6, outlier.size = 0.4
    ) +
    ggplot2::labs(y = outcome$name)
}

#' @inheritParams box_layers
#' @noRd
share_layers <- function(values, outcome) {
  labels <- paste(outcome$name, "=", outcome$levels)
  values$value <- factor(values$value, seq_along(labels) - 1L, labels)
  shares <- as.data.frame(proportions(table(values), c("time", "kind")), responseName = "share")
  shown <- !is.na(shares$share) & (length(labels) > 2L | shares$value == labels[2L])
  ggplot2::ggplot(shares[shown, ], plot_aes(x = "time", y = "share", fill = "kind")) +
    ggplot2::geom_col(
      position = ggplot2::position_dodge2(preserve = "single"), width = 0.7, colour = "grey20"
    ) +
    ggplot2::facet_wrap("value") +
    ggplot2::labs(y = "Proportion")
}

#' The chains' mean imputed values by round, for up to twelve variables, the outcome first
#' @inheritParams plot_imputed
#' @noRd
plot_chains <- function(fit) {
  chains <- fit$chains
  if (is.null(chains)) abort("This fit has no chains: it did not need chained equations.")
  table <- chains$table
  shown <- utils::head(order(table$converged, table$response), 12L)
  shown <- shown[order(table$response[shown], table$visit[shown])]
  labels <- chain_labels(fit)[shown]
  lines <- function(values) {
    at <- arrayInd(seq_along(values), c(length(shown), ncol(values), length(values)))
    data.frame(
      variable = factor(labels, labels)[at[, 1L]], round = at[, 2L], chain = at[, 3L],
      mean = c(values)
    )
  }
  single <- lines(chains$traces[shown, , , drop = FALSE])
  overall <- lines(chains$means[shown, , drop = FALSE])
  ggplot2::ggplot(single, plot_aes(x = "round", y = "mean")) +
    ggplot2::geom_line(plot_aes(group = "chain"), colour = plot_grey, alpha = 0.5) +
    ggplot2::geom_line(data = overall, colour = plot_colours[1L], linewidth = 1) +
    plot_panels("variable", "free_y") +
    ggplot2::scale_x_continuous(breaks = function(limits) unique(round(pretty(limits)))) +
    ggplot2::labs(
      x = "Round", y = "Mean imputed value", caption = "Grey: single chains. Blue: the mean of all."
    ) +
    plot_theme()
}
