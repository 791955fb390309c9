trial <- tidy_trial()
seen <- trial[!is.na(trial$y), ]

test_that("an auxiliary's family goes by any column that it alone uses", {
  models <- parse_auxiliary(~ I(base - z) + log(base))
  expect_identical(auxiliary_families(list(z = "poisson"), models), list("poisson", NULL))
  expect_error(auxiliary_families(list(base = "poisson"), models), class = "auxlong_error")
})

test_that("new data keep numbers, dates and durations apart", {
  kinds <- list(
    number = function(week) week, date = function(week) as.Date("2020-01-01") + 7 * week,
    duration = function(week) as.difftime(week, units = "weeks")
  )
  wanted <- unname(predict(lm(y ~ week, trial), data.frame(week = 2)))
  for (fitted in names(kinds)) {
    fit <- gee_fit(y ~ when + (1 | id), transform(trial, when = kinds[[fitted]](week)))
    for (given in names(kinds)) {
      new <- data.frame(when = kinds[[given]](2))
      if (given == fitted || (given == "number" && fitted == "duration")) {
        expect_equal(predict(fit, new), wanted)
      } else {
        expect_error(predict(fit, new), "`when` in `newdata`", class = "auxlong_error")
      }
    }
  }
  expect_equal(predict(fit, data.frame(when = as.difftime(14, units = "days"))), wanted)
})

test_that("functions see a factor's unused levels, as in lm()", {
  trial$visit <- factor(trial$week, c(0, 1, 2, 10), paste0("V", 1:4))
  trial$grade <- factor(findInterval(trial$y, c(19, 21))^2, 0:4)
  new <- data.frame(visit = factor(c("V4", "V2"), levels(trial$visit)))
  for (formula in c(y ~ as.numeric(visit), as.integer(grade) ~ I(as.integer(visit)^2))) {
    fit <- gee_fit(formula, trial, id = "id")
    peer <- lm(formula, trial)
    expect_equal(coef(fit), coef(peer))
    expect_equal(predict(fit, new), unname(predict(peer, new)))
    expect_equal(predict(fit, data.frame(visit = "V4")), unname(predict(peer, new))[1L])
  }
  by_level <- gee_fit(y ~ relevel(visit, "V3"), trial, id = "id")
  expect_equal(coef(by_level), coef(lm(y ~ relevel(visit, "V3"), trial)))
  expect_error(predict(gee_fit(y ~ visit, trial, id = "id"), new), "V2", class = "auxlong_error")
})

test_that("contrasts are kept or refused where a level is unused, never dropped", {
  trial$site <- factor(letters[1L + trial$id %% 3L], letters[1:4])
  wanted <- unname(coef(lm(y ~ site, droplevels(trial), contrasts = list(site = "contr.sum"))))
  estimates <- function(formula, data = trial) unname(coef(gee_fit(formula, data, id = "id")))
  expect_equal(estimates(y ~ C(site, "contr.sum")), wanted)
  contrasts(trial$site) <- "contr.sum"
  expect_equal(estimates(y ~ site), wanted)
  contrasts(trial$site) <- contr.sum(4L)
  refused <- function(...) expect_error(estimates(...), "include \"d\"", class = "auxlong_error")
  refused(y ~ site)
  refused(y ~ C(factor(site, letters[1:4]), contr.sum(4L)))
  trial[1L, c("site", "z")] <- list("d", NA)
  refused(y ~ site + z)
})

test_that("a term that looks across rows gives lm()'s numbers on the rows seen, or an error", {
  refused <- function(code) expect_error(code, "depends on other rows", class = "auxlong_error")
  trial$z[is.na(trial$y)] <- trial$z[is.na(trial$y)] + 5
  formulas <- c(y ~ I(z - ave(z, id)), y ~ cut(z, 3), y ~ rank(z), y ~ poly(z, 2, simple = TRUE))
  for (formula in formulas) {
    refused(gee_fit(formula, trial, id = "id"))
    fit <- gee_fit(formula, seen, id = "id")
    expect_equal(coef(fit), coef(lm(formula, seen)))
    refused(predict(fit, seen[c(1L, 4L, 8L), ]))
  }
  refused(gee_fit(I(y - ave(y, id)) ~ week, trial, id = "id"))
  refused(complete_panel(new_panel(y ~ ave(week, id), seen, id = "id", time = "week")))
  refused(predict(gee_fit(y ~ as.numeric(factor(week)), trial, id = "id"), data.frame(week = 10)))

  baseline <- scale(y) ~ ave(z, id, FUN = function(v) v[1L]) + cut(week, c(-1, 1, 10))
  fit <- gee_fit(baseline, trial, id = "id", time = "week")
  expect_equal(coef(fit), coef(lm(baseline, seen)))
  expect_equal(predict(fit, seen), as.vector(fitted(lm(baseline, seen))))
})

