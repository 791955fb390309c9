# Finds the variables outside packages that a study's code uses. Workers are sent those that they
# lack, and a checkpoint records their values.

#' The global variables that workers need, as a named list
#'
#' Every global function is among them, since S3 dispatch and `do.call()` use functions that no
#' code names. The search runs on every plan because it evaluates the lazy arguments of function
#' factories, which would otherwise draw their random numbers from some replicate's stream.
#' @inheritParams run_replicates
#' @noRd
worker_variables <- function(design, globals) {
  found <- mget(as.character(globals), globalenv(), inherits = TRUE)
  add_used_by <- function(code, most_bytes) {
    walk_variables(code, possible_names, function(name, value, home) {
      if (is_on_search_path(home) && utils::object.size(value) <= most_bytes) {
        found[name] <<- list(value)
      }
    })
  }
  add_used_by(list(design, found), Inf)
  if (uses_workers()) {
    functions <- Filter(is.function, bindings_of(globalenv()))
    found[names(functions)] <- functions
    add_used_by(functions, most_unnamed_bytes)
    found
  }
}

# A function that no code of the study names brings along only variables up to this size.
most_unnamed_bytes <- 1e6

#' Call `visit(name, value, home)` once for each variable outside packages that `x` uses
#'
#' The globals package reads one function. This follows lists, environments and `...` as well.
#' @param x Any object.
#' @param names_in Function that gives the names that a function or an expression uses.
#' @param visit Function.
#' @noRd
walk_variables <- function(x, names_in, visit) {
  seen <- utils::hashtab()
  is_new <- function(key) is.null(seen[[key]]) && utils::sethash(seen, key, TRUE)
  follow <- function(name, from) {
    home <- home_of(name, from)
    if (!is.null(home) && is_new(list(name, home))) {
      value <- value_of(name, home)
      visit(name, value, home)
      list(value)
    }
  }
  used_by <- function(x) {
    if (is_user_code(x)) {
      from <- if (is.null(environment(x))) globalenv() else environment(x)
      do.call(c, lapply(c(names_in(x), outer_dots(x)), follow, from))
    } else if (is.list(x)) {
      Filter(Negate(is.atomic), unclass(x))
    } else if (is_user_environment(x) && is_new(x)) {
      bindings_of(x)
    }
  }
  level <- list(x)
  while (length(level) > 0L) level <- unlist(lapply(level, used_by), FALSE, FALSE)
}

#' @inheritParams walk_variables
#' @noRd
is_user_code <- function(x) {
  is.language(x) || typeof(x) == "closure" && !isNamespace(environment(x))
}

#' @inheritParams walk_variables
#' @noRd
is_user_environment <- function(x) typeof(x) == "environment" && !nzchar(environmentName(x))

#' Whether an environment is the global one or an attached one, which serialising leaves behind
#' @param home Environment.
#' @noRd
is_on_search_path <- function(home) {
  identical(home, globalenv()) || environmentName(home) %in% search()
}

#' Every name that code may take from outside itself, those in formulas included
#' @param code A closure or an expression.
#' @noRd
possible_names <- function(code) {
  if (is.language(code)) {
    return(all.names(code))
  }
  globals::findGlobals(code, environment(code), attributes = FALSE, dotdotdot = "ignore")
}

#' The names that are surely a function's settings
#'
#' Names in formulas are columns, unless they stand for a single value, and what a function assigns
#' with `<<-`, such as a counter, is state.
#' @inheritParams possible_names
#' @noRd
setting_names <- function(code) {
  is_single <- function(name) {
    home <- home_of(name, if (is.null(environment(code))) globalenv() else environment(code))
    value <- if (!is.null(home)) value_of(name, home)
    is.atomic(value) && length(value) == 1L
  }
  if (is.language(code)) {
    return(Filter(is_single, all.vars(code)))
  }
  in_formulas <- Filter(is_single, unlist(lapply(calls_to("~", body(code)), all.vars)))
  state <- lapply(calls_to("<<-", body(code)), function(call) all.vars(call[[2L]]))
  setdiff(c(suppressWarnings(codetools::findGlobals(code)), in_formulas), unlist(state))
}

#' `"..."` if a function uses the dots of the function that made it, or else `NULL`
#' @inheritParams possible_names
#' @noRd
outer_dots <- function(code) {
  borrows <- is.function(code) && !"..." %in% names(formals(code))
  if (borrows && any(startsWith(all.names(body(code)), ".."))) "..."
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

#' The environment that defines `name`, or `NULL` if that is a package's or there is none
#' @param name String.
#' @param from Environment.
#' @noRd
home_of <- function(name, from) {
  while (!identical(from, emptyenv())) {
    if (nzchar(name) && exists(name, from, inherits = FALSE)) {
      packaged <- isNamespace(from) || grepl("^(base$|package:|imports:)", environmentName(from))
      return(if (!packaged) from)
    }
    from <- parent.env(from)
  }
}

#' A variable's value, or `NULL` if it has none
#'
#' Dots give a list, with the expression of any that has a meaning only among a model's columns.
#' @inheritParams home_of
#' @param home Environment.
#' @noRd
value_of <- function(name, home) {
  attempt <- function(code, otherwise) {
    tryCatch(suppressWarnings(eval(code, home)), error = function(undefined) otherwise)
  }
  if (name != "...") {
    return(attempt(as.name(name), NULL))
  }
  written <- as.list(attempt(quote(substitute(list(...))), NULL))[-1L]
  Map(function(code, k) attempt(call("...elt", k), code), written, seq_along(written))
}

#' An environment's variables as a named list, without active bindings, whose reading runs code
#' @inheritParams value_of
#' @noRd
bindings_of <- function(home) {
  names <- Filter(function(name) !bindingIsActive(name, home), ls(home, all.names = TRUE))
  lapply(setNames(nm = sort(names, method = "radix")), value_of, home)
}
