# Fails unless every finding in the log of R CMD check is one of these.
accepted <- c(
  # Every submission gets this one.
  "^Maintainer: [^\n]*(\n+New submission)?$",
  # Debian packages neither mmrm nor marginaleffects.
  "^Packages? suggested but not available for checking:[^:]*$",
  # conda-forge's R brings -march=nocona to every package.
  "^Compilation used the following non-portable flag\\(s\\):\\s+.-march=nocona.$"
)
findings <- tools::check_packages_in_dir_details(logs = commandArgs(trailingOnly = TRUE))
excused <- grepl(paste(accepted, collapse = "|"), findings$Output)
findings <- findings[!excused & !findings$Status %in% c("OK", "INFO", "SKIPPED"), ]
if (nrow(findings) > 0L) {
  print(findings)
  quit(status = 1L)
}
