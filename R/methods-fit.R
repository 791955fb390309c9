#' Build a result that has estimates
#'
#' Everything on "auxlong_fit" is written against these fields. A subclass whose intervals use a
#' t distribution overrides `contrast_df()`; one with several covariances overrides `vcov()`.
#' @param class Character vector: the subclasses.
#' @param coefficients Named numeric vector: the outcome's fixed effects.
#' @param vcov Numeric matrix: their covariance. It is given their names here.
#' @param panel The panel, from `new_panel()`.
#' @param call The user's call, from `match.call()`.
#' @param converged Logical.
#' @param ... Further named fields.
#' @noRd
new_fit <- function(class, coefficients, vcov, panel, call, converged = TRUE, ...) {
  terms <- names(coefficients)
  fit <- list(
    coefficients = coefficients,
    vcov = matrix(vcov, length(terms), length(terms), dimnames = list(terms, terms)),
    panel = panel, call = call, converged = converged, ..., format_version = 1L
  )
  class(fit) <- c(class, "auxlong_fit")
  fit
}

#' @importFrom nlme fixef
#' @export
nlme::fixef

#' @importFrom generics tidy
#' @export
generics::tidy

#' Estimates, intervals and tables from any fit
#'
#' These methods work alike on every fit of the package, pooled and weighted ones included. They
#' give the outcome's fixed effects, named as [model.matrix()] names them. Tests and intervals are
#' Wald's, on a t distribution where the method has degrees of freedom (Satterthwaite's for linear
#' mixed models, Barnard and Rubin's after imputation) and otherwise on the normal.
#'
#' `nobs()` counts the observed outcomes. `update()` evaluates the fit's call again, so it needs
#' the data under their old name, or a new `data` argument. It looks for `weights` and `subset`
#' among the data's columns first.
#'
#' @param object,x A fit.
#' @param parm Names or positions of coefficients; all by default.
#' @param level The confidence level.
#' @param conf.level The confidence level, under broom's name.
#' @param contrast A named vector of weights on the coefficients, such as
#'   `c(arm = 1, "time:arm" = 2)`; coefficients that it does not name get zero. A list of such
#'   vectors, or a matrix with named columns, gives several contrasts.
#' @param conf.int Add the interval's limits?
#' @param exponentiate Give `exp()` of the estimates and limits, such as odds ratios? Standard
#'   errors stay on the model's scale, as in broom.
#' @param effects,type Only [mixed and joint fits][mixed_parameters] have a choice of parameters and
#'   of covariance here. Other fits refuse any but their own.
#' @param formula. Changes to the formula, as in [update.formula()].
#' @param evaluate `FALSE` returns the new call.
#' @param ... For `update()`, the arguments to change. `confint()` and `tidy()` hand theirs to
#'   `vcov()`.
#' @return `tidy()` gives a data frame with `term`, `estimate`, `std.error`, `statistic`, `df` and
#'   `p.value`; `confint()` a matrix with a row for each coefficient or contrast.
#' @examples
#' fit <- joint_fit(fcsrt ~ year + (1 | id), dementia, auxiliary = ~cdr)
#' fixef(fit)
#' tidy(fit, conf.int = TRUE)
#' confint(fit, contrast = c("(Intercept)" = 1, year = 1)) # the mean after a year
#' coef(update(fit, association = "correlated"))
#' @name auxlong_fit
NULL

#' @rdname auxlong_fit
#' @export
coef.auxlong_fit <- function(object, effects = "fixed", ...) {
  refuse_other_estimates(object, effects)
  object$coefficients
}

#' @rdname auxlong_fit
#' @export
fixef.auxlong_fit <- function(object, ...) coef.auxlong_fit(object, ...)

#' @rdname auxlong_fit
#' @export
vcov.auxlong_fit <- function(object, type = NULL, effects = "fixed", ...) {
  refuse_other_estimates(object, effects, type)
  object$vcov
}

#' Fail if a method is asked for parameters or a covariance that it does not give
#' @param fit A result.
#' @inheritParams auxlong_fit
#' @param ... The method's other arguments, which are ignored.
#' @noRd
refuse_other_estimates <- function(fit, effects = "fixed", type = NULL, ...) {
  if (!identical(effects, "fixed")) {
    abort(
      "`effects` must be \"fixed\": this method gives only the outcome's coefficients.",
      if (inherits(fit, "auxlong_visit")) " For the others, use `tidy(fit, effects = )`."
    )
  }
  kinds <- c(
    auxlong_gee = "sandwich", auxlong_visit_weighted = "sandwich", auxlong_visit_joint = "model"
  )
  own <- unname(kinds[names(kinds) %in% class(fit)])
  if (!is.null(type) && !identical(type, own)) {
    abort(
      "`type` cannot be chosen: this result has only one kind of standard errors",
      if (length(own)) paste0(", \"", own, "\""), ". Omit it."
    )
  }
}

