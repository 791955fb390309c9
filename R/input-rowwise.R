# Terms such as `ave(x, id)` and `cut(x, 3)`, whose value at a row depends on the other rows in a
# way that cannot be written into them. They are refused wherever that would change a number.

#' Is a frozen variable known to depend on each row alone?
#' @param expression Language object.
#' @noRd
is_rowwise <- function(expression) {
  if (!is.call(expression)) {
    return(TRUE)
  }
  name <- called(expression)
  frozen <- name %in% c("ns", "bs") || (name == "poly" && is.list(expression$coefs))
  (frozen || name %in% rowwise_functions) && all(vapply(as.list(expression)[-1L], is_rowwise, NA))
}

#' Does a variable mean on some rows what it meant where it was learnt? It does if putting the two
#' sets of rows together changes its values in neither.
#' @inheritParams is_rowwise
#' @param value Vector or matrix: its values on `data`.
#' @param learnt Named list of columns, from [freeze_variables()], or `NULL`.
#' @param data Data frame.
#' @param env Environment: the formula's.
#' @noRd
is_rebuilt_alike <- function(expression, value, learnt, data, env) {
  learnt <- columns_in(expression, learnt)
  columns <- .subset(data, names(learnt))
  if (!length(learnt) || is_rowwise(expression) || identical(columns, learnt)) {
    return(TRUE)
  }
  stack <- function(old, new) if (is.matrix(old)) rbind(old, new) else c(old, new)
  together <- evaluate_quietly(expression, Map(stack, learnt, columns), env)
  old <- seq_len(NROW(learnt[[1L]]))
  same_values(take_rows(together, -old), value) &&
    same_values(take_rows(together, old), evaluate_quietly(expression, learnt, env))
}

#' Fail if a response's values depend on the rows that lack one of its columns
#' @inheritParams new_response
#' @noRd
refuse_shifting_response <- function(model, panel) {
  if (is_rowwise(model$response)) {
    return(invisible())
  }
  columns <- columns_in(model$response, panel$data)
  known <- which(!lacks_any(columns))
  if (length(known) %in% c(0L, length(panel$row))) {
    return(invisible())
  }
  expression <- as_written(model$response, panel$text)
  alone <- evaluate_quietly(expression, lapply(columns, take_rows, known), model$env)
  together <- evaluate_quietly(expression, columns, model$env)
  if (!same_values(alone, take_rows(together, known))) refuse_other_rows(model$response)
}

#' Are two variables equal but for rounding? Factors are compared by their labels.
#' @param first,second Vectors or matrices.
#' @noRd
same_values <- function(first, second) {
  isTRUE(all.equal(as.vector(first), as.vector(second), tolerance = 1e-10))
}

#' @param label Language object: the variable as the user wrote it.
#' @noRd
refuse_other_rows <- function(label) {
  abort(
    "`", label_of(label), "` depends on other rows than its own, so it changes when missed visits ",
    "or new data join the rows that were seen. Compute it as a column of the data, and fit that."
  )
}
