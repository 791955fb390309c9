# The columns of the dropout model that come from a subject's past. Columns travel as named lists
# of vectors over the panel's rows, with NA where a value does not exist.

most_history_lags <- 6L

#' What was seen of a variable before each row, as a list of columns
#' @param values Numeric vector over the panel's rows.
#' @param panel List from `complete_panel()`.
#' @param wanted Character vector: see `Past` in `history.rs`.
#' @noRd
past_of <- function(values, panel, wanted) {
  job <- list(sizes = panel$sizes, values = as.double(values), wanted = unname(wanted))
  setNames(engine("dropout_history", job), wanted)
}

#' A response's values as columns: numbers as they are, categories as indicators
#' @param values Numeric vector, coded as the response's.
#' @param response List from `new_response()`.
#' @param suffix String: follows the response's name.
#' @noRd
response_columns <- function(values, response, suffix) {
  name <- paste0(response$name, suffix)
  if (length(response$levels) <= 2L) {
    return(setNames(list(values), name))
  }
  others <- response$levels[-1L]
  indicators <- lapply(seq_along(others), function(code) 1 * (values == code))
  setNames(indicators, paste0(name, "[", others, "]"))
}

#' The default history: the last outcomes seen, the first, and their mean
#' @param outcome List from `new_response()`.
#' @inheritParams past_of
#' @param lags Integer: how many of the last values to keep.
#' @noRd
outcome_history <- function(outcome, panel, lags) {
  past <- past_of(outcome$values, panel, c(paste0("lag", seq_len(lags)), "first", "mean"))
  names(past) <- paste0(outcome$name, "_", names(past))
  c(response_columns(past[[1L]], outcome, "_lag1"), past[-1L])
}

#' The names that a `history` formula may use for the past, with what each means
#' @param history Formula.
#' @param outcome String: the outcome's name.
#' @return A named character vector of "first", "mean", "lag1", "lag2" and so on.
#' @noRd
history_meanings <- function(history, outcome) {
  names <- all.vars(history)
  prefix <- paste0(outcome, "_")
  short <- ifelse(startsWith(names, prefix), substring(names, nchar(prefix) + 1L), names)
  meanings <- setNames(sub("^last$", "lag1", short), names)
  meanings[grepl("^(first|mean|lag[1-9][0-9]?)$", meanings)]
}

#' Check the `history` argument, and give the columns of `data` that it needs
#' @param history What the user passed.
#' @param data What the user passed.
#' @noRd
history_variables <- function(history, data) {
  if (is.null(history)) {
    return(NULL)
  }
  if (!inherits(history, "formula") || length(history) != 2L || "lag" %in% all.names(history)) {
    abort(
      "`history` must be a one-sided formula in `last`, `first`, `mean`, `lag2`, `lag3` and so ",
      "on, such as `~ last + I(last - lag2)`."
    )
  }
  own <- setdiff(all.vars(history), names(history_meanings(history, "")))
  if (!missing(data)) intersect(own, names(data))
}

#' The variables of a `history` formula; the outcome's own column stands for its last value seen
#' @inheritParams history_meanings
#' @inheritParams past_of
#' @noRd
history_data <- function(history, panel) {
  outcome <- panel$outcome
  meanings <- history_meanings(history, outcome$name)
  last_row <- past_of(seq_along(outcome$values) + 0 * outcome$values, panel, "lag1")$lag1
  columns <- unclass(panel$data)
  own <- setdiff(intersect(all.vars(outcome$expression), names(columns)), panel$covariates)
  columns[own] <- lapply(columns[own], take_rows, last_row)
  columns[names(meanings)] <- past_of(outcome$values, panel, meanings)
  for (name in setdiff(intersect(all.vars(history), names(columns)), names(meanings))) {
    unknown <- which(missing_rows(columns[[name]]) & !is.na(last_row))[1L]
    if (!is.na(unknown)) {
      abort("`history` uses `", name, "`, which is missing", in_row(panel$row[unknown]), ".")
    }
  }
  as_table(columns)
}

#' The columns of the user's `history`
#' @inheritParams history_data
#' @param rows Integer vector: the rows that follow an outcome.
#' @noRd
user_history <- function(history, panel, rows) {
  data <- history_data(history, panel)[rows, , drop = FALSE]
  model <- list(fixed = history[[2L]], env = environment(history))
  environment(history) <- formula_scope(model, names(data))
  refuse <- function(failure) {
    abort("`history` cannot be evaluated: ", conditionMessage(failure), ".")
  }
  x <- tryCatch(
    model.matrix(history, model.frame(history, data, na.action = na.pass)),
    error = refuse, warning = refuse
  )
  if (any(is.infinite(x))) abort("`history` gives infinite values, as the log of zero does.")
  columns <- column_list(x[first_in_groups(rows, length(panel$subject)), , drop = FALSE])
  columns[names(columns) != "(Intercept)"]
}

#' An indicator for each pattern in which columns lack values
#' @param columns Named list of vectors.
#' @param rows Integer vector: the rows that matter.
#' @noRd
absence_columns <- function(columns, rows) {
  lacking <- lapply(Filter(anyNA, columns), is.na)
  lacking <- lacking[first_copies(lacking) == seq_along(lacking)]
  lacking <- lapply(Filter(function(absent) any(absent[rows]), lacking), as.double)
  setNames(lacking, paste("no", names(lacking), recycle0 = TRUE))
}

#' What natural cubic splines add to straight lines, with knots at the quantiles
#' @param columns Named list of double vectors; one with few distinct values adds nothing.
#' @param knots Integer vector: the number of interior knots wanted for each.
#' @inheritParams absence_columns
#' @noRd
spline_columns <- function(columns, knots, rows) {
  curved <- columns[knots > 0L]
  job <- list(columns = unname(curved), knots = as.integer(knots[knots > 0L]), rows = rows)
  bases <- engine("spline_columns", job)
  sizes <- lengths(bases)
  labels <- paste0("spline(", rep(names(curved), sizes), ")", sequence(sizes), recycle0 = TRUE)
  setNames(do.call(c, c(list(list()), bases)), labels)
}
