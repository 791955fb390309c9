#' The bias that informative visits cause
#'
#' Gives the large-sample limit of each coefficient if visits follow a [visit_process()] and the
#' analysis ignores that, for a design or for the model of a fit.
#'
#' @section The closed form:
#' Under the log link the subject effects at a visit are normal with mean \eqn{\Sigma\gamma}
#' (eq. 7 of the paper), so the linear predictor moves by \eqn{z'\Sigma\gamma}. A coefficient is
#' `exposed` if such a shift can fall on it directly: with random intercepts and slopes, the
#' intercept, time and a spurious time squared (eqs. 13 to 15). The closed form holds for the
#' marginal estimator, and while probabilities stay below one. **A coefficient that is not exposed
#' is not thereby safe**: in the paper's design the mixed model loses a seventh of the group by time
#' interaction at `mean = 0.5`. Read `bias`.
#'
#' @section The limit:
#' * `"marginal"` is least squares, or GEE with working independence. Its limit is exact, by
#'   numerical integration, under the logit link and under the log link with its cut-off. Only with
#'   `last_seen`, `scale = "response"` or a discrete lagged outcome is it simulated. Under a
#'   non-identity link its `truth` is the population-averaged coefficient.
#' * `"mixed"` is the mixed model by maximum likelihood, fitted to one large simulation; `mc_error`
#'   says how precisely. Its `truth` is `beta`.
#'
#' A fit's own estimates stand in for the truth, although informative visits would have bent them,
#' and its subjects are followed over all of `times`.
#'
#' @inheritParams simulate_visits
#' @param process A [visit_process()].
#' @param estimator `"marginal"` or `"mixed"`: by default the second with `fit`, else the first.
#' @param spurious Add to the analysis the products of the random terms, such as time squared? By
#'   default, as in the paper, if visits depend on the mean or a lagged outcome; but a fit keeps its
#'   own terms.
#' @param strength The range of informativeness, as multiples of the process's `mean`, `effects`,
#'   `lagged` and `last_seen`. The process itself, 1, is always included.
#' @param ratio The range on the paper's scale instead: the ratio of the visit rates (odds, under
#'   the logit link) at the upper and lower quartiles of the informative part of the predictor,
#'   taken as normal. As in the paper, that part includes the fixed effects in the mean.
#' @param calibrate Set the intercept, at each strength, so that those who come have as many visits
#'   as in `fit`? By default, if `visit_process()` was given no intercept.
#' @param n The number of subjects to simulate. By default enough for 300,000 visits, or 30,000 of
#'   a discrete outcome in a mixed model, but at most two million.
#' @return A data frame of class `visit_bias` with `term`, `truth`, `limit`, `bias`, `mc_error`,
#'   `closed_form` (the limit by eq. 7) and `exposed`. `tidy()` gives the same at every strength,
#'   with `strength`, `ratio` and `intercept`, and `plot()` draws it.
#' @inherit visit_process references
#' @examples
#' process <- visit_process(intercept = -5, mean = 0.5)
#' bias <- visit_bias(process)
#' bias
#' plot(bias)
#'
#' set.seed(1)
#' fit <- mixed_fit(y ~ time * group + (time | id), simulate_visits(3000, process))
#' visit_bias(process, fit = fit, n = 20000)
#' @export
visit_bias <- function(process, times = seq(0, 1, length.out = 25), beta = 0:3,
                       random_cov = diag(2), sigma = 1, family = gaussian(),
                       formula = y ~ time * group + (time | id), covariates = NULL, time = "time",
                       fit = NULL, estimator = if (is.null(fit)) "marginal" else "mixed",
                       spurious = NULL, strength = c(0, 0.5, 1, 1.5), ratio = NULL,
                       calibrate = NULL, n = NULL) {
  check_process(if (!missing(process)) process)
  design <- visit_design(mget(design_arguments), names(match.call()))
  if (is.null(spurious)) spurious <- is.null(fit) && bends_the_trend(process)
  if (is.null(calibrate)) calibrate <- !is.null(fit) && !process$intercept_given
  problem <- bias_problem(design, check_flag(spurious, "spurious"))
  problem$estimator <- check_choice(estimator, "estimator", c("marginal", "mixed"))
  problem$n <- if (!is.null(n)) check_number(n, "n", 100, 1e7, whole = TRUE)
  spread <- informative_spread(problem, process)
  visits <- wanted_visit_count(design, process, fit, check_flag(calibrate, "calibrate"))
  tables <- lapply(strengths(strength, ratio, spread), function(multiple) {
    scaled <- scaled_process(process, multiple)
    if (calibrate) scaled$intercept <- calibrated_intercept(problem, scaled, visits)
    scale <- list(strength = multiple, ratio = exp(multiple * spread), intercept = scaled$intercept)
    cbind(bias_table(problem, scaled), scale)
  })
  new_visit_bias(do.call(rbind, tables), process, problem, calibrate)
}

