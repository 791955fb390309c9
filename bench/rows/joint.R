# Joint models with correlated subject effects. galamm, the only peer for a Gaussian with a binary
# response, is not packaged by Debian or conda-forge; lme4's linear model of the outcome alone is
# the yardstick that stands in for it.

#' Outcome and auxiliary in one column `value`, as the peers want them
#' @param d Data frame from `cohort()`.
#' @param auxiliary String: the auxiliary's column.
stacked <- function(d, auxiliary) {
  long <- rbind(
    cbind(d, response = "outcome", value = d$y), cbind(d, response = "z", value = d[[auxiliary]])
  )
  long$response <- factor(long$response)
  long[!is.na(long$value), ]
}

#' A peer's coefficients of the outcome, from a model of the stacked responses
#' @param estimates Named numeric vector.
outcome_part <- function(estimates) estimates[startsWith(names(estimates), "responseoutcome")]

mixed_type_row <- function(name, title, formula, data, galamm_target, lme4_target) {
  auxiliary <- formula
  auxiliary[[2L]] <- quote(z_binary)
  long <- eval(bquote(
    value ~ 0 + response / (.(formula[[3L]][[2L]])) + (0 + response | id)
  ))
  bench_row(name, title, data,
    fit = function(d) joint_fit(formula, d, auxiliary = auxiliary, association = "correlated"),
    peers = list(
      # Laplace's approximation is not expected to agree closely.
      galamm = peer("galamm", function(d) {
        galamm::galamm(long,
          data = d, family = c(gaussian, binomial), family_mapping = as.integer(d$response)
        )
      }, function(fit) outcome_part(nlme::fixef(fit)), galamm_target,
      tolerance = 0.5, prepare = function(d) stacked(d, "z_binary")
      ),
      lme4 = peer("lme4", function(d) lme4::lmer(formula, d), NULL, lme4_target)
    )
  )
}

mixed_type_row("joint-binary-small", "Gaussian + binary, correlated intercepts, 500 x 2",
  y ~ t + (1 | id), function() cohort(500, 2),
  galamm_target = 100, lme4_target = 4
)
mixed_type_row("joint-binary-large", "Gaussian + binary, correlated intercepts, 3000 x 8",
  y ~ t * arm + age + (1 | id), function() cohort(3000, 8, irregular = TRUE),
  galamm_target = 500, lme4_target = 2
)

bench_row("joint-gaussian", "Two Gaussians, intercepts and slopes, 3000 x 8",
  data = function() cohort(3000, 8, irregular = TRUE),
  fit = function(d) {
    joint_fit(y ~ t * arm + age + (t | id), d,
      auxiliary = z ~ t * arm + age + (t | id), association = "correlated"
    )
  },
  peers = list(glmmTMB = peer("glmmTMB", function(d) {
    glmmTMB::glmmTMB(value ~ 0 + response / (t * arm + age) + (0 + response + response:t | id), d,
      dispformula = ~ 0 + response
    )
  }, function(fit) outcome_part(glmmTMB::fixef(fit)$cond),
  target = 200, prepare = function(d) stacked(d, "z")
  ))
)

# `latent` is a function of the cohort: what an ordinal auxiliary cuts into three.
two_discrete_row <- function(name, title, latent) {
  bench_row(name, paste("Default joint, a binary and", title, "auxiliary, slopes, 1000 x 6"),
    data = function() {
      d <- cohort(1000, 6)
      d$z_ordinal <- ordered(findInterval(latent(d), c(-1, 1)))
      d
    },
    fit = function(d) joint_fit(y ~ t * arm + age + (t | id), d, ~ z_binary + z_ordinal),
    peers = list()
  )
}

two_discrete_row("joint-discrete", "an ordinal", function(d) {
  0.5 * d$z + 0.7 * (rnorm(1000)[d$id] + rnorm(1000)[d$id] * d$t) + rlogis(6000)
})
two_discrete_row("joint-steady", "a steady ordinal", function(d) {
  d$z + rnorm(1000)[d$id] * (1 + d$t)
})

bench_row("joint-many", "Default joint, four incomplete Gaussian auxiliaries, slopes, 500 x 6",
  data = function() {
    d <- cohort(500, 6)
    auxiliary <- function(name) {
      values <- d$z + rnorm(500)[d$id] + rnorm(500)[d$id] * d$t + rnorm(3000)
      replace(values, runif(3000) < 0.1, NA)
    }
    cbind(d, sapply(c("a", "b", "c", "e"), auxiliary))
  },
  fit = function(d) joint_fit(y ~ t + (t | id), d, ~ a + b + c + e),
  peers = list()
)
