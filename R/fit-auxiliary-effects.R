# The subject effects of the auxiliaries, and their ties to the outcome.
#
# Besides the fields of a modelled response, an auxiliary has:
# * `own`: where its effects were left to us, the columns of the outcome's random design that it
#   copies, with 0 for an intercept that the outcome lacks;
# * `shared`: the outcome's effects that it takes, through their design, with one loading;
# * `loaded`: TRUE if it instead has a loading on each effect of the outcome;
# * `notes`: what was left out or changed, for the printout.

# Past this many quadrature dimensions, a default model drops the slopes of discrete auxiliaries.
easy_dimensions <- 4L
# A default model rests no parameter on fewer pairs of values, nor on a nearly singular design.
fewest_pairs <- 10L
default_tolerance <- 1e-4

#' The modelled responses of a joint model, the outcome first
#' @param panel List from `new_panel()`.
#' @param association String: `"full"`, `"correlated"` or `"shared"`.
#' @noRd
model_responses <- function(panel, association = "full") {
  responses <- list(model_outcome(panel))
  for (auxiliary in panel$auxiliaries) {
    auxiliary <- with_one_value_each(auxiliary, panel)
    auxiliary$tied <- association == "full" && !isFALSE(auxiliary$tied)
    auxiliary <- with_flexible_means(with_feasible_tie(auxiliary, responses), panel)
    add_effects <- if (association == "shared") with_shared_effects else with_correlated_effects
    responses <- c(responses, list(add_effects(auxiliary, responses, panel)))
  }
  if (quadrature_dimensions(responses) > easy_dimensions) {
    why <- "to limit the quadrature dimensions"
    responses <- without_discrete_slopes(responses, why)
  }
  if (sum(effect_counts(responses)) > most_effects) {
    responses <- lapply(responses, without_slopes, responses[[1L]], "to limit the subject effects")
    check_model_size(responses)
  }
  responses
}

#' Add a sentence about an auxiliary to its notes
#' @param auxiliary List: the auxiliary so far.
#' @param ... Pieces of the text that follows its name.
#' @noRd
with_note <- function(auxiliary, ...) {
  auxiliary$notes <- c(auxiliary$notes, paste0("`", auxiliary$name, "` ", ...))
  auxiliary
}

#' Keep one value of an auxiliary that never changes within a subject; its copies are no evidence
#' @inheritParams with_note
#' @inheritParams model_responses
#' @noRd
with_one_value_each <- function(auxiliary, panel) {
  if (any(diff(auxiliary$values[seq_len(panel$sizes[1L])]) != 0, na.rm = TRUE)) {
    return(auxiliary) # the first subject settles it
  }
  seen <- which(!is.na(auxiliary$values))
  subject <- panel$subject[seen]
  values <- auxiliary$values[seen]
  again <- which(subject[-1L] == subject[-length(seen)])
  if (length(again) == 0L || any(values[again] != values[again + 1L])) {
    return(auxiliary)
  }
  auxiliary$values[seen[again + 1L]] <- NA
  if (!is.null(auxiliary$formula)) auxiliary <- with_design(auxiliary, auxiliary$model, panel)
  # Without a time, no row is the first.
  if (is.null(panel$time)) auxiliary$tied <- FALSE
  with_note(auxiliary, "never changes within a subject, so only its first value is used.")
}

#' Keep an auxiliary's visit-level association only if it was seen together with the others
#' @inheritParams with_note
#' @param earlier List of the responses that are already modelled, the outcome first.
#' @noRd
with_feasible_tie <- function(auxiliary, earlier) {
  if (!auxiliary$tied) {
    return(auxiliary)
  }
  for (other in earlier) {
    together <- seen_together(auxiliary, other)
    if (other$tied && together < fewest_pairs) {
      visits <- counted(together, "visit")
      return(untied(auxiliary, "it is seen with `", other$name, "` at ", visits))
    }
  }
  if (is.null(auxiliary$levels)) auxiliary else with_paired_categories(auxiliary, earlier[[1L]])
}

#' Take away an auxiliary's visit-level association
#' @inheritParams with_note
#' @param ... Pieces of the reason.
#' @noRd
untied <- function(auxiliary, ...) {
  auxiliary$tied <- FALSE
  with_note(auxiliary, "has no visit-level association: ", ..., ".")
}

#' Deal with categories that occur only where the outcome is missing
#'
#' The data say nothing of the outcome there. An ordinal category joins its neighbour; otherwise
#' the subject effects alone must carry the association. Either assumption earns a warning.
#' @inheritParams with_note
#' @param outcome Modelled response.
#' @noRd
with_paired_categories <- function(auxiliary, outcome) {
  levels <- auxiliary$levels
  paired <- tabulate(auxiliary$values[!is.na(outcome$values)] + 1, length(levels)) > 0L
  if (all(paired)) {
    return(auxiliary)
  }
  unpaired <- quoted(levels[!paired], mark = "\"")
  why <- paste0("`", outcome$name, "` is never seen where it is ", unpaired)
  if (auxiliary$family == "ordinal" && sum(paired) > 1L) {
    merged <- pmax(cumsum(paired), 1L)
    auxiliary$values <- merged[auxiliary$values + 1] - 1
    auxiliary$levels <- unname(vapply(split(levels, merged), paste, "", collapse = " or "))
    auxiliary <- with_note(auxiliary, "had neighbouring categories merged: ", why, ".")
  } else {
    auxiliary <- untied(auxiliary, why)
  }
  warn(auxiliary$notes[length(auxiliary$notes)], " The estimates extrapolate to those visits.")
  auxiliary
}

