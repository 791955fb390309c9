trial <- tidy_trial()
model <- y ~ week * arm + age + (1 | id)
expect_refusal <- function(code, message) {
  testthat::expect_error(code, message, fixed = TRUE, class = "auxlong_error")
}

test_that("the order of the rows does not depend on the user's, even with tied times", {
  withr::local_seed(2L)
  ragged <- data.frame(id = sample(20L, 150L, TRUE), x = sample(4L, 150L, TRUE), y = rnorm(150L))
  sorted <- ragged[do.call(order, ragged), ]
  for (shuffle in 1:5) {
    shuffled <- ragged[sample(150L), ]
    panel <- new_panel(y ~ x + (1 | id), shuffled)
    expect_identical(panel$outcome$values, sorted$y)
    expect_identical(shuffled$y[panel$row], sorted$y)
    expect_identical(panel$sizes, as.vector(table(ragged$id)))
  }
})

test_that("families follow the columns' types", {
  trial$flag <- trial$z > 0
  trial$coded <- trial$flag + 1
  trial$grade <- cut(trial$z, c(-Inf, -1, 1, Inf), c("low", "mid", "high"), ordered_result = TRUE)
  trial$kind <- as.character(trial$grade)
  trial$rating <- c(0, 0.5, 2)[trial$grade]
  panel <- new_panel(model, trial, ~ z + flag + coded + grade + kind + rating)
  expect_identical(
    unname(vapply(panel$auxiliaries, `[[`, "", "family")),
    c("gaussian", "logit", "logit", "ordinal", "multinomial", "gaussian")
  )
  expect_identical(panel$auxiliaries$coded$values, as.double(trial$flag))
  expect_match(describe_panel(panel), "`rating` has only .* probably ordinal", all = FALSE)
  given <- new_panel(model, trial, ~ rating + exp(z), auxiliary_family = list(rating = "ordinal"))
  expect_identical(given$auxiliaries$rating$values, as.integer(trial$grade) - 1)
  expect_identical(given$auxiliaries$`exp(z)`$family, "gaussian")
  expect_false(any(grepl("probably", describe_panel(given))))
  expect_identical(new_panel(coded ~ week + (1 | id), trial)$outcome$family, "gaussian")
  expect_identical(colnames(new_panel(grade ~ week + (1 | id), trial)$outcome$x), "week")
  expect_refusal(new_panel(kind ~ week + (1 | id), trial), "unordered categories")
  expect_refusal(new_panel(kind ~ week + (1 | id), trial, family = "ordinal"), "order of")
})

test_that("a schedule is found where subjects share a few times, and only there", {
  withr::local_seed(3L)
  schedule <- function(times) new_panel(model, with_column(trial, "week", times))$schedule
  expect_identical(schedule(trial$week), c(0, 2, 10))
  rounded <- ifelse(trial$id > 9L, trial$week * 0.1 * 3, trial$week * 0.3)
  expect_equal(schedule(rounded), c(0, 0.6, 3))
  expect_null(schedule(trial$week + runif(180L)))
  expect_null(schedule(7 * trial$week + (trial$week > 0) * sample(-3:3, 180L, TRUE)))
  expect_null(schedule(trial$age + trial$week))
  expect_null(new_panel(model, trial, schedule = FALSE)$schedule)
  expect_refusal(new_panel(model, trial, schedule = c(0, 2)), "10 in row 3, which is not in")
})

test_that("visit labels are put in time order", {
  expect_identical(label_times(c("Week 10", "Baseline", "week 2", "Screening")), c(10, 0, 2, -1))
  expect_identical(label_times(c("Month 1", "Day 3", "2 weeks")), c(30.4375, 3, 14))
  expect_identical(label_times(c("baseline_arm_1", "visit_3_arm_2")), c(0, 3))
  expect_identical(label_times(c("Day -7", "Day 1", "Final")), c(-7, 1, NA))
  expect_identical(label_times(c("V-1", "V-2")), c(1, 2))
  expect_identical(label_times(c("Post", "Pre")), c(1, 0))
  expect_identical(label_times(c("Baseline", "Follow-up", "Screening")), c(0, 1, -1))
  expect_identical(label_times(c("Baseline", "Run-in")), c(0, NA))
})

