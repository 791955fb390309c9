#' Print and summarise a mixed or joint fit
#'
#' `print()` shows the data used, the models, the outcome's coefficients, the variances, and
#' anything that went wrong or was left out. `summary()` adds every other parameter, with intervals.
#' @param x,object A result of [mixed_fit()] or [joint_fit()].
#' @param digits Significant digits.
#' @param level The confidence level.
#' @inheritParams mixed_parameters
#' @param ... Not used.
#' @return `summary()` gives a list whose `coefficients` is a matrix like lme4's, and whose `table`
#'   holds all parameters.
#' @examples
#' summary(joint_fit(fcsrt ~ year + (1 | id), dementia, auxiliary = ~cdr))
#' @export
print.auxlong_mixed <- function(x, digits = 4L, ...) {
  print_mixed_header(x)
  print_parameters(summary(x), c("fixed", "cuts", "association"), digits)
  cat("\nVariation:\n")
  print(VarCorr(x), digits = digits)
  print_mixed_footer(x)
  invisible(x)
}

#' @rdname print.auxlong_mixed
#' @export
summary.auxlong_mixed <- function(object, level = 0.95, type = NULL, ...) {
  table <- parameter_table(object, "all", level, type = type)
  fixed <- table[table$effect == "fixed", ]
  coefficients <- as.matrix(fixed[c("estimate", "std.error", "df", "statistic", "p.value")])
  headings <- c("Estimate", "Std. Error", "df", "t value", "Pr(>|t|)")
  dimnames(coefficients) <- list(fixed$term, headings)
  structure(
    list(
      fit = object, coefficients = coefficients, table = table, level = level,
      se = if (is.null(type)) object$se else type, format_version = 1L
    ),
    class = "summary.auxlong_mixed"
  )
}

#' @export
print.summary.auxlong_mixed <- function(x, digits = 4L, ...) {
  print_mixed_header(x$fit)
  print_parameters(x, unique(x$table$effect), digits)
  print_mixed_footer(x$fit)
  invisible(x)
}

#' @export
print.auxlong_varcorr <- function(x, digits = 4L, ...) {
  width <- max(vapply(x, nrow, 1L)) - 1L
  shown <- do.call(rbind, Map(function(covariance, group) {
    size <- nrow(covariance)
    correlation <- matrix("", size, width + 1L)
    # A structural zero is no estimate, and stays blank.
    estimated <- which(lower.tri(covariance) & covariance != 0)
    correlation[estimated] <- sprintf("%.2f", attr(covariance, "correlation")[estimated])
    deviations <- formatC(attr(covariance, "stddev"), digits, format = "g")
    cbind(c(group, character(size - 1L)), rownames(covariance), deviations, correlation)
  }, unname(x), names(x)))
  shown <- rbind(c("Group", "Term", "Std. dev.", "Correlation", character(width)), shown)
  shown <- apply(shown[, seq_len(3L + width)], 2L, format)
  writeLines(trimws(paste("", apply(shown, 1L, paste, collapse = "  ")), "right"))
  invisible(x)
}

#' @export
as.data.frame.auxlong_varcorr <- function(x, ...) {
  do.call(rbind, Map(function(covariance, group) {
    variances <- which(row(covariance) == col(covariance))
    pairs <- which(lower.tri(covariance) & covariance != 0)
    names <- rownames(covariance)
    data.frame(
      grp = group, var1 = names[col(covariance)[c(variances, pairs)]],
      var2 = c(rep(NA_character_, length(variances)), names[row(covariance)[pairs]]),
      vcov = covariance[c(variances, pairs)],
      sdcor = unname(c(attr(covariance, "stddev"), attr(covariance, "correlation")[pairs]))
    )
  }, unname(x), names(x)))
}

#' Print some groups of a summary's parameters
#' @param summary A "summary.auxlong_mixed".
#' @param effects Character vector: the groups.
#' @param digits Integer.
#' @noRd
print_parameters <- function(summary, effects, digits) {
  headings <- c(
    fixed = coefficient_heading(summary$fit, summary$se), cuts = "Cut points",
    ran_pars = "Standard deviations and correlations",
    association = "Visit-level terms and loadings", auxiliary = "Coefficients of the auxiliaries"
  )
  tables <- split(summary$table, summary$table$effect)
  for (effect in intersect(names(headings), intersect(effects, names(tables)))) {
    print_section(headings[[effect]], tables[[effect]], digits, summary$level)
  }
}

