# Printing and plotting what missing_summary() found.

#' @rdname missing_summary
#' @param x,object A result of `missing_summary()`.
#' @param patterns The number of patterns to show.
#' @param ... Not used.
#' @export
print.auxlong_missing <- function(x, patterns = 8L, ...) {
  check_number(patterns, "patterns", 1, whole = TRUE)
  say("Missing outcomes")
  print_panel(x$panel, cohort = "none")
  print_patterns(x$patterns, patterns)
  print_missing_visits(x)
  if (!is.null(x$differences)) print_differences(x$differences)
  invisible(x)
}

#' @rdname missing_summary
#' @export
summary.auxlong_missing <- function(object, ...) {
  structure(object, class = c("summary.auxlong_missing", "auxlong_missing"))
}

#' @export
print.summary.auxlong_missing <- function(x, patterns = 30L, ...) {
  print.auxlong_missing(x, patterns)
  if (!is.null(x$auxiliaries)) {
    cat("\nBy visit:\n")
    print(x$auxiliaries[names(x$auxiliaries) != "time"], digits = 3L, row.names = FALSE)
  }
  invisible(x)
}

#' @rdname missing_summary
#' @export
tidy.auxlong_missing <- function(x, ...) x$visits

#' Counts with their percentages: "59 (25%)"
#' @param count,total Numeric vectors.
#' @noRd
with_percent <- function(count, total) {
  percent <- paste0(" (", formatC(100 * count / total, format = "f", digits = 0L), "%)")
  paste0(formatC(count, format = "d", big.mark = ","), replace(percent, total == 0, ""))
}

#' @param table Data frame: the `patterns` of a result.
#' @param most Integer: the number to show.
#' @noRd
print_patterns <- function(table, most) {
  total <- sum(table$subjects)
  kinds <- tapply(table$subjects, factor(table$kind, unique(table$kind)), sum)
  cat("\n")
  say("Subjects: ", paste(names(kinds), with_percent(kinds, total), collapse = ", "), ".")
  say("Patterns (o seen, . missing):")
  shown <- utils::head(table, most)
  pattern <- sub("^(.{49}).{2,}$", "\\1>", shown$pattern)
  counts <- format(with_percent(shown$subjects, total), justify = "right")
  writeLines(paste(" ", format(pattern), "", counts, "", shown$kind))
  if (nrow(table) > most) {
    rest <- counted(total - sum(shown$subjects), "subject")
    writeLines(paste0("  and ", rest, " in ", counted(nrow(table) - most, "other pattern")))
  }
}

#' @param x An "auxlong_missing".
#' @noRd
print_missing_visits <- function(x) {
  visits <- x$visits
  cat("\n")
  say("Missing outcomes by ", quoted(c(x$panel$time_name, x$by)), ":")
  shown <- matrix(with_percent(visits$missing, visits$expected), nlevels(visits$visit))
  dimnames(shown) <- list(paste(" ", levels(visits$visit)), levels(visits$group))
  print(shown, quote = FALSE, right = TRUE)
}

#' @param table Data frame: the `differences` of a result.
#' @noRd
print_differences <- function(table) {
  cat("\n")
  say("Auxiliaries among those seen at the visit before, as mean or share (n):")
  number <- function(values) ifelse(is.na(values), "-", formatC(values, digits = 3L, format = "fg"))
  shown <- cbind(
    Measured = tolower(table$measured),
    Stay = paste0(number(table$mean_stay), " (", table$n_stay, ")"),
    Leave = paste0(number(table$mean_leave), " (", table$n_leave, ")"),
    "Std. difference" = ifelse(is.na(table$difference), "-", sprintf("%.2f", table$difference))
  )
  rownames(shown) <- paste(" ", table$auxiliary)
  print(shown, quote = FALSE, right = TRUE)
}

#' @rdname missing_summary
#' @param type `"dropout"`: the share of outcomes missing, by visit and group. `"patterns"`: the
#'   commonest patterns. `"auxiliary"`: each auxiliary among those who stay and those who leave,
#'   with 95% intervals.
#' @export
plot.auxlong_missing <- function(x, type = c("dropout", "patterns", "auxiliary"), patterns = 12L,
                                 ...) {
  switch(check_choice(type, "type", c("dropout", "patterns", "auxiliary")),
    dropout = plot_missing_visits(x),
    patterns = plot_patterns(x, check_number(patterns, "patterns", 1, whole = TRUE)),
    auxiliary = plot_stay_and_leave(x)
  )
}

#' @inheritParams print_missing_visits
#' @noRd
plot_missing_visits <- function(x) {
  visits <- x$visits[x$visits$expected > 0L, ]
  kinds <- c(missing = "Missing", dropped_out = "Dropped out")
  if (identical(visits$missing, visits$dropped_out)) kinds <- kinds[1L]
  shares <- do.call(rbind, lapply(names(kinds), function(kind) {
    percent <- 100 * visits[[kind]] / visits$expected
    cbind(visits, kind = factor(kinds[[kind]], kinds), percent = percent)
  }))
  ggplot2::ggplot(shares, plot_aes(x = "time", y = "percent", colour = "group")) +
    ggplot2::geom_line(plot_aes(linetype = "kind")) +
    ggplot2::geom_point(plot_aes(shape = "group"), shares[shares$kind == "Missing", ], size = 2) +
    shape_scale(shares$group) +
    time_axis(x$panel) +
    ggplot2::expand_limits(y = 0) +
    ggplot2::labs(
      y = paste0("Missing ", x$panel$outcome$name, " (%)"), colour = x$by, shape = x$by,
      linetype = NULL
    ) +
    plot_theme() +
    (if (is.null(x$by)) ggplot2::guides(colour = "none", shape = "none")) +
    (if (length(kinds) == 1L) ggplot2::guides(linetype = "none"))
}

