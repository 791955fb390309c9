# One small call of each kind, for valgrind to watch the bridge and the engine:
#
#   R -d "valgrind --error-exitcode=1" --vanilla -f validation/memory-errors.R

library(auxlong)
set.seed(1)
model <- fcsrt ~ year + (1 | id)
compared <- compare_methods(model, dementia, ~cdr, m = 5)
tipping_point(compared$fits[["Multiple imputation"]], "year")
mixed_fit(model, dementia, covariance = "unstructured")
gee_fit(model, dementia, correlation = "exchangeable")
# Irregular times bring in the splines, which the engine writes into fresh memory.
irregular <- transform(dementia, year = year + runif(length(year), 0, 0.5))
print(compare_methods(model, irregular, ~cdr, m = 5))
visits <- simulate_visits(200, visit_process(intercept = -3, mean = 0.3))
visit_test(y ~ time + (1 | id), visits)
visit_fit(y ~ time + (1 | id), visits)
visit_bias(visit_process(mean = 0.3))
# A panic must unwind cleanly too.
try(auxlong:::engine("fit_mixed", list(sizes = "100%s")))
