#' Fits in other packages' hands
#'
#' Every fit, pooled and weighted ones included, works with broom's verbs, emmeans, marginaleffects
#' and mice. All of them see the outcome's model only, and the rows that have an outcome, in the
#' data's order, as with lme4.
#'
#' @section emmeans:
#' `emmeans::emmeans(fit, ~ arm | visit)` uses the fit's own degrees of freedom for each contrast:
#' Satterthwaite's, Barnard and Rubin's, or none. Means that rest on an empty cell are reported as
#' not estimable. Covariates are held at their mean over the rows with an outcome, so every method
#' uses the same grid; `at` overrides that. An ordinal fit takes the `mode` of `ordinal::clm()`:
#' `"latent"`, `"linear.predictor"`, `"cum.prob"`, `"exc.prob"`, `"prob"` or `"mean.class"`.
#'
#' @section marginaleffects:
#' Predictions, slopes and comparisons are on the `"response"` or the `"link"` scale, with subject
#' effects set to zero, like lme4's with `re.form = NA`. Under a non-identity link a mixed model's
#' are thus those of a typical subject. Averages run over the rows with an outcome; to average over
#' dropouts too, pass the whole data as `newdata`.
#'
#' @section mice:
#' `mice::pool(with(imputations, mixed_fit(y ~ time + (1 | id))))` works; without `data`, variables
#' are taken from where the formula was written. mice wants one complete-data number of degrees of
#' freedom for all coefficients, and `df.residual()` gives it the smallest of theirs. Counting rows
#' instead, as it does for lme4, would be far too many for a treatment effect. [mi_auxiliary()]
#' uses each coefficient's own.
#'
#' @param x,object,formula A fit.
#' @param data The data to which the model was fitted, to get all of its rows and columns back.
#' @param newdata Other rows to predict.
#' @param ... Not used.
#' @return
#' * `glance()`: one row, with `nobs`, `subjects`, `missing` (outcomes), `df.residual` and
#'   `converged`; for a likelihood also `sigma`, `logLik`, `AIC` and `BIC`; for imputation `m`.
#' * `augment()`: the data with `.fitted`, the mean on the response scale (given the subject's
#'   effects, where the model has them and `newdata` is not given), `.fixed`, the mean without
#'   them, and `.resid`. An ordinal outcome gets a column of probabilities for each category.
#' * `terms()` and `model.matrix()`: those of the fixed effects. `model.frame()` also holds the
#'   variables of the random terms and the subject.
#' @examples
#' fit <- joint_fit(fcsrt ~ factor(year) + (1 | id), dementia, auxiliary = ~cdr, time = "year")
#' glance(fit)
#' head(augment(fit))
#' head(model.matrix(fit))
#' if (requireNamespace("emmeans", quietly = TRUE)) emmeans::emmeans(fit, ~year)
#' @name auxlong_interop
NULL

#' @rdname auxlong_interop
#' @export
terms.auxlong_fit <- function(x, ...) {
  outcome <- x$panel$outcome
  fixed <- outcome$recipe$fixed$terms
  terms <- terms.formula(formula_of(outcome$model$fixed, environment(fixed), outcome$expression))
  attr(terms, "predvars") <- as.call(c(
    quote(list), outcome$expression, as.list(attr(fixed, "predvars"))[-1L]
  ))
  terms
}

#' @rdname auxlong_interop
#' @export
model.frame.auxlong_fit <- function(formula, ...) {
  panel <- formula$panel
  outcome <- panel$outcome
  model <- list(response = outcome$expression, env = outcome$model$env)
  columns <- setNames(list(response_column(model, outcome$name, panel)), outcome$name)
  for (part in c(list(outcome$recipe$fixed), outcome$recipe$random)) {
    columns[variable_labels(part$terms)] <- part_variables(part$terms, panel$data, panel$row)
  }
  columns[[panel$id_name]] <- panel$data[[panel$id_name]]
  structure(fitted_table(columns, panel), terms = terms(formula))
}

#' @rdname auxlong_interop
#' @export
model.matrix.auxlong_fit <- function(object, ...) {
  panel <- object$panel
  rows <- fitted_rows(panel)
  x <- panel$outcome$x[rows, , drop = FALSE]
  rownames(x) <- panel$row[rows]
  recipe <- panel$outcome$recipe
  structure(x, assign = recipe$assign, contrasts = recipe$fixed$contrasts)
}

#' @rdname auxlong_interop
#' @export
df.residual.auxlong_fit <- function(object, ...) min(coefficient_table(object)$df, Inf)

#' The panel's rows that have an outcome, in the user's order
#' @param panel List from [new_panel()].
#' @noRd
fitted_rows <- function(panel) {
  rows <- which(!is.na(panel$outcome$values))
  rows[order(panel$row[rows])]
}

#' Columns on those rows, as a data frame whose row names are the user's row numbers
#' @param columns Named list of columns over the panel's rows.
#' @inheritParams fitted_rows
#' @noRd
fitted_table <- function(columns, panel) {
  rows <- fitted_rows(panel)
  structure(as_table(lapply(columns, take_rows, rows), length(rows)), row.names = panel$row[rows])
}
