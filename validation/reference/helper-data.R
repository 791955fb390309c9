# The real data sets; docs/building.md lists their sources.
read_reference <- function(name) {
  file <- file.path(Sys.getenv("AUXLONG_DATA"), paste0(name, ".csv"))
  if (!file.exists(file)) stop("Set AUXLONG_DATA to a folder that has ", basename(file), ".")
  utils::read.csv(file)
}

# Placebo is the reference arm.
read_antidepressant <- function() {
  data <- read_reference("antidepressant")
  data[c("VISIT", "THERAPY")] <- list(factor(data$VISIT), relevel(factor(data$THERAPY), "PLACEBO"))
  data
}

# `t` is in decades from age 65.
read_paquid <- function() {
  data <- read_reference("paquid")
  data$t <- (data$age - 65) / 10
  data
}