#' Build an auxiliary's `z` and `links` from its `own`, `shared` and `loaded`
#' @inheritParams with_note
#' @param z Numeric matrix: the outcome's random design, on the auxiliary's rows.
#' @noRd
with_effect_designs <- function(auxiliary, z) {
  own <- auxiliary$own
  delayedAssign("ones", matrix(1, nrow(z), 1L, dimnames = list(NULL, "(Intercept)")))
  if (identical(own, seq_len(ncol(z)))) {
    auxiliary$z <- z
  } else if (!is.null(own)) {
    auxiliary$z <- if (identical(own, 0L)) ones else z[, own, drop = FALSE]
  }
  auxiliary$links <- if (isTRUE(auxiliary$loaded)) {
    lapply(seq_len(ncol(z)), function(effect) list(effects = effect, design = ones))
  } else if (length(auxiliary$shared)) {
    list(list(effects = auxiliary$shared, design = z[, auxiliary$shared, drop = FALSE]))
  }
  auxiliary
}

#' Give an auxiliary copies of some of the outcome's effects; with none, a loading on each
#' @inheritParams with_paired_categories
#' @param own Integer vector: see the top of this file.
#' @noRd
with_own_effects <- function(auxiliary, outcome, own) {
  auxiliary$own <- own
  auxiliary$loaded <- length(own) == 0L && is.null(auxiliary$shared)
  auxiliary$clusters <- outcome$clusters[pmax(own, 1L)]
  with_effect_designs(auxiliary, outcome$z)
}

#' The place of the intercept among the outcome's effects, or 0
#' @inheritParams with_paired_categories
#' @noRd
intercept_effect <- function(outcome) match("(Intercept)", dimnames(outcome$z)[[2L]], 0L)

#' Give an auxiliary the outcome's effects: all of them, or those that its formula names
#' @inheritParams with_feasible_tie
#' @inheritParams model_responses
#' @noRd
with_shared_effects <- function(auxiliary, earlier, panel) {
  outcome <- earlier[[1L]]
  written <- colnames(auxiliary$z)
  if (!all(written %in% colnames(outcome$z))) {
    abort(
      "With `association = \"shared\"`, `", auxiliary$name, "` can only take random terms that ",
      "the outcome has, and ", quoted(setdiff(written, colnames(outcome$z))), " is not one."
    )
  }
  if (length(written)) {
    auxiliary$shared <- match(written, colnames(outcome$z))
  } else if (any(seen_counts(auxiliary, panel) > 1L)) {
    auxiliary$shared <- seq_len(ncol(outcome$z))
  }
  with_own_effects(auxiliary, outcome, integer())
}

#' Give an auxiliary effects of its own: those written, or the richest that the design identifies
#' @inheritParams with_shared_effects
#' @noRd
with_correlated_effects <- function(auxiliary, earlier, panel) {
  if (ncol(auxiliary$z) > 0L) {
    return(with_written_effects(auxiliary, earlier, panel))
  }
  outcome <- earlier[[1L]]
  for (own in effect_choices(auxiliary, outcome, panel)) {
    trial <- with_own_effects(auxiliary, outcome, own)
    if (is_estimable(trial, outcome, panel, default_tolerance)) {
      return(with_effects_noted(trial, outcome))
    }
  }
  if (!auxiliary$tied) {
    abort(
      "The association of `", auxiliary$name, "` with `", outcome$name, "` is not identified: ",
      "too few subjects have both."
    )
  }
  why <- "the design cannot tell it from that of the subject effects"
  with_correlated_effects(untied(auxiliary, why), earlier, panel)
}

#' The values of `own` to try, from the richest to none
#' @inheritParams with_paired_categories
#' @inheritParams model_responses
#' @noRd
effect_choices <- function(auxiliary, outcome, panel) {
  counts <- seen_counts(auxiliary, panel)
  enough <- min(fewest_pairs, sum(counts > 0L) / 2)
  leading <- lapply(rev(seq_len(ncol(outcome$z))), seq_len)
  choices <- unique(c(leading, intercept_effect(outcome)))
  supported <- vapply(choices, function(own) sum(counts >= max(2L, length(own))) >= enough, NA)
  c(choices[supported], list(integer()))
}

#' Does the design identify an auxiliary's effects, and their association with the outcome?
#' @inheritParams effect_choices
#' @inheritParams is_identified
#' @noRd
is_estimable <- function(auxiliary, outcome, panel, tolerance) {
  if (!isTRUE(auxiliary$loaded)) {
    return(
      is_identified(auxiliary, NULL, panel, tolerance) &&
        is_identified(outcome, auxiliary, panel, tolerance)
    )
  }
  # Loadings are as free as the covariances of an intercept with every effect of the outcome.
  outcome$clusters[] <- auxiliary$clusters <- 1L
  auxiliary$z <- auxiliary$links[[1L]]$design
  is_identified(outcome, auxiliary, panel, tolerance)
}

