# Figures 2 to 4 of McCulloch, Neuhaus and Olin (2016), with visit_fit() added.
#   Rscript validation/mcculloch.R [replicates] [workers] [figure ...]
# The rows of the figures that are run replace those in the file.
usual_replicates <- 500L
source("validation/designs/study.R")
figures <- if (length(study_arguments) > 2L) study_arguments[-(1:2)] else 2:4

linear <- y ~ time * group + (time | id)
quadratic <- y ~ time * group + I(time^2) + (time | id)
gaussian_design <- list(times = seq(0, 1, length.out = 25), beta = 0:3, family = gaussian())

specifications <- list(
  `2` = list(
    design = gaussian_design, model = quadratic, strengths = c(0, 0.25, 0.5, 0.75),
    process = function(x) visit_process(intercept = -5, mean = x)
  ),
  `3` = list(
    design = gaussian_design, model = linear, strengths = c(0, 0.5, 1),
    process = function(x) visit_process(intercept = -5, effects = c(x, x))
  ),
  `4` = list(
    design = list(times = 0:9 / 9, beta = c(-1, 0.5, 1, 0.5), family = binomial()),
    model = quadratic, strengths = c(0, 0.25, 0.5, 0.75),
    process = function(x) visit_process(intercept = -1, mean = x)
  )
)

# The closed form's bias in the subject-specific coefficients: eq. 7 under the identity link.
theory <- function(spec, design, strength) {
  design$family <- gaussian()
  spurious <- identical(spec$model, quadratic)
  arguments <- list(spec$process(strength), spurious = spurious, strength = 1)
  table <- do.call(visit_bias, c(arguments, design))
  data.frame(term = table$term, truth = table$truth, theory = table$closed_form - table$truth)
}

run_figure <- function(figure) {
  spec <- specifications[[as.character(figure)]]
  design <- c(spec$design, list(random_cov = matrix(c(1, 0.5, 0.5, 1), 2)))
  lines <- lapply(spec$strengths, function(x) cbind(strength = x, theory(spec, design, x)))
  model <- spec$model
  family <- design$family
  times <- design$times
  scenarios <- lapply(spec$strengths, function(x) c(list(process = spec$process(x)), design))
  study <- function(methods) {
    named_study(paste("figure", figure, names(methods)[1]), simulate_visits,
      setNames(scenarios, spec$strengths), methods, setNames(lines[[1]]$truth, lines[[1]]$term),
      seed = figure, common_numbers = TRUE
    )
  }
  usual <- list(
    "mixed model" = function(d) mixed_fit(model, d, family = family, reml = FALSE),
    "independence GEE" = function(d) {
      gee_fit(model, d, family = family, correlation = "independence")
    }
  )
  joint <- list(visit_fit = function(d) {
    visit_fit(model, d, times = times, visits = ~ time * group, family = family)
  })
  results <- rbind(study(usual), study(joint))
  results$strength <- as.numeric(as.character(results$scenario))
  results <- merge(results, do.call(rbind, lines)[c("strength", "term", "theory")], sort = FALSE)
  cbind(figure = figure, results)
}

results <- do.call(rbind, lapply(figures, run_figure))
earlier <- read.csv("inst/extdata/mcculloch-figures.csv")
results <- rbind(earlier[!earlier$figure %in% figures, ], results)
publish(results[order(results$figure, results$strength), ], "mcculloch-figures.csv", c(
  "figure", "strength", "method", "term", "theory", "bias", "coverage", "failures"
))
