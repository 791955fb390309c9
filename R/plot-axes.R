# Axes of time.

# About this many characters of labels fit side by side under a figure six inches wide.
axis_characters <- 64L

#' The x axis of a panel's time: its visits by name, dates as dates, and otherwise numbers
#' @param panel List from `new_panel()`.
#' @param across Integer: the number of plots side by side.
#' @noRd
time_axis <- function(panel, across = 1L) {
  name <- panel$time_name
  column <- .subset2(panel$data, name)
  if (length(panel$schedule) %in% 2:12 || (is.factor(column) && !is.null(panel$schedule))) {
    labels <- visit_labels(panel)
    slots <- diff(range(panel$schedule)) / min(diff(panel$schedule), Inf) + 1
    return(ggplot2::scale_x_continuous(name, panel$schedule,
      labels = labels, guide = label_guide(labels, across * slots),
      expand = ggplot2::expansion(0.07)
    ))
  }
  if (time_kind(column) != "a date") {
    return(ggplot2::scale_x_continuous(name))
  }
  breaks <- function(days) {
    limits <- .POSIXct(86400 * days, attr(column, "tzone"))
    dates <- pretty(if (inherits(column, "Date")) .Date(days) else limits)
    setNames(as_panel_time(dates, panel, name), attr(dates, "labels"))
  }
  ggplot2::scale_x_continuous(name, breaks, guide = ggplot2::guide_axis(check.overlap = TRUE))
}

#' An axis guide that slants words which would collide, and thins out those that still do
#' @param labels Character vector.
#' @param slots Number: the figure's width over the smallest distance between labels.
#' @noRd
label_guide <- function(labels, slots) {
  longest <- max(nchar(unlist(strsplit(labels, "\n", fixed = TRUE))))
  if (longest > 3L && longest * slots > axis_characters) {
    return(ggplot2::guide_axis(check.overlap = TRUE, angle = 45))
  }
  ggplot2::guide_axis(check.overlap = TRUE)
}

#' An x axis of visits or periods at equal distances, with the ends of a period one above the other
#' @param name String: its title.
#' @param labels Character vector: the levels on the axis.
#' @noRd
period_axis <- function(name, labels) {
  stacked <- function(labels) sub(" to ", "\nto\n", labels, fixed = TRUE)
  guide <- label_guide(stacked(labels), length(labels))
  ggplot2::scale_x_discrete(name, labels = stacked, guide = guide)
}
