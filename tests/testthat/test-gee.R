geepack_fit <- function(data, family, correlation) {
  data <- data[!is.na(data$y), ]
  waves <- data$time + 1
  zcor <- NULL
  if (correlation == "unstructured") {
    # A column for each pair of visits, so that gaps keep their places.
    pairs <- do.call(
      cbind, lapply(split(waves, data$id), function(own) if (length(own) > 1) combn(own, 2))
    )
    zcor <- 1 * outer(choose(pairs[2, ] - 1, 2) + pairs[1, ], 1:6, "==")
    correlation <- "userdefined"
  }
  suppressWarnings(do.call(geepack::geeglm, list(
    y ~ time * arm + offset(shift), family, data,
    weights = data$w, id = data$id, waves = if (is.null(zcor)) waves, zcor = zcor,
    corstr = correlation, control = geepack::geese.control(epsilon = 1e-10, maxit = 100)
  )))
}

test_that("every family and correlation equals geepack, with gaps, weights and an offset", {
  skip_if_not_installed("geepack")
  set.seed(1)
  binary <- function(eta) 1 * (eta > 0)
  cases <- list(
    list(gaussian(), identity), list(binomial(), binary), list(binomial("probit"), binary),
    list(poisson(), function(eta) rpois(length(eta), exp(0.5 * eta)))
  )
  for (case in cases) {
    data <- amar_trial(120, gaps = TRUE, outcome = case[[2]])
    data$shift <- runif(nrow(data), -0.2, 0.2)
    data$w <- sample(3, nrow(data), TRUE)
    for (correlation in c("independence", "exchangeable", "ar1", "unstructured")) {
      peer <- geepack_fit(data, case[[1]], correlation)
      fit <- gee_fit(y ~ time * arm + offset(shift), data,
        family = case[[1]], id = "id", time = "time", correlation = correlation, weights = w
      )
      expect_equal(coef(fit), coef(peer), tolerance = 1e-6)
      expect_equal(vcov(fit), vcov(peer), tolerance = 1e-6)
      expect_equal(fit$alpha, unname(peer$geese$alpha), tolerance = 1e-6)
      expect_equal(fit$scale, unname(peer$geese$gamma), tolerance = 1e-6)
    }
  }
})

test_that("row order, text ids, absent rows, units and threads change nothing", {
  set.seed(2)
  data <- amar_trial(3000, gaps = TRUE)
  other <- data[sample(which(!is.na(data$y))), ]
  other <- transform(other, id = paste("patient", 1e4 - id), time = 2000 + 365 * time, y = 1e6 * y)
  for (correlation in c("exchangeable", "ar1", "unstructured")) {
    fit <- function(data) gee_fit(dropout_formula, data, correlation = correlation)
    plain <- fit(data)
    expect_equal(
      tidy(fit(other))$statistic[c(2, 4)], tidy(plain)$statistic[c(2, 4)], tolerance = 1e-6
    )
    expect_identical(vcov(withr::with_options(list(auxlong.threads = 1), fit(data))), vcov(plain))
  }
})

test_that("the small-sample correction is Mancl and DeRouen's", {
  set.seed(3)
  data <- na.omit(amar_trial(20))
  fit <- gee_fit(dropout_formula, data, correlation = "exchangeable", small_sample = TRUE)
  x <- model.matrix(~ time * arm, data)
  same <- outer(data$id, data$id, "==")
  weighted <- t(x) %*% solve(same * fit$alpha + diag(1 - fit$alpha, nrow(x)))
  bread <- solve(weighted %*% x)
  residuals <- solve(diag(nrow(x)) - same * (x %*% bread %*% weighted), data$y - x %*% coef(fit))
  expect_equal(vcov(fit), crossprod(rowsum(t(weighted) * c(residuals), data$id) %*% bread))
  expect_equal(tidy(fit)$df, rep(16, 4))
})