#' Note which of the outcome's random terms an auxiliary lacks
#' @inheritParams with_paired_categories
#' @param why String: the reason.
#' @noRd
with_effects_noted <- function(auxiliary, outcome, why = "as the design does not identify more") {
  if (auxiliary$loaded) {
    return(with_note(
      auxiliary, "has no subject effects of its own, ", why, "; it has a loading on each of the ",
      "outcome's."
    ))
  }
  lacking <- setdiff(dimnames(outcome$z)[[2L]], dimnames(auxiliary$z)[[2L]])
  if (length(lacking) == 0L) {
    return(auxiliary)
  }
  with_note(auxiliary, "has no random term in ", quoted(lacking), ", ", why, ".")
}

#' Tie the effects that the user wrote to the others, or refuse them
#' @inheritParams with_shared_effects
#' @noRd
with_written_effects <- function(auxiliary, earlier, panel) {
  check_model_size(list(auxiliary))
  auxiliary$clusters <- matching_clusters(auxiliary, earlier)
  remedy <- "Use fewer, leave them out to get the default ones, or use `association = \"shared\"`."
  if (!is_identified(auxiliary, NULL, panel)) refuse_random_terms(auxiliary, panel, remedy)
  if (!is_identified(earlier[[1L]], auxiliary, panel)) {
    abort(
      "The association of `", auxiliary$name, "` with `", earlier[[1L]]$name, "` is not ",
      "identified with these random terms. ", remedy
    )
  }
  auxiliary
}

#' The clusters of an auxiliary's written terms
#'
#' A term joins the cluster of the first earlier column that it matches, unless one of the same
#' auxiliary's terms already has. If no term matches the outcome, the first joins its first.
#' @inheritParams with_feasible_tie
#' @noRd
matching_clusters <- function(auxiliary, earlier) {
  known <- unlist(lapply(earlier, function(other) setNames(other$clusters, colnames(other$z))))
  taken <- if (!any(colnames(auxiliary$z) %in% colnames(earlier[[1L]]$z))) 1L
  terms <- split(colnames(auxiliary$z), auxiliary$blocks)
  for (columns in terms[seq_along(terms) > length(taken)]) {
    matches <- setdiff(known[names(known) %in% columns], taken)
    taken <- c(taken, c(matches, max(known, taken) + 1L)[1L])
  }
  taken[auxiliary$blocks]
}

#' The quadrature dimensions of a model: the effects that discrete responses take, or all of them
#' if a missing discrete value must be summed over
#' @param responses List of modelled responses.
#' @noRd
quadrature_dimensions <- function(responses) {
  effects <- effect_counts(responses)
  discrete <- !is_gaussian(responses)
  if (!any(discrete)) {
    return(0L)
  }
  later <- FALSE
  for (response in rev(responses[order(!discrete)])) {
    if (!response$tied) next
    if (response$family != "gaussian" && any(later & is.na(response$values))) {
      return(sum(effects))
    }
    later <- later | !is.na(response$values)
  }
  links <- unlist(lapply(responses[discrete], `[[`, "links"), recursive = FALSE)
  linked <- if (!discrete[1L]) unique(unlist(lapply(links, `[[`, "effects")))
  sum(effects[discrete]) + length(linked)
}

#' Cut the default effects of an auxiliary down to an intercept; written ones stay as they are
#' @inheritParams with_effects_noted
#' @noRd
without_slopes <- function(auxiliary, outcome, why) {
  if (length(auxiliary$own) < 2L) {
    return(auxiliary)
  }
  with_effects_noted(with_own_effects(auxiliary, outcome, intercept_effect(outcome)), outcome, why)
}

#' The same for every discrete auxiliary
#' @inheritParams quadrature_dimensions
#' @inheritParams with_effects_noted
#' @noRd
without_discrete_slopes <- function(responses, why) {
  discrete <- !is_gaussian(responses)
  replace(responses, discrete, lapply(responses[discrete], without_slopes, responses[[1L]], why))
}

#' The next simpler model after a failed fit, or `NULL`: default discrete auxiliaries lose their
#' slopes, and then their intercepts. One that never reverts, such as a diagnosis, can need this.
#' @inheritParams quadrature_dimensions
#' @noRd
simpler_responses <- function(responses) {
  outcome <- responses[[1L]]
  why <- "as the richer model did not converge"
  effects <- vapply(responses, function(each) length(each$own) * (each$family != "gaussian"), 1L)
  if (any(effects > 1L)) {
    return(without_discrete_slopes(responses, why))
  }
  if (any(effects == 1L)) {
    responses[effects == 1L] <- lapply(responses[effects == 1L], function(auxiliary) {
      with_effects_noted(with_own_effects(auxiliary, outcome, integer()), outcome, why)
    })
    responses
  }
}
