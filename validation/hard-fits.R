# Do hard fits converge, and to the maximum?
#
# Each case is a seeded random model with simulated data that are awkward in some ways: zero or huge
# variances, correlations of one, time in days, outcomes in millions, 20 subjects, a category seen
# three times. A fit is beaten if a restart from a random point, or a peer's estimates under a
# converged likelihood, are better by more than 0.01.
#
#   Rscript validation/hard-fits.R [cases = 1000] [first = 1]
#
# Each case goes to the standard error as it ends. A beaten fit makes the status 1.

source("validation/designs/results.R")
options(auxlong.threads = 1L)

pick <- function(values, weights = NULL) values[[sample.int(length(values), 1L, prob = weights)]]

random_case <- function() {
  families <- c("gaussian", "binary", "poisson", "ordinal")
  list(
    subjects = pick(c(20, 50, 150)), visits = pick(c(3, 5, 8)),
    outcome = pick(families, c(4, 2, 1, 1)), slopes = runif(1L) < 0.4,
    auxiliary = pick(c("none", families, "multinomial"), c(5, 3, 2, 0.5, 1, 0.5)),
    association = pick(c("full", "correlated", "shared")),
    deviation = pick(c(0, 0.3, 1, 4), c(1, 1, 3, 1)), correlation = pick(c(0, 0.6, 1, -1)),
    days = runif(1L) < 0.3, millions = runif(1L) < 0.3, rare = runif(1L) < 0.25
  )
}

draw_response <- function(family, eta, rare) {
  n <- length(eta)
  latent <- eta + rlogis(n)
  top <- if (rare) sort(latent, decreasing = TRUE)[3L] else quantile(latent, 0.8)
  category <- findInterval(latent, c(median(latent), top))
  switch(family,
    gaussian = eta + rnorm(n),
    binary = as.numeric(latent > 0),
    poisson = rpois(n, exp(0.5 + eta / 2)),
    ordinal = factor(category, ordered = TRUE),
    multinomial = factor(c("a", "b", "c")[category + 1L])
  )
}

simulate_case <- function(case) {
  n <- case$subjects
  id <- rep(seq_len(n), each = case$visits)
  t <- rep(seq(0, 1, length.out = case$visits), n)
  arm <- id %% 2L
  b <- rnorm(n)
  correlated <- function() case$correlation * b + sqrt(1 - case$correlation^2) * rnorm(n)
  slope <- case$slopes * pick(c(0, 0.7)) * correlated()
  eta <- 0.3 * arm - 0.8 * t + case$deviation * b[id] + slope[id] * t
  data <- data.frame(id, arm, t = if (case$days) 3650 * t else t)
  data$y <- draw_response(case$outcome, eta, case$rare)
  if (case$outcome == "gaussian" && case$millions) data$y <- 5e7 + 1e6 * data$y
  if (case$auxiliary != "none") {
    eta <- 0.5 * t + pick(c(0, 1, 2)) * correlated()[id] + slope[id] * t
    data$z <- draw_response(case$auxiliary, eta, case$rare)
  }
  data$y[t > runif(n, 0.3, 2.5)[id]] <- NA
  data
}

family_of <- function(name) if (name == "binary") "binomial" else name
formula_of <- function(case) if (case$slopes) y ~ t + arm + (t | id) else y ~ t + arm + (1 | id)

fit_case <- function(case, data) {
  if (case$auxiliary == "none") {
    return(mixed_fit(formula_of(case), data, family = family_of(case$outcome), reml = FALSE))
  }
  joint_fit(formula_of(case), data, ~z,
    family = family_of(case$outcome), auxiliary_family = family_of(case$auxiliary),
    association = case$association, time = "t"
  )
}

# The best settled log-likelihood from starts scattered about the estimates, on the engine's scale.
best_restart <- function(fit, restarts = 2L) {
  job <- auxlong:::mixed_job(fit$panel, fit$responses)
  found <- fit$solution
  variances <- sum(found$kind %in% c("loading", "effect_covariance", "error_covariance"))
  moved <- seq_along(found$internal$at) > length(found$internal$at) - variances
  restart <- function(k) {
    at <- found$internal$at + moved * rnorm(length(moved), 0, 0.5)
    again <- auxlong:::engine("fit_mixed", c(job, list(start = list(at = at, nodes = found$nodes))))
    if (again$settled) again$loglik else -Inf
  }
  max(vapply(seq_len(restarts), restart, 0))
}

