# The table that sets fits side by side, and its printout.

#' Build a comparison
#' @param fits Named list of fits.
#' @inheritParams compare_methods
#' @param panel The panel that all fits share, or `NULL`.
#' @param test The result of `amar_test()`, or `NULL`.
#' @param mmrm Logical: is the analysis model an MMRM?
#' @param skipped Named character vector: why each absent method is.
#' @param warnings Character vector.
#' @noRd
new_comparison <- function(fits, contrast, level, panel = NULL, test = NULL, mmrm = FALSE,
                           skipped = NULL, warnings = NULL) {
  methods <- do.call(rbind, unname(Map(method_facts, fits, names(fits))))
  tables <- Map(function(fit, method, scale) {
    table <- method_estimates(fit, method, contrast, level)
    if (nrow(table) == 0L) abort("The model has no coefficients to compare. Add a fixed term.")
    cbind(method = method, table[names(wald_table("", 0, 1))], scale = scale)
  }, fits, methods$method, methods$scale)
  structure(class = "auxlong_comparison", list(
    table = do.call(rbind, unname(tables)), methods = methods, fits = fits, test = test,
    skipped = skipped, warnings = warnings, panel = panel, mmrm = mmrm, contrast = contrast,
    level = level, format_version = 1L
  ))
}

#' One fit's rows of the table
#' @param fit A fit of any class.
#' @param method String: its name.
#' @inheritParams compare_methods
#' @noRd
method_estimates <- function(fit, method, contrast, level) {
  tryCatch(
    if (is.null(contrast)) {
      estimate_table(fit, level)
    } else {
      coefficient_table(as_own_fit(fit, level), contrast, level)
    },
    error = function(failure) {
      abort("The estimates of `", method, "` cannot be tabulated: ", conditionMessage(failure))
    }
  )
}

#' What a fit estimates and from how much, as a one-row data frame; `NA` where it does not say
#' @inheritParams method_estimates
#' @noRd
method_facts <- function(fit, method) {
  facts <- list(
    method = method, scale = "Mean", subjects = NA_integer_, outcomes = NA_integer_,
    converged = !failed_to_converge(fit)
  )
  if (!inherits(fit, "auxlong_fit")) {
    facts$outcomes <- tryCatch(as.integer(nobs(fit))[1L], error = function(failure) NA_integer_)
    facts$scale <- foreign_scale(fit)
    return(as_table(facts))
  }
  panel <- fit$panel
  used <- !is.na(panel$outcome$values)
  if (inherits(fit, "auxlong_gee") && !is.null(fit[["weights"]])) used <- used & fit$weights > 0
  takes_everyone <- is_joint(fit) || inherits(fit, c("auxlong_mi", "auxlong_ipw"))
  facts$subjects <- if (takes_everyone) length(panel$sizes) else length(unique(panel$subject[used]))
  facts$outcomes <- sum(used)
  facts$converged <- isTRUE(fit$converged)
  if (panel$outcome$family != "gaussian") {
    averaged <- inherits(fit, c("auxlong_gee", "auxlong_visit_weighted")) ||
      identical(fit[["analysis"]]$kind, "gee")
    facts$scale <- if (averaged) "Population-averaged" else "Subject-specific"
  }
  as_table(facts)
}

#' The methods' names, with a mark on those that failed
#' @inheritParams compare_methods
#' @noRd
method_labels <- function(x) {
  paste0(x$methods$method, ifelse(x$methods$converged, "", " (NOT CONVERGED)"))
}

#' The terms to print or plot
#' @inheritParams compare_methods
#' @noRd
shown_terms <- function(x, terms) {
  all <- unique(x$table$term)
  if (is.null(terms)) {
    return(if (length(all) > 1L) setdiff(all, "(Intercept)") else all)
  }
  if (!is.character(terms) || !length(terms)) {
    abort("`terms` must name some of ", quoted(all, 20L), ".")
  }
  check_terms(terms, all, "terms")
  terms
}

#' @rdname compare_methods
#' @export
print.auxlong_comparison <- function(x, terms = NULL, digits = 4L, ...) {
  terms <- shown_terms(x, terms)
  if (!is.null(x$panel)) {
    say("Comparison of methods: ", deparse1(x$panel$formula))
    print_panel(x$panel, cohort = "none", mmrm = x$mmrm)
  }
  if (!is.null(x$test)) print_test_briefly(x$test)
  print_comparison(x, terms, digits)
  invisible(x)
}

