# From modelled responses to the engine, and from its answer to a fit.
#
# A modelled response is a response with its designs (see with_design()), and `clusters`, `links`
# and `tied` as src/rust/engine/src/fit/model.rs defines them.

most_dimensions <- 6L
# The work grows with about the sixth power of the number of subject effects.
most_effects <- 18L

#' Which responses are Gaussian
#' @param responses List of responses.
#' @noRd
is_gaussian <- function(responses) vapply(responses, `[[`, "", "family") == "gaussian"

#' The engine's job for a mixed or joint model
#' @param panel List from `new_panel()`.
#' @param responses List of modelled responses, the outcome first: `list(model_outcome(panel))`, or
#'   `model_responses()`.
#' @param reml Logical.
#' @param nodes Number, or `NULL` for as many as the data need.
#' @param influence Logical: is the sandwich wanted?
#' @noRd
mixed_job <- function(panel, responses, reml = FALSE, nodes = NULL, influence = FALSE) {
  check_nodes(nodes)
  parts <- lapply(responses, function(response) {
    if (check_flag(reml, "reml") && response$family != "gaussian") {
      abort("REML needs Gaussian responses, but `", response$name, "` is not. Use `reml = FALSE`.")
    }
    list(
      family = response$family, levels = length(response$levels), values = response$values,
      x = response$x, offset = response$offset, z = response$z, clusters = response$clusters,
      links = response$links, tied = response$tied
    )
  })
  list(
    sizes = panel$sizes, responses = parts, reml = reml, nodes = nodes, influence = influence,
    recentre = always_recentred(responses)
  )
}

#' Is a tied auxiliary ordinal, with its means left to us? Its cut points are the same at every
#' visit, so unlike other default models it cannot match each visit's shares.
#' @inheritParams mixed_job
#' @noRd
always_recentred <- function(responses) {
  rigid <- function(each) {
    each$tied && each$family == "ordinal" && length(each$levels) > 2L && is.null(each$formula)
  }
  any(vapply(responses[-1L], rigid, NA))
}

#' The engine's solution of a mixed or joint model
#' @inheritParams mixed_job
#' @noRd
solve_mixed <- function(panel, responses, reml = FALSE, nodes = NULL, influence = FALSE) {
  job <- mixed_job(panel, responses, reml, nodes, influence)
  engine("fit_mixed", job, explain_mixed(responses))
}

#' The `explain` of `engine()` for a mixed or joint model
#' @inheritParams mixed_job
#' @noRd
explain_mixed <- function(responses) {
  function(code, index) {
    name <- function() quoted(responses[[index]]$name)
    switch(code,
      too_many_dimensions = paste0(
        "The model needs ", index, " quadrature dimensions, and the limit is ", most_dimensions,
        ". Use fewer random terms", if (length(responses) > 1L) ways_to_simplify, "."
      ),
      too_many_nodes = paste0(
        "That many `nodes` in each of ", index, " dimensions make over 200,000 for each subject. ",
        "Use fewer, or leave `nodes` out."
      ),
      too_many_patterns = paste0(
        "The Gaussian responses are seen in ", index, " different combinations, and the limit is ",
        "255. Use fewer auxiliaries, `association = \"correlated\"`, or `mi_auxiliary()`."
      ),
      too_many_products = paste0(
        "The subjects' cross-products would take over 8 GB. Use fewer terms or auxiliaries, or ",
        "`association = \"correlated\"`."
      ),
      too_many_responses = "A joint model takes at most 15 auxiliaries. Use `mi_auxiliary()`.",
      not_finite = paste0("The model of ", name(), " has values too large to compute with."),
      aliased_fixed = paste0("The fixed terms of ", name(), " are too nearly collinear to fit."),
      aliased_random = paste0("The random terms of ", name(), " are collinear. Remove one."),
      no_residual_variation = paste0(
        "The fixed terms explain ", name(), " exactly, which leaves no variation to model."
      ),
      no_start = "The likelihood cannot be computed for these data. Look for extreme values."
    )
  }
}

#' Refuse a model that is past a limit, before its identification is examined at length
#' @inheritParams is_gaussian
#' @noRd
check_model_size <- function(responses) {
  effects <- effect_counts(responses)
  discrete <- sum(effects[!is_gaussian(responses)])
  if (discrete > most_dimensions) abort(explain_mixed(responses)("too_many_dimensions", discrete))
  if (sum(effects) > most_effects) {
    abort(
      "The model has ", sum(effects), " subject effects, and the limit is ", most_effects,
      ". Use fewer random terms", if (length(responses) > 1L) " or fewer auxiliaries", "."
    )
  }
}

#' Each response's number of own subject effects
#' @inheritParams is_gaussian
#' @noRd
effect_counts <- function(responses) vapply(responses, function(response) ncol(response$z), 1L)

ways_to_simplify <- paste0(
  ", fewer auxiliaries, formulas such as `z ~ time + (1 | id)` for them, ",
  "`association = \"correlated\"` (which integrates only the effects of discrete responses) or ",
  "`\"shared\"` (only the outcome's), or `mi_auxiliary()`"
)

