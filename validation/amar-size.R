# The size of amar_test(): how often it rejects at the 5% level when the data are missing at random.
# Rscript validation/amar-size.R [replicates] [patterns of the settings' names]

source("validation/designs/results.R")
source("validation/designs/mar.R")

#' A setting: a function that simulates one study and tests it
#' @param ... Passed to `simulate_mar()`.
#' @param change Function that alters the simulated data.
#' @param auxiliary,family Passed to `amar_test()`.
setting <- function(..., change = identity, auxiliary = ~z, family = NULL) {
  function() {
    amar_test(y ~ time * arm + (1 | id), change(simulate_mar(...)), auxiliary, family)
  }
}

#' A change that hides `z` at random
#' @param seen,missed Numbers: the chance of that where the outcome is seen, and where it is not.
hide <- function(seen, missed) {
  function(data) {
    data$z[runif(nrow(data)) < ifelse(is.na(data$y), missed, seen)] <- NA
    data
  }
}

paper <- function(auxiliary, intercept) {
  function() {
    data <- simulate_dropout(500, auxiliary, alpha = c(intercept, 0, 0, 0.3, 0))
    amar_test(y ~ time + (1 | id), data, ~z)
  }
}

older <- function(lag, intercept) function(y) intercept + 0.6 * y[, max(ncol(y) + 1L - lag, 1L)]

often <- function(y) -1.3 + 0.4 * last_seen(y) + 0.7 * is.na(y[, ncol(y)])

# The subjects of one site never miss a visit, so its coefficient is infinite.
faithful_site <- function() {
  data <- simulate_mar(visits = 2, risk = often)
  stayers <- setdiff(data$id, data$id[is.na(data$y)])
  data$site <- data$id %in% sample(stayers, 15L)
  amar_test(y ~ time + site + (1 | id), data, ~z)
}

settings <- list(
  "paper, continuous auxiliary" = paper("continuous", 1),
  "paper, binary auxiliary" = paper("binary", 0.2),
  "six visits, last outcome" = setting(),
  "six visits, first outcome" = setting(risk = function(y) -2.3 + 0.6 * y[, 1L]),
  "six visits, second last outcome" = setting(risk = older(2L, -2.3)),
  "twelve visits, third last outcome" = setting(visits = 12, risk = older(3L, -3)),
  "binary outcome" = setting(code = function(y) 1 * (y > 0), family = binomial()),
  "count outcome" = setting(
    code = function(y) replace(y, TRUE, rpois(length(y), exp(0.4 * y))), family = poisson()
  ),
  "ordinal outcome" = setting(
    code = function(y) replace(y, TRUE, findInterval(y, -1:1)), family = "ordinal"
  ),
  "gaps" = setting(risk = often, gaps = TRUE),
  "gaps and dropout" = setting(gaps = TRUE, dropout = 0.06),
  "gaps, some subjects prone to them" = setting(risk = often, gaps = TRUE, frailty = 1),
  "irregular times" = setting(irregular = TRUE),
  "irregular times, gaps, mean outcome" = setting(
    risk = function(y) -1.3 + 0.5 * rowMeans(y, na.rm = TRUE), gaps = TRUE, irregular = TRUE
  ),
  "incomplete auxiliary" = setting(change = hide(0.1, 0.3)),
  "incomplete auxiliary, gaps" = setting(risk = often, gaps = TRUE, change = hide(0.1, 0.3)),
  "auxiliary never seen at a miss" = setting(change = hide(0, 1)),
  "three auxiliaries" = setting(auxiliary = ~ z + grade + kind),
  "about ten dropouts" = setting(visits = 2, risk = function(y) -4 + 0.4 * y[, 1L]),
  "about 25 dropouts, six visits" = setting(risk = function(y) -4.7 + 0.4 * last_seen(y)),
  "separation" = faithful_site,
  "a step in the first outcome" = setting(
    visits = 2, risk = function(y) -2.5 + 3 * (y[, 1L] > 0.5),
    change = function(data) transform(data, z = exp(0.7 * z))
  )
)

#' The table's row for one setting: the mean number of events, and percentages
#' @param name String.
#' @param replicates Integer.
run_setting <- function(name, replicates) {
  runs <- replicate(replicates, {
    test <- tryCatch(suppressWarnings(settings[[name]]()), auxlong_error = function(failure) NULL)
    if (is.null(test)) {
      rep(NA, 5L)
    } else {
      c(
        test$counts[["events"]] / 100, test$penalised, test$tests$p.value[c(1L, 4L)] < 0.05,
        test$verdict == "tied"
      )
    }
  })
  rates <- round(100 * rowMeans(runs, na.rm = TRUE), 1L)
  names(rates) <- c("events", "penalised", "linear", "splined", "verdict")
  data.frame(setting = name, as.list(rates), failures = sum(is.na(runs[1L, ])))
}

run_designs(names(settings), run_setting, 2000L, "amar-size.csv")
