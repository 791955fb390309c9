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
#' too if the transformation can be undone: logarithms and arithmetic. Chained equations also
#' fill in the auxiliaries, at the visits where they are measured; the joint model does not.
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

#' @rdname completed
#' @export
as_mids <- function(fit) {
  check_imputed(fit)
  if (!requireNamespace("mice", quietly = TRUE)) abort("`as_mids()` needs the package mice.")
  table <- flagged_table(fit)
  columns <- imputed_columns(fit, table, seq_len(fit$m))
  where <- matrix(FALSE, nrow(table), ncol(table), dimnames = list(rownames(table), names(table)))
  for (cells in columns) {
    table[[cells$name]] <- column_to_fill(table[[cells$name]], cells)
    table[[cells$name]][cells$rows] <- NA
    where[cells$rows, cells$name] <- TRUE
  }
  mids <- empty_mids(table, where, fit$m)
  for (cells in columns) {
    rising <- order(cells$rows)
    values <- as_table(setNames(lapply(cells$values, `[`, rising), seq_len(fit$m)))
    mids$imp[[cells$name]] <- `rownames<-`(values, cells$rows[rising])
  }
  mids
}

#' Fail unless a fit comes from imputation
#' @param fit What the user passed.
#' @noRd
check_imputed <- function(fit) {
  if (!inherits(fit, "auxlong_mi")) abort("`fit` must be a result of `mi_auxiliary()`.")
}

#' A `mids` object without imputations
#'
#' mice pastes names into formulas, so it is set up on a stand-in with plain names.
#' @param table Data frame.
#' @param where Logical matrix of its shape: the imputed cells.
#' @param m Integer: the number of imputations.
#' @noRd
empty_mids <- function(table, where, m) {
  stand_in <- as.data.frame(matrix(seq_along(where), nrow(where)))
  mids <- mice::mice(stand_in, m = m, maxit = 0L, printFlag = FALSE, remove.collinear = FALSE)
  mids$predictorMatrix[] <- 0
  mids[c("data", "where", "nmis")] <- list(table, where, colSums(where))
  mids$visitSequence <- names(table)
  mids$blocks[] <- names(table)
  dimnames(mids$predictorMatrix) <- list(names(table), names(table))
  for (field in c("imp", "method", "blocks", "post")) names(mids[[field]]) <- names(table)
  mids$method[mids$nmis > 0L] <- "auxlong"
  mids
}

#' Where each of the panel's rows stands among the user's rows and the appended ones
#' @param panel List from [complete_panel()].
#' @param data The user's data frame.
#' @noRd
long_rows <- function(panel, data) {
  added <- is.na(panel$row)
  replace(panel$row, added, nrow(data) + seq_len(sum(added)))
}

#' The user's data, with absent visits appended and the covariates of missed visits filled in
#' @inheritParams long_rows
#' @param names Character vector: the columns wanted.
#' @noRd
long_table <- function(panel, data, names = base::names(data)) {
  rows <- long_rows(panel, data)
  added <- which(is.na(panel$row))
  known <- c(panel$id_name, panel$time_name, panel$covariates)
  responses <- c(list(panel$outcome), panel$auxiliaries)
  measured <- unlist(lapply(responses, function(response) all.vars(response$expression)[1L]))
  columns <- lapply(setNames(nm = names), function(name) {
    column <- .subset2(data, name)
    source <- c(seq_len(nrow(data)), rep(NA_integer_, length(added)))
    if (name %in% known) {
      return(known_column(column, .subset2(panel$data, name), source, rows, panel))
    }
    if (length(added) && is.atomic(column) && !name %in% measured) {
      alike <- determining_source(take_rows(column, panel$row), panel)
      source[rows[added]] <- panel$row[alike[added]]
    }
    if (is.data.frame(column)) column[source, , drop = FALSE] else take_rows(column, source)
  })
  as_table(columns, nrow(data) + length(added))
}

#' For each of the panel's rows, one with the same value by its subject or visit, or `NA`
#' @param column Vector or matrix over the panel's rows.
#' @inheritParams long_rows
#' @noRd
determining_source <- function(column, panel) {
  source <- determining_rows(column, panel$subject)
  if (is.null(source)) source <- determining_rows(column, panel$visit)
  if (is.null(source)) NA_integer_ else source
}

