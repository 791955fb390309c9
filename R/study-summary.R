#' A study's replicates as two data frames, `results` and `conditions`
#' @param done List from `run_replicates()`.
#' @inheritParams replicate_states
#' @noRd
tabulate_replicates <- function(done, design) {
  replicates <- length(done) / length(design$scenarios)
  cells <- expand.grid(method = seq_along(design$methods), scenario = seq_along(design$scenarios))
  parts <- Map(function(scenario, method) {
    outcomes <- lapply(done[(scenario - 1L) * replicates + seq_len(replicates)], `[[`, method)
    labels <- list(
      scenario = names(design$scenarios)[scenario], method = names(design$methods)[method]
    )
    lapply(tabulate_outcomes(outcomes, design$terms[[scenario]]), function(columns) {
      c(lapply(labels, rep, length(columns$replicate)), columns)
    })
  }, cells$scenario, cells$method)
  stack <- function(name) list2DF(do.call(Map, c(list(c), lapply(parts, `[[`, name))))
  list(results = stack("results"), conditions = stack("conditions"))
}

#' The columns of `results` and `conditions` for one method under one scenario
#' @param outcomes List by replicate, from `run_replicate()`.
#' @param terms Character vector: those of the truth, or `NULL`.
#' @noRd
tabulate_outcomes <- function(outcomes, terms) {
  values <- lapply(outcomes, `[[`, "value")
  if (is.null(terms) || identical(unique(unlist(lapply(values, rownames))), test_term)) {
    terms <- test_term
  }
  empty <- matrix(NA_real_, length(terms), length(estimate_columns), dimnames = list(terms, NULL))
  values[!vapply(values, function(value) identical(rownames(value), terms), NA)] <- list(empty)
  values <- setNames(asplit(unname(do.call(rbind, values)), 2L), estimate_columns)
  results <- c(
    list(replicate = rep(seq_along(outcomes), each = length(terms))),
    list(term = rep(terms, length(outcomes))), lapply(values, as.vector)
  )
  results$failed <- incomplete_rows(results)
  failures <- lapply(outcomes, `[[`, "failure")
  lost <- split(results$term[results$failed], results$replicate[results$failed])
  estimated <- setdiff(names(lost), results$replicate[!is.finite(results$estimate)])
  for (replicate in names(lost)[lengths(failures[as.integer(names(lost))]) == 0L]) {
    what <- if (replicate %in% estimated) "standard error, interval or p-value" else "result"
    message <- paste0("No finite ", what, " for ", quoted(lost[[replicate]]), ".")
    failures[[as.integer(replicate)]] <- message
  }
  messages <- c(failures, lapply(outcomes, `[[`, "warnings"))
  list(results = results, conditions = list(
    replicate = rep(rep(seq_along(outcomes), 2L), lengths(messages)),
    type = rep(rep(c("failure", "warning"), each = length(outcomes)), lengths(messages)),
    message = as.character(unlist(messages))
  ))
}

#' Which rows lack a finite result, or a number that other replicates have for their term
#' @param results List of columns: `term` and `estimate_columns`, for one method and scenario.
#' @noRd
incomplete_rows <- function(results) {
  main <- results[[if (results$term[1L] == test_term) "p.value" else "estimate"]]
  failed <- !is.finite(main) | is.nan(results$std.error) | is.infinite(results$std.error)
  gaps <- lapply(results[estimate_columns], function(column) {
    is.na(column) & results$term %in% results$term[!failed & !is.na(column)]
  })
  Reduce(`|`, gaps, failed)
}

#' The performance of the methods in a simulation study
#'
#' Each measure is taken over the replicates that did not fail. Its Monte Carlo standard error, in
#' the column that ends in `_mcse`, says how far it might move with other random numbers. Those of
#' `sd` and `rmse` come from the delta method and do not assume normal estimates.
#'
#' @param object,x A result of [run_study()].
#' @param measure The column of the summary to plot, with an interval of 1.96 Monte Carlo errors.
#' @param digits Decimals to print.
#' @param ... Not used.
#' @return `summary()` and `tidy()` give a data frame with a row for each `scenario`, `method` and
#'   `term`: the `truth`; `bias`, `sd` (of the estimates), `mean_se` (their mean standard error),
#'   `coverage`, `power` and `rmse`, each with its Monte Carlo error; and the numbers of
#'   `replicates` used, of `failures`, and of replicates with `warnings`. `plot()` gives a ggplot.
#' @examples
#' set.seed(1)
#' study <- run_study(simulate_dropout,
#'   scenarios = list(small = list(n = 50), large = list(n = 500)),
#'   methods = list(ols = function(d) lm(y ~ time, d)), truth = c(time = -3), replicates = 50
#' )
#' summary(study)
#' plot(study, "coverage")
#' @export
summary.auxlong_study <- function(object, ...) {
  results <- object$results
  code <- function(labels) match(labels, unique(labels))
  keys <- lapply(results[c("term", "method", "scenario")], code)
  warned <- object$conditions[object$conditions$type == "warning", ]
  rows <- lapply(unname(split(results, keys, drop = TRUE)), function(cell) {
    labels <- cell[1L, c("scenario", "method", "term")]
    truth <- c(object$truth[[labels$scenario]], NA_real_)[labels$term][[1L]]
    here <- warned$scenario == labels$scenario & warned$method == labels$method
    data.frame(labels, truth, performance(cell[!cell$failed, ], truth, object$design$level),
      replicates = sum(!cell$failed), failures = sum(cell$failed),
      warnings = length(unique(warned$replicate[here])), row.names = NULL
    )
  })
  do.call(rbind, rows)
}

