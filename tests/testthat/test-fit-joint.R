set.seed(3)
cohort <- mixed_cohort(150, 0:3, slopes = 0.3, missing = 0.3)
slopes <- y ~ time * arm + (time | id)
intercepts <- y ~ time + (1 | id)

# The default model of the first auxiliary, without fitting it.
default_model <- function(formula, d, auxiliary, ..., association = "full") {
  panel <- suppressWarnings(new_panel(formula, d, auxiliary, ...))
  model_responses(panel, association)[[2L]]
}

expect_same_fit <- function(a, b) {
  testthat::expect_equal(c(logLik(a)), c(logLik(b)), tolerance = 1e-8)
  columns <- c("estimate", "std.error")
  testthat::expect_equal(tidy(a)[columns], tidy(b)[columns], tolerance = 1e-5)
}

test_that("two Gaussian responses equal nlme on the stacked data", {
  d <- cohort[cohort$id <= 60, ]
  stacked <- na.omit(rbind(
    data.frame(d[c("id", "time")], k = 1L, value = d$y),
    data.frame(d[c("id", "time")], k = 2L, value = d$gauss)
  ))
  stacked$which <- factor(stacked$k)
  for (reml in c(FALSE, TRUE)) {
    peer <- nlme::lme(value ~ 0 + which + which:time, stacked, ~ 0 + which | id,
      nlme::corSymm(form = ~ k | id / time), nlme::varIdent(form = ~ 1 | which),
      method = if (reml) "REML" else "ML"
    )
    fit <- joint_fit(intercepts, d, gauss ~ time + (1 | id), reml = reml)
    expect_equal(c(logLik(fit)), c(logLik(peer)), tolerance = 1e-7)
    expect_equal(unname(coef(fit)), unname(fixef(peer)[c(1L, 3L)]), tolerance = 1e-4)
  }
})

test_that("the default auxiliary has a mean for each visit, in interactions too", {
  formula <- y ~ sqrt(time) * arm + age + offset(age / 50) + (time | id)
  written <- gauss ~ factor(time) * arm + age + (time | id)
  fit <- joint_fit(formula, cohort, ~gauss)
  expect_same_fit(fit, joint_fit(formula, cohort, written))
  expect_output(print(fit), "gauss ~ factor\\(time\\) \\+ arm \\+ age \\+ factor\\(time\\):arm")
  # The formula's own clock need not be `time`.
  days <- transform(cohort, day = 30 * time)
  expect_same_fit(joint_fit(formula, days, ~gauss, time = "day"), fit)
})

test_that("irregular times get a spline, and never visit levels", {
  d <- transform(cohort, time = time + runif(length(time), 0, 0.9))
  auxiliary <- default_model(slopes, d, ~gauss)
  expect_identical(ncol(auxiliary$x), 10L)
  expect_true(spans(auxiliary$x, new_panel(slopes, d)$outcome$x))
  two_clocks <- transform(d, weight = rnorm(length(time)))
  expect_error(joint_fit(y ~ time + weight + (1 | id), two_clocks, ~gauss), "`time` is needed")
})

test_that("with nothing missing, a curved auxiliary leaves the outcome's estimates alone", {
  d <- transform(mixed_cohort(100, 0:3), gauss = gauss + time^2)
  expect_equal(coef(joint_fit(intercepts, d, ~gauss)), coef(lm(y ~ time, d)), tolerance = 1e-6)
})

test_that("an auxiliary gets the random terms that its design identifies", {
  for (name in c("gauss", "binary", "grade")) {
    sparse <- cohort
    sparse[[name]][sparse$time %in% 1:2] <- NA
    auxiliary <- default_model(slopes, sparse, reformulate(name))
    expect_identical(colnames(auxiliary$z), "(Intercept)")
    expect_match(auxiliary$notes, "no random term in `time`")
    expect_identical(ncol(default_model(slopes, cohort, reformulate(name))$z), 2L)
    written <- reformulate(c("time", "(time | id)"), name)
    expect_error(joint_fit(slopes, sparse, written), "not identified", class = "auxlong_error")
  }
})

test_that("an auxiliary measured at other times has no visit-level association", {
  between <- transform(cohort, time = time + 0.5, y = NA)
  d <- rbind(transform(cohort, gauss = NA), between)
  fit <- joint_fit(slopes, d, ~gauss)
  expect_same_fit(fit, joint_fit(slopes, d, ~gauss, association = "correlated"))
  expect_match(fit$notes, "no visit-level association")
})

