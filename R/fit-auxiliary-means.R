# The default means of an auxiliary: the outcome's fixed terms, with time made flexible. A straight
# line forced on a curved auxiliary would bend the outcome's slope, even with nothing missing.

#' Give an auxiliary its default fixed design, unless the user wrote its model
#' @param auxiliary List from `new_response()`.
#' @param panel List from `new_panel()`.
#' @return The auxiliary as `with_design()` gives it, and with its `clock`: see `new_clock()`.
#' @noRd
with_flexible_means <- function(auxiliary, panel) {
  if (!is.null(auxiliary$formula)) {
    return(auxiliary)
  }
  terms <- term_variables(panel$outcome$recipe$fixed$terms)
  clock <- if (!has_mean_per_visit(terms, panel)) new_clock(auxiliary, panel)
  if (!is.null(clock)) {
    panel$data[[clock$name]] <- clock_column(clock, panel$time, panel$visit)
    scales <- time_scales(panel)
    rigid <- without_spanned_terms(terms, scales, clock, panel)
    terms <- c(flexible_terms(terms, clock$name, scales), rigid)
  }
  fixed <- join_calls("+", c(1, lapply(terms, join_calls, operator = ":")))
  model <- list(fixed = fixed, env = panel$outcome$model$env)
  auxiliary <- with_design(auxiliary, model, panel)
  auxiliary$clock <- clock
  auxiliary
}

#' The terms less those in time, if flexible time makes every one of these redundant
#'
#' They would only be found aliased, at more cost. Where one must stay, all do: the others decide
#' how it is coded, and `time:age` has no flexible counterpart if age measures time too.
#' @inheritParams flexible_terms
#' @inheritParams clock_column
#' @inheritParams with_flexible_means
#' @noRd
without_spanned_terms <- function(terms, scales, clock, panel) {
  timed <- are(terms, function(variables) any(are_timed(variables, scales)))
  spanned <- all(vapply(terms[timed], is_spanned_by_clock, NA, terms, panel$time_name))
  too_stiff <- is.null(clock$schedule) && is.factor(panel$data[[panel$time_name]])
  if (spanned && !too_stiff) terms[!timed] else terms
}

#' Is a term time itself, alone or times another term?
#' @param variables List: the term's.
#' @inheritParams has_mean_per_visit
#' @param name String: the time's.
#' @noRd
is_spanned_by_clock <- function(variables, terms, name) {
  others <- variables[!vapply(variables, identical, NA, as.name(name))]
  length(others) < length(variables) && !name %in% all.vars(as.expression(others)) &&
    (length(others) == 0L || any(vapply(terms, identical, NA, others)))
}

#' Is time already as flexible in the outcome's terms as it can be? It is if it has two values or is
#' a factor, is the only covariate that varies, and comes with each term that it multiplies.
#' @param terms List from `term_variables()`.
#' @inheritParams with_flexible_means
#' @noRd
has_mean_per_visit <- function(terms, panel) {
  name <- panel$time_name
  varying <- varying_covariates(panel)
  if (!identical(varying, name) || is.null(panel$schedule)) {
    return(FALSE)
  }
  is_complete <- function(variables) {
    !name %in% all.vars(as.expression(variables)) || is_spanned_by_clock(variables, terms, name)
  }
  (length(panel$schedule) == 2L || is.factor(panel$data[[name]])) &&
    any(vapply(terms, identical, NA, list(as.name(name)))) && all(vapply(terms, is_complete, NA))
}

