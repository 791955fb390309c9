#' Check whether a mixed or joint model can be trusted
#'
#' A misspecified joint model can be worse than none. This looks for the known ways in which one
#' fails, and says what to do about each.
#'
#' @section The checks:
#' 1. *Normality* of the residuals and of the subject effects. A variable is flagged if its
#'    skewness is beyond 0.5 or its excess kurtosis beyond 3, and by more than chance explains.
#'    Discrete responses have randomised quantile residuals, flagged only where counts are
#'    overdispersed. Their effects are drawn but not judged: few discrete values cannot give
#'    estimates that look normal.
#' 2. *A skewed auxiliary* that is modelled as Gaussian, with the transformation that mends it.
#' 3. *The association*, observed and fitted: the standardised coefficient of the latest auxiliary
#'    in a regression of the outcome on it, the covariates and the subject's history. Dropout that
#'    depends on these hardly distorts that coefficient, as it would a plain correlation. The
#'    fitted value and its range come from data simulated from the fit, with the same values
#'    missing.
#' 4. *A likelihood-ratio test* against the next richer structure that the design identifies:
#'    `"shared"` against `"correlated"` and `"full"`, `"correlated"` against `"full"`, and
#'    otherwise against a random slope, an unstructured covariance or a random curvature. A richer
#'    model with over four quadrature dimensions is not tried. It is flagged at p < 0.01, and the
#'    printout says how far the richer model moves the coefficients.
#'
#' No check can show that dropout is explained by the auxiliaries; for that, see [tipping_point()].
#' The simulation and the quantile residuals use R's random stream.
#'
#' @param fit A result of [mixed_fit()] or [joint_fit()].
#' @param replicates The number of simulated data sets: 200, or down to 20 for large data.
#' @param x,object A result of `check_fit()`.
#' @param ... Not used.
#' @return An object of class `auxlong_check`: a list with the data frames `normality`,
#'   `association` and `richer`, and the sentences `skew` and `problems`. `tidy()` gives a row for
#'   each check, and `plot()` a ggplot of what was observed against what the model expects.
#' @examples
#' set.seed(1)
#' d <- simulate_dropout(300)
#' checked <- check_fit(joint_fit(y ~ time + (1 | id), d, ~z, association = "correlated"))
#' checked
#' plot(checked)
#' @export
check_fit <- function(fit, replicates = NULL) {
  if (!has_likelihood(fit)) abort("`fit` must be a result of `mixed_fit()` or `joint_fit()`.")
  if (!fit$converged) abort("`fit` did not converge, so there is nothing to check.")
  if (is.null(replicates)) replicates <- max(20, min(200, 2e6 %/% length(fit$panel$subject)))
  check_number(replicates, "replicates", 20, 1e5, whole = TRUE)
  samples <- normal_samples(fit)
  checked <- list(
    normality = normality_table(samples), quantiles = lapply(samples, normal_quantiles),
    skew = describe_skew(fit$panel), association = association_table(fit, replicates),
    richer = richer_tests(fit), accounting = describe_rows(fit$panel), format_version = 1L
  )
  checked$problems <- check_problems(checked)
  structure(checked, class = "auxlong_check")
}

#' What the checks found, each with its remedy
#' @param checked List: the checks.
#' @noRd
check_problems <- function(checked) {
  shapes <- checked$normality[checked$normality$flagged, ]
  shapes <- vapply(split(shapes$variable, shapes$verdict), paste, "", collapse = " and ")
  richer <- checked$richer[checked$richer$flagged, ]
  missed <- unique(checked$association$auxiliary[checked$association$flagged])
  c(
    checked$skew,
    paste0(shapes, " are ", names(shapes), ".", recycle0 = TRUE),
    if (length(missed)) {
      paste0(
        "The model misses the association with ", quoted(missed), ", on which the correction ",
        "rests. Use a richer association or `mi_auxiliary()`."
      )
    },
    paste0(
      "The model with ", richer$model, " fits better, and moves the coefficients by up to ",
      signif(richer$shift, 2L), " standard errors. Prefer it.",
      recycle0 = TRUE
    )
  )
}

