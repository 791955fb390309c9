# The size and power of visit_test(), on simulated data.
# Rscript validation/visit-test.R [replicates]

source("validation/designs/results.R")
replicates <- as.integer(c(commandArgs(TRUE), 2000)[1])
model <- y ~ time * group + (time | id)

paper <- function(process, covariance = 0.5, n = 3000, ...) {
  simulate_visits(n, process, random_cov = matrix(c(1, covariance, covariance, 1), 2), ...)
}

# Each gives the arguments of visit_test().
designs <- list(
  "paper, delta 0.25, sigma01 0.5" = function() list(model, paper(visit_process(mean = 0.25))),
  "paper, delta 0.25, sigma01 0" = function() list(model, paper(visit_process(mean = 0.25), 0)),
  "null: never came, not listed" = function() list(model, paper(visit_process())),
  "null: never came, listed, on a grid" = function() {
    data <- paper(visit_process(intercept = -3.5), n = 600)
    list(model, data, subjects = attr(data, "subjects"), times = seq(0, 1, length.out = 25))
  },
  "null: covariates drive visits" = function() {
    # Age also raises the outcome, and is in the visit model alone.
    data <- paper(
      visit_process(intercept = -3.5, covariates = ~ 0.6 * age + group + time * group),
      n = 400, formula = y ~ time * group + age + (time | id), beta = c(0:2, 1, 3),
      covariates = data.frame(group = 0:1, age = rnorm(400))
    )
    list(model, data, visits = ~ time * group + age)
  },
  "null: unequal follow-up" = function() {
    data <- paper(visit_process(intercept = -2), n = 400)
    data$end <- runif(400, 0.2, 1)[data$id]
    list(model, data[data$time <= data$end, ], follow_up = "end")
  },
  "null: frailty" = function() {
    list(model, paper(visit_process(intercept = -3, frailty = 1), n = 400))
  },
  "null: frailty, binary outcome" = function() {
    formula <- y ~ time * group + (1 | id)
    data <- simulate_visits(400, visit_process(intercept = -2, frailty = 0.7),
      formula = formula, beta = c(-1, 0.5, 1, 0.5), random_cov = 1, family = binomial()
    )
    list(formula, data, family = binomial())
  }
)

study <- run_study(
  function(design) designs[[design]](),
  scenarios = sapply(names(designs), function(name) list(design = name), simplify = FALSE),
  methods = list(visit_test = function(arguments) do.call(visit_test, arguments)),
  replicates = replicates, seed = 5
)
table <- summary(study)[c("scenario", "power", "power_mcse", "failures")]
print(table, digits = 3, row.names = FALSE)
save_result(table, "visit-test.csv")
