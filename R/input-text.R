# Text and factor columns: what counts as missing, the order of levels, and the usual accidents.

number_pattern <- "[-+]?([0-9]+[.]?[0-9]*|[.][0-9]+)([eE][-+]?[0-9]+)?"

date_pattern <- paste0(
  "^([0-9]{4}[-/][0-9]{1,2}[-/][0-9]{1,2}|[0-9]{1,2}[-/.][0-9]{1,2}[-/.]([0-9]{2}){1,2}|",
  "[0-9]{1,2}[- ]?(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*[- ]?[0-9]{2,4})($|[ t:])"
)

# Text that is hardly ever a category: what R, SAS, Stata and spreadsheets write for no value.
missing_mark_pattern <- "^([.][a-z_]?|n/?a|nan|null|#(n/a|name[?]|[a-z/0]+!))$"

# Text that can be a category, but among numbers stands for a missing one.
missing_words <- c("-", "--", "?", "n.a.", "nd", "missing", "unknown", "refused", "not done")

# Among numbers, other text in less than this share of the rows is a slip, not a category.
stray_share <- 0.05

#' A text or factor column as a factor without blank or unused levels
#' @inheritParams clean_column
#' @noRd
clean_categories <- function(column, name, use) {
  if (NCOL(column) > 1L) {
    abort("`", name, "` is a matrix of text. Make each of its columns a column of the data.")
  }
  text <- is.character(column)
  if (text) column <- coded_text(column)
  labels <- text_labels(column, name)
  if (text) labels <- natural_order(labels)
  column <- with_levels(column, labels)
  if (use != "category" && !is.ordered(column) && any(grepl("[0-9]", labels))) {
    refuse_text_dates(column, name)
    refuse_text_numbers(column, name, text, use)
  }
  refuse_twins(column, name, tolower(gsub("[\\h\\v]+", "", labels, perl = TRUE)))
  column
}

#' What cleaning takes from text and factors, for [as_written()]
#' @param columns Named list of the user's columns.
#' @param skip Character vector: the factors that no term uses.
#' @return The names of the text columns. The attribute `factors` lists the factors without their
#'   rows, which keep their levels and contrasts.
#' @noRd
given_categories <- function(columns, skip) {
  factors <- columns[are(columns, is.factor) & !names(columns) %in% skip]
  text <- names(columns)[are(columns, is.character)]
  if (length(factors)) attr(text, "factors") <- lapply(factors, `[`, 0L)
  text
}

#' Fail if a term's matrix of contrasts has rows for levels that do not occur
#' @param recipe List: the `fixed` part of a response's recipe, or one of its `random` parts.
#' @param panel List from [new_panel()].
#' @noRd
refuse_lost_contrasts <- function(recipe, panel) {
  given <- attr(panel$text, "factors")
  if (!all(names(recipe$xlevels) %in% names(panel$data))) {
    values <- part_variables(recipe$terms, panel$data, panel$row)
    given <- c(given, setNames(values, variable_labels(recipe$terms)))
  }
  for (name in names(recipe$xlevels)) {
    unused <- setdiff(levels(given[[name]]), recipe$xlevels[[name]])
    if (length(unused) && length(dim(attr(given[[name]], "contrasts")))) {
      abort(
        "The contrasts of `", name, "` include ", quoted(unused, mark = "\""), ", which no usable ",
        "row has. Remove such levels with `droplevels()`, then set the contrasts again."
      )
    }
  }
}

#' Text as a factor with a level for each value, `NA` included, so that each is read only once
#' @param text Character vector.
#' @noRd
coded_text <- function(text) {
  strings <- distinct_rows(list(text))
  given <- as.vector(text[strings$first])
  levels <- unique(given) # joins the encodings of one text
  codes <- if (identical(levels, given)) strings$group else match(given, levels)[strings$group]
  structure(codes, levels = levels, class = "factor")
}

#' The labels that a text or factor column uses, blank ones aside
#' @inheritParams clean_column
#' @noRd
text_labels <- function(column, name) {
  labels <- if (is.factor(column)) {
    levels(column)[tabulate(column, nlevels(column)) > 0L]
  } else {
    unique(as.vector(column))
  }
  if (!all(validEnc(labels))) {
    abort(
      "`", name, "` has text in an unknown encoding",
      in_row(match(labels[!validEnc(labels)][1L], column)),
      ". Read the file with its encoding, as in `read.csv(fileEncoding = \"latin1\")`."
    )
  }
  labels[grepl("[^\\h\\v]", labels, perl = TRUE)]
}

#' A text or factor column as a factor with the given levels; other values become `NA`
#' @inheritParams clean_column
#' @param labels Character vector.
#' @noRd
with_levels <- function(column, labels) {
  if (is.factor(column) && identical(levels(column), labels)) {
    return(column)
  }
  codes <- if (is.factor(column)) match(levels(column), labels)[column] else match(column, labels)
  attributes(codes) <- list(levels = labels, class = c(if (is.ordered(column)) "ordered", "factor"))
  # Contrasts that are given by name suit any levels.
  if (is.character(attr(column, "contrasts"))) attr(codes, "contrasts") <- attr(column, "contrasts")
  codes
}

#' Labels in the order of `factor()`, except that "Week 2" precedes "Week 10"
#' @inheritParams with_levels
#' @noRd
natural_order <- function(labels) {
  timed <- any(grepl("[0-9]", labels)) || any(tolower(labels) %in% names(opening_visits))
  times <- if (timed) label_times(labels)
  if (length(times) && !anyNA(times)) labels[order(times, labels)] else sort(labels)
}

