# A response's designs, and the recipes that rebuild them on other rows.

most_design <- c(columns = 2000, cells = 1e9)

#' Give a response its designs
#'
#' Whatever a term learns from the data (the basis of `poly()` or `ns()`, the centre of `scale()`,
#' a `mean()`) it learns on the rows where the response is seen. A missed visit then has the same
#' effect as a row of `NA` and as no row.
#' @param response List from [new_response()].
#' @param model Formula in lme4's syntax (its left side is ignored), or a list from
#'   [parse_model()]. Its variables must be columns of `panel$data`, or constants.
#' @param panel List from [new_panel()].
#' @return The response with, on all rows of the panel:
#' * `x`: the fixed design, without the columns that are aliased where the response is seen (their
#'   names are in `aliased`), and without an intercept if the response is ordinal;
#' * `offset`: a vector, or `NULL`;
#' * `z`, `blocks`: the random design, which may have no columns, and each column's random term;
#' * `model`: the parsed formula; `recipe`: for [build_design()], with the fixed `terms`,
#'   `xlevels` and `contrasts` in `recipe$fixed`, the kept `columns`, their `assign`, and the
#'   `aliased` ones.
#'
#' Where a covariate is missing, so is the design; `values` there become `NA`, counted in `lost`.
#' @noRd
with_design <- function(response, model, panel) {
  if (inherits(model, "formula")) model <- parse_model(model)
  response <- without_unknown_covariates(response, model, panel)
  delayedAssign("seen", which(!is.na(response$values)))
  env <- formula_scope(model, names(panel$data))
  fixed <- learn_part(model$fixed, env, panel, seen, response$family == "ordinal")
  random <- lapply(model$random, learn_part, env, panel, seen)
  aliased <- aliased_where_seen(fixed$x, response$values)
  dropped <- c(aliased, if (response$family == "ordinal") 1L)
  columns <- seq_len(ncol(fixed$x))
  if (length(dropped)) columns <- columns[-dropped]
  response$model <- model
  response$aliased <- colnames(fixed$x)[aliased]
  response$recipe <- list(
    fixed = fixed$recipe, random = lapply(random, `[[`, "recipe"), columns = columns,
    aliased = aliased, assign = attr(fixed$x, "assign")[columns]
  )
  design <- assemble_design(fixed, random, columns)
  response[names(design)] <- design
  response
}

#' Build a response's `x`, `offset`, `z` and `blocks` on other rows
#' @param recipe List: the `recipe` of a response.
#' @param data Data frame of cleaned columns: a panel's, or one from [clean_new_data()].
#' @param random Logical: build `z` too? If not, only the fixed terms' variables are needed.
#' @param row Integer vector: the number by which messages call each row.
#' @noRd
build_design <- function(recipe, data, random = TRUE, row = seq_len(nrow(data))) {
  build <- function(part) build_part(part, part_variables(part$terms, data, row), row)
  assemble_design(build(recipe$fixed), if (random) lapply(recipe$random, build), recipe$columns)
}

#' @param fixed List from [build_part()].
#' @param random List of such lists.
#' @param columns Integer vector: the fixed columns to keep.
#' @noRd
assemble_design <- function(fixed, random, columns) {
  x <- fixed$x
  if (!identical(columns, seq_len(ncol(x)))) x <- x[, columns, drop = FALSE]
  blocks <- lapply(random, `[[`, "x")
  if (length(blocks) == 1L) {
    z <- blocks[[1L]]
    return(list(x = x, offset = fixed$offset, z = z, blocks = rep(1L, ncol(z))))
  }
  list(
    x = x, offset = fixed$offset, z = do.call(cbind, c(list(matrix(0, nrow(x), 0L)), blocks)),
    blocks = rep(seq_along(blocks), vapply(blocks, ncol, 1L))
  )
}

#' The columns of `x` that earlier ones explain on the given rows
#' @param x Numeric matrix.
#' @param rows Integer vector.
#' @noRd
aliased_columns <- function(x, rows) {
  if (ncol(x)) engine("aliased_columns", list(x = x, rows = rows)) else integer()
}

# Shares of the way through the rows, spread evenly by the golden ratio.
probe_points <- (seq_len(128L) * (sqrt(5) - 1) / 2) %% 1

