#' Run a simulation study
#'
#' Simulates data under each scenario, applies each method, and measures bias, precision, coverage
#' and power, each with its Monte Carlo error.
#'
#' @section Methods:
#' A method takes the simulated data and returns one of these:
#' * a fit of this package, with its own intervals and degrees of freedom;
#' * another package's fit that has `coef()` or `fixef()`, and `vcov()`, such as those of lme4,
#'   nlme, glmmTMB and geepack, or mice's pooled result. Intervals are Wald's. They are on the t
#'   distribution, with the degrees of freedom of the fit's own `summary()`, for `lm()`, `aov()`,
#'   `nls()`, a `glm()` or `gam()` whose dispersion is estimated, nlme, lmerTest and mice, and
#'   otherwise on the normal;
#' * a data frame with `term`, `estimate` and any of `std.error`, `df`, `conf.low`, `conf.high`
#'   and `p.value`, as `tidy()` gives. Use this for contrasts, or for other intervals;
#' * a named vector of estimates;
#' * an `htest`, whose rejection rate is reported as the power of the term `"(test)"`.
#'
#' An error, a fit that records that it did not converge, and a term without a finite estimate are
#' *failures*. So is a term without the standard error, interval or p-value that it has in other
#' replicates. They are counted, kept with their messages, and left out of the measures. Warnings
#' are counted and kept too, and their estimates stay in.
#'
#' Convergence is read from any fit's `converged`, and from the codes of lme4's optimiser, glmmTMB,
#' `geeglm()`, `nls()`, `glm.nb()`, `polr()`, `multinom()`, ordinal and each analysis in mice's
#' `with()`. lme4's checks of the gradient, and fits that only warn, as `coxph()` does, count as
#' warnings; call `stop()` in the method to make them failures.
#'
#' @section Workers and random numbers:
#' The replicates run wherever [future::plan()] says, from one process to a cluster. With several
#' workers each keeps this package to one thread. (A threaded BLAS is set when R starts: give the
#' workers `OPENBLAS_NUM_THREADS=1` or its like.) Progress is signalled through progressr: wrap the
#' call in [progressr::with_progress()].
#'
#' Workers get the attached packages, every global function (so S3 methods work), the global
#' variables that those functions and the study's own use, and the options `contrasts` and
#' `na.action`. Name in `globals` a variable that the code does not show, as in `get("shift")`. At
#' the end, up to one replicate per scenario is repeated in your own R process, and a warning says
#' if it comes out otherwise.
#'
#' Each replicate of each scenario has its own L'Ecuyer stream, so the results are the same on any
#' plan, and do not change when methods or replicates are added. [rerun_replicate()] repeats one.
#'
#' @section Checkpoints:
#' Each finished replicate is written to the `checkpoint` folder at once; a worker that cannot see
#' the folder sends its replicates back in batches. The same call then resumes the study, with the
#' seed that it began with, and can also raise `replicates`. The folder of a different study is
#' refused: one with other functions, other values of the variables that they use, other
#' scenarios or terms, or another version of this package. One stored replicate of each scenario is
#' also run again, and must fail or succeed as before, with the same numbers to six digits. That
#' finds changed options and changed code in packages, unless they leave that replicate alone. A
#' method whose results the seed does not fix, such as a timing, cannot be resumed.
#'
#' @param simulate A function that returns a data set.
#' @param scenarios A named list of argument lists for `simulate`.
#' @param methods A named list of functions from a data set to a fit.
#' @param truth A named vector of the true values of the terms to follow; or a list of such
#'   vectors, named by scenario. It can be left out if all methods are tests.
#' @param replicates The number of data sets for each scenario.
#' @param level The confidence level. Power is that of a test of zero at 1 - `level`.
#' @param seed A whole number. By default one is drawn, so that `set.seed()` governs the study.
#' @param checkpoint A folder for finished work, created if need be.
#' @param common_numbers If `TRUE` the scenarios share each replicate's random numbers, which makes
#'   their differences more precise.
#' @param globals A character vector: the names of global variables to send to the workers, besides
#'   those that are found in the code.
#' @return An `auxlong_study`; see [summary.auxlong_study()]. Its data frame `results` has each
#'   replicate's estimates, and `conditions` each failure and warning.
#' @examples
#' set.seed(1)
#' f <- y ~ time + (1 | id)
#' study <- run_study(
#'   simulate_dropout,
#'   scenarios = list(
#'     MAR = list(n = 300, alpha = c(1, 0, 0, 0.3, 0)),
#'     "A-MAR" = list(n = 300, alpha = c(1, 0, 0.5, 0.3, 0))
#'   ),
#'   methods = list(
#'     "outcome only" = function(d) mixed_fit(f, d),
#'     joint = function(d) joint_fit(f, d, auxiliary = ~z, time = "time")
#'   ),
#'   truth = c(time = -3), replicates = 20
#' )
#' study
#' plot(study)
#' @export
run_study <- function(simulate, scenarios = list(default = list()), methods, truth = NULL,
                      replicates = 1000, level = 0.95, seed = NULL, checkpoint = NULL,
                      common_numbers = FALSE, globals = NULL) {
  if (missing(simulate) || !is.function(simulate)) abort("`simulate` must be a function.")
  check_named_list(scenarios, "scenarios", is.list, "lists of arguments")
  check_named_list(if (!missing(methods)) methods, "methods", is.function, "functions")
  truth <- truth_by_scenario(truth, names(scenarios))
  check_number(replicates, "replicates", 1, 1e7 %/% length(scenarios), whole = TRUE)
  check_globals(globals)
  design <- list(
    simulate = simulate, scenarios = scenarios, methods = methods, terms = lapply(truth, names),
    level = check_level(level),
    common_numbers = check_flag(common_numbers, "common_numbers"),
    seed = if (is.null(seed)) sample.int(1e9, 1L) else check_number(seed, "seed", -2e9, 2e9, TRUE)
  )
  if (!is.null(checkpoint)) design <- open_checkpoint(checkpoint, design, !is.null(seed))
  done <- keeping_random_state(run_replicates(design, replicates, globals))
  study <- c(tabulate_replicates(done, design), list(
    design = design, truth = truth, replicates = replicates, format_version = 1L
  ))
  warn_of_total_failure(structure(study, class = "auxlong_study"))
}

