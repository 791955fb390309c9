# Seeded random calls, valid and malformed. Each must give a finite result or an auxlong_error:
# never a bare error or warning, a Rust panic, or NaN as an estimate. A fault makes the status 1.
#
#   Rscript validation/fuzz.R [calls = 10000] [first = 1]

source("validation/designs/results.R")
source("tests/testthat/helper-fuzz.R")

arguments <- replace(c(10000L, 1L), seq_along(commandArgs(TRUE)), as.integer(commandArgs(TRUE)))
seeds <- arguments[2L] + seq_len(arguments[1L]) - 1L
seconds <- numeric(length(seeds))
outcomes <- vapply(seq_along(seeds), function(k) {
  seconds[k] <<- system.time(outcome <- fuzz_outcome(seeds[k]), gcFirst = FALSE)[["user.self"]]
  if (startsWith(outcome, "fault")) cat(seeds[k], fuzz_call(seeds[k])$name, outcome, "\n")
  outcome
}, "")

result <- data.frame(
  calls = length(seeds), results = sum(outcomes == "result"), refused = sum(outcomes == "refused"),
  faults = sum(startsWith(outcomes, "fault")), slowest_seed = seeds[which.max(seconds)],
  slowest_cpu_seconds = round(max(seconds), 1L)
)
print(result, row.names = FALSE)
save_result(result, "fuzz.csv")
quit(status = as.integer(result$faults > 0L))
