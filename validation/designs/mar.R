# Simulated studies whose outcomes are missing at random, although the auxiliaries are closely tied
# to the outcome. A test of the auxiliaries should reject in 5% of them.

#' One simulated study
#'
#' Outcome and auxiliary share subject intercepts, subject slopes and autocorrelated errors, so
#' that the auxiliary carries news of every earlier outcome.
#' @param n,visits Integers.
#' @param risk Function of the outcomes seen so far (subjects by earlier visits, `NA` where missed)
#'   that gives the log odds of a miss.
#' @param gaps Logical: can subjects return?
#' @param irregular Logical: give each subject times of its own?
#' @param dropout Number: the chance, at each visit, of also leaving for good.
#' @param frailty Number: the standard deviation of a subject's own log odds of a miss.
#' @param code Function that turns the Gaussian outcome into the one that is recorded.
#' @return A data frame: `id`, `time`, `arm`, `y`, and the auxiliaries `z` (Gaussian), `grade`
#'   (ordinal) and `kind` (multinomial).
simulate_mar <- function(n = 500, visits = 6, risk = function(y) -2.3 + 0.4 * last_seen(y),
                         gaps = FALSE, irregular = FALSE, dropout = 0, frailty = 0,
                         code = identity) {
  time <- matrix(seq_len(visits) - 1, n, visits, byrow = TRUE)
  if (irregular) time <- time + runif(n, 0, 2) + runif(n * visits, -0.45, 0.45)
  series <- function() {
    errors <- matrix(rnorm(n * visits), n)
    for (k in 2:visits) errors[, k] <- 0.4 * errors[, k - 1L] + sqrt(0.84) * errors[, k]
    rnorm(n) + 0.15 * rnorm(n) * time + errors
  }
  latent <- series()
  z <- 0.7 * latent + 0.7 * series() - 0.05 * time^2
  y <- code(latent - 0.1 * time)
  own <- rnorm(n, sd = frailty)
  gone <- logical(n)
  for (k in 2:visits) {
    missed <- runif(n) < plogis(risk(y[, seq_len(k - 1L), drop = FALSE]) + own)
    gone <- gone | runif(n) < dropout | (missed & !gaps)
    y[missed | gone, k] <- NA
  }
  data.frame(
    id = rep(seq_len(n), visits), time = c(time), arm = rep_len(0:1, n), y = c(y), z = c(z),
    grade = ordered(findInterval(latent + rnorm(n * visits), c(-1, 1))),
    kind = c("a", "b", "c")[max.col(cbind(0, c(z), -c(latent)) + rlogis(3 * n * visits), "first")]
  )
}

#' Each subject's last outcome seen
#' @param y Numeric matrix, subjects by visits.
last_seen <- function(y) y[cbind(seq_len(nrow(y)), max.col(!is.na(y), "last"))]
