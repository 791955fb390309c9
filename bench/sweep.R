# Times every export and method from R, at three sizes and on awkward designs, to find what is slow
# or grows faster than its data. All data are simulated, with text ids and shuffled rows.
#
#   Rscript bench/sweep.R [design ...]
#
# Prints seconds by call and design, and writes them to build/sweep.csv.
library(auxlong)
source("bench/cohort.R")

with_covariates <- function(data, count) {
  data$more <- matrix(rnorm(max(data$id) * count), ncol = count)[data$id, ]
  data
}

with_long_subject <- function(data, rows) {
  long <- cohort(2, rows, irregular = TRUE)[seq_len(rows), ]
  long$id <- 0L
  long$y <- replace(long$z + rnorm(rows), runif(rows) < 0.2, NA)
  long$y_binary <- as.integer(long$y > 0)
  long$visit <- data$visit[1L]
  rbind(data, long)
}

designs <- list(
  "50" = function() cohort(50, 6),
  "3000" = function() cohort(3000, 6),
  "10000" = function() cohort(10000, 6),
  "100000" = function() cohort(100000, 6),
  covariates = function() with_covariates(cohort(3000, 6), 30),
  visits = function() cohort(3000, 50),
  long = function() with_long_subject(cohort(3000, 6, irregular = TRUE), 5000)
)

# Evaluated in order, so that later calls can use the fits of earlier ones.
calls <- expression(
  missing_summary(slopes, d, ~z),
  mixed <- mixed_fit(slopes, d),
  mixed_fit(binary, d, binomial()),
  mixed_fit(y ~ visit * arm, d, id = "id", time = "t", covariance = "unstructured"),
  test <- amar_test(slopes, d, ~z),
  joint <- joint_fit(slopes, d, ~z),
  joint_fit(intercepts, d, ~z_binary),
  imputed <- mi_auxiliary(slopes, d, ~z),
  gee_fit(binary, d, family = binomial(), correlation = "exchangeable"),
  weighted <- ipw_fit(slopes, d, ~z),
  compared <- compare_methods(slopes, d, ~z),
  tipping_point(imputed, "t"),
  check_fit(joint),
  completed(imputed, 1),
  as_mids(imputed),
  pooled_test(imputed, c("t", "t:arm")),
  lapply(list(mixed, test, joint, imputed, weighted, compared), print),
  lapply(lapply(list(mixed, test, joint, imputed, weighted, compared), summary), print),
  predict(joint, d),
  list(residuals(joint), ranef(joint), confint(joint), tidy(joint)),
  simulate(joint),
  anova(update(joint, association = "correlated"), joint),
  summary(emmeans::emmeans(joint, ~arm)),
  ggplot2::ggplot_build(plot(joint)),
  visit_test(slopes, d[!is.na(d$y), ], follow_up = "end"),
  visit_fit(intercepts, d[!is.na(d$y), ], follow_up = "end"),
  ggplot2::ggplot_build(plot_visits(slopes, d[!is.na(d$y), ], follow_up = "end")),
  simulate_dropout(subjects),
  simulate_visits(subjects),
  visit_bias(visit_process(intercept = -5, mean = 0.5)),
  summary(run_study(simulate_dropout, list(one = list(n = subjects)), methods, replicates = 4))
)

# Seconds, or NA where the package refuses the design.
time_once <- function(call, scope) {
  gc()
  start <- Sys.time()
  run <- function() utils::capture.output(invisible(suppressWarnings(eval(call, scope))))
  ran <- tryCatch(is.character(suppressMessages(run())), auxlong_error = function(refusal) FALSE)
  if (ran) as.double(Sys.time() - start, units = "secs") else NA
}

time_design <- function(name) {
  set.seed(1)
  data <- transform(awkward(designs[[name]]()), end = 1.5)
  more <- if (name == "covariates") quote(t * arm + age + more) else quote(t * arm + age)
  scope <- list2env(list(
    d = data, subjects = length(unique(data$id)),
    slopes = eval(bquote(y ~ .(more) + (t | id))),
    intercepts = eval(bquote(y ~ .(more) + (1 | id))),
    binary = eval(bquote(y_binary ~ .(more) + (1 | id))),
    methods = list(mixed = function(d) mixed_fit(y ~ time + (1 | id), d))
  ))
  vapply(calls, time_once, 0, scope)
}

chosen <- if (length(commandArgs(TRUE))) commandArgs(TRUE) else names(designs)
invisible(time_design("50")) # loads the other packages
seconds <- signif(vapply(chosen, time_design, numeric(length(calls))), 2L)
rownames(seconds) <- substr(sub("^\\w+ <- ", "", vapply(calls, deparse1, "")), 1L, 44L)
print(format(as.data.frame(seconds), scientific = FALSE, drop0trailing = TRUE), width = 200L)
dir.create("build", showWarnings = FALSE)
write.csv(seconds, "build/sweep.csv")
