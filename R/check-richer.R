# Likelihood-ratio tests of a fit against the next richer structure.

#' A row for each richer model that was fitted
#' @param fit A mixed, joint or marginal fit.
#' @noRd
richer_tests <- function(fit) {
  smaller <- by_maximum_likelihood(fit)
  test <- function(model, fitter) {
    # A candidate that the design does not identify, or that is not richer, is passed over.
    tryCatch(
      richer_test(smaller, model, suppressWarnings(fitter())),
      auxlong_error = function(failure) NULL
    )
  }
  associations <- richer_associations(fit)
  rows <- do.call(rbind, Map(test, names(associations), associations))
  covariances <- richer_covariances(fit)
  for (model in names(covariances)) {
    if (is.null(rows)) rows <- test(model, covariances[[model]])
  }
  none <- data.frame(
    model = character(), statistic = double(), df = double(), p.value = double(), shift = double(),
    flagged = logical()
  )
  rbind(none, rows, make.row.names = FALSE)
}

#' One test, with the largest `shift` of a coefficient in the richer fit's standard errors
#' @param smaller,richer Fits by maximum likelihood.
#' @param model String: what the richer one has.
#' @noRd
richer_test <- function(smaller, model, richer) {
  test <- likelihood_ratio(list(smaller = smaller, richer = richer))
  shifts <- abs(coef(richer) - coef(smaller)) / sqrt(diag(vcov(richer)))
  data.frame(
    model = model, test[c("statistic", "df", "p.value")], shift = max(0, shifts),
    flagged = test$p.value < 0.01
  )
}

#' Functions that fit the richer associations, named as the printout calls them
#' @inheritParams richer_tests
#' @noRd
richer_associations <- function(fit) {
  richer <- if (inherits(fit, "auxlong_joint")) {
    switch(fit$association,
      shared = c("correlated", "full"),
      correlated = "full"
    )
  }
  fitters <- lapply(richer, function(association) function() fit_if_easy(fit$panel, association))
  setNames(fitters, paste0("association = \"", richer, "\"", recycle0 = TRUE))
}

#' Functions that fit the richer covariances over time, the nearest first
#' @inheritParams richer_tests
#' @noRd
richer_covariances <- function(fit) {
  panel <- fit$panel
  marginal <- function(structure, within = NULL) {
    function() marginal_fit(panel, fit$responses, structure, within, FALSE, NULL)
  }
  unstructured <- if (length(panel$schedule) %in% 2:12 && all(is_gaussian(fit$responses))) {
    list("an unstructured covariance" = marginal("unstructured"))
  }
  if (inherits(fit, "auxlong_marginal")) {
    free_within <- list("within = \"unstructured\"" = marginal("kronecker", "unstructured"))
    return(if (fit$structure == "kronecker") c(free_within, unstructured))
  }
  power <- function(degree) {
    function() fit_if_easy(with_random_power(panel, degree), fit$association)
  }
  c(list("a random slope" = power(1L)), unstructured, list("a random curvature" = power(2L)))
}

#' Fit a mixed or joint model, unless its quadrature would be slow
#' @param panel List from `new_panel()`.
#' @param association String, or `NULL` for the outcome alone.
#' @noRd
fit_if_easy <- function(panel, association) {
  responses <- model_responses(panel, association)
  if (quadrature_dimensions(responses) > easy_dimensions) abort("Too many dimensions.")
  new_mixed_fit(association, solve_mixed(panel, responses), panel, responses, NULL, FALSE, NULL)
}

#' A panel whose outcome has one more random term, a power of time, in its first block
#' @inheritParams fit_if_easy
#' @param degree Integer.
#' @noRd
with_random_power <- function(panel, degree) {
  time <- require_time(panel)$time
  z <- panel$outcome$z
  if (ncol(z) != degree) abort("This power is not the next.")
  panel$outcome$z <- cbind(z, "(power of time)" = (time - mean(time))^degree)
  panel$outcome$blocks <- c(panel$outcome$blocks, 1L)
  panel
}
