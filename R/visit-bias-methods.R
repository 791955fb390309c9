#' @rdname visit_bias
#' @param x A result of `visit_bias()`.
#' @param digits Significant digits.
#' @param ... Not used.
#' @export
print.visit_bias <- function(x, digits = 3L, ...) {
  about <- attr(x, "about")
  if (is.null(about) || !all(c("term", "bias", "mc_error", "exposed") %in% names(x))) {
    return(NextMethod())
  }
  simulated <- any(x$mc_error > 0)
  estimator <- if (about$estimator == "mixed") "the mixed model" else "the marginal estimator"
  say(
    "Limit of ", estimator, " under informative visits, by ",
    if (simulated) "simulation" else "numerical integration"
  )
  print(about$process)
  if (about$calibrated) say("The intercept gives the fit's number of visits per subject.")
  if (!is.na(about$ratio)) {
    say("Ratio of visit rates between the quartiles: ", signif(about$ratio, 3L))
  }
  table <- as.data.frame(x)[simulated | names(x) != "mc_error"]
  numbers <- vapply(table, is.double, NA)
  table[numbers] <- lapply(table[numbers], function(column) {
    ifelse(abs(column) < 1e-9 * max(abs(x$limit)), 0, column)
  })
  writeLines("")
  print(table, digits = digits, row.names = FALSE)
  writeLines("")
  for (note in bias_notes(about)) say(note)
  invisible(x)
}

#' How to read a table of biases
#' @param about List: the attribute of a "visit_bias".
#' @noRd
bias_notes <- function(about) {
  marginal <- about$estimator == "marginal"
  c(
    paste(
      "The subject effects bend `exposed` terms directly. That does not make the others safe: the",
      "closed form holds only for the marginal estimator under the log link. Read `bias`."
    ),
    if (marginal) "This is least squares or independence GEE; see also `estimator = \"mixed\"`.",
    if (marginal && about$family != "gaussian") "`truth` is the population-averaged coefficient.",
    if (length(about$omitted) && bends_the_trend(about$process)) {
      paste0(
        "The visits also bring in a spurious ", quoted(about$omitted), ", which falls on the ",
        "model's terms; `spurious = TRUE` shows it apart."
      )
    }
  )
}

#' @rdname visit_bias
#' @export
tidy.visit_bias <- function(x, ...) attr(x, "about")$range

#' @rdname visit_bias
#' @export
plot.visit_bias <- function(x, ...) {
  range <- tidy(x)
  by_ratio <- !anyNA(range$ratio) && any(range$ratio != 1)
  range$scale <- if (by_ratio) range$ratio else range$strength
  range$term <- factor(range$term, unique(range$term))
  range[c("low", "high")] <- range$bias + outer(range$mc_error, c(-2, 2))
  label <- if (attr(x, "about")$estimator == "mixed") "Mixed model" else "Marginal estimator"
  lines <- na.omit(data.frame(
    term = range$term, scale = range$scale, bias = c(range$bias, range$closed_form - range$truth),
    source = gl(2L, nrow(range), labels = c(label, "Closed form"))
  ))
  ggplot2::ggplot(range, plot_aes(x = "scale", y = "bias")) +
    ggplot2::geom_hline(yintercept = 0, colour = plot_grey) +
    ggplot2::geom_ribbon(plot_aes(ymin = "low", ymax = "high"), alpha = 0.15) +
    ggplot2::geom_line(plot_aes(colour = "source", linetype = "source"), lines) +
    ggplot2::geom_point(colour = plot_colours[1L]) +
    plot_panels("term", "free_y") +
    (if (by_ratio) ggplot2::scale_x_log10()) +
    ggplot2::labs(
      x = if (by_ratio) "Ratio of visit rates between the quartiles" else "Multiple of the process",
      y = "Bias", colour = NULL, linetype = NULL
    ) +
    plot_theme()
}