#' @rdname summary.auxlong_study
#' @export
tidy.auxlong_study <- function(x, ...) summary(x)

study_measures <- c(
  bias = "Bias", sd = "Standard deviation", mean_se = "Mean standard error", coverage = "Coverage",
  power = "Power", rmse = "Root mean squared error"
)

#' A list of the measures and their Monte Carlo errors
#' @param results Data frame: one term's replicates.
#' @param truth Number.
#' @param level Number: the confidence level.
#' @noRd
performance <- function(results, truth, level) {
  average <- function(x) if (length(x) > 0L) c(mean(x), sd(x) / sqrt(length(x))) else c(NA, NA)
  share <- function(x) c(average(x)[1L], sqrt(average(x)[1L] * average(!x)[1L] / length(x)))
  root <- function(x) c(sqrt(x[1L]), if (identical(x[1L], 0)) 0 else x[2L] / (2 * sqrt(x[1L])))
  errors <- results$estimate - truth
  count <- length(errors)
  measures <- list(
    bias = average(errors),
    sd = root(average((errors - mean(errors))^2) * if (count > 1L) count / (count - 1) else NA),
    mean_se = average(results$std.error),
    coverage = share(results$conf.low <= truth & truth <= results$conf.high),
    power = share(results$p.value < 1 - level), rmse = root(average(errors^2))
  )
  names <- paste0(rep(names(measures), each = 2L), c("", "_mcse"))
  as.list(setNames(as.double(unlist(measures)), names))
}

#' @rdname summary.auxlong_study
#' @export
print.auxlong_study <- function(x, digits = 3L, ...) {
  check_number(digits, "digits", 0, 15, whole = TRUE)
  table <- summary(x)
  say(
    "Simulation study: ", counted(x$replicates, "replicate"), " of ",
    counted(length(x$design$scenarios), "scenario"), ", seed ", format(x$design$seed, digits = 10L),
    ". Monte Carlo errors are in brackets."
  )
  for (scenario in unique(table$scenario)) {
    cat("\n", scenario, "\n", sep = "")
    print(format_performance(table[table$scenario == scenario, ], digits), row.names = FALSE)
  }
  cat("\n")
  for (type in c("failure", "warning")) {
    messages <- x$conditions$message[x$conditions$type == type]
    say(counted(length(messages), type), if (length(messages) > 0L) {
      paste0(", kept in `$conditions`. The commonest: ", names(which.max(table(messages))))
    } else {
      "."
    })
  }
  invisible(x)
}

#' Rows of the summary as text, without the columns that say nothing
#' @param table Data frame.
#' @param digits Integer: decimals.
#' @noRd
format_performance <- function(table, digits) {
  shown <- table[c("method", "term")]
  number <- function(x) formatC(x, digits, width = 1L, format = "f")
  measures <- setdiff(names(study_measures), "rmse")
  for (measure in measures[colSums(!is.na(table[measures])) > 0L]) {
    text <- number(table[[measure]])
    if (measure %in% c("bias", "coverage", "power")) {
      text <- paste0(text, " (", number(table[[paste0(measure, "_mcse")]]), ")")
    }
    shown[[measure]] <- replace(text, is.na(table[[measure]]), "")
  }
  cbind(shown, Filter(function(counts) any(counts > 0L), table[c("failures", "warnings")]))
}

#' @rdname summary.auxlong_study
#' @export
plot.auxlong_study <- function(x, measure = NULL, ...) {
  table <- summary(x)
  if (is.null(measure)) measure <- if (all(is.na(table$bias))) "power" else "bias"
  measure <- check_choice(measure, "measure", names(study_measures))
  table <- table[!is.na(table[[measure]]), ]
  if (nrow(table) == 0L) abort("No method of this study has a ", quoted(measure), " to plot.")
  margin <- qnorm(0.975) * table[[paste0(measure, "_mcse")]]
  margin[is.na(margin)] <- 0
  table[c("low", "high")] <- list(table[[measure]] - margin, table[[measure]] + margin)
  table$scenario <- factor(table$scenario, rev(unique(table$scenario)))
  table$method <- factor(table$method, unique(table$method))
  table$term <- factor(table$term, unique(table$term))
  ideal <- switch(measure, bias = 0, coverage = x$design$level, power = 1 - x$design$level)
  mapping <- plot_aes(
    x = measure, y = "scenario", xmin = "low", xmax = "high", colour = "method", shape = "method",
    group = "place"
  )
  table$place <- -as.integer(table$method)
  ggplot2::ggplot(table, mapping) +
    lapply(ideal, function(at) ggplot2::geom_vline(xintercept = at, colour = plot_grey)) +
    ggplot2::geom_pointrange(position = ggplot2::position_dodge(0.6), size = 0.25) +
    shape_scale(table$method) +
    plot_panels("term", "free_x") +
    ggplot2::labs(
      x = paste0(study_measures[[measure]], ", with 95% Monte Carlo interval"), y = NULL,
      colour = NULL, shape = NULL
    ) +
    plot_theme()
}