test_that("planned visits are added inside follow-up, in the form of the time column", {
  trial$end <- ifelse(trial$id <= 10L & trial$id %in% trial$id[is.na(trial$y)], 9, NA)
  seen <- trial[!is.na(trial$y), ]
  start <- as.Date("2024-03-01")
  forms <- list(
    identity, as.integer, function(x) start + 7 * x, function(x) as.difftime(x, units = "weeks"),
    function(x) as.POSIXct(start) + 3600 * x
  )
  planned <- expand.grid(week = c(0, 2, 6, 10), id = 1:60)
  planned <- planned[!(planned$week == 10 & planned$id %in% trial$id[!is.na(trial$end)]), ]
  for (form in forms) {
    data <- transform(seen, when = form(week), end = form(end))
    panel <- complete_panel(new_panel(
      y ~ arm + (1 | id), data,
      time = "when", schedule = form(c(10, 6, 2, 0)), follow_up = "end"
    ))
    expect_equal(panel$data$when, form(planned$week))
    expect_identical(panel$data$arm, trial$arm[3L * planned$id])
    expect_equal(missed_visits(panel), nrow(planned) - nrow(seen))
  }
  labelled <- with_column(seen, "week", paste("Week", seen$week))
  planned <- paste("Week", c(0, 2, 6, 10))
  panel <- complete_panel(new_panel(y ~ (1 | id), labelled, time = "week", schedule = planned))
  expect_identical(panel$data$week, factor(rep(planned, 60L), planned))
})

test_that("follow-up must agree with the data", {
  follow <- function(end) new_panel(model, with_column(trial, "end", end), follow_up = "end")
  expect_refusal(follow(1), "outside the follow-up")
  expect_refusal(follow(10 + trial$week), "changes within subject 1")
  expect_refusal(follow(Sys.Date()), "`end` is a date, but `week` is a number")
  expect_identical(follow(ifelse(trial$week == 0, 12, NA))$follow_up$end, rep(12, 60L))
  last <- ave(ifelse(is.na(trial$y), 0, trial$week), trial$id, FUN = max)
  expect_identical(follow(last)$outcome$values, trial$y[!is.na(trial$y)])
})

test_that("covariates of missed visits are filled in only where they are determined", {
  missed <- is.na(trial$y)
  trial$root <- sqrt(trial$week)
  blanked <- trial
  blanked[missed, c("arm", "age", "root")] <- NA
  formula <- y ~ root * arm + age + (1 | id)
  expect_identical(
    new_panel(formula, blanked, time = "week")$outcome$x, new_panel(formula, trial)$outcome$x
  )
  blanked$z[missed] <- NA
  panel <- new_panel(y ~ week + z + (1 | id), blanked, time = "week")
  expect_match(describe_panel(panel)[1L], paste("left out:", sum(missed), "rows without `z`"))
  expect_refusal(complete_panel(panel), "The covariate `z` is unknown")
  expect_identical(is.na(complete_panel(panel, FALSE)$outcome$x[, "z"]), missed)
})

test_that("a row left out for a covariate is counted, and never passes for a missed visit", {
  panel <- new_panel(model, with_column(trial, "age", NA, c(1L, 4:6)))
  expect_match(describe_panel(panel)[1L], "4 rows without `age`, and with them 1 subject")
  expect_equal(missed_visits(panel), sum(is.na(trial$y[-(4:6)])))
  expect_refusal(complete_panel(panel), "`age` is missing in row 1,")
})

