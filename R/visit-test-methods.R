#' @rdname visit_test
#' @param x,object A result of `visit_test()`.
#' @param digits Significant digits.
#' @param ... Not used.
#' @export
print.visit_test <- function(x, digits = 4L, ...) {
  say(x$method)
  for (problem in x$problems) say("WARNING: ", problem)
  for (line in c(paste("Model:", x$data.name), x$description)) say(line)
  table <- x$components
  shown <- cbind(
    z = ifelse(is.na(table$z), "", sprintf("%.2f", table$z)),
    Statistic = sprintf("%.2f", table$statistic), df = table$df,
    `p-value` = format_p_values(table$p.value, absent = "NA")
  )
  rownames(shown) <- table$term
  cat("\nDependence of the visits on:\n")
  print(shown, quote = FALSE, right = TRUE)
  if (!is.null(x$trend)) print_section("The paper's check, per unit of time", x$trend, digits)
  cat("\n")
  say(visit_verdict(x))
  invisible(x)
}

#' What follows from a test, in plain words
#' @param test A "visit_test".
#' @noRd
visit_verdict <- function(test) {
  if (test$p.value >= 0.05) {
    return(paste(
      "There is no clear sign that visits depend on the subject effects. That does not prove that",
      "they do not."
    ))
  }
  current <- test$components[2L, ]
  side <- if (current$z > 0) "higher" else "lower"
  paste(
    "Visits depend on the subject effects.",
    if (current$p.value < 0.05) paste("Those whose outcomes run", side, "come more often."),
    "A model that ignores this may be biased: `visit_bias()` says where, and `visit_fit()`",
    "corrects it."
  )
}

#' @rdname visit_test
#' @export
summary.visit_test <- function(object, ...) object

#' @rdname visit_test
#' @export
tidy.visit_test <- function(x, ...) {
  trend <- if (!is.null(x$trend)) {
    z <- x$trend$statistic
    data.frame(term = x$trend$term, z = z, statistic = z^2, df = 1, p.value = x$trend$p.value)
  }
  rbind(x$components, trend)
}

#' @rdname visit_test
#' @export
plot.visit_test <- function(x, ...) {
  table <- tidy(x)
  table <- table[!is.na(table$z), ]
  table$term <- factor(table$term, rev(table$term))
  table$zero <- 0
  ggplot2::ggplot(table, plot_aes(x = "z", y = "term")) +
    ggplot2::geom_vline(xintercept = qnorm(c(0.025, 0.975)), linetype = 2, colour = plot_grey) +
    ggplot2::geom_vline(xintercept = 0, colour = plot_grey) +
    ggplot2::geom_segment(plot_aes(xend = "zero", yend = "term"), colour = plot_colours[1L]) +
    ggplot2::geom_point(colour = plot_colours[1L], size = 2.5) +
    ggplot2::labs(x = "z statistic (dashed: the 5% level)", y = "Dependence of the visits on") +
    plot_theme()
}
