# What ipw_fit() finds out about its weights.

# A few subjects dominate a visit whose effective sample size is under this share of its outcomes.
least_effective_share <- 0.7

# A visit's weights fall short if they add up to less than this share of the planned outcomes, by
# more than this many standard errors.
least_covered_share <- 0.9
shortfall_errors <- 3

# A covariate with at most this many values makes groups, which matter from this size on.
most_weighted_groups <- 10L
smallest_weighted_group <- 10L

#' Kish's effective sample size
#' @param weights Numeric vector.
#' @noRd
effective_size <- function(weights) {
  squares <- drop(crossprod(weights))
  if (squares > 0) sum(weights)^2 / squares else 0
}

#' The weights by visit. Their `sum` should be near `planned`.
#' @param weights Numeric vector over the panel's rows.
#' @param periods List from `time_periods()`.
#' @noRd
weight_summary <- function(weights, periods) {
  describe <- function(own) c(length(own), sum(own > 0), sum(own), max(own, 0), effective_size(own))
  by_period <- unname(split(weights, as_codes(periods$index, length(periods$label))))
  numbers <- t(vapply(by_period, describe, numeric(5L)))
  colnames(numbers) <- c("planned", "weighted", "sum", "largest", "effective")
  as_table(c(list(visit = periods$label), column_list(numbers)))
}

#' The warnings that the weights deserve
#' @param summary Data frame from `weight_summary()`.
#' @inheritParams weight_summary
#' @param visits List from `visit_periods()`.
#' @param panel List from `complete_panel()`.
#' @noRd
weight_doubts <- function(summary, weights, visits, panel) {
  by_visit <- summary
  if (!identical(visits$label, summary$visit)) by_visit <- weight_summary(weights, visits)
  groups <- lapply(setdiff(panel$covariates, panel$time_name), empty_groups, weights, visits, panel)
  c(dominance_doubt(summary, panel), shortfall_doubt(by_visit, panel), unlist(groups))
}

#' A sentence on the visit that a few subjects dominate most, if any
#' @inheritParams weight_doubts
#' @noRd
dominance_doubt <- function(summary, panel) {
  worst <- summary[which.min(summary$effective / summary$weighted), ]
  if (worst$effective < least_effective_share * worst$weighted) {
    paste0(
      "A few subjects dominate the weights: where `", panel$time_name, "` is ", worst$visit, ", ",
      counted(worst$weighted, "outcome"), " count as ", round(worst$effective),
      ", and the largest weight is ", format(worst$largest, digits = 3L), ". Intervals may be too ",
      "short; compare `joint_fit()` or `mi_auxiliary()`."
    )
  }
}

#' A sentence on the visits whose weights stand for too few of the planned outcomes, if any
#' @param sums Data frame from `weight_summary()`.
#' @inheritParams weight_doubts
#' @noRd
shortfall_doubt <- function(sums, panel) {
  variance <- pmax(sums$sum^2 / pmax(sums$effective, 1) - sums$sum, 0)
  share <- sums$sum / sums$planned
  beyond_chance <- sums$planned - sums$sum > shortfall_errors * sqrt(variance)
  short <- share < least_covered_share & beyond_chance
  if (any(short)) {
    paste0(
      "The weights add up to only ", quoted(paste0(round(100 * share[short]), "%"), mark = ""),
      " of the planned outcomes where `", panel$time_name, "` is ",
      quoted(sums$visit[short], mark = ""), ". Some had next to no ",
      "chance of being seen, and no observed outcome stands for them: the estimates may be biased."
    )
  }
}

#' A sentence on a covariate's groups that have nobody to weight at a visit where others do, if any
#' @param name String: the covariate.
#' @inheritParams weight_doubts
#' @noRd
empty_groups <- function(name, weights, visits, panel) {
  column <- .subset2(panel$data, name)
  codes <- if (!is.matrix(column)) few_values(column, most_weighted_groups)
  if (!length(codes)) {
    return(NULL)
  }
  size <- length(visits$label)
  cell <- visits$index + size * (findInterval(unclass(column), codes) - 1L)
  count <- function(cells) matrix(tabulate(cells, size * length(codes)), size)
  planned <- count(cell)
  weighted <- planned - count(cell[which(weights == 0)])
  empty <- weighted == 0L & planned >= smallest_weighted_group & rowSums(weighted) > 0L
  if (any(empty)) {
    values <- column[match(codes, unclass(column))]
    places <- paste0(
      "`", name, "` is ", format_values(values)[col(empty)[empty]], " at `", panel$time_name,
      "` ", visits$label[row(empty)[empty]]
    )
    paste0(
      "Nobody can be weighted where ", quoted(places, 3L, ""), ": every outcome there is missing. ",
      "The estimates extrapolate, and may be biased."
    )
  }
}

#' Notes on outcomes that got no weight, and on weights that did nothing
#' @inheritParams weight_doubts
#' @noRd
weight_notes <- function(summary, panel) {
  missed <- sum(is.na(panel$outcome$values))
  unused <- sum(summary$planned) - missed - sum(summary$weighted)
  c(
    if (missed == 0L) "No outcome is missing, so every weight is one.",
    if (unused > 0L) {
      paste0(
        counted(unused, "observed outcome has", "observed outcomes have"), " weight zero: ",
        "seen after a gap that few return from."
      )
    }
  )
}
