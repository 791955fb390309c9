#' Multiple imputation with auxiliary variables
#'
#' Imputes the missing outcomes from the observed ones, the auxiliaries and the covariates, fits
#' the analysis model to each completed data set, and pools the fits. The estimates are valid if
#' outcomes are missing at random given the auxiliaries too (A-MAR; Wang and Hall, section 3.2).
#' The auxiliaries enter the imputation only, so the coefficients mean what they mean in
#' [mixed_fit()], or in [gee_fit()] if `correlation` is given.
#'
#' @section Methods:
#' By default the data decide, and the printout says which method was used and why.
#' * `"sequential"`, for monotone dropout on a schedule. Visit by visit, the outcome is regressed
#'   on the earlier outcomes, the auxiliaries at all visits and every column of the analysis model.
#'   Parameters are drawn afresh for each imputation.
#' * `"chained"`, for gaps, late entry or incomplete auxiliaries. After one such pass, each variable
#'   at each visit is imputed in turn from all the others, for `iterations` rounds. A last pass,
#'   forward in time, draws the outcomes after dropout.
#' * `"joint"`, for irregular times or a visit that hardly anybody attended. The parameters of the
#'   default [joint_fit()] are drawn from their large-sample posterior, then each subject's
#'   effects, then the outcomes. It is only as good as that model.
#' * `"pmm"`, predictive mean matching, for skewed or bounded scores. As `"sequential"` or
#'   `"chained"`, but each value is copied from one of the five subjects with the nearest predicted
#'   mean. It cannot go beyond the values seen, so it corrects too little where those who leave are
#'   unlike all who stay.
#' * `"propensity"`, for monotone dropout. Values are copied, by the Bayesian bootstrap, within
#'   narrow strata of the chance of being missing. This restores each visit's mean, but not its
#'   relation to covariates or to other visits (Allison 2000), and warns if the model has any.
#'
#' @section The regressions:
#' A Gaussian variable has a linear regression with a flat prior. Categories have a logistic,
#' ordinal or multinomial one, and counts a negative binomial one; their parameters are drawn by
#' the Bayesian bootstrap under a weak prior, which stays sound under perfect prediction. Counts
#' predict as `log(1 + count)`, and none is drawn from a mean above ten times the largest seen.
#'
#' No auxiliary is dropped for lack of data. Where a regression would have more than one predictor
#' for three observations (or more than 64 that vary by visit), distant visits enter through their
#' mean. With fewer than ten residual degrees of freedom the slopes get a normal prior. So does a
#' category that is seen only among the missing, with a warning. The printout lists each case.
#'
#' @section Death, and leaving without a row:
#' Nothing is imputed outside `follow_up` or, with irregular times, at a visit that has no row. The
#' auxiliaries then correct nothing for dying or leaving, whereas in [joint_fit()] they do, and the
#' estimates can stay near those of [mixed_fit()]. To describe a cohort in which everyone stays,
#' leave `follow_up` out and, with irregular times, append a row with `NA` for each visit that was
#' due after a subject's last. For yearly visits up to year 12:
#'
#' ```r
#' last <- d[d$year == ave(d$year, d$id, FUN = max), ]
#' due <- pmax(floor(12 - last$year), 0)
#' added <- last[rep(seq_len(nrow(last)), due), ]
#' added$year <- added$year + sequence(due)
#' added[c("y", "z")] <- NA
#' mi_auxiliary(y ~ year + (year | id), rbind(d, added), auxiliary = ~z)
#' ```
#'
#' @section If dropout changes the auxiliary:
#' Every method uses the auxiliaries seen after a subject dropped out, and so assumes that dropping
#' out does not itself change them. That fails if, say, those who leave also stop a treatment that
#' acts on the auxiliary. `later_auxiliary = FALSE` then sets aside what was seen after the visit of
#' dropout, and imputes it like any missing value. The estimates describe what would have happened
#' had everyone stayed, as those of [ipw_fit()] do, at some cost in precision.
#'
#' @section Pooling:
#' Estimates are averaged, and their variance is `W + (1 + 1 / m) B`, from the mean variance `W`
#' within imputations and the variance `B` between them. Degrees of freedom are Barnard and
#' Rubin's, with Satterthwaite's for the complete data. `summary()` and `tidy()` add each
#' estimate's fraction of missing information (`fmi`) and Monte Carlo error (`mc.error`).
#'
#' [set.seed()] fixes the result, on any number of threads.
#'
#' @section Limits:
#' The regressions are additive: an interaction of auxiliaries must be an auxiliary of its own.
#' Sequential regression uses a later visit's auxiliary only if everyone concerned is still under
#' `follow_up` then. Missing covariates are not imputed. A fit holds at most 200 million imputed
#' values.
#'
#' @inheritParams auxlong_data
#' @inheritParams mixed_fit
#' @param auxiliary The auxiliary variables, as in `~ z1 + log(z2)`; `NULL` imputes under plain
#'   MAR. The covariates of a two-sided formula join the imputation model.
#' @param m The number of imputations. By default 50, then as many more as von Hippel's (2020) rule
#'   needs for standard errors that vary by 5% or less between runs.
#' @param method How to impute; see below.
#' @param iterations Rounds of chained equations. By default 10, then 40 or 160 if the chains have
#'   not converged.
#' @param correlation A working correlation of [gee_fit()], which makes the analysis a GEE.
#' @param delta A departure from A-MAR, added to the imputed outcomes on the scale of the linear
#'   predictor: a number, numbers named after the arms (`c(drug = 2, placebo = 0)`), or a formula
#'   in the data's columns (`~ 0.5 * week * (arm == "drug")`). See also [tipping_point()].
#' @param subset Whose imputed outcomes `delta` shifts: a condition on the data's columns, such as
#'   `arm == "drug"`. It never leaves rows out of the analysis.
#' @param gaps Shift missed visits that are followed by a return too? By default only those after
#'   dropout are shifted.
#' @param carry Impute each visit after dropout from the shifted earlier ones, so that shifts build
#'   up? Not for the joint model.
#' @param later_auxiliary Logical: use the auxiliaries seen after the visit at which a subject drops
#'   out? See below.
#' @return An object of class `auxlong_mi`. See [auxlong_fit] for its estimates, [auxlong_mi] for
#'   its summary and plots, [completed()] for the data sets and [pooled_test()] for tests of several
#'   terms. Its `method` and `m` say what was done.
#' @references Wang C, Hall CB (2010). Correction of bias from non-random missing longitudinal data
#'   using auxiliary information. *Statistics in Medicine* 29, 671-679.
#' @examples
#' set.seed(1)
#' fit <- mi_auxiliary(fcsrt ~ year + (1 | id), dementia, auxiliary = ~cdr, time = "year")
#' fit
#' plot(fit)
#'
#' # Keep the score within its range; then suppose that dropouts did 3 points worse than predicted
#' coef(update(fit, method = "pmm"))
#' coef(update(fit, delta = -3))
#' @export
mi_auxiliary <- function(formula, data, auxiliary = NULL, family = NULL, auxiliary_family = NULL,
                         id = NULL, time = NULL, schedule = NULL, follow_up = NULL, m = NULL,
                         method = c("auto", "sequential", "chained", "joint", "pmm", "propensity"),
                         iterations = NULL, covariance = NULL, correlation = NULL, reml = NULL,
                         nodes = NULL, delta = 0, subset = NULL, gaps = FALSE, carry = FALSE,
                         later_auxiliary = TRUE) {
  call <- named_call(match.call(), "mi_auxiliary")
  settings <- imputation_settings(m, method, iterations, gaps, carry)
  analysis <- analysis_model(covariance, correlation, reml, nodes)
  subset <- quoted_subset(substitute(subset), parent.frame())
  if (!is.null(subset) && (missing(delta) || is.null(delta))) {
    abort("`subset` only says whose outcomes `delta` shifts. To analyse fewer rows, filter `data`.")
  }
  if (missing(data)) {
    data <- data_around(formula, list(auxiliary, id, time, follow_up, subset$expression))
  }
  panel <- new_panel(formula, data, auxiliary, family, auxiliary_family,
    id = id, time = time, schedule = schedule, follow_up = follow_up, strict = TRUE
  )
  skew <- warn_of_skew(panel)
  panel <- complete_panel(panel)
  if (!check_flag(later_auxiliary, "later_auxiliary")) panel <- without_later_auxiliaries(panel)
  settings$shift <- outcome_shift(delta, subset, gaps, panel, data)
  fit <- impute_panel(panel, data, settings, analysis, call)
  fit$notes <- c(fit$notes, skew, if (!later_auxiliary) later_auxiliary_note)
  fit
}

