trial <- tidy_trial()
seen <- trial[!is.na(trial$y), ]
bare <- function(x) matrix(x, nrow(x), dimnames = list(NULL, colnames(x)))

test_that("designs equal lme4's", {
  skip_if_not_installed("lme4")
  ns <- splines::ns
  degree <- 2
  weight <- sqrt(seen$age)
  formulas <- list(
    y ~ week * age + (1 | id), y ~ (1 | id), y ~ arm * week + (week | id) - 1,
    log(y) ~ poly(week, degree) * arm + offset(log(age)) + (week || id),
    y ~ ns(week, 2) + scale(age) + (1 | id) + (0 + week | id),
    y ~ factor(week):arm + 0 + weight + I(2 * (age > 70)) + (1 + week + I(week^2) || id),
    y ~ 0 + poly(age, 2):ns(week, 2):z + poly(week, 1) + cbind(a = 1L * (z > 0), 2L * (age > 70)) +
      (1 | id),
    y ~ ordered(week) + ave(z, id, FUN = function(v) v[1L]) + (1 | id)
  )
  lax <- lme4::lmerControl(check.nobs.vs.nRE = "ignore")
  for (formula in formulas) {
    peer <- lme4::lFormula(formula, seen, control = lax)
    outcome <- new_panel(formula, seen, time = "week")$outcome
    expect_equal(bare(outcome$x), bare(peer$X))
    expect_equal(outcome$values, unname(model.response(peer$fr)))
    expect_equal(outcome$offset, model.offset(peer$fr))
    expect_identical(unname(split(colnames(outcome$z), outcome$blocks)), unname(peer$reTrms$cnms))
  }
})

test_that("designs with categories equal model.matrix()'s, on rows with gaps and on none", {
  d <- transform(seen,
    site = factor(id %% 3L), grade = ordered(week), old = age > 70, day = as.Date("2020-01-01") + id
  )
  contrasts(d$site) <- contr.sum(3L)
  gapped <- d
  for (at in 1:5) gapped[[c("site", "grade", "old", "day", "z")[at]]][at + c(0L, 9L)] <- NA
  formulas <- list(
    ~ site * grade * z, ~ 0 + site:old + z:old, ~ old + day:site + offset(z), ~old,
    ~ site / z + arm / grade, ~ 0 + cbind(z, age):site + cbind(week, week^2):old:z
  )
  for (right in formulas) {
    panel <- new_panel(update(right, y ~ . + (1 | id)), d)
    recipe <- panel$outcome$recipe$fixed
    for (rows in list(d, gapped, d[3L, ], d[0L, ])) {
      numbers <- seq_len(nrow(rows))
      x <- build_part(recipe, part_variables(recipe$terms, rows, numbers), numbers)$x
      terms <- terms(formula(recipe$terms))
      expected <- model.matrix(terms, model.frame(terms, rows, na.action = na.pass))
      rownames(expected) <- NULL
      expect_equal(x, expected)
    }
  }
})

test_that("a bar inside I() is R's \"or\"", {
  x <- new_panel(y ~ (1 | id) - 1 + I(age > 70 | week > 2), seen)$outcome$x
  expect_equal(bare(x), bare(model.matrix(~ 0 + I(age > 70 | week > 2), seen)))
})

test_that("what a term learns does not depend on how a missed visit is stored", {
  formula <- y ~ ns(week, 2) + I(scale(age)^2) + I(age - mean(age)) + (poly(week, 1) | id)
  with_rows <- new_panel(formula, trial)
  without <- complete_panel(new_panel(formula, seen))
  fields <- c("values", "x", "z")
  expect_equal(without$outcome[fields], with_rows$outcome[fields])
  expect_equal(without$data, with_rows$data)
  expect_identical(is.na(without$row), is.na(trial$y))
})

test_that("one new row gets its fitted design, without the formula's constants at hand", {
  home <- new.env()
  home$knot <- 3
  home$halve <- function(x) x / 2
  formula <- y ~ ns(week, knots = knot) * arm + I(scale(age)^2) + offset(halve(age)) + (week | id)
  environment(formula) <- home
  panel <- new_panel(formula, with_column(trial, "arm", as.character(trial$arm)))
  rm(list = ls(home), envir = home)
  design <- build_design(panel$outcome$recipe, clean_new_data(trial[5L, ], panel))
  expect_equal(design$x[1L, ], panel$outcome$x[5L, ])
  expect_equal(design$z[1L, ], panel$outcome$z[5L, ])
  expect_equal(design$offset, trial$age[5L] / 2)
  unknown <- with_column(trial[1L, ], "arm", "other")
  expect_error(clean_new_data(unknown, panel), "`arm` is \"other\"", class = "auxlong_error")
  expect_error(clean_new_data(trial["week"], panel), "no column `arm`", class = "auxlong_error")
})

