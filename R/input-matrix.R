# The matrix of one right-hand side, from its recipe and its evaluated variables.

#' The matrix `x` and the `offset` of one right-hand side
#' @param recipe List of `terms`, `xlevels` and `contrasts`.
#' @param variables List from [part_variables()].
#' @inheritParams build_design
#' @noRd
build_part <- function(recipe, variables, row) {
  offsets <- variables[attr(recipe$terms, "offset")]
  if (!all(are(offsets, is_quantity))) abort("An `offset()` must be one number per row.")
  plain <- all(are(variables, is.numeric)) && !any(are(variables, is.matrix))
  plan <- if (plain && is.null(recipe$xlevels)) {
    plain_products(recipe$terms, variables)
  } else {
    probed_products(recipe, coded_variables(recipe, variables, row), length(row))
  }
  x <- engine("multiply_columns", c(plan, rows = length(row)))
  list(x = x, offset = if (length(offsets)) as.double(Reduce(`+`, offsets)))
}

#' The engine's plan for a design whose variables are numeric vectors: the terms say all of it
#' @inheritParams variable_labels
#' @inheritParams build_part
#' @noRd
plain_products <- function(terms, variables) {
  intercept <- attr(terms, "intercept") == 1L
  labels <- c(if (intercept) "(Intercept)", attr(terms, "term.labels"))
  list(
    columns = variables, terms = length(labels),
    uses = c(integer(intercept * length(variables)), attr(terms, "factors")),
    attributes = list(dimnames = list(NULL, labels), assign = seq_along(labels) - intercept)
  )
}

#' The plan for any design, read from `model.matrix()` on a probe
#'
#' A column of a design is some function of the categories times a product of numeric columns. The
#' probe's first rows, one for each combination of categories with all numbers at one, give the
#' function. Each later row lacks one numeric column, so the design is `NA` where that is used.
#' @param variables List from [coded_variables()].
#' @param rows Integer: their length.
#' @inheritParams build_part
#' @noRd
probed_products <- function(recipe, variables, rows) {
  categorical <- are(variables, function(value) is.factor(value) || is.logical(value))
  cells <- if (any(categorical)) distinct_rows(variables[categorical], rows)
  owner <- rep(seq_along(variables), vapply(variables, NCOL, 1L) * !categorical)
  lacking <- c(integer(length(cells$first)), seq_along(owner))
  probe <- variables
  probe[categorical] <- lapply(variables[categorical], category_probe, cells$first, length(owner))
  probe[!categorical] <- lapply(which(!categorical), function(at) {
    ones <- ifelse(outer(lacking, which(owner == at), `==`), NA_real_, 1)
    `colnames<-`(ones, if (is.matrix(variables[[at]])) colnames(variables[[at]]))
  })
  frame <- structure(as_table(probe), terms = recipe$terms)
  x <- model.matrix.default(recipe$terms, frame, recipe$contrasts)
  attributes <- list(dimnames = list(NULL, colnames(x)), assign = attr(x, "assign"))
  attributes$contrasts <- attr(x, "contrasts")
  list(
    columns = variables[!categorical], terms = ncol(x), uses = as.integer(is.na(x[lacking > 0L, ])),
    coding = if (any(categorical)) x, group = cells$group, attributes = attributes
  )
}

#' A category on some `rows`, and then its first level on `more`
#' @param value Factor or logical vector.
#' @param rows Integer vector.
#' @param more Integer.
#' @noRd
category_probe <- function(value, rows, more) {
  probe <- value[rows]
  probe[length(rows) + seq_len(more)] <- if (is.factor(value)) levels(value)[1L] else FALSE
  probe
}

#' The variables by name, the categories with their levels as they were learnt
#' @inheritParams build_part
#' @noRd
coded_variables <- function(recipe, variables, row) {
  names(variables) <- variable_labels(recipe$terms)
  wide <- are(variables, function(value) NCOL(value) > 1L && !is.numeric(value))
  if (any(wide)) {
    abort("`", names(variables)[wide][1L], "` has several columns, so they must be numbers.")
  }
  for (name in names(recipe$xlevels)) {
    variables[[name]] <- with_known_levels(variables[[name]], recipe$xlevels[[name]], name, row)
  }
  variables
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
