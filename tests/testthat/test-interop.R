trial <- tidy_trial()[withr::with_seed(4L, sample(180L)), ]
trial$visit <- factor(trial$week)
trial$high <- as.integer(trial$y > 19.5)
trial$grade <- cut(trial$y, c(-Inf, 18.5, 20.5, Inf), c("low", "mid", "top"), ordered_result = TRUE)
model <- y ~ visit * arm + age + (1 | id)

fits <- fit_each(model, trial)
last_visit <- c(armdrug = 1, "visit10:armdrug" = 1)
with_errors <- function(table) cbind(table$estimate, table$std.error)
grid_numbers <- function(grid, ...) {
  table <- as.data.frame(summary(grid, ...))
  unname(as.matrix(table[c(attr(summary(grid, ...), "estName"), "SE", "df")]))
}

test_that("terms, frames and matrices are lme4's", {
  skip_if_not_installed("lme4")
  seen <- trial[!is.na(trial$y), ]
  rownames(seen) <- NULL
  formula <- log(y) ~ poly(week, 2) * arm + offset(age / 100) + (1 | id)
  fit <- mixed_fit(formula, seen)
  peer <- lme4::lmer(formula, seen)
  expect_equal(model.matrix(fit), model.matrix(peer), ignore_attr = "msgScaleX")
  expect_equal(lapply(model.frame(fit), as.numeric), lapply(model.frame(peer), as.numeric))
  expect_identical(labels(terms(fit)), labels(terms(peer)))
  rebuilt <- model.matrix(delete.response(terms(fit)), seen[3L, ])
  expect_equal(rebuilt[1L, ], model.matrix(fit)[3L, ])
  expect_equal(model.matrix(terms(fit), model.frame(fit)), model.matrix(fit))
  expect_equal(augment(fit)$.fitted, unname(fitted(peer)), tolerance = 1e-6)
  expect_equal(glance(fit)$BIC, BIC(peer), tolerance = 1e-6)
})

test_that("every fit has glance, augment and a model matrix that fits its coefficients", {
  seen <- which(!is.na(trial$y))
  for (fit in fits) {
    counts <- c(nobs = length(seen), subjects = 60, missing = 180 - length(seen))
    expect_equal(unlist(glance(fit)[1:3]), counts)
    rows <- augment(fit)
    expect_identical(rows$y, trial$y[seen])
    expect_equal(rows$.fitted + rows$.resid, rows$y)
    expect_equal(rows$.fixed, as.vector(model.matrix(fit) %*% coef(fit)))
    expect_equal(augment(fit, data = trial)$.fitted[seen], rows$.fitted)
    expect_equal(augment(fit, newdata = trial[seen[1:2], ])$.fitted, rows$.fixed[1:2])
  }
  expect_error(augment(fits$mixed, data = trial[-1L, ]), "180 rows", class = "auxlong_error")
  test <- amar_test(model, trial, auxiliary = ~z)
  expect_identical(glance(test)$p.value, test$p.value)
})

test_that("every fit has a fitted value for each row, and a residual where it is seen", {
  for (fit in c(fits, list(visit_fit(model, trial, method = "weighting")))) {
    expect_false(anyNA(fitted(fit)))
    expect_equal(residuals(fit), trial$y - fitted(fit))
  }
  design <- model.matrix(~ visit * arm + age, trial)
  for (fit in fits[c("gee", "pooled", "weighted")]) {
    expect_equal(fitted(fit), as.vector(design %*% coef(fit)))
  }
  pooled <- withr::with_seed(1L, mi_auxiliary(grade ~ arm + week + (1 | id), trial, ~z, m = 5L))
  expect_equal(residuals(pooled), as.integer(trial$grade) - drop(fitted(pooled) %*% 1:3))
})

test_that("emmeans gives each fit's own contrast, with its degrees of freedom", {
  skip_if_not_installed("emmeans")
  for (fit in fits) {
    effect <- emmeans::contrast(emmeans::emmeans(fit, ~ arm | visit), "revpairwise")
    own <- tidy(fit, contrast = last_visit)
    expect_equal(grid_numbers(effect)[3L, ], c(own$estimate, own$std.error, own$df))
  }
})

test_that("emmeans agrees with lmerTest under transformations, offsets and empty cells", {
  skip_if_not_installed("emmeans")
  skip_if_not_installed("lmerTest")
  seen <- trial[!is.na(trial$y), ]
  seen <- seen[seen$arm == "drug" | seen$week != 2, ]
  degree <- 2
  formula <- log(y) ~ factor(week) * arm + poly(age, degree) + offset(age / 100) + (1 | id)
  fit <- suppressWarnings(mixed_fit(formula, seen))
  peer <- suppressMessages(do.call(lmerTest::lmer, list(formula, seen)))
  ours <- emmeans::emmeans(fit, ~ arm * week)
  theirs <- emmeans::emmeans(
    peer, ~ arm * week,
    lmer.df = "satterthwaite", params = "degree", data = seen
  )
  expect_equal(
    grid_numbers(ours, type = "response"), grid_numbers(theirs, type = "response"),
    tolerance = 1e-4
  )
  expect_identical(sum(is.na(grid_numbers(ours)[, 1L])), 1L)
})

