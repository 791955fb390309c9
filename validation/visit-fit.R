# visit_fit() on the paper's design, and under wrong visit models, on simulated data.
#   Rscript validation/visit-fit.R [paper|wrong] [replicates] [workers]

words <- grep("^[[:alpha:]]", commandArgs(trailingOnly = TRUE), value = TRUE)
part <- match.arg(c(words, "paper")[1L], c("paper", "wrong"))
usual_replicates <- c(paper = 500L, wrong = 100L)[[part]]
source("validation/designs/study.R")

model <- y ~ time * group + (time | id)
times <- seq(0, 1, length.out = 25)
covariance <- matrix(c(1, 0.5, 0.5, 1), 2)

by_process <- function(n, ...) {
  function() simulate_visits(n, visit_process(...), random_cov = covariance)
}

# Visits whose probability is a function of all possible visits' data.
by_rule <- function(n, chance) {
  function() {
    all <- simulate_visits(n, random_cov = covariance, keep = "all", effects = TRUE)
    all[runif(nrow(all)) < with(all, eval(chance)), ]
  }
}

designs <- list(
  paper = list("delta 0.5" = by_process(3000, mean = 0.5)),
  wrong = list(
    "not informative, with a frailty" = by_process(600, intercept = -2.5, frailty = 0.7),
    "effects (right for the joint model)" = by_process(600, intercept = -3, effects = c(0.5, 0.5)),
    "last outcome seen (right for weighting)" = by_process(600, intercept = -3, last_seen = 0.3),
    "unseen lagged outcome" = by_process(600, intercept = -3.5, lagged = 0.4),
    "the outcome itself" = by_rule(600, quote(plogis(-3.5 + 0.4 * y))),
    "threshold on the deviation" = by_rule(600, quote(ifelse(b0 + b1 * time > 1, 0.25, 0.05))),
    "seasons left out of the visit model" = by_rule(
      600, quote(plogis(-3 + sin(2 * pi * time) + 0.5 * (b0 + b1 * time)))
    )
  )
)[[part]]

methods <- list(
  "mixed model" = function(d) mixed_fit(model, d, reml = FALSE),
  "independence GEE" = function(d) gee_fit(model, d, correlation = "independence"),
  joint = function(d) visit_fit(model, d, times = times),
  weighting = function(d) visit_fit(model, d, times = times, method = "weighting")
)

table <- named_study(
  part, function(design) designs[[design]](),
  scenarios = sapply(names(designs), function(name) list(design = name), simplify = FALSE),
  methods = methods, truth = c("(Intercept)" = 0, time = 1, group = 2, "time:group" = 3),
  seed = 22
)
measures <- c("bias", "bias_mcse", "sd", "mean_se", "coverage")
table <- table[c("scenario", "method", "term", measures, "replicates", "failures")]
table[measures] <- round(table[measures], 4)
print(table, digits = 3, row.names = FALSE)
save_result(table, paste0("visit-fit-", part, ".csv"), study_replicates == usual_replicates)