#' Does a process bring in the products of the random terms (eq. 15)?
#' @inheritParams bias_table
#' @noRd
bends_the_trend <- function(process) process$mean != 0 || process$lagged != 0

#' A process with its informativeness multiplied
#' @inheritParams bias_table
#' @param multiple Number.
#' @noRd
scaled_process <- function(process, multiple) {
  parts <- informative_parts[lengths(process[informative_parts]) > 0L]
  replace(process, parts, lapply(process[parts], `*`, multiple))
}

#' @param range Data frame: the tables at all strengths.
#' @inheritParams bias_table
#' @param calibrated Logical: was the intercept set from a fit?
#' @noRd
new_visit_bias <- function(range, process, problem, calibrated) {
  own <- range[range$strength == 1, ]
  process$intercept <- own$intercept[1L]
  table <- as_table(.subset(own, setdiff(names(own), c("strength", "ratio", "intercept"))))
  about <- list(
    range = range, process = process, ratio = own$ratio[1L], estimator = problem$estimator,
    family = problem$design$family, calibrated = calibrated, omitted = problem$omitted,
    format_version = 1L
  )
  structure(table, about = about, class = c("visit_bias", "data.frame"))
}

#' The multiples of a process's informativeness at which to compute the bias
#' @param strength,ratio What the user passed.
#' @param spread Number, from [informative_spread()].
#' @noRd
strengths <- function(strength, ratio, spread) {
  if (!is.null(ratio)) {
    check_number(ratio, "ratio", 1e-6, 1e6, size = max(length(ratio), 1L))
    if (!isTRUE(spread > 0)) abort("This process has no ratio of rates to scale. Use `strength`.")
    strength <- log(ratio) / spread
  }
  sort(unique(c(1, check_number(strength, "strength", size = max(length(strength), 1L)))))
}

#' What the bias under every process shares
#' @inheritParams visit_cells
#' @param spurious Logical: does the analysis have the spurious terms?
#' @return A list: the `design`, its `profiles` and `cells`, each cell's `count` of subjects, the
#'   analysis's `x`, `beta` and which columns are `exposed`, and the spurious terms `omitted`.
#' @noRd
bias_problem <- function(design, spurious) {
  # A simulation may take only the first subjects, so any first few must be like all.
  design$profile <- design$profile[order((seq_along(design$profile) * 0.618033988749895) %% 1)]
  profiles <- seq_len(max(design$profile))
  cells <- visit_cells(design, profiles)
  aliased <- aliased_columns(cells$x, seq_len(nrow(cells$x)))
  if (length(aliased)) {
    abort("At these `times`, ", quoted(colnames(cells$x)[aliased]), " cannot be estimated.")
  }
  shifts <- effect_products(cells$z)
  full <- with_columns(cells, shifts)$x
  unit <- function(x) sweep(x, 2L, pmax(sqrt(colMeans(x^2)), 1e-300), `/`)
  exposed <- rowSums(abs(qr.coef(qr(unit(full), tol = 1e-12), unit(shifts))) > 1e-6) > 0
  used <- seq_len(if (spurious) ncol(full) else ncol(cells$x))
  list(
    design = design, profiles = profiles, cells = cells,
    count = rep(tabulate(design$profile), each = length(design$times)),
    x = full[, used, drop = FALSE], beta = c(design$beta, numeric(ncol(full)))[used],
    exposed = exposed[used], omitted = colnames(full)[-used]
  )
}

