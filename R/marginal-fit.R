#' Marginal models: the MMRM and the joint models with a covariance over visits
#'
#' These models have no subject effects. They describe the covariance of a subject's *cells*, a
#' cell being one Gaussian response at one scheduled visit:
#'
#' * `mixed_fit(covariance = "unstructured")`, the mixed model for repeated measures (MMRM): a free
#'   covariance over visits. Estimates, standard errors and Satterthwaite's degrees of freedom are
#'   those of the mmrm package.
#' * `joint_fit(association = "unstructured")`: a free covariance over all responses and visits.
#' * `joint_fit(association = "kronecker")`: a covariance between responses times one over visits,
#'   which `within` makes `"unstructured"`, `"cs"` (one variance and one correlation) or `"ar1"`
#'   (the correlation is raised to the number of scheduled visits between two, attended or not).
#'   All responses then have the same correlation over visits. Where that is false, as under a
#'   shared subject effect with unequal errors, the outcome's estimates can be biased.
#'
#' A joint model's standard errors come from the observed information of all parameters, which
#' stays valid under informative dropout, and its intervals from the normal distribution.
#'
#' The likelihood is maximised by Newton's method with exact derivatives. The rows are read once,
#' so an iteration's cost depends on the missingness patterns and not on the number of subjects.
#'
#' @section Limits:
#' There can be 40 cells: 40 visits for one response, 20 for two. A free covariance needs more
#' subjects at each visit than there are earlier cells and coefficients to explain them with;
#' otherwise its likelihood has no maximum, and the error names the visit. Two cells never seen in
#' one subject have no correlation (`NA`), which does the coefficients no harm.
#'
#' @section Methods:
#' The fits have the methods of [mixed models][mixed_parameters]. `VarCorr()` gives the covariance
#' of the cells and `sigma()` the outcome's standard deviation at each visit. Fitted values and
#' predictions are the means, and Pearson residuals are divided by their cell's standard deviation.
#'
#' @inheritParams predict.auxlong_mixed
#' @param object,x A marginal fit.
#' @param type For `residuals()`: `"response"` or `"pearson"`.
#' @param sigma Not used.
#' @return As for a mixed model.
#' @examples
#' set.seed(1)
#' d <- simulate_dropout(300, times = 0:3 / 3, alpha = c(2.5, 0, 0.5, 0.3, 0))
#' mixed_fit(y ~ factor(time), d, id = "id", time = "time", covariance = "unstructured")
#'
#' fit <- joint_fit(y ~ time, d, ~z, association = "kronecker", within = "cs", id = "id")
#' confint(fit, effects = "all")
#' @name marginal_models
NULL

# As MAX_CELLS in src/rust/engine/src/marginal/patterns.rs.
most_cells <- 40L

#' Fit a marginal model
#' @param panel List from [new_panel()].
#' @param responses List of responses with their designs, the outcome first.
#' @param structure String: "unstructured" or "kronecker".
#' @param within String or `NULL`: the user's choice.
#' @param reml Logical.
#' @param call The user's call.
#' @noRd
marginal_fit <- function(panel, responses, structure, within = NULL, reml = FALSE, call = NULL) {
  if (structure == "kronecker") {
    within <- check_choice(c(within, "unstructured")[1L], "within", c("unstructured", "cs", "ar1"))
  }
  solution <- solve_marginal(panel, responses, structure, within, reml)
  for (problem in marginal_problem(solution)) warn(problem)
  terms <- colnames(responses[[1L]]$x)
  fixed <- seq_along(terms)
  new_fit(
    "auxlong_marginal", setNames(solution$estimates[fixed], terms),
    solution$covariance[fixed, fixed], panel, call,
    converged = solution$status == "converged", responses = responses, structure = structure,
    within = within, association = if (length(responses) > 1L) structure, reml = reml,
    se = "model", loglik = solution$loglik, parameters = solution$parameters, solution = solution,
    notes = c(unlist(lapply(responses, `[[`, "notes")), if (length(panel$outcome$z) > 0L) {
      "The random term only names the subject: the covariance over visits takes its place."
    })
  )
}

#' The engine's job
#' @inheritParams marginal_fit
#' @param sandwich Logical: should the covariance of the estimates be the sandwich?
#' @noRd
marginal_job <- function(panel, responses, structure = "unstructured", within = NULL, reml = TRUE,
                         sandwich = FALSE) {
  check_marginal(panel, responses, structure)
  list(
    sizes = panel$sizes, visit = panel$visit, within = if (structure == "kronecker") within,
    responses = lapply(responses, .subset, c("values", "x", "offset")), reml = reml,
    sandwich = sandwich
  )
}

