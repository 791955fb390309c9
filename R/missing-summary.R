#' Describe what is missing, before any model is fitted
#'
#' Tabulates and plots the patterns of missing outcomes, the dropout by visit and group, and each
#' auxiliary among those who stay against those who leave.
#'
#' A subject has *dropped out* at a visit if the outcome is missing there and at all later visits
#' under follow-up; any other missing outcome is a *gap*. Among those whose outcome was seen at the
#' visit before, a subject *stays* if it is seen again and *leaves* if it is not, be it for good or
#' for a gap. The two are compared on each auxiliary at that visit and at the visit before. The
#' standardised difference is taken within visits, so a trend in time does not pass for one. It is
#' not adjusted for earlier outcomes: [amar_test()] does that.
#'
#' With irregular times a pattern runs over a subject's own rows, and rows are grouped into up to
#' six periods of time. Leaving the study without a row cannot then be seen.
#'
#' @inheritParams auxlong_data
#' @param by The name of a column whose groups are shown apart, such as the treatment arm. By
#'   default, the formula's first covariate that is constant within subjects and has at most six
#'   values, those in an interaction first. `FALSE` gives no groups.
#' @return An object of class `auxlong_missing`, a list with these data frames:
#' * `patterns`: each `pattern` (`o` seen, `.` missing, `-` before follow-up), its `kind`, and its
#'   number and `share` of `subjects`;
#' * `visits`: by `group` and `visit`, the outcomes `expected`, `observed` and `missing`, and how
#'   many of the missing have `dropped_out`;
#' * `auxiliaries`: by `auxiliary` (a row for each category), `measured` (at the visit, or the visit
#'   before), `visit` and `status`, the number `n`, `mean` and `sd`;
#' * `differences`: the same over all visits, with the standardised `difference`, leave minus stay.
#'
#' `tidy()` gives `visits`. `summary()` prints everything by visit. `plot()` returns a ggplot.
#' @seealso [auxlong_data] for how data are read.
#' @examples
#' seen <- missing_summary(fcsrt ~ year + (1 | id), dementia, auxiliary = ~cdr)
#' seen
#' plot(seen, "auxiliary")
#' @export
missing_summary <- function(formula, data, auxiliary = NULL, family = NULL, auxiliary_family = NULL,
                            id = NULL, time = NULL, schedule = NULL, follow_up = NULL, by = NULL) {
  named <- !is.null(by) && !isFALSE(by)
  if (named && !missing(data) && is.data.frame(data)) check_column_name(by, "by", data)
  panel <- new_panel(
    formula, data, auxiliary, family, auxiliary_family, id, time, schedule, follow_up,
    keep = if (named) by, strict = TRUE
  )
  panel <- complete_panel(require_time(panel), require_covariates = FALSE)
  by <- if (is.null(by)) default_group(panel) else if (named) by
  periods <- visit_periods(panel)
  auxiliaries <- stay_and_leave(panel, periods)
  structure(
    list(
      patterns = missing_patterns(panel), visits = missing_by_visit(panel, periods, by),
      auxiliaries = auxiliaries, differences = pooled_differences(auxiliaries), by = by,
      panel = panel, call = match.call(), format_version = 1L
    ),
    class = "auxlong_missing"
  )
}

#' The name of the covariate that is most likely the arm, or `NULL`
#' @param panel List from [complete_panel()].
#' @noRd
default_group <- function(panel) {
  terms <- panel$outcome$recipe$fixed$terms
  variables <- as.list(attr(terms, "variables"))[-1L]
  crossed <- if (length(attr(terms, "factors"))) {
    rowSums(attr(terms, "factors")[, attr(terms, "order") > 1L, drop = FALSE]) > 0
  }
  first <- panel$covariates %in% all.vars(as.expression(variables[crossed]))
  Find(function(name) {
    column <- panel$data[[name]]
    !panel$varies[[name]] && !is.matrix(column) && length(few_values(column, 6L)) > 1L
  }, panel$covariates[order(!first)])
}

#' Each row's group, as a factor
#' @inheritParams default_group
#' @param by String or `NULL`.
#' @noRd
row_groups <- function(panel, by) {
  if (is.null(by)) {
    return(with_levels(rep("All", length(panel$row)), "All"))
  }
  column <- panel$data[[by]]
  if (is.matrix(column) || is.null(few_values(column, most_groups))) {
    abort("`by` takes at most ", most_groups, " groups, but `", by, "` has more. See `cut()`.")
  }
  group <- factor(per_subject(column, panel, by), exclude = NULL)
  levels(group)[is.na(levels(group))] <- "(unknown)"
  group[panel$subject]
}

#' The patterns of missing outcomes, the commonest first
#' @inheritParams default_group
#' @noRd
missing_patterns <- function(panel) {
  marks <- rawToChar(charToRaw("o.")[is.na(panel$outcome$values) + 1L])
  first <- first_rows(panel)
  patterns <- substring(marks, first, cumsum(panel$sizes))
  if (!is.null(panel$visit)) patterns <- paste0(strrep("-", panel$visit[first] - 1L), patterns)
  pattern <- unique(patterns)
  subjects <- tabulate(match(patterns, pattern))
  kind <- rep("complete", length(pattern))
  kind[grepl(".", pattern, fixed = TRUE)] <- "dropout"
  kind[grepl(".o", pattern, fixed = TRUE)] <- "gaps"
  kind[!grepl("o", pattern, fixed = TRUE)] <- "no outcome"
  table <- list(pattern = pattern, kind = kind, subjects = subjects, share = proportions(subjects))
  as_table(lapply(table, `[`, order(-subjects, pattern, method = "radix")))
}

