# Drawing imputations. An imputer holds all that fixes them, so that imputation k can be drawn
# again, later or under another shift, from the same random numbers.

most_imputed_values <- 2e8
default_iterations <- c(10L, 40L, 160L)

#' Prepare to impute
#' @inheritParams impute_panel
#' @return The `settings`, with the `route` and `reason` of [choose_route()], the method's `name`,
#'   a `seed`, the engine's `job`, and for the joint model what [joint_imputation_model()] gives.
#' @noRd
new_imputer <- function(panel, settings, analysis) {
  imputer <- c(settings, choose_route(panel, settings$method, !is.null(analysis$covariance)))
  copies <- settings$method %in% c("pmm", "propensity") && imputer$route != "none"
  imputer$name <- if (copies) settings$method else imputer$route
  check_shift(imputer, panel$outcome, settings$shift)
  responses <- c(list(panel$outcome), if (imputer$route == "chained") panel$auxiliaries)
  imputer$missing <- sum(vapply(responses, function(response) sum(is.na(response$values)), 0))
  check_imputation_size(imputer, max(settings[["m"]], 2L))
  if (imputer$route == "joint") imputer <- c(imputer, joint_imputation_model(panel, analysis))
  imputer$seed <- engine_seed()
  with_imputation_job(imputer, panel)
}

#' Add the engine's job, which a fit does not keep
#' @param imputer List from [new_imputer()].
#' @inheritParams impute_panel
#' @noRd
with_imputation_job <- function(imputer, panel) {
  imputer$job <- switch(imputer$route,
    none = NULL,
    joint = c(
      mixed_job(panel, imputer$responses),
      list(rows = which(is.na(panel$outcome$values)), internal = imputer$internal)
    ),
    regression_job(panel)
  )
  imputer
}

#' Refuse a shift that the method cannot make
#' @inheritParams with_imputation_job
#' @param outcome List: the panel's.
#' @param shift Numeric vector from [outcome_shift()], or `NULL`.
#' @noRd
check_shift <- function(imputer, outcome, shift) {
  if (is.null(shift)) {
    return(invisible())
  }
  if (imputer$name %in% c("pmm", "propensity") && outcome$family != "gaussian") {
    abort(
      "`delta` acts on the linear predictor of `", outcome$name, "`, but `method = \"",
      imputer$name, "\"` copies observed values and has none. Use the default method."
    )
  }
  if (imputer$carry && imputer$route == "joint") {
    abort(
      "`carry` needs a regression for each visit, but the joint model draws a subject's outcomes ",
      "at once. Let `delta` grow with time instead, as in `delta = ~ 0.5 * time`."
    )
  }
}

#' @inheritParams with_imputation_job
#' @param m Integer: the number of imputations.
#' @noRd
check_imputation_size <- function(imputer, m) {
  if (imputer$missing * m > most_imputed_values) {
    abort(
      counted(m, "imputation"), " of ", counted(imputer$missing, "missing value"), " pass the ",
      "limit of ", counted(most_imputed_values, "imputed value"), ". Give a smaller `m`."
    )
  }
}

#' Fit the joint model that imputes
#'
#' An MMRM or a GEE has no random terms to lend it, so it gets an intercept and, for a Gaussian
#' outcome, a slope on time if the design identifies one.
#' @inheritParams impute_panel
#' @return List: the `responses`, the engine's `internal` estimates, whether it `converged`, and its
#'   `problems`.
#' @noRd
joint_imputation_model <- function(panel, analysis) {
  if (analysis$kind != "mixed" && ncol(panel$outcome$z) <= 1L) {
    choices <- list(cbind("(Intercept)" = rep(1, length(panel$row))))
    if (!is.null(panel$time) && panel$outcome$family == "gaussian") {
      sloped <- cbind(choices[[1L]], matrix(panel$time, dimnames = list(NULL, panel$time_name)))
      choices <- c(list(sloped), choices)
    }
    for (z in choices) {
      panel$outcome[c("z", "blocks", "clusters")] <- list(z, rep(1L, ncol(z)), rep(1L, ncol(z)))
      if (is_identified(c(panel$outcome, tied = TRUE), NULL, panel)) break
    }
  }
  found <- solve_joint(panel, model_responses(panel), nodes = analysis$nodes)
  solution <- found$solution
  if (solution$status == "converged" && !solution$identified) refuse_flat(found$responses)
  list(
    responses = found$responses, internal = solution$internal,
    converged = has_converged(solution),
    problems = solution_problems(solution, found$responses)
  )
}

#' Draw imputations
#' @inheritParams with_imputation_job
#' @param count,done Integers: how many are wanted, and how many come before them.
#' @return A list with `cells`: for each imputed response, the panel's `rows` and their `values`, a
#'   column for each imputation. Regressions add what `imputations()` in the bridge lists.
#' @noRd
draw_imputations <- function(imputer, count, done = 0L) {
  check_imputation_size(imputer, done + count)
  if (imputer$route == "none") {
    return(list(cells = list(list(rows = integer(), values = matrix(0, 0L, count)))))
  }
  run <- list(
    seed = imputer$seed, done = done, count = count, shift = imputer$shift, source = imputer$name,
    carry = imputer$carry, iterations = if (imputer$route == "chained") imputer$iterations else 0L
  )
  task <- if (imputer$route == "joint") "impute_jointly" else "impute"
  drawn <- engine(task, c(imputer$job, run), explain_imputation)
  if (!isTRUE(abs(sum(drawn$cells[[1L]]$values)) < 1e150)) {
    abort("Some imputed outcomes are too large to compute with. Is a value or `delta` extreme?")
  }
  drawn
}

#' The first imputations; chained equations run longer until they have converged
#' @inheritParams draw_imputations
#' @return As [draw_imputations()], with the `iterations` used and, from [check_chains()], `chains`.
#' @noRd
draw_until_converged <- function(imputer, count) {
  if (imputer$route != "chained") {
    return(draw_imputations(imputer, count))
  }
  for (iterations in if (is.null(imputer$iterations)) default_iterations else imputer$iterations) {
    imputer$iterations <- iterations
    drawn <- draw_imputations(imputer, count)
    chains <- check_chains(drawn, iterations)
    if (!isFALSE(chains$converged)) break
  }
  c(drawn, list(chains = chains, iterations = iterations))
}