imputation_methods <- c("auto", "sequential", "chained", "joint", "pmm", "propensity")
pilot_imputations <- 50L
later_auxiliary_note <- "Auxiliaries seen after the visit of dropout were treated as missing."

#' Blank the auxiliaries after the first of the visits that a subject misses for good
#' @inheritParams impute_panel
#' @noRd
without_later_auxiliaries <- function(panel) {
  gone <- after_dropout(require_time(panel, "tell which visits follow dropout"))
  later <- setdiff(which(gone & c(FALSE, gone[-length(gone)])), first_rows(panel))
  for (at in seq_along(panel$auxiliaries)) panel$auxiliaries[[at]]$values[later] <- NA
  panel
}

#' The checked settings of an imputation
#' @inheritParams mi_auxiliary
#' @noRd
imputation_settings <- function(m = NULL, method = "auto", iterations = NULL, gaps = FALSE,
                                carry = FALSE) {
  list(
    m = if (!is.null(m)) as.integer(check_number(m, "m", 2, 1e6, whole = TRUE)),
    method = check_choice(method, "method", imputation_methods),
    iterations = if (!is.null(iterations)) check_number(iterations, "iterations", 1, 1e4, TRUE),
    gaps = check_flag(gaps, "gaps"), carry = check_flag(carry, "carry")
  )
}

