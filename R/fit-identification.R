# Which covariance parameters a design identifies.
#
# The covariance of two responses at visits j and k of one subject is z_j' G z_k, plus a visit-level
# term where j = k. That is linear in the parameters, so they are identified if the regression of
# all such pairs on them has full rank. A categorical response says nothing of its own variance at
# one visit, beyond its mean, so its pairs j = k are left out; a count has no free error variance.

# What this many subjects identify, all do.
trial_subjects <- 200L

#' Does the design identify a response's own covariance, or that of two responses?
#' @param first Modelled response: its `values`, `z`, `clusters`, `family` and `tied` are used.
#' @param second Another, or `NULL` for the covariance of `first` with itself.
#' @param panel List from `new_panel()`.
#' @param tolerance Number: the smallest eigenvalue, on a unit diagonal, that counts as full rank.
#' @noRd
is_identified <- function(first, second, panel, tolerance = 1e-10) {
  same_visit <- if (!is.null(second)) {
    if (first$tied && second$tied) "free" else "kept"
  } else {
    switch(first$family,
      gaussian = "free",
      poisson = "kept",
      "left out"
    )
  }
  partner <- if (is.null(second)) first else second
  if (is_lone_intercept(first$z) && is_lone_intercept(partner$z)) {
    return(intercepts_are_identified(first, partner, same_visit, panel))
  }
  has_full_rank <- function(rows) {
    gram <- pair_gram(first, second, same_visit, panel$subject, rows)
    !is.null(gram) && smallest_eigenvalue(gram) > tolerance
  }
  trial <- sum(utils::head(panel$sizes, trial_subjects))
  has_full_rank(seq_len(trial)) ||
    (trial < length(panel$subject) && has_full_rank(seq_along(panel$subject)))
}

#' @param z Numeric matrix: a random design.
#' @noRd
is_lone_intercept <- function(z) identical(dimnames(z)[[2L]], "(Intercept)")

#' The rank condition for random intercepts, which only needs the pairs counted
#' @inheritParams is_identified
#' @param same_visit String: pairs j = k are `"left out"`, are `"kept"`, or have a `"free"` term.
#' @noRd
intercepts_are_identified <- function(first, second, same_visit, panel) {
  pairs <- sum(as.double(seen_counts(first, panel)) * seen_counts(second, panel))
  same <- seen_together(first, second)
  pairs > (same_visit != "kept") * same && (same_visit != "free" || same > 0L)
}

#' The cross-product matrix of the regression of pairs on the free covariance parameters
#' @inheritParams intercepts_are_identified
#' @param subject Integer vector: each row's subject.
#' @param rows Integer vector: the rows to use.
#' @return `NULL` if a random design is itself of short rank on those rows.
#' @noRd
pair_gram <- function(first, second, same_visit, subject, rows) {
  a <- whitened_design(first, rows)
  b <- if (is.null(second)) a else whitened_design(second, rows)
  if (is.null(a) || is.null(b)) {
    return(NULL)
  }
  by_subject <- function(z) rowsum.default(row_products(z, z), subject[rows], reorder = FALSE)
  sizes <- rep(c(ncol(a$z), ncol(b$z)), each = 2L)
  gram <- aperm(array(crossprod(by_subject(a$z), by_subject(b$z)), sizes), c(1L, 3L, 2L, 4L))
  dim(gram) <- rep(sizes[1L] * sizes[3L], 2L)
  same <- row_products(a$z, b$z)
  scale <- max(gram)
  if (same_visit == "left out") gram <- gram - crossprod(same)
  free <- free_covariances(a, b, symmetric = is.null(second))
  gram <- crossprod(free, gram %*% free)
  # What cancels to rounding error is zero.
  gram[abs(gram) < 1e-13 * scale] <- 0
  if (same_visit != "free") {
    return(gram)
  }
  border <- crossprod(free, colSums(same))
  rbind(cbind(gram, border), c(border, sum(a$seen & b$seen)))
}

#' A random design as `z %*% root`, with `z` orthonormal, and zero where the response is not `seen`
#' @inheritParams seen_counts
#' @inheritParams pair_gram
#' @noRd
whitened_design <- function(response, rows) {
  seen <- !is.na(response$values[rows])
  z <- response$z[rows, , drop = FALSE]
  z[!seen, ] <- 0
  decomposition <- qr.default(z, tol = 1e-10)
  if (decomposition$rank == ncol(z)) {
    root <- qr.R(decomposition)
    list(z = z %*% backsolve(root, diag(ncol(z))), root = root, seen = seen, of = response$clusters)
  }
}

#' An orthonormal basis of the values that vec(G) can take between two whitened designs
#' @param a,b Lists from `whitened_design()`.
#' @param symmetric Logical: are they one design, so that G is symmetric?
#' @noRd
free_covariances <- function(a, b, symmetric) {
  entries <- matrix(seq_len(length(a$of) * length(b$of)), length(a$of))
  free <- a$of[row(entries)] == b$of[col(entries)]
  if (symmetric) free <- free & row(entries) >= col(entries)
  # Where every entry is free, the units and origins of the columns do not matter.
  units <- if (all(c(a$of, b$of) == a$of[1L])) diag(length(entries)) else b$root %x% a$root
  basis <- units[, entries[free], drop = FALSE]
  if (symmetric) basis <- basis + units[, t(entries)[free], drop = FALSE]
  if (ncol(basis) == 0L) basis else qr.Q(qr.default(basis, tol = 0))
}

#' The product of each column of `a` with each of `b`, those of `a` running fastest
#' @param a,b Numeric matrices with the same rows.
#' @noRd
row_products <- function(a, b) {
  a[, rep(seq_len(ncol(a)), ncol(b)), drop = FALSE] *
    b[, rep(seq_len(ncol(b)), each = ncol(a)), drop = FALSE]
}

#' The smallest eigenvalue of a cross-product matrix, scaled to a unit diagonal
#' @param gram Numeric matrix.
#' @noRd
smallest_eigenvalue <- function(gram) {
  if (length(gram) == 0L || any(diag(gram) <= 0)) {
    return(as.double(length(gram) == 0L))
  }
  min(eigen(cov2cor(gram), symmetric = TRUE, only.values = TRUE)$values)
}

#' Refuse random terms that the design does not identify
#' @param response Modelled response.
#' @inheritParams is_identified
#' @param remedy String: a last sentence.
#' @noRd
refuse_random_terms <- function(response, panel, remedy = "Use fewer random terms.") {
  abort(
    "The random terms of `", response$name, "` (", quoted(colnames(response$z)), ") are not ",
    "identified. A subject has at most ", counted(max(seen_counts(response, panel)), "value"),
    " of it, and at their times and covariates the variances cannot be told apart. ", remedy
  )
}
