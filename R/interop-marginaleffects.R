# The methods through which marginaleffects, and insight beneath it, read a fit.

# marginaleffects accepts only the classes that this option lists.
.onLoad <- function(libname, pkgname) {
  known <- getOption("marginaleffects_model_classes")
  options(marginaleffects_model_classes = union(known, "auxlong_fit"))
}

# nolint start: object_name_linter, object_length_linter. The generics are not imported.
#' @exportS3Method marginaleffects::get_coef
get_coef.auxlong_fit <- function(model, ...) {
  if (is.null(model[["perturbed"]])) outcome_parameters(model)$estimates else model[["perturbed"]]
}

#' @exportS3Method marginaleffects::set_coef
set_coef.auxlong_fit <- function(model, coefs, ...) {
  model$perturbed <- coefs
  model
}

#' @exportS3Method marginaleffects::get_vcov
get_vcov.auxlong_fit <- function(model, vcov = NULL, ...) {
  if (is.null(vcov) || isTRUE(vcov)) {
    return(outcome_parameters(model)$covariance)
  }
  if (is.function(vcov)) vcov <- vcov(model)
  if (!isFALSE(vcov) && !is.matrix(vcov)) {
    abort("`vcov` must be TRUE, FALSE or a matrix, such as `vcov(fit, type = \"sandwich\")`.")
  }
  if (is.matrix(vcov)) vcov
}

#' @exportS3Method marginaleffects::get_predict
get_predict.auxlong_fit <- function(model, newdata = get_data.auxlong_fit(model), type = "response",
                                    re.form = NA, ...) {
  if (includes_effects(re.form)) abort("For predictions with the subject effects, use `predict()`.")
  type <- if (is.null(type)) "response" else check_choice(type, "type", c("response", "link"))
  values <- typical_values(outcome_design(model$panel, newdata), get_coef.auxlong_fit(model), type)
  rowid <- if ("rowid" %in% names(newdata)) newdata[["rowid"]] else seq_len(nrow(newdata))
  table <- list(rowid = rep(rowid, NCOL(values)))
  if (is.matrix(values)) table$group <- gl(ncol(values), nrow(values), labels = colnames(values))
  as_table(c(table, list(estimate = as.vector(values))))
}

#' @exportS3Method marginaleffects::get_group_names
get_group_names.auxlong_fit <- function(model, type = "response", ...) {
  outcome <- model$panel$outcome
  grouped <- outcome$family == "ordinal" && !identical(type, "link")
  if (grouped) outcome$levels else "main_marginaleffect"
}

#' @exportS3Method insight::get_data
get_data.auxlong_fit <- function(x, ...) {
  data <- fitted_table(x$panel$data, x$panel)
  # marginaleffects compares the levels of a column marked so, rather than take its slope.
  for (variable in as.list(attr(terms(x), "variables"))[-(1:2)]) {
    if (called(variable) %in% factor_functions && is.name(variable[[2L]])) {
      attr(data[[label_of(variable[[2L]])]], "factor") <- TRUE
    }
  }
  data
}

#' @exportS3Method insight::get_parameters
get_parameters.auxlong_fit <- function(x, ...) {
  estimates <- get_coef.auxlong_fit(x)
  as_table(list(Parameter = names(estimates), Estimate = unname(estimates)))
}

#' @exportS3Method insight::find_formula
find_formula.auxlong_fit <- function(x, ...) {
  structure(list(conditional = formula(terms(x))), class = c("insight_formula", "list"))
}
# nolint end
