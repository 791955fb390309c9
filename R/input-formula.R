# lme4's formula syntax, taken apart as calls: a user's names never pass through text.

#' Take a model formula apart
#' @param formula Formula in lme4's syntax, with or without a response.
#' @param name String: the argument's name, for messages.
#' @return A list: `response` (an expression or `NULL`), `fixed` (a right-hand side), `random`
#'   (one right-hand side per independent block of subject effects, `||` being expanded), `id`
#'   (the grouping column's name or `NULL`), `env`, and the `predictors`' names.
#' @noRd
parse_model <- function(formula, name = "formula") {
  if (!inherits(formula, "formula")) {
    abort("`", name, "` must be a formula, such as `y ~ time + (1 | id)`.")
  }
  right <- formula[[length(formula)]]
  if (any(all.names(right) == ".")) {
    abort("`", name, "` has a `.` in it. Name each term: the id and time columns are in the data.")
  }
  parts <- split_bars(right)
  id <- random <- NULL
  for (bar in parts$bars) {
    id <- c(id, grouping_name(bar))
    random <- c(random, independent_blocks(bar))
  }
  if (any(id != id[1L])) refuse_second_grouping(unique(id))
  env <- attr(formula, ".Environment")
  model <- list(
    response = if (length(formula) == 3L) formula[[2L]],
    fixed = if (is.null(parts$fixed)) 1 else parts$fixed,
    random = random, id = id[1L], env = if (is.null(env)) globalenv() else env
  )
  model$predictors <- predictor_names(model)
  model
}

#' The name of the function that an expression calls, or ""
#' @param expression Any language object.
#' @noRd
called <- function(expression) {
  if (is.call(expression) && is.name(expression[[1L]])) as.character(expression[[1L]]) else ""
}

#' Separate the `bars` of a right-hand side from its `fixed` terms (`NULL` if there are none)
#' @param term Language object.
#' @noRd
split_bars <- function(term) {
  names <- all.names(term)
  if (!any(names == "|" | names == "||")) {
    return(list(fixed = term))
  }
  operator <- called(term)
  if (operator == "(" && called(term[[2L]]) %in% c("|", "||")) {
    return(list(bars = list(term[[2L]])))
  }
  if (operator %in% c("+", "-") && length(term) == 3L) {
    left <- split_bars(term[[2L]])
    right <- split_bars(term[[3L]])
    fixed <- join_terms(operator, left$fixed, right$fixed)
    return(list(fixed = fixed, bars = c(left$bars, right$bars)))
  }
  if (!bars_are_logical(term)) {
    abort(
      "`", deparse1(term), "` is not understood. Add a random term in parentheses, as in ",
      "`y ~ time + (1 | id)`; for an MMRM, use `covariance = \"unstructured\"`."
    )
  }
  list(fixed = term)
}

#' Is every `|` of a term R's "or", inside `I()` or `ifelse()`?
#' @inheritParams split_bars
#' @noRd
bars_are_logical <- function(term) {
  if (!is.call(term) || called(term) %in% c("I", "ifelse", "as.numeric", "as.integer")) {
    return(TRUE)
  }
  !called(term) %in% c("|", "||") && all(vapply(as.list(term)[-1L], bars_are_logical, NA))
}

#' `left + right` or `left - right`
#' @param operator String.
#' @param left,right Language objects, or `NULL` where a side is empty.
#' @noRd
join_terms <- function(operator, left, right) {
  if (is.null(right)) {
    return(left)
  }
  if (!is.null(left)) {
    return(call(operator, left, right))
  }
  if (operator == "+") right else call("-", right)
}

#' `a + b + c` or `a:b:c`
#' @param operator String.
#' @param parts List of language objects.
#' @noRd
join_calls <- function(operator, parts) {
  Reduce(function(left, right) call(operator, left, right), parts)
}

#' The column after the bar of a random term
#' @param bar Call to `|` or `||`.
#' @noRd
grouping_name <- function(bar) {
  group <- bar[[3L]]
  if (called(group) %in% c("factor", "as.factor", "(")) group <- group[[2L]]
  if (is.name(group)) {
    return(as.character(group))
  }
  if (length(all.vars(group)) > 1L) refuse_second_grouping(all.vars(group))
  abort("The grouping factor `", deparse1(group), "` must be the name of the subject column.")
}

#' @param groups Character vector: the grouping factors' names.
#' @noRd
refuse_second_grouping <- function(groups) {
  abort(
    "The model has more than one grouping factor: ", quoted(groups), ". Only the subject can have ",
    "random effects; enter a centre or a site as a fixed term."
  )
}

