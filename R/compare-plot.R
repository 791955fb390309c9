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
  table$method <- factor(table$method, x$methods$method, method_labels(x))
  table$scale <- factor(table$scale, unique(table$scale))
  forest_plot(table, x$level)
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
  legend <- ggplot2::guide_legend(nrow = ceiling(length(courses) / 3), keywidth = 2)
  ggplot2::ggplot(curves, plot_aes(x = "time")) +
    ggplot2::geom_line(plot_aes(y = "fitted", colour = "method", linetype = "method"),
      linewidth = 0.7
    ) +
    ggplot2::geom_point(plot_aes(y = "observed"), courses[[1L]],
      shape = 1L, size = 2.2, na.rm = TRUE
    ) +
    (if (!is.null(group)) ggplot2::facet_wrap("group", labeller = label)) +
    time_axis(panel, min(nlevels(curves$group), 3L)) +
    ggplot2::labs(
      y = mean_label(panel$outcome), colour = NULL, linetype = NULL, caption = trajectory_caption
    ) +
    plot_theme() +
    ggplot2::guides(colour = legend, linetype = legend)
}