test_that("one value per subject gives one fit, whether or not it is repeated", {
  for (name in c("gauss", "binary")) {
    once <- repeated <- cohort
    once[[name]][once$time > 0] <- NA
    repeated[[name]] <- cohort[[name]][cohort$time == 0][cohort$id]
    fit <- joint_fit(slopes, repeated, reformulate(name))
    expect_same_fit(fit, suppressWarnings(joint_fit(slopes, once, reformulate(name))))
    expect_length(grep("loading", names(coef(fit, "association"))), 2L)
    written <- reformulate(c("time", "(1 | id)"), name)
    expect_error(joint_fit(slopes, repeated, written), "not identified", class = "auxlong_error")
  }
})

test_that("a category that is empty at a visit leaves the outcome's estimates sound", {
  d <- cohort
  d$kind[d$time == 0 & d$kind == "c"] <- "b"
  expect_no_warning(fit <- joint_fit(intercepts, d, ~kind))
  expect_true(fit$converged)
  expect_output(print(fit), "`kind` is separated")
  ratio <- sqrt(diag(vcov(fit)) / diag(vcov(mixed_fit(intercepts, d))))
  expect_lt(max(abs(ratio - 1)), 0.15)
})

test_that("an auxiliary that never reverts still gives a converged fit", {
  d <- transform(cohort, binary = ave(binary * (time > 0), id, FUN = cummax))
  expect_no_warning(fit <- joint_fit(intercepts, d, ~binary))
  expect_true(fit$converged)
})

test_that("a category seen only at missing outcomes is merged or untied, with a warning", {
  d <- cohort
  d$y[d$grade == "high" | d$kind == "c"] <- NA
  expect_warning(fit <- joint_fit(intercepts, d, ~grade), "merged", class = "auxlong_warning")
  expect_same_fit(fit, joint_fit(intercepts, d, ~ I(grade != "low")))
  expect_warning(fit <- joint_fit(intercepts, d, ~kind), "visit-level", class = "auxlong_warning")
  expect_same_fit(fit, joint_fit(intercepts, d, ~kind, association = "correlated"))
})

test_that("past four dimensions discrete auxiliaries keep intercepts, and past six it is refused", {
  expect_identical(ncol(default_model(slopes, cohort, ~ binary + grade)$z), 2L)
  for (auxiliary in list(
    default_model(slopes, cohort, ~ binary + grade + kind),
    default_model(slopes, with_gaps(cohort, "grade", 0.1), ~ binary + grade)
  )) {
    expect_identical(ncol(auxiliary$z), 1L)
    expect_match(auxiliary$notes, "quadrature dimensions")
  }
  written <- lapply(c("binary", "event", "grade", "kind"), reformulate, termlabels = "(time | id)")
  expect_error(joint_fit(slopes, cohort, written), "8 quadrature.*shared", class = "auxlong_error")
})

test_that("dimensions are counted as the engine counts them", {
  small <- cohort[cohort$id <= 40, ]
  for (d in list(small, with_gaps(small, "binary", 0.1))) {
    for (association in c("full", "correlated", "shared")) {
      for (fit in list(
        joint_fit(intercepts, d, ~ gauss + binary, association = association),
        suppressWarnings(joint_fit(binary ~ time + (1 | id), d, ~y, binomial(), NULL, association))
      )) {
        expect_identical(quadrature_dimensions(fit$responses), fit$solution$dimensions)
      }
    }
  }
})

test_that("under || an auxiliary's terms are correlated with the outcome's matching ones", {
  formula <- y ~ time + (time || id)
  fit <- joint_fit(formula, cohort, ~gauss)
  expect_identical(unname(VarCorr(fit)$id != 0), (matrix(1, 2L, 2L) %x% diag(2L)) == 1)
  written <- gauss ~ factor(time) + (0 + time | id) + (1 | id)
  expect_same_fit(fit, joint_fit(formula, cohort, written))
})