test_that("a plain mixed model takes replicates and a missing time as lme4 does, and says so", {
  replicated <- rbind(trial, transform(trial[1:30, ], y = y + 1))
  panel <- new_panel(model, with_column(replicated, "week", NA, 50L))
  expect_match(describe_panel(panel), "1 row without `week`", all = FALSE)
  expect_match(describe_panel(panel), "30 rows repeating a visit", all = FALSE)
  expect_refusal(new_panel(model, trial[c(1:180, 1L), ]), "rows 1 and 181")
  expect_null(new_panel(model, trial[c(1:180, 1L), ], schedule = FALSE)$schedule)
})

test_that("doubtful values are pointed out, and ordinary ones are not", {
  for (code in c(-99, 999)) {
    expect_warning(
      new_panel(model, with_column(trial, "y", code, 4L)), paste("`y` is", code, "in row 4"),
      class = "auxlong_warning"
    )
  }
  dotted <- with_column(trial, "arm", replace(as.character(trial$arm), 4:6, "."))
  expect_warning(new_panel(y ~ arm + (1 | id), dotted), "`arm` is \".\" in row 4")
  expect_warning(new_panel(model, with_column(trial, "id", 1e17 + 64 * trial$id)), "more digits")
  expect_silent(new_panel(model, with_column(trial, "age", 39 + trial$id)))
  expect_warning(new_panel(model, trial[!is.na(trial$y), ], ~z), "never seen where `y` is missing")
  expect_silent(new_panel(model, with_column(trial, "y", trial$z + sin(1:180)), ~z))
  expect_match(describe_panel(new_panel(model, trial), mmrm = TRUE), "as a factor", all = FALSE)
})

test_that("codes and ranges are categories, while damaged numbers are not", {
  clean <- function(...) clean_column(c(...), "x")
  expect_identical(levels(clean("1", "2", "3+", " ")), c("1", "2", "3+"))
  expect_length(levels(clean(rep(1:2, 50L), "3a", "4+", "5-9")), 5L)
  expect_length(levels(clean(1:3, "Other")), 4L)
  expect_length(levels(clean(paste(1:8 * 5, "mg"))), 8L)
  expect_length(levels(clean(paste("Site", 1:40), paste0(1:40, "-", 2:41))), 80L)
  expect_length(levels(clean("<5", "5-10", ">10")), 3L)
  expect_length(levels(clean(sprintf("%03d", 1:40))), 40L)
  expect_length(levels(clean_column(factor(1:40), "x")), 40L)
  expect_refusal(clean("1", "0", "."), "\".\" in row 3")
  expect_refusal(clean(1:20, "refused"), "\"refused\" in row 21")
  expect_refusal(clean(paste0(1:20, "%")), "numbers as text")
})

test_that("labelled columns are numbers or categories, and the printout says which", {
  skip_if_not_installed("haven")
  trial$arm <- haven::labelled(as.integer(trial$arm), c(control = 1L, drug = 2L))
  trial$week <- haven::labelled(trial$week, c(Baseline = 0, "Week 2" = 2, "Week 10" = 10))
  trial$age <- haven::labelled(trial$age, c(Refused = -9))
  lines <- describe_panel(new_panel(model, trial))
  expect_match(lines, "`arm` was used as categories", all = FALSE)
  expect_match(lines, "`week` was used as a number", all = FALSE)
  expect_match(lines, "`age` was used as a number", all = FALSE)
  lines <- describe_panel(new_panel(y ~ factor(week) + as.numeric(arm) + (1 | id), trial))
  expect_match(lines, "`arm` was used as a number", all = FALSE)
  expect_match(lines, "`week` was used as categories", all = FALSE)
})

test_that("64-bit integers keep all their digits", {
  skip_if_not_installed("bit64")
  digits <- c("9007199254740993", "9223372036854775807", "-1000000000", "-1", "0", NA)
  expect_identical(integer64_text(bit64::as.integer64(digits)), digits)
})

