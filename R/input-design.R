# Design matrices, and the recipes that rebuild them on other rows.

# Functions whose value at a row depends on that row alone.
rowwise_functions <- c(
  "(", "+", "-", "*", "/", "^", "<", ">", "<=", ">=", "==", "!=", "&", "|", "!", "I", "offset",
  "log", "log2", "log10", "log1p", "exp", "sqrt", "abs", "pmin", "pmax", "factor", "as.factor"
)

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
#'   `xlevels` and `contrasts` in `recipe$fixed`, the kept `columns` and their `assign`.
#'
#' Where a covariate is missing, so is the design; `values` there become `NA`, and `lost` counts them.
#' @noRd
with_design <- function(response, model, panel) {
  if (inherits(model, "formula")) model <- parse_model(model)
  response <- without_unknown_covariates(response, model, panel)
  seen <- if (anyNA(response$values)) which(!is.na(response$values)) else seq_along(panel$row)
  env <- formula_scope(model, names(panel$data))
  fixed <- learn_part(model$fixed, env, panel, seen, response$family == "ordinal")
  random <- lapply(model$random, learn_part, env, panel, seen)
  aliased <- aliased_columns(fixed$x, seen)
  dropped <- c(aliased, if (response$family == "ordinal") 1L)
  columns <- seq_len(ncol(fixed$x))
  if (length(dropped)) columns <- columns[-dropped]
  response$model <- model
  response$aliased <- colnames(fixed$x)[aliased]
  response$recipe <- list(
    fixed = fixed$recipe, random = lapply(random, `[[`, "recipe"), columns = columns,
    assign = attr(fixed$x, "assign")[columns]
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
  if (length(columns) < ncol(x)) x <- x[, columns, drop = FALSE]
  blocks <- lapply(random, `[[`, "x")
  z <- if (length(blocks) == 1L) blocks[[1L]] else do.call(cbind, c(list(matrix(0, nrow(x), 0L)), blocks))
  list(x = x, offset = fixed$offset, z = z, blocks = rep(seq_along(blocks), vapply(blocks, ncol, 1L)))
}

#' The columns of `x` that earlier ones explain on the given rows
#' @param x Numeric matrix.
#' @param rows Integer vector.
#' @noRd
aliased_columns <- function(x, rows) {
  if (ncol(x)) engine("aliased_columns", list(x = x, rows = rows)) else integer()
}

#' Set a response to missing where a covariate of its model is
#' @inheritParams with_design
#' @noRd
without_unknown_covariates <- function(response, model, panel) {
  columns <- .subset(panel$data, names(panel$data) %in% predictor_names(model))
  if (!anyNA(columns, recursive = TRUE)) {
    return(response)
  }
  lost <- Reduce(`|`, lapply(columns, missing_rows)) & !is.na(response$values)
  response$values[lost] <- NA
  response$lost <- sum(lost)
  if (all(is.na(response$values))) {
    abort("`", response$name, "` is never seen together with ", quoted(names(columns)), ".")
  }
  response
}

#' The environment in which a model's terms are evaluated
#'
#' It holds copies of the constants and of the user's own functions, so that a saved fit predicts
#' in a new session, and the splines, so that they need not be attached.
#' @param model List from [parse_model()].
#' @param columns Character vector: the names of the data's columns.
#' @noRd
formula_scope <- function(model, columns) {
  names <- all.names(as.expression(c(list(model$fixed), model$random)), unique = TRUE)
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

#' Learn the recipe of one right-hand side, and build it
#' @param right Language object.
#' @param env Environment from [formula_scope()].
#' @inheritParams with_design
#' @param seen Integer vector: the rows to learn from.
#' @param intercept Logical: code factors as if there were an intercept, whatever `right` says?
#' @return The list of [build_part()], with the `recipe`.
#' @noRd
learn_part <- function(right, env, panel, seen, intercept = FALSE) {
  terms <- terms_of(right, env)
  if (intercept) attr(terms, "intercept") <- 1L
  attr(terms, "predvars") <- freeze_variables(attr(terms, "variables"), panel$data, seen, env)
  variables <- part_variables(terms, panel$data, panel$row)
  recipe <- list(terms = terms)
  categorical <- vapply(variables, function(value) is.factor(value) || is.character(value), NA)
  if (any(categorical)) {
    names(variables) <- variable_labels(terms)
    recipe$xlevels <- Map(used_levels, variables[categorical], names(variables)[categorical])
  }
  part <- build_part(recipe, variables, panel$row)
  recipe$contrasts <- attr(part$x, "contrasts")
  c(part, list(recipe = recipe))
}

#' The names that `model.frame()` gives the variables of `terms`
#' @param terms A `terms` object.
#' @noRd
variable_labels <- function(terms) {
  vapply(as.list(attr(terms, "variables"))[-1L], label_of, "")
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

#' Write into each variable what it learns from the data
#' @param variables Call to `list()`.
#' @param data Data frame.
#' @inheritParams learn_part
#' @noRd
freeze_variables <- function(variables, data, seen, env) {
  if (all(all.names(variables)[-1L] %in% c(names(data), rowwise_functions))) {
    return(variables)
  }
  columns <- lapply(.subset(data, names(data) %in% all.vars(variables)), take_rows, seen)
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
  as.call(c(quote(list), lapply(as.list(variables)[-1L], freeze)))
}

#' Evaluate a term; the caller words what R would warn of, such as the log of a negative number
#' @param expression Language object.
#' @inheritParams freeze_variables
#' @noRd
evaluate_quietly <- function(expression, data, env) {
  withCallingHandlers(
    eval(expression, data, env),
    warning = function(condition) invokeRestart("muffleWarning"),
    error = function(failure) {
      abort("`", label_of(expression), "` cannot be computed: ", conditionMessage(failure), ".")
    }
  )
}

#' One variable of a formula on all rows, finite wherever its columns are known
#' @inheritParams evaluate_quietly
#' @inheritParams build_design
#' @param label Language object: the variable as the user wrote it.
#' @noRd
evaluate_variable <- function(expression, data, env, row, label = expression) {
  if (is.name(expression) && as.character(expression) %in% names(data)) {
    return(.subset2(data, as.character(expression)))
  }
  value <- evaluate_quietly(expression, data, env)
  if (!typeof(value) %in% c("double", "integer", "logical", "character") ||
    NROW(value) != length(row)) {
    abort("`", label_of(label), "` must give one number or category for each row of the data.")
  }
  if (is.double(value) && !isTRUE(abs(sum(unclass(value))) < 1e100)) {
    refuse_extreme(unclass(value), label_of(label), row)
    refuse_undefined(is.nan(unclass(value)), label, data, row)
  }
  value
}

#' Fail if a variable has no value in a row where its columns have theirs
#' @param undefined Logical vector or matrix.
#' @inheritParams evaluate_variable
#' @noRd
refuse_undefined <- function(undefined, label, data, row) {
  columns <- .subset(data, names(data) %in% all.vars(label))
  unknown <- Reduce(`|`, lapply(columns, missing_rows), FALSE)
  at <- which(rowSums(as.matrix(undefined)) > 0 & !unknown)[1L]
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
    if (is.call(frozen[[at]]) && anyNA(value)) {
      refuse_undefined(is.na(value), written[[at]], data, row)
    }
    value
  })
}

#' The matrix `x` and the `offset` of one right-hand side
#' @param recipe List of `terms`, `xlevels` and `contrasts`.
#' @param variables List from [part_variables()].
#' @inheritParams build_design
#' @noRd
build_part <- function(recipe, variables, row) {
  offsets <- variables[attr(recipe$terms, "offset")]
  if (!all(vapply(offsets, is_quantity, NA))) abort("An `offset()` must be one number per row.")
  plain <- vapply(variables, function(value) is.numeric(value) && !is.matrix(value), NA)
  x <- if (all(plain) && is.null(recipe$xlevels)) {
    product_matrix(recipe$terms, variables, length(row))
  } else {
    coded_matrix(recipe, variables, row)
  }
  list(x = x, offset = if (length(offsets)) as.double(Reduce(`+`, offsets)))
}

#' `model.matrix()` where every variable is a numeric vector, at a fraction of its cost
#' @inheritParams variable_labels
#' @inheritParams build_part
#' @param rows Integer: the number of rows.
#' @noRd
product_matrix <- function(terms, variables, rows) {
  labels <- attr(terms, "term.labels")
  intercept <- attr(terms, "intercept") == 1L
  columns <- lapply(seq_along(labels), function(term) {
    factors <- variables[attr(terms, "factors")[, term] > 0L]
    if (length(factors) == 1L) factors[[1L]] else Reduce(`*`, lapply(factors, as.double))
  })
  x <- as.double(unlist(c(if (intercept) list(rep.int(1, rows)), columns), FALSE, FALSE))
  attributes(x) <- list(
    dim = c(rows, intercept + length(labels)),
    dimnames = list(NULL, c(if (intercept) "(Intercept)", labels)),
    assign = c(if (intercept) 0L, seq_along(labels))
  )
  x
}

#' `model.matrix()`, with the factors' levels and contrasts as they were learnt
#' @inheritParams build_part
#' @noRd
coded_matrix <- function(recipe, variables, row) {
  names(variables) <- variable_labels(recipe$terms)
  for (name in names(recipe$xlevels)) {
    variables[[name]] <- with_known_levels(variables[[name]], recipe$xlevels[[name]], name, row)
  }
  frame <- as_table(variables, length(row))
  attr(frame, "terms") <- recipe$terms
  x <- model.matrix.default(recipe$terms, frame, recipe$contrasts)
  dimnames(x) <- list(NULL, colnames(x))
  x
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

#' The columns of `newdata` that a response's designs need, cleaned as the panel's were
#' @param newdata Data frame.
#' @inheritParams with_design
#' @param random Logical: are the variables of the random terms needed too?
#' @return A data frame for [build_design()], in the order of `newdata`.
#' @noRd
clean_new_data <- function(newdata, panel, response = panel$outcome, random = TRUE) {
  if (!is.data.frame(newdata)) abort("`newdata` must be a data frame.")
  variables <- if (random) predictor_names(response$model) else all.vars(response$model$fixed)
  variables <- intersect(variables, names(panel$data))
  columns <- find_columns(newdata, variables, list(), "newdata")
  as_table(Map(clean_like, columns, .subset(panel$data, variables), variables), nrow(newdata))
}

#' A column of new data in the form of the panel's
#' @inheritParams clean_column
#' @param known Vector: the panel's column.
#' @noRd
clean_like <- function(column, known, name) {
  if (all(is.na(column))) {
    return(take_rows(known, rep(NA_integer_, NROW(column))))
  }
  if (is.factor(known)) {
    if (is_labelled(column)) column <- unlabel(column, is.numeric(unclass(column)))
    if (!is.numeric(column)) column <- with_levels(column, text_labels(column, name))
    return(with_known_levels(column, levels(known), name, seq_along(column)))
  }
  column <- clean_column(column, name, "number")
  if (is.factor(column) || is.logical(column) != is.logical(known) || NCOL(column) != NCOL(known) ||
    inherits(column, "POSIXct") != inherits(known, "POSIXct")) {
    abort("`", name, "` in `newdata` must be of the kind that was fitted: ", class(known)[1L], ".")
  }
  if (inherits(column, "difftime") && inherits(known, "difftime")) units(column) <- units(known)
  column
}
