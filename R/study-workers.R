# Hands the replicates to the future package in batches.

#' Run the replicates that the checkpoint does not hold yet
#' @inheritParams replicate_states
#' @param replicates Whole number.
#' @param folder String: the checkpoint's path, or `NULL`.
#' @return A list by scenario, then by replicate, of the results of `run_replicate()`, flattened.
#' @noRd
run_replicates <- function(design, replicates, folder) {
  streams <- replicate_streams(design$seed, replicates)
  done <- vector("list", replicates * length(design$scenarios))
  record <- function(finished) {
    for (task in Filter(function(task) task$replicate <= replicates, finished)) {
      done[[(task$scenario - 1L) * replicates + task$replicate]] <<- task$outcomes
    }
  }
  if (!is.null(folder)) record(read_checkpoint(folder))
  tasks <- lapply(which(vapply(done, is.null, NA)) - 1L, function(index) {
    replicate <- index %% replicates + 1L
    list(scenario = index %/% replicates + 1L, replicate = replicate, stream = streams[[replicate]])
  })
  run_batches(tasks, design, folder, function(batch) {
    if (!is.null(folder) && !batch$stored) store_replicates(batch$tasks, checkpoint_file(folder))
    record(batch$tasks)
  })
  done
}

#' Keep every worker busy with a batch, and hand each finished one to `collect`
#' @param tasks List of lists of `scenario`, `replicate` and `stream`.
#' @inheritParams run_replicates
#' @param collect Function of a result of `run_batch()`.
#' @noRd
run_batches <- function(tasks, design, folder, collect) {
  workers <- min(future::nbrOfWorkers(), 100L)
  forwarded <- options()[intersect(c("auxlong.portable", "contrasts"), names(options()))]
  if (workers > 1L) forwarded$auxlong.threads <- 1L
  job <- list(
    design = design, folder = folder, options = forwarded,
    progress = progressr::progressor(length(tasks)), stride = ceiling(length(tasks) / 200)
  )
  globals <- if (!inherits(future::plan(), "sequential")) session_variables(design)
  running <- list()
  # Batches take every k-th task, so that they last equally long.
  for (batch in split(tasks, seq_along(tasks) %% (workers * if (is.null(folder)) 2L else 10L))) {
    if (length(running) == workers) collect(future::value(running[[1L]]))
    if (length(running) == workers) running <- running[-1L]
    running <- c(running, list(future::future(
      quote(do.call(asNamespace("auxlong")$run_batch, .auxlong_batch)),
      substitute = FALSE, envir = globalenv(), seed = NULL, packages = rev(.packages()),
      globals = c(globals, list(.auxlong_batch = list(batch, job)))
    )))
  }
  for (last in running) collect(future::value(last))
}

#' A worker's part
#' @inheritParams run_batches
#' @param job List of what all batches share.
#' @return A list: the `tasks` with their `outcomes`, and whether they were `stored`.
#' @noRd
run_batch <- function(tasks, job) {
  previous <- options(job$options)
  on.exit(options(previous))
  stored <- !is.null(job$folder) && file.exists(checkpoint_header(job$folder))
  file <- if (stored) checkpoint_file(job$folder)
  keeping_random_state(for (k in seq_along(tasks)) {
    tasks[[k]]$outcomes <- run_replicate(job$design, tasks[[k]]$scenario, tasks[[k]]$stream)
    if (stored) store_replicates(tasks[k], file)
    if (k %% job$stride == 0L || k == length(tasks)) {
      job$progress(amount = (k - 1L) %% job$stride + 1L)
    }
  })
  list(tasks = tasks, stored = stored)
}

#' The variables of the user's session that `x` needs, which a worker does not have
#'
#' future finds those of a function that it is shown, but not of one inside a list.
#' @param x A function, a formula, or a list that holds some.
#' @return A named list.
#' @noRd
session_variables <- function(x) {
  found <- list()
  walk_variables(x, in_formulas = TRUE, function(name, value, home) {
    if (identical(home, globalenv())) found[name] <<- list(value)
  })
  found
}

#' Call `visit(name, value, home)` once for each variable outside packages that `x` uses
#' @inheritParams session_variables
#' @param in_formulas Logical: follow the names in formulas too? Most of them are only columns.
#' @param visit Function.
#' @noRd
walk_variables <- function(x, in_formulas, visit) {
  seen <- list()
  walk <- function(x) {
    if (is.list(x)) lapply(unclass(x), walk)
    for (name in free_names(x, in_formulas)) {
      home <- home_of(name, environment(x))
      if (is.null(home) || any(vapply(seen, identical, NA, list(name, home)))) next
      seen[[length(seen) + 1L]] <<- list(name, home)
      value <- tryCatch(get(name, home), error = function(missing_argument) NULL)
      visit(name, value, home)
      walk(value)
    }
  }
  walk(x)
}

#' The names that a function or formula takes from outside itself
#' @param x Any object.
#' @inheritParams walk_variables
#' @noRd
free_names <- function(x, in_formulas) {
  if (in_formulas && inherits(x, "formula")) {
    return(all.names(x))
  }
  if (typeof(x) != "closure" || isNamespace(environment(x))) {
    return(character())
  }
  names <- suppressWarnings(codetools::findGlobals(x))
  if (in_formulas) {
    return(c(names, unlist(lapply(calls_to("~", body(x)), all.names))))
  }
  # What the function itself assigns, such as a counter, is state and not a setting.
  setdiff(names, unlist(lapply(calls_to("<<-", body(x)), function(call) all.vars(call[[2L]]))))
}

#' The outermost calls to one function within `code`
#' @param name String: the function's name.
#' @param code An expression.
#' @noRd
calls_to <- function(name, code) {
  if (identical(if (is.call(code)) code[[1L]], as.name(name))) {
    return(list(code))
  }
  if (is.call(code)) unlist(lapply(Filter(is.call, as.list(code)), calls_to, name = name))
}

#' The environment that defines `name`, or `NULL` if the search reaches a package first
#' @param name String.
#' @param from Environment, or `NULL`.
#' @noRd
home_of <- function(name, from) {
  while (is.environment(from) && !nzchar(environmentName(from)) || identical(from, globalenv())) {
    if (exists(name, from, inherits = FALSE)) {
      return(from)
    }
    from <- parent.env(from)
  }
}
