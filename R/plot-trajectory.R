#' Plot a fit's mean trajectory against the observed means
#'
#' The line is the fitted mean of everyone under follow-up, whether or not their outcome was seen.
#' The points are the means of the outcomes that were seen. Where those who leave differ from those
#' who stay the two should part: the gap is the model's correction, not a lack of fit.
#'
#' With irregular times, both are means over the rows in ten bins of time. A discrete outcome's
#' mixed model is averaged over the subject effects, and an ordinal outcome counts as the number
#' of its category.
#'
#' @param x A fit.
#' @param by The name of a covariate, constant within subjects, whose groups get a line each, or
#'   `FALSE` for one line. By default, one with up to six values, if the formula has one.
#' @param ... Not used.
#' @return A ggplot.
#' @examples
#' plot(joint_fit(fcsrt ~ year + (1 | id), dementia, auxiliary = ~cdr))
#' @export
plot.auxlong_fit <- function(x, by = NULL, ...) {
  means <- fitted_trajectory(x, by)
  group <- attr(means, "by")
  ggplot2::ggplot(means, plot_aes(x = "time", colour = "group")) +
    ggplot2::geom_line(plot_aes(y = "fitted", linetype = "group"), linewidth = 0.8) +
    ggplot2::geom_point(plot_aes(y = "observed", shape = "group", size = "seen"), na.rm = TRUE) +
    ggplot2::scale_size(limits = c(0, NA), range = c(1, 3), guide = "none") +
    shape_scale(means$group) +
    time_axis(x$panel) +
    ggplot2::labs(
      y = mean_label(x$panel$outcome), colour = group, linetype = group, shape = group,
      caption = paste0(trajectory_caption, "\nLarger points stand for more outcomes.")
    ) +
    plot_theme() +
    ggplot2::theme(
      legend.key.width = ggplot2::unit(2.5, "lines"),
      legend.position = if (is.null(group)) "none" else "bottom"
    )
}

trajectory_caption <- "Lines: the fitted mean of everyone. Points: the mean of those who were seen."

#' The fitted and the observed mean over time
#' @param fit An "auxlong_fit".
#' @param by As in `plot.auxlong_fit()`.
#' @return A data frame: `time`, `group`, `fitted`, `observed` and the number `seen`, with the
#'   attribute `by`.
#' @noRd
fitted_trajectory <- function(fit, by = NULL) {
  panel <- require_time(fit$panel, "draw a trajectory")
  # A row that was left out for its covariate can be drawn as a missed visit: nothing is inferred.
  panel$accounting$hidden <- NULL
  panel <- complete_panel(panel, require_covariates = FALSE)
  if (is.null(by)) by <- default_group(panel)
  if (isFALSE(by)) by <- NULL
  if (!is.null(by)) check_choice(by, "by", setdiff(names(panel$data), panel$id_name))
  group <- row_groups(panel, by)
  bin <- panel$visit
  if (is.null(bin)) bin <- findInterval(panel$time, quantile(panel$time, 1:9 / 10, names = FALSE))
  first_category <- panel$outcome$family == "ordinal"
  values <- cbind(
    time = panel$time, group = as.integer(group),
    fitted = population_mean(fit, panel$outcome) + first_category,
    observed = panel$outcome$values + first_category
  )
  cell <- bin * nlevels(group) + as.integer(group)
  counts <- rowsum(1 - is.na(values), cell)
  means <- replace(rowsum(values, cell, na.rm = TRUE) / counts, counts == 0, NA)
  means <- data.frame(means, seen = counts[, "observed"], row.names = NULL)
  means$group <- factor(levels(group)[round(means$group)], levels(group))
  structure(means[!is.na(means$fitted), ], by = by)
}

#' The outcome's mean on each row, over all subjects with that row's covariates
#' @inheritParams fitted_trajectory
#' @param outcome The outcome, with its designs on those rows.
#' @return A numeric vector; ordinal categories count from zero.
#' @noRd
population_mean <- function(fit, outcome) UseMethod("population_mean")

# Right for a Gaussian outcome, and for any population-averaged model.
#' @export
population_mean.default <- function(fit, outcome) {
  if (outcome$family == "ordinal") abort("This fit has no cut points, so its mean cannot be drawn.")
  typical_values(outcome, fit$coefficients, "response")
}

#' @export
population_mean.auxlong_mixed <- function(fit, outcome) {
  mean <- predicted_values(fit, 1L, outcome, NULL, "marginal")
  if (is.matrix(mean)) drop(mean %*% (seq_len(ncol(mean)) - 1)) else mean
}

#' The title of an axis that shows a response's mean
#' @param response List from `new_response()`.
#' @noRd
mean_label <- function(response) {
  switch(response$family,
    logit = ,
    probit = paste0("Probability that ", response$name, " is ", response$levels[2L]),
    ordinal = paste("Mean category of", response$name),
    paste("Mean of", response$name)
  )
}
