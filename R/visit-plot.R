#' Plot trajectories and the timing of visits
#'
#' Draws some subjects' outcomes with each visit marked as scheduled or not, as in Figure 1 of
#' McCulloch, Neuhaus and Olin (2016), and below them when each of these subjects came. The caption
#' summarises how irregular the visits of all subjects are.
#'
#' The subjects shown are evenly spread from the one with the fewest visits to the one with the
#' most, and the lower panel orders them by their mean outcome. The variation of the gaps is the
#' root mean square, over subjects with three or more visits, of the standard deviation of their
#' gaps over their mean: 0 for a fixed schedule, and near 1 for visits at random.
#'
#' @inheritParams visit_test
#' @param formula The analysis model, or just `y ~ time` together with `id`.
#' @param n The number of subjects to show.
#' @return A ggplot. Its attribute `irregularity` is a one-row data frame: the numbers of `subjects`
#'   and `visits`, the share `scheduled`, the quartiles of the visits per subject and of the gaps
#'   between visits, and `gap_variation`.
#' @inherit visit_process references
#' @examples
#' set.seed(1)
#' process <- visit_process(intercept = -3, mean = 0.5, scheduled = c(0, 0.5, 1))
#' visits <- simulate_visits(200, process)
#' figure <- plot_visits(y ~ time + (1 | id), visits, scheduled = "scheduled")
#' figure
#' attr(figure, "irregularity")
#' @export
plot_visits <- function(formula, data, time = NULL, follow_up = NULL, scheduled = NULL, n = 20,
                        family = NULL, id = NULL, times = NULL) {
  check_number(n, "n", 1, whole = TRUE)
  record <- visit_record(formula, data, family, id, time, times, follow_up, scheduled, NULL, NULL)
  drawn <- drawn_visits(record, n)
  irregularity <- visit_irregularity(record)
  points <- if (is.null(scheduled)) plot_aes() else plot_aes(colour = "kind", shape = "kind")
  figure <- ggplot2::ggplot(drawn$visits, plot_aes(x = "time", y = "height", group = "subject")) +
    ggplot2::geom_line(data = drawn$lines, colour = "grey75", linewidth = 0.3) +
    ggplot2::geom_point(points, size = 1.4) +
    ggplot2::facet_wrap("panel", ncol = 1L, scales = "free_y") +
    ggplot2::labs(
      x = record$panel$time_name, y = NULL, colour = NULL, shape = NULL,
      caption = irregularity_caption(irregularity)
    ) +
    plot_theme()
  attr(figure, "irregularity") <- irregularity
  figure
}

#' The `visits` and the `lines` of both panels
#' @inheritParams check_windows
#' @param n Integer: the number of subjects to show.
#' @noRd
drawn_visits <- function(record, n) {
  came <- which(record$count > 0L)
  came <- came[order(record$count[came])]
  chosen <- came[unique(round(seq(length(came), 1L, length.out = min(n, length(came)))))]
  shown <- which(record$subject %in% chosen)
  outcome <- record$panel$outcome$values[record$row[shown]]
  subject <- factor(record$subject[shown], chosen)
  rank <- unname(rank(tapply(outcome, subject, mean), ties.method = "first"))
  titles <- c(record$panel$outcome$name, "Visits, with subjects ranked by their mean outcome")
  layer <- function(panel, subject, time, height) {
    time <- axis_time(time, record$panel)
    data.frame(panel = factor(titles[panel], titles), subject, time, height)
  }
  trajectories <- layer(1L, chosen[subject], record$time[shown], outcome)
  visits <- rbind(trajectories, layer(2L, chosen[subject], record$time[shown], rank[subject]))
  visits$kind <- factor(record$scheduled[shown], c(TRUE, FALSE), c("Scheduled", "Unscheduled"))
  windows <- layer(2L, chosen, c(record$start[chosen], record$end[chosen]), rank)
  joined <- record$count[trajectories$subject] > 1L
  list(visits = visits, lines = rbind(trajectories[joined, ], windows))
}

#' A panel's times as an axis shows them: dates stay dates
#' @param time Numeric vector.
#' @inheritParams scheduled_visits
#' @noRd
axis_time <- function(time, panel) {
  if (time_kind(panel$data[[panel$time_name]]) == "a date") .Date(time) else time
}

#' How irregular a record's visits are, as a one-row data frame
#' @inheritParams check_windows
#' @noRd
visit_irregularity <- function(record) {
  same <- diff(record$subject) == 0L
  gaps <- diff(record$time)[same]
  sums <- rowsum(cbind(rep(1, length(gaps)), gaps, gaps^2), record$subject[-1L][same])
  sums <- sums[sums[, 1L] > 1, , drop = FALSE]
  squared <- (sums[, 1L] * sums[, 3L] / sums[, 2L]^2 - 1) * sums[, 1L] / (sums[, 1L] - 1)
  quartiles <- function(name, values) {
    setNames(as.list(quantile(values, 1:3 / 4)), paste0(name, c("_lower", "_median", "_upper")))
  }
  counts <- record$count[record$count > 0L]
  as_table(c(
    list(subjects = length(counts), visits = sum(counts), scheduled = mean(record$scheduled)),
    quartiles("visits", counts), quartiles("gap", gaps),
    list(gap_variation = if (length(squared)) sqrt(max(mean(squared), 0)) else NA_real_)
  ))
}

#' @param irregularity Data frame from [visit_irregularity()].
#' @noRd
irregularity_caption <- function(irregularity) {
  quartiles <- function(name) {
    values <- signif(unlist(irregularity[paste0(name, c("_median", "_lower", "_upper"))]), 3L)
    paste0(values[1L], " (", values[2L], " to ", values[3L], ")")
  }
  paste0(
    "All ", counted(irregularity$subjects, "subject"), ", median (quartiles): ",
    quartiles("visits"), " visits",
    if (!is.na(irregularity$gap_median)) paste0(", with gaps of ", quartiles("gap")), ".",
    if (!is.na(irregularity$gap_variation)) {
      paste0(
        "\nVariation of a subject's gaps: ", sprintf("%.2f", irregularity$gap_variation),
        " (0 for a fixed schedule, near 1 for visits at random)."
      )
    }
  )
}