#' Repeat one replicate of a study
#'
#' Gives the very data and fits behind one replicate, to look into a failure or an odd estimate.
#' Warnings are signalled as usual, and R's random state is left as it was.
#'
#' @param study A result of [run_study()].
#' @param replicate The replicate's number.
#' @param scenario The scenario's name; the first by default.
#' @return A list of the `data` and of the `fits` by method. A method that failed has its error
#'   in place of a fit.
#' @examples
#' study <- run_study(simulate_dropout,
#'   methods = list(ols = function(d) lm(y ~ time, d)), truth = c(time = -3), replicates = 5
#' )
#' study$results[4, ]
#' rerun_replicate(study, 4)$fits$ols
#' @export
rerun_replicate <- function(study, replicate, scenario = names(study$design$scenarios)) {
  if (!inherits(study, "auxlong_study")) abort("`study` must be a result of `run_study()`.")
  design <- study$design
  scenario <- check_choice(scenario, "scenario", names(design$scenarios))
  check_number(replicate, "replicate", 1, study$replicates, whole = TRUE)
  keeping_random_state({
    stream <- replicate_streams(design$seed, replicate)[[replicate]]
    states <- replicate_states(design, match(scenario, names(design$scenarios)), stream)
    set_random_state(states$data)
    data <- do.call(design$simulate, design$scenarios[[scenario]], quote = TRUE)
    list(data = data, fits = lapply(design$methods, function(method) {
      set_random_state(states$methods)
      tryCatch(method(data), error = identity)
    }))
  })
}

#' Whether every element has a name of its own
#' @param x A vector or list.
#' @noRd
has_unique_names <- function(x) {
  length(x) > 0L && length(setdiff(names(x), c("", NA))) == length(x)
}

#' @param value What the user passed.
#' @param name String: the argument's name.
#' @param is_valid Function that tests one element.
#' @param elements String: what they should be.
#' @noRd
check_named_list <- function(value, name, is_valid, elements) {
  if (!is.list(value) || !has_unique_names(value) || !all(vapply(value, is_valid, NA))) {
    abort("`", name, "` must be a list of ", elements, ", each with a name of its own.")
  }
}

#' @inheritParams run_study
#' @noRd
check_globals <- function(globals) {
  if (!is.null(globals) && !(is.character(globals) && all(nzchar(globals) & !is.na(globals)))) {
    abort("`globals` must be a character vector of variables' names.")
  }
  unknown <- Filter(function(name) !exists(name, globalenv()), globals)
  if (length(unknown) > 0L) {
    abort("`globals` names ", quoted(unknown), ", which the global environment does not have.")
  }
}

#' The user's `truth` as a list with a vector, or `NULL`, for each scenario
#' @inheritParams run_study
#' @param scenarios Character vector: the scenarios' names.
#' @noRd
truth_by_scenario <- function(truth, scenarios) {
  if (!is.list(truth)) truth <- setNames(rep(list(truth), length(scenarios)), scenarios)
  valid <- function(x) is.null(x) || is.numeric(x) && all(is.finite(x)) && has_unique_names(x)
  if (!all(scenarios %in% names(truth)) || !all(vapply(truth, valid, NA))) {
    abort(
      "`truth` must be finite numbers named after the terms, such as `c(time = -3)`, or a list ",
      "with such a vector for each scenario."
    )
  }
  truth[scenarios]
}

#' Warn of a method that never gave a result, and return the study
#' @param study An "auxlong_study".
#' @noRd
warn_of_total_failure <- function(study) {
  worked <- study$results$method[!study$results$failed]
  for (method in setdiff(names(study$design$methods), worked)) {
    failures <- study$conditions[study$conditions$type == "failure", ]
    warn(
      "The method ", quoted(method), " failed in every replicate. The first message was: ",
      failures$message[match(method, failures$method)]
    )
  }
  study
}