#' Impute, analyse and pool. The caller warns of skew, with `warn_of_skew()`.
#' @param panel List from [complete_panel()].
#' @param data The user's data frame.
#' @param settings List from [imputation_settings()], with a `shift` from [outcome_shift()].
#' @param analysis List from [analysis_model()].
#' @param call The user's call.
#' @noRd
impute_panel <- function(panel, data, settings, analysis, call = NULL) {
  check_analysis(panel, analysis)
  imputer <- new_imputer(panel, settings, analysis)
  pilot <- draw_until_converged(imputer, c(settings[["m"]], pilot_imputations)[1L])
  imputer$iterations <- pilot$iterations
  cells <- pilot$cells
  analyst <- new_analyst(panel, cells[[1L]], analysis)
  analyses <- analyse_imputed(analyst, cells[[1L]])
  done <- ncol(analyses$estimates)
  more <- if (is.null(settings[["m"]])) imputations_needed(analyses) - done else 0L
  if (more > 0L) {
    added <- draw_imputations(imputer, more, done)$cells
    analyses <- join_analyses(analyses, analyse_imputed(analyst, added[[1L]]))
    for (at in seq_along(cells)) cells[[at]]$values <- cbind(cells[[at]]$values, added[[at]]$values)
  }
  problems <- c(imputation_problems(imputer, pilot, panel), analysis_problems(analyses))
  for (problem in problems) warn(problem)
  fit <- new_fit("auxlong_mi", setNames(nm = analyst$terms), NA, panel, call,
    data = data, method = imputer$name, imputer = imputer[setdiff(names(imputer), "job")],
    analysis = analysis, imputed = cells, chains = pilot$chains, complete_fit = analyst$fit,
    problems = problems,
    notes = c(imputation_notes(imputer, pilot, panel), analysis_notes(analyses))
  )
  fit <- with_pooled(fit, analyses)
  fit$converged <- fit$converged && !isFALSE(pilot$chains$converged) && !isFALSE(imputer$converged)
  fit
}

#' Put pooled analyses into a fit
#' @param fit An "auxlong_mi".
#' @param analyses List from [analyse_imputed()].
#' @noRd
with_pooled <- function(fit, analyses) {
  pooled <- rubin_rules(analyses)
  terms <- names(fit$coefficients)
  fixed <- seq_along(terms)
  block <- function(x) matrix(x[fixed, fixed], length(terms), dimnames = list(terms, terms))
  fit$coefficients <- setNames(pooled$estimates[fixed], terms)
  fit[c("vcov", "within", "between")] <- lapply(pooled[c("total", "within", "between")], block)
  fit$estimates <- `colnames<-`(t(analyses$estimates[fixed, , drop = FALSE]), terms)
  fit$m <- ncol(analyses$estimates)
  fit$converged <- analyses$failed == 0L
  fit$all_parameters <- list(estimates = rowMeans(analyses$estimates), covariance = pooled$total)
  fit
}
