#' How far from A-MAR the conclusion holds
#'
#' That outcomes are missing at random given the auxiliaries cannot be tested. `tipping_point()`
#' supposes instead that the missing outcomes were worse, or better, than imputed by an amount
#' `delta`, repeats the analysis over a range of it, and finds where the confidence interval begins
#' or ceases to include zero. Whether so large a `delta` is plausible is for subject knowledge.
#'
#' Every `delta` uses the fit's own random numbers, so the curve is smooth, and at zero it is the
#' fit. Between two values with different conclusions the tipping point is found by root finding.
#' It has the Monte Carlo error of the fit; a larger `m` there reduces it. If the fit has a `delta`
#' of its own, the scan adds to it, so one arm's shift can be fixed and the other's scanned.
#'
#' @param fit A result of [mi_auxiliary()].
#' @param term The name of a coefficient. It can be left out if there is one besides the intercept.
#' @param delta The shifts to scan, on the scale of the linear predictor. By default they run over
#'   two standard deviations of a Gaussian outcome either way, or else from -3 to 3 on the log odds
#'   scale and half that on the probit and log scales.
#' @param subset Whose imputed outcomes are shifted: a condition on the data's columns, such as
#'   `arm == "drug"`. By default everybody's.
#' @param contrast Instead of `term`: a named vector of weights on the coefficients.
#' @param level The confidence level.
#' @param gaps,carry As in [mi_auxiliary()]; by default, the fit's. A fit with a `delta` of its own
#'   fixes `carry`.
#' @param x,object A result of `tipping_point()`.
#' @param digits Significant digits.
#' @param ... Not used.
#' @return An object of class `auxlong_tipping`. `tipping_point` is the change of conclusion nearest
#'   to zero (`NA` if the range has none), `changes` lists all, and `table`, which `tidy()` gives,
#'   has the estimate, interval and p-value at each `delta`. `plot()` returns a ggplot.
#' @examples
#' set.seed(1)
#' fit <- mi_auxiliary(fcsrt ~ year + (1 | id), dementia, auxiliary = ~cdr)
#' scan <- tipping_point(fit, "year", delta = seq(-4, 14, by = 2))
#' scan
#' plot(scan)
#' @export
tipping_point <- function(fit, term = NULL, delta = NULL, subset = NULL, contrast = NULL,
                          level = 0.95, gaps = NULL, carry = NULL) {
  check_imputed(fit)
  contrast <- tipping_contrast(fit, term, contrast)
  if (is.null(delta)) delta <- default_deltas(fit$panel$outcome)
  check_number(delta, "delta", size = max(length(delta), 1L))
  delta <- sort(unique(c(0, as.double(delta))))
  if (!is.null(gaps)) fit$imputer$gaps <- check_flag(gaps, "gaps")
  if (!is.null(carry)) fit$imputer$carry <- check_carry(carry, fit$imputer)
  subset <- quoted_subset(substitute(subset), parent.frame())
  direction <- outcome_shift(1, subset, fit$imputer$gaps, fit$panel, fit$data)
  refit <- shifted_fitter(fit, direction)
  row_at <- function(delta) {
    shifted <- refit(delta)
    c(list(delta = delta), pooled_table(shifted, contrast, level), converged = shifted$converged)
  }
  table <- list2DF(do.call(Map, c(list(c), lapply(delta, row_at))))
  if (!all(table$converged)) {
    warn(
      "Some analyses did not converge where `delta` is ",
      quoted(format_values(delta[!table$converged]), mark = ""), ". Do not use those rows."
    )
  }
  changes <- conclusion_changes(table, row_at)
  structure(class = "auxlong_tipping", list(
    table = table, changes = changes, tipping_point = changes[which.min(abs(changes))][1L],
    term = table$term[1L], level = level, m = fit$m, shifted = sum(direction != 0),
    subset = if (is.language(subset$expression)) deparse1(subset$expression),
    scale = delta_scale(fit$panel$outcome), gaps = fit$imputer$gaps, carry = fit$imputer$carry,
    on_top = !is.null(fit$imputer$shift), accounting = describe_rows(fit$panel), format_version = 1L
  ))
}

#' Refuse a `carry` under which the scan would not start from the fit
#' @param carry What the user passed.
#' @param imputer List: the fit's.
#' @noRd
check_carry <- function(carry, imputer) {
  if (check_flag(carry, "carry") != imputer$carry && !is.null(imputer$shift)) {
    abort(
      "The fit has a `delta` of its own, made with `carry = ", imputer$carry, "`, and the scan ",
      "adds to it. Give `carry = ", carry, "` to `mi_auxiliary()` instead."
    )
  }
  carry
}

#' The one quantity that is followed, as a contrast
#' @inheritParams tipping_point
#' @noRd
tipping_contrast <- function(fit, term, contrast) {
  terms <- names(fit$coefficients)
  if (!is.null(contrast)) {
    if (!is.null(term) || nrow(contrast_matrix(contrast, terms)) > 1L) {
      abort("Give one `term` or one `contrast`.")
    }
    return(contrast)
  }
  if (is.null(term)) term <- if (length(terms) > 1L) setdiff(terms, "(Intercept)") else terms
  if (!is.character(term) || length(term) != 1L) {
    abort("`term` must name one coefficient: ", quoted(terms, 20L), ". For a sum, use `contrast`.")
  }
  check_terms(term, terms, "term")
  setNames(1, term)
}

