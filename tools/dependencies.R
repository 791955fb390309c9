# Prints the R packages that a level of tools/setup.sh still lacks, one a line. With --install it
# installs them into build/library instead, and with --all it prints the installed ones too.
arguments <- commandArgs(trailingOnly = TRUE)

declared <- function(field) {
  entries <- strsplit(read.dcf("DESCRIPTION", field), ",")[[1L]]
  trimws(sub("[(].*", "", entries))
}
needed <- unique(c(declared("Imports"), switch(arguments[1L],
  run = "survival",
  suggested = declared("Suggests"),
  test = c(declared("Suggests"), "lintr", "roxygen2"),
  bench = c("geepack", "glmmTMB", "lme4", "mice", "ordinal")
)))
needed <- setdiff(needed, rownames(installed.packages(.Library, priority = "base")))
lacking <- function() Filter(function(package) !nzchar(system.file(package = package)), needed)

if (!"--install" %in% arguments) {
  writeLines(if ("--all" %in% arguments) needed else lacking())
} else if (length(lacking()) > 0L) {
  if ("@CRAN@" %in% getOption("repos")) chooseCRANmirror(ind = 1L, local.only = TRUE)
  install.packages(lacking(), lib = "build/library")
  if (length(lacking()) > 0L) stop("Could not install ", toString(lacking()), call. = FALSE)
}
