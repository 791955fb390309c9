# Responses: the outcome and the auxiliaries, each with its family and its values coded for it.

most_categories <- c(ordinal = 100L, multinomial = 20L)

#' A family as the engine names it
#' @param family `NULL`, a family object or function, or a name.
#' @param name String: the argument's name.
#' @param multinomial Logical: is `"multinomial"` allowed?
#' @return `NULL`, or one of "gaussian", "logit", "probit", "poisson", "ordinal" and "multinomial".
#' @noRd
family_name <- function(family, name = "family", multinomial = FALSE) {
  if (is.null(family)) {
    return(NULL)
  }
  if (is.function(family)) family <- tryCatch(family(), error = function(failure) NA)
  if (inherits(family, "family")) family <- paste(family$family[1L], family$link)
  known <- c(
    gaussian = "gaussian", "gaussian identity" = "gaussian", poisson = "poisson",
    "poisson log" = "poisson", binomial = "logit", "binomial logit" = "logit", logit = "logit",
    "binomial probit" = "probit", probit = "probit", ordinal = "ordinal",
    if (multinomial) c(multinomial = "multinomial")
  )
  if (!is.character(family) || length(family) != 1L || !family %in% names(known)) {
    abort(
      "`", name, "` must be gaussian(), binomial() with a logit or probit link, poisson()",
      if (multinomial) ", \"multinomial\"", " or \"ordinal\"."
    )
  }
  known[[family]]
}

#' The family that the user gave each auxiliary, as a list with `NULL` where none was given
#' @param auxiliary_family The user's argument: one family, or a list matched by name.
#' @param models Named list from [parse_auxiliary()].
#' @noRd
auxiliary_families <- function(auxiliary_family, models) {
  given <- auxiliary_family
  if (is.null(given)) {
    return(vector("list", length(models)))
  }
  single <- inherits(given, "family") || (!is.list(given) && is.null(names(given)))
  if (single) {
    return(rep(list(family_name(given, "auxiliary_family", TRUE)), length(models)))
  }
  # `log(z)` answers to "log(z)", and to "z" if no other auxiliary uses that column.
  used <- lapply(models, function(model) all.vars(model$response))
  columns <- unlist(used, use.names = FALSE)
  owners <- rep(seq_along(used), lengths(used))
  owners[columns %in% columns[duplicated(columns)]] <- NA
  at <- match(names(given), names(models))
  at[is.na(at)] <- owners[match(names(given), columns)][is.na(at)]
  if (length(at) != length(given) || anyNA(at) || anyDuplicated(at)) {
    abort(
      "A list in `auxiliary_family` must be named after the auxiliaries",
      if (length(models)) paste0(": ", quoted(names(models))), "."
    )
  }
  families <- vector("list", length(models))
  families[at] <- lapply(given, family_name, "auxiliary_family", TRUE)
  families
}

#' A response without designs
#' @param model List with the `response` expression and its `env`.
#' @param family String from [family_name()], or `NULL` to choose one.
#' @param panel List with `data`, `row` and `text`.
#' @param role String: `"outcome"` or `"auxiliary"`.
#' @return A list: `name`, `expression`, `family`, `chosen` (was the family left to us?), `levels`
#'   and `values`.
#' @noRd
new_response <- function(model, family, panel, role) {
  name <- label_of(model$response)
  column <- response_column(model, name, panel)
  refuse_shifting_response(model, panel)
  refuse_uninformative(column, name, role)
  chosen <- is.null(family)
  if (chosen) family <- default_family(column, name, role)
  if (family == "ordinal" && name %in% panel$text) refuse_unordered_text(column, name)
  coded <- if (family %in% c("gaussian", "poisson")) {
    list(levels = NULL, values = numeric_values(column, name, family, panel$row))
  } else {
    category_values(column, name, family)
  }
  c(list(name = name, expression = model$response, family = family, chosen = chosen), coded)
}

#' Evaluate a response's expression
#' @inheritParams new_response
#' @param name String: its label.
#' @noRd
response_column <- function(model, name, panel) {
  expression <- as_written(model$response, panel$text)
  column <- evaluate_variable(expression, panel$data, model$env, panel$row, model$response)
  if (NCOL(column) > 1L) {
    abort("`", name, "` has several columns. Give one value per row; binary data as 0 and 1.")
  }
  if (is.character(column)) column <- clean_categories(column, name, "category")
  if (is.factor(column)) with_levels(column, text_labels(column, name)) else as.vector(column)
}

