#' The completed data sets
#'
#' A fit keeps only the imputed cells. `completed()` puts those of one imputation into the data,
#' and `as_mids()` hands all of them to the mice package, to be used with `with()` and
#' [mice::pool()].
#'
#' The user's rows come first, in their order. Planned visits that had no row follow, with each
#' column filled in where the subject or the visit determines it. Rows outside `follow_up` stay as
#' they were.
#'
#' A transformed response, such as `log(y)`, gets a column of that name. `y` itself is filled in
#' too if the transformation can be undone: logarithms and arithmetic. With several columns, as in
#' `I(base - y)`, it is filled in where the others are known. Chained equations also fill in the
#' auxiliaries, at the visits where they are measured; the joint model does not.
#'
#' @param fit A result of [mi_auxiliary()].
#' @param k The number of the imputation.
#' @return `completed()` gives a data frame. Its logical column `.imputed` flags imputed outcomes,
#'   and `.imputed_z` those of an imputed auxiliary `z`. `as_mids()` gives a `mids` object.
#' @examples
#' set.seed(1)
#' fit <- mi_auxiliary(fcsrt ~ year + (1 | id), dementia, auxiliary = ~cdr)
#' first <- completed(fit, 1)
#' head(first[first$.imputed, ])
#'
#' if (requireNamespace("mice", quietly = TRUE)) {
#'   means <- with(as_mids(fit), lm(fcsrt ~ 1, subset = year == max(year)))
#'   mice::pool(means)$pooled[c("estimate", "t", "fmi")]
#' }
#' @export
completed <- function(fit, k = 1L) {
  check_imputed(fit)
  check_number(k, "k", 1, fit$m, whole = TRUE)
  table <- flagged_table(fit)
  for (cells in imputed_columns(fit, table, k)) {
    table[[cells$name]] <- column_to_fill(table[[cells$name]], cells)
    table[[cells$name]][cells$rows] <- cells$values[[1L]]
  }
  table
}

#' Fail unless a fit comes from imputation
#' @param fit What the user passed.
#' @noRd
check_imputed <- function(fit) {
  if (!inherits(fit, "auxlong_mi")) abort("`fit` must be a result of `mi_auxiliary()`.")
}

#' The long table with the transformed responses and the flags, but no imputed value
#' @inheritParams completed
#' @noRd
flagged_table <- function(fit) {
  panel <- fit$panel
  table <- long_table(panel, fit$data)
  rows <- long_rows(panel, fit$data)
  responses <- panel_responses(panel)
  for (at in seq_along(fit$imputed)) {
    response <- responses[[at]]
    imputed <- rows[response_cells(fit, at, integer())$rows]
    if (at > 1L && !length(imputed)) next
    if (!is.name(response$expression) || !response$name %in% names(table)) {
      values <- response_column(
        list(response = response$expression, env = panel$outcome$model$env), response$name, panel
      )
      table[[response$name]] <- values[first_in_groups(rows, nrow(table))]
    }
    flag <- if (at == 1L) ".imputed" else paste0(".imputed_", response$name)
    table[[flag]] <- seq_len(nrow(table)) %in% imputed
  }
  table
}

#' One response's imputed `rows` of the panel and their `values`
#'
#' An auxiliary that is constant within subjects was imputed once for each; all their rows get it.
#' @inheritParams completed
#' @param at Integer: 1 for the outcome, then the auxiliaries.
#' @param numbers Integer vector: the imputations wanted.
#' @noRd
response_cells <- function(fit, at, numbers) {
  cells <- fit$imputed[[at]]
  panel <- fit$panel
  index <- seq_along(cells$rows)
  if (at > 1L && is.null(auxiliary_series(panel$auxiliaries[[at - 1L]], panel)$visits)) {
    index <- match(panel$subject, panel$subject[cells$rows])
    cells$rows <- which(!is.na(index))
    index <- index[cells$rows]
  }
  list(rows = cells$rows, values = cells$values[index, numbers, drop = FALSE])
}

#' What to write into the table: for each column its `name`, `rows`, and `values` by imputation
#' @inheritParams response_cells
#' @param table Data frame from [flagged_table()].
#' @noRd
imputed_columns <- function(fit, table, numbers) {
  rows <- long_rows(fit$panel, fit$data)
  responses <- panel_responses(fit$panel)
  columns <- lapply(seq_along(fit$imputed), function(at) {
    response <- responses[[at]]
    cells <- response_cells(fit, at, numbers)
    if (!length(cells$rows)) {
      return(NULL)
    }
    values <- lapply(seq_along(numbers), function(k) cells$values[, k])
    if (length(response$levels)) {
      kinds <- table[[response$name]][rows[match(seq_along(response$levels) - 1, response$values)]]
      values <- lapply(values, function(codes) kinds[codes + 1])
    }
    own <- list(name = response$name, rows = cells$rows, values = values)
    inner <- setdiff(measured_columns(response, fit$panel), claimed_columns(responses, at))
    inner <- intersect(inner, names(table))
    c(list(own), lapply(inner, untransformed, response$expression, own, fit$panel))
  })
  columns <- Filter(length, unlist(columns, recursive = FALSE))
  lapply(columns, function(cells) replace(cells, "rows", list(rows[cells$rows])))
}

#' The columns that one response's inverse leaves alone: responses, and what earlier ones use
#' @param responses List: the outcome, then the auxiliaries.
#' @inheritParams response_cells
#' @noRd
claimed_columns <- function(responses, at) {
  earlier <- lapply(responses[seq_len(at - 1L)], function(response) all.vars(response$expression))
  c(vapply(responses, `[[`, "", "name"), unlist(earlier))
}

#' A column that can take imputed values: labelled codes become plain numbers
#' @param column Vector.
#' @param cells One element of [imputed_columns()].
#' @noRd
column_to_fill <- function(column, cells) {
  if (is_labelled(column) && !is_labelled(cells$values[[1L]])) unlabel(column) else column
}
