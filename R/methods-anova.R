#' Compare nested mixed, joint or marginal fits
#'
#' Likelihood-ratio tests of each fit against the next smaller one. Fits to different data, fits
#' that are not nested and fits that did not converge are refused. A joint model describes other
#' data than the outcome alone, so the two cannot be compared, by a test or by `AIC()`. The same
#' holds for [visit_fit()], whose likelihood includes the visits.
#'
#' A variance of zero lies on the boundary, where the usual chi-squared distribution is too
#' cautious. If the larger model has one more subject effect, the p-value comes from the equal
#' mixture of chi-squared distributions with `Df` and `Df - 1` degrees of freedom. If it has
#' several more, the same mixture gives an upper bound. The heading says which was used.
#'
#' @param object,... Two or more results of [mixed_fit()] or [joint_fit()], in any order.
#' @param refit Refit REML fits by maximum likelihood, as lme4 does? `FALSE` is allowed only if all
#'   have the same fixed terms.
#' @param k The penalty per parameter.
#' @return A data frame with lme4's columns. `AIC()` and `BIC()` are R's, with a warning where the
#'   likelihoods cannot be compared.
#' @examples
#' f <- fcsrt ~ year + (1 | id)
#' full <- joint_fit(f, dementia, auxiliary = ~cdr)
#' correlated <- update(full, association = "correlated")
#' shared <- update(full, association = "shared")
#' anova(shared, correlated, full)
#' AIC(shared, correlated, full)
#' @export
anova.auxlong_fit <- function(object, ..., refit = TRUE) {
  fits <- list(object, ...)
  names(fits) <- fit_labels(as.list(substitute(list(object, ...)))[-1L])
  if (length(fits) < 2L || !all(vapply(fits, has_likelihood, NA))) {
    abort(
      "`anova()` compares two or more results of `mixed_fit()` or `joint_fit()`. To test a term ",
      "of the outcome, see `tidy(fit)` or `confint(fit, contrast = )`."
    )
  }
  refitted <- check_flag(refit, "refit") && any(vapply(fits, `[[`, NA, "reml"))
  if (refitted) fits <- lapply(fits, by_maximum_likelihood)
  fits <- fits[order(vapply(fits, `[[`, 0, "parameters"))]
  tests <- lapply(seq_along(fits)[-1L], function(at) likelihood_ratio(fits[at - 1:0]))
  column <- function(name) c(NA, vapply(tests, `[[`, 0, name))
  loglik <- vapply(fits, `[[`, 0, "loglik")
  table <- data.frame(
    npar = vapply(fits, `[[`, 0, "parameters"), AIC = vapply(fits, AIC, 0),
    BIC = vapply(fits, BIC, 0), logLik = loglik, deviance = -2 * loglik,
    Chisq = column("statistic"), Df = column("df"), "Pr(>Chisq)" = column("p.value"),
    check.names = FALSE
  )
  heading <- c(
    paste0("Likelihood-ratio tests", if (refitted) ", after refitting by maximum likelihood"),
    unlist(lapply(tests, `[[`, "remark")), ""
  )
  structure(table, heading = heading, class = c("auxlong_anova", "anova", "data.frame"))
}

#' @rdname anova.auxlong_fit
#' @export
AIC.auxlong_fit <- function(object, ..., k = 2) {
  warn_if_incomparable(list(object, ...))
  NextMethod()
}

#' @rdname anova.auxlong_fit
#' @export
BIC.auxlong_fit <- function(object, ...) {
  warn_if_incomparable(list(object, ...))
  NextMethod()
}

#' @export
tidy.auxlong_anova <- function(x, ...) {
  names <- c("npar", "AIC", "BIC", "logLik", "deviance", "statistic", "df", "p.value")
  list2DF(c(list(term = rownames(x)), setNames(as.list(x), names)))
}

#' Names for fits, from the arguments that gave them
#' @param arguments List of expressions, or of the fits themselves after `do.call()`.
#' @noRd
fit_labels <- function(arguments) {
  labels <- paste("model", seq_along(arguments))
  short <- vapply(arguments, is.name, NA)
  labels[short] <- vapply(arguments[short], as.character, "")
  make.unique(labels)
}

#' @param fit Any object.
#' @noRd
has_likelihood <- function(fit) inherits(fit, c("auxlong_mixed", "auxlong_marginal"))

