# The variables of a formula: evaluated on the panel, with what they learn from it written in.

# Functions whose value at a row depends on that row alone.
rowwise_functions <- c(
  "(", "+", "-", "*", "/", "^", "<", ">", "<=", ">=", "==", "!=", "&", "|", "!", "I", "offset",
  "log", "log2", "log10", "log1p", "exp", "sqrt", "abs", "pmin", "pmax", "factor", "as.factor"
)

factor_functions <- c("factor", "as.factor", "ordered", "as.ordered")

#' The environment in which a model's terms are evaluated
#'
#' It holds copies of the constants and of the user's own functions, so that a saved fit predicts
#' in a new session, and the splines, so that they need not be attached.
#' @param model List from [parse_model()].
#' @param columns Character vector: the names of the data's columns.
#' @noRd
formula_scope <- function(model, columns) {
  names <- all.names(right_sides(model), unique = TRUE)
  names <- names[!names %in% c(columns, rowwise_functions, ":")]
  if (!length(names)) {
    return(model$env)
  }
  scope <- new.env(parent = model$env)
  for (name in names) {
    value <- get0(name, model$env)
    if (name %in% c("ns", "bs") && is.null(value)) value <- getExportedValue("splines", name)
    if (!is.null(value)) assign(name, value, scope)
  }
  scope
}

#' The names that `model.frame()` gives the variables of `terms`
#' @param terms A `terms` object.
#' @noRd
variable_labels <- function(terms) {
  vapply(as.list(attr(terms, "variables"))[-1L], label_of, "")
}

#' Let functions see columns as the user gave them: text as text, and factors with all their levels
#' @param expression Language object.
#' @param text Character vector from [given_categories()].
#' @param top Logical: is `expression` a list of variables, which stay as they are when bare?
#' @noRd
as_written <- function(expression, text, top = FALSE) {
  # Contrasts are for the levels in use.
  if (called(expression) == "C") attr(text, "factors") <- NULL
  factors <- attr(text, "factors")
  if (!is.call(expression) || !any(variables_in(expression) %in% c(text, names(factors)))) {
    return(expression)
  }
  wrapped <- if (!called(expression) %in% c(factor_functions, "relevel", "C")) text
  for (at in seq_along(expression)[-1L]) {
    if (is.call(expression[[at]])) {
      expression[[at]] <- as_written(expression[[at]], text)
    } else if (all(!top, is.name(expression[[at]]))) {
      expression[[at]] <- given_column(expression[[at]], wrapped, factors)
    }
  }
  expression
}

#' The expression that gives a cleaned column its first form
#' @param column Symbol.
#' @param text Character vector: the columns to turn back into text.
#' @param factors Named list of factors without rows.
#' @noRd
given_column <- function(column, text, factors) {
  name <- as.character(column)
  if (name %in% names(factors)) {
    given <- factors[[name]]
    full <- call("factor", column, levels = levels(given), ordered = is.ordered(given))
    coding <- attr(given, "contrasts")
    return(if (is.null(coding)) full else call("structure", full, contrasts = coding))
  }
  if (name %in% text) call("as.character", column) else column
}

#' Write into each variable what it learns from the data
#' @param variables Call to `list()`.
#' @param data Data frame.
#' @inheritParams learn_part
#' @return The call. Its attribute `learnt` has, on the rows `seen`, the columns of the variables
#'   that may still depend on other rows than their own.
#' @noRd
freeze_variables <- function(variables, data, seen, env) {
  if (all(all.names(variables)[-1L] %in% c(names(data), rowwise_functions))) {
    return(variables)
  }
  columns <- lapply(columns_in(variables, data), take_rows, seen)
  freeze <- function(expression) {
    if (!is.call(expression) || !any(all.vars(expression) %in% names(columns))) {
      return(expression)
    }
    if (called(expression) == "function") {
      return(expression)
    }
    value <- evaluate_quietly(expression, columns, env)
    if (NROW(value) != length(seen)) {
      return(value)
    }
    nested <- which(vapply(as.list(expression), is.call, NA)[-1L]) + 1L
    for (at in nested) expression[[at]] <- freeze(expression[[at]])
    makepredictcall(value, expression)
  }
  frozen <- lapply(as.list(variables)[-1L], freeze)
  doubtful <- unlist(lapply(frozen[!are(frozen, is_rowwise)], all.vars))
  learnt <- columns[names(columns) %in% doubtful]
  structure(as.call(c(quote(list), frozen)), learnt = if (length(learnt)) learnt)
}

#' Evaluate a term; the caller words what R would warn of, such as the log of a negative number
#' @param expression Language object.
#' @inheritParams freeze_variables
#' @param label Language object: the term as the user wrote it.
#' @noRd
evaluate_quietly <- function(expression, data, env, label = expression) {
  withCallingHandlers(
    eval(expression, data, env),
    warning = function(condition) invokeRestart("muffleWarning"),
    error = function(failure) {
      abort("`", label_of(label), "` cannot be computed: ", conditionMessage(failure), ".")
    }
  )
}

#' One variable of a formula on all rows, finite wherever its columns are known
#' @inheritParams evaluate_quietly
#' @inheritParams build_design
#' @noRd
evaluate_variable <- function(expression, data, env, row, label = expression) {
  if (is.name(expression) && as.character(expression) %in% names(data)) {
    return(.subset2(data, as.character(expression)))
  }
  value <- evaluate_quietly(expression, data, env, label)
  if (!typeof(value) %in% c("double", "integer", "logical", "character") ||
    NROW(value) != length(row)) {
    abort("`", label_of(label), "` must give one number or category for each row of the data.")
  }
  if (is.double(value)) {
    refuse_extreme(unclass(value), label_of(label), row)
    if (any(is.nan(unclass(value)))) refuse_undefined(is.nan(unclass(value)), label, data, row)
  }
  value
}

#' Fail if a variable has no value in a row where its columns have theirs
#' @param undefined Logical vector or matrix.
#' @inheritParams evaluate_variable
#' @noRd
refuse_undefined <- function(undefined, label, data, row) {
  columns <- columns_in(label, data)
  at <- which(rowSums(as.matrix(undefined)) > 0 & !lacks_any(columns))[1L]
  if (!is.na(at)) {
    shown <- vapply(columns, function(column) format_values(column[at]), "")
    abort(
      "`", label_of(label), "` is undefined", in_row(row[at]), ", where ",
      paste0("`", names(columns), "` is ", shown, collapse = " and "),
      ". Correct the value, or use another transformation."
    )
  }
}

#' The variables of `terms`, as a list
#' @inheritParams variable_labels
#' @inheritParams build_design
#' @noRd
part_variables <- function(terms, data, row) {
  frozen <- attr(terms, "predvars")
  written <- attr(terms, "variables")
  lapply(seq_len(length(frozen) - 1L) + 1L, function(at) {
    value <- evaluate_variable(frozen[[at]], data, environment(terms), row, written[[at]])
    if (!is_rebuilt_alike(frozen[[at]], value, attr(frozen, "learnt"), data, environment(terms))) {
      refuse_other_rows(written[[at]])
    }
    if (is.call(frozen[[at]]) && anyNA(value)) {
      refuse_undefined(is.na(value), written[[at]], data, row)
    }
    value
  })
}
