# The outcome and the visits as two responses of one mixed model.
#
# The visit predictor's random part is gamma'b + delta z(t)'b + u. Where the effects b are one block
# with an intercept, it is fitted as c + delta (z(t) - m)'b, with m the mean of z and c freely
# correlated with b. That is the same model, but a Gaussian outcome's intercept then needs no
# quadrature, provided that it comes last and the other columns are centred.

#' The joint fit of a record
#' @param record List from [modelled_record()].
#' @param nodes Number or `NULL`.
#' @param call The user's call.
#' @noRd
fit_visits_jointly <- function(record, nodes, call) {
  panel <- record$panel
  outcome <- model_outcome(panel)
  came <- which(record$count > 0L)
  blanks <- blank_subjects(record)
  risk <- window_rows(record, came, blanks$subject)
  basis <- effect_basis(outcome, record$row)
  solve <- function(rows) {
    responses <- joint_responses(outcome_at(outcome, record$row[rows$visit]), rows, basis)
    job <- mixed_job(rows, responses, nodes = nodes)
    job$tallies <- c(rep(1, length(came)), blanks$tally)
    job$responses[[2L]]$trials <- rows$trials
    in_user_basis(engine("fit_mixed", job, explain_visits(responses)), basis)
  }
  solution <- solve(condensed_rows(risk, record))
  if (predictor_swing(solution, risk) > most_condensed_swing) solution <- solve(risk)
  if (solution$status == "converged" && !solution$identified) {
    abort("The joint model is not identified. Use fewer random terms, or a simpler `visits`.")
  }
  problems <- solution_problems(solution, list(outcome))
  for (problem in problems) warn(problem)
  part <- outcome_part(solution, record, outcome)
  instants <- if (is.null(record$times)) sum(!record$scheduled) * instant_offset(record) else 0
  new_fit(
    c("auxlong_visit_joint", "auxlong_visit"), coef(part), vcov(part), panel, call,
    converged = has_converged(solution),
    outcome = part, loglik = solution$loglik - instants, parameters = solution$parameters,
    visit_model = visit_model_table(solution, colnames(risk$x)), nodes = solution$nodes,
    dependence = visit_dependence(solution, colnames(outcome$z), basis), problems = problems,
    ignoring = ignoring_table(panel, outcome),
    notes = c(grid_note(record), joint_notes(solution, blanks)),
    description = c(
      describe_visit_model(record, risk, " + loadings on the subject effects + frailty"),
      describe_record(record), describe_cohort(panel, "immortal")
    )
  )
}

#' The windows without a visit that enter the likelihood, each distinct one once
#'
#' Given a list of everyone, they are those of the subjects who never came. Otherwise they are the
#' event that the likelihood is conditioned against, for each subject without a scheduled visit.
#' @inheritParams fit_visits_jointly
#' @return A list of a `subject` with each window and its `tally`, negative for an exclusion.
#' @noRd
blank_subjects <- function(record) {
  who <- if (record$listed) {
    which(record$count == 0L)
  } else {
    setdiff(which(record$count > 0L), record$subject[record$scheduled])
  }
  columns <- c(record$timetable$table, record[c("start", "end")])
  windows <- distinct_rows(lapply(columns, take_rows, who))
  count <- as.double(tabulate(windows$group, length(windows$first)))
  list(subject = who[windows$first], tally = if (record$listed) count else -count)
}

#' The rows at risk, with each subject's time between the visits on a few Gauss nodes
#' @inheritParams joint_responses
#' @inheritParams fit_visits_jointly
#' @return The same fields as `risk`, and on a grid each row's `trials`.
#' @noRd
condensed_rows <- function(risk, record) {
  grid <- risk$family == "logit"
  if (length(attr(record$recipe$fixed$terms, "offset"))) {
    return(risk)
  }
  exposure <- if (grid) as.double(!is.na(risk$event)) else exp(risk$offset) * is.na(risk$visit)
  rows <- engine("condense_risk", list(
    sizes = risk$sizes, time = risk$time, exposure = exposure, design = cbind(risk$x, risk$z),
    visits = as.integer(!is.na(risk$visit))
  ))
  visit <- risk$visit[rows$source]
  fixed <- seq_len(ncol(risk$x))
  list(
    family = risk$family, sizes = rows$sizes, visit = visit,
    event = ifelse(is.na(visit), 0, risk$event[rows$source]),
    x = rows$design[, fixed, drop = FALSE], z = rows$design[, -fixed, drop = FALSE],
    trials = if (grid) rows$exposure,
    offset = if (!grid) replace(log(rows$exposure), !is.na(visit), instant_offset(record))
  )
}

# Up to this swing the condensed rows give a subject's expected visits to about five digits.
most_condensed_swing <- 9

