#' Describe how visits depend on the outcome
#'
#' A visit process gives the probability of a visit at each possible time. [simulate_visits()]
#' draws data under it, and [visit_bias()] says what it does to the usual estimates.
#'
#' With \eqn{b} the subject's effects and \eqn{\eta(t) = x(t)'\beta + z(t)'b} the outcome's linear
#' predictor, the link of the probability of a visit at time \eqn{t} is
#'
#' `intercept + mean * eta(t) + effects' b + lagged * y(t - lag) + last_seen * y(last visit) +`
#' `covariates + frailty * u`,
#'
#' where \eqn{u} is standard normal, one per subject, and unrelated to the outcome. Under the log
#' link a probability above one is cut off at one. The equation numbers are those of McCulloch,
#' Neuhaus and Olin (2016).
#'
#' @param link `"logit"` (eq. 21) or `"log"` (eq. 3).
#' @param intercept The link of the probability where all else is zero.
#' @param mean The coefficient of the subject's conditional mean (delta in eq. 22).
#' @param effects The coefficients of the subject effects, one for each (gamma in eq. 23), in the
#'   order of the random terms or by name, as in `c("(Intercept)" = 0, time = 1)`.
#' @param lagged The coefficient of the outcome `lag` possible visits earlier, whether or not it
#'   was seen (eq. 9). For the first visits that outcome is drawn at times that continue the grid
#'   backwards, or at the first time if the model is undefined there.
#' @param lag A whole number of possible visits.
#' @param last_seen The coefficient of the outcome at the last visit that took place; the term is
#'   zero until the first visit. Such visits are missing at random.
#' @param covariates Coefficients named after covariates or columns of the outcome's design, such
#'   as `c(group = 0.5)`, or a one-sided formula that is evaluated as arithmetic, such as
#'   `~ 0.5 * group - time^2`.
#' @param frailty The standard deviation of the subjects' own tendencies to come.
#' @param product A second process, of an intercept and covariates only. The two probabilities
#'   are multiplied (eq. 16).
#' @param scheduled The times at which everyone comes.
#' @param scale What `mean` multiplies if the outcome is not Gaussian: its linear predictor
#'   (`"link"`), to which the closed forms apply, or its mean (`"response"`).
#' @param x A visit process.
#' @param ... Not used.
#' @return A list of class `visit_process`.
#' @references McCulloch CE, Neuhaus JM, Olin RL (2016). Biased and unbiased estimation in
#'   longitudinal studies with informative visit processes. *Biometrics* 72, 1315-1324.
#' @examples
#' visit_process(mean = 0.5)
#' visit_process("log", intercept = -4, effects = c(0.5, 1), scheduled = c(0, 1))
#' visit_process(mean = 0.5, product = visit_process(intercept = 0, covariates = c(group = 1)))
#' @export
visit_process <- function(link = c("logit", "log"), intercept = -5, mean = 0, effects = NULL,
                          lagged = 0, lag = 1, last_seen = 0, covariates = NULL, frailty = 0,
                          product = NULL, scheduled = NULL, scale = c("link", "response")) {
  numbers <- function(x, name) if (!is.null(x)) check_number(x, name, size = max(length(x), 1L))
  process <- list(
    intercept_given = !missing(intercept),
    link = check_choice(link, "link", c("logit", "log")),
    intercept = check_number(intercept, "intercept"), mean = check_number(mean, "mean"),
    effects = numbers(drop(effects), "effects"), lagged = check_number(lagged, "lagged"),
    lag = check_number(lag, "lag", 1, 1e6, whole = TRUE),
    last_seen = check_number(last_seen, "last_seen"),
    covariates = check_visit_covariates(covariates), frailty = check_number(frailty, "frailty", 0),
    product = check_second_factor(product), scheduled = numbers(scheduled, "scheduled"),
    scale = check_choice(scale, "scale", c("link", "response")), format_version = 1L
  )
  structure(process, class = "visit_process")
}

# The coefficients through which a process depends on the outcome.
informative_parts <- c("mean", "effects", "lagged", "last_seen")

#' @param process What the user passed.
#' @param name String: the argument's name.
#' @noRd
check_process <- function(process, name = "process") {
  if (!inherits(process, "visit_process")) abort("`", name, "` must come from `visit_process()`.")
  process
}

