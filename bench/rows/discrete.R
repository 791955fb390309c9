# Logistic and ordinal mixed models, with 11 quadrature nodes per dimension.

discrete_cohort <- function() cohort(3000, 8, irregular = TRUE)

local({
  formula <- y_binary ~ t * arm + age + (1 | id)
  bench_row("logistic-intercept", "Logistic, intercept, 11 nodes, 3000 x 8", discrete_cohort,
    fit = function(d) mixed_fit(formula, d, family = binomial(), nodes = 11),
    peers = list(
      glmm = glmm_peer(formula, "binomial", 11L, target = 8),
      lme4 = peer("lme4", function(d) lme4::glmer(formula, d, binomial, nAGQ = 11), lme4::fixef)
    )
  )
})

local({
  formula <- y_binary ~ t * arm + age + (1 + t | id)
  bench_row("logistic-slopes", "Logistic, slopes, 11 x 11 nodes, 3000 x 8", discrete_cohort,
    fit = function(d) mixed_fit(formula, d, family = binomial(), nodes = 11),
    peers = list(
      glmm = glmm_peer(formula, "binomial", 11L, target = 15),
      GLMMadaptive = peer("GLMMadaptive", function(d) {
        GLMMadaptive::mixed_model(lme4::nobars(formula), ~ t | id, d, binomial(), nAGQ = 11)
      }, nlme::fixef, tolerance = 0.1)
    )
  )
})

local({
  formula <- y_ordinal ~ t * arm + age + (1 | id)
  slopes <- c("t", "arm", "age", "t:arm")
  bench_row("ordinal-intercept", "Ordinal, intercept, 11 nodes, 3000 x 8", discrete_cohort,
    fit = function(d) mixed_fit(formula, d, family = "ordinal", nodes = 11),
    answer = function(fit) coef(fit)[slopes], scale = function(fit) sqrt(diag(vcov(fit)))[slopes],
    peers = list(ordinal = peer("ordinal",
      function(d) do.call(ordinal::clmm, list(formula, data = d, nAGQ = 11)),
      function(fit) coef(fit)[slopes],
      target = 2000, prepare = function(d) transform(d, id = factor(id))
    ))
  )
})