#' How time enters an auxiliary's means
#' @inheritParams with_flexible_means
#' @return `NULL` where the auxiliary is seen at one time. Otherwise the `name` of the term, and
#'   the `schedule` with its `labels`, or else the spline's `knots`, the outer two included.
#' @noRd
new_clock <- function(auxiliary, panel) {
  if (is.null(panel$time)) {
    varying <- .subset(panel$data, varying_covariates(panel))
    if (any(vapply(varying, is_quantity, NA))) require_time(panel, "model the auxiliary's trend")
    return(NULL)
  }
  times <- if (anyNA(auxiliary$values)) panel$time[!is.na(auxiliary$values)] else panel$time
  if (min(times) == max(times)) {
    return(NULL)
  }
  if (!is.null(panel$schedule)) {
    name <- paste0("factor(", panel$time_name, ")")
    return(list(name = name, schedule = panel$schedule, labels = visit_labels(panel)))
  }
  shares <- seq(0, 1, length.out = spline_df(auxiliary, length(times)) + 1L)
  knots <- unique(quantile(times, shares, names = FALSE))
  list(name = paste0("ns(", panel$time_name, ", ", length(knots) - 1L, ")"), knots = knots)
}

#' A spline's degrees of freedom: the fourth root of the number of values, from two to five. The
#' values in the commonest category do not count.
#' @inheritParams with_flexible_means
#' @param count Integer: the number of values.
#' @noRd
spline_df <- function(auxiliary, count) {
  commonest <- if (length(auxiliary$levels)) max(tabulate(auxiliary$values + 1)) else 0L
  min(5L, max(2L, floor((count - commonest)^0.25)))
}

#' Flexible time as a column of a data frame: a factor of visits, or a spline's basis
#' @param clock List from `new_clock()`.
#' @param time Numeric vector.
#' @param visit Integer vector: each time's place in the schedule, if there is one.
#' @noRd
clock_column <- function(clock, time, visit) {
  if (!is.null(clock$schedule)) {
    return(structure(visit, levels = make.unique(clock$labels), class = "factor"))
  }
  knots <- clock$knots
  outer <- c(1L, length(knots))
  # A natural spline is fixed by its values at the knots; ns() on every row is much slower.
  at_knots <- splines::ns(knots, knots = knots[-outer], Boundary.knots = knots[outer])
  slope <- function(values) stats::splinefun(knots, values, "natural")(knots, deriv = 1L)
  slopes <- apply(at_knots, 2L, slope)
  job <- list(knots = knots, values = at_knots, slopes = slopes, points = as.double(time))
  engine("interpolate", job)
}

#' The columns that measure time: `time`, those that the visit determines, and those that rise
#' with it in every subject, such as years beside days, or age
#' @inheritParams with_flexible_means
#' @noRd
time_scales <- function(panel) {
  others <- setdiff(varying_covariates(panel), panel$time_name)
  if (length(others) == 0L) {
    return(panel$time_name)
  }
  later <- diff(panel$subject) == 0L & diff(panel$time) > 0
  measures_time <- function(column) {
    steps <- if (is_quantity(column)) sign(diff(as.double(column))[later]) else 0
    abs(sum(steps)) == length(steps) ||
      (!is.null(panel$visit) && !is.null(determining_rows(column, panel$visit)))
  }
  c(panel$time_name, others[vapply(.subset(panel$data, others), measures_time, NA)])
}

#' Which of a term's variables are functions of time
#' @param variables List of expressions.
#' @inheritParams flexible_terms
#' @noRd
are_timed <- function(variables, scales) {
  are(variables, function(variable) any(all.vars(variable) %in% scales))
}

#' Flexible time, and its product with whatever time is multiplied by in `terms`
#' @param terms List from `term_variables()`.
#' @param name String: the column of flexible time.
#' @param scales Character vector from `time_scales()`.
#' @noRd
flexible_terms <- function(terms, name, scales) {
  partners <- lapply(terms, function(variables) {
    timed <- are_timed(variables, scales)
    if (any(timed)) variables[!timed] else list()
  })
  lapply(unique(c(list(list()), partners)), function(others) c(list(as.name(name)), others))
}

#' Labels without the backticks that R puts around the name of flexible time
#' @param labels Character vector.
#' @inheritParams clock_column
#' @noRd
without_backticks <- function(labels, clock) {
  name <- clock$name
  if (is.null(name)) labels else gsub(paste0("`", name, "`"), name, labels, fixed = TRUE)
}