#' How far a visit predictor can travel within a window, with effects three deviations out
#' @inheritParams covariance_units
#' @inheritParams joint_responses
#' @noRd
predictor_swing <- function(solution, risk) {
  rows <- if (risk$family == "logit") seq_along(risk$span) else which(is.na(risk$visit))
  same <- diff(risk$span[rows]) == 0L
  steps <- function(design) diff(design[rows, , drop = FALSE])[same, , drop = FALSE]
  own <- seq_len(ncol(risk$z))
  delta <- sum(utils::tail(solution$estimates[solution$kind == "loading"], 1L))
  z <- steps(risk$z)
  variance <- contrast_variances(joint_covariance(solution)[own, own], z)
  fixed <- steps(risk$x %*% visit_model_table(solution, colnames(risk$x))$estimate)
  max(rowsum(abs(fixed) + 3 * abs(delta) * sqrt(pmax(variance, 0)), risk$span[rows][-1L][same]), 0)
}

#' The basis in which the effects are fitted, or `NULL` for their own
#' @param outcome List from [model_outcome()].
#' @param rows Integer vector: where it is seen.
#' @return A list: the column means `centre`, and `transform`, with z `transform` the fitted design.
#' @noRd
effect_basis <- function(outcome, rows) {
  if (any(outcome$blocks > 1L) || colnames(outcome$z)[1L] != "(Intercept)") {
    return(NULL)
  }
  centre <- colMeans(outcome$z[rows, , drop = FALSE])
  transform <- diag(length(centre))
  transform[1L, -1L] <- -centre[-1L]
  list(centre = centre, transform = transform[, c(seq_along(centre)[-1L], 1L), drop = FALSE])
}

#' The outcome and the visits as modelled responses
#' @param outcome List from [outcome_at()], on the rows at risk.
#' @param risk List from [window_rows()].
#' @param basis List from [effect_basis()].
#' @noRd
joint_responses <- function(outcome, risk, basis) {
  ones <- matrix(1, length(risk$event), 1L)
  effects <- seq_len(ncol(risk$z))
  if (is.null(basis)) {
    links <- lapply(effects, function(effect) list(effects = effect, design = ones))
    links <- c(links, list(list(effects = effects, design = risk$z)))
  } else {
    outcome$z <- outcome$z %*% basis$transform
    slopes <- effects[-length(effects)]
    design <- risk$z %*% basis$transform[, slopes, drop = FALSE]
    links <- if (length(slopes)) list(list(effects = slopes, design = design))
  }
  outcome$tied <- FALSE
  list(outcome, list(
    name = "the visits", family = risk$family, values = risk$event, x = risk$x, z = ones,
    offset = risk$offset, clusters = if (is.null(basis)) max(outcome$clusters) + 1L else 1L,
    links = links, tied = FALSE
  ))
}

#' For each estimated covariance of the effects, the symmetric matrix that has ones in its places
#' @param solution List: the engine's, with the visits' own effect last.
#' @noRd
covariance_units <- function(solution) {
  size <- ncol(solution$effects)
  lapply(which(solution$kind == "effect_covariance"), function(at) {
    pair <- c(solution$row[at], solution$col[at])
    pair[c(solution$response[at], solution$source[at]) == 2L] <- size
    replace(matrix(0, size, size), rbind(pair, rev(pair)), 1)
  })
}

#' The covariance of the outcome's effects and the visits' own
#' @inheritParams covariance_units
#' @noRd
joint_covariance <- function(solution) {
  estimates <- solution$estimates[solution$kind == "effect_covariance"]
  Reduce(`+`, Map(`*`, covariance_units(solution), estimates))
}

#' A solution whose effects and their covariances are those that the user wrote
#' @inheritParams covariance_units
#' @inheritParams joint_responses
#' @noRd
in_user_basis <- function(solution, basis) {
  if (is.null(basis)) {
    return(solution)
  }
  back <- rbind(cbind(basis$transform, 0), c(0 * basis$centre, 1))
  units <- covariance_units(solution)
  places <- vapply(units, which.max, 1L)
  at <- solution$kind == "effect_covariance"
  map <- diag(length(at))
  map[at, at] <- vapply(units, function(unit) (back %*% unit %*% t(back))[places], 0 * places)
  solution$estimates <- drop(map %*% solution$estimates)
  solution$covariance <- map %*% tcrossprod(solution$covariance, map)
  solution$effects <- tcrossprod(solution$effects, back)
  solution
}

