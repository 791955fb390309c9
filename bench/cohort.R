#' The benchmark's simulated cohort
#'
#' Columns: `id`, `visit` (a factor), `t`, `arm`, `age`; the Gaussian outcome `y`, with a binary and
#' an ordinal outcome (`y_binary`, `y_ordinal`) that are missing with it; and the complete
#' auxiliaries `z` (Gaussian) and `z_binary`. All have subject intercepts, and with more than two
#' visits subject slopes. A quarter of the outcomes is lost to dropout that depends on `z`.
#' @param subjects,visits Integers.
#' @param irregular Logical: jitter the times after the first?
cohort <- function(subjects, visits, irregular = FALSE) {
  rows <- subjects * visits
  id <- rep(seq_len(subjects), each = visits)
  visit <- rep(seq_len(visits), subjects)
  t <- (visit - 1 + irregular * (visit > 1) * runif(rows, -0.4, 0.4)) / (visits - 1)
  arm <- rep_len(0:1, subjects)[id]
  age <- rnorm(subjects)[id]
  effects <- function() rnorm(subjects)[id] + (visits > 2) * 0.7 * rnorm(subjects)[id] * t
  own <- effects()
  outcome <- own - t + 0.3 * arm + 0.5 * t * arm + 0.2 * age
  auxiliary <- 0.6 * own + 0.8 * effects() - 0.5 * t + 0.1 * age
  z <- auxiliary + rnorm(rows)
  lost <- drop_a_quarter(matrix(z, visits))
  data.frame(
    id, visit = factor(visit), t, arm, age,
    y = replace(outcome + rnorm(rows), lost, NA),
    y_binary = replace(as.integer(outcome + rlogis(rows) > 0), lost, NA),
    y_ordinal = replace(ordered(findInterval(outcome + rlogis(rows), c(-1.5, 0, 1.5))), lost, NA),
    z, z_binary = as.integer(auxiliary + rlogis(rows) > 0)
  )
}

#' Monotone dropout that takes a quarter of the rows, more often after a low auxiliary
#' @param z Matrix of the auxiliary, visits by subjects.
drop_a_quarter <- function(z) {
  risk <- rlogis(length(z)) - 0.5 * z
  risk[1L, ] <- -Inf
  for (j in seq_len(nrow(z))[-1L]) risk[j, ] <- pmax(risk[j - 1L, ], risk[j, ])
  c(risk > quantile(risk, 0.75, type = 1L))
}

#' A cohort as users may hold it: with text ids, and its rows in no order
#' @param data Data frame from `cohort()`.
awkward <- function(data) {
  data$id <- paste0("patient-", data$id)
  data[sample.int(nrow(data)), ]
}