test_that("emmeans reads binary and ordinal fits as it reads lme4's and ordinal's", {
  skip_if_not_installed("emmeans")
  skip_if_not_installed("lme4")
  skip_if_not_installed("ordinal")
  means <- function(fit, specs, ...) grid_numbers(emmeans::emmeans(fit, specs, ...))
  binary <- high ~ arm + week + (1 | id)
  expect_equal(
    means(mixed_fit(binary, trial, binomial()), ~arm, type = "response"),
    means(lme4::glmer(binary, trial, binomial(), nAGQ = 25L), ~arm, type = "response"),
    tolerance = 2e-3
  )
  fit <- mixed_fit(grade ~ arm + week + (1 | id), trial)
  seen <- transform(trial[!is.na(trial$y), ], id = factor(id))
  peer <- ordinal::clmm(grade ~ arm + week + (1 | id), data = seen, nAGQ = 25L)
  expect_equal(means(fit, ~arm), means(peer, ~arm, data = seen), tolerance = 2e-3)
  expect_equal(
    means(fit, ~ grade | arm, mode = "prob"),
    means(peer, ~ grade | arm, mode = "prob", data = seen),
    tolerance = 2e-3
  )
  pooled <- withr::with_seed(1L, mi_auxiliary(grade ~ arm + week + (1 | id), trial, ~z, m = 5L))
  expect_equal(
    means(pooled, ~ grade | arm, mode = "prob", at = list(week = 2))[1:3, 1L],
    as.vector(predict(pooled, data.frame(arm = "control", week = 2), type = "response"))
  )
})

test_that("marginaleffects gives each fit's own contrast", {
  skip_if_not_installed("marginaleffects")
  for (fit in fits) {
    effect <- marginaleffects::avg_comparisons(fit, variables = "arm", by = "visit")
    own <- tidy(fit, contrast = last_visit)
    at <- effect$visit == "10"
    expect_equal(with_errors(effect)[at, ], with_errors(own)[1L, ], tolerance = 1e-5)
    sum <- marginaleffects::hypotheses(fit, "armdrug + `visit10:armdrug` = 0")
    expect_equal(with_errors(sum), with_errors(own), tolerance = 1e-5)
  }
})

test_that("marginaleffects agrees with lme4, and handles ordinal outcomes", {
  skip_if_not_installed("marginaleffects")
  skip_if_not_installed("lme4")
  binary <- high ~ arm + factor(week) + age + (1 | id)
  trial$age <- trial$age - 70
  ours <- suppressWarnings(marginaleffects::avg_slopes(mixed_fit(binary, trial, binomial())))
  peer <- lme4::glmer(binary, trial, binomial(), nAGQ = 25L)
  theirs <- suppressWarnings(marginaleffects::avg_slopes(peer, re.form = NA))
  expect_identical(ours$contrast, theirs$contrast)
  expect_equal(with_errors(ours), with_errors(theirs), tolerance = 2e-3)
  skip_if_not_installed("emmeans")
  fit <- mixed_fit(grade ~ arm + (1 | id), trial)
  shares <- marginaleffects::predictions(fit, marginaleffects::datagrid(arm = "drug"))
  expected <- grid_numbers(emmeans::emmeans(fit, ~ grade | arm, mode = "prob"))[4:6, 1:2]
  expect_equal(with_errors(shares), expected, tolerance = 1e-4)
  errors <- sqrt(diag(vcov(fit, effects = c("fixed", "cuts"))))
  expect_equal(marginaleffects::hypotheses(fit)$std.error, unname(errors), tolerance = 1e-5)
})

test_that("mice pools our fits on the degrees of freedom of subjects, not rows", {
  skip_if_not_installed("mice")
  pair <- trial[trial$week < 10, c("id", "week", "y", "z")]
  imputed <- mice::mice(pair, m = 4L, method = "norm", maxit = 1L, seed = 1L, printFlag = FALSE)
  pooled <- mice::pool(with(imputed, mixed_fit(y ~ week + (1 | id))))$pooled
  # With two complete visits, the slope's test is the paired t test.
  paired <- vapply(1:4, function(k) {
    data <- mice::complete(imputed, k)
    change <- tapply(data$y * (data$week - 1), data$id, sum) / 2
    c(mean(change), var(change) / 60)
  }, numeric(2L))
  expected <- mice::pool.scalar(paired[1L, ], paired[2L, ], n = 60L)
  expect_equal(unlist(pooled[2L, c("estimate", "t", "df")]), unlist(expected[c("qbar", "t", "df")]),
    tolerance = 1e-5, ignore_attr = TRUE
  )
})