#' A mixed or joint fit from its solution; it warns of whatever went wrong
#' @param association String, or `NULL` for the outcome alone.
#' @param solution List from `solve_mixed()`.
#' @inheritParams mixed_job
#' @param call The user's call.
#' @noRd
new_mixed_fit <- function(association, solution, panel, responses, call, reml, nodes) {
  if (solution$status == "converged" && !solution$identified) refuse_flat(responses)
  for (problem in solution_problems(solution, responses)) warn(problem)
  terms <- colnames(responses[[1L]]$x)
  fixed <- seq_along(terms)
  se <- if (is.null(solution$influence)) "model" else "sandwich"
  new_fit(
    c(if (!is.null(association)) "auxlong_joint", "auxlong_mixed"),
    setNames(solution$estimates[fixed], terms), solution_vcov(solution, se)[fixed, fixed],
    panel, call,
    converged = has_converged(solution),
    responses = responses, association = association, reml = reml, nodes = nodes, se = se,
    loglik = solution$loglik, parameters = solution$parameters, solution = solution,
    notes = unlist(lapply(responses, `[[`, "notes"))
  )
}

#' Did the search end at a maximum, with the outcome's estimates finite?
#' @param solution List: the engine's.
#' @noRd
has_converged <- function(solution) solution$status == "converged" && !1L %in% solution$diverged

#' The covariance of all estimates
#'
#' A lone Gaussian outcome's coefficients have lme4's. With auxiliaries only the observed
#' information is right, since what is missing then depends on what is modelled.
#' @inheritParams new_mixed_fit
#' @param se String: `"model"` or `"sandwich"`.
#' @noRd
solution_vcov <- function(solution, se) {
  if (se == "sandwich") {
    return(crossprod(solution$influence))
  }
  covariance <- solution$covariance
  if (!is.null(solution$gls) && all(solution$response == 1L)) {
    fixed <- seq_len(nrow(solution$gls$covariance))
    covariance[fixed, ] <- covariance[, fixed] <- 0
    covariance[fixed, fixed] <- solution$gls$covariance
  }
  covariance
}

#' Satterthwaite's degrees of freedom: 2 v^2 / var(v), where v is the variance of the contrast
#' @param gls List: the `gls` of a solution, or `NULL`.
#' @param weights Numeric vector over the first coefficients.
#' @noRd
satterthwaite_df <- function(gls, weights) {
  if (length(gls$slopes) == 0L) {
    return(Inf)
  }
  weights <- c(weights, numeric(nrow(gls$covariance) - length(weights)))
  quadratic <- function(matrix, vector = weights) sum(vector * (matrix %*% vector))
  spread <- quadratic(gls$variance_covariance, vapply(gls$slopes, quadratic, 0))
  if (spread > 0) 2 * quadratic(gls$covariance)^2 / spread else Inf
}

#' @export
contrast_df.auxlong_mixed <- function(fit, weights) { # nolint: object_name_linter.
  satterthwaite_df(fit$solution$gls, weights)
}

#' Refuse a model whose likelihood is flat at its maximum
#' @inheritParams mixed_job
#' @noRd
refuse_flat <- function(responses) {
  abort(
    "The model of ", quoted(vapply(responses, `[[`, "", "name")), " is not identified: its ",
    "likelihood is flat in some direction. Use fewer random terms",
    if (length(responses) > 1L) ", fewer auxiliaries or a simpler `association`", "."
  )
}

#' The reasons not to trust a solution, each a sentence
#' @inheritParams new_mixed_fit
#' @noRd
solution_problems <- function(solution, responses) {
  c(
    if (solution$status != "converged") {
      paste0(
        "The fit did not converge (",
        if (solution$status == "stalled") "it stalled" else "it ran out of steps",
        "), so do not use its estimates. Try fewer random terms."
      )
    },
    if (1L %in% solution$diverged) {
      paste0(
        "The outcome `", responses[[1L]]$name, "` is separated: the model predicts some of its ",
        "values perfectly, so some estimates are infinite, and the large numbers shown for them ",
        "mean nothing. Merge sparse categories or remove a term."
      )
    },
    if (!solution$settled) {
      paste0(
        "The quadrature had not settled at ", paste(solution$nodes, collapse = " x "), " nodes, ",
        "so the log-likelihood and the estimates may be inexact. Try fewer random terms."
      )
    }
  )
}

#' What is worth knowing about a solution but leaves the outcome's estimates valid
#' @inheritParams new_mixed_fit
#' @noRd
solution_remarks <- function(solution, responses) {
  separated <- vapply(responses[setdiff(solution$diverged, 1L)], `[[`, "", "name")
  c(
    if (!is.null(solution$recentred)) {
      shift <- solution$recentred / sqrt(diag(solution$covariance)[seq_along(solution$recentred)])
      paste0(
        if (always_recentred(responses)) {
          "An ordinal model cannot match every visit's shares, which could"
        } else {
          "The model misses a discrete auxiliary's shares or means (p < 0.01), which would"
        },
        " bend the outcome's coefficients. They were recentred on the data, and moved by up to ",
        signif(max(abs(shift)), 2L), " standard errors."
      )
    },
    if (solution$singular && solution$status == "converged") {
      paste(
        "The fit is on the boundary: a variance is zero or a correlation is one. This is a true",
        "maximum, not a failure to converge; fewer random terms would do as well."
      )
    },
    paste0(
      "The auxiliary `", separated, "` is separated, as when a category is empty at a visit. Some ",
      "of its own coefficients are infinite; the outcome's are not.",
      recycle0 = TRUE
    )
  )
}
