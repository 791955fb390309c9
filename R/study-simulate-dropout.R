#' Simulate a longitudinal study with dropout and an auxiliary variable
#'
#' Draws the scenarios of Wang and Hall's simulation study, with their parameters as defaults, at
#' any number of visits. The outcome has mean `beta[1] + beta[2] * time` and is always seen at the
#' first visit. The auxiliary is always seen.
#'
#' @section Scenarios:
#' * `"continuous"`: outcome and auxiliary are Gaussian with a Kronecker covariance. They have
#'   `correlation` at one visit, and each has `visit_correlation` with itself over visits.
#' * `"binary"`: a Gaussian subject effect `b` is added to the outcome, and `loading * b` to the
#'   log odds of the auxiliary.
#' * `"lognormal"`: `b` is added to the outcome, and `loading * b` to the Gaussian `log(z)`.
#'   Dropout depends on `log(z)`.
#' * `"thresholded"`: as `"continuous"`, but `z` only says whether the auxiliary is positive.
#'   This one is not in the paper. It ties a binary auxiliary to the outcome at the visit level.
#'
#' | Default | continuous | binary | lognormal | thresholded |
#' |---|---|---|---|---|
#' | `alpha` | 1, 0, 0.5, 0.3, 0 | 0.2, 0, 0.8, 0.3, 0 | 0.4, 0, 0.3, 0.3, 0 | -0.3, 0, 2, 0.3, 0 |
#' | `auxiliary_beta` | 0, -2 | 0, -0.2 | 0, -0.1 | 0, -1 |
#' | `variance` | 9 | 6 | 1 | 9 |
#' | `auxiliary_variance` | 4 | | 0.5 | 4 |
#' | `subject_variance` | | 4 | 1 | |
#' | `loading` | | 1 | 1 | |
#' | `correlation` | 0.8 | | | 0.8 |
#' | `visit_correlation` | 0.5 | | | 0.5 |
#'
#' @section Dropout:
#' At each visit after the first, the log odds of *being seen* are `alpha` times
#' (1, previous `z`, current `z`, last seen `y`, current `y`). The data are missing at random
#' if the second, third and fifth entries are zero, and missing at random given the auxiliary
#' (A-MAR) if the fifth is. With many visits, raise `alpha[1]`, or few subjects will finish.
#'
#' @param n Number of subjects. At most 50 million rows are simulated.
#' @param auxiliary The scenario.
#' @param alpha Five coefficients of the dropout model.
#' @param times The visit times, rising.
#' @param beta,auxiliary_beta Intercept and slope of the outcome, and of the auxiliary on its
#'   modelled scale.
#' @param variance,auxiliary_variance Variances of the outcome and of the Gaussian auxiliary, given
#'   the subject effect where there is one.
#' @param subject_variance,loading Variance of the shared subject effect, and its coefficient in
#'   the auxiliary's model.
#' @param correlation Correlation of outcome and auxiliary at one visit.
#' @param visit_correlation,within Correlation between visits: the same for any two (`"cs"`, the
#'   default), or raised to the number of visits between them (`"ar1"`).
#' @param monotone If `FALSE`, a subject who misses a visit may return.
#' @return A data frame with a row per subject and visit: `id`, `time`, the outcome `y` (`NA` where
#'   it was not seen), the auxiliary `z`, and `y_complete`, the outcome before dropout.
#' @references Wang C, Hall CB (2010). Correction of bias from non-random missing longitudinal data
#'   using auxiliary information. *Statistics in Medicine* 29, 671-679.
#' @examples
#' set.seed(1)
#' d <- simulate_dropout(500, auxiliary = "continuous", alpha = c(1, 0, 0.5, 0.3, 0))
#' aggregate(cbind(y, y_complete) ~ time, d, mean, na.rm = TRUE, na.action = na.pass)
#'
#' # Six visits, with gaps
#' d <- simulate_dropout(200, "binary", times = 0:5 / 5, monotone = FALSE)
#' tapply(is.na(d$y), d$time, mean)
#' @export
simulate_dropout <- function(n = 500,
                             auxiliary = c("continuous", "binary", "lognormal", "thresholded"),
                             alpha = NULL, times = c(0, 1), beta = c(0, -3), auxiliary_beta = NULL,
                             variance = NULL, auxiliary_variance = NULL, subject_variance = NULL,
                             loading = NULL, correlation = NULL, visit_correlation = NULL,
                             within = NULL, monotone = TRUE) {
  auxiliary <- check_choice(auxiliary, "auxiliary", names(dropout_scenarios))
  check_simulated_size(n, times)
  check_flag(monotone, "monotone")
  scenario <- dropout_scenario(auxiliary, list(
    alpha = alpha, beta = beta, auxiliary_beta = auxiliary_beta, variance = variance,
    auxiliary_variance = auxiliary_variance, subject_variance = subject_variance,
    loading = loading, correlation = correlation, visit_correlation = visit_correlation,
    within = within
  ))
  draw <- if (is.null(scenario$loading)) draw_kronecker_deviations else draw_shared_deviations
  deviations <- draw(scenario, n, length(times))
  y <- deviations$y + scenario$beta[1L] + scenario$beta[2L] * times
  z <- deviations$z + scenario$auxiliary_beta[1L] + scenario$auxiliary_beta[2L] * times
  if (auxiliary == "binary") z <- (runif(length(z)) < plogis(z)) + 0
  if (auxiliary == "thresholded") z <- (z > 0) + 0
  seen <- draw_attendance(y, z, scenario$alpha, monotone)
  list2DF(list(
    id = rep(seq_len(n), each = length(times)), time = rep(as.double(times), n),
    y = replace(c(y), !seen, NA), z = if (auxiliary == "lognormal") exp(c(z)) else c(z),
    y_complete = c(y)
  ))
}

