# The outcome model under which visits are simulated and their bias is computed. A design has
# `times`, a `timetable` whose rows are the distinct covariate profiles, each subject's `profile`,
# a `recipe`, `beta`, `root` (the effects are `root` times standard normals), `sigma`, `family`,
# and the `names` of the id and outcome columns.

most_possible_visits <- 10000L

#' The design that the arguments of [simulate_visits()] and [visit_bias()] describe
#' @param arguments Named list of the values of `times`, `beta`, `random_cov`, `sigma`, `family`,
#'   `formula`, `covariates`, `time` and `fit`.
#' @param given Character vector: the arguments that the user gave.
#' @noRd
visit_design <- function(arguments, given) {
  if (!is.null(arguments$fit)) {
    clash <- intersect(given, c("family", "formula", "covariates", "time"))
    if (length(clash)) abort("Give `fit` or ", quoted(clash), ", not both.")
    design <- design_from_fit(arguments$fit, if ("times" %in% given) arguments$times)
    fitted <- fitted_parameters(arguments$fit)
    taken <- setdiff(names(fitted), given)
    arguments[taken] <- fitted[taken]
  } else {
    design <- design_from_formula(arguments)
  }
  if (design$family == "ordinal") abort("Visits are not simulated for an ordinal outcome.")
  profiles <- distinct_rows(as.list(design$timetable$table), nrow(design$timetable$table))
  design$profile <- profiles$group
  design$timetable$table <- design$timetable$table[profiles$first, , drop = FALSE]
  first <- visit_cells(design, 1L)
  design$beta <- check_beta(arguments$beta, colnames(first$x))
  design$root <- covariance_root(arguments$random_cov, colnames(first$z))
  design$sigma <- check_number(arguments$sigma, "sigma", 0)
  design
}

design_arguments <- c(
  "times", "beta", "random_cov", "sigma", "family", "formula", "covariates", "time", "fit"
)

#' @param times Numeric vector: what the user passed.
#' @return The times, sorted.
#' @noRd
check_times <- function(times) {
  valid <- is.numeric(times) && all(is.finite(times)) && !anyDuplicated(times)
  if (!valid || length(times) < 2L || length(times) > most_possible_visits) {
    abort(
      "`times` must be the possible visits: from two to ",
      counted(most_possible_visits, "different finite time"), "."
    )
  }
  sort(as.double(times))
}

#' @inheritParams visit_design
#' @noRd
design_from_formula <- function(arguments) {
  model <- parse_model(arguments$formula)
  if (!length(model$random)) abort("`formula` needs a random term, such as `(time | id)`.")
  time <- arguments$time
  if (!is.character(time) || length(time) != 1L || is.na(time) || !nzchar(time)) {
    abort("`time` must be a name for the time column, in quotes.")
  }
  names <- list(id = model$id, outcome = outcome_column(model$response))
  table <- subject_covariates(arguments$covariates, c(time, unlist(names)))
  table <- as_table(c(setNames(list(numeric(nrow(table))), time), table))
  find_columns(table, predictor_names(model), list(model$env), "covariates", arguments["formula"])
  design <- list(
    times = check_times(arguments$times), names = names,
    timetable = list(table = table, slopes = setNames(list(1), time)),
    family = family_name(if (is.null(arguments$family)) "gaussian" else arguments$family)
  )
  c(design, list(recipe = learn_recipe(model, design)))
}

#' The name of the simulated outcome's column
#' @param response Language object: the left side of a formula.
#' @noRd
outcome_column <- function(response) {
  if (is.name(response)) as.character(response) else "y"
}

#' The user's table of subjects, cleaned
#' @param covariates A data frame, or `NULL` for the paper's two groups.
#' @param made Character vector: the names of the columns that the simulation makes, the id second.
#' @noRd
subject_covariates <- function(covariates, made) {
  if (is.null(covariates)) covariates <- data.frame(group = 0:1)
  if (!is.data.frame(covariates) || nrow(covariates) == 0L) {
    abort("`covariates` must be a data frame with a row per subject.")
  }
  names <- setdiff(names(covariates), made[2L])
  clash <- c(intersect(names, c(made, "observed", "scheduled")), made[duplicated(made)])
  if (length(clash)) abort("The simulation makes its own column ", quoted(clash), ". Rename yours.")
  columns <- Map(clean_column, .subset(covariates, names), names)
  for (name in names[vapply(columns, anyNA, NA)]) {
    abort("`", name, "` in `covariates` is missing", in_row(which.max(is.na(columns[[name]]))), ".")
  }
  as_table(columns, nrow(covariates))
}