#' The outcomes expected, observed and missing, by group and visit
#' @inheritParams row_groups
#' @param periods List from [visit_periods()].
#' @noRd
missing_by_visit <- function(panel, periods, by) {
  group <- row_groups(panel, by)
  visits <- length(periods$label)
  cell <- (as.integer(group) - 1L) * visits + periods$index
  count <- function(cells) tabulate(cells, nlevels(group) * visits)
  seen <- which(!is.na(panel$outcome$values))
  expected <- count(cell)
  observed <- count(cell[seen])
  as_table(list(
    group = gl(nlevels(group), visits, labels = levels(group)),
    visit = gl(visits, 1L, nlevels(group) * visits, periods$label),
    time = rep(periods$time, nlevels(group)),
    expected = expected, observed = observed, missing = expected - observed,
    dropped_out = count(cell[after_dropout(panel, seen)])
  ))
}

#' Each auxiliary among those who stay and those who leave, by visit; `NULL` if nobody is compared
#' @inheritParams missing_by_visit
#' @noRd
stay_and_leave <- function(panel, periods) {
  seen <- !is.na(panel$outcome$values)
  before <- which(replace(seen, cumsum(panel$sizes), FALSE))
  rows <- before + 1L
  cell <- 2L * periods$index[rows] - seen[rows]
  measures <- unlist(lapply(unname(panel$auxiliaries), auxiliary_measures), recursive = FALSE)
  parts <- unlist(lapply(seq_along(measures), function(measure) {
    lapply(0:1, function(lag) {
      moments <- cell_moments(measures[[measure]][if (lag) before else rows], cell)
      cells <- length(moments$n)
      as_table(c(moments, list(measure = rep(measure, cells), lag = rep(lag, cells))))
    })
  }), recursive = FALSE)
  cells <- do.call(rbind, as.list(parts))
  if (!NROW(cells)) {
    return(NULL)
  }
  visit <- (cells$cell + 1L) %/% 2L
  as_table(list(
    auxiliary = factor(cells$measure, seq_along(measures), names(measures)),
    measured = factor(cells$lag, 0:1, c("At the visit", "Visit before")),
    visit = factor(visit, seq_along(periods$label), periods$label), time = periods$time[visit],
    status = factor(cells$cell %% 2L, 1:0, c("Stay", "Leave")),
    n = cells$n, mean = cells$mean, sd = cells$sd
  ))
}

#' An auxiliary as a named list of numbers to average: itself, or an indicator of each category
#' @param auxiliary List from [new_response()].
#' @noRd
auxiliary_measures <- function(auxiliary) {
  levels <- auxiliary$levels
  if (is.null(levels)) {
    return(setNames(list(auxiliary$values), auxiliary$name))
  }
  shown <- if (length(levels) == 2L) 2L else seq_along(levels)
  indicators <- lapply(shown, function(level) as.double(auxiliary$values == level - 1L))
  setNames(indicators, paste(auxiliary$name, "=", levels[shown]))
}

#' The `n`, `mean` and `sd` of the known values in each `cell` that has any
#' @param values Numeric vector.
#' @param cell Integer vector.
#' @noRd
cell_moments <- function(values, cell) {
  if (anyNA(values)) cell[is.na(values)] <- NA
  parts <- Filter(length, split(values, as_codes(cell, max(cell, 0L, na.rm = TRUE))))
  list(
    cell = as.integer(names(parts)), n = lengths(parts, use.names = FALSE),
    mean = vapply(parts, mean, 0, USE.NAMES = FALSE), sd = vapply(parts, sd, 0, USE.NAMES = FALSE)
  )
}

#' Those who leave against those who stay, over all visits
#'
#' The visits' differences are weighted by n_stay n_leave / (n_stay + n_leave), as least squares
#' with a mean per visit does, and divided by the pooled standard deviation within cells.
#' @param cells Data frame from [stay_and_leave()], or `NULL`.
#' @noRd
pooled_differences <- function(cells) {
  if (is.null(cells)) {
    return(NULL)
  }
  rows <- lapply(split(cells, cells[c("measured", "auxiliary")], drop = TRUE), function(part) {
    stay <- part[part$status == "Stay", ]
    leave <- part[part$status == "Leave", ]
    paired <- match(leave$visit, stay$visit)
    weight <- 1 / (1 / leave$n + 1 / stay$n[paired])
    gap <- sum(weight * (leave$mean - stay$mean[paired]), na.rm = TRUE) / sum(weight, na.rm = TRUE)
    spread <- sqrt(sum((part$n - 1) * part$sd^2, na.rm = TRUE) / sum(part$n - 1))
    known <- function(value) if (is.finite(value)) value else NA_real_
    as_table(list(
      auxiliary = part$auxiliary[1L], measured = part$measured[1L],
      n_stay = sum(stay$n), mean_stay = known(weighted.mean(stay$mean, stay$n)),
      n_leave = sum(leave$n), mean_leave = known(weighted.mean(leave$mean, leave$n)),
      difference = known(gap / spread)
    ))
  })
  do.call(rbind, unname(rows))
}