#' The right-hand sides of a random term's blocks: one for `|`, one per term for `||`
#' @inheritParams grouping_name
#' @noRd
independent_blocks <- function(bar) {
  if (called(bar) == "|") {
    return(list(bar[[2L]]))
  }
  terms <- terms_of(bar[[2L]], emptyenv())
  slopes <- lapply(term_variables(terms), function(parts) call("+", 0, join_calls(":", parts)))
  c(if (attr(terms, "intercept") == 1L) list(1), slopes)
}

#' A formula from its sides
#' @param right,left Language objects; `left = NULL` gives a one-sided formula.
#' @param env Environment.
#' @noRd
formula_of <- function(right, env, left = NULL) {
  formula <- if (is.null(left)) call("~", right) else call("~", left, right)
  attributes(formula) <- list(class = "formula", .Environment = env)
  formula
}

#' The `terms` object of a right-hand side
#' @inheritParams formula_of
#' @noRd
terms_of <- function(right, env) {
  withCallingHandlers(terms.formula(formula_of(right, env)), error = function(failure) {
    abort("`", deparse1(right), "` is not a valid model: ", conditionMessage(failure), ".")
  })
}

#' Each term of a model as the list of its variables; offsets are not terms
#' @param terms A `terms` object.
#' @noRd
term_variables <- function(terms) {
  variables <- as.list(attr(terms, "variables"))[-1L]
  factors <- attr(terms, "factors")
  lapply(seq_along(attr(terms, "term.labels")), function(term) variables[factors[, term] > 0L])
}

#' How an expression is named in results: a column by its name, a call by its code
#' @inheritParams called
#' @noRd
label_of <- function(expression) {
  if (is.name(expression)) as.character(expression) else deparse1(expression)
}

#' Take `auxiliary` apart
#' @param auxiliary `NULL`, a one-sided formula, a two-sided formula, or a list of formulas.
#' @return A named list with one element per auxiliary: its `response` and `env`, and, if the user
#'   wrote its model, the `formula` and the other fields of [parse_model()].
#' @noRd
parse_auxiliary <- function(auxiliary) {
  if (is.null(auxiliary)) {
    return(list())
  }
  formulas <- if (is.list(auxiliary)) unname(auxiliary) else list(auxiliary)
  if (!length(formulas) || !all(vapply(formulas, inherits, NA, "formula"))) {
    abort("`auxiliary` must be a formula, such as `~ z1 + log(z2)`, or a list of formulas.")
  }
  models <- unlist(lapply(formulas, auxiliaries_in), recursive = FALSE)
  names(models) <- vapply(models, function(model) label_of(model$response), "")
  if (anyDuplicated(names(models))) {
    abort("`auxiliary` names `", names(models)[anyDuplicated(names(models))], "` twice.")
  }
  models
}

#' The auxiliaries of one formula, as a list
#' @inheritParams parse_model
#' @noRd
auxiliaries_in <- function(formula) {
  model <- parse_model(formula, "auxiliary")
  if (!is.null(model$response)) {
    return(list(c(model, list(formula = formula))))
  }
  responses <- summands(model$fixed)
  operators <- c("*", ":", "-", "/", "^", "offset")
  plain <- function(term) length(all.vars(term)) > 0L && !called(term) %in% operators
  if (length(model$random) || !all(vapply(responses, plain, NA))) {
    abort(
      "A one-sided `auxiliary` lists variables, as in `~ z1 + log(z2)`, with arithmetic inside ",
      "`I()`. To give an auxiliary's model, write `z ~ time + (1 | id)`."
    )
  }
  lapply(responses, function(response) list(response = response, env = model$env))
}

#' The terms of `a + b + c`, as a list
#' @inheritParams split_bars
#' @noRd
summands <- function(term) {
  if (called(term) %in% c("+", "(")) {
    return(unlist(lapply(as.list(term)[-1L], summands), recursive = FALSE))
  }
  list(term)
}

#' The variables on the right of a model, the grouping factor aside
#' @param model List from [parse_model()].
#' @noRd
predictor_names <- function(model) {
  variables_in(right_sides(model))
}

#' The fixed and random right-hand sides of a model, in one call
#' @inheritParams predictor_names
#' @noRd
right_sides <- function(model) {
  as.call(c(quote(`+`), model$fixed, model$random))
}

#' `all.vars()`, without the fields after `$`, the names around `::` and a `function`'s arguments
#' @inheritParams called
#' @noRd
variables_in <- function(expression) {
  names <- all.names(expression)
  if (!any(names == "$" | names == "::" | names == "function")) {
    return(all.vars(expression))
  }
  switch(called(expression),
    "$" = variables_in(expression[[2L]]),
    "::" = character(),
    "function" = setdiff(variables_in(expression[[3L]]), names(expression[[2L]])),
    unique(unlist(lapply(as.list(expression)[-1L], variables_in)))
  )
}