test_that("emmeans reads a fit that has a date", {
  skip_if_not_installed("emmeans")
  trial$day <- as.Date("2020-01-01") + 7 * trial$week
  means <- function(fit) summary(emmeans::emmeans(fit, ~arm))$emmean
  expect_equal(means(gee_fit(y ~ day + arm, trial, id = "id")), means(lm(y ~ day + arm, trial)))
})

test_that("a term takes a function by name, as in lm()", {
  trial$site <- factor(letters[1L + trial$id %% 3L])
  through <- function(x, how) how(x)
  halve <- function(x) x / 2
  terms <- expression(
    C(site, contr.sum), C(site, contr = contr.helmert) * week, C(site, stats::contr.sum),
    C(site, sum), sapply(week, sqrt), through(week, halve), log(1 + mapply(max, week, 1)),
    sapply(week, function(one) through(one, sqrt))
  )
  for (term in terms) {
    wanted <- lm(eval(bquote(y ~ .(term))), trial)
    fit <- gee_fit(eval(bquote(y ~ .(term) + (1 | id))), trial)
    expect_equal(coef(fit), coef(wanted))
    expect_equal(predict(fit, trial[!is.na(trial$y), ][1:2, ]), unname(fitted(wanted)[1:2]))
  }
  trial$site <- as.character(trial$site)
  for (method in list(mixed_fit, function(...) joint_fit(..., auxiliary = ~z))) {
    expect_equal(
      unname(coef(method(y ~ week + C(site, contr.sum) + (1 | id), trial))),
      unname(coef(method(y ~ week + C(site, "contr.sum") + (1 | id), trial)))
    )
  }
})

test_that("a missing column is reported even if a function has its name", {
  terms <- expression(
    t = t, time = arm * time, df = log(df), time = ns(time, 2), df = ns(week, df = df),
    t = pmin(week, t), time = C(time, contr.sum), scale = scale(scale), t = sapply(week, t) + t,
    time = ifelse(week > 100, time, week), wek = mapply(max, wek, 1)
  )
  for (at in seq_along(terms)) {
    model <- eval(bquote(y ~ .(terms[[at]]) + (1 | id)))
    refused(mixed_fit(model, trial), paste0("`data` has no column `", names(terms)[at], "`"))
  }
  refused(mixed_fit(y ~ week + (time | id), trial), "no column `time`")
  refused(mixed_fit(y ~ week + (1 | t), trial), "no column `t`")
  refused(mixed_fit(df ~ week + (1 | id), trial), "no column `df`")
  refused(joint_fit(y ~ week + (1 | id), trial, ~t), "no column `t`")
  refused(mixed_fit(y ~ log(time) + (1 | id), transform(trial, Time = week)), "mean `Time`")
})

test_that("a factor keeps its contrasts inside a function that leaves it as it is", {
  d <- transform(seen, site = gl(3, 1, max(id))[id])
  for (coding in list(contr.sum(3), "contr.helmert")) {
    contrasts(d$site) <- coding
    for (formula in c(y ~ week * as.factor(site), y ~ I(site), y ~ factor(site))) {
      expect_equal(coef(gee_fit(formula, d, id = "id")), coef(lm(formula, d)))
    }
  }
  contrasts(d$site) <- contr.sum(3)
  expect_error(
    gee_fit(y ~ as.factor(site), d[d$site != "2", ], id = "id"), "contrasts",
    class = "auxlong_error"
  )
})

test_that("a one-dimensional array can stand beside a matrix term", {
  means <- tapply(seen$z, seen$id, mean)
  formula <- y ~ poly(week, 2) + means[as.character(id)]
  expect_equal(coef(gee_fit(formula, seen, id = "id", time = "week")), coef(lm(formula, seen)))
})
