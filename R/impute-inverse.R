# Undoing a response's transformation, so that `log(y)`'s imputed values fill in `y` too.

#' The columns of a response that a missed visit lacks: `y`, but not `base`, in `I(base - y)`
#' @param response List from [new_response()].
#' @param panel List from [complete_panel()].
#' @noRd
measured_columns <- function(response, panel) {
  names <- intersect(all.vars(response$expression), names(panel$data))
  determined <- function(column) {
    !is.null(determining_rows(column, panel$subject)) ||
      (!is.null(panel$visit) && !is.null(determining_rows(column, panel$visit)))
  }
  measured <- if (length(names) > 1L) names[!are(.subset(panel$data, names), determined)]
  if (length(measured)) measured else names
}

#' The cells of a column inside a transformed response; `NULL` if there are none to fill
#'
#' They are those where it alone is missing, so no observed value is replaced.
#' @param name String: the column.
#' @param expression Language object: the response.
#' @param cells List of the panel's `rows` and, by imputation, the response's `values`.
#' @inheritParams measured_columns
#' @noRd
untransformed <- function(name, expression, cells, panel) {
  inverse <- inverse_of(expression, name, quote(.value))
  others <- setdiff(all.vars(inverse), ".value")
  if (is.null(inverse) || !all(others %in% names(panel$data)) || name %in% others) {
    return(NULL)
  }
  columns <- lapply(.subset(panel$data, others), function(column) {
    fill_column(column, which(is.na(column)), panel)[cells$rows]
  })
  open <- is.na(panel$data[[name]][cells$rows]) & !Reduce(`|`, lapply(columns, is.na), FALSE)
  undo <- function(values) eval(inverse, c(list(.value = values), columns), baseenv())[open]
  if (any(open)) list(name = name, rows = cells$rows[open], values = lapply(cells$values, undo))
}

#' The expression for `name`, given that `expression` equals `value`; `NULL` if there is none
#' @param expression,value Language objects.
#' @param name String: a variable of `expression`.
#' @noRd
inverse_of <- function(expression, name, value) {
  if (identical(expression, as.name(name))) {
    return(value)
  }
  operands <- as.list(expression)[-1L]
  at <- which(are(operands, function(operand) name %in% all.vars(operand)))[1L]
  other <- if (length(operands) == 2L) operands[[3L - at]]
  plain <- all(setdiff(all.names(other), all.vars(other)) %in% rowwise_functions)
  undone <- switch(paste(called(expression), length(operands)),
    "( 1" = ,
    "I 1" = value,
    "- 1" = call("-", value),
    "log 1" = call("exp", value),
    "log1p 1" = call("expm1", value),
    "log2 1" = call("^", 2, value),
    "log10 1" = call("^", 10, value),
    "+ 2" = call("-", value, other),
    "- 2" = if (at == 1L) call("+", value, other) else call("-", other, value),
    "* 2" = call("/", value, other),
    "/ 2" = if (at == 1L) call("*", value, other) else call("/", other, value)
  )
  if (plain && !is.null(undone)) inverse_of(operands[[at]], name, undone)
}
