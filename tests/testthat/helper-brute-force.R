# The joint likelihood, written from the help page alone: no adaptation, no closed forms, and
# nothing of the package but the reported parameters and their names. Every response has an
# intercept and a slope in `time`; effects are integrated on a dense grid.

brute_grid <- function(dimensions, step) {
  axis <- seq(-6, 6, by = step)
  nodes <- as.matrix(expand.grid(rep(list(axis), dimensions)))
  nodes <- nodes[rowSums(nodes^2) <= 36.01, , drop = FALSE]
  list(nodes = nodes, weights = step^dimensions * exp(rowSums(dnorm(nodes, log = TRUE))))
}

# A parameter that the model lacks is zero.
brute_value <- function(theta, ...) sum(theta[names(theta) %in% paste0(...)])

brute_covariance <- function(theta, variables) {
  deviations <- theta[paste0("sd(", variables, ")")]
  correlation <- function(a, b) (a == b) + brute_value(theta, "cor(", c(a, b), ", ", c(b, a), ")")
  outer(variables, variables, Vectorize(correlation)) * outer(deviations, deviations)
}

brute_categories <- function(column) if (is.factor(column)) levels(column)[-1L]

# A response's predictors at one visit, a column for each, over the nodes.
brute_predictors <- function(theta, name, model, time, effects, handed) {
  own <- function(response, term) {
    label <- paste0(response, ": ", term)
    if (label %in% colnames(effects)) effects[, label] else 0
  }
  outcome <- names(model$families)[1L]
  loading <- function(...) brute_value(theta, name, ": loading(", c(...), ")")
  both <- "(Intercept), time"
  random <- numeric(nrow(effects)) + own(name, "(Intercept)") + own(name, "time") * time +
    loading("(Intercept)", both) * own(outcome, "(Intercept)") +
    (loading(both) * time + loading("time")) * own(outcome, "time")
  labels <- name
  if (model$families[[name]] == "multinomial") labels <- paste(name, "=", model$categories[[name]])
  vapply(labels, function(label) {
    prefix <- if (name == outcome) "" else paste0(label, ": ")
    eta <- random + brute_value(theta, prefix, "(Intercept)") +
      brute_value(theta, prefix, "time") * time
    for (term in names(handed)) {
      eta <- eta + brute_value(theta, label, ": theta(", term, ")") * handed[[term]]
    }
    eta
  }, random)
}

# The probability of each value of a discrete response, a column for each.
brute_probabilities <- function(theta, name, model, eta) {
  switch(model$families[[name]],
    logit = cbind(plogis(-eta), plogis(eta)),
    probit = cbind(pnorm(-eta), pnorm(eta)),
    multinomial = cbind(1, exp(eta)) / (1 + rowSums(exp(eta))),
    ordinal = {
      prefix <- if (name == names(model$families)[1L]) "" else paste0(name, ": ")
      below <- plogis(outer(-c(eta), theta[paste0(prefix, c("low|mid", "mid|high"))], `+`))
      cbind(below, 1) - cbind(0, below)
    }
  )
}

# The density of one row over the nodes. `left` are the responses still to come at this visit.
brute_visit <- function(theta, model, row, effects, left, handed = list()) {
  predictors <- function(name) brute_predictors(theta, name, model, row$time, effects, handed)
  seen <- left[!vapply(row[left], is.na, NA)]
  if (length(seen) == 0L) {
    return(1)
  }
  name <- left[1L]
  if (model$families[[name]] == "gaussian") {
    errors <- vapply(seen, function(name) row[[name]] - c(predictors(name)), effects[, 1L])
    covariance <- model$errors[seen, seen, drop = FALSE]
    distance <- rowSums((errors %*% solve(covariance)) * errors)
    return(exp(-distance / 2) / sqrt(det(2 * pi * covariance)))
  }
  eta <- predictors(name)
  count <- model$families[[name]] == "poisson"
  chance <- if (!count) brute_probabilities(theta, name, model, eta)
  values <- if (name %in% seen) row[[name]] else if (count) 0:30 else seq_len(ncol(chance)) - 1
  Reduce(`+`, lapply(values, function(value) {
    categories <- model$categories[[name]]
    if (is.null(categories)) handed[[name]] <- value - if (count) exp(c(eta)) else chance[, 2L]
    for (k in seq_along(categories)) {
      handed[[paste(name, "=", categories[k])]] <- (value == k) - chance[, k + 1L]
    }
    own <- if (count) dpois(value, exp(c(eta))) else chance[, value + 1L]
    own * brute_visit(theta, model, row, effects, left[-1L], handed)
  }))
}

# `families` is named after the columns of `d`, the outcome first.
brute_loglik <- function(theta, d, families, step = 0.4) {
  gaussian <- names(families)[families == "gaussian"]
  model <- list(families = families, categories = lapply(d[names(families)], brute_categories))
  if (length(gaussian)) {
    model$errors <- brute_covariance(theta, paste0(gaussian, ": Residual"))
    dimnames(model$errors) <- list(gaussian, gaussian)
  }
  variables <- c(outer(names(families), c(": (Intercept)", ": time"), paste0))
  variables <- variables[paste0("sd(", variables, ")") %in% names(theta)]
  grid <- brute_grid(length(variables), step)
  effects <- grid$nodes %*% chol(brute_covariance(theta, variables))
  colnames(effects) <- variables
  coded <- lapply(d[c("time", names(families))], function(x) as.numeric(x) - is.factor(x))
  sequence <- c(setdiff(names(families), gaussian), gaussian)
  sum(vapply(split(seq_len(nrow(d)), d$id), function(rows) {
    densities <- lapply(rows, function(at) {
      brute_visit(theta, model, lapply(coded, `[`, at), effects, sequence)
    })
    log(sum(grid$weights * Reduce(`*`, densities)))
  }, 0))
}

# Fit the model with straight lines, and compare the likelihood. Along `directions` lines through
# the estimates, each a draw from their covariance, it must be level and as curved as that says.
expect_brute_force <- function(d, families, association, random = "1", auxiliary_random = "1",
                               directions = 1L, step = 0.4) {
  model <- function(name, random) {
    reformulate(c("time", if (!is.null(random)) paste0("(", random, " | id)")), name)
  }
  given <- lapply(families, function(family) if (family == "probit") binomial("probit") else family)
  fit <- suppressWarnings(joint_fit(
    model(names(families)[1L], random), d, lapply(names(families)[-1L], model, auxiliary_random),
    family = given[[1L]], auxiliary_family = given[-1L], association = association
  ))
  testthat::expect_true(fit$converged)
  theta <- coef(fit, "all")
  at <- function(shift) brute_loglik(theta + shift, d, families, step)
  top <- at(0)
  testthat::expect_lt(abs(top - logLik(fit)), 0.01)
  for (direction in seq_len(directions)) {
    unit <- rnorm(length(theta))
    shift <- 0.02 * drop(crossprod(chol(vcov(fit, effects = "all")), unit / sqrt(sum(unit^2))))
    sides <- c(at(shift), at(-shift))
    testthat::expect_lt(abs(diff(sides)) / 0.04, 0.02)
    testthat::expect_equal((2 * top - sum(sides)) / 0.02^2, 1, tolerance = 0.02)
  }
  invisible(fit)
}