#' The recipe of a formula; terms such as `poly()` learn from all subjects and times
#' @param model List from [parse_model()].
#' @param design List with `times` and `timetable`.
#' @noRd
learn_recipe <- function(model, design) {
  subjects <- nrow(design$timetable$table)
  count <- length(design$times)
  # In a large table each subject stands for a few of the times only.
  each <- min(count, ceiling(max(1e5, count) / subjects))
  subject <- rep(seq_len(subjects), each = each)
  data <- timetable_at(design$timetable, subject, rep_len(design$times, length(subject)))
  response <- list(values = numeric(nrow(data)), family = "gaussian")
  response <- with_design(response, model, list(data = data, row = subject))
  if (length(response$aliased)) {
    abort("In this design ", quoted(response$aliased), " cannot be told from the other terms.")
  }
  response$recipe
}

#' @param fit What the user passed.
#' @param times The user's possible visits, or `NULL`.
#' @noRd
design_from_fit <- function(fit, times) {
  if (!inherits(fit, c("auxlong_mixed", "auxlong_visit_joint"))) {
    abort("`fit` must be a model with subject effects, such as one from `mixed_fit()`.")
  }
  panel <- require_time(fit$panel, "place the possible visits")
  timetable <- new_timetable(panel, panel$covariates)
  if (length(timetable$unknown)) {
    abort(
      quoted(timetable$unknown), " changes between visits in an unknown way, so it cannot be ",
      "simulated. Use its baseline value, or a function of `", panel$time_name, "`."
    )
  }
  list(
    times = if (is.null(times)) default_times(panel) else grid_times(times, panel),
    names = list(id = panel$id_name, outcome = outcome_column(panel$outcome$expression)),
    timetable = timetable, family = panel$outcome$family, recipe = panel$outcome$recipe
  )
}

#' The outcome's `beta`, `random_cov` and `sigma`
#' @param fit A fit with subject effects.
#' @noRd
fitted_parameters <- function(fit) {
  own <- seq_len(ncol(fit$panel$outcome$z))
  # A joint fit puts the response's name before each effect's.
  random_cov <- unname(VarCorr(fit)[[1L]])[own, own]
  list(beta = coef(fit), random_cov = random_cov, sigma = marginal_sigma(fit))
}

#' The outcome's standard deviation given the subject effects alone
#'
#' In a joint fit, `sigma()` is also given the discrete auxiliaries, which are not simulated.
#' @inheritParams fitted_parameters
#' @noRd
marginal_sigma <- function(fit) {
  gaussian <- inherits(fit, "auxlong_mixed") && fit$panel$outcome$family == "gaussian"
  if (gaussian) sqrt(mean(visit_variance(fit, 1L))) else sigma(fit)
}

#' A panel's own times if they are few, and otherwise 25 even steps over their range
#' @inheritParams new_timetable
#' @noRd
default_times <- function(panel) {
  times <- if (is.null(panel$schedule)) few_values(panel$time, 50L) else panel$schedule
  if (is.null(times)) seq(min(panel$time), max(panel$time), length.out = 25L) else times
}

#' The user's possible visits on the scale of a panel's time
#' @param times What the user passed.
#' @inheritParams new_timetable
#' @noRd
grid_times <- function(times, panel) {
  check_times(if (is.atomic(times) && !is.logical(times)) as_panel_time(times, panel, "times"))
}

#' @param beta What the user passed.
#' @param terms Character vector: the columns of the fixed design.
#' @noRd
check_beta <- function(beta, terms) {
  if (!is.numeric(beta) || length(beta) != length(terms) || !all(is.finite(beta))) {
    abort("`beta` must have one finite number for each of ", quoted(terms, 30L), ".")
  }
  setNames(as.double(beta)[term_order(names(drop(beta)), terms, "beta")], terms)
}

#' Where each term stands among the user's values, which are in order if they have no names
#' @param names Character vector as long as `terms`, or `NULL`: the user's names.
#' @param terms Character vector: the columns of a design.
#' @param argument String: the argument's name.
#' @noRd
term_order <- function(names, terms, argument) {
  at <- match(terms, if (is.null(names)) terms else names)
  if (anyNA(at)) {
    abort(
      "`", argument, "` is named ", quoted(names, 30L), ", but the model has ", quoted(terms, 30L),
      ". Use the model's names, or its order without names."
    )
  }
  at
}

