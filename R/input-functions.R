# Functions that a term takes as arguments, as in `C(arm, contr.sum)`. A misspelt column can have a
# function's name too, as in `pmin(week, t)`, so the two are told apart by what the term does.

formula_operators <- c("~", "+", "-", "*", "/", ":", "^", "%in%", "(", "|", "||")

#' Is a name passed as a function, by every variable of the formulas that has it?
#' @param name String.
#' @inheritParams find_columns
#' @noRd
is_passed_function <- function(name, formulas, data) {
  passed <- NULL
  for (formula in Filter(is.call, unlist(formulas))) {
    having <- Filter(function(variable) name %in% variables_in(variable), operands_of(formula))
    passed <- c(passed, vapply(having, calls_argument, NA, name, data, environment(formula)))
  }
  length(passed) > 0L && all(passed)
}

#' What the operators of a formula join, as a list
#' @param expression Language object.
#' @noRd
operands_of <- function(expression) {
  if (!called(expression) %in% formula_operators) {
    return(list(expression))
  }
  unlist(lapply(as.list(expression)[-1L], operands_of), recursive = FALSE)
}

#' Does a variable call one of its arguments? It is evaluated only up to that call.
#' @param variable Language object.
#' @param name String: the argument.
#' @param data Data frame.
#' @param env Environment: the formula's.
#' @noRd
calls_argument <- function(variable, name, data, env) {
  scope <- new.env(parent = formula_scope(list(fixed = variable, env = env), names(data)))
  # C() would refuse text, which is not yet a factor, before it came to its contrasts.
  scope$C <- function(object, contr, ...) contr()
  callCC(function(answer) {
    probe <- with_argument(variable, as.name(name), function(...) answer(TRUE))
    try(evaluate_quietly(probe, data, scope), silent = TRUE)
    FALSE
  })
}

#' Replace a symbol wherever it is an argument, but not where it is called, as in `scale(scale)`
#' @param expression Language object.
#' @param symbol Symbol.
#' @param value Function: what takes its place.
#' @noRd
with_argument <- function(expression, symbol, value) {
  if (!is.call(expression)) {
    return(if (identical(expression, symbol)) value else expression)
  }
  as.call(c(expression[[1L]], lapply(as.list(expression)[-1L], with_argument, symbol, value)))
}