#' The same model by maximum likelihood
#' @param fit A mixed, joint or marginal fit.
#' @noRd
by_maximum_likelihood <- function(fit) {
  if (!fit$reml) {
    return(fit)
  }
  if (inherits(fit, "auxlong_marginal")) {
    return(marginal_fit(fit$panel, fit$responses, fit$structure, fit$within, FALSE, fit$call))
  }
  solution <- solve_mixed(fit$panel, fit$responses)
  new_mixed_fit(fit$association, solution, fit$panel, fit$responses, fit$call, FALSE, NULL)
}

#' Warn if information criteria would compare likelihoods of different things
#' @param fits List of objects.
#' @noRd
warn_if_incomparable <- function(fits) {
  own <- Filter(function(fit) has_likelihood(fit) || inherits(fit, "auxlong_visit_joint"), fits)
  scopes <- unique(vapply(fits, likelihood_scope, ""))
  reasons <- if (length(scopes) > 1L) {
    paste("the fits are to different data, one to", scopes[1L], "and one to", scopes[2L])
  } else if (inherits(fits[[1L]], "auxlong_visit_joint")) {
    unlist(lapply(own[-1L], incomparable_visits, own[[1L]]))
  } else {
    unlist(lapply(own[-1L], function(fit) incomparable(own[[1L]], fit)))
  }
  if (length(reasons)) warn("These criteria cannot be compared: ", reasons[1L], ".")
}

#' What a fit's likelihood describes, in words; another package's is taken to be of an outcome
#' @param fit Any object.
#' @noRd
likelihood_scope <- function(fit) {
  if (inherits(fit, "auxlong_visit_joint")) {
    return("the outcome with its visits")
  }
  if (is_joint(fit)) "the outcome with auxiliaries" else "one response alone"
}

#' Is a fit a mixed or marginal model of the outcome and auxiliaries?
#' @param fit Any object.
#' @noRd
is_joint <- function(fit) has_likelihood(fit) && length(fit$responses) > 1L

#' Why two joint models of outcome and visits cannot be compared, or `NULL`
#' @param a,b Results of [visit_fit()].
#' @noRd
incomparable_visits <- function(a, b) {
  # A fit keeps its windows, and which visits were events, only as text.
  events <- function(fit) {
    sub(".*, seen at ", "", grep("^(Outcome|Time|Never came):", fit$description, value = TRUE))
  }
  if (!identical(events(a), events(b))) {
    return("the fits differ in their visits, possible times, follow-up or eligible subjects")
  }
  incomparable(replace(a$outcome, "reml", FALSE), replace(b$outcome, "reml", FALSE))
}

#' Why two fits' likelihoods cannot be compared, or `NULL`
#' @param a,b Mixed, joint or marginal fits.
#' @noRd
incomparable <- function(a, b) {
  if (!setequal(response_names(a), response_names(b))) {
    return(paste0(
      "the fits are to different data, one to ", quoted(response_names(a)), " and one to ",
      quoted(response_names(b))
    ))
  }
  for (name in response_names(a)) {
    reason <- incomparable_response(seen_part(a, name), seen_part(b, name), a$reml || b$reml)
    if (!is.null(reason)) {
      return(reason)
    }
  }
  if (a$reml != b$reml) "one fit is by REML and one by maximum likelihood"
}

#' Why two models of one response have likelihoods that cannot be compared, or `NULL`
#' @param a,b Lists from `seen_part()`.
#' @param reml Logical: is either likelihood restricted?
#' @noRd
incomparable_response <- function(a, b, reml) {
  if (!identical(a$values, b$values) || !identical(a$sizes, b$sizes)) {
    return(paste0(
      "the fits are to different data (", counted(length(a$values), "value"), " of `", a$name,
      "` in one, ", formatC(length(b$values), big.mark = ","), " in the other). Fit both to the ",
      "same rows"
    ))
  }
  if ((a$family == "gaussian") != (b$family == "gaussian")) {
    return(paste0("`", a$name, "` has a density in one fit and probabilities in the other"))
  }
  if (reml && !isTRUE(all.equal(a$x, b$x, check.attributes = FALSE))) {
    "REML likelihoods need the same fixed terms. Use `reml = FALSE`"
  }
}

