# Bias and coverage of ipw_fit() under A-MAR, against the limit of the complete-data GEE.
# Rscript validation/weighting.R [replicates] [patterns of the designs' names]
#
# The coefficient is that of time, and judge() says whether a cell passes.

source("validation/designs/results.R")
source("validation/designs/amar.R")

#' A design: a function of the number of subjects that simulates it, and its analysis model
#' @param outcome String, as in `simulate_amar()`.
#' @param ... Passed to `simulate_amar()`.
#' @param change Function that alters the simulated data.
trial <- function(outcome, ..., change = identity) {
  list(
    simulate = function(n) change(simulate_amar(n, outcome = outcome, ...)),
    formula = amar_formula, family = amar_family(outcome)
  )
}

paper <- function(strength) {
  list(
    simulate = function(n) simulate_dropout(n, alpha = c(1, 0, strength, 0.3, 0)),
    formula = y ~ time + (1 | id), family = gaussian()
  )
}

# Each subject has times of its own, and one in three leaves the last two visits without a row.
irregular <- function(data) {
  short <- runif(max(data$id)) < 1 / 3
  data <- data[!(short[data$id] & data$time > 0.7), ]
  data$time <- data$time + runif(nrow(data), -0.09, 0.09)
  data
}

# Two visits, and a log-normal auxiliary that acts linearly on the outcome and on dropout.
skewed <- function(n) {
  data <- data.frame(id = rep(seq_len(n), each = 2L), time = 0:1, z = rlnorm(2 * n) - exp(0.5))
  data$y_complete <- rnorm(n)[data$id] + data$time + 0.7 * data$z + rnorm(2 * n)
  baseline <- data$y_complete[data$time == 0][data$id]
  missed <- data$time == 1 & runif(2 * n) < plogis(-1.5 + 0.4 * baseline + 0.6 * data$z)
  data$y <- replace(data$y_complete, missed, NA)
  data
}

grid <- expand.grid(
  monotone = c(TRUE, FALSE), visits = c(2L, 6L), outcome = c("gaussian", "binary", "count"),
  stringsAsFactors = FALSE
)
designs <- Map(trial, grid$outcome, visits = grid$visits, monotone = grid$monotone)
names(designs) <- paste0(
  grid$outcome, ", ", grid$visits, " visits, ", ifelse(grid$monotone, "monotone", "gaps")
)
designs <- c(designs, list(
  "gaussian, irregular, monotone" = trial("gaussian", change = irregular),
  "gaussian, irregular, gaps" = trial("gaussian", monotone = FALSE, change = irregular),
  "gaussian, gaps and leavers" = trial("gaussian", monotone = FALSE, change = leavers),
  "gaussian, skewed auxiliary" = list(
    simulate = skewed, formula = y ~ time + (1 | id), family = gaussian()
  ),
  "paper, weak" = paper(0.1), "paper, strong" = paper(0.5)
))

#' The estimate, its standard error, and whether the weights were warned of
#' @param fit An unevaluated call of a fit.
slope <- function(fit) {
  warned <- FALSE
  fit <- withCallingHandlers(fit, auxlong_warning = function(warning) {
    warned <<- TRUE
    invokeRestart("muffleWarning")
  })
  c(coef(fit)[["time"]], sqrt(vcov(fit)["time", "time"]), warned)
}

#' The table's rows for one design
#' @param name String.
#' @param replicates Integer.
run_design <- function(name, replicates) {
  design <- designs[[name]]
  fit <- function(method, data, ...) {
    slope(method(design$formula, data, family = design$family, ...))
  }
  complete <- design$simulate(4e5)
  complete$y <- complete$y_complete
  limit <- fit(gee_fit, complete)[1L]
  runs <- replicate(replicates, {
    data <- design$simulate(500)
    cbind(fit(gee_fit, data), fit(ipw_fit, data, ~z), fit(ipw_fit, data, ~z, doubly_robust = FALSE))
  })
  errors <- runs[1L, , ] - limit
  bias <- rowMeans(errors)
  spread <- apply(errors, 1L, sd)
  coverage <- 100 * rowMeans(abs(errors) < qnorm(0.975) * runs[2L, , ])
  verdict <- judge(bias, spread, coverage, bias[1L], replicates)
  data.frame(
    design = name, method = c("unweighted", "doubly robust", "plain"), unweighted = bias[1L], bias,
    allowed = verdict$allowed, sd = spread, mean_se = rowMeans(runs[2L, , ]), coverage,
    warned = 100 * rowMeans(runs[3L, , ]), passes = verdict$passes
  )[-1L, ]
}

run_designs(names(designs), run_design, 1000L, "weighting.csv")
