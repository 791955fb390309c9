#' The Rust library glmm as a peer, through its Python package
#'
#' The fit is timed inside Python, on arrays that are already in memory. `AUXLONG_PYTHON` names
#' the interpreter; `make bench` sets one up.
#' @param formula Formula in lme4's syntax, on numeric columns and `id`.
#' @param family String.
#' @param nodes Integer: quadrature nodes per dimension.
#' @param target,tolerance Numbers, as for `peer()`.
glmm_peer <- function(formula, family = "gaussian", nodes = 1L, target = NA, tolerance = 0.01) {
  python <- function(...) {
    program <- Sys.getenv("AUXLONG_PYTHON", "python3")
    system2(program, shQuote(c("bench/glmm_peer.py", ...)), stdout = TRUE, stderr = FALSE)
  }
  list(
    target = target, tolerance = tolerance,
    version = function() tryCatch(python("--version"), condition = function(problem) NULL),
    run = function(data) {
      file <- tempfile()
      on.exit(unlink(file))
      columns <- all.vars(formula)
      writeBin(as.double(unlist(na.omit(data[columns]), use.names = FALSE)), file)
      reply <- read.csv(text = python(file, deparse1(formula), family, nodes, columns))
      terms <- c("(Intercept)", labels(terms(lme4::nobars(formula))))
      list(seconds = reply$seconds[1L], answer = reply$estimate[match(terms, reply$term)])
    }
  )
}
