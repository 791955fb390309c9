set.seed(1)
cohort <- mixed_cohort(60, missing = 0.3)
auxiliaries <- c(
  gauss = "gaussian", binary = "logit", event = "probit", count = "poisson", grade = "ordinal",
  kind = "multinomial"
)

for (name in names(auxiliaries)) {
  test_that(paste("a", auxiliaries[[name]], "auxiliary has the brute-force likelihood"), {
    families <- c(y = "gaussian", auxiliaries[name])
    expect_brute_force(cohort, families, "full")
    expect_brute_force(cohort, families, "correlated", directions = 0L)
    expect_brute_force(cohort, families, "shared", directions = 0L)
  })
}

for (name in c("binary", "event", "count", "grade")) {
  test_that(paste("a", auxiliaries[[name]], "outcome has the brute-force likelihood"), {
    d <- with_gaps(cohort, name, if (name == "count") 0.05 else 0.2)
    families <- c(auxiliaries[name], gauss = "gaussian")
    expect_brute_force(d, families, "full")
    expect_brute_force(d, families, "correlated", directions = 0L)
    expect_brute_force(d, families, "shared", directions = 0L)
  })
}

test_that("two discrete responses have the brute-force likelihood", {
  d <- with_gaps(cohort, "grade", 0.2)
  expect_brute_force(d, c(grade = "ordinal", kind = "multinomial"), "full")
})

test_that("several incomplete auxiliaries have the brute-force likelihood", {
  d <- with_gaps(with_gaps(cohort, "binary", 0.15), "gauss", 0.15)
  families <- c(y = "gaussian", gauss = "gaussian", binary = "logit")
  expect_brute_force(d, families, "full", directions = 0L, step = 0.6)
  expect_brute_force(d, c(families, kind = "multinomial"), "shared", step = 0.2)
})

test_that("twenty missing values of one subject are summed over", {
  long <- transform(mixed_cohort(1, seq(0, 2, length.out = 24)), id = 0)
  long$binary[3:22] <- NA
  expect_brute_force(rbind(cohort, long), c(y = "gaussian", binary = "logit"), "full", step = 0.2)
})

test_that("random slopes have the brute-force likelihood", {
  d <- mixed_cohort(50, 0:3 / 3, slopes = 1, missing = 0.2)
  families <- c(y = "gaussian", grade = "ordinal")
  expect_brute_force(d, families, "shared", "time", "time", step = 0.3)
  expect_brute_force(d, families, "full", "time", directions = 0L, step = 0.45)
})

test_that("an auxiliary seen once has the brute-force likelihood", {
  d <- cohort
  d$binary[d$time != d$id %% 3] <- NA
  expect_brute_force(d, c(y = "gaussian", binary = "logit"), "full", auxiliary_random = NULL)
})

test_that("standard errors are those of the brute-force likelihood's Hessian", {
  d <- cohort[cohort$id <= 25 & cohort$time < 2, ]
  families <- c(y = "gaussian", binary = "logit")
  fit <- expect_brute_force(d, families, "shared", directions = 0L)
  hessian <- optimHess(coef(fit, "all"), brute_loglik, d = d, families = families)
  expect_equal(vcov(fit, effects = "all"), solve(-hessian), tolerance = 5e-3)
})
