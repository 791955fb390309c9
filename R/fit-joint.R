#' Joint model for the outcome and its auxiliaries
#'
#' Models the outcome together with auxiliary variables that are still seen when it is missing.
#' The estimates are then valid if outcomes are missing at random given the auxiliaries too
#' (A-MAR), and if the joint model is right: see [check_fit()]. The outcome's coefficients mean
#' what they mean in [mixed_fit()]; they are not adjusted for the auxiliaries.
#'
#' @section Associations:
#' * `"full"`: correlated subject effects, and an association within each visit. Gaussian
#'   responses have correlated errors. A discrete response `t` adds `theta * (t - E[t])` to the
#'   predictor of later responses, given the effects, in the order: discrete outcome, discrete
#'   auxiliaries, Gaussian responses. The term has mean zero.
#' * `"correlated"`: correlated subject effects only (Wang and Hall's eq. 5). The categories of a
#'   multinomial auxiliary share its effects. If the two are also tied within visits, this is
#'   biased even where the outcome alone is not.
#' * `"shared"`: each auxiliary takes the outcome's subject effects, times a loading (eq. 4).
#' * `"kronecker"`, `"unstructured"`: marginal models for Gaussian responses on a schedule, with a
#'   covariance of variables times one of visits, or a free one. A random term only names the
#'   subject.
#'
#' @section The model of an auxiliary:
#' With `auxiliary = ~z`, the model is built so that it does not bend the outcome's estimates:
#' * It has the outcome's fixed terms without offsets, and time is made flexible, in interactions
#'   too: a mean for each scheduled visit, or else a natural spline.
#' * It has the outcome's random terms and the association asked for, as far as the design
#'   identifies them. A visit-level association needs ten visits at which both were seen.
#' * An auxiliary with one value per subject, given once or repeated on every row, has no effects
#'   of its own. It has a loading on each of the outcome's.
#' * Past four quadrature dimensions, discrete auxiliaries keep only their intercepts. If the fit
#'   still does not converge, their effects are simplified further.
#'
#' The printout shows each model and what was left out. A two-sided formula, such as
#' `z ~ time + (1 | id)`, is fitted as written, and is an error if it is not identified. If it has
#' no random term it gets the default ones. Where the outcome has independent terms (`||`), each of
#' an auxiliary's terms is correlated with the outcome's matching one.
#'
#' @section Method:
#' Maximum likelihood, with exact derivatives. Only the effects of discrete responses need adaptive
#' Gauss-Hermite quadrature, so a model of Gaussian responses needs none. Standard errors come from
#' the observed information of all parameters. A row or a subject without an outcome still gives
#' its auxiliaries. Auxiliaries may have gaps of their own, or be measured at other times.
#'
#' Under `"full"`, a Gaussian outcome's coefficients keep their meaning only if the term from a
#' discrete auxiliary averages zero at every covariate value. A wrong model can break that, as when
#' the auxiliary acts on the outcome directly. So the term's posterior mean is regressed on the
#' outcome's design; if the result differs from zero (p < 0.01), it is added to the coefficients
#' and its variance to theirs, and the printout says so. The likelihood is unchanged. The default
#' model of an ordinal auxiliary, which cannot match each visit's shares, is recentred untested.
#'
#' @section Limits:
#' A model can have six quadrature dimensions: one for each effect that a discrete response takes.
#' Under `"full"`, if a discrete value is missing where a later response is seen, it is summed
#' over, and then every effect counts. Each dimension multiplies the time by five or more.
#'
#' A model can have 15 auxiliaries and 18 subject effects in all; past 18, default auxiliaries keep
#' only their intercepts. Under `"full"`, the Gaussian responses can be seen in 255 different
#' combinations, and the subjects' cross-products can take 8 GB.
#'
#' A skewed auxiliary that is modelled as Gaussian can do more harm than none. It earns a warning
#' that names a transformation.
#'
#' Dropping out must not itself change the later auxiliaries, as stopping a treatment may. If it
#' does, set them to `NA` after the visit at which each subject drops out.
#'
#' @inheritSection mixed_fit How a fit can end
#' @inheritParams auxlong_data
#' @inheritParams mixed_fit
#' @param association How the outcome and the auxiliaries are tied; see below.
#' @param within The covariance over visits of a `"kronecker"` model: `"unstructured"` (the
#'   default), `"cs"` or `"ar1"`.
#' @param reml Use restricted maximum likelihood? Only if every response is Gaussian.
#' @return An object of class `auxlong_joint`, with the methods of a [mixed_fit()].
#' @references Wang C, Hall CB (2010). Correction of bias from non-random missing longitudinal data
#'   using auxiliary information. *Statistics in Medicine* 29, 671-679.
#' @examples
#' fit <- joint_fit(fcsrt ~ year + (1 | id), dementia, auxiliary = ~cdr, time = "year")
#' fit
#' tidy(fit, effects = "association", conf.int = TRUE)
#'
#' # Simulated dropout that depends on the auxiliary; the true slope is -3
#' set.seed(1)
#' d <- simulate_dropout(500)
#' coef(mixed_fit(y ~ time + (1 | id), d))
#' coef(joint_fit(y ~ time + (1 | id), d, auxiliary = ~z))
#' @export
joint_fit <- function(formula, data, auxiliary, family = NULL, auxiliary_family = NULL,
                      association = c("full", "correlated", "shared", "kronecker", "unstructured"),
                      within = NULL, id = NULL, time = NULL, schedule = NULL, follow_up = NULL,
                      reml = FALSE, nodes = NULL, se = c("model", "sandwich")) {
  call <- named_call(match.call(), "joint_fit")
  if (missing(auxiliary) || is.null(auxiliary)) {
    abort("`joint_fit()` needs `auxiliary`, such as `~z`. For the outcome alone use `mixed_fit()`.")
  }
  se <- check_choice(se, "se", c("model", "sandwich"))
  panel <- new_panel(formula, data, auxiliary, family, auxiliary_family,
    id = id, time = time, schedule = schedule, follow_up = follow_up
  )
  skew <- warn_of_skew(panel)
  fit <- fit_joint_panel(panel, association, within, reml, nodes, se, call)
  fit$notes <- c(fit$notes, skew)
  fit
}

