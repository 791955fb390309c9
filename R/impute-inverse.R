# Undoing a response's transformation, so that `log(y)`'s imputed values fill in `y` too.

#' The cells of the column inside a transformed response, in a list; `NULL` if it cannot be undone
#' @param expression Language object: the response.
#' @inheritParams column_to_fill
#' @inheritParams imputed_columns
#' @noRd
untransformed <- function(expression, cells, table) {
  name <- all.vars(expression)[1L]
  inverse <- if (is.call(expression)) inverse_of(expression, name, quote(.value))
  others <- setdiff(all.vars(inverse), ".value")
  if (is.null(inverse) || !all(c(name, others) %in% names(table)) || name %in% others) {
    return(NULL)
  }
  columns <- lapply(.subset(table, others), take_rows, cells$rows)
  undo <- function(values) eval(inverse, c(list(.value = values), columns), baseenv())
  list(list(name = name, rows = cells$rows, values = lapply(cells$values, undo)))
}

#' The expression for `name`, given that `expression` equals `value`; `NULL` if there is none
#' @param expression,value Language objects.
#' @param name String: a variable in the first argument of each call.
#' @noRd
inverse_of <- function(expression, name, value) {
  if (identical(expression, as.name(name))) {
    return(value)
  }
  other <- if (length(expression) == 3L) expression[[3L]]
  plain <- all(setdiff(all.names(other), all.vars(other)) %in% rowwise_functions)
  undone <- switch(paste(called(expression), length(expression) - 1L),
    "( 1" = ,
    "I 1" = value,
    "log 1" = call("exp", value),
    "log1p 1" = call("expm1", value),
    "log2 1" = call("^", 2, value),
    "log10 1" = call("^", 10, value),
    "+ 2" = call("-", value, other),
    "- 2" = call("+", value, other),
    "* 2" = call("/", value, other),
    "/ 2" = call("*", value, other)
  )
  if (plain && !is.null(undone)) inverse_of(expression[[2L]], name, undone)
}
