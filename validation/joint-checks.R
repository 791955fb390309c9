# How often joint_fit() warns of a skewed auxiliary, and how often check_fit() finds a problem.
# Run from the repository root: Rscript validation/joint-checks.R [replicates]

source("validation/designs/results.R")

replicates <- as.integer(c(commandArgs(TRUE), 500L)[1L])
formula <- y ~ time + (1 | id)

#' The messages of the warnings that a joint fit gives
#' @param d Data frame.
#' @param auxiliary Formula.
warnings_of <- function(d, auxiliary) {
  messages <- character()
  withCallingHandlers(joint_fit(formula, d, auxiliary), auxlong_warning = function(condition) {
    messages <<- c(messages, conditionMessage(condition))
    invokeRestart("muffleWarning")
  })
  messages
}

warns <- function(auxiliary, pattern, n = 500) {
  function() any(grepl(pattern, warnings_of(simulate_dropout(n, "lognormal"), auxiliary)))
}
finds <- function(scenario, association) {
  function() {
    fit <- joint_fit(formula, simulate_dropout(500, scenario), ~z, association = association)
    length(check_fit(fit, replicates = 50)$problems) > 0L
  }
}

warning_cases <- list(
  "warning names log(z): z unlogged" = warns(~z, "skewed.*Use `log\\(z\\)`"),
  "warning names log(z): z unlogged, 100 subjects" = warns(~z, "skewed.*Use `log\\(z\\)`", 100),
  "warning: log(z)" = warns(~ log(z), "skewed"),
  "warning: positive and symmetric" = warns(~ I(log(z) + 10), "skewed"),
  "warning: symmetric with heavy tails" = warns(~ I(sinh(log(z)) + 1000), "skewed")
)
check_cases <- list(
  "check_fit: continuous, full (right)" = finds("continuous", "full"),
  "check_fit: binary, shared (right)" = finds("binary", "shared"),
  "check_fit: continuous, correlated (wrong)" = finds("continuous", "correlated"),
  "check_fit: thresholded, correlated (wrong)" = finds("thresholded", "correlated")
)

set.seed(1)
cases <- c(warning_cases, check_cases)
runs <- rep(c(replicates, replicates %/% 5L), c(length(warning_cases), length(check_cases)))
rate <- mapply(function(case, runs) mean(replicate(runs, case())), cases, runs)
table <- data.frame(case = names(cases), replicates = runs, rate = rate)
print(table, row.names = FALSE)
save_result(table, "joint-checks.csv")
stopifnot(rate[1L] >= 0.95, rate[3:4] < 0.01)
