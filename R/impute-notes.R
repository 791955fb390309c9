# What the user is told of the draws: failures, doubts and changes.

#' The message for a failure of the engine's imputer
#' @param code String.
#' @param index Integer: the category, where one is at fault.
#' @noRd
explain_imputation <- function(code, index) {
  switch(code,
    empty_category = paste0(
      "Category number ", index, " of an ordinal variable is never seen, so it cannot be imputed. ",
      "Merge it with a neighbour."
    ),
    no_valid_draw = paste(
      "The joint model's parameters are too uncertain to draw from, as when an ordinal variable",
      "has very rare categories. Merge those, or simplify the model."
    ),
    "The imputation model cannot be fitted. Look for extreme values, or use fewer terms."
  )
}

#' The names of variables of the regressions: "`y` at 1, 2 and 3; `z` at 3"
#' @param variables Integer vector: their numbers.
#' @param drawn List with each variable's `response` and `visit` (0 if it has none).
#' @inheritParams impute_panel
#' @noRd
variable_list <- function(variables, drawn, panel) {
  names <- c(panel$outcome$name, names(panel$auxiliaries))
  visits <- split(drawn$visit[variables], drawn$response[variables])
  places <- vapply(visits, function(at) {
    if (all(at > 0L)) paste0(" at ", quoted(visit_labels(panel)[at], mark = "")) else ""
  }, "")
  paste0("`", names[as.integer(names(visits))], "`", places, collapse = "; ")
}

#' The reasons to doubt the imputations, each a sentence
#' @inheritParams with_imputation_job
#' @param drawn List from [draw_until_converged()].
#' @noRd
imputation_problems <- function(imputer, drawn, panel) {
  c(
    paste("The joint model that imputes:", imputer$problems, recycle0 = TRUE),
    if (isFALSE(drawn$chains$converged)) {
      table <- drawn$chains$table
      paste0(
        "The chained equations had not converged after ", counted(drawn$iterations, "round"),
        ", for ", variable_list(which(!table$converged), table, panel), ". Raise `iterations`, or ",
        "use `method = \"joint\"`; `plot(fit, \"chains\")` shows them."
      )
    },
    if (length(drawn$extrapolated)) {
      paste0(
        "Among those who miss ", variable_list(drawn$extrapolated, drawn, panel), ", a covariate ",
        "or an auxiliary takes a value, such as a category, that nobody with data there has. Its ",
        "effect was drawn from a prior about zero. Consider merging categories."
      )
    },
    if (imputer$name == "propensity" && length(baseline_covariates(panel))) {
      paste0(
        "The propensity score method does not keep the outcome's relation to ",
        quoted(baseline_covariates(panel)), ", and biases such ",
        "coefficients. The default method keeps it."
      )
    }
  )
}

#' What was changed for the user, each a sentence
#' @inheritParams imputation_problems
#' @noRd
imputation_notes <- function(imputer, drawn, panel) {
  regressed <- imputer$route %in% c("sequential", "chained") && length(panel$auxiliaries) > 0L
  note <- function(variables, text) {
    if (length(variables)) paste0("To impute ", variable_list(variables, drawn, panel), text)
  }
  c(
    unlist(lapply(imputer$responses, `[[`, "notes")),
    note(drawn$averaged, ", distant visits entered through their means."),
    note(drawn$few, ", the slopes needed a prior, as few subjects have data there."),
    if (regressed) {
      series <- imputer$job$responses[-1L]
      unlist(Map(unused_visits, panel$auxiliaries, series, list(panel)), use.names = FALSE)
    },
    if (regressed && imputer$route == "sequential" && min(panel$sizes) < max(panel$sizes)) {
      "A later visit's auxiliaries were used only where nobody's follow-up ends before it."
    }
  )
}

#' A sentence on the visits at which an auxiliary was too rarely seen to be used, if any
#' @param auxiliary,series Lists: the response, and its [auxiliary_series()].
#' @inheritParams impute_panel
#' @noRd
unused_visits <- function(auxiliary, series, panel) {
  if (is.null(series$visits)) {
    return(paste0("`", auxiliary$name, "` has one value for each subject, and entered once."))
  }
  unused <- setdiff(seq_along(panel$schedule), series$visits)
  if (length(unused)) {
    paste0(
      "`", auxiliary$name, "` was not used or imputed at ",
      quoted(visit_labels(panel)[unused], mark = ""), ", where fewer than ",
      fewest_auxiliary_values, " subjects have it."
    )
  }
}
