# What is probably not as the user meant it: notes for the printout, and warnings.

missing_codes <- c(-9999, -999, -99, -88, -9, 99, 888, 999, 9999, 99999)

# Among categories, 99 is as often "other".
category_codes <- setdiff(missing_codes, 99)

# A column with more values than this is not a set of groups.
most_groups <- 12L

#' The notes of a printout
#' @inheritParams describe_panel
#' @noRd
panel_doubts <- function(panel, mmrm = FALSE) {
  doubts <- c(
    unlist(lapply(panel$auxiliaries, doubt_ordinal), use.names = FALSE),
    if (mmrm) doubt_numeric_visit(panel),
    panel_warnings(panel)
  )
  paste("Note:", doubts, recycle0 = TRUE)
}

#' The doubts that are also warnings, because they change the answer
#' @inheritParams describe_panel
#' @noRd
panel_warnings <- function(panel) {
  doubts <- doubt_aliased(panel$outcome, panel)
  for (auxiliary in panel$auxiliaries) {
    if (!is.null(auxiliary$formula)) doubts <- c(doubts, doubt_aliased(auxiliary, panel))
    doubts <- c(doubts, doubt_filtered(auxiliary, panel))
  }
  for (name in panel$accounting$coded) doubts <- c(doubts, doubt_code(name, panel))
  for (name in panel$accounting$categories) doubts <- c(doubts, doubt_token(name, panel))
  c(doubts, doubt_long_ids(panel))
}

#' @inheritParams describe_panel
#' @noRd
warn_of_panel <- function(panel) {
  for (doubt in panel_warnings(panel)) warn(doubt)
}

#' @inheritParams describe_auxiliary
#' @noRd
doubt_ordinal <- function(auxiliary) {
  values <- if (auxiliary$chosen && auxiliary$family == "gaussian") few_values(auxiliary$values, 7L)
  if (length(values) >= 3L) {
    paste0(
      "`", auxiliary$name, "` has only the values ", quoted(format_values(values), 7L, ""),
      ", so it is probably ordinal. If so, use `auxiliary_family = \"ordinal\"`."
    )
  }
}

#' @inheritParams describe_panel
#' @noRd
doubt_numeric_visit <- function(panel) {
  variables <- variable_labels(panel$outcome$recipe$fixed$terms)
  name <- panel$time_name
  if (length(panel$schedule) > 2L && name %in% variables && !is.factor(panel$data[[name]])) {
    paste0(
      "`", name, "` is a number, so the means follow a straight line. In an MMRM the visit is ",
      "probably meant as a factor: `", label_of(call("factor", as.name(name))), "`."
    )
  }
}

#' An auxiliary that is never seen at a missing outcome
#' @inheritParams describe_auxiliary
#' @noRd
doubt_filtered <- function(auxiliary, panel) {
  if (seen_when_missed(auxiliary, panel) > 0L) {
    return(NULL)
  }
  if (is.null(panel$schedule) || missed_visits(panel) > 0L) {
    paste0(
      "The auxiliary `", auxiliary$name, "` is never seen where `", panel$outcome$name, "` is ",
      "missing. If rows with a missing outcome were filtered out, put them back: they carry the ",
      "correction."
    )
  }
}

#' A lone -99 or 999: a usual code that lies five standard deviations beyond all other values, or
#' is the only negative one
#' @param name String: a column of the panel's data.
#' @inheritParams describe_panel
#' @noRd
doubt_code <- function(name, panel) {
  column <- .subset2(panel$data, name)
  if (!is.numeric(column)) {
    return(NULL)
  }
  extremes <- column[c(which.min(column), which.max(column))]
  codes <- extremes[extremes %in% missing_codes]
  # Codes come in runs, as in 997, 998 and 999, whose members must not hide each other.
  runs <- c(codes, codes - sign(codes), codes - 2 * sign(codes))
  rest <- if (length(codes)) column[!is.na(column) & !column %in% runs]
  if (!length(rest)) {
    return(NULL)
  }
  gap <- pmax(min(rest) - codes, codes - max(rest))
  lone <- codes[gap > 5 * sd(rest) | (codes <= -88 & min(rest) >= 0)]
  if (length(lone) && max(rest) > min(rest)) {
    rows <- rep_len(panel$row, length(column))[column %in% lone[1L]]
    paste0(
      "`", name, "` is ", lone[1L], in_row(min(rows, na.rm = TRUE)),
      ", far from its other values: probably a code for missing. If so, set it to NA."
    )
  }
}

#' A category such as ".", "n/a" or -99, or the label of such a code
#' @inheritParams doubt_code
#' @noRd
doubt_token <- function(name, panel) {
  column <- .subset2(panel$data, name)
  labels <- levels(column)
  coded <- length(labels) <= most_groups &
    labels %in% c(category_codes, panel$accounting$code_labels[[name]])
  tokens <- labels[coded | grepl(missing_mark_pattern, labels, ignore.case = TRUE, perl = TRUE)]
  rows <- if (length(tokens)) panel$row[column %in% tokens[1L]]
  if (length(rows)) {
    paste0(
      "`", name, "` is \"", tokens[1L], "\"", in_row(min(rows, na.rm = TRUE)), ", which was ",
      "taken as a category but is probably a code for missing. If so, set it to NA."
    )
  }
}

#' Numeric ids past 2^53, where neighbouring whole numbers are stored as one
#' @inheritParams describe_panel
#' @noRd
doubt_long_ids <- function(panel) {
  if (is.double(panel$ids) && unclass(panel$ids)[length(panel$ids)] >= 2^53) {
    paste0(
      "`", panel$id_name, "` has more digits than a number can hold, so subjects may have been ",
      "merged when the file was read. Read that column as text."
    )
  }
}

#' Aliased columns, with the empty cells that cause them
#' @inheritParams describe_family
#' @inheritParams describe_panel
#' @noRd
doubt_aliased <- function(response, panel) {
  if (!length(response$aliased)) {
    return(NULL)
  }
  cells <- empty_cells(response, panel)
  paste0(
    "Left out of the model for `", response$name, "`, being aliased with other columns: ",
    quoted(response$aliased), ".",
    if (length(cells)) paste0(" It is never seen at ", quoted(cells, mark = ""), ".")
  )
}

#' The combinations of a term's categories in which a response is never seen, as text
#' @inheritParams doubt_aliased
#' @noRd
empty_cells <- function(response, panel) {
  recipe <- response$recipe$fixed
  variables <- part_variables(recipe$terms, panel$data, panel$row)
  names(variables) <- variable_labels(recipe$terms)
  groups <- lapply(variables, function(value) {
    if (NCOL(value) == 1L && (!is.numeric(value) || !is.null(few_values(value, 2L)))) factor(value)
  })
  seen <- !is.na(response$values)
  cells <- lapply(seq_along(attr(recipe$terms, "term.labels")), function(term) {
    factors <- groups[attr(recipe$terms, "factors")[, term] > 0L]
    size <- prod(vapply(factors, nlevels, 1L))
    if (size == 0 || size > 1e4) {
      return(NULL)
    }
    empty <- which(table(lapply(factors, `[`, seen)) == 0L, arr.ind = TRUE)
    parts <- lapply(seq_along(factors), function(at) {
      paste(names(factors)[at], "=", levels(factors[[at]])[empty[, at]], recycle0 = TRUE)
    })
    paste0("(", do.call(paste, c(parts, sep = ", ")), ")", recycle0 = TRUE)
  })
  unlist(cells)
}
