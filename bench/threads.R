# What a second thread gives on long fits: 10,000 simulated subjects with 50 scheduled visits.
#
#   Rscript bench/threads.R
library(auxlong)
source("bench/cohort.R")
set.seed(1)
d <- cohort(1e4, 50)
slopes <- y ~ t * arm + age + (t | id)
calls <- expression(
  "Default joint, Gaussian auxiliary" = joint_fit(slopes, d, ~z),
  "Default joint, binary auxiliary" = joint_fit(y ~ t * arm + age + (1 | id), d, ~z_binary),
  "Weighting" = ipw_fit(slopes, d, ~z)
)

seconds <- function(threads, call) {
  withr::local_options(auxlong.threads = threads)
  system.time(suppressWarnings(eval(call)))[["elapsed"]]
}

both <- function(call) vapply(c(one_thread = 1L, two = 2L), seconds, 0, call)
table <- t(vapply(calls, both, numeric(2L)))
print(signif(cbind(table, gain = table[, "one_thread"] / table[, "two"]), 3L))
