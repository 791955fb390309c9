# Design matrices, and the recipes that rebuild them on other rows.

# Functions whose value at a row depends on that row alone.
rowwise_functions <- c(
  "(", "+", "-", "*", "/", "^", "<", ">", "<=", ">=", "==", "!=", "&", "|", "!", "I", "offset",
  "log", "log2", "log10", "log1p", "exp", "sqrt", "abs", "pmin", "pmax", "factor", "as.factor"
)

factor_functions <- c("factor", "as.factor", "ordered", "as.ordered")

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
  if (length(blocks) == 1L) {
    return(list(x = x, offset = fixed$offset, z = blocks[[1L]], blocks = rep(1L, ncol(blocks[[1L]]))))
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
  written <- as_written(attr(terms, "variables"), panel$text, top = TRUE)
  attr(terms, "predvars") <- freeze_variables(written, panel$data, seen, env)
  variables <- part_variables(terms, panel$data, panel$row)
  recipe <- list(terms = terms)
  categorical <- are(variables, function(value) is.character(value) || is.factor(value))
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

#' Let functions see as text the columns that were text, not as the factors that they have become
#' @param expression Language object.
#' @param text Character vector: the names of those columns.
#' @param top Logical: is `expression` a list of variables, which stay factors when bare?
#' @noRd
as_written <- function(expression, text, top = FALSE) {
  if (!length(text) || !is.call(expression) || !any(all.vars(expression) %in% text)) {
    return(expression)
  }
  keeps_factor <- top || called(expression) %in% c(factor_functions, "relevel", "C")
  for (at in seq_along(expression)[-1L]) {
    if (is.call(expression[[at]])) {
      expression[[at]] <- as_written(expression[[at]], text)
    } else if (!keeps_factor && is.name(expression[[at]]) && label_of(expression[[at]]) %in% text) {
      expression[[at]] <- call("as.character", expression[[at]])
    }
  }
  expression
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
  if (!all(are(offsets, is_quantity))) abort("An `offset()` must be one number per row.")
  plain <- are(variables, function(value) is.numeric(value) && !is.matrix(value))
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
  size <- intercept + length(labels)
  engine("multiply_columns", list(
    columns = variables, rows = rows, terms = size,
    uses = c(integer(intercept * length(variables)), attr(terms, "factors")),
    attributes = list(
      dim = c(rows, size), dimnames = list(NULL, c(if (intercept) "(Intercept)", labels)),
      assign = c(if (intercept) 0L, seq_along(labels))
    )
  ))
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
  column <- clean_column(column, name, "code")
  if (is.double(column)) refuse_extreme(unclass(column), name, seq_len(NROW(column)))
  if (is.factor(column) || is.logical(column) != is.logical(known) || NCOL(column) != NCOL(known) ||
    inherits(column, "POSIXct") != inherits(known, "POSIXct")) {
    abort("`", name, "` in `newdata` must be of the kind that was fitted: ", class(known)[1L], ".")
  }
  if (inherits(column, "difftime") && inherits(known, "difftime")) units(column) <- units(known)
  column
}
