# The matrix of one right-hand side, from its recipe and its evaluated variables.

#' The matrix `x` and the `offset` of one right-hand side
#' @param recipe List of `terms`, `xlevels` and `contrasts`.
#' @param variables List from [part_variables()].
#' @inheritParams build_design
#' @noRd
build_part <- function(recipe, variables, row) {
  offsets <- variables[attr(recipe$terms, "offset")]
  if (!all(are(offsets, is_quantity))) abort("An `offset()` must be one number per row.")
  x <- if (all(are(variables, is.numeric)) && is.null(recipe$xlevels)) {
    product_matrix(recipe$terms, variables, length(row))
  } else {
    coded_matrix(recipe, variables, row)
  }
  list(x = x, offset = if (length(offsets)) as.double(Reduce(`+`, offsets)))
}

#' `model.matrix()` where every variable is numeric, at a fraction of its cost
#' @inheritParams variable_labels
#' @inheritParams build_part
#' @param rows Integer: the number of rows.
#' @noRd
product_matrix <- function(terms, variables, rows) {
  plan <- if (any(are(variables, is.matrix))) {
    probed_products(terms, variables)
  } else {
    labels <- attr(terms, "term.labels")
    intercept <- attr(terms, "intercept") == 1L
    list(
      uses = c(integer(intercept * length(variables)), attr(terms, "factors")),
      labels = c(if (intercept) "(Intercept)", labels),
      assign = c(if (intercept) 0L, seq_along(labels))
    )
  }
  engine("multiply_columns", list(
    columns = variables, rows = rows, terms = length(plan$labels), uses = plan$uses,
    attributes = list(dimnames = list(NULL, plan$labels), assign = plan$assign)
  ))
}

#' Which columns of the variables each column of a design `uses`, with its `labels` and `assign`
#'
#' Row j of the probe is zero in column j and one in the others, so the design is zero there in
#' just the products that use that column.
#' @inheritParams product_matrix
#' @noRd
probed_products <- function(terms, variables) {
  owner <- rep(seq_along(variables), vapply(variables, NCOL, 1L))
  probes <- lapply(seq_along(variables), function(at) {
    probe <- 1 - outer(seq_along(owner), which(owner == at), `==`)
    `colnames<-`(probe, if (is.matrix(variables[[at]])) colnames(variables[[at]]))
  })
  x <- coded_matrix(list(terms = terms), probes, seq_along(owner))
  list(uses = as.integer(x == 0), labels = colnames(x), assign = attr(x, "assign"))
}

#' `model.matrix()`, with the factors' levels and contrasts as they were learnt
#' @inheritParams build_part
#' @noRd
coded_matrix <- function(recipe, variables, row) {
  names(variables) <- variable_labels(recipe$terms)
  wide <- are(variables, function(value) NCOL(value) > 1L && !is.numeric(value))
  if (any(wide)) {
    abort("`", names(variables)[wide][1L], "` has several columns, so they must be numbers.")
  }
  for (name in names(recipe$xlevels)) {
    variables[[name]] <- with_known_levels(variables[[name]], recipe$xlevels[[name]], name, row)
  }
  # A data frame would hand on its row names, and to take them off would copy the design.
  frame <- structure(variables, dim = c(1L, length(variables)), names = names(variables))
  model.matrix.default(recipe$terms, structure(frame, terms = recipe$terms), recipe$contrasts)
}

#' A categorical term as a factor with the levels that the model knows
#' @param value Vector.
#' @param levels Character vector.
#' @param name String: the term.
#' @inheritParams build_design
#' @noRd
with_known_levels <- function(value, levels, name, row) {
  coded <- with_levels(value, levels)
  at <- if (anyNA(coded)) which(is.na(coded) & !is.na(value))
  if (length(at)) {
    abort(
      "`", name, "` is \"", format_values(value[at[1L]]), "\"", in_row(row[at[1L]]),
      ", but the model knows only ", quoted(levels, mark = "\""), "."
    )
  }
  coded
}