test_that("subjects without an outcome still count", {
  d <- cohort
  d$y[d$id <= 30] <- NA
  fit <- joint_fit(intercepts, d, ~gauss)
  expect_identical(nrow(ranef(fit)$id), 150L)
  expect_lt(vcov(fit)[1L, 1L], vcov(joint_fit(intercepts, d[d$id > 30, ], ~gauss))[1L, 1L])
})

test_that("row order, labels, units and threads do not change the fit", {
  for (auxiliary in c(~gauss, ~grade, ~ binary + gauss)) {
    fit <- joint_fit(intercepts, cohort, auxiliary)
    shuffled <- cohort[sample(nrow(cohort)), ]
    expect_identical(tidy(joint_fit(intercepts, shuffled, auxiliary)), tidy(fit))
    one_thread <- withr::with_options(list(auxlong.threads = 1), update(fit))
    expect_identical(tidy(one_thread), tidy(fit))
    relabelled <- transform(cohort, id = paste0("p", sample(150)[id]), binary = 1 - binary)
    expect_same_fit(joint_fit(intercepts, relabelled, auxiliary), fit)
    rescaled <- transform(cohort, y = 1e6 * y, time = 365 * time, gauss = 5 - gauss / 1e3)
    expect_equal(
      tidy(joint_fit(intercepts, rescaled, auxiliary))$statistic, tidy(fit)$statistic,
      tolerance = 1e-5
    )
  }
})

test_that("threads do not change a Gaussian fit that is large enough to start them", {
  d <- withr::with_seed(1, mixed_cohort(3000, 0:5, slopes = 0.3, missing = 0.3))
  # Times of their own keep subjects from being pooled.
  d$time <- d$time + withr::with_seed(2, runif(nrow(d), 0, 0.9))
  on_threads <- function(threads) {
    withr::local_options(auxlong.threads = threads)
    joint_fit(slopes, d, ~gauss)$solution
  }
  expect_identical(on_threads(2), on_threads(1))
})

test_that("names that are not syntactic stay text", {
  d <- setNames(cohort[c("id", "time", "y", "grade")], c("the id", "week %s", "y {1}", "a `b`"))
  fit <- joint_fit(`y {1}` ~ `week %s` + (1 | `the id`), d, ~`a \`b\``)
  expect_same_fit(fit, joint_fit(intercepts, cohort, ~grade))
  expect_output(print(summary(fit)), "factor(week %s)", fixed = TRUE)
})

test_that("requests that make no sense are refused", {
  refused <- function(pattern, ...) {
    expect_error(joint_fit(intercepts, cohort, ...), pattern, class = "auxlong_error")
  }
  refused("needs `auxiliary`")
  refused("`association`", ~gauss, association = "both")
  refused("`within`", ~gauss, within = "cs")
  refused("`binary` is not", ~binary, reml = TRUE)
  refused("`time` is not one", gauss ~ time + (time | id), association = "shared")
})

test_that("a skewed auxiliary earns a warning that names its transformation", {
  d <- simulate_dropout(500, "lognormal")
  expect_warning(fit <- joint_fit(intercepts, d, ~z), "`log\\(z\\)`", class = "auxlong_warning")
  expect_output(print(fit), "is skewed")
  expect_no_warning(joint_fit(intercepts, d, ~ log(z)))
  expect_no_warning(joint_fit(intercepts, d, ~ I(log(z) + 10)))
  # A small group with a high mean is not skew.
  d$rare <- d$id <= 50
  expect_no_warning(joint_fit(y ~ time + rare + (1 | id), d, ~ I(log(z) + 10 * rare)))
  d$score <- 30 - rnbinom(nrow(d), size = 1, mu = 4)
  expect_warning(joint_fit(intercepts, d, ~score), "`sqrt\\(30 - score\\)`")
})

test_that("a shared model finds the auxiliary's variance where the outcome has less or none", {
  set.seed(1)
  gains <- sapply(rep(0:1, each = 6L), function(deviation) {
    d <- data.frame(id = rep(1:100, each = 6L), t = 0:5, y = rnorm(600L))
    d$y <- d$y + deviation * rnorm(100L)[d$id]
    d$z <- 2 * rnorm(100L)[d$id] + rnorm(600L)
    d$y[sample(600L, 60L)] <- NA
    shared <- joint_fit(y ~ t + (1 | id), d, z ~ t + (1 | id), association = "shared")
    # The two models apart are the limit of shared ones, as the loading grows.
    apart <- logLik(lm(y ~ t, d)) + logLik(mixed_fit(z ~ t + (1 | id), d, reml = FALSE))
    c(logLik(shared) - apart)
  })
  expect_gt(min(gains), -0.01)
})

