#' @section Options:
#' * `auxlong.threads`: the number of threads, two by default. Results do not depend on it.
#' * `auxlong.progress`: show the progress of work that takes over two seconds? By default, in
#'   interactive use.
#' * `auxlong.portable`: `TRUE` keeps the arithmetic off the processor's vector extensions.
#'
#' `set.seed()` governs everything random. Errors are conditions of class `auxlong_error`, and
#' warnings of class `auxlong_warning`.
#' @keywords internal
#' @useDynLib auxlong, .registration = TRUE
#' @import stats
"_PACKAGE"