#' @param covariates What the user passed.
#' @noRd
check_visit_covariates <- function(covariates) {
  named <- is.numeric(covariates) && all(is.finite(covariates)) &&
    sum(nzchar(names(covariates))) == length(covariates)
  one_sided <- inherits(covariates, "formula") && length(covariates) == 2L
  if (!is.null(covariates) && !named && !one_sided) {
    abort("`covariates` must be named numbers, as `c(group = 0.5)`, or as `~ 0.5 * group`.")
  }
  covariates
}

#' @param product What the user passed.
#' @noRd
check_second_factor <- function(product) {
  if (is.null(product)) {
    return(NULL)
  }
  check_process(product, "product")
  if (any(unlist(product[c(informative_parts, "frailty")]) != 0) || !is.null(product$scheduled)) {
    abort("The process in `product` may have only a link, an intercept and covariates.")
  }
  product
}

#' The part of the visit predictor that the covariates give
#' @param process A "visit_process".
#' @param cells List with `data` and `x`, from `visit_cells()`.
#' @return Numeric vector, one value for each cell.
#' @noRd
covariate_predictor <- function(process, cells) {
  covariates <- process$covariates
  if (inherits(covariates, "formula")) {
    part <- tryCatch(
      eval(covariates[[2L]], cells$data, environment(covariates)),
      condition = function(e) abort("The process's `covariates` fail: ", conditionMessage(e), ".")
    )
  } else {
    columns <- c(asplit(cells$x, 2L), Filter(is.numeric, cells$data))
    unknown <- setdiff(names(covariates), names(columns))
    if (length(unknown) > 0L) {
      abort(
        "The process's `covariates` name ", quoted(unknown), ", but the design has ",
        quoted(unique(names(columns)), 20L), "."
      )
    }
    part <- Reduce(`+`, Map(`*`, columns[names(covariates)], covariates), 0)
  }
  valid <- (is.numeric(part) || is.logical(part)) && length(part) %in% c(1L, nrow(cells$x))
  if (!valid || !all(is.finite(part))) {
    abort("The process's `covariates` must give a finite number at every possible visit.")
  }
  rep_len(process$intercept + as.double(part), nrow(cells$x))
}

#' The second factor of the probability of a visit
#' @inheritParams covariate_predictor
#' @noRd
second_factor <- function(process, cells) {
  second <- process$product
  if (is.null(second)) {
    return(rep(1, nrow(cells$x)))
  }
  predictor <- covariate_predictor(second, cells)
  if (second$link == "log" && any(predictor > 0)) {
    abort("The process in `product` has the log link and gives probabilities above one.")
  }
  second_factor(second, cells) * if (second$link == "log") exp(predictor) else plogis(predictor)
}

#' A process as an equation
#' @inheritParams covariate_predictor
#' @noRd
process_equation <- function(process) {
  effects <- as.double(process$effects)
  named <- names(process$effects)
  labels <- if (is.null(named)) seq_along(effects) - 1L else paste0("[", named, "]")
  terms <- c(
    setNames(process$mean, if (process$scale == "link") "eta" else "E[y | b]"),
    setNames(effects, paste0("b", labels, recycle0 = TRUE)),
    setNames(process$lagged, paste0("y[t - ", process$lag, "]")),
    `last y seen` = process$last_seen, u = process$frailty,
    if (is.numeric(process$covariates)) process$covariates
  )
  terms <- terms[terms != 0]
  paste0(
    process$link, " P(visit) = ", signif(process$intercept, 4L),
    paste0(ifelse(terms < 0, " - ", " + "), signif(abs(terms), 4L), " * ", names(terms),
      collapse = "", recycle0 = TRUE
    ),
    if (is.call(process$covariates)) paste0(" + (", deparse1(process$covariates[[2L]]), ")"),
    if (!is.null(process$product)) paste0(", times P from ", process_equation(process$product))
  )
}

#' @rdname visit_process
#' @export
print.visit_process <- function(x, ...) {
  say("Visit process: ", process_equation(x))
  if (!is.null(x$scheduled)) say("Everyone comes at ", quoted(signif(x$scheduled, 4L), mark = ""))
  invisible(x)
}
