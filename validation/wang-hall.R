# Tables 1 and 2 of Wang and Hall (2010) beside the paper's values, with further methods.
#   Rscript validation/wang-hall.R [replicates] [workers]
source("validation/designs/study.R")

#' Scenarios that differ in the dropout model's coefficients of the current z and y
#' @param auxiliary String: the scenario of simulate_dropout().
#' @param intercept Number.
#' @param ... Named pairs of those coefficients.
mechanisms <- function(auxiliary, intercept, ...) {
  lapply(list(MAR = c(0, 0), ...), function(pair) {
    list(n = 500, auxiliary = auxiliary, alpha = c(intercept, 0, pair[1L], 0.3, pair[2L]))
  })
}

scenarios <- list(
  continuous = mechanisms("continuous", 1,
    "weak A-MAR" = c(0.1, 0), "A-MAR" = c(0.5, 0), MNAR = c(0.5, 0.1)
  ),
  binary = mechanisms("binary", 0.2,
    "weak A-MAR" = c(0.3, 0), "A-MAR" = c(0.8, 0), MNAR = c(0.8, 0.1)
  ),
  lognormal = mechanisms("lognormal", 0.4, "A-MAR" = c(0.3, 0), MNAR = c(0.2, 0.3))
)

#' The paper's three methods
#' @param auxiliary Formula.
#' @param ... The joint model's association.
paper_methods <- function(auxiliary, ...) {
  list(
    "outcome only" = method(mixed_fit), joint = method(joint_fit, auxiliary, ...),
    imputation = method(mi_auxiliary, auxiliary, m = 50)
  )
}

#' The default joint model, weighting, and a joint model with the wrong covariance if one is named
#' @inheritParams paper_methods
further_methods <- function(auxiliary, ...) {
  c(
    list("joint (default)" = method(joint_fit, auxiliary), weighting = method(ipw_fit, auxiliary)),
    if (...length() > 0L) list("joint (wrong covariance)" = method(joint_fit, auxiliary, ...))
  )
}

#' Run a part. An auxiliary keeps its seed, so all its methods see the same data sets.
#' @param title String.
#' @param ... Lists of methods, named by auxiliary.
run_part <- function(title, ...) {
  seconds <- system.time(tables <- Map(function(auxiliary, methods) {
    seed <- match(auxiliary, names(scenarios))
    cbind(auxiliary, slope_study(paste(title, auxiliary), scenarios[[auxiliary]], methods, seed))
  }, ...names(), list(...)))[["elapsed"]]
  cat(title, "took", round(seconds), "s on", future::nbrOfWorkers(), "worker(s)\n")
  do.call(rbind, tables)
}

results <- rbind(
  run_part("Table 1",
    continuous = paper_methods(~z, association = "kronecker", within = "cs"),
    binary = paper_methods(~z, association = "shared")
  ),
  run_part("Table 2", lognormal = c(paper_methods(~ log(z), association = "shared"), list(
    "joint (z unlogged)" = method(joint_fit, ~z, association = "shared"),
    "imputation (z unlogged)" = method(mi_auxiliary, ~z, m = 50)
  ))),
  run_part("The further rows",
    continuous = further_methods(~z, association = "correlated"), binary = further_methods(~z),
    lognormal = further_methods(~ log(z), association = "kronecker")
  )
)

values <- read.csv("validation/designs/wang-hall-values.csv", comment.char = "#")
key <- function(table) paste(table$auxiliary, table$scenario, table$method)
results <- cbind(results, values[match(key(results), key(values)), -(1:3)])
place <- function(labels) match(labels, unique(labels))
results <- results[order(place(results$auxiliary), place(results$scenario)), ]

# A method is valid where its model is right and the data are missing at random given what it sees.
results$valid <- results$scenario != "MNAR" & !grepl("unlogged|wrong", results$method) &
  (results$method != "outcome only" | results$scenario == "MAR")
results$limit[results$valid] <- 0

# The unlogged joint fit has heavy tails, so at 500 subjects it may lie anywhere up to the paper's.
other_end <- ifelse(results$method == "joint (z unlogged)", results$paper_bias, results$limit)
slack <- 3 * results$bias_mcse + 0.01
results$bias_ok <- results$bias > pmin(results$limit, other_end) - slack &
  results$bias < pmax(results$limit, other_end) + slack
results$coverage_ok <- replace(abs(results$coverage - 0.95) < 0.0201, !results$valid, NA)

publish(results, "wang-hall.csv", c(
  "auxiliary", "scenario", "method", "bias", "limit", "paper_bias", "sd", "paper_sd", "coverage",
  "paper_coverage", "failures", "bias_ok", "coverage_ok"
))
for (check in c("bias_ok", "coverage_ok")) {
  cat(check, ": ", sum(results[[check]], na.rm = TRUE), " of ", sum(!is.na(results[[check]])), "\n",
    sep = ""
  )
}