test_that("visit labels whose order is plain are read in that order", {
  set.seed(31)
  times_of <- function(labels, as = factor) {
    data <- expand.grid(visit = labels, id = c("Ann", "Nan", "Na"), stringsAsFactors = FALSE)
    data <- transform(data, visit = as(visit), y = rnorm(nrow(data)))
    panel <- new_panel(y ~ 1 + (1 | id), data, time = "visit")
    levels(panel$data$visit)[order(panel$level_times)]
  }
  for (labels in list(
    c("1st", "2nd", "3rd"), c("I", "II", "III"), c("Admission", "Discharge"),
    c("Baseline", "Month 3", "Month 6", "Study end")
  )) {
    expect_identical(times_of(labels), labels)
  }
  expect_identical(times_of(c("pre", "post"), identity), c("pre", "post"))
})

test_that("a factor covariate may have a rare level among numbered ones", {
  set.seed(32)
  data <- mixed_cohort(100)
  data$stage <- factor(c("Other", rep(1:3, 33))[data$id])
  expect_length(coef(mixed_fit(y ~ stage + (1 | id), data)), 4L)
})

test_that("one text in two encodings is one subject, and one category", {
  d <- transform(tidy_trial(), id = paste0("J\u00fcrg ", id), arm = paste0("\u00e9", arm))
  mixed <- d
  later <- d$week > 0
  for (name in c("id", "arm")) mixed[[name]][later] <- iconv(d[[name]][later], "UTF-8", "latin1")
  expect_setequal(Encoding(mixed$id), c("UTF-8", "latin1"))
  panel <- new_panel(y ~ arm + (1 | id), mixed, time = "week")
  expect_identical(panel$sizes, rep(3L, 60L))
  expect_identical(panel$outcome$x, new_panel(y ~ arm + (1 | id), d, time = "week")$outcome$x)
})

test_that("distinct rows and first rows are those that match() finds", {
  withr::local_seed(1L)
  draw <- function(values) sample(c(values, NA), 500L, TRUE)
  columns <- list(draw(c(0, 0.1, 1e300)), draw(TRUE), factor(draw(1:3)), cbind(draw(1:2), draw(-1)))
  key <- do.call(paste, as.data.frame(columns))
  expected <- list(group = match(key, unique(key)), first = which(!duplicated(key)))
  expect_identical(distinct_rows(columns), expected)
  for (cells in list(cbind(draw(TRUE), draw(FALSE)), cbind(draw("a"), draw("b")))) {
    key <- paste(cells[, 1L], cells[, 2L])
    expect_identical(distinct_rows(list(cells))$group, match(key, unique(key)))
  }
  group <- draw(c(1:4, 6L))
  expect_identical(first_in_groups(group, 7L), match(1:7, group))
})

test_that("a matrix varies within subjects if any of its columns does", {
  d <- tidy_trial()
  d$late <- cbind(d$week > 0, d$week == 0) + 0
  d$signs <- cbind(d$age * ifelse(d$week == 2, -1, 1), d$age)
  d$fixed <- cbind(sin(d$id), cos(d$id))
  panel <- new_panel(y ~ 0 + late + signs + fixed + (1 | id), d, time = "week")
  expect_identical(unname(panel$varies[c("late", "signs", "fixed")]), c(TRUE, TRUE, FALSE))
  d$fixed[7L, 2L] <- -99
  expect_warning(new_panel(y ~ fixed + (1 | id), d), "`fixed` is -99 in row 7")
})

test_that("a matrix of text is refused, in the data and in new data", {
  d <- tidy_trial()
  fit <- mixed_fit(y ~ arm + (1 | id), d)
  d$arm <- cbind(as.character(d$arm), "drug")
  refused(mixed_fit(y ~ arm + (1 | id), d), "`arm` is a matrix of text")
  refused(predict(fit, d), "`arm` is a matrix of text")
  d$arm <- cbind(d$id, d$id)
  refused(predict(fit, d), "`arm` in `newdata` must be of the kind")
})
