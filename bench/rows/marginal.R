# Two Gaussian responses with a free covariance over variables and visits, by maximum likelihood.

unstructured_row <- function(name, title, terms, data, target) {
  formula <- eval(bquote(y ~ .(terms)))
  auxiliary <- eval(bquote(z ~ .(terms)))
  long <- eval(bquote(value ~ 0 + response / (.(terms)) + us(cell | id)))
  bench_row(name, title, data,
    fit = function(d) {
      joint_fit(formula, d, auxiliary, association = "unstructured", id = "id", time = "t")
    },
    peers = list(mmrm = peer("mmrm",
      function(d) mmrm::mmrm(long, d, reml = FALSE), function(fit) outcome_part(coef(fit)), target,
      prepare = function(d) {
        transform(stacked(d, "z"), id = factor(id), cell = interaction(visit, response))
      }
    ))
  )
}

unstructured_row("unstructured-small", "Two Gaussians, unstructured, 500 x 2",
  quote(t), function() cohort(500, 2),
  target = 20
)
unstructured_row("unstructured-large", "Two Gaussians, unstructured, 1000 x 6",
  quote(t * arm + age), function() cohort(1000, 6),
  target = 50
)