#' A column that the panel has on every row, in the user's own type and spelling
#' @param column,cleaned The user's column, and the panel's.
#' @param source Integer vector: the user's row behind each long row, or `NA`.
#' @param rows Integer vector from [long_rows()].
#' @inheritParams long_rows
#' @noRd
known_column <- function(column, cleaned, source, rows, panel) {
  missed <- is.na(panel$outcome$values)
  key <- if (is.matrix(cleaned)) do.call(paste, asplit(cleaned, 2L)) else unclass(cleaned)
  models <- c(which(!missed), which(missed & !missing_rows(take_rows(column, panel$row))))
  source[rows[missed]] <- panel$row[models[match(key[missed], key[models])]]
  column <- take_rows(column, source)
  # A planned visit that nobody attended has no row to copy its time from.
  unseen <- which(is.na(source[rows]))
  if (length(unseen) && !is.matrix(column)) {
    values <- if (is.factor(cleaned)) as.character(cleaned[unseen]) else cleaned[unseen]
    if (is.factor(column)) column <- factor(column, union(levels(cleaned), levels(column)))
    column[rows[unseen]] <- values
  }
  column
}

#' The long table with the transformed responses and the flags, but no imputed value
#' @inheritParams completed
#' @noRd
flagged_table <- function(fit) {
  panel <- fit$panel
  table <- long_table(panel, fit$data)
  rows <- long_rows(panel, fit$data)
  responses <- c(list(panel$outcome), panel$auxiliaries)
  for (at in seq_along(fit$imputed)) {
    response <- responses[[at]]
    imputed <- rows[response_cells(fit, at, integer())$rows]
    if (at > 1L && !length(imputed)) next
    if (!is.name(response$expression) || !response$name %in% names(table)) {
      values <- response_column(
        list(response = response$expression, env = panel$outcome$model$env), response$name, panel
      )
      table[[response$name]] <- values[match(seq_len(nrow(table)), rows)]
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
  responses <- c(list(fit$panel$outcome), fit$panel$auxiliaries)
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
    own <- list(name = response$name, rows = rows[cells$rows], values = values)
    c(list(own), untransformed(response$expression, own, table))
  })
  unlist(columns, recursive = FALSE)
}

#' A column that can take imputed values: labelled codes become plain numbers
#' @param column Vector.
#' @param cells One element of [imputed_columns()].
#' @noRd
column_to_fill <- function(column, cells) {
  if (is_labelled(column) && !is_labelled(cells$values[[1L]])) unlabel(column) else column
}

#' The cells of the column inside a transformed response, in a list; `NULL` if it cannot be undone
#' @param expression Language object: the response.
#' @inheritParams column_to_fill
#' @inheritParams imputed_columns
#' @noRd
untransformed <- function(expression, cells, table) {
  name <- all.vars(expression)[1L]
  inverse <- if (is.call(expression)) inverse_of(expression, name, quote(.value))
  others <- setdiff(all.vars(inverse), ".value")
  if (is.null(inverse) || !all(c(name, others) %in% names(table)) || name %in% others) {
    return(NULL)
  }
  columns <- lapply(.subset(table, others), take_rows, cells$rows)
  undo <- function(values) eval(inverse, c(list(.value = values), columns), baseenv())
  list(list(name = name, rows = cells$rows, values = lapply(cells$values, undo)))
}

#' The expression for `name`, given that `expression` equals `value`; `NULL` if there is none
#' @param expression,value Language objects.
#' @param name String: a variable in the first argument of each call.
#' @noRd
inverse_of <- function(expression, name, value) {
  if (identical(expression, as.name(name))) {
    return(value)
  }
  other <- if (length(expression) == 3L) expression[[3L]]
  plain <- all(setdiff(all.names(other), all.vars(other)) %in% rowwise_functions)
  undone <- switch(paste(called(expression), length(expression) - 1L),
    "( 1" = ,
    "I 1" = value,
    "log 1" = call("exp", value),
    "log1p 1" = call("expm1", value),
    "log2 1" = call("^", 2, value),
    "log10 1" = call("^", 10, value),
    "+ 2" = call("-", value, other),
    "- 2" = call("+", value, other),
    "* 2" = call("/", value, other),
    "/ 2" = call("*", value, other)
  )
  if (plain && !is.null(undone)) inverse_of(expression[[2L]], name, undone)
}