#' @param outcome List: the panel's.
#' @noRd
default_deltas <- function(outcome) {
  reach <- switch(outcome$family,
    gaussian = 2 * sd(outcome$values, na.rm = TRUE),
    probit = ,
    poisson = 1.5,
    3
  )
  pretty(c(-reach, reach), 12L)
}

#' A function of `delta` that gives the fit with its outcomes shifted by `delta * direction`
#'
#' Gaussian outcomes that feed no later ones are simply moved. Others are drawn again, from the
#' same random numbers.
#' @inheritParams tipping_point
#' @param direction Numeric vector over the panel's rows.
#' @noRd
shifted_fitter <- function(fit, direction) {
  check_shift(fit$imputer, fit$panel$outcome, direction)
  own <- if (is.null(fit$imputer$shift)) 0 else fit$imputer$shift
  moved <- fit$panel$outcome$family == "gaussian" && !fit$imputer$carry
  if (!moved) fit$imputer <- with_imputation_job(fit$imputer, fit$panel)
  function(delta) {
    cells <- fit$imputed[[1L]]
    if (moved) {
      cells$values <- cells$values + delta * direction[cells$rows]
    } else {
      fit$imputer$shift <- own + delta * direction
      cells <- draw_imputations(fit$imputer, fit$m)$cells[[1L]]
    }
    analyst <- new_analyst(fit$panel, cells, fit$analysis)
    fit$complete_fit <- analyst$fit
    with_pooled(fit, analyse_imputed(analyst, cells))
  }
}

#' The values of `delta` at which a confidence limit crosses zero, rising
#' @param table Data frame: the scan.
#' @param row_at Function of a `delta` that gives its row, as a list.
#' @noRd
conclusion_changes <- function(table, row_at) {
  roots <- lapply(c("conf.low", "conf.high"), function(limit) {
    values <- replace(table[[limit]], !table$converged, NA)
    vapply(which(diff(values > 0) != 0), function(at) {
      ends <- table$delta[at + 0:1]
      uniroot(function(delta) row_at(delta)[[limit]], ends,
        f.lower = values[at], f.upper = values[at + 1L], tol = 1e-4 * diff(ends)
      )$root
    }, 0)
  })
  sort(unlist(roots))
}

#' @rdname tipping_point
#' @export
print.auxlong_tipping <- function(x, digits = 4L, ...) {
  say("Tipping point analysis of ", x$term)
  say(x$accounting)
  say(
    "delta is added to ", counted(x$shifted, "imputed outcome"), if (!x$gaps) " after dropout",
    if (!is.null(x$subset)) paste0(" in the subset ", x$subset), ", ", x$scale,
    if (x$carry) ", and feeds the later visits", if (x$on_top) ", on top of the fit's own",
    "; ", counted(x$m, "imputation"), ".\n"
  )
  table <- x$table
  marks <- ifelse(table$converged, "", " (not converged)")
  table$term <- paste0("delta = ", format(table$delta), marks)
  print_coefficients(table, digits, x$level)
  cat("\n")
  say(describe_tipping(x))
  invisible(x)
}

#' The finding, in plain words
#' @inheritParams tipping_point
#' @noRd
describe_tipping <- function(x) {
  start <- x$table[x$table$delta == 0, ]
  excludes <- start$conf.low > 0 || start$conf.high < 0
  number <- function(values) format_values(signif(values, 3L))
  others <- setdiff(x$changes, x$tipping_point)
  paste0(
    "At delta = 0 the ", 100 * x$level, "% interval ",
    if (excludes) "excludes" else "includes", " zero. ",
    if (is.na(x$tipping_point)) {
      paste0(
        "That holds for every delta from ", number(min(x$table$delta)), " to ",
        number(max(x$table$delta)), "."
      )
    } else {
      paste0("That changes at delta = ", number(x$tipping_point), ", the tipping point.")
    },
    if (length(others)) paste0(" It changes again at ", quoted(number(others), mark = ""), ".")
  )
}

#' @rdname tipping_point
#' @export
summary.auxlong_tipping <- function(object, ...) object

#' @rdname tipping_point
#' @export
tidy.auxlong_tipping <- function(x, ...) x$table

#' @rdname tipping_point
#' @export
plot.auxlong_tipping <- function(x, ...) {
  ggplot2::ggplot(x$table[x$table$converged, ], plot_aes(x = "delta", y = "estimate")) +
    ggplot2::geom_hline(yintercept = 0, colour = plot_grey) +
    ggplot2::geom_ribbon(plot_aes(ymin = "conf.low", ymax = "conf.high"),
      fill = plot_colours[1L], alpha = 0.18
    ) +
    ggplot2::geom_line(colour = plot_colours[1L]) +
    ggplot2::geom_point(data = x$table[x$table$delta == 0, ], colour = plot_colours[1L], size = 2) +
    ggplot2::geom_vline(xintercept = x$changes, colour = plot_colours[2L], linetype = "dashed") +
    ggplot2::scale_y_continuous(n.breaks = 7L) +
    ggplot2::labs(
      x = paste0("Shift of the imputed outcomes (delta), ", x$scale),
      y = paste0(x$term, "\n(estimate and ", 100 * x$level, "% interval)"),
      caption = sub(". ", ".\n", describe_tipping(x), fixed = TRUE)
    ) +
    plot_theme()
}
