# Generalised estimating equations.

bench_row("gee-logistic", "Logistic GEE, exchangeable, 100,000 x 10",
  function() cohort(1e5, 10, irregular = TRUE),
  fit = function(d) {
    gee_fit(
      y_binary ~ t * arm + age, d, family = binomial(), id = "id", correlation = "exchangeable"
    )
  },
  peers = list(geepack = peer("geepack",
    function(d) {
      geepack::geeglm(y_binary ~ t * arm + age, binomial(), d, id = d$id, corstr = "exchangeable")
    },
    coef,
    target = 30, prepare = function(d) d[!is.na(d$y_binary), ]
  ))
)