#' @rdname check_fit
#' @export
print.auxlong_check <- function(x, ...) {
  show <- function(heading, table, hidden) {
    cat(heading, ":\n", sep = "")
    table[[" "]] <- ifelse(table$flagged, "<-", "")
    print(table[setdiff(names(table), c("flagged", hidden))], digits = 3L, row.names = FALSE)
    cat("\n")
  }
  say(x$accounting, "\n")
  shapes <- x$normality
  shapes[c("skewness", "kurtosis")] <- round(shapes[c("skewness", "kurtosis")], 2L)
  show("Normality (both are 0 for a normal variable)", shapes, "verdict")
  if (nrow(x$association) > 0L) {
    show("Association with the outcome, and the range that the model expects", x$association, NULL)
  }
  if (nrow(x$richer) > 0L) {
    richer <- x$richer
    richer$p.value <- format_p_values(richer$p.value, absent = "NA", alike = TRUE)
    show("Against a richer model (shift: of the coefficients, in standard errors)", richer, NULL)
  } else {
    say("No richer model could be fitted to this design.")
  }
  if (length(x$problems) == 0L) say("These checks found no problem.")
  for (problem in x$problems) say("Problem: ", problem)
  invisible(x)
}

#' @rdname check_fit
#' @export
summary.auxlong_check <- function(object, ...) tidy(object)

#' @rdname check_fit
#' @export
tidy.auxlong_check <- function(x, ...) {
  rows <- function(check, table, term, statistic, p = NA_real_) {
    data.frame(
      check = rep(check, nrow(table)), term = term, statistic = statistic,
      p.value = rep_len(p, nrow(table)), flagged = table$flagged
    )
  }
  association <- x$association
  gap <- (association$observed - association$fitted) / (association$high - association$fitted)
  gap <- gap * qnorm(0.975)
  where <- paste(association$auxiliary, association$visit, sep = ", ")
  rbind(
    rows("skewness", x$normality, x$normality$variable, x$normality$skewness),
    rows("kurtosis", x$normality, x$normality$variable, x$normality$kurtosis),
    rows("association", association, where, gap),
    rows("richer model", x$richer, x$richer$model, x$richer$statistic, x$richer$p.value)
  )
}

#' @rdname check_fit
#' @export
plot.auxlong_check <- function(x, ...) {
  association <- x$association
  points <- rbind(
    do.call(rbind, Map(cbind, panel = names(x$quantiles), x$quantiles)),
    data.frame(
      panel = paste("Association with", association$auxiliary, recycle0 = TRUE),
      expected = association$fitted, observed = association$observed
    )
  )
  points$panel <- factor(points$panel, unique(points$panel))
  ranges <- cbind(utils::tail(points, nrow(association)), association[c("visit", "low", "high")])
  ggplot2::ggplot(points, plot_aes(x = "expected", y = "observed")) +
    ggplot2::geom_abline(colour = plot_grey) +
    ggplot2::geom_linerange(plot_aes(ymin = "low", ymax = "high"), ranges, colour = plot_grey) +
    ggplot2::geom_point(size = 1, colour = plot_colours[1L]) +
    ggplot2::geom_text(
      plot_aes(label = "visit"), ranges,
      size = 2.6, hjust = "inward", vjust = -0.7, check_overlap = TRUE
    ) +
    plot_panels("panel", "free") +
    ggplot2::scale_x_continuous(n.breaks = 4L, expand = ggplot2::expansion(0.08)) +
    ggplot2::scale_y_continuous(expand = ggplot2::expansion(0.1)) +
    ggplot2::labs(
      x = "Expected under the model", y = "Observed",
      caption = if (nrow(association) > 0L) "Grey bars: 95% of data simulated from the fit."
    ) +
    plot_theme()
}
