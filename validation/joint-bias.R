# The bias of the default joint fit's slope, where simpler joint models fail, from one large sample
# for each scenario; `se` is the uncertainty of that figure.
# Run from the repository root: Rscript validation/joint-bias.R [subjects]

source("validation/designs/results.R")

subjects <- as.integer(c(commandArgs(TRUE), 200000L)[1L])
formula <- y ~ time + (1 | id)

#' Five visits missed completely at random, and an auxiliary whose mean is a parabola
#' @param irregular Logical: are the visits' times scattered?
simulate_curved <- function(irregular) {
  d <- simulate_dropout(subjects, alpha = c(1.5, 0, 0, 0, 0), times = 0:4 / 4)
  shift <- if (irregular) runif(nrow(d), 0, 0.2) else 0
  d$time <- d$time + shift
  d$y <- d$y - 3 * shift
  d$z <- d$z + 8 * d$time^2
  d
}

#' One scenario's data
#' @param auxiliary,alpha As `simulate_dropout()` takes them.
#' @param irregular Logical for the curved scenarios, or `NULL`.
simulate_scenario <- function(auxiliary, alpha = NULL, irregular = NULL) {
  if (!is.null(irregular)) {
    return(simulate_curved(irregular))
  }
  d <- simulate_dropout(subjects, auxiliary, alpha)
  if (auxiliary == "lognormal") d$z <- log(d$z)
  d
}

scenarios <- list(
  "continuous, MAR" = list("continuous", c(1, 0, 0, 0.3, 0)),
  "continuous, A-MAR" = list("continuous", c(1, 0, 0.5, 0.3, 0)),
  "log-normal (log z), MAR" = list("lognormal", c(0.4, 0, 0, 0.3, 0)),
  "thresholded, MAR" = list("thresholded", c(-0.3, 0, 0, 0.3, 0)),
  "thresholded, A-MAR" = list("thresholded", c(-0.3, 0, 2, 0.3, 0)),
  "curved, MCAR" = list(irregular = FALSE),
  "curved and irregular, MCAR" = list(irregular = TRUE)
)
methods <- list(
  outcome = function(d) mixed_fit(formula, d),
  correlated = function(d) joint_fit(formula, d, ~z, association = "correlated"),
  straight = function(d) joint_fit(formula, d, z ~ time + (1 | id)),
  default = function(d) joint_fit(formula, d, ~z)
)

set.seed(1)
measured <- vapply(scenarios, function(scenario) {
  d <- do.call(simulate_scenario, scenario)
  fits <- lapply(methods, function(method) method(d))
  stopifnot(vapply(fits, `[[`, NA, "converged"))
  c(vapply(fits, function(fit) coef(fit)[["time"]] + 3, 0), se = tidy(fits$default)$std.error[2L])
}, numeric(length(methods) + 1L))
table <- data.frame(scenario = names(scenarios), round(t(measured), 3L))
print(table, row.names = FALSE)
save_result(table, "joint-bias.csv")
stopifnot(abs(table$default) < ifelse(startsWith(table$scenario, "curved"), 0.02, 0.03))
