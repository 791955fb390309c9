# The observed association of the outcome with each auxiliary, against that of simulated data.
#
# Those who stay are selected on their history and their current auxiliary, which shrinks any plain
# correlation. A regression of the outcome on those very variables is not affected.

#' The observed and the fitted association, by auxiliary and visit
#' @param fit A mixed, joint or marginal fit.
#' @param replicates Integer: the number of simulated data sets.
#' @noRd
association_table <- function(fit, replicates) {
  table <- data.frame(
    auxiliary = character(), visit = character(), observed = double(), fitted = double(),
    low = double(), high = double(), flagged = logical()
  )
  if (length(fit$responses) == 1L) {
    return(table)
  }
  seen <- lapply(fit$responses, `[[`, "values")
  strata <- association_strata(fit$panel)
  slopes_of <- function(values) association_slopes(values, fit, strata)
  draw <- response_sampler(fit)
  observed <- slopes_of(seen)
  simulated <- vapply(seq_len(replicates), function(replicate) {
    c(slopes_of(Map(function(drawn, values) drawn + 0 * values, draw(), seen)))
  }, c(observed))
  dim(simulated) <- c(length(observed), replicates)
  fitted <- rowMeans(simulated, na.rm = TRUE)
  spread <- apply(simulated, 1L, sd, na.rm = TRUE)
  known <- which(!is.na(observed + spread))
  rbind(table, data.frame(
    auxiliary = rownames(observed)[row(observed)], visit = names(strata)[col(observed)],
    observed = c(observed), fitted = fitted,
    low = fitted - qnorm(0.975) * spread, high = fitted + qnorm(0.975) * spread,
    # Together, these have a 1% chance of a false flag.
    flagged = abs(c(observed) - fitted) > spread * qt(1 - 0.005 / max(length(known), 1), replicates)
  )[known, ], make.row.names = FALSE)
}

#' The rows with an outcome, by visit if there are few, and otherwise as first and later
#' @param panel List from `new_panel()`.
#' @noRd
association_strata <- function(panel) {
  stratum <- if (length(panel$schedule) %in% 1:8) {
    structure(panel$visit, levels = paste(panel$time_name, visit_labels(panel)), class = "factor")
  } else {
    factor(duplicated(panel$subject), c(FALSE, TRUE), c("first visit", "later visits"))
  }
  seen <- which(!is.na(panel$outcome$values))
  split(seen, stratum[seen])
}

#' The standardised coefficient of each auxiliary's latest value: a column for each stratum
#' @param values List by response of coded values on the panel's rows.
#' @inheritParams association_table
#' @param strata List from `association_strata()`.
#' @noRd
association_slopes <- function(values, fit, strata) {
  panel <- fit$panel
  scores <- do.call(c, unname(Map(response_scores, values[-1L], fit$responses[-1L])))
  histories <- lapply(c(values[1L], scores), running_history, panel)
  latest <- do.call(cbind, lapply(histories[-1L], `[[`, "latest"))
  earlier <- do.call(cbind, lapply(histories, `[[`, "earlier"))
  # The latest values come last, so that they are what is dropped if they only repeat the rest.
  x <- cbind(1, panel$outcome$x, earlier, latest)
  slopes <- vapply(strata, function(rows) {
    if (length(rows) < 2L * ncol(x)) {
      return(rep(NA_real_, ncol(latest)))
    }
    y <- values[[1L]][rows]
    coefficients <- utils::tail(lm.fit(x[rows, , drop = FALSE], y)$coefficients, ncol(latest))
    coefficients * apply(latest[rows, , drop = FALSE], 2L, sd) / sd(y)
  }, numeric(ncol(latest)))
  slopes[!is.finite(slopes)] <- NA
  matrix(slopes, ncol(latest), dimnames = list(names(scores), NULL))
}

#' A response as a named list of numeric columns: itself, or a multinomial's indicators
#' @param values Numeric vector of coded values.
#' @param response List from `new_response()`.
#' @noRd
response_scores <- function(values, response) {
  if (response$family != "multinomial") {
    return(setNames(list(values), response$name))
  }
  indicators <- seq_len(length(response$levels) - 1L)
  setNames(lapply(indicators, function(at) 0 + (values == at)), category_name(response, indicators))
}

#' A variable's `latest` value at each row, and the last and the mean of those `earlier`
#'
#' Values are centred, and zero stands in where the subject has none yet.
#' @param values Numeric vector on the panel's rows.
#' @inheritParams association_strata
#' @noRd
running_history <- function(values, panel) {
  seen <- !is.na(values)
  kept <- c(0, values[seen] - mean(values[seen]))
  # Places in `kept`: of the latest value, and of the last one of the subjects before.
  latest <- cumsum(seen) + 1L
  start <- rep.int((latest - seen)[first_rows(panel)], panel$sizes)
  last <- pmax(latest - 1L, start)
  sums <- cumsum(kept)
  means <- (sums[last] - sums[start]) / pmax(last - start, 1L)
  list(
    latest = kept[latest] * (latest > start),
    earlier = cbind(kept[last] * (last > start), means, deparse.level = 0L)
  )
}
