# From the user's table to plain columns: numbers, dates, logicals and factors, in the user's order.

# Past this size, the squares and products of values would overflow.
most_extreme <- 1e60

#' The columns that a call uses, as they stand
#'
#' As in lme4, a variable that is not in the data is taken from the formula's environment: as a
#' column if it has a value per row, and otherwise left there as a constant, such as knots. A
#' function is left there too, if the terms that name it call it.
#' @param data Data frame.
#' @param variables Character vector: the variables of the formulas.
#' @param envs List of the formulas' environments.
#' @param argument String: the name under which the user passed `data`.
#' @param formulas List, possibly nested, that holds the formulas.
#' @return A named list.
#' @noRd
find_columns <- function(data, variables, envs, argument = "data", formulas = list()) {
  if (anyDuplicated(names(data))) {
    twice <- intersect(variables, names(data)[duplicated(names(data))])
    if (length(twice)) abort("`", argument, "` has two columns called `", twice[1L], "`.")
  }
  present <- variables %in% names(data)
  columns <- .subset(data, variables[present])
  functions <- NULL
  for (name in variables[!present]) {
    found <- lapply(envs, function(env) get0(name, env))
    value <- Find(function(value) !is.null(value) && !is.function(value), found)
    if (is.null(value)) {
      if (!any(are(found, is.function))) refuse_unknown_column(name, data, argument)
      functions <- c(functions, name)
    }
    if (is.data.frame(value)) {
      abort("The formula reaches into the table `", name, "`. Use the names of columns alone.")
    }
    if (NROW(value) == nrow(data)) columns[[name]] <- value
  }
  for (name in functions) {
    if (!is_passed_function(name, formulas, data)) refuse_unknown_column(name, data, argument)
  }
  columns
}

#' @param name String: the column that was asked for.
#' @inheritParams find_columns
#' @noRd
refuse_unknown_column <- function(name, data, argument = "data") {
  known <- names(data)
  near <- known[tolower(known) %in% tolower(c(name, make.names(name)))]
  wide <- known[startsWith(known, name) & grepl("[0-9]$", known)]
  hint <- if (length(near)) {
    paste0(" Did you mean `", near[1L], "`?")
  } else if (length(wide) > 1L) {
    paste0(" With ", quoted(wide, 3L), " it looks wide: `?auxlong_data` shows how to reshape it.")
  } else if (length(known) == 1L && argument == "data") {
    paste0(" Its only column is `", known, "`: was the file read with the right separator?")
  } else if (length(known)) {
    paste0(" It has ", quoted(known, 8L), ".")
  }
  abort("`", argument, "` has no column `", name, "`.", hint)
}

#' Check an argument that names columns
#' @param value What the user passed, or `NULL`.
#' @param name String: the argument's name.
#' @param data Data frame.
#' @param most Integer: the number of columns that it may name.
#' @noRd
check_column_name <- function(value, name, data, most = 1L) {
  if (is.null(value)) {
    return(NULL)
  }
  if (!all(is.character(value), length(value) %in% seq_len(most)) || anyNA(value)) {
    abort("`", name, "` must be the name of a column", if (most > 1L) " or of two", ", in quotes.")
  }
  for (column in value) if (!column %in% names(data)) refuse_unknown_column(column, data)
  value
}

#' One column in plain form, with every kind of missing value as `NA`
#' @param column Vector or numeric matrix.
#' @param name String: its name.
#' @param use String: `"measurement"`, a response that must be numbers; `"response"`, one whose
#'   type decides its family; `"covariate"`; `"code"`, a covariate or time that is computed with, so
#'   that a labelled column keeps its codes; `"category"`, where the user asked for categories.
#' @noRd
clean_column <- function(column, name, use = "covariate") {
  if (!is.null(attributes(column))) column <- plain_column(column, use)
  if (is.character(column) || is.factor(column)) {
    return(clean_categories(column, name, use))
  }
  if (!typeof(column) %in% c("double", "integer", "logical")) {
    abort("`", name, "` is a column of type ", typeof(column), ". Make it numbers or a factor.")
  }
  column
}

#' Is a column a numeric vector with nothing attached, which needs no cleaning?
#' @inheritParams clean_column
#' @noRd
is_bare_number <- function(column) {
  is.null(attributes(column)) && is.numeric(column)
}

#' Strip what import packages attach to a column
#' @inheritParams clean_column
#' @noRd
plain_column <- function(column, use) {
  if (inherits(column, "integer64")) {
    return(as.numeric(integer64_text(column)))
  }
  if (is_labelled(column)) {
    return(unlabel(column, categories = has_categories(column, use)))
  }
  if (inherits(column, "POSIXlt")) {
    return(as.POSIXct(column))
  }
  if (inherits(column, c("factor", "Date", "POSIXct", "difftime")) || NCOL(column) > 1L) {
    return(column)
  }
  attributes(column) <- NULL
  column
}

#' Does a column carry the value labels or missing codes of SPSS, Stata or SAS?
#' @inheritParams clean_column
#' @noRd
is_labelled <- function(column) {
  inherits(column, "haven_labelled") ||
    (!is.factor(column) && !is.null(attr(column, "labels", exact = TRUE)))
}

#' A labelled column's codes, with user-missing ones as `NA`, or the factor of their labels
#' @inheritParams clean_column
#' @param categories Logical: give the factor?
#' @noRd
unlabel <- function(column, categories = FALSE) {
  codes <- column
  attributes(codes) <- NULL
  absent <- is.na(codes) | codes %in% attr(column, "na_values")
  range <- attr(column, "na_range")
  if (!is.null(range)) absent <- absent | (codes >= range[1L] & codes <= range[2L])
  codes[absent] <- NA
  if (!categories) {
    return(codes)
  }
  labels <- sort(attr(column, "labels", exact = TRUE))
  factor(codes, unname(labels), names(labels))
}

