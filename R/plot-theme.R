# One look for every figure: black on white, and colours that stay apart for colour-blind readers
# (Okabe and Ito's).

plot_colours <- c(
  "#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000", "#999999"
)

# For reference lines and whatever stands in the background.
plot_grey <- "grey55"

# Groups differ in shape too, so that a figure survives printing in grey.
plot_shapes <- c(16L, 17L, 15L, 18L, 0:14)

#' Colours for some groups
#' @param count Integer: the number of groups.
#' @noRd
plot_palette <- function(count) {
  if (count <= length(plot_colours)) plot_colours[seq_len(count)] else grDevices::hcl.colors(count)
}

#' The theme and the discrete colour and fill scales, to add to a ggplot
#' @param scales Logical: include the scales? Say no if the plot sets its own.
#' @noRd
plot_theme <- function(scales = TRUE) {
  theme <- ggplot2::theme_bw(base_size = 11) + ggplot2::theme(
    panel.grid.minor = ggplot2::element_blank(),
    panel.grid.major = ggplot2::element_line(colour = "grey93"),
    strip.background = ggplot2::element_blank(),
    strip.text = ggplot2::element_text(face = "bold", hjust = 0, vjust = 0),
    strip.text.y = ggplot2::element_text(hjust = 0.5, vjust = 0.5),
    panel.spacing.x = ggplot2::unit(1, "lines"),
    axis.text = ggplot2::element_text(colour = "black"),
    legend.position = "bottom",
    legend.box.spacing = ggplot2::unit(0.2, "lines"),
    plot.margin = ggplot2::margin(5.5, 12, 5.5, 5.5),
    plot.title.position = "plot",
    plot.caption.position = "plot",
    plot.caption = ggplot2::element_text(hjust = 0, colour = "grey30")
  )
  if (!scales) {
    return(list(theme))
  }
  colours <- lapply(seq_len(40L), plot_palette)
  list(
    theme, ggplot2::scale_colour_discrete(type = colours),
    ggplot2::scale_fill_discrete(type = colours)
  )
}

#' `ggplot2::aes()` from the names of columns: `plot_aes(x = "time", colour = "arm")`
#' @param ... Strings, named after aesthetics.
#' @noRd
plot_aes <- function(...) {
  do.call(ggplot2::aes, lapply(list(...), as.name), envir = baseenv())
}

#' A scale that gives each group a shape
#' @param groups Factor.
#' @noRd
shape_scale <- function(groups) {
  ggplot2::scale_shape_manual(values = rep_len(plot_shapes, nlevels(groups)))
}

#' A panel for each value of a column, with long titles broken after a colon or at a space
#' @param column String.
#' @param scales String, as in `ggplot2::facet_wrap()`.
#' @noRd
plot_panels <- function(column, scales) {
  ggplot2::facet_wrap(column, scales = scales, labeller = ggplot2::as_labeller(broken_titles))
}

#' @param titles Character vector.
#' @param width Integer: the characters that fit over a panel.
#' @noRd
broken_titles <- function(titles, width = if (length(titles) > 2L) 20L else 30L) {
  line <- paste0("(?=.{", width + 1L, "})(.{1,", width - 1L, "}:|.{1,", width, "} ) ?")
  gsub(" \n", "\n", gsub(line, "\\1\n", titles, perl = TRUE), fixed = TRUE)
}