#' The columns of a random design and their products, which span every shift z' Sigma gamma
#' @param z Numeric matrix.
#' @noRd
effect_products <- function(z) {
  slopes <- which(colnames(z) != "(Intercept)")
  pairs <- which(outer(slopes, slopes, `<=`), arr.ind = TRUE)
  left <- colnames(z)[slopes[pairs[, 1L]]]
  right <- colnames(z)[slopes[pairs[, 2L]]]
  products <- z[, slopes[pairs[, 1L]], drop = FALSE] * z[, slopes[pairs[, 2L]], drop = FALSE]
  colnames(products) <- ifelse(left == right, paste0("I(", left, "^2)"), paste0(left, ":", right))
  cbind(z, products)
}

#' Is the visit's predictor normal, jointly with the outcome's?
#' @inheritParams visit_scenario
#' @noRd
is_normal_process <- function(design, process) {
  process$last_seen == 0 && (design$family == "gaussian" ||
    (process$lagged == 0 && (process$mean == 0 || process$scale == "link")))
}

#' The distance between the quartiles of the informative part of the visit's predictor
#' @inheritParams bias_table
#' @return A number, or `NA` if that part is far from normal.
#' @noRd
informative_spread <- function(problem, process) {
  if (!is_normal_process(problem$design, process)) {
    return(NA_real_)
  }
  at <- visit_scenario(problem$design, process, problem$profiles, problem$cells)
  fixed <- at$mean * at$fixed + at$lagged * at$fixed_lag
  loadings <- sweep(at$mean * at$random + at$lagged * at$random_lag, 2L, at$effects, `+`)
  squares <- (fixed - weighted.mean(fixed, problem$count))^2 + rowSums(loadings^2)
  2 * qnorm(0.75) * sqrt(weighted.mean(squares, problem$count) + (at$lagged * at$sigma)^2)
}

#' The mean number of visits of those who come, in a pilot simulation
#' @inheritParams visit_scenario
#' @param seed Number, from [engine_seed()].
#' @noRd
mean_visit_count <- function(design, process, seed) {
  request <- list(n = 10000L, seed = seed, keep_all = FALSE, keep_effects = FALSE)
  subject <- draw_visits(design, process, request)$subject
  max(length(subject), 1) / max(sum(tabulate(subject) > 0L), 1)
}

#' A fit's visits per subject; unless the process is set to match, a warning if it is far off
#' @inheritParams visit_scenario
#' @param fit A fit, or `NULL`.
#' @param calibrate Logical.
#' @noRd
wanted_visit_count <- function(design, process, fit, calibrate) {
  if (is.null(fit)) {
    return(if (calibrate) abort("`calibrate` needs a `fit`."))
  }
  subject <- fit$panel$subject[!is.na(fit$panel$outcome$values)]
  visits <- length(subject) / length(unique(subject))
  simulated <- if (calibrate) visits else mean_visit_count(design, process, engine_seed())
  if (abs(log(simulated / visits)) > log(2.5)) {
    warn(
      "The process gives ", signif(simulated, 2L), " visits per subject, but the fit's data have ",
      signif(visits, 2L), ", and the bias depends on that. Consider `calibrate = TRUE`."
    )
  }
  visits
}

#' The intercept at which those who come have the given number of visits
#' @inheritParams bias_table
#' @param visits Number.
#' @noRd
calibrated_intercept <- function(problem, process, visits) {
  seed <- engine_seed()
  gap <- function(intercept) {
    log(mean_visit_count(problem$design, replace(process, "intercept", intercept), seed) / visits)
  }
  slope <- process$mean + process$lagged + process$last_seen
  fixed <- problem$cells$x %*% problem$design$beta
  ends <- range(0, -slope * fixed) + c(-25, 25)
  gaps <- vapply(ends, gap, 0)
  if (gaps[1L] >= 0 || gaps[2L] <= 0) {
    abort(
      "No intercept gives the fit's ", signif(visits, 3L), " visits per subject at these `times`. ",
      "Give `visit_process()` an intercept, or change `times` or the scheduled visits."
    )
  }
  uniroot(gap, ends, f.lower = gaps[1L], f.upper = gaps[2L], tol = 0.01)$root
}
