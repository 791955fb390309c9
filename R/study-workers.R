# Hands the replicates to the future package in batches.

#' Run the replicates that the checkpoint does not hold yet
#' @inheritParams replicate_states
#' @param replicates Whole number.
#' @param globals Character vector: further variables for the workers.
#' @return A list by scenario, then by replicate, of the results of `run_replicate()`, flattened.
#' @noRd
run_replicates <- function(design, replicates, globals) {
  variables <- worker_variables(design, globals)
  stored <- if (is.null(design$checkpoint)) list() else read_checkpoint(design$checkpoint)
  place <- function(task) (task$scenario - 1L) * replicates + task$replicate
  wanted <- Filter(function(task) task$replicate <= replicates, stored)
  open <- setdiff(seq_len(replicates * length(design$scenarios)), vapply(wanted, place, 0))
  tasks <- new_tasks(open, design$seed, replicates)
  witnesses <- telling_tasks(stored)
  steps <- length(witnesses) + length(tasks)
  job <- list(
    design = design, options = worker_options(), progress = progressr::progressor(steps),
    stride = ceiling(steps / 200)
  )
  check_stored_results(witnesses, run_batches(witnesses, job, variables), design)
  finished <- run_batches(tasks, c(job, list(folder = design$checkpoint)), variables)
  if (uses_workers()) check_workers(finished, job)
  finished <- c(wanted, finished)
  done <- vector("list", replicates * length(design$scenarios))
  replace(done, vapply(finished, place, 0), lapply(finished, `[[`, "outcomes"))
}

#' Tasks: lists of `scenario`, `replicate` and `stream`. A finished one also has its `outcomes`.
#' @param places Integer vector: positions in the study, by scenario and then by replicate.
#' @inheritParams replicate_streams
#' @noRd
new_tasks <- function(places, seed, replicates) {
  streams <- replicate_streams(seed, replicates)
  lapply(places - 1L, function(index) {
    replicate <- index %% replicates + 1L
    list(scenario = index %/% replicates + 1L, replicate = replicate, stream = streams[[replicate]])
  })
}

#' Whether the plan runs futures outside this process
#' @noRd
uses_workers <- function() !inherits(future::plan(), "sequential")

#' The options under which replicates run: those that change a fit, and the threads
#' @noRd
worker_options <- function() {
  forwarded <- lapply(setNames(nm = c("auxlong.portable", "contrasts", "na.action")), getOption)
  if (future::nbrOfWorkers() > 1L) forwarded$auxlong.threads <- 1L
  forwarded
}

#' Keep every worker busy with a batch, and return the finished tasks
#' @param tasks List from `new_tasks()`.
#' @param job List of what all batches share; with a `folder`, their tasks are stored there.
#' @param variables List from `worker_variables()`.
#' @noRd
run_batches <- function(tasks, job, variables) {
  workers <- min(future::nbrOfWorkers(), 100L)
  count <- workers * if (is.null(job$folder)) 2L else 10L
  running <- list()
  finished <- list()
  # Batches take every k-th task, so that they last equally long.
  for (batch in split(tasks, seq_along(tasks) %% count)) {
    if (length(running) == workers) {
      finished <- c(finished, collect_batch(running[[1L]], job$folder))
      running <- running[-1L]
    }
    running <- c(running, list(start_batch(batch, job, variables)))
  }
  c(finished, unlist(lapply(running, collect_batch, job$folder), recursive = FALSE))
}

#' A future of `run_batch()`
#' @inheritParams run_batches
#' @noRd
start_batch <- function(tasks, job, variables) {
  globals <- c(variables, list(.auxlong_batch = list(tasks, job)))
  # Unless told where it stands, future takes `lm <- stats::glm` for the package's own `lm`.
  attr(globals, "where") <- lapply(globals, function(value) globalenv())
  future::future(
    quote(do.call(asNamespace("auxlong")$run_batch, .auxlong_batch)),
    substitute = FALSE, envir = globalenv(), seed = NULL, packages = rev(.packages()),
    globals = globals
  )
}

#' Wait for a batch's tasks, and store them if the worker could not
#' @param future A future of `run_batch()`.
#' @param folder String: the checkpoint's path, or `NULL`.
#' @noRd
collect_batch <- function(future, folder) {
  batch <- future::value(future)
  if (!is.null(folder) && !batch$stored) store_replicates(batch$tasks, checkpoint_file(folder))
  batch$tasks
}

#' A worker's part
#' @inheritParams run_batches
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

#' Repeat a few of the workers' tasks in this process, and warn if they come out otherwise
#'
#' No reading of code finds all that it depends on. Past the first task, the check is held to a
#' fiftieth of a worker's load.
#' @inheritParams run_batches
#' @noRd
check_workers <- function(tasks, job) {
  load <- length(tasks) / min(future::nbrOfWorkers(), 100L)
  there <- utils::head(telling_tasks(tasks), ceiling(load / 50))
  job$progress <- function(amount) NULL
  disagreement <- first_disagreement(there, run_batch(there, job)$tasks, job$design)
  if (!is.null(disagreement)) {
    warn(
      "The workers do not compute what this R process does: here, ", disagreement, ". Name in ",
      "`globals` the variables that they lack, and set options or register methods inside your ",
      "functions."
    )
  }
}