#' Refuse data that have no cells, or too many; the responses need no designs yet
#' @inheritParams marginal_fit
#' @noRd
check_marginal <- function(panel, responses, structure = "unstructured") {
  for (response in responses) {
    if (response$family != "gaussian") {
      abort(
        "A covariance over visits needs Gaussian responses, which ", describe_family(response),
        " is not. Use a model with subject effects."
      )
    }
  }
  require_time(panel, "give each visit its variance")
  if (is.null(panel$schedule)) {
    abort(
      "A covariance over visits needs a schedule, but the times in `", panel$time_name, "` are ",
      "irregular. Give the planned visit as `time`, or use a model with subject effects."
    )
  }
  if (length(panel$schedule) * length(responses) > most_cells) {
    check_cell_count(panel, responses, structure)
  }
}

#' Refuse too many cells: those that someone was seen in, and under a Kronecker covariance all
#' responses at such visits
#' @inheritParams marginal_fit
#' @noRd
check_cell_count <- function(panel, responses, structure) {
  seen <- lapply(responses, function(response) unique(panel$visit[!is.na(response$values)]))
  cells <- sum(lengths(seen))
  if (structure == "kronecker") cells <- length(unique(unlist(seen))) * length(responses)
  if (cells > most_cells) {
    abort(
      "The covariance would cover ", cells, " combinations of response and visit, and the limit ",
      "is ", most_cells, ". Use a model with subject effects, or fewer visits."
    )
  }
}

#' Run the engine, and label its estimates as those of a mixed model's solution are
#' @inheritParams marginal_job
#' @return The engine's list. `estimates` and `covariance` keep only what `reported_pairs()` gives.
#' @noRd
solve_marginal <- function(panel, responses, structure, within, reml, sandwich = FALSE) {
  job <- marginal_job(panel, responses, structure, within, reml, sandwich)
  solution <- engine("fit_marginal", job, explain_marginal(panel, responses))
  columns <- vapply(responses, function(response) ncol(response$x), 1L)
  owner <- rep.int(seq_along(responses), columns)
  pairs <- reported_pairs(solution, within)
  kept <- c(seq_along(owner), length(owner) + choose(pairs[, 2L], 2L) + pairs[, 1L])
  solution$estimates <- solution$estimates[kept]
  solution$covariance <- solution$covariance[kept, kept, drop = FALSE]
  c(solution, list(
    kind = rep.int(c("coefficient", "error_covariance"), c(length(owner), nrow(pairs))),
    response = c(owner, solution$cell_response[pairs[, 2L]]),
    source = c(owner, solution$cell_response[pairs[, 1L]]),
    row = sequence(columns), pairs = pairs, dimensions = 0L, singular = FALSE
  ))
}

#' The pairs of cells whose covariances determine the rest: a matrix, the earlier cell first
#' @param solution List from the engine.
#' @inheritParams marginal_fit
#' @noRd
reported_pairs <- function(solution, within) {
  counts <- solution$pair_counts
  first <- row(counts)
  second <- col(counts)
  wanted <- if (is.null(within)) {
    counts > 0
  } else {
    visit <- match(solution$cell_visit, unique(solution$cell_visit))
    over_visits <- solution$cell_response == 1L & (visit <= 2L | within == "unstructured")
    estimable <- counts > 0 | first == second | within != "unstructured"
    visit[first] + visit[second] == 2L | (over_visits[first] & over_visits[second] & estimable)
  }
  at <- which(wanted & first <= second)
  at <- at[order(first[at] != second[at])]
  cbind(first[at], second[at])
}

#' The `explain` function for `engine()`
#' @inheritParams marginal_fit
#' @noRd
explain_marginal <- function(panel, responses) {
  function(code, index) {
    name <- function() quoted(responses[[(index - 1L) %% most_cells + 1L]]$name)
    cell <- function() {
      visit <- visit_labels(panel)[(index - 1L) %/% most_cells + 1L]
      paste0(name(), " where `", panel$time_name, "` is ", visit)
    }
    switch(code,
      constant_response = paste0("The fixed terms explain ", name(), " exactly."),
      constant_cell = paste0(
        "The fixed terms explain ", cell(), " exactly, so its variance cannot be estimated. Leave ",
        "that visit out if it is a change from itself, or has only a subject or two."
      ),
      singular_covariance = paste0(
        "The covariance is singular: the other measurements predict ", cell(), " exactly. It has ",
        "too few subjects, or repeats another. Leave that visit out, or use subject effects."
      ),
      aliased = "The fixed terms are too nearly collinear to fit.",
      no_start = "The likelihood cannot be computed for these data. Look for extreme values."
    )
  }
}

#' The words for a failure to converge, or `NULL`
#' @inheritParams reported_pairs
#' @noRd
marginal_problem <- function(solution) {
  if (solution$status != "converged") {
    paste(
      "The fit did not converge, so do not use its estimates. The covariance may have more",
      "parameters than the subjects can bear: try a model with subject effects."
    )
  }
}
