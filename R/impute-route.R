# Which way of imputing is valid for the data.

#' Choose the way of imputing, or check the user's choice
#' @param panel List from [complete_panel()].
#' @param method String: the user's `method`.
#' @param mmrm Logical: is the analysis an MMRM?
#' @return List: `route` ("sequential", "chained", "joint", or "none" if no outcome is missing) and
#'   the `reason`, which completes "because".
#' @noRd
choose_route <- function(panel, method, mmrm) {
  if (!anyNA(panel$outcome$values)) {
    return(list(route = "none"))
  }
  if (method == "joint") {
    return(list(route = "joint"))
  }
  reason <- against_regression(panel, strictly = method != "auto" || mmrm)
  if (!is.null(reason)) {
    if (method != "auto") refuse_method(method, reason, "joint")
    return(list(route = "joint", reason = reason))
  }
  reason <- against_sequence(panel)
  if (is.null(reason)) {
    route <- if (method == "chained") "chained" else "sequential"
    return(list(route = route, reason = if (method != "chained") "dropout is monotone"))
  }
  if (method %in% c("sequential", "propensity")) refuse_method(method, reason, "chained")
  list(route = "chained", reason = reason)
}

#' @param method,instead Strings: the method asked for, and one that is valid.
#' @param reason String that completes "because".
#' @noRd
refuse_method <- function(method, reason, instead) {
  abort(
    "`method = \"", method, "\"` does not apply, because ", reason, ". Use `method = \"", instead,
    "\"`, or leave the choice to the default."
  )
}

#' Why there can be no regression for each visit; `NULL` if there can
#' @inheritParams choose_route
#' @param strictly Logical: object only where it is impossible, not where it is merely poor?
#' @noRd
against_regression <- function(panel, strictly) {
  if (is.null(panel$schedule)) {
    return("the times are irregular")
  }
  present <- tabulate(panel$visit, length(panel$schedule))
  seen <- seen_by_visit(panel$outcome, panel)
  least <- if (strictly) 1 else pmax(3, pmin(30, present / 10))
  thin <- which(seen < least & seen < present)[1L]
  if (!is.na(thin)) {
    paste0(
      "`", panel$outcome$name, "` was seen in ", seen[thin], " of ",
      counted(present[thin], "subject"), " where `", panel$time_name, "` is ",
      visit_labels(panel)[thin]
    )
  }
}

#' Why one pass forward in time will not do; `NULL` if it will
#' @inheritParams choose_route
#' @noRd
against_sequence <- function(panel) {
  gaps <- sum(is.na(panel$outcome$values) & !after_dropout(panel))
  if (gaps > 0L) {
    return(paste(counted(gaps, "missed visit is", "missed visits are"), "followed by a return"))
  }
  if (any(panel$visit[first_rows(panel)] > 1L)) {
    return("some subjects enter after the first visit")
  }
  incomplete <- vapply(panel$auxiliaries, function(auxiliary) {
    series <- auxiliary_series(auxiliary, panel)
    rows <- if (is.null(series$visits)) first_rows(panel) else panel$visit %in% series$visits
    anyNA(series$values[rows])
  }, NA)
  if (any(incomplete)) {
    paste(quoted(names(which(incomplete))), if (sum(incomplete) > 1L) "are" else "is", "incomplete")
  }
}