#' The outcome's part of a joint solution, as a mixed fit that can predict
#' @inheritParams covariance_units
#' @inheritParams fit_visits_jointly
#' @inheritParams effect_basis
#' @noRd
outcome_part <- function(solution, record, outcome) {
  own <- solution$response == 1L & solution$source == 1L
  by_estimate <- c("estimates", "kind", "response", "source", "row", "col")
  solution[by_estimate] <- lapply(solution[by_estimate], `[`, own)
  solution$covariance <- solution$covariance[own, own, drop = FALSE]
  came <- which(record$count > 0L)
  effects <- matrix(0, length(record$panel$sizes), ncol(outcome$z))
  effects[came, ] <- solution$effects[seq_along(came), seq_len(ncol(effects))]
  solution$effects <- effects
  fixed <- seq_len(ncol(outcome$x))
  new_fit(
    "auxlong_mixed", setNames(solution$estimates[fixed], colnames(outcome$x)),
    solution$covariance[fixed, fixed], record$panel, NULL,
    responses = list(outcome), solution = solution, se = "model"
  )
}

#' The fixed effects of the visit model, as [wald_table()] gives them
#' @inheritParams covariance_units
#' @param terms Character vector.
#' @noRd
visit_model_table <- function(solution, terms) {
  at <- solution$response == 2L & solution$kind == "coefficient"
  wald_table(terms, solution$estimates[at], sqrt(diag(solution$covariance))[at])
}

#' The loadings, as [wald_table()] gives them, with the frailty's deviation as an attribute
#'
#' With C = cov(b, c), c = g'b + u has g = Sigma^-1 C, and gamma = g - delta m. Where Sigma is
#' singular, gamma has no estimate.
#' @inheritParams in_user_basis
#' @param effects Character vector: the effects' names.
#' @noRd
visit_dependence <- function(solution, effects, basis) {
  at <- solution$kind == "effect_covariance"
  units <- covariance_units(solution)
  joint <- joint_covariance(solution)
  own <- seq_along(effects)
  slopes <- diag(length(at))[solution$kind == "loading", , drop = FALSE]
  estimate <- drop(slopes %*% solution$estimates)
  frailty <- joint[-own, -own]
  if (!is.null(basis)) {
    inverse <- regular_inverse(joint[own, own, drop = FALSE])
    g <- drop(inverse %*% joint[own, -own])
    g_slopes <- matrix(0, length(own), length(at))
    g_slopes[, at] <- vapply(units, function(unit) drop(inverse %*% unit[own, ] %*% c(-g, 1)), g)
    estimate <- c(g - basis$centre * sum(estimate), estimate)
    slopes <- rbind(g_slopes - outer(basis$centre, colSums(slopes)), slopes)
    frailty <- frailty - sum(g * joint[own, -own])
  }
  se <- sqrt(contrast_variances(solution$covariance, slopes))
  terms <- c(paste("effect", effects), "current deviation")[seq_along(estimate)]
  structure(wald_table(terms, estimate, se), frailty = sqrt(max(frailty, 0)))
}

#' The inverse of a covariance matrix, all `NA` if a correlation is one or a variance zero
#' @param covariance Numeric matrix.
#' @noRd
regular_inverse <- function(covariance) {
  scales <- tcrossprod(sqrt(diag(covariance)))
  if (all(scales > 0) && rcond(covariance / scales) > 1e-6) {
    return(solve(covariance / scales) / scales)
  }
  covariance * NA
}

#' The coefficients of the mixed model that ignores the visits, as [wald_table()] gives them
#' @inheritParams scheduled_visits
#' @inheritParams effect_basis
#' @noRd
ignoring_table <- function(panel, outcome) {
  solution <- solve_mixed(panel, list(outcome))
  fixed <- seq_len(ncol(outcome$x))
  se <- sqrt(diag(solution_vcov(solution, "model")))
  wald_table(colnames(outcome$x), solution$estimates[fixed], se[fixed])
}

#' What is worth knowing about a joint solution
#' @inheritParams covariance_units
#' @param blanks List from [blank_subjects()].
#' @noRd
joint_notes <- function(solution, blanks) {
  c(
    if (any(blanks$tally < 0)) {
      paste(
        "Those who never came are not listed in `subjects`, so the likelihood is conditional on at",
        "least one visit. Listing them gives more precise and more robust estimates."
      )
    },
    if (solution$singular) {
      "The frailty or another variance is zero, or a correlation is one. This is a true maximum."
    },
    if (2L %in% solution$diverged) {
      "The visit model is separated: some of its own coefficients are infinite."
    }
  )
}

#' A note if time was taken as continuous, though the visits fall on a coarse grid
#' @inheritParams fit_visits_jointly
#' @noRd
grid_note <- function(record) {
  times <- if (is.null(record$times)) few_values(record$time, most_default_visits)
  if (length(times) && length(record$time) >= 10L * length(times)) {
    paste0(
      "The visits fall on only ", length(times), " times. If these are all the possible visits, ",
      "give them in `times`: a continuous rate allows several visits at once, and then corrects ",
      "only part of the bias in the trends of those who come often."
    )
  }
}