#' @inheritParams print_missing_visits
#' @param most Integer: the number of patterns to show.
#' @noRd
plot_patterns <- function(x, most) {
  shown <- utils::head(x$patterns, most)
  marks <- strsplit(shown$pattern, "", fixed = TRUE)
  tiles <- as_table(list(
    rank = rep(seq_along(marks), lengths(marks)), visit = sequence(lengths(marks)),
    outcome = factor(unlist(marks), c("o", "."), c("Seen", "Missing"))
  ))
  tiles <- tiles[!is.na(tiles$outcome), ]
  fills <- c(Seen = plot_colours[1L], Missing = "grey85")
  blank <- ggplot2::element_blank()
  ggplot2::ggplot(tiles, plot_aes(x = "visit", y = "rank", fill = "outcome")) +
    ggplot2::geom_tile(width = 0.94, height = 0.88) +
    pattern_axes(x, shown) +
    ggplot2::scale_fill_manual(x$panel$outcome$name, values = fills) +
    plot_theme(scales = FALSE) +
    ggplot2::theme(panel.grid.major = blank, panel.border = blank)
}

#' The axes and the caption of the plot of patterns
#' @inheritParams print_missing_visits
#' @param shown Data frame: the rows of `x$patterns` that are drawn.
#' @noRd
pattern_axes <- function(x, shown) {
  scheduled <- !is.null(x$panel$schedule)
  labels <- if (scheduled) levels(x$visits$visit) else seq_len(max(nchar(shown$pattern)))
  total <- sum(x$patterns$subjects)
  rarer <- nrow(x$patterns) - nrow(shown)
  margin <- ggplot2::expansion(add = 0.05)
  list(
    ggplot2::scale_x_continuous(
      if (scheduled) x$panel$time_name else "Visit number", seq_along(labels),
      labels = labels, guide = label_guide(as.character(labels), length(labels)), expand = margin
    ),
    ggplot2::scale_y_reverse(
      "Subjects", seq_len(nrow(shown)),
      labels = with_percent(shown$subjects, total), expand = margin
    ),
    ggplot2::labs(caption = if (rarer > 0L) {
      rest <- counted(total - sum(shown$subjects), "subject")
      paste0("Not shown: ", rest, " in ", counted(rarer, "rarer pattern"), ".")
    })
  )
}

#' @inheritParams print_missing_visits
#' @noRd
plot_stay_and_leave <- function(x) {
  cells <- x$auxiliaries
  if (is.null(cells)) {
    abort("There is nothing to compare: give `auxiliary`, seen after an observed outcome.")
  }
  share <- !cells$auxiliary %in% names(x$panel$auxiliaries)
  cells[c("low", "high")] <- mean_limits(cells, share)
  cells$measured <- factor(cells$measured, rev(levels(cells$measured)))
  span <- diff(range(cells$time))
  dodge <- ggplot2::position_dodge(if (span > 0) 0.04 * span else 0.3)
  layout <- if (span > 0) {
    list(ggplot2::facet_grid(auxiliary ~ measured, scales = "free_y"), time_axis(x$panel, 2L))
  } else {
    visits <- ggplot2::scale_x_discrete(NULL, labels = function(labels) broken_titles(labels, 8L))
    list(plot_panels("auxiliary", "free_y"), visits)
  }
  mapping <- plot_aes(
    x = if (span > 0) "time" else "measured", y = "mean", colour = "status", shape = "status",
    group = "status"
  )
  ggplot2::ggplot(cells, mapping) +
    ggplot2::geom_line(position = dodge, alpha = 0.5) +
    ggplot2::geom_linerange(plot_aes(ymin = "low", ymax = "high"), position = dodge, na.rm = TRUE) +
    ggplot2::geom_point(position = dodge, size = 2) +
    layout +
    ggplot2::labs(y = mean_title(share), colour = NULL, shape = NULL) +
    plot_theme()
}

#' The title of an axis that shows the limits of [mean_limits()]
#' @inheritParams mean_limits
#' @noRd
mean_title <- function(share) {
  paste(if (all(share)) "Share" else if (any(share)) "Mean or share" else "Mean", "(95% interval)")
}

#' 95% limits: Student's for a mean of at least three values, Wilson's for a share
#' @param cells Data frame with `n`, `mean` and `sd`.
#' @param share Logical vector: which rows are shares.
#' @noRd
mean_limits <- function(cells, share) {
  n <- cells$n
  centre <- cells$mean
  margin <- ifelse(n > 2L, qt(0.975, pmax(n - 1, 1)) * cells$sd / sqrt(n), NA)
  pull <- qnorm(0.975)^2 / n[share]
  margin[share] <- sqrt(pull * centre[share] * (1 - centre[share]) + pull^2 / 4) / (1 + pull)
  centre[share] <- (centre[share] + pull / 2) / (1 + pull)
  list(centre - margin, centre + margin)
}
