# Figures 2 to 4 of McCulloch, Neuhaus and Olin (2016), with visit_fit() added.
# Rscript validation/mcculloch.R [figures] [replicates] [replicates of visit_fit] [workers]
# The defaults are 234, 500, the same, and 1. The rows of the figures run replace those in the file.
# With a folder in AUXLONG_CHECKPOINTS, a later run resumes an earlier one or adds replicates.

library(auxlong)
argument <- function(at, default) {
  if (length(commandArgs(TRUE)) < at) default else as.integer(commandArgs(TRUE)[at])
}
checkpoints <- Sys.getenv("AUXLONG_CHECKPOINTS")
figures <- as.integer(strsplit(as.character(argument(1, 234)), "")[[1]])
replicates <- argument(2, 500)
joint_replicates <- argument(3, replicates)
if (argument(4, 1) > 1) future::plan(future::multisession, workers = argument(4, 1))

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

run_figure <- function(figure, covariance = 0.5) {
  spec <- specifications[[as.character(figure)]]
  design <- c(spec$design, list(random_cov = matrix(c(1, covariance, covariance, 1), 2)))
  lines <- lapply(spec$strengths, function(x) cbind(strength = x, theory(spec, design, x)))
  model <- spec$model
  family <- design$family
  times <- design$times
  scenarios <- lapply(spec$strengths, function(x) c(list(process = spec$process(x)), design))
  study <- function(methods, replicates) {
    seconds <- system.time(study <- run_study(simulate_visits,
      scenarios = setNames(scenarios, spec$strengths), methods = methods,
      truth = setNames(lines[[1]]$truth, lines[[1]]$term), replicates = replicates, seed = figure,
      common_numbers = TRUE,
      checkpoint = if (nzchar(checkpoints)) file.path(checkpoints, figure, names(methods)[1])
    ))
    message("Figure ", figure, ", ", toString(names(methods)), ": ", round(seconds[[3]]), " s")
    print(table(substr(study$conditions$message, 1, 70)))
    summary(study)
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
  results <- study(usual, replicates)
  if (joint_replicates > 0) results <- rbind(results, study(joint, joint_replicates))
  results$strength <- as.numeric(as.character(results$scenario))
  results <- merge(results, do.call(rbind, lines)[c("strength", "term", "theory")], sort = FALSE)
  cbind(figure = figure, setting = paste("sigma01 =", covariance), results)
}

results <- do.call(rbind, lapply(figures, run_figure))
numbers <- vapply(results, is.double, NA)
results[numbers] <- round(results[numbers], 4)
shown <- c("figure", "strength", "method", "term", "theory", "bias", "coverage", "failures")
print(results[shown], digits = 3, row.names = FALSE)

file <- "inst/extdata/mcculloch-figures.csv"
if (file.exists(file)) {
  earlier <- read.csv(file)
  results <- rbind(earlier[!earlier$figure %in% figures, ], results)
}
write.csv(results[order(results$figure, results$strength), ], file, row.names = FALSE)
