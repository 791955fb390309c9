# Each form of messy data, through each function that takes data.

trial <- tidy_trial()
trial$t <- trial$week
model <- y ~ t * arm + age + (1 | id)
times_of <- function(data, time) sort(unique(data[[time]]))

# Each takes (formula, data, auxiliary, time).
methods <- list(
  missing_summary = function(f, d, a, time) missing_summary(f, d, a, time = time),
  mixed_fit = function(f, d, a, time) mixed_fit(f, d, time = time),
  mmrm = function(f, d, a, time) mixed_fit(f, d, time = time, covariance = "unstructured"),
  gee_fit = function(f, d, a, time) gee_fit(f, d, time = time, correlation = "ar1"),
  amar_test = function(f, d, a, time) amar_test(f, d, auxiliary = a, time = time),
  joint_fit = function(f, d, a, time) joint_fit(f, d, auxiliary = a, time = time),
  kronecker = function(f, d, a, time) {
    joint_fit(f, d, auxiliary = a, time = time, association = "kronecker")
  },
  mi_auxiliary = function(f, d, a, time) mi_auxiliary(f, d, auxiliary = a, time = time, m = 5L),
  ipw_fit = function(f, d, a, time) ipw_fit(f, d, auxiliary = a, time = time),
  compare_methods = function(f, d, a, time) compare_methods(f, d, auxiliary = a, time = time),
  visit_test = function(f, d, a, time) visit_test(f, d, time = time, times = times_of(d, time)),
  visit_fit = function(f, d, a, time) {
    visit_fit(f, d, time = time, times = times_of(d, time), method = "weighting")
  },
  plot_visits = function(f, d, a, time) plot_visits(f, d, time = time)
)
auxiliary_methods <- setdiff(
  names(methods), c("mixed_fit", "mmrm", "gee_fit", "visit_test", "visit_fit", "plot_visits")
)
printing_methods <- setdiff(names(methods), "plot_visits")

# A method's `result`, with the `warnings` that the package gave.
run <- function(method, data = trial, formula = model, auxiliary = ~z, time = "week") {
  warnings <- character()
  result <- withCallingHandlers(
    withr::with_seed(1L, methods[[method]](formula, data, auxiliary, time)),
    auxlong_warning = function(condition) {
      warnings <<- c(warnings, conditionMessage(condition))
      invokeRestart("muffleWarning")
    }
  )
  list(result = result, warnings = warnings)
}

# Numbers that hold a method's result.
numbers <- function(...) {
  result <- run(...)$result
  kinds <- c("auxlong_fit", "htest", "auxlong_missing", "auxlong_comparison", "ggplot")
  unname(switch(kinds[inherits(result, kinds, which = TRUE) > 0L],
    auxlong_fit = c(coef(result), vcov(result)),
    htest = c(result$statistic, result$parameter),
    auxlong_missing = c(result$visits$missing, result$differences$difference),
    auxlong_comparison = tidy(result)$estimate,
    ggplot = sort(result$data$height)
  ))
}
clean <- lapply(setNames(nm = names(methods)), numbers)

expect_as_clean <- function(form, ...) {
  for (method in names(methods)) {
    testthat::expect_equal(
      numbers(method, ...), clean[[method]],
      tolerance = 1e-7, label = paste(method, "on", form)
    )
  }
}

expect_printed <- function(text, ..., among = printing_methods) {
  for (method in among) {
    testthat::expect_match(printed_text(run(method, ...)$result), text, label = method)
  }
}

expect_warned <- function(text, ..., among = names(methods)) {
  for (method in among) {
    testthat::expect_match(run(method, ...)$warnings, text, all = FALSE, label = method)
  }
}

expect_refused <- function(message, ..., among = names(methods)) {
  for (method in among) {
    testthat::expect_error(run(method, ...), message, class = "auxlong_error", label = method)
  }
}

changed <- function(...) with_column(trial, ...)
rating <- c(0, 0.5, 1, 2)[findInterval(trial$z, -1:1) + 1L]