dropout_scenarios <- list(
  continuous = list(
    alpha = c(1, 0, 0.5, 0.3, 0), auxiliary_beta = c(0, -2), variance = 9, auxiliary_variance = 4,
    correlation = 0.8, visit_correlation = 0.5, within = "cs"
  ),
  binary = list(
    alpha = c(0.2, 0, 0.8, 0.3, 0), auxiliary_beta = c(0, -0.2), variance = 6,
    subject_variance = 4, loading = 1
  ),
  lognormal = list(
    alpha = c(0.4, 0, 0.3, 0.3, 0), auxiliary_beta = c(0, -0.1), variance = 1,
    auxiliary_variance = 0.5, subject_variance = 1, loading = 1
  ),
  thresholded = list(
    alpha = c(-0.3, 0, 2, 0.3, 0), auxiliary_beta = c(0, -1), variance = 9, auxiliary_variance = 4,
    correlation = 0.8, visit_correlation = 0.5, within = "cs"
  )
)

#' Check the subjects and visits to simulate, before memory is taken
#' @inheritParams simulate_dropout
#' @noRd
check_simulated_size <- function(n, times) {
  check_number(n, "n", 1, whole = TRUE)
  rising <- is.numeric(times) && all(is.finite(times)) && !is.unsorted(times, strictly = TRUE)
  if (!rising || length(times) < 2L) abort("`times` must be two or more finite, rising numbers.")
  if (as.double(n) * length(times) > 5e7) {
    abort("At most 50 million rows can be simulated. Lower `n`, or give fewer `times`.")
  }
}

#' A scenario's parameters, with the user's in place of the defaults
#' @param auxiliary String: the scenario's name.
#' @param given Named list of the user's values; `NULL` keeps a default.
#' @noRd
dropout_scenario <- function(auxiliary, given) {
  scenario <- c(dropout_scenarios[[auxiliary]], list(beta = c(0, -3)))
  for (name in names(given)[!vapply(given, is.null, NA)]) {
    if (is.null(scenario[[name]])) {
      abort("`", name, "` has no part in the \"", auxiliary, "\" scenario.")
    }
    value <- given[[name]]
    scenario[[name]] <- if (name == "within") {
      check_choice(value, name, c("cs", "ar1"))
    } else if (endsWith(name, "correlation")) {
      check_number(value, name, -1, 1)
    } else {
      lower <- if (endsWith(name, "variance")) 0 else -Inf
      check_number(value, name, lower, size = length(scenario[[name]]))
    }
  }
  scenario
}

#' Deviations of `y` and `z` from their means, visits by subjects, under a Kronecker covariance
#' @param scenario List from `dropout_scenario()`.
#' @param n,visits Integers: the numbers of subjects and visits.
#' @noRd
draw_kronecker_deviations <- function(scenario, n, visits) {
  rho <- scenario$visit_correlation
  if (scenario$within == "cs" && rho < -1 / (visits - 1)) {
    abort("With ", visits, " visits `visit_correlation` cannot be below -1/", visits - 1, ".")
  }
  series <- function() correlate_visits(matrix(rnorm(n * visits), visits), rho, scenario$within)
  first <- series()
  second <- scenario$correlation * first + sqrt(1 - scenario$correlation^2) * series()
  list(y = sqrt(scenario$variance) * first, z = sqrt(scenario$auxiliary_variance) * second)
}

#' Give independent standard normals a correlation between visits
#' @param noise Matrix, visits by subjects.
#' @param rho Number: the correlation.
#' @param within String: "cs" or "ar1".
#' @noRd
correlate_visits <- function(noise, rho, within) {
  visits <- nrow(noise)
  if (within == "cs") {
    # The eigenvalues are 1 + (visits - 1) rho for a subject's mean, and 1 - rho for the rest.
    means <- rep(colMeans(noise), each = visits)
    return(sqrt(1 - rho) * (noise - means) + sqrt(max(1 + (visits - 1) * rho, 0)) * means)
  }
  for (j in seq_len(visits)[-1L]) noise[j, ] <- rho * noise[j - 1L, ] + sqrt(1 - rho^2) * noise[j, ]
  noise
}

#' Deviations of `y` and of the auxiliary's predictor, under a shared subject effect
#' @inheritParams draw_kronecker_deviations
#' @noRd
draw_shared_deviations <- function(scenario, n, visits) {
  effect <- matrix(rnorm(n, sd = sqrt(scenario$subject_variance)), visits, n, byrow = TRUE)
  error <- function(variance) if (is.null(variance)) 0 else rnorm(n * visits, sd = sqrt(variance))
  list(
    y = effect + error(scenario$variance),
    z = scenario$loading * effect + error(scenario$auxiliary_variance)
  )
}

#' Which outcomes are seen: a logical matrix, visits by subjects
#' @param y,z Matrices, visits by subjects.
#' @inheritParams simulate_dropout
#' @noRd
draw_attendance <- function(y, z, alpha, monotone) {
  seen <- matrix(TRUE, nrow(y), ncol(y))
  last <- y[1L, ]
  for (j in seq_len(nrow(y))[-1L]) {
    log_odds <- drop(cbind(1, z[j - 1L, ], z[j, ], last, y[j, ]) %*% alpha)
    comes <- runif(ncol(y)) < plogis(log_odds) & (seen[j - 1L, ] | !monotone)
    last[comes] <- y[j, comes]
    seen[j, ] <- comes
  }
  seen
}
