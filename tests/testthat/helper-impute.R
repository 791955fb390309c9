#' A small simulated trial whose outcome is missing at random given `z`
#' @param n,visits Integers.
#' @param monotone Logical: do those who miss a visit stay away?
#' @param seed Integer.
dropout_trial <- function(n = 150, visits = 3, monotone = TRUE, seed = 1) {
  set.seed(seed)
  d <- data.frame(id = rep(seq_len(n), each = visits), time = seq_len(visits) - 1)
  d$arm <- factor(c("placebo", "drug"), c("placebo", "drug"))[d$id %% 2 + 1]
  effect <- rnorm(n)[d$id]
  d$z <- 0.5 * effect + rnorm(nrow(d))
  d$full <- effect + 0.8 * d$z - 0.3 * d$time * (d$arm == "drug") + rnorm(nrow(d), sd = 0.7)
  missed <- d$time > 0 & runif(nrow(d)) < plogis(-1.2 - 0.2 * visits + d$z)
  if (monotone) missed <- ave(missed, d$id, FUN = cumsum) > 0
  d$y <- replace(d$full, missed, NA)
  d
}

trial_formula <- y ~ time * arm + (1 | id)

#' `mi_auxiliary()` under a fixed seed
#' @param data,formula,auxiliary,m,... As for `mi_auxiliary()`.
seeded_mi <- function(data, ..., formula = trial_formula, auxiliary = ~z, m = 10) {
  force(data)
  set.seed(99)
  mi_auxiliary(formula, data, auxiliary, time = "time", m = m, ...)
}

#' The imputed outcomes as a matrix, with a row for each of the user's rows that lack one
#' @param fit A result of `mi_auxiliary()` on sorted data with a row for each visit.
imputed_outcomes <- function(fit) fit$imputed[[1L]]$values

#' One row for each subject, with columns such as `y.0`
#' @param d Data frame from `dropout_trial()`.
wide_trial <- function(d) {
  reshape(
    d[c("id", "time", "arm", "y", "z")], v.names = c("y", "z"), idvar = "id", direction = "wide"
  )
}
