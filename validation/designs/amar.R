# Simulated trials in which the outcome is missing at random given an auxiliary (A-MAR).
#
# Time runs from 0 to 1. The auxiliary z is a subject effect plus a visit's own deviation, and is
# always seen. The outcome's predictor has a correlated subject effect and a share of that
# deviation, so z says more about a missed outcome than the earlier outcomes do. The chance of
# missing a visit depends on z at that visit, the last outcome seen and the arm, and on nothing
# unseen. The analysis model is `y ~ time * arm + (1 | id)`.

amar_formula <- y ~ time * arm + (1 | id)

#' The `family` argument for an outcome type
#' @param outcome String, as in `simulate_amar()`.
amar_family <- function(outcome) {
  switch(outcome,
    gaussian = gaussian(), binary = binomial(), count = poisson(), ordinal = "ordinal"
  )
}

#' One simulated trial
#' @param n,visits Integers: subjects, and scheduled visits for each.
#' @param outcome String: "gaussian", "binary", "count" or "ordinal".
#' @param monotone Logical. If `TRUE` the first outcome is always seen and nobody returns. If not,
#'   any visit can be missed, the first too, and a miss makes the next one more likely.
#' @param strength Number: the log odds ratio of a miss per unit of z. Zero gives MAR.
#' @return A data frame with a row for each subject and visit: `id`, `time`, `arm`, `z`, `y` (`NA`
#'   where missed) and `y_complete`.
simulate_amar <- function(n = 500, visits = 6, outcome = "gaussian", monotone = TRUE,
                          strength = 0.6) {
  normal <- function() matrix(rnorm(n * visits), n, visits)
  time <- matrix(seq(0, 1, length.out = visits), n, visits, byrow = TRUE)
  arm <- rep_len(0:1, n)
  effect <- rnorm(n)
  deviation <- normal()
  z <- 0.7 * (0.6 * effect + 0.8 * rnorm(n)) + deviation - 0.3 * time
  y <- amar_outcome(-0.5 * time + 0.5 * time * arm + effect + 0.8 * deviation, outcome)
  missed <- amar_misses(amar_score(y, outcome), strength * z - 0.3 * arm, monotone)
  long <- function(wide) as.vector(t(wide))
  data <- data.frame(
    id = rep(seq_len(n), each = visits), time = long(time), arm = rep(arm, each = visits),
    z = long(z), y_complete = long(y)
  )
  if (outcome == "ordinal") data$y_complete <- factor(data$y_complete, 0:3, ordered = TRUE)
  data$y <- replace(data$y_complete, long(missed), NA)
  data
}

#' Outcomes from their predictor
#' @param eta Numeric matrix, subjects by visits.
#' @inheritParams simulate_amar
amar_outcome <- function(eta, outcome) {
  size <- length(eta)
  values <- switch(outcome,
    gaussian = eta + rnorm(size, sd = 0.7),
    binary = rbinom(size, 1L, plogis(1.3 * eta)),
    count = rpois(size, exp(0.7 + 0.4 * eta)),
    ordinal = findInterval(1.3 * eta + rlogis(size), c(-1.5, 0, 1.5))
  )
  matrix(values, nrow(eta))
}

#' Outcomes with a mean near zero and a standard deviation near one, by fixed constants
#' @param y Numeric matrix, subjects by visits.
#' @inheritParams simulate_amar
amar_score <- function(y, outcome) {
  switch(outcome,
    gaussian = y / 1.5, binary = 2 * y - 1, count = (y - 2.2) / 2, ordinal = (y - 1.5) / 1.2
  )
}

#' Which visits are missed: about 30% of the last ones
#' @param score,pull Numeric matrices, subjects by visits: the scaled outcome, and what the
#'   auxiliary and the arm add to the log odds of a miss.
#' @inheritParams simulate_amar
amar_misses <- function(score, pull, monotone) {
  visits <- ncol(score)
  base <- if (monotone) qlogis(1 - 0.7^(1 / (visits - 1))) else -1.1
  missed <- matrix(FALSE, nrow(score), visits)
  if (!monotone) missed[, 1L] <- runif(nrow(score)) < plogis(-2 + 0.5 * pull[, 1L])
  last <- ifelse(missed[, 1L], 0, score[, 1L])
  for (visit in 2:visits) {
    away <- missed[, visit - 1L]
    chance <- plogis(base + pull[, visit] + 0.25 * last + 0.5 * away)
    missed[, visit] <- runif(nrow(score)) < chance | (monotone & away)
    last <- ifelse(missed[, visit], last, score[, visit])
  }
  missed
}

#' Besides the gaps, 5% leave at each visit after the first, and their auxiliary goes with them
#' @param data Data frame from `simulate_amar()`, with six visits.
leavers <- function(data) {
  gone <- round(5 * data$time) > rgeom(max(data$id), 0.05)[data$id]
  data[gone, c("y", "z")] <- NA
  data
}
