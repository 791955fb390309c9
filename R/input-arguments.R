# Checks of scalar arguments. Each returns the value, or fails with the argument's name.

#' @param value What the user passed.
#' @param name String: the argument's name.
#' @noRd
check_flag <- function(value, name) {
  if (!isTRUE(value) && !isFALSE(value)) abort("`", name, "` must be TRUE or FALSE.")
  value
}

#' @param value What the user passed.
#' @param name String: the argument's name.
#' @param lower,upper Numbers: the bounds, which are allowed.
#' @param whole Logical: must it be a whole number?
#' @param size Integer: the length that it must have.
#' @noRd
check_number <- function(value, name, lower = -Inf, upper = Inf, whole = FALSE, size = 1L) {
  valid <- is.numeric(value) && length(value) == size &&
    all(is.finite(value) & value >= lower & value <= upper & (!whole | value == round(value)))
  if (!valid) {
    bound <- function(words, x) if (is.finite(x)) paste0(words, format(x, scientific = FALSE))
    abort(
      "`", name, "` must be ", counted(size, if (whole) "whole number" else "finite number"),
      bound(", at least ", lower), bound(", at most ", upper), "."
    )
  }
  value
}

#' @param level What the user passed: a confidence level.
#' @noRd
check_level <- function(level) check_number(level, "level", 1e-6, 1 - 1e-12)

#' @param nodes What the user passed: a number of quadrature nodes, or `NULL`.
#' @noRd
check_nodes <- function(nodes) {
  if (!is.null(nodes)) check_number(nodes, "nodes", 5, 200, whole = TRUE)
}

#' @param value What the user passed; all of `choices`, the usual default, means the first.
#' @param name String: the argument's name.
#' @param choices Character vector.
#' @noRd
check_choice <- function(value, name, choices) {
  if (identical(value, choices)) {
    return(choices[1L])
  }
  if (!is.character(value) || length(value) != 1L || !value %in% choices) {
    abort("`", name, "` must be one of ", quoted(choices, Inf, "\""), ".")
  }
  value
}