#' A covariance matrix in the order of the effects; names on one side stand for both
#' @param covariance Square numeric matrix.
#' @inheritParams covariance_root
#' @noRd
in_effect_order <- function(covariance, effects) {
  names <- Filter(length, dimnames(covariance))
  if (!length(names)) {
    return(covariance)
  }
  at <- lapply(rep_len(names, 2L), term_order, effects, "random_cov")
  unname(covariance[at[[1L]], at[[2L]], drop = FALSE])
}

#' The symmetric square root of the effects' covariance, which may be singular
#' @param covariance What the user passed.
#' @param effects Character vector: the columns of the random design.
#' @noRd
covariance_root <- function(covariance, effects) {
  size <- length(effects)
  valid <- is.numeric(covariance) && all(is.finite(covariance)) &&
    all(dim(as.matrix(covariance)) == size)
  if (valid) covariance <- matrix(in_effect_order(as.matrix(covariance), effects), size)
  axes <- if (valid && isSymmetric(covariance)) eigen(covariance, symmetric = TRUE)
  if (is.null(axes) || axes$values[size] < -1e-10 * abs(axes$values[1L])) {
    abort(
      "`random_cov` must be the ", size, " x ", size, " covariance matrix of ", quoted(effects),
      ": symmetric, with no negative eigenvalue."
    )
  }
  axes$vectors %*% (sqrt(pmax(axes$values, 0)) * t(axes$vectors))
}

#' The `data`, `x`, `offset` and `z` of all possible visits of some profiles, profile by profile
#' @param design List from [visit_design()].
#' @param profiles Integer vector.
#' @param times Numeric vector.
#' @noRd
visit_cells <- function(design, profiles, times = design$times) {
  profile <- rep(profiles, each = length(times))
  data <- timetable_at(design$timetable, profile, rep.int(times, length(profiles)))
  c(list(data = data), build_design(design$recipe, data, row = rep(NA_integer_, nrow(data))))
}

#' The cells `lag` possible visits earlier
#' @inheritParams visit_cells
#' @param lag Integer.
#' @noRd
lagged_cells <- function(design, profiles, lag) {
  times <- design$times
  step <- seq_along(times) - lag
  earlier <- times[pmax(step, 1L)]
  tryCatch(
    visit_cells(design, profiles, earlier + pmin(step - 1L, 0L) * (times[2L] - times[1L])),
    auxlong_error = function(undefined) visit_cells(design, profiles, earlier)
  )
}

#' The engine's scenario: a design and a process on the cells of some profiles
#' @inheritParams visit_cells
#' @param process A "visit_process".
#' @param cells List from [visit_cells()].
#' @noRd
visit_scenario <- function(design, process, profiles, cells = visit_cells(design, profiles)) {
  effects <- if (is.null(process$effects)) numeric(ncol(cells$z)) else process$effects
  if (length(effects) != ncol(cells$z)) {
    abort("The process's `effects` need one number for each of ", quoted(colnames(cells$z)), ".")
  }
  effects <- effects[term_order(names(effects), colnames(cells$z), "effects")]
  earlier <- if (process$lagged != 0) lagged_cells(design, profiles, process$lag) else cells
  fixed <- function(cells) rowSums(cbind(cells$x %*% design$beta, cells$offset))
  c(process[c("link", "mean", "scale", "lagged", "lag", "last_seen", "frailty")], list(
    family = design$family, sigma = design$sigma, effects = drop(effects %*% design$root),
    fixed = fixed(cells), random = cells$z %*% design$root,
    fixed_lag = fixed(earlier), random_lag = earlier$z %*% design$root,
    baseline = covariate_predictor(process, cells), factor = second_factor(process, cells),
    scheduled = scheduled_flags(process, design$times)
  ))
}

#' One for each possible visit at which everyone comes, zero for the others
#' @inheritParams visit_scenario
#' @inheritParams visit_cells
#' @noRd
scheduled_flags <- function(process, times) {
  visits <- snap_to_grid(as.double(process$scheduled), times, rounding_slack(times))
  if (length(visits$off)) {
    abort("The scheduled visit at ", process$scheduled[visits$off[1L]], " is not one of `times`.")
  }
  tabulate(visits$at, length(times))
}

#' How far a rounded time may lie from a possible visit: 1% of the shortest step
#' @param times Sorted numeric vector: the possible visits.
#' @noRd
rounding_slack <- function(times) 0.01 * min(diff(times))