#' Is a labelled column categorical? It is if each value has a label, unless those name visits.
#' @inheritParams clean_column
#' @noRd
has_categories <- function(column, use) {
  labels <- attr(column, "labels", exact = TRUE)
  codes <- unique(unlabel(column))
  label <- names(labels)[match(codes[!is.na(codes)], labels)]
  !use %in% c("measurement", "code") && length(label) > 1L && !anyNA(label) &&
    (use != "covariate" || !are_visit_labels(label))
}

#' The digits of bit64's integers, which `data.table::fread()` gives for long numbers
#' @param column Vector of class `integer64`: 64-bit integers stored in doubles.
#' @noRd
integer64_text <- function(column) {
  bytes <- writeBin(as.vector(unclass(column)), raw(), endian = "big")
  words <- matrix(readBin(bytes, "integer", length(bytes), 2L, FALSE, "big"), 4L)
  negative <- words[1L, ] >= 32768L
  absent <- words[1L, ] == 32768L & colSums(words) == 32768L
  words[, negative] <- 65535L - words[, negative]
  high <- low <- 0
  for (word in 1:4) {
    low <- low * 65536 + words[word, ] + (negative & word == 4L)
    high <- high * 65536 + low %/% 1e9
    low <- low %% 1e9
  }
  digits <- sub("^0+(?=.)", "", sprintf("%.0f%09.0f", high, low), perl = TRUE)
  replace(paste0(ifelse(negative, "-", ""), digits), absent, NA)
}

#' Fail if a vector or matrix holds an infinite value, or one whose square would be
#' @param values Numeric vector or matrix.
#' @param name String: its name.
#' @param row Integer vector: the user's number of each row.
#' @noRd
refuse_extreme <- function(values, name, row) {
  bad <- which(abs(values) > most_extreme)[1L]
  if (is.na(bad)) {
    return(invisible())
  }
  abort(
    "`", name, "` is ", format(values[bad]), in_row(row[(bad - 1L) %% length(row) + 1L]), ". ",
    if (grepl("\\blog(2|10|1p)?\\(", name)) {
      "The log of zero is infinite: add a constant, as in `log(x + 1)`, or correct the value."
    } else if (is.finite(values[bad])) {
      "That is too large to compute with: rescale it, or correct the value."
    } else {
      "Infinite values cannot be used: correct the value, or set it to NA."
    }
  )
}

#' " in row 12", for a message
#' @param row Integer: the user's row number, or `NA` for a planned visit that has no row.
#' @noRd
in_row <- function(row) {
  if (is.na(row)) " at a visit that has no row" else paste0(" in row ", as.integer(row))
}

#' The subject column as a number, or as a factor whose levels are in natural order
#'
#' Shorter labels come first, so 2 precedes 10 whether ids are numbers, text or a factor, and a
#' seeded analysis gives the same result for each.
#' @inheritParams clean_column
#' @noRd
clean_id <- function(column, name) {
  if (inherits(column, "integer64")) column <- integer64_text(column)
  if (!is.character(column) && !is.factor(column)) column <- clean_column(column, name, "code")
  if (NCOL(column) > 1L) abort("The subject column `", name, "` must be a vector.")
  if (!is.character(column) && !is.factor(column)) {
    return(column)
  }
  if (is_labelled(column)) column <- unlabel(column)
  if (is.character(column)) column <- coded_text(column)
  labels <- text_labels(column, name)
  labels <- labels[order(nchar(labels, "bytes"), enc2utf8(labels), method = "radix")]
  column <- with_levels(column, labels)
  padded <- grepl("^[\\h\\v]|[\\h\\v]$", labels, perl = TRUE)
  keys <- replace(labels, padded, trimws(labels[padded], whitespace = "[\\h\\v]"))
  marks <- labels[grepl(missing_mark_pattern, keys, ignore.case = TRUE, perl = TRUE)]
  mark <- setdiff(marks, c("Na", "Nan", "Null"))[1L] # these are names
  if (!is.na(mark)) {
    abort(
      "The subject `", name, "` is \"", mark, "\"", in_row(match(mark, column)), ", which stands ",
      "for a missing value. Fill it in, or remove the row."
    )
  }
  # "a" and "A" are two subjects of a small example; "p01" and "P01" are a slip.
  refuse_twins(column, name, if (all(nchar(keys, "bytes") == 1L)) keys else tolower(keys))
  column
}

#' A data frame from equally long columns, unchecked
#' @param columns Named list.
#' @param rows Integer: their length.
#' @noRd
as_table <- function(columns, rows = NROW(columns[[1L]])) {
  attributes(columns) <- list(
    names = names(columns), class = "data.frame", row.names = c(NA_integer_, -rows)
  )
  columns
}

#' A matrix as a named list of its columns
#' @param x Numeric matrix.
#' @noRd
column_list <- function(x) {
  setNames(lapply(seq_len(ncol(x)), function(column) as.vector(x[, column])), colnames(x))
}

#' The columns of some vectors or matrices, as a list, with zero for `NA`
#' @param columns Unnamed list of doubles with equally many rows.
#' @noRd
zero_filled <- function(columns) {
  engine("zero_filled", list(columns = columns, rows = NROW(columns[[1L]])))
}

#' Which elements of a short list pass a test; a plain loop costs a third of `vapply()`
#' @param items List.
#' @param test Function that gives `TRUE` or `FALSE`.
#' @noRd
are <- function(items, test) {
  passed <- logical(length(items))
  for (at in seq_along(items)) passed[at] <- test(items[[at]])
  passed
}
