# Runs a folder of testthat files against the installed package, and counts as cargo does.
Sys.setenv(NOT_CRAN = "true")
# The tests run in their own folder, where a relative path would point elsewhere.
folder <- Sys.getenv("AUXLONG_DATA")
if (nzchar(folder)) Sys.setenv(AUXLONG_DATA = normalizePath(folder, "/", FALSE))
results <- as.data.frame(testthat::test_dir(commandArgs(trailingOnly = TRUE),
  package = "auxlong", load_package = "installed", reporter = "summary", stop_on_failure = FALSE
))
failed <- results$failed > 0L | results$error
skipped <- results$skipped & !failed
cat(sprintf(
  "test result: %s. %d passed; %d failed; %d skipped\n", if (any(failed)) "FAILED" else "ok",
  sum(!failed & !skipped), sum(failed), sum(skipped)
))
quit(status = as.integer(any(failed)))
