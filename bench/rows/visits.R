# Informative visits, on the design of McCulloch, Neuhaus and Olin. No peer does these.

local({
  formula <- y ~ time * group + (time | id)
  paper <- function() simulate_visits(3000, random_cov = matrix(c(1, 0.5, 0.5, 1), 2))
  bench_row("visits-simulate", "Simulating a million subjects x 25 possible visits", list,
    fit = function(d) simulate_visits(1e6), peers = list()
  )
  bench_row("visits-test", "The test of the visits, 3000 subjects", paper,
    fit = function(d) visit_test(formula, d), peers = list()
  )
  bench_row("visits-fit", "The joint model of outcome and visits, 3000 subjects", paper,
    fit = function(d) visit_fit(formula, d, times = seq(0, 1, length.out = 25)), peers = list()
  )
})