#' Fail if a response is never seen, or always the same
#' @param column Vector.
#' @param name String: its name.
#' @inheritParams new_response
#' @noRd
refuse_uninformative <- function(column, name, role) {
  values <- few_values(column, 1L)
  if (identical(values, numeric())) {
    abort("The ", role, " `", name, "` is missing in every row. Check how the column was read.")
  }
  if (length(values)) {
    abort(
      "The ", role, " `", name, "` is constant: it is ", format_values(column[!is.na(column)][1L]),
      " in every row that has it. Use an ", role, " that varies."
    )
  }
}

#' @inheritParams refuse_uninformative
#' @noRd
default_family <- function(column, name, role) {
  if (is.logical(column) || nlevels(column) == 2L) {
    return("logit")
  }
  if (is.ordered(column)) {
    return("ordinal")
  }
  if (!is.factor(column)) {
    return(if (role == "auxiliary" && !is.null(few_values(column, 2L))) "logit" else "gaussian")
  }
  if (role == "outcome") {
    abort(
      "The outcome `", name, "` has ", nlevels(column), " unordered categories (",
      quoted(levels(column), 4L, "\""), "). Make it an ordered factor, or reduce it to two."
    )
  }
  "multinomial"
}

#' @inheritParams refuse_uninformative
#' @noRd
refuse_unordered_text <- function(column, name) {
  if (nlevels(column) > 2L && anyNA(label_times(levels(column)))) {
    abort(
      "`", name, "` is text, so the order of ", quoted(levels(column), 4L, "\""), " is unknown. ",
      "Make it a factor with its levels from lowest to highest."
    )
  }
}

#' The values of a Gaussian or a Poisson response
#' @inheritParams refuse_uninformative
#' @param family String.
#' @param row Integer vector: the user's number of each row.
#' @noRd
numeric_values <- function(column, name, family, row) {
  if (is.factor(column)) {
    abort(
      "`", name, "` has categories, such as \"", levels(column)[1L], "\", but the ", family,
      " family needs numbers. Convert it, or choose another family."
    )
  }
  values <- as.double(column)
  bad <- if (family == "poisson") which(values < 0 | values != round(values))
  if (length(bad)) {
    abort(
      "`", name, "` is ", format_values(values[bad[1L]]), in_row(row[bad[1L]]), ", but the ",
      "Poisson family needs counts. For a rate, model the count with `offset(log(exposure))`."
    )
  }
  values
}

#' The `levels` of a categorical response, and its `values` from zero
#' @inheritParams numeric_values
#' @noRd
category_values <- function(column, name, family) {
  most <- if (family %in% names(most_categories)) most_categories[[family]] else 2L
  levels <- if (is.factor(column)) levels(column) else few_values(column, most)
  if (is.null(levels) || length(levels) > most) {
    abort(
      "`", name, "` has ", counted(sum(!is.na(unique(column))), "distinct value"), ", but the ",
      if (most == 2L) "binomial" else family, " family takes at most ", most,
      ". Merge categories, or choose another family."
    )
  }
  codes <- if (is.factor(column)) as.integer(column) else match(column, levels)
  if (is.logical(column)) levels <- as.logical(levels)
  list(levels = format_values(levels), values = codes - 1)
}

#' Fail if an auxiliary is the outcome, transformed or under another name
#' @param auxiliary,outcome Responses.
#' @param varies Named logical vector: which columns change within subjects.
#' @noRd
refuse_outcome_as_auxiliary <- function(auxiliary, outcome, varies) {
  measured <- function(response) intersect(all.vars(response$expression), names(varies)[varies])
  column <- measured(outcome)
  same_column <- length(column) == 1L && identical(measured(auxiliary), column)
  if (same_column || is_rescaled_copy(auxiliary$values, outcome$values)) {
    abort(
      "The auxiliary `", auxiliary$name, "` is the outcome `", outcome$name, "` itself. ",
      "Use another variable, one that is still seen when the outcome is missing."
    )
  }
}

#' Are two vectors missing together, and otherwise on one straight line?
#' @param first,second Numeric vectors that vary.
#' @noRd
is_rescaled_copy <- function(first, second) {
  anyNA(first) == anyNA(second) && identical(is.na(first), is.na(second)) &&
    sum(!is.na(first)) > 4L && isTRUE(abs(cor(first, second, "complete.obs")) > 1 - 1e-12)
}