test_that("the order of the rows, and rows and columns that hold nothing, change nothing", {
  expect_as_clean("shuffled rows", trial[withr::with_seed(1L, sample(180L)), ])
  expect_as_clean("empty rows", trial[c(NA, 1:90, NA, 91:180), ])
  expect_as_clean("an unused column", changed("comment", c(NA, "n/a", " ")))
  expect_as_clean("unused levels", changed("arm", factor(trial$arm, c("x", "control", "drug"))))
  blank <- transform(trial, id = as.character(id), arm = as.character(arm))[c(1:180, NA), ]
  blank[181L, c("id", "arm")] <- c("", " ")
  blank$arm[is.na(blank$y)] <- ""
  expect_as_clean("empty text", blank)
  for (action in c("na.fail", "na.pass", "na.exclude")) {
    withr::with_options(list(na.action = action), expect_as_clean(action))
  }
})

test_that("ids may be text, factors or long numbers", {
  expect_as_clean("text ids", changed("id", paste0("P-", trial$id)))
  expect_as_clean("factor ids", changed("id", factor(trial$id, 70:1)))
  expect_as_clean("long ids", changed("id", 1e14 + trial$id))
  skip_if_not_installed("bit64")
  long <- bit64::as.integer64("9007199254740992") + trial$id
  expect_as_clean("64-bit ids", changed("id", long))
})

test_that("tibbles and data.tables are read, and never modified", {
  skip_if_not_installed("dplyr")
  skip_if_not_installed("data.table")
  expect_as_clean("a tibble", dplyr::as_tibble(trial))
  expect_as_clean("a grouped tibble", dplyr::group_by(trial, dplyr::across(c("arm", "end"))))
  table <- data.table::as.data.table(trial[180:1, ])
  before <- data.table::copy(table)
  expect_as_clean("a data.table", table)
  expect_identical(table, before)
})

test_that("names may hold spaces, accents, percent signs and braces", {
  names <- c(
    id = "patient id", week = "week {n}", arm = "bras \u00e9tudi\u00e9", age = "age %s",
    z = "z (100%)", y = "sc\u00f6re {%d}", t = "t`1"
  )
  renamed <- setNames(trial[names(names)], names)
  rename <- function(formula) eval(do.call(substitute, list(formula, lapply(names, as.name))))
  skip_if_not(l10n_info()[["UTF-8"]])
  expect_as_clean("odd names", renamed, rename(model), rename(~z), names[["week"]])
  renamed[[names[["y"]]]][4L] <- Inf
  expect_refused("\\{%d\\}` is Inf in row 4", renamed, rename(model), rename(~z), names[["week"]])
})

test_that("haven's labels, user-missing codes and tagged NAs are understood", {
  skip_if_not_installed("haven")
  spss <- stata <- trial
  spss$arm <- stata$arm <- haven::labelled(as.double(trial$arm), c(control = 1, drug = 2), "Arm")
  spss$week <- haven::labelled(trial$week, c(Start = 0, Middle = 2, End = 10))
  spss$id <- haven::labelled_spss(trial$id, na_values = 0L)
  codes <- replace(trial$y, is.na(trial$y), rep_len(c(-9, 998, 999), sum(is.na(trial$y))))
  spss$y <- haven::labelled_spss(codes, c(Refused = -9), na_values = -9, na_range = c(990, Inf))
  expect_as_clean("SPSS columns", spss)
  expect_printed("`y` was used as a number", spss)
  expect_printed("`arm` was used as categories", spss)
  tagged <- replace(trial$y, is.na(trial$y), haven::tagged_na("r"))
  stata$y <- haven::labelled(tagged, c(Refused = haven::tagged_na("r")))
  stata$z <- structure(trial$z, label = "Rating", format.stata = "%9.0g")
  expect_as_clean("Stata columns", stata)
})

test_that("time may be a date, a date-time, a duration, a factor or labels", {
  start <- as.Date("2024-03-01")
  labels <- paste("Week", trial$week)
  forms <- list(
    dates = start + 7 * trial$week, "date-times" = as.POSIXct(start) + 3600 * trial$week,
    durations = as.difftime(trial$week, units = "weeks"), "a factor" = factor(trial$week),
    labels = labels, "a baseline label" = sub("Week 0", "Baseline", labels),
    "ordered words" = ordered(trial$week, labels = c("entry", "midway", "termination"))
  )
  for (form in names(forms)) expect_as_clean(form, changed("week", forms[[form]]))
})