marginal_associations <- c("kronecker", "unstructured")
associations <- c("full", "correlated", "shared", marginal_associations)

#' The joint fit of a panel. The caller warns of skew, with `warn_of_skew()`.
#' @inheritParams fit_mixed_panel
#' @param association,within As the user gave them.
#' @noRd
fit_joint_panel <- function(panel, association = "full", within = NULL, reml = FALSE, nodes = NULL,
                            se = "model", call = NULL) {
  association <- check_choice(association, "association", associations)
  if (!is.null(within) && association != "kronecker") {
    abort("`within` applies only to `association = \"kronecker\"`.")
  }
  if (association %in% marginal_associations) {
    check_marginal(panel, panel_responses(panel), association)
    auxiliaries <- lapply(unname(panel$auxiliaries), with_flexible_means, panel)
    responses <- c(list(panel$outcome), auxiliaries)
    return(fit_marginal_panel(panel, responses, association, within, reml, se, call))
  }
  found <- solve_joint(panel, model_responses(panel, association), reml, nodes, se == "sandwich")
  new_mixed_fit(association, found$solution, panel, found$responses, call, reml, nodes)
}

#' Fit a joint model; if that fails, try simpler effects for the auxiliaries that were left to us
#' @inheritParams solve_mixed
#' @return A list of the `responses` that were fitted, and their `solution`. If every try fails,
#'   they are those of the first.
#' @noRd
solve_joint <- function(panel, responses, reml = FALSE, nodes = NULL, influence = FALSE) {
  first <- NULL
  while (!is.null(responses)) {
    solution <- solve_mixed(panel, responses, reml, nodes, influence)
    found <- list(responses = responses, solution = solution)
    if (solution$status == "converged" && solution$identified && solution$settled) {
      return(found)
    }
    if (is.null(first)) first <- found
    responses <- simpler_responses(responses)
  }
  first
}
