# Bias and coverage of mi_auxiliary() under A-MAR, for the coefficient of time.
# Rscript validation/imputation.R [replicates] [pattern of the designs' names]
#
# The target is the mean estimate of the same analysis on the complete data. A cell passes if its
# bias is within three Monte Carlo errors plus 5% of the outcome-only bias, and its coverage is 93
# to 97%. To save time there are five imputations and five rounds of chained equations.

library(auxlong)
source("validation/designs/amar.R")
arguments <- commandArgs(TRUE)
replicates <- if (length(arguments)) as.integer(arguments[1L]) else 1000L
subjects <- 300L
results <- "validation/results/imputation.csv"

#' A design
#' @param outcome,visits,monotone As in `simulate_amar()`.
#' @param methods Character vector: the values of `method` to try.
#' @param variant String for its name, or `NULL`.
#' @param change Function that alters the simulated data.
#' @param ... The analysis model's `covariance` or `correlation`.
design <- function(outcome, visits, monotone, methods = "auto", variant = NULL, change = identity,
                   ...) {
  pattern <- if (monotone) "monotone" else "gaps"
  list(
    name = paste(c(outcome, paste(visits, "visits"), pattern, variant), collapse = ", "),
    simulate = function() change(simulate_amar(subjects, visits, outcome, monotone)),
    methods = methods, analysis = list(amar_formula, family = amar_family(outcome), ...)
  )
}

irregular <- function(data) transform(data, time = time + runif(nrow(data), -0.09, 0.09))

# Besides the gaps, 5% leave at each visit after the first, and their auxiliary goes with them.
leavers <- function(data) {
  gone <- round(5 * data$time) > rgeom(max(data$id), 0.05)[data$id]
  data[gone, c("y", "z")] <- NA
  data
}

grid <- expand.grid(
  monotone = c(TRUE, FALSE), outcome = c("gaussian", "binary", "count", "ordinal"),
  visits = c(2L, 6L), stringsAsFactors = FALSE
)
designs <- c(unname(Map(design, grid$outcome, grid$visits, grid$monotone)), list(
  design("gaussian", 6L, FALSE, variant = "irregular", change = irregular),
  design("gaussian", 6L, FALSE, variant = "leavers", change = leavers),
  design("gaussian", 6L, TRUE, variant = "MMRM", covariance = "unstructured"),
  design("binary", 6L, TRUE, variant = "GEE", correlation = "exchangeable"),
  design("gaussian", 2L, TRUE, c("joint", "pmm", "propensity"), "options"),
  design("gaussian", 2L, FALSE, c("joint", "pmm"), "options"),
  design("gaussian", 6L, TRUE, c("joint", "pmm", "propensity"), "options"),
  design("gaussian", 6L, FALSE, c("joint", "pmm"), "options"),
  design("binary", 6L, FALSE, variant = "irregular", change = irregular),
  design("count", 6L, FALSE, variant = "irregular", change = irregular),
  design("ordinal", 6L, FALSE, variant = "irregular", change = irregular)
))
if (length(arguments) > 1L) designs <- Filter(function(d) grepl(arguments[2L], d$name), designs)

#' One replicate: the estimate, its standard error and interval, for each way of analysing it
#' @param design List from `design()`.
run_replicate <- function(design) {
  slope <- function(fitter, data, ...) {
    fit <- suppressWarnings(do.call(fitter, c(design$analysis, list(data = data, ...))))
    c(coef(fit)[["time"]], sqrt(vcov(fit)["time", "time"]), confint(fit, contrast = c(time = 1)))
  }
  plain <- if (is.null(design$analysis$correlation)) mixed_fit else gee_fit
  data <- design$simulate()
  imputed <- vapply(design$methods, function(method) {
    slope(mi_auxiliary, data, auxiliary = ~z, m = 5L, iterations = 5L, method = method)
  }, numeric(4L))
  cbind(slope(plain, replace(data, "y", data["y_complete"])), slope(plain, data), imputed)
}

#' The table's rows for one design
#' @inheritParams run_replicate
run_design <- function(design) {
  set.seed(1)
  runs <- replicate(replicates, run_replicate(design))
  limit <- mean(runs[1L, 1L, ])
  across <- function(values, summary = mean) apply(values, 2L, summary)[-(1:2)]
  outcome_only <- mean(runs[1L, 2L, ]) - limit
  estimates <- runs[1L, , , drop = FALSE]
  table <- data.frame(
    design = design$name, method = design$methods, replicates, outcome_only,
    bias = across(estimates) - limit, sd = across(estimates, sd),
    mean_se = across(runs[2L, , , drop = FALSE]),
    coverage = 100 * across(runs[3L, , , drop = FALSE] < limit & runs[4L, , , drop = FALSE] > limit)
  )
  table$allowed <- 3 * table$sd / sqrt(replicates) + 0.05 * abs(outcome_only)
  table$passes <- abs(table$bias) <= table$allowed & abs(table$coverage - 95) <= 2 + 1e-9
  rapply(table, round, "numeric", how = "replace", digits = 4L)
}

# Each design's rows are saved as they come, and replace its earlier ones.
for (each in designs) {
  rows <- run_design(each)
  print(rows, row.names = FALSE, digits = 3L)
  saved <- if (file.exists(results)) read.csv(results)
  write.csv(rbind(saved[saved$design != each$name, ], rows), results, row.names = FALSE)
}