test_that("numbers read as text are refused, with an example row", {
  for (text in c("3,5", ".", "<5", "n/a", "#VALUE!", ".A", "about 2")) {
    remedy <- if (text == "3,5") "Read the file with its decimal mark" else "Replace such values"
    message <- function(name) {
      paste0("`", name, "` holds numbers as text.*\"", text, "\" in row 4. ", remedy)
    }
    expect_refused(message("y"), changed("y", text, 4L))
    expect_refused(message("age"), changed("age", factor(replace(trial$age, 4L, text))))
    expect_refused(message("week"), changed("week", text, 4L))
    expect_refused(message("z"), changed("z", text, 4L), among = auxiliary_methods)
    expect_refused(message("z"), changed("z", replace(rating, 4L, text)), among = auxiliary_methods)
  }
  expect_refused("`y` holds numbers as text.*as.numeric", changed("y", as.character(trial$y)))
  expect_refused("`age` holds.* years\" in row 1. Keep", changed("age", paste(trial$age, "years")))
})

test_that("dates read as text are refused", {
  for (format in c("%Y-%m-%d", "%d/%m/%Y", "%m/%d/%y %H:%M", "%dMAR%Y")) {
    dates <- format(as.Date("2024-03-20") + trial$week, format)
    expect_refused("`week` holds dates as text.*in row 1.*as.Date", changed("week", dates))
    expect_refused("`age` holds dates as text", changed("age", factor(dates)))
  }
})

test_that("levels that differ only in case or spaces are refused", {
  for (twin in c("Drug", "drug ")) {
    arms <- replace(as.character(trial$arm), 7:9, twin)
    expect_refused("`arm` .*differ only in case or spaces.*row 7", changed("arm", arms))
  }
  ids <- replace(paste0("P", trial$id), 2L, "p1")
  expect_refused("`id` has values that differ.*row 2", changed("id", ids))
  expect_refused("`id` has values that differ.*row 2", changed("id", "1 ", 2L))
  expect_refused("`id` has values that differ.*row 2", changed("id", "1\u00a0", 2L))
})

test_that("visits must be in a clear order, once each", {
  expect_refused("order of the visits in `week`.*in row", changed("week", c("start", "mid", "end")))
  words <- factor(rep(c("start", "mid", "end"), 60L))
  expect_refused("\"end\" in row 3, and its levels are merely alphabetical", changed("week", words))
  alphabetical <- factor(paste("Week", trial$week))
  expect_refused("\"Week 10\" comes before \"Week 2\" in row 2", changed("week", alphabetical))
  expect_refused("Subject 2 of `id` has two rows.*rows 4 and 181", trial[c(1:180, 4L), ])
  for (fit in list(mixed_fit, gee_fit)) {
    expect_error(fit(model, rbind(trial, trial)), "rows 1 and 181", class = "auxlong_error")
  }
})

test_that("a missing id or time, an infinite value and the log of zero are refused", {
  expect_refused("subject `id` is missing in row 4", changed("id", NA, 4L))
  expect_refused("subject `id` is \".\" in row 4.*Fill it in", changed("id", ".", c(4L, 8L)))
  expect_refused("`week` is Inf in row 4", changed("week", Inf, 4L))
  expect_refused("`z` is Inf in row 4", changed("z", Inf, 4L), among = auxiliary_methods)
  expect_refused(
    "`log\\(z\\)` is -Inf in row 4.*add a constant", changed("z", replace(exp(trial$z), 4L, 0)),
    auxiliary = ~ log(z), among = auxiliary_methods
  )
  serology <- changed("serology", replace(trial$age, 4L, Inf))
  expect_refused("row 4. Infinite values", serology, y ~ t + serology + (1 | id))
  expect_refused("time `week` is missing in row 4", changed("week", NA, 4L))
  expect_refused("`age` is -Inf in row 4", changed("age", -Inf, 4L))
  expect_refused("`y` is 1e\\+300 in row 4", changed("y", 1e300, 4L))
  logged <- log(y) ~ t + (1 | id)
  expect_refused("`log\\(y\\)` is -Inf in row 4.*log of zero", changed("y", 0, 4L), logged)
})

