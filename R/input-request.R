# What a call asks of the data, read from its formulas and arguments alone.

#' What a call asks of the data
#' @inheritParams new_panel
#' @return A list: `formula`, the parsed `models` (the outcome's first), `id`, `time`, and the
#'   `variables` of the `formulas` (a nested list, as they were given) with their `envs`.
#' @noRd
panel_request <- function(formula, data, auxiliary, id, time, follow_up, keep) {
  models <- c(list(parse_model(formula)), parse_auxiliary(auxiliary))
  if (!length(all.vars(models[[1L]]$response))) {
    abort("`formula` needs the outcome on its left, as in `y ~ time + (1 | id)`.")
  }
  if (!is.data.frame(data)) abort("`data` must be a data frame, with a row per subject and visit.")
  if (.row_names_info(data, 2L) == 0L) abort("`data` has no rows.")
  id <- subject_name(check_column_name(id, "id", data), models)
  check_column_name(time, "time", data)
  check_column_name(follow_up, "follow_up", data, 2L)
  variables <- c(id, time)
  envs <- list()
  for (model in models) {
    variables <- c(variables, model$predictors, variables_in(model$response))
    envs <- c(envs, model$env)
  }
  for (extra in if (is.list(keep)) keep else list(keep)) {
    variables <- c(variables, if (is.language(extra)) variables_in(extra) else extra)
    if (is.language(extra)) envs <- c(envs, environment(extra))
  }
  list(
    formula = formula, models = models, id = id, time = time, envs = envs,
    variables = unique.default(variables), formulas = list(formula, auxiliary, keep)
  )
}

#' The data of a call that has none, as inside `with()`: the variables around its formula
#' @inheritParams new_panel
#' @param arguments List of the other arguments that name columns: strings, formulas, or lists.
#' @noRd
data_around <- function(formula, arguments) {
  if (missing(formula)) refuse_no_formula()
  model <- parse_model(formula)
  names_in <- function(item) {
    if (is.list(item)) item <- unlist(lapply(item, names_in))
    if (is.character(item)) item else all.vars(item)
  }
  names <- unique(c(all.vars(formula), unlist(lapply(arguments, names_in))))
  values <- Filter(is.atomic, mget(names, model$env, ifnotfound = list(list()), inherits = TRUE))
  rows <- NROW(values[[all.vars(formula)[1L]]])
  if (rows == 0L) abort("`data` must be given: a data frame with a row per subject and visit.")
  as_table(Filter(function(value) NROW(value) == rows, values))
}

#' @noRd
refuse_no_formula <- function() abort("`formula` must be given, as in `y ~ time + (1 | id)`.")

#' The name of the subject column, on which `id` and every random term must agree
#' @param id String or `NULL`.
#' @param models List of results of [parse_model()].
#' @noRd
subject_name <- function(id, models) {
  for (model in models) id <- c(id, model$id)
  if (is.null(id)) {
    abort("The subject is not named. Add a random term such as `(1 | id)`, or give `id`.")
  }
  if (any(id != id[1L])) refuse_second_grouping(unique(id))
  id[1L]
}

#' How the formulas use a column: the `use` of [clean_column()]
#' @param name String: the column.
#' @inheritParams read_panel
#' @noRd
column_use <- function(name, request) {
  column <- as.name(name)
  for (at in seq_along(request$models)) {
    if (identical(request$models[[at]]$response, column)) {
      return(response_use(request$families[[at]], outcome = at == 1L))
    }
  }
  sides <- lapply(request$models, function(model) c(model$response, model$fixed, model$random))
  around <- unlist(lapply(unlist(sides, use.names = FALSE), functions_around, column))
  if (any(around %in% factor_functions)) {
    return("category")
  }
  computed <- !around %in% c("+", "-", "*", ":", "/", "^", "(", "relevel", "C")
  if (any(computed) || identical(name, request$time)) "code" else "covariate"
}

#' @param family String from [family_name()], or `NULL`.
#' @param outcome Logical: is the response the outcome, whose numbers are Gaussian by default?
#' @noRd
response_use <- function(family, outcome) {
  if (is.null(family)) {
    return(if (outcome) "measurement" else "response")
  }
  if (family %in% c("gaussian", "poisson")) "measurement" else "category"
}

#' The names of the functions that enclose a column in an expression
#' @param expression Language object.
#' @param column Symbol.
#' @noRd
functions_around <- function(expression, column) {
  if (is.call(expression) && as.character(column) %in% all.vars(expression)) {
    c(called(expression), unlist(lapply(as.list(expression)[-1L], functions_around, column)))
  }
}
