# Multiple imputation: 50 imputations, fitted and pooled. The two sides draw other random numbers,
# so they agree only to Monte Carlo error, about a tenth of a standard error.

#' The cohort with one row per subject, as mice takes it
#' @param d Data frame from `cohort()`.
#' @param covariates Character vector.
wide_cohort <- function(d, covariates) {
  wide <- function(name) matrix(d[[name]], ncol = nlevels(d$visit), byrow = TRUE)
  baseline <- d[d$visit == 1, covariates, drop = FALSE]
  list(long = d, wide = data.frame(baseline, z = wide("z"), y = wide("y")))
}

#' mice's Bayesian linear regressions: one monotone pass, or else chained equations
#' @param wide Data frame.
#' @param iterations Integer, or `NULL` for the monotone pass.
mice_imputations <- function(wide, iterations = NULL) {
  predictors <- mice::make.predictorMatrix(wide)
  if (is.null(iterations)) predictors[upper.tri(predictors)] <- 0
  mice::mice(wide,
    m = 50, method = "norm", predictorMatrix = predictors, maxit = max(iterations, 1),
    printFlag = FALSE
  )
}

#' The completed outcomes of one of mice's imputations, in the cohort's long order
#' @param imputations A `mids` object.
#' @param k Integer.
long_outcome <- function(imputations, k) {
  wide <- mice::complete(imputations, k)
  c(t(wide[startsWith(names(wide), "y.")]))
}

monotone_row <- function(name, title, formula, data, covariates) {
  by_mice <- function(d) {
    imputations <- mice_imputations(d$wide)
    fits <- lapply(1:50, function(k) {
      lme4::lmer(formula, replace(d$long, "y", list(long_outcome(imputations, k))))
    })
    estimates <- sapply(fits, lme4::fixef)
    variances <- sapply(fits, function(fit) diag(as.matrix(vcov(fit))))
    Map(mice::pool.scalar, asplit(estimates, 1L), asplit(variances, 1L))
  }
  bench_row(name, title, data,
    fit = function(d) mi_auxiliary(formula, d, auxiliary = ~z, time = "t", m = 50),
    peers = list(mice = peer(c("mice", "lme4"), by_mice,
      function(pooled) sapply(pooled, `[[`, "qbar"),
      target = 100, tolerance = 0.4, prepare = function(d) wide_cohort(d, covariates)
    ))
  )
}

monotone_row("impute-intercept", "50 imputations, fitted and pooled, 500 x 2",
  y ~ t + (1 | id), function() cohort(500, 2), character()
)
monotone_row("impute-slopes", "50 imputations, fitted and pooled, slopes, 1000 x 6",
  y ~ t * arm + age + (1 + t | id), function() cohort(1000, 6), c("arm", "age")
)

# auxlong's time includes its 50 analyses; mice's is for imputing alone.
bench_row("impute-chained", "Chained equations, 50 imputations of 10 rounds, 1000 x 6",
  function() {
    d <- cohort(1000, 6)
    transform(d, y = replace(y, runif(6000) < 0.05, NA), z = replace(z, runif(6000) < 0.1, NA))
  },
  fit = function(d) {
    mi_auxiliary(y ~ t * arm + age + (1 | id), d, ~z, time = "t", m = 50, iterations = 10)
  },
  answer = function(fit) mean(sapply(1:50, function(k) completed(fit, k)$y)),
  scale = function(fit) sqrt(vcov(fit)[1L, 1L]),
  peers = list(mice = peer("mice", function(d) mice_imputations(d$wide, 10L),
    function(imputations) mean(sapply(1:50, long_outcome, imputations = imputations)),
    target = 50, tolerance = 0.2, prepare = function(d) wide_cohort(d, c("arm", "age"))
  ))
)