test_that("an auxiliary must vary and differ from the outcome, and only subjects group", {
  among <- auxiliary_methods
  expect_refused("auxiliary `z` is constant", changed("z", 1), among = among)
  expect_refused("auxiliary `z` is missing in every row", changed("z", NA), among = among)
  expect_refused("`log\\(y\\)` is the outcome", auxiliary = ~ log(y), among = among)
  expect_refused("`z` is the outcome", changed("z", 3 - 2 * trial$y), among = among)
  expect_refused("more than one grouping factor", formula = y ~ t + (1 | id) + (1 | arm))
})

test_that("data with nothing to analyse are refused", {
  expect_refused("no rows", trial[0L, ])
  expect_refused("must be a data frame", as.matrix(trial))
  expect_refused("right separator", data.frame(id.week.y = "1;0;20"))
  expect_refused("no column `week`. It has `X1` and `X2`", data.frame(diag(2L)))
  expect_refused("only one subject", trial[1:3, ])
  expect_refused("`y` is missing in every row", changed("y", NA))
  expect_refused("all are empty", trial[c(NA_integer_, NA), ])
  expect_refused("all are without `age`", changed("age", NA))
  expect_refused("`age` is a column of type list", changed("age", as.list(trial$age)))
})

test_that("a few-valued auxiliary and an MMRM's numeric visit are pointed out", {
  ordinal <- "`z` has only the values 0, 0.5, 1 and 2, so it is probably ordinal"
  expect_printed(ordinal, changed("z", rating), among = auxiliary_methods)
  numeric <- y ~ week * arm + (1 | id)
  withr::local_seed(1L)
  results <- suppressWarnings(classes = "auxlong_warning", list(
    mixed_fit(numeric, trial, covariance = "unstructured"),
    mi_auxiliary(numeric, trial, ~z, m = 5L, covariance = "unstructured"),
    compare_methods(numeric, trial, ~z, m = 5L, covariance = "unstructured")
  ))
  for (result in results) expect_match(printed_text(result), "as a factor: `factor\\(week\\)`")
})

test_that("codes for missing are pointed out, in runs and among categories too", {
  expect_warned("`y` is -99 in row 4.*code for missing", changed("y", -99, 4L))
  expect_warned("`age` is 999 in row 4", changed("age", rep(999:998, each = 3L), 4:9))
  expect_warned("`z` is 999 in row 4", changed("z", 999, 4L), among = auxiliary_methods)
  codes <- replace(as.double(trial$arm), 4:30, -99)
  expect_warned("`arm` is \"-99\" in row 4.*code for missing", changed("arm", factor(codes)))
  skip_if_not_installed("haven")
  arms <- haven::labelled(codes, c(control = 1, drug = 2, Declined = -99))
  expect_warned("`arm` is \"Declined\" in row 4.*code for missing", changed("arm", arms))
})

test_that("aliased columns and empty cells are named", {
  twice <- changed("months", 12 * trial$age)
  expect_warned("aliased with other columns: `months`", twice, update(model, ~ . + months))
  empty <- changed("y", NA, trial$arm == "drug" & trial$week == 10)
  cell <- "never seen at \\(factor\\(week\\) = 10, arm = drug\\)"
  # No weight can stand for a visit that nobody made.
  among <- setdiff(names(methods), "visit_fit")
  expect_warned(cell, empty, y ~ factor(week) * arm + (1 | id), among = among)
})

test_that("every printout accounts for the subjects and rows left out", {
  data <- changed("age", NA, 1:3)[c(1:180, NA), ]
  left_out <- "1 row empty, 3 rows without `age`, and with them 1 subject"
  expect_printed(paste("59 subjects and 177 rows; left out:", left_out), data)
})
