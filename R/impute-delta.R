# Departures from A-MAR: by how much, and on which rows, imputed outcomes are shifted.

#' What is added to the linear predictor of the outcome on each of the panel's rows
#' @param delta The user's argument.
#' @param subset List from [quoted_subset()], or `NULL`.
#' @param gaps Logical: shift missed visits that are followed by a return too?
#' @param panel List from [complete_panel()].
#' @param data The user's data frame.
#' @return A numeric vector, or `NULL` if nothing is shifted.
#' @noRd
outcome_shift <- function(delta, subset, gaps, panel, data) {
  if (is_no_shift(delta)) {
    return(NULL)
  }
  shifted <- is.na(panel$outcome$values)
  if (!gaps) shifted <- shifted & after_dropout(require_time(panel, "tell dropout from gaps"))
  if (!is.null(subset)) {
    chosen <- row_values(subset$expression, subset$env, "subset", panel, data)
    if (!is.logical(chosen)) abort("`subset` must be TRUE or FALSE, as in `arm == \"drug\"`.")
    shifted <- shifted & known_where(chosen, shifted, "subset", panel)
  }
  if (!any(shifted)) {
    abort(
      "`delta` has nothing to shift: no outcome is missing", if (!gaps) " after dropout",
      if (!is.null(subset)) " in `subset`", ".",
      if (!gaps) " With `gaps = TRUE`, a missed visit before a return is shifted too."
    )
  }
  amounts <- known_where(delta_by_row(delta, panel, data), shifted, "delta", panel)
  replace(as.double(amounts), !shifted, 0)
}

#' Is `delta` absent, or all zeros?
#' @inheritParams outcome_shift
#' @noRd
is_no_shift <- function(delta) {
  is.null(delta) || (is.numeric(delta) && length(delta) > 0L && isTRUE(all(delta == 0)))
}

#' The user's `subset`, ready to be evaluated in the data
#' @param expression Language object: the argument, unevaluated.
#' @param env Environment: the caller's.
#' @noRd
quoted_subset <- function(expression, env) {
  if (!is.null(expression)) list(expression = expression, env = env)
}

#' `delta` on each of the panel's rows
#' @inheritParams outcome_shift
#' @noRd
delta_by_row <- function(delta, panel, data) {
  if (is.numeric(delta) && !is.null(names(delta)) && length(delta) < nrow(data)) {
    return(delta_by_level(delta, panel))
  }
  amounts <- if (is.numeric(delta) || inherits(delta, "formula")) {
    row_values(delta, baseenv(), "delta", panel, data)
  }
  if (!is.numeric(amounts)) {
    abort(
      "`delta` must be a number, numbers named after the arms, or a formula such as ",
      "`~ 2 * (arm == \"drug\")`."
    )
  }
  amounts
}

#' @param delta Numeric vector, named after the levels of one between-subject covariate.
#' @inheritParams outcome_shift
#' @noRd
delta_by_level <- function(delta, panel) {
  check_number(unname(delta), "delta", size = length(delta))
  columns <- .subset(panel$data, baseline_covariates(panel))
  labels <- lapply(Filter(Negate(is.matrix), columns), format_values)
  owners <- Filter(function(values) all(names(delta) %in% values), labels)
  if (length(owners) != 1L || anyDuplicated(names(delta))) {
    abort(
      "The names of `delta` (", quoted(names(delta), mark = "\""), ") must be different levels of ",
      "exactly one between-subject covariate of the formula",
      if (length(owners) > 1L) paste0(", but fit ", quoted(names(owners))),
      ". A formula can say which is meant: `delta = ~ 2 * (arm == \"drug\")`."
    )
  }
  c(unname(delta), 0)[match(owners[[1L]], names(delta), length(delta) + 1L)]
}

#' Evaluate an expression, or the one-sided formula that it gives, on the panel's rows
#' @inheritParams quoted_subset
#' @param name String: the argument's name.
#' @inheritParams outcome_shift
#' @noRd
row_values <- function(expression, env, name, panel, data) {
  columns <- long_table(panel, data, intersect(all.vars(expression), names(data)))
  refuse <- function(problem) {
    abort("`", name, "` cannot be computed: ", conditionMessage(problem), ".")
  }
  values <- tryCatch(eval(expression, columns, env), error = refuse, warning = refuse)
  if (inherits(values, "formula")) {
    if (length(values) != 2L) abort("A formula in `", name, "` must be one-sided.")
    return(row_values(values[[2L]], environment(values), name, panel, data))
  }
  if (!is.atomic(values) || !length(values) %in% c(1L, nrow(columns), nrow(data))) {
    abort("`", name, "` must give one value, or one for each row of `data`.")
  }
  if (length(values) == nrow(data)) {
    return(fill_column(values[panel$row], which(is.na(panel$row)), panel))
  }
  rep_len(values, nrow(columns))[long_rows(panel, data)]
}

#' Fail if an argument has no finite value on a row that needs one
#' @param values Vector over the panel's rows.
#' @param needed Logical vector over them.
#' @inheritParams row_values
#' @noRd
known_where <- function(values, needed, name, panel) {
  at <- which(needed & !is.finite(values))[1L]
  if (!is.na(at)) {
    abort(
      "`", name, "` is ", values[at], " for subject ", id_labels(panel, panel$subject[at]),
      in_row(panel$row[at]), ", whose outcome is imputed. Write it in terms of columns that are ",
      "known at a missed visit."
    )
  }
  values
}

#' The scale on which `delta` is added, for a sentence: "in units of `y`"
#' @param outcome List from [new_response()].
#' @noRd
delta_scale <- function(outcome) {
  switch(outcome$family,
    gaussian = paste0("in units of ", outcome$name),
    poisson = "on the log scale",
    probit = "on the probit scale",
    "on the log odds scale"
  )
}
