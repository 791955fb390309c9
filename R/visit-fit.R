#' Correct the estimates for informative visits
#'
#' Fits the outcome and the visit process jointly, or weights the visits by the inverse of their
#' rate.
#'
#' @section The joint model:
#' The outcome follows `formula`. Given its subject effects \eqn{b}, the link of the visit rate is
#' the terms of `visits` plus \eqn{\gamma'b + \delta z(t)'b + u}: a loading on each effect, one on
#' the subject's current deviation, and a normal frailty. This holds eqs. 22 and 23 of the paper.
#' The whole window counts, the time after the last visit included. Without `subjects`, the
#' likelihood of anyone without a scheduled visit is conditioned on at least one visit.
#'
#' The fit is by maximum likelihood with adaptive quadrature, as in [joint_fit()], with standard
#' errors from the observed information. The coefficients mean what they mean in [mixed_fit()], for
#' everyone eligible. In continuous time the rate is integrated with 18 Gauss-Legendre nodes over
#' the range of times, which suits a smooth rate. The visit model may have ten million rows.
#'
#' @section Weighting:
#' The rate after a subject's first visit is regressed on `visits`, in which a column that is known
#' only at the visits stands for its last value seen. The default is the outcome's fixed terms and
#' the last outcome. Each later unscheduled visit is weighted by the rate given the outcome's
#' covariates alone over that rate, in a GEE with working independence. Estimates are
#' population-averaged, and their sandwich errors allow for the estimated weights. A random
#' term only names the subject.
#'
#' @section When each helps, and when it harms:
#' From simulations with random intercepts and slopes (`validation/visit-fit.R` in the sources):
#'
#' | Visits are driven by | Joint model | Weighting |
#' |---|---|---|
#' | nothing but covariates and a frailty | valid | valid |
#' | the subject effects, or the current mean | **removes the bias** | leaves the intercept's |
#' | the same, and a season left out of `visits` | removes the bias | leaves much of it |
#' | an earlier outcome that was not seen | removes most of it | leaves most of it |
#' | the outcome itself, error included | leaves most of the intercept's | leaves most of it |
#' | a threshold on the subject's mean | **overcorrects** the intercept | leaves the intercept's |
#' | the last outcome seen | **harms** | **removes the bias** of GEE |
#'
#' If visits follow what was seen before, as when a doctor recalls a patient after a bad result, the
#' plain mixed model is valid and the joint model makes it worse. [visit_test()] cannot tell that
#' from dependence on the subject effects; knowing how visits come about can. Weighting never
#' corrects for what was not seen, and elsewhere its intercept is more biased than that of the
#' mixed model. With few repeated visits the joint model's estimates are much less precise than
#' the mixed model's. If visits lie on a grid, give `times`: a continuous rate corrects the trends
#' only in part once visits are frequent.
#'
#' @inheritSection visit_test Visits and windows
#' @inheritParams visit_test
#' @inheritParams mixed_fit
#' @param method `"joint"` or `"weighting"`.
#' @return A fit of class `auxlong_visit`, with the methods of [auxlong_fit] and those of
#'   [print.auxlong_visit()].
#' @inherit visit_process references
#' @seealso [visit_test()], [visit_bias()], [plot_visits()]
#' @examples
#' set.seed(1)
#' visits <- simulate_visits(3000, visit_process(mean = 0.5)) # the truth is 0, 1, 2 and 3
#' fit <- visit_fit(y ~ time * group + (time | id), visits,
#'   times = seq(0, 1, length.out = 25), subjects = attr(visits, "subjects")
#' )
#' fit
#'
#' # Visits that are driven by the last outcome seen
#' recalled <- simulate_visits(1000, visit_process(intercept = -2.5, last_seen = 0.3))
#' visit_fit(y ~ time * group + (1 | id), recalled,
#'   times = seq(0, 1, length.out = 25), method = "weighting"
#' )
#' @export
visit_fit <- function(formula, data, time = NULL, times = NULL, follow_up = NULL, scheduled = NULL,
                      subjects = NULL, visits = NULL, family = NULL, id = NULL,
                      method = c("joint", "weighting"), nodes = NULL) {
  call <- named_call(match.call(), "visit_fit")
  weighting <- check_choice(method, "method", c("joint", "weighting")) == "weighting"
  record <- modelled_record(formula, data, family, id, time, times, follow_up, scheduled,
    subjects = subjects, visits = visits, history = weighting
  )
  if (weighting) fit_visits_weighted(record, call) else fit_visits_jointly(record, nodes, call)
}
