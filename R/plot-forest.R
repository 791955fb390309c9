#' Estimates with their intervals: a row for each method and a panel for each term
#' @param table Data frame: `method` and `term` (factors, in the order to be read), `estimate`,
#'   `conf.low`, `conf.high` and, if some methods estimate something else, their `scale`.
#' @param level Number: the confidence level.
#' @noRd
forest_plot <- function(table, level) {
  first <- table[!duplicated(table[names(table) %in% c("term", "scale")]), ]
  panels <- if (nlevels(table$scale) > 1L) {
    levels(table$scale) <- sub("-", "-\n", levels(table$scale), fixed = TRUE)
    levels(first$scale) <- levels(table$scale)
    titles <- ggplot2::labeller(term = broken_titles)
    ggplot2::facet_grid(scale ~ term, scales = "free", space = "free_y", labeller = titles)
  } else {
    plot_panels("term", "free_x")
  }
  ggplot2::ggplot(table, plot_aes(x = "estimate", y = "method")) +
    ggplot2::geom_vline(
      plot_aes(xintercept = "estimate"), first, colour = plot_grey, linetype = "dashed"
    ) +
    ggplot2::geom_pointrange(
      plot_aes(xmin = "conf.low", xmax = "conf.high"), colour = plot_colours[1L], size = 0.35
    ) +
    ggplot2::scale_x_continuous(n.breaks = 4L, guide = ggplot2::guide_axis(check.overlap = TRUE)) +
    ggplot2::scale_y_discrete(limits = rev) +
    panels +
    ggplot2::labs(
      x = paste0("Estimate, with ", 100 * level, "% interval"), y = NULL,
      caption = "Dashed line: the top estimate of each panel."
    ) +
    plot_theme()
}