#' Fail if two levels are the same but for case or spaces
#' @param column Factor.
#' @param name String: its name.
#' @param keys Character vector: its levels, reduced to what tells them apart.
#' @noRd
refuse_twins <- function(column, name, keys) {
  twin <- anyDuplicated(keys)
  if (twin == 0L) {
    return(invisible())
  }
  twins <- which(keys == keys[twin])[1:2]
  shown <- paste0("\"", levels(column)[twins], "\" (row ", match(twins, as.integer(column)), ")")
  abort(
    "`", name, "` has values that differ only in case or spaces: ", shown[1L], " and ", shown[2L],
    ". Spell them alike, for example with `trimws()` and `tolower()`."
  )
}

#' Fail if the levels are dates, whose order as text need not be that of time
#' @inheritParams refuse_twins
#' @noRd
refuse_text_dates <- function(column, name) {
  dated <- grepl(date_pattern, tolower(trimws(levels(column))))
  if (mean(dated) > 0.5) {
    row <- which(dated[column])[1L]
    abort(
      "`", name, "` holds dates as text, such as \"", as.character(column[row]), "\"", in_row(row),
      ". Convert it with `as.Date()`, giving the `format` unless the year comes first."
    )
  }
}

#' Fail if the levels are numbers that were read as text
#' @inheritParams refuse_twins
#' @param text Logical: was it text? A factor of whole numbers was probably made on purpose.
#' @inheritParams clean_column
#' @noRd
refuse_text_numbers <- function(column, name, text, use) {
  labels <- tolower(trimws(levels(column)))
  plain <- grepl(paste0("^", number_pattern, "$"), labels)
  comma <- grepl("^[-+]?[0-9.]*[0-9],[0-9.,]*[0-9]$", labels)
  suspect <- if (all(plain)) {
    are_measurements(labels, text, use)
  } else {
    # A covariate that the user made a factor may well have a rare level such as "Other".
    share <- if (text || use != "covariate") stray_share else 0
    are_damaged_numbers(labels, plain | comma, tabulate(column), share) ||
      have_one_unit(labels, use)
  }
  if (suspect) abort(text_number_message(column, name, plain, comma))
}

#' Are labels numbers, with some that cannot be read, and not grades such as 1, 2a and 3+?
#' @param labels Character vector, trimmed and in lower case.
#' @param numeric Logical vector: which labels are numbers, with either decimal mark.
#' @param counts Integer vector: the rows that have each label.
#' @param share Number: other text in less than this share of the rows is a slip.
#' @noRd
are_damaged_numbers <- function(labels, numeric, counts, share) {
  numbers <- sum(numeric | grepl(paste0("^", number_pattern, " ?%$"), labels))
  if (numbers > 7L && numbers >= length(labels) / 2) {
    return(TRUE)
  }
  damaged <- labels %in% missing_words | grepl(missing_mark_pattern, labels) |
    grepl(paste0("^[<>]=? ?", number_pattern, "$"), labels)
  graded <- grepl("^[0-9.]+([+a-d]| ?(-|to|or) ?([0-9.]+|more))$", labels)
  stray <- !numeric & !graded
  (numbers > 0L && all(numeric | damaged)) ||
    (numbers > 1L && any(stray) && sum(counts[stray]) < share * sum(counts))
}

#' Are most labels a number and the same unit, in more values than doses or visits would have?
#' @inheritParams are_damaged_numbers
#' @inheritParams clean_column
#' @noRd
have_one_unit <- function(labels, use) {
  units <- sub("^[-+]?[0-9][0-9.,]* ?", "", labels)
  units <- units[units != labels & !grepl("^[-_.]|^(st|nd|rd|th)|[0-9]{2}", units)]
  most <- switch(use, covariate = 12L, code = Inf, 7L)
  max(tabulate(match(units, units))) > max(most, length(labels) / 2)
}

#' Are labels that all read as numbers a measurement, not the codes of a few categories?
#' @inheritParams with_levels
#' @inheritParams refuse_text_numbers
#' @noRd
are_measurements <- function(labels, text, use) {
  if (any(grepl("^0[0-9]", labels))) {
    return(FALSE)
  }
  fractions <- any(as.numeric(labels) %% 1 != 0, na.rm = TRUE)
  most <- if (use %in% c("measurement", "response")) {
    if (text) 2L else 10L
  } else if (text) {
    if (fractions) 2L else 7L
  } else {
    if (fractions) 30L else Inf
  }
  length(labels) > most
}

#' @inheritParams refuse_twins
#' @param plain,comma Logical vectors: which levels are numbers, and which have a decimal comma.
#' @noRd
text_number_message <- function(column, name, plain, comma) {
  row <- if (all(plain)) which(!is.na(column))[1L] else which(!plain[column])[1L]
  remedy <- if (all(plain)) {
    "Convert it with `as.numeric(as.character())`"
  } else if (comma[column[row]]) {
    "Read the file with its decimal mark, as in `read.csv2()` or `dec = \",\"`"
  } else if (!any(plain)) {
    "Keep only the number, as `readr::parse_number()` does"
  } else {
    "Replace such values by a number or NA (see `na.strings` in `read.csv()`), then convert it"
  }
  paste0(
    "`", name, "` holds numbers as text, such as \"", as.character(column[row]), "\"", in_row(row),
    ". ", remedy, "; if they are categories, write `factor()` around it in the formula."
  )
}
