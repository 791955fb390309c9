# Bias and coverage of the default joint fit's slope, where simpler joint models fail.
# Run from the repository root: Rscript validation/joint-bias.R [replicates]

library(auxlong)

replicates <- as.integer(c(commandArgs(TRUE), 1000L)[1L])
formula <- y ~ time + (1 | id)

#' Five visits missed completely at random, and an auxiliary whose mean is a parabola
#' @param irregular Logical: are the visits' times scattered?
simulate_curved <- function(irregular) {
  d <- simulate_dropout(500, alpha = c(1.5, 0, 0, 0, 0), times = 0:4 / 4)
  shift <- if (irregular) runif(nrow(d), 0, 0.2) else 0
  d$time <- d$time + shift
  d$y <- d$y - 3 * shift
  d$z <- d$z + 8 * d$time^2
  d
}

simulate <- function(auxiliary, alpha = NULL, irregular = NULL) {
  if (!is.null(irregular)) {
    return(simulate_curved(irregular))
  }
  d <- simulate_dropout(500, auxiliary, alpha)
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

study <- summary(run_study(simulate, scenarios, methods, c(time = -3), replicates, seed = 1))
table <- as.data.frame(study)[c("scenario", "method", "bias", "sd", "mean_se", "coverage", "failures")]
table[3:6] <- round(table[3:6], 3L)
print(table, row.names = FALSE)
utils::write.csv(table, "validation/results/joint-bias.csv", row.names = FALSE)

default <- table[table$method == "default", ]
limit <- ifelse(startsWith(as.character(default$scenario), "curved"), 0.02, 0.03)
stopifnot(abs(default$bias) < limit, default$failures == 0)
