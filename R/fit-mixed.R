#' Mixed model for the outcome alone
#'
#' Fits a linear, logistic, probit, Poisson or ordinal mixed model with random terms on the
#' subject, or a mixed model for repeated measures (MMRM). The estimates are valid if outcomes are
#' missing at random given the covariates and the observed outcomes. [amar_test()] examines that,
#' and [joint_fit()] relaxes it.
#'
#' @section Method:
#' A Gaussian outcome is fitted by restricted or full maximum likelihood, in closed form, with
#' Satterthwaite's degrees of freedom; results equal those of lme4 and lmerTest. Other outcomes are
#' fitted by maximum likelihood with adaptive Gauss-Hermite quadrature. Nodes are added until the
#' log-likelihood is settled to 0.01 (per 1,000 subjects, where there are more). Their coefficients
#' are subject-specific, and their standard errors come from the observed information of all
#' parameters.
#'
#' @section How a fit can end:
#' * *Not converged*: a warning, a line in the printout, and `fit$converged` is `FALSE`.
#' * *Separated*: the outcome is perfectly predicted somewhere, so some estimate is infinite. This
#'   is reported in the same three ways.
#' * *Quadrature not settled*: the limit on nodes came first. A warning and a line in the printout.
#' * *On the boundary*: a variance is zero or a correlation is one. This is a true maximum, which
#'   the printout notes.
#' * *Not identified*: the design cannot tell the random terms apart, as with a random slope and
#'   two visits. This is an error.
#'
#' @section Limits:
#' The subject is the only grouping factor. A discrete outcome can have at most six subject
#' effects, and each one multiplies the time by the number of nodes. A Gaussian one can have 18.
#'
#' @inheritParams auxlong_data
#' @param covariance `"unstructured"` fits an MMRM, for a Gaussian outcome on a schedule. A random
#'   term then only names the subject, and `id` can replace it.
#' @param reml Use restricted maximum likelihood? By default, yes for a Gaussian outcome.
#' @param nodes Quadrature nodes per dimension, from 5 to 200. By default, as many as the data need.
#' @param se `"model"` for standard errors from the information, or `"sandwich"` for ones that are
#'   clustered on the subject and do not rely on the covariance model. These need many subjects,
#'   say 50 or more. `vcov(fit, type = )` gives either kind afterwards.
#' @param auxiliary,auxiliary_family Not used, as the printout then says. They are accepted so that
#'   one call fits every method.
#' @return An object of class `auxlong_mixed`. See [auxlong_fit] and [mixed_parameters] for its
#'   estimates, [predict.auxlong_mixed()] for predictions, and [anova.auxlong_fit()] and
#'   [check_fit()] to compare and check models.
#' @examples
#' fit <- mixed_fit(fcsrt ~ year + (1 | id), dementia)
#' fit
#' tidy(fit, conf.int = TRUE)
#' confint(fit, contrast = c("(Intercept)" = 1, year = 1))
#'
#' # A binary outcome
#' mixed_fit(I(fcsrt < 25) ~ year + (1 | id), dementia)
#' @export
mixed_fit <- function(formula, data, family = NULL, id = NULL, time = NULL, schedule = NULL,
                      follow_up = NULL, covariance = NULL, reml = NULL, nodes = NULL,
                      se = c("model", "sandwich"), auxiliary = NULL, auxiliary_family = NULL) {
  call <- named_call(match.call(), "mixed_fit")
  se <- check_choice(se, "se", c("model", "sandwich"))
  panel <- new_panel(formula, data,
    family = family, id = id, time = time, schedule = schedule, follow_up = follow_up,
    strict = !is.null(time) || !is.null(schedule) || !is.null(covariance)
  )
  fit <- fit_mixed_panel(panel, covariance, reml, nodes, se, call)
  if (!is.null(auxiliary) || !is.null(auxiliary_family)) {
    fit$notes <- c(fit$notes, "`auxiliary` was not used: this model is for the outcome alone.")
  }
  fit
}

#' The outcome-only fit of a panel; its auxiliaries play no part
#' @param panel List from `new_panel()`.
#' @param covariance `NULL` or `"unstructured"`.
#' @param reml Logical, or `NULL` for REML where it is possible.
#' @param nodes Number, or `NULL`.
#' @param se String: `"model"` or `"sandwich"`.
#' @param call The user's call.
#' @noRd
fit_mixed_panel <- function(panel, covariance = NULL, reml = NULL, nodes = NULL, se = "model",
                            call = NULL) {
  panel$auxiliaries <- list()
  if (is.null(reml)) reml <- panel$outcome$family == "gaussian"
  if (!is.null(covariance)) {
    structure <- check_choice(covariance, "covariance", "unstructured")
    return(fit_marginal_panel(panel, list(panel$outcome), structure, NULL, reml, se, call))
  }
  responses <- list(model_outcome(panel))
  solution <- solve_mixed(panel, responses, reml, nodes, se == "sandwich")
  new_mixed_fit(NULL, solution, panel, responses, call, reml, nodes)
}

#' Hand a fit to the marginal models
#' @inheritParams fit_mixed_panel
#' @param responses List of responses with their fixed designs, the outcome first.
#' @param structure,within Strings, as `marginal_fit()` takes them.
#' @noRd
fit_marginal_panel <- function(panel, responses, structure, within, reml, se, call) {
  fit <- marginal_fit(panel, responses, structure, within, check_flag(reml, "reml"), call)
  if (se == "sandwich") fit$vcov <- vcov(fit, type = "sandwich")
  fit$se <- se
  fit
}

#' The outcome as a response of a mixed model, once its random terms are known to be identified
#' @inheritParams fit_mixed_panel
#' @noRd
model_outcome <- function(panel) {
  outcome <- panel$outcome
  if (ncol(outcome$z) == 0L) {
    abort(
      "`formula` has no random term. Add one, such as `(1 | ", panel$id_name, ")`, or use a ",
      "model that needs none, such as an MMRM (`covariance = \"unstructured\"`) or `gee_fit()`."
    )
  }
  if (ncol(outcome$z) > most_dimensions) check_model_size(list(outcome))
  outcome$clusters <- outcome$blocks
  outcome$tied <- TRUE
  if (!is_identified(outcome, NULL, panel)) refuse_random_terms(outcome, panel)
  outcome
}

#' A call under its function's own name, which `lapply()` and `do.call()` would hide
#' @param call Call, from `match.call()`.
#' @param name String.
#' @noRd
named_call <- function(call, name) {
  if (called(call[[1L]]) != "::") call[[1L]] <- as.name(name)
  call
}
