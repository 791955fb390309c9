# Processor time of simulate_visits() and visit_fit() on the paper's design, on one thread.
# Rscript validation/visit-speed.R

library(auxlong)
options(auxlong.threads = 1)
set.seed(1)
seconds <- function(call) median(replicate(5, sum(system.time(eval(call))[1:2])))
model <- y ~ time * group + (time | id)
data <- simulate_visits(3000, random_cov = matrix(c(1, 0.5, 0.5, 1), 2))
calls <- expression(
  simulate_visits(1e6),
  visit_test(model, data),
  visit_fit(model, data, times = seq(0, 1, length.out = 25))
)
table <- data.frame(call = as.character(calls), seconds = round(vapply(calls, seconds, 0), 3))
print(table, row.names = FALSE)
write.csv(table, "validation/results/visit-speed.csv", row.names = FALSE)
