# Whether one model is a special case of another, which a likelihood-ratio test needs.

#' Is one model a special case of another?
#' @inheritParams untestable
#' @noRd
is_nested <- function(small, large) {
  inner <- lapply(response_names(small), seen_part, fit = small)
  outer <- lapply(response_names(small), seen_part, fit = large)
  if (!all(unlist(Map(means_are_nested, inner, outer)))) {
    return(FALSE)
  }
  if (inherits(large, "auxlong_mixed")) {
    return(
      inherits(small, "auxlong_mixed") &&
        all(effects_are_nested(inner, outer), ties_keep_their_order(small, large))
    )
  }
  if (inherits(small, "auxlong_mixed")) {
    by_visit <- function(a, b) spans(diag(max(b$visit))[b$visit, , drop = FALSE], a$random)
    return(large$structure == "unstructured" && all(unlist(Map(by_visit, inner, outer))))
  }
  large$structure == "unstructured" ||
    (small$structure == "kronecker" && large$within %in% c("unstructured", small$within))
}

#' The order of tied discrete responses says which receives the other's term
#' @inheritParams untestable
#' @noRd
ties_keep_their_order <- function(small, large) {
  chain <- function(fit) {
    response_names(fit)[!is_gaussian(fit$responses) & vapply(fit$responses, `[[`, NA, "tied")]
  }
  !is.unsorted(match(chain(small), chain(large)), na.rm = TRUE)
}

#' Are the columns of `inner` combinations of those of `outer`?
#' @param outer,inner Numeric matrices.
#' @noRd
spans <- function(outer, inner) {
  if (ncol(inner) == 0L || ncol(outer) == 0L) {
    return(all(inner == 0))
  }
  if (identical(outer, inner)) {
    return(TRUE)
  }
  aliased <- aliased_columns(cbind(outer, inner), seq_len(nrow(outer)))
  sum(aliased > ncol(outer)) == ncol(inner)
}

#' Is one model of a response's mean a special case of another?
#' @param inner,outer Lists from `seen_part()`.
#' @noRd
means_are_nested <- function(inner, outer) {
  offset <- function(part) if (is.null(part$offset)) 0 else part$offset
  shift <- offset(inner) - offset(outer)
  inner$family == outer$family && spans(
    cbind(outer$x, if (outer$family == "ordinal") 1), cbind(inner$x, if (any(shift != 0)) shift)
  )
}

#' Is one structure of subject effects and visit-level ties a special case of another?
#' @param inner,outer Lists by response of lists from `seen_part()`.
#' @noRd
effects_are_nested <- function(inner, outer) {
  fits_within <- function(cluster, larger) {
    all(unlist(Map(function(a, b) {
      spans(b$random[, b$of == larger, drop = FALSE], a$random[, a$of == cluster, drop = FALSE])
    }, inner, outer)))
  }
  clusters <- function(parts) unique(unlist(lapply(parts, `[[`, "of")))
  placed <- vapply(clusters(inner), function(cluster) {
    any(vapply(clusters(outer), fits_within, NA, cluster = cluster))
  }, NA)
  effects <- colnames(inner[[1L]]$z)
  kept <- Map(function(a, b) {
    # One loading for several effects cannot be set to zero for only some of them.
    one_loading <- is.null(b$shared) ||
      setequal(colnames(a$random), intersect(colnames(b$random), effects))
    a$tied <= b$tied && spans(b$z, a$z) && one_loading
  }, inner, outer)
  all(placed, unlist(kept))
}
