# Times each call from R beside its peers, in one run, and checks that the answers agree.
#
#   Rscript bench/run.R [--peers=a,b|none] [--threads=n] [--output=file] [--list] [name ...]
#
# A name selects the rows whose names start with it. Rows are declared in bench/rows/, one file
# per topic, with bench_row() and peer() from bench/frame.R. The table is also written to
# the output, build/bench.csv by default. A failed call or a wrong answer makes the status 1.
library(auxlong)
for (file in c("frame.R", "cohort.R", "glmm.R")) source(file.path("bench", file))
for (file in list.files("bench/rows", full.names = TRUE)) source(file)

arguments <- commandArgs(trailingOnly = TRUE)
setting <- function(name) {
  given <- arguments[startsWith(arguments, paste0("--", name, "="))]
  unlist(strsplit(sub("^[^=]*=", "", given), ",", fixed = TRUE))
}
prefixes <- arguments[!startsWith(arguments, "--")]
wanted <- function(row) length(prefixes) == 0L || any(startsWith(row$name, prefixes))
rows <- Filter(wanted, bench$rows)
if (length(rows) == 0L || "--list" %in% arguments) {
  for (row in bench$rows) cat(format(row$name, width = 28L), row$title, "\n")
  quit(status = as.integer(length(rows) == 0L))
}

threads <- as.integer(c(setting("threads"), 2L)[1L])
options(auxlong.threads = threads)
cat(R.version.string, "; auxlong ", format(packageVersion("auxlong")), "; threads: ", threads, "\n",
  sep = ""
)
results <- do.call(rbind, lapply(rows, run_row, only = setting("peers")))
dir.create("build", showWarnings = FALSE)
write.csv(results, c(setting("output"), "build/bench.csv")[1L], row.names = FALSE)
cat(
  "\nTargets met: ", sum(results$met %in% TRUE), "; missed: ", sum(results$met %in% FALSE),
  "; answers that disagree or fail: ", sum(results$agrees %in% FALSE), "\n",
  sep = ""
)
quit(status = as.integer(any(results$agrees %in% FALSE)))