#' The test of dropout, in a few lines
#' @param test The result of `amar_test()`.
#' @noRd
print_test_briefly <- function(test) {
  cat("\n")
  say(
    test$method, ": chi-squared = ", round(test$statistic, 2L), ", df = ", test$parameter, ", ",
    p_phrase(test$p.value), "."
  )
  for (paragraph in describe_verdict(test)) say(paragraph)
}

#' A table for each term and scale, then what the reader must know of them
#' @inheritParams compare_methods
#' @noRd
print_comparison <- function(x, terms, digits) {
  table <- x$table
  table$label <- method_labels(x)[match(table$method, x$methods$method)]
  scales <- unique(table$scale)
  for (term in terms) {
    for (scale in scales) {
      rows <- table[table$term == term & table$scale == scale, ]
      if (nrow(rows) == 0L) next
      rows$term <- rows$label
      heading <- paste0(term, if (scale != "Mean") paste0(" (", tolower(scale), ")"))
      print_section(heading, rows, digits, x$level)
    }
  }
  cat("\n")
  for (line in comparison_notes(x)) say(line)
}

#' The paragraphs under the table
#' @inheritParams compare_methods
#' @noRd
comparison_notes <- function(x) {
  imputed <- Filter(function(fit) inherits(fit, "auxlong_mi"), x$fits)
  c(
    paste0(names(imputed), ": ", vapply(imputed, describe_imputation, ""), recycle0 = TRUE),
    if (length(setdiff(x$methods$scale, "Mean")) > 1L) {
      "Subject-specific and population-averaged coefficients differ: compare within a block."
    },
    describe_samples(x$methods), describe_populations(x$fits),
    paste0(names(x$skipped), " could not be applied. ", x$skipped, recycle0 = TRUE),
    paste("Warning:", x$warnings, recycle0 = TRUE)
  )
}

#' A note on the methods' samples, if they differ
#' @param methods Data frame of [method_facts()].
#' @noRd
describe_samples <- function(methods) {
  differ <- function(counts) length(unique(counts[!is.na(counts)])) > 1L
  if (!differ(methods$subjects) && !differ(methods$outcomes)) {
    return(NULL)
  }
  methods <- methods[!is.na(methods$outcomes), ]
  samples <- unlist(Map(function(outcomes, subjects) {
    whose <- if (!is.na(subjects)) paste(" of", counted(subjects, "subject"))
    paste0(counted(outcomes, "outcome"), whose)
  }, methods$outcomes, methods$subjects))
  users <- vapply(split(methods$method, factor(samples, unique(samples))), quoted, "", Inf, "")
  sentences <- paste0(users, ": ", names(users), ".", collapse = " ")
  paste("Note: The methods used different samples.", sentences)
}

#' @rdname compare_methods
#' @export
summary.auxlong_comparison <- function(object, ...) {
  structure(list(comparison = object, table = object$table), class = "summary.auxlong_comparison")
}

#' @rdname compare_methods
#' @export
print.summary.auxlong_comparison <- function(x, digits = 4L, ...) {
  comparison <- x$comparison
  if (!is.null(comparison$test)) {
    print(comparison$test)
  } else if (!is.null(comparison$panel)) {
    print_panel(comparison$panel, cohort = "none", mmrm = comparison$mmrm)
  }
  print_comparison(comparison, unique(x$table$term), digits)
  for (method in names(comparison$fits)) {
    fit <- comparison$fits[[method]]
    if (inherits(fit, "auxlong_fit")) for (note in fit$notes) say("Note on ", method, ": ", note)
  }
  invisible(x)
}

# nolint start: object_name_linter. The arguments' names are those of the generic.
#' @rdname compare_methods
#' @export
tidy.auxlong_comparison <- function(x, conf.int = FALSE, conf.level = x$level, exponentiate = FALSE,
                                    contrast = x$contrast, ...) {
  refuse_other_estimates(x, ...)
  if (!missing(conf.level) || !missing(contrast)) x <- new_comparison(x$fits, contrast, conf.level)
  tidy_table(x$table, conf.int, exponentiate)
}
# nolint end

#' @rdname compare_methods
#' @export
coef.auxlong_comparison <- function(object, ...) {
  refuse_other_estimates(object, ...)
  table <- object$table
  in_order <- function(x) factor(x, unique(x))
  tapply(table$estimate, list(in_order(table$term), in_order(table$method)), identity)
}