# A discrete outcome's log-likelihood by the trapezoid rule on a dense grid. Large counts pin the
# effects down closely, and need a finer one.
dense_loglik <- function(case, data, beta, cuts, covariance) {
  sharp <- case$outcome == "poisson" && max(data$y) > 30
  axis <- seq(-7, 7, length.out = if (!case$slopes) 2001L else if (sharp) 401L else 113L)
  grid <- as.matrix(expand.grid(rep(list(axis), ncol(covariance))))
  grid <- grid[rowSums(grid^2) <= 49, , drop = FALSE]
  decomposition <- eigen(covariance, symmetric = TRUE)
  effects <- grid %*% (t(decomposition$vectors) * sqrt(pmax(decomposition$values, 0)))
  x <- cbind(`(Intercept)` = 1, t = data$t, arm = data$arm)
  eta <- drop(x[, names(beta)] %*% beta) + x[, seq_len(ncol(grid)), drop = FALSE] %*% t(effects)
  k <- as.integer(data$y)
  logs <- rowsum(group = data$id, switch(case$outcome,
    binary = plogis(eta * (2 * data$y - 1), log.p = TRUE),
    poisson = data$y * eta - exp(eta) - lgamma(data$y + 1),
    ordinal = log(plogis(c(cuts, Inf)[k] - eta) - plogis(c(-Inf, cuts)[k] - eta))
  ))
  top <- apply(logs, 1L, max)
  weights <- exp(-rowSums(grid^2) / 2)
  sum(top + log(exp(logs - top) %*% (weights / sum(weights))))
}

# The log-likelihood of lme4's or ordinal's estimates; `NA` where there is no peer, or it fails.
peer_loglik <- function(case, data) {
  data <- droplevels(data[!is.na(data$y), ])
  data$t <- data$t / max(data$t)
  formula <- formula_of(case)
  if (case$auxiliary != "none") {
    return(NA)
  }
  if (case$outcome == "gaussian") {
    return(c(logLik(lme4::lmer(formula, data, REML = FALSE))))
  }
  nodes <- if (case$slopes) 1L else 25L
  if (case$outcome == "ordinal") {
    peer <- ordinal::clmm(formula, transform(data, id = factor(id)), nAGQ = nodes, Hess = FALSE)
    return(dense_loglik(case, data, peer$beta, peer$alpha, ordinal::VarCorr(peer)$id))
  }
  peer <- lme4::glmer(formula, data, family_of(case$outcome), nAGQ = nodes)
  dense_loglik(case, data, lme4::fixef(peer), NULL, lme4::VarCorr(peer)$id)
}

quietly <- function(code, otherwise) {
  tryCatch(suppressMessages(suppressWarnings(code)), error = otherwise)
}

run_case <- function(seed) {
  set.seed(seed)
  case <- random_case()
  data <- simulate_case(case)
  fit <- quietly(fit_case(case, data), identity)
  row <- data.frame(seed, case, ending = "error", restart = NA, peer = NA)
  if (inherits(fit, "error")) {
    if (!inherits(fit, "auxlong_error")) stop(fit)
    return(row)
  }
  row$ending <- if (1L %in% fit$solution$diverged) {
    "separated"
  } else if (fit$converged && fit$solution$settled) {
    "converged"
  } else {
    "failed"
  }
  row$restart <- best_restart(fit) - fit$loglik
  row$peer <- quietly(peer_loglik(case, data), function(error) NA) - fit$loglik
  row
}

if (sys.nframe() == 0L) {
  arguments <- replace(c(1000L, 1L), seq_along(commandArgs(TRUE)), as.integer(commandArgs(TRUE)))
  cases <- do.call(rbind, lapply(arguments[2L] + seq_len(arguments[1L]) - 1L, function(seed) {
    row <- run_case(seed)
    write.table(row, stderr(), quote = FALSE, row.names = FALSE, col.names = FALSE)
    row
  }))
  converged <- cases$ending == "converged"
  beaten <- converged & pmax(cases$restart, cases$peer, na.rm = TRUE) > 0.01
  endings <- table(factor(cases$ending, c("converged", "separated", "failed", "error")))
  result <- data.frame(
    cases = nrow(cases), as.list(endings), beaten = sum(beaten),
    with_peer = sum(converged & !is.na(cases$peer)),
    largest_peer_lead = signif(max(cases$peer[converged], na.rm = TRUE), 2L),
    largest_restart_lead = signif(max(cases$restart[converged]), 2L)
  )
  print(cases[beaten | !converged, ], row.names = FALSE)
  print(result, row.names = FALSE)
  save_result(result, "hard-fits.csv")
  quit(status = as.integer(any(beaten)))
}
