#' @rdname compare_methods
#' @export
plot.auxlong_comparison <- function(x, type = c("forest", "trajectories"), terms = NULL, by = NULL,
                                    ...) {
  type <- check_choice(type, "type", c("forest", "trajectories"))
  if (type == "forest") plot_forest(x, terms) else plot_trajectories(x, by)
}

#' Each method's estimate and interval, with a panel for each term
#' @inheritParams compare_methods
#' @noRd
plot_forest <- function(x, terms) {
  table <- x$table[x$table$term %in% shown_terms(x, terms), ]
  table$term <- factor(table$term, unique(table$term))
  table$method <- factor(table$method, rev(x$methods$method), rev(method_labels(x)))
  blocks <- length(unique(table$scale)) > 1L
  table$scale <- factor(table$scale, unique(table$scale))
  forest <- ggplot2::ggplot(table, plot_aes(x = "estimate", y = "method")) +
    ggplot2::geom_vline(
      data = table[!duplicated(table[c("term", "scale")]), ], plot_aes(xintercept = "estimate"),
      colour = plot_grey, linetype = "dotted"
    ) +
    ggplot2::geom_pointrange(plot_aes(xmin = "conf.low", xmax = "conf.high"),
      colour = plot_colours[1L]
    ) +
    ggplot2::scale_x_continuous(n.breaks = 4L) +
    ggplot2::labs(
      x = paste0("Estimate, with ", 100 * x$level, "% interval"), y = NULL,
      caption = paste0("Dotted line: the first estimate", if (blocks) " of each block", ".")
    ) +
    plot_theme()
  if (blocks) {
    return(forest + ggplot2::facet_grid(scale ~ term, scales = "free", space = "free_y"))
  }
  forest + ggplot2::facet_wrap("term", scales = "free_x")
}

#' Each method's fitted mean of everyone over time, beside the mean of those who were seen
#' @inheritParams compare_methods
#' @noRd
plot_trajectories <- function(x, by) {
  if (!all(vapply(x$fits, inherits, NA, "auxlong_fit"))) {
    abort("Trajectories can be drawn only for the fits of this package.")
  }
  courses <- lapply(x$fits, fitted_trajectory, by)
  curves <- do.call(rbind, Map(cbind, courses, method = names(courses)))
  curves$method <- factor(curves$method, names(courses), method_labels(x))
  panel <- x$fits[[1L]]$panel
  group <- attr(courses[[1L]], "by")
  label <- ggplot2::as_labeller(function(level) paste(group, "=", level))
  ggplot2::ggplot(curves, plot_aes(x = "time")) +
    ggplot2::geom_line(plot_aes(y = "fitted", colour = "method", linetype = "method"),
      linewidth = 0.7
    ) +
    ggplot2::geom_point(plot_aes(y = "observed"), courses[[1L]],
      shape = 1L, size = 2.2, na.rm = TRUE
    ) +
    (if (!is.null(group)) ggplot2::facet_wrap("group", labeller = label)) +
    schedule_axis(panel) +
    ggplot2::labs(
      x = panel$time_name, y = mean_label(panel$outcome), colour = NULL, linetype = NULL,
      caption = "Lines: the fitted mean of everyone. Circles: the mean of those who were seen."
    ) +
    plot_theme()
}