#' What the outcome's coefficients are
#' @param fit An "auxlong_fit".
#' @param se String: the kind of standard errors.
#' @noRd
coefficient_heading <- function(fit, se) {
  scale <- switch(fit$panel$outcome$family,
    logit = "subject-specific log odds",
    probit = "subject-specific probits",
    poisson = "subject-specific log rates",
    ordinal = "subject-specific log odds of a higher category"
  )
  details <- paste(c(scale, if (identical(se, "sandwich")) "sandwich errors"), collapse = "; ")
  if (nzchar(details)) details <- paste0(" (", details, ")")
  paste0("Coefficients of ", fit$panel$outcome$name, details)
}

#' Print the method, whatever went wrong, the models and the data
#' @param fit An "auxlong_mixed".
#' @noRd
print_mixed_header <- function(fit) UseMethod("print_mixed_header")

#' @export
print_mixed_header.default <- function(fit) {
  ties <- c(
    full = "correlated subject effects and a visit-level association",
    correlated = "correlated subject effects", shared = "shared subject effects"
  )
  say(
    if (is.null(fit$association)) "Mixed model" else "Joint model", " by ",
    if (fit$reml) "REML" else "maximum likelihood",
    if (!is.null(fit$association)) paste0(", \"", fit$association, "\": ", ties[[fit$association]])
  )
  for (problem in solution_problems(fit$solution, fit$responses)) say("WARNING: ", problem)
  say("Model: ", deparse1(fit$panel$formula))
  for (auxiliary in fit$responses[-1L]) say("Auxiliary model: ", auxiliary_model(auxiliary, fit))
  print_panel(fit$panel)
}

#' Print the likelihood, the quadrature and the notes
#' @inheritParams print_mixed_header
#' @noRd
print_mixed_footer <- function(fit) {
  solution <- fit$solution
  cat("\n")
  print_criteria(fit)
  if (solution$dimensions > 0L) {
    say(
      "Adaptive quadrature with ", paste(solution$nodes, collapse = " x "), " nodes",
      if (!is.null(fit$nodes)) ", as given; their accuracy was not checked", "."
    )
  }
  for (note in c(solution_remarks(solution, fit$responses), fit$notes)) say("Note: ", note)
}

#' Print the log-likelihood and the information criteria
#' @param fit A fit with `logLik()` and `reml`.
#' @noRd
print_criteria <- function(fit) {
  loglik <- logLik(fit)
  say(
    if (fit$reml) "Restricted log-likelihood " else "Log-likelihood ", sprintf("%.3f", loglik),
    " (", counted(attr(loglik, "df"), "parameter"), "), AIC ", sprintf("%.1f", AIC(loglik)),
    ", BIC ", sprintf("%.1f", BIC(loglik)), "."
  )
}

#' An auxiliary's model as text: the terms that were fitted, whoever chose them
#' @param auxiliary Response with its designs.
#' @param fit An "auxlong_fit".
#' @noRd
auxiliary_model <- function(auxiliary, fit) {
  recipe <- auxiliary$recipe
  terms <- recipe$fixed$terms
  fixed <- without_backticks(attr(terms, "term.labels")[unique(recipe$assign)], auxiliary$clock)
  offsets <- variable_labels(terms)[attr(terms, "offset")]
  own <- vapply(split(as.character(colnames(auxiliary$z)), auxiliary$clusters), function(columns) {
    intercept <- columns == "(Intercept)"
    columns <- c(as.integer(any(intercept)), columns[!intercept])
    paste0("(", paste(columns, collapse = " + "), " | ", fit$panel$id_name, ")")
  }, "")
  intercept <- if (attr(terms, "intercept") == 0L) "0" else if (length(fixed) == 0L) "1"
  linked <- if (length(auxiliary$links)) paste0("loading * effects of ", fit$panel$outcome$name)
  paste(auxiliary$name, "~", paste(c(intercept, fixed, offsets, own, linked), collapse = " + "))
}