test_that("predictions and residuals are those of glm() under independence", {
  set.seed(4)
  data <- amar_trial(60, outcome = function(eta) 1 * (eta > 0))[sample(240), ]
  rownames(data) <- NULL
  fit <- gee_fit(y ~ poly(time, 2) + arm, data, family = binomial(), id = "id")
  peer <- glm(y ~ poly(time, 2) + arm, binomial(), data, na.action = na.exclude)
  expect_equal(fitted(fit), unname(predict(peer, data, type = "response")), tolerance = 1e-6)
  expect_equal(residuals(fit, "pearson"), unname(residuals(peer, "pearson")), tolerance = 1e-6)
  expect_equal(predict(fit, data[5, ]), unname(predict(peer, data[5, ])), tolerance = 1e-6)
  line <- gee_fit(y ~ time, data, family = binomial(), id = "id")
  peer <- glm(y ~ time, binomial(), data)
  line$vcov <- vcov(peer)
  for (type in c("link", "response")) {
    expected <- predict(peer, data[5:6, ], type, se.fit = TRUE)[c("fit", "se.fit")]
    expect_equal(predict(line, data[5:6, ], type, TRUE), lapply(expected, unname), tolerance = 1e-6)
  }
  expect_equal(weights(fit), 1 * !is.na(data$y))
  expect_output(print(summary(fit)), "population-averaged log odds")
  expect_s3_class(ggplot2::ggplot_build(plot(fit)), "ggplot_built")
})

test_that("what cannot be fitted is refused with its cause", {
  set.seed(5)
  data <- amar_trial(40)
  refused <- function(cause, data, ..., formula = dropout_formula) {
    expect_error(gee_fit(formula, data, ...), cause, class = "auxlong_error")
  }
  refused("ordinal outcome `y`", transform(data, y = cut(y, 3, ordered_result = TRUE)))
  refused("is infinite", transform(data, y = y > 0 & arm == 1))
  refused("exactly", transform(data, y = 2 * time))
  refused("-1 in row 1", data, weights = rep(-1, 160))
  refused("`arm` cannot be estimated", data, weights = 1 - data$arm)
  refused(
    "irregular", transform(data, time = time + runif(160, 0, 0.5)), correlation = "unstructured"
  )
  refused("`time` is needed", data, correlation = "ar1", formula = y ~ arm + (1 | id))
  refused("more subjects than coefficients", transform(data[1:16, ], y = full))
  refused("subject 7 alone", data, small_sample = TRUE, formula = y ~ time + I(id == 7) + (1 | id))
})

test_that("the AR(1) correlation of long series is least squares on all pairs", {
  set.seed(11)
  d <- data.frame(id = rep(1:4, each = 300), time = 1:300, w = runif(1200, 0.5, 2))
  d$y <- replace(c(arima.sim(list(ar = 0.7), 1200)), runif(1200) < 0.1, NA)
  fit <- gee_fit(y ~ 1 + (1 | id), d, time = "time", correlation = "ar1", weights = w)
  d <- transform(na.omit(d), residual = y - coef(fit))
  scale <- weighted.mean(d$residual^2, d$w)
  pairs <- which(outer(d$id, d$id, "==") & outer(d$time, d$time, ">"), arr.ind = TRUE)
  one <- d[pairs[, 1], ]
  other <- d[pairs[, 2], ]
  loss <- function(alpha) {
    sum(one$w * other$w * (one$residual * other$residual / scale - alpha^(one$time - other$time))^2)
  }
  expect_equal(fit$alpha[[1]], optimize(loss, 0:1, tol = 1e-9)$minimum, tolerance = 1e-5)
})

test_that("update() reads weights among the columns, and then where they were made", {
  d <- transform(tidy_trial(), w = 1 + id %% 3, other = 1 + id %% 5)
  w <- other <- rep(1, nrow(d))
  formula <- y ~ week + (1 | id)
  fit <- gee_fit(formula, d, weights = w)
  expect_equal(coef(update(fit)), coef(lm(y ~ week, d, weights = w)))
  wanted <- coef(lm(y ~ week, d, weights = other))
  expect_equal(coef(update(update(fit, weights = other))), wanted)
  expect_equal(coef(lapply(list(fit), update, weights = other)[[1L]]), wanted)
  expect_equal(coef(update(fit, weights = NULL)), coef(lm(y ~ week, d)))
  make <- function(own) gee_fit(y ~ week + (1 | id), d, weights = own)
  expect_equal(coef(update(make(d$other))), wanted)
})

test_that("labelled weights count as their values", {
  d <- transform(tidy_trial(), w = c(0.5, 4)[1 + id %% 2])
  labelled <- structure(d$w, labels = c(low = 0.5, high = 4))
  fit <- gee_fit(y ~ week + (1 | id), d, weights = labelled)
  expect_equal(coef(fit), coef(lm(y ~ week, d, weights = w)))
})

test_that("update() takes the data from where the weights are", {
  d <- tidy_trial()
  make <- function(d) {
    d$y <- 10 * d$y
    own <- d$age
    gee_fit(y ~ week + (1 | id), d, weights = own)
  }
  fit <- make(d)
  expect_equal(coef(update(fit, small_sample = TRUE)), coef(fit))
})