test_that("functions in a formula see text as text", {
  texts <- with_column(trial, "dose", ifelse(trial$arm == "drug", "50", "10"))
  panel <- new_panel(y ~ as.numeric(dose) + (1 | id), texts)
  expect_identical(panel$outcome$x[, 2L], as.numeric(texts$dose))
})

test_that("contrasts are those of lm(), and are kept for new data", {
  contrasts(seen$arm) <- contr.sum(2L)
  panel <- withr::with_options(
    list(contrasts = c("contr.helmert", "contr.poly")),
    new_panel(y ~ arm + factor(week), seen, id = "id")
  )
  expected <- model.matrix(~ arm + factor(week), seen, list("factor(week)" = "contr.helmert"))
  expect_equal(bare(panel$outcome$x), bare(expected))
  rebuilt <- build_design(panel$outcome$recipe, clean_new_data(seen, panel))
  expect_equal(bare(rebuilt$x), bare(expected))
})

test_that("aliased columns and empty cells are named and left out", {
  trial$y[trial$arm == "drug" & trial$week == 10] <- NA
  expect_warning(
    panel <- new_panel(y ~ arm * factor(week) + (1 | id), trial),
    "`armdrug:factor(week)10`. It is never seen at (arm = drug, factor(week) = 10)",
    fixed = TRUE, class = "auxlong_warning"
  )
  estimable <- na.omit(coef(lm(y ~ arm * factor(week), trial)))
  expect_identical(colnames(panel$outcome$x), names(estimable))
})

test_that("a column that only one row supports is not taken for aliased", {
  large <- tidy_trial(400L)
  large$rare <- replace(numeric(nrow(large)), 4L, 1)
  expect_identical(ncol(new_panel(y ~ rare + week + (1 | id), large)$outcome$x), 3L)
})

test_that("an auxiliary's own model loses only its own values to a missing covariate", {
  trial$site <- replace(sin(seq_len(nrow(trial))), 1L, NA)
  panel <- new_panel(y ~ week + (1 | id), trial, list(z ~ site + (1 | id)))
  expect_identical(panel$auxiliaries$z$values, replace(trial$z, 1L, NA))
  expect_identical(panel$outcome$values, trial$y)
  expect_match(describe_panel(panel), "1 value left out", all = FALSE)
})

test_that("formulas that cannot be meant are refused", {
  refused <- function(message, formula, ...) {
    expect_error(new_panel(formula, trial, ...), message, fixed = TRUE, class = "auxlong_error")
  }
  refused("not named", y ~ week)
  refused("more than one grouping", y ~ week + (1 | arm / id))
  refused("more than one grouping", y ~ week + (1 | id), id = "arm")
  refused("is not understood", y ~ week + us(week | id))
  refused("outcome on its left", ~ week + (1 | id))
  refused("has a `.`", y ~ . + (1 | id))
  refused("Did you mean `week`", y ~ Week + (1 | id))
  refused("no column `time`", y ~ time + (1 | id))
  refused("several columns", cbind(y, z) ~ week + (1 | id))
  refused("cannot be computed", y ~ poly(week, 5) + (1 | id))
  refused("`sqrt(z)` is undefined in row", y ~ sqrt(z) + (1 | id))
  refused("lists variables", y ~ week + (1 | id), auxiliary = ~ z * age)
  refused("names `z` twice", y ~ week + (1 | id), auxiliary = list(~z, z ~ week))
  refused("named after the auxiliaries", y ~ (1 | id), ~z, auxiliary_family = list(w = "ordinal"))
  refused("`family` must be", y ~ week + (1 | id), family = Gamma())
  refused("`factor(id):factor(z)` has", y ~ factor(id):factor(z) + (1 | id))
  refused("needs counts", y ~ week + (1 | id), family = poisson)
  refused("takes at most 2", y ~ week + (1 | id), family = "binomial")
})

test_that("a matrix that is not numeric is refused", {
  trial$flags <- cbind(trial$z > 0, trial$z > 1)
  for (term in expression(flags, week + flags, cbind(z > 0, z > 1), ifelse(flags, "a", "b"))) {
    formula <- eval(bquote(y ~ .(term) + (1 | id)))
    expect_error(new_panel(formula, trial), "several columns", class = "auxlong_error")
  }
})
