# Linear mixed models, by REML.

linear_row <- function(name, title, formula, data, lme4_target = NA, glmm_target = NA) {
  bench_row(name, title, data,
    fit = function(d) mixed_fit(formula, d),
    peers = list(
      glmm = glmm_peer(formula, target = glmm_target),
      lme4 = peer("lme4", function(d) lme4::lmer(formula, d), lme4::fixef, lme4_target)
    )
  )
}

linear_row("linear-intercept", "Linear mixed, intercept, 500 x 2",
  y ~ t + (1 | id), function() cohort(500, 2),
  lme4_target = 10
)
linear_row("linear-slopes", "Linear mixed, slopes, 3000 x 8",
  y ~ t * arm + age + (1 + t | id), function() cohort(3000, 8, irregular = TRUE),
  glmm_target = 3
)
linear_row("linear-large", "Linear mixed, slopes, 100,000 x 10",
  y ~ t * arm + age + (1 + t | id), function() cohort(1e5, 10, irregular = TRUE),
  glmm_target = 3
)