#' @rdname auxlong_fit
#' @export
nobs.auxlong_fit <- function(object, ...) sum(!is.na(object$panel$outcome$values))

#' @rdname auxlong_fit
#' @export
formula.auxlong_fit <- function(x, ...) x$panel$formula

#' @rdname auxlong_fit
#' @export
confint.auxlong_fit <- function(object, parm, level = 0.95, contrast = NULL, ...) {
  if (!missing(parm) && !is.null(contrast)) abort("Give `parm` or `contrast`, not both.")
  table <- coefficient_table(object, contrast, level, ...)
  interval_matrix(table, level, if (!missing(parm)) parm)
}

# nolint start: object_name_linter. The arguments' names are those of the generics.
#' @rdname auxlong_fit
#' @export
tidy.auxlong_fit <- function(x, conf.int = FALSE, conf.level = 0.95, exponentiate = FALSE,
                             contrast = NULL, ...) {
  tidy_table(coefficient_table(x, contrast, conf.level, ...), conf.int, exponentiate)
}

#' @rdname auxlong_fit
#' @export
update.auxlong_fit <- function(object, formula., ..., evaluate = TRUE) {
  call <- object$call
  call$formula <- formula(object)
  if (!missing(formula.)) call$formula <- update.formula(formula(object), formula.)
  changes <- as.list(substitute(list(...)))[-1L]
  if (sum(nzchar(names(changes))) < length(changes)) {
    abort("The arguments that `update()` changes must be named.")
  }
  if (!evaluate) {
    return(as.call(replace(as.list(call), names(changes), changes)))
  }
  kept <- as.list(call)[setdiff(names(call)[-1L], names(changes))]
  places <- list(parent.frame(), environment(formula(object)))
  home <- find_home(call[[1L]], kept, places)
  values <- home$values
  for (at in which(!reads_data(changes))) values[names(changes)[at]] <- list(...elt(at))
  unevaluated <- c(kept[reads_data(kept)], changes[reads_data(changes)])
  if (!any(reads_data(changes))) places <- c(home$place, places)
  readable <- function(place) can_read(place, unevaluated, values[["data"]])
  fit <- do.call(home$fitter, c(lapply(values, enquote), unevaluated),
    envir = Find(readable, places, nomatch = places[[1L]])
  )
  fit$call <- as.call(c(call[[1L]], kept, changes))
  fit
}
# nolint end

#' Evaluate a call's function and arguments again, in the first environment that can
#'
#' One whose data go with the call's `weights` and `subset` is preferred.
#' @param fitter Language object: the function.
#' @param arguments Named list of expressions.
#' @param places List of environments.
#' @return A list of the `place`, the `fitter`, and the `values` of those that do not read the data.
#' @noRd
find_home <- function(fitter, arguments, places) {
  reading <- reads_data(arguments)
  evaluate <- function(place) {
    values <- lapply(arguments[!reading], eval, place)
    list(place = place, fitter = eval(fitter, place), values = values)
  }
  homes <- list()
  for (place in places) {
    home <- tryCatch(evaluate(place), error = conditionMessage)
    if (is.list(home) && can_read(place, arguments[reading], home$values[["data"]])) {
      return(home)
    }
    if (is.list(home)) homes <- c(homes, list(home))
  }
  if (!length(homes)) {
    abort("`update()` cannot evaluate the fit's call again (", home, "). Give that argument anew.")
  }
  homes[[1L]]
}

#' Which arguments of a call does its function evaluate among the columns of the data?
#' @inheritParams find_home
#' @noRd
reads_data <- function(arguments) {
  !is.na(pmatch(names(arguments), c("weights", "subset"), duplicates.ok = TRUE))
}

#' Do such arguments find all that they need, among the data's columns or in an environment?
#' @param place Environment.
#' @inheritParams find_home
#' @param data Data frame, or `NULL`.
#' @noRd
can_read <- function(place, arguments, data) {
  all(vapply(setdiff(unlist(lapply(arguments, variables_in)), names(data)), exists, NA, place))
}