#' A response where it is seen, in an order that two fits to the same data share
#' @inheritParams by_maximum_likelihood
#' @param name String: the response.
#' @return The response on those rows, with its subjects' `sizes`, each row's `visit`, and `random`:
#'   the columns of `z` and of its links, whose clusters are `of`.
#' @noRd
seen_part <- function(fit, name) {
  panel <- fit$panel
  response <- fit$responses[[match(name, response_names(fit))]]
  rows <- order(panel$subject, response$values, panel$row, na.last = NA)
  linked <- unlist(lapply(response$links, `[[`, "effects"))
  response$of <- c(response$clusters, fit$responses[[1L]]$clusters[linked])
  response$random <- do.call(cbind, c(list(response$z), lapply(response$links, `[[`, "design")))
  for (field in c("values", "x", "offset", "z", "random")) {
    response[field] <- list(take_rows(response[[field]], rows))
  }
  c(response, list(sizes = rle(panel$subject[rows])$lengths, visit = panel$visit[rows]))
}

#' The likelihood-ratio test of one fit within another
#' @param pair Named list: the smaller fit and the larger.
#' @return A list: `statistic`, `df`, `p.value`, and a `remark` if the test is on a boundary.
#' @noRd
likelihood_ratio <- function(pair) {
  small <- pair[[1L]]
  large <- pair[[2L]]
  df <- large$parameters - small$parameters
  statistic <- 2 * (large$loglik - small$loglik)
  reason <- incomparable(small, large)
  if (is.null(reason)) reason <- untestable(small, large, statistic)
  if (!is.null(reason)) abort(quoted(names(pair)), " cannot be compared: ", reason, ".")
  statistic <- if (statistic < 1e-6) 0 else statistic
  added <- if (inherits(large, "auxlong_mixed")) {
    max(effect_offsets(large)) - max(effect_offsets(small))
  } else {
    0L
  }
  tails <- pchisq(statistic, df - c(0L, added > 0L), lower.tail = FALSE)
  remark <- if (added > 0L) {
    paste0(
      names(pair)[2L], " adds ", counted(added, "subject effect"), ", a boundary test: p is ",
      if (added > 1L) "an upper bound, ", "from the equal mixture of chi-squared on ", df - 1L,
      " and ", df, " df."
    )
  }
  remark <- c(remark, test_caveats(small, large))
  if (length(remark) > 1L) remark <- paste(remark, collapse = " ")
  p_value <- if (statistic > 0) mean(tails) else 1
  list(statistic = statistic, df = df, p.value = p_value, remark = remark)
}

#' What else enters a likelihood-ratio statistic; each is a warning too
#' @inheritParams untestable
#' @noRd
test_caveats <- function(small, large) {
  coefficients <- function(fit) vapply(fit$responses, function(response) ncol(response$x), 1L)
  places <- match(response_names(small), response_names(large))
  more <- coefficients(large)[places] > coefficients(small)
  given <- function(fit) as.double(fit[["nodes"]])
  inexact <- function(fit) isFALSE(fit$solution$settled)
  caveats <- c(
    if (more[1L] && any(more[-1L])) {
      paste(
        "The added terms enter an auxiliary's model too, so the test is of both. To test the",
        "outcome's alone, give both fits the same two-sided `auxiliary` formula."
      )
    },
    if (!identical(given(small), given(large)) || inexact(small) || inexact(large)) {
      "The fits differ in `nodes`, or had too few, so quadrature error is part of the statistic."
    }
  )
  for (caveat in caveats) warn(caveat)
  caveats
}

#' Why two fits to the same data give no likelihood-ratio test, or `NULL`
#' @param small,large Mixed, joint or marginal fits.
#' @param statistic Number: twice the gain in log-likelihood.
#' @noRd
untestable <- function(small, large, statistic) {
  if (!small$converged || !large$converged) {
    return("one did not converge")
  }
  if (small$parameters >= large$parameters || !is_nested(small, large)) {
    return("neither is a special case of the other. Use `AIC()`")
  }
  # Each log-likelihood is settled to 0.01 for every 1,000 subjects.
  if (statistic < -0.04 * max(1, length(small$panel$sizes) / 1000)) {
    "the larger has the lower likelihood, so it is not at its maximum or has too few `nodes`"
  }
}
