visit_formula <- y ~ time + (time | id)
visit_grid <- 0:11 / 11

#' A simulated cohort seen at some of `visit_grid`, with an intercept of 0 and a slope of 1
#' @param n,seed Integers.
#' @param ...,intercept As for `visit_process()`.
#' @param family,formula,random_cov As for `simulate_visits()`.
visit_cohort <- function(n, seed, ..., intercept = -1.5, family = gaussian(),
                         formula = visit_formula, random_cov = diag(2) + 0.5) {
  withr::with_seed(seed, simulate_visits(n, visit_process(intercept = intercept, ...),
    times = visit_grid, formula = formula, beta = c(0, 1), random_cov = random_cov, family = family
  ))
}