test_that("four incomplete Gaussian auxiliaries have the multivariate normal likelihood", {
  set.seed(21)
  d <- mixed_cohort(80, missing = 0.3)
  names <- c("y", "a", "b", "c", "e")
  for (name in names[-1L]) {
    d[[name]] <- d$gauss + rnorm(80)[d$id] + rnorm(nrow(d))
    d <- with_gaps(d, name, 0.2)
  }
  fit <- joint_fit(y ~ time + (1 | id), d, lapply(names[-1L], reformulate, termlabels = "time"))
  solution <- fit$solution
  covariance <- function(kind) {
    at <- solution$kind == kind
    pairs <- cbind(solution$response[at], solution$source[at])
    replace(diag(5), rbind(pairs, pairs[, 2:1]), solution$estimates[at])
  }
  beta <- matrix(solution$estimates[solution$kind == "coefficient"], 2L)
  v <- covariance("effect_covariance") %x% matrix(1, 3, 3) +
    covariance("error_covariance") %x% diag(3)
  logliks <- vapply(split(d, d$id), function(own) {
    residual <- c(as.matrix(own[names]) - cbind(1, own$time) %*% beta)
    seen <- !is.na(residual)
    root <- chol(v[seen, seen])
    sum(dnorm(backsolve(root, residual[seen], transpose = TRUE), log = TRUE) - log(diag(root)))
  }, 0)
  expect_true(fit$converged)
  expect_equal(c(logLik(fit)), sum(logliks), tolerance = 1e-9)
})

test_that("flexible time is the natural spline of ns(), beyond the knots too", {
  time <- c(-2, 0, 0.3, 1.7, 4, 9)
  expected <- splines::ns(time, knots = c(1, 2.5), Boundary.knots = c(0, 4))
  expect_equal(c(clock_column(list(knots = c(0, 1, 2.5, 4)), time)), c(expected))
})

test_that("default auxiliaries lose their slopes past the limit on subject effects", {
  set.seed(22)
  d <- mixed_cohort(60, 0:3)
  names <- paste0("z", 1:9)
  d[names] <- lapply(names, function(name) rnorm(nrow(d)))
  effects <- function(used) {
    effect_counts(model_responses(new_panel(y ~ time + (time | id), d, reformulate(used))))
  }
  expect_identical(effects(names[1:8]), rep(2L, 9L))
  expect_identical(effects(names), c(2L, rep(1L, 9L)))
})

test_that("an auxiliary's spline in time is ns(), inside its knots and beyond", {
  knots <- c(2000, 2000.1, 2003, 2004, 2011)
  time <- c(seq(1995, 2015, by = 0.05), knots, NA)
  expected <- splines::ns(time, knots = knots[2:4], Boundary.knots = knots[c(1, 5)])
  expect_equal(clock_column(list(knots = knots), time), expected, ignore_attr = TRUE)
  line <- splines::ns(0:4, Boundary.knots = c(1, 3))
  expect_equal(c(clock_column(list(knots = c(1, 3)), 0:4)), c(line))
})

test_that("an auxiliary's default means span the outcome's", {
  set.seed(4)
  d <- mixed_cohort(120, 0:4, slopes = 0.3, missing = 0)
  d$age <- runif(120, 50, 80)[d$id] + d$time
  d$site <- gl(3, 1, 120)[d$id]
  d$dose <- rnorm(nrow(d))
  rights <- expression(
    time * age, time * site * arm, time + time:site, site + time:site, time * dose + age,
    0 + site + site:time, time * arm + I(time^2) * site, time:site:arm + site:arm
  )
  for (data in list(d, transform(d, time = time + runif(nrow(d), 0, 0.8)))) {
    data$age <- d$age - d$time + data$time
    for (right in rights) {
      formula <- eval(bquote(y ~ .(right) + (1 | id)))
      own <- default_model(formula, data, ~gauss, time = "time")$x
      outcome <- model.matrix(eval(call("~", right)), data)
      expect_lt(max(abs(qr.resid(qr(own), outcome))), 1e-8)
    }
  }
})