#' The columns of `x` that are aliased where a response is seen
#'
#' Columns that are independent on a few rows are independent on all, which settles most designs.
#' @inheritParams aliased_columns
#' @param values Numeric vector: the response.
#' @noRd
aliased_where_seen <- function(x, values) {
  probes <- as.integer(probe_points * length(values)) + 1L
  if (!length(aliased_columns(x, probes[!is.na(values[probes])]))) {
    return(integer())
  }
  aliased_columns(x, which(!is.na(values)))
}

#' Set a response to missing where a covariate of its model is
#' @inheritParams with_design
#' @noRd
without_unknown_covariates <- function(response, model, panel) {
  columns <- .subset(panel$data, names(panel$data) %in% predictor_names(model))
  if (!anyNA(columns, recursive = TRUE)) {
    return(response)
  }
  lost <- lacks_any(columns) & !is.na(response$values)
  response$values[lost] <- NA
  response$lost <- sum(lost)
  if (all(is.na(response$values))) {
    abort("`", response$name, "` is never seen together with ", quoted(names(columns)), ".")
  }
  response
}

# The commonest random term needs no learning.
intercept_terms <- structure(terms(~1), predvars = quote(list()), .Environment = baseenv())

#' Learn the recipe of one right-hand side, and build it
#' @param right Language object.
#' @param env Environment from [formula_scope()].
#' @inheritParams with_design
#' @param seen Integer vector: the rows to learn from.
#' @param intercept Logical: code factors as if there were an intercept, whatever `right` says?
#' @return The list of [build_part()], with the `recipe`.
#' @noRd
learn_part <- function(right, env, panel, seen, intercept = FALSE) {
  if (identical(right, 1)) {
    x <- rep.int(1, length(panel$row))
    attributes(x) <- list(dim = c(length(x), 1L), dimnames = list(NULL, "(Intercept)"), assign = 0L)
    return(list(x = x, recipe = list(terms = intercept_terms)))
  }
  terms <- terms_of(right, env)
  if (intercept) attr(terms, "intercept") <- 1L
  written <- as_written(attr(terms, "variables"), panel$text, top = TRUE)
  attr(terms, "predvars") <- freeze_variables(written, panel$data, seen, env)
  variables <- part_variables(terms, panel$data, panel$row)
  recipe <- list(terms = terms)
  categorical <- are(variables, function(value) is.character(value) || is.factor(value))
  if (any(categorical)) {
    names(variables) <- variable_labels(terms)
    recipe$xlevels <- Map(used_levels, variables[categorical], names(variables)[categorical])
    refuse_huge_design(recipe, variables, length(panel$row))
  }
  part <- build_part(recipe, variables, panel$row)
  recipe$contrasts <- attr(part$x, "contrasts")
  c(part, list(recipe = recipe))
}

#' Fail before a design with too many categories takes its memory
#' @inheritParams build_part
#' @param rows Integer: the number of rows.
#' @noRd
refuse_huge_design <- function(recipe, variables, rows) {
  widths <- vapply(variables, NCOL, 1L)
  widths[names(recipe$xlevels)] <- lengths(recipe$xlevels)
  columns <- exp(log(widths) %*% (matrix(attr(recipe$terms, "factors"), length(widths)) > 0L))
  if (sum(columns) > most_design[["columns"]] || sum(columns) * rows > most_design[["cells"]]) {
    abort(
      "The term `", attr(recipe$terms, "term.labels")[which.max(columns)], "` has ",
      counted(round(max(columns)), "category", "categories"), ". A design can have at most ",
      counted(most_design[["columns"]], "column"), " and ", counted(most_design[["cells"]], "cell"),
      ". Merge categories, or make the term a number."
    )
  }
}

#' The levels of a categorical term, of which there must be two
#' @param value Factor or character vector.
#' @param name String: the term.
#' @noRd
used_levels <- function(value, name) {
  levels <- if (is.factor(value)) {
    levels(value)[tabulate(value, nlevels(value)) > 0L]
  } else {
    natural_order(text_labels(value, name))
  }
  if (length(levels) < 2L) {
    abort("`", name, "` has only one category in the rows used. Remove it from the formula.")
  }
  levels
}
