# Bias and coverage of mi_auxiliary() under A-MAR, for the coefficient of time.
# Rscript validation/imputation.R [replicates] [patterns of the designs' names]
#
# The target is the mean estimate of the same analysis on the complete data. judge() says whether
# a cell passes. To save time there are five imputations and five rounds of chained equations.

source("validation/designs/results.R")
source("validation/designs/amar.R")
subjects <- 300L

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
names(designs) <- vapply(designs, `[[`, "", "name")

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
#' @param name String.
#' @param replicates Integer.
run_design <- function(name, replicates) {
  runs <- replicate(replicates, run_replicate(designs[[name]]))
  limit <- mean(runs[1L, 1L, ])
  bias <- rowMeans(runs[1L, , ]) - limit
  spread <- apply(runs[1L, , ], 1L, sd)
  coverage <- 100 * rowMeans(runs[3L, , ] < limit & runs[4L, , ] > limit)
  verdict <- judge(bias, spread, coverage, bias[[2L]], replicates)
  data.frame(
    design = name, method = c("", "", designs[[name]]$methods), outcome_only = bias[[2L]], bias,
    allowed = verdict$allowed, sd = spread, mean_se = rowMeans(runs[2L, , ]), coverage,
    complete_coverage = coverage[[1L]], passes = verdict$passes, row.names = NULL
  )[-(1:2), ]
}

run_designs(names(designs), run_design, 1000L, "imputation.csv")
