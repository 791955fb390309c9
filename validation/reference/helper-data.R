# tools/test.R sets AUXLONG_DATA.
read_reference <- function(name) {
  utils::read.csv(file.path(Sys.getenv("AUXLONG_DATA"), paste0(name, ".csv")))
}
