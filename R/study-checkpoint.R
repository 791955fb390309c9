# A checkpoint folder holds study.rds, which says what the study is, and files of finished
# replicates. Those are only appended to, each by one process, so a kill can spoil at most the
# record being written.

#' @param folder String: the checkpoint's path.
#' @noRd
checkpoint_header <- function(folder) file.path(folder, "study.rds")

#' A new file's name for finished replicates
#' @inheritParams checkpoint_header
#' @noRd
checkpoint_file <- function(folder) tempfile("replicates-", folder, ".bin")

#' Start a checkpoint, or check that an existing one belongs to this study
#' @inheritParams checkpoint_header
#' @inheritParams replicate_states
#' @param seed_given Logical: did the user pass `seed`?
#' @return `design`, with the checkpoint's seed and its full path.
#' @noRd
open_checkpoint <- function(folder, design, seed_given) {
  if (!is.character(folder) || !isTRUE(nzchar(folder, keepNA = TRUE))) {
    abort("`checkpoint` must be the path of a folder.")
  }
  current <- c(lapply(design, fingerprint), version = getNamespaceVersion("auxlong")[[1L]])
  current$seed <- as.double(design$seed)
  if (!file.exists(checkpoint_header(folder))) start_checkpoint(folder, current)
  saved <- tryCatch(readRDS(checkpoint_header(folder)), condition = function(problem) NULL)
  if (!is.list(saved)) saved <- list()
  compared <- setdiff(names(current), if (!seed_given) "seed")
  differing <- compared[!mapply(identical, saved[compared], current[compared])]
  if (length(differing) > 0L) {
    abort(
      "The checkpoint ", quoted(folder), " is of a different study, which differs in ",
      quoted(differing), ". Give another folder, or delete this one."
    )
  }
  if (saved$seed != design$seed) message("Resuming with the checkpoint's seed, ", saved$seed, ".")
  replace(design, c("seed", "checkpoint"), list(saved$seed, normalizePath(folder)))
}

#' @inheritParams checkpoint_header
#' @param header List that identifies the study.
#' @noRd
start_checkpoint <- function(folder, header) {
  dir.create(folder, showWarnings = FALSE, recursive = TRUE)
  if (!dir.exists(folder) || file.access(folder, 2L) != 0L) {
    abort("The checkpoint folder ", quoted(folder), " cannot be written to.")
  }
  if (length(replicate_files(folder)) > 0L) {
    abort("The checkpoint ", quoted(folder), " has replicates but no study.rds to identify them.")
  }
  draft <- tempfile("study-", folder)
  saveRDS(header, draft)
  file.rename(draft, checkpoint_header(folder))
}

#' @inheritParams checkpoint_header
#' @noRd
replicate_files <- function(folder) list.files(folder, "^replicates-.*[.]bin$", full.names = TRUE)

#' What identifies a part of a study across sessions: its contents, and the variables that it uses
#'
#' This sees a change that shows in few replicates, which `check_stored_results()` would miss.
#' @param x Any object.
#' @noRd
fingerprint <- function(x) {
  contents <- function(x) {
    if (is.function(x) || is.language(x)) {
      deparse(x, control = c("keepInteger", "keepNA", "niceNames", "digits17"))
    } else if (is.list(x)) {
      lapply(unclass(x), contents)
    } else if (is.atomic(x)) {
      x
    }
  }
  used <- list()
  walk_variables(x, setting_names, function(name, value, home) {
    used[[length(used) + 1L]] <<- list(name, contents(value))
  })
  list(contents(x), used)
}

#' Refuse a checkpoint whose replicates come out otherwise when they are run again
#' @param stored,repeated Lists of the same finished tasks.
#' @inheritParams replicate_states
#' @noRd
check_stored_results <- function(stored, repeated, design) {
  disagreement <- first_disagreement(stored, repeated, design)
  if (!is.null(disagreement)) {
    abort(
      "The checkpoint ", quoted(design$checkpoint), " is of a different study: run again, ",
      disagreement, ". A variable, an option or a package has changed. Give another folder, or ",
      "delete this one."
    )
  }
}

#' Append finished tasks to a file
#' @inheritParams run_batches
#' @param file String, from `checkpoint_file()`.
#' @noRd
store_replicates <- function(tasks, file) {
  connection <- file(file, "ab")
  on.exit(close(connection))
  for (task in tasks) serialize(task, connection)
}

#' Every whole task in a checkpoint
#' @inheritParams checkpoint_header
#' @noRd
read_checkpoint <- function(folder) {
  read_file <- function(file) {
    connection <- file(file, "rb")
    on.exit(close(connection))
    tasks <- list()
    # The end of the file and a record cut short are both errors.
    tryCatch(repeat tasks[[length(tasks) + 1L]] <- unserialize(connection), error = identity)
    tasks
  }
  as.list(unlist(lapply(replicate_files(folder), read_file), recursive = FALSE))
}
