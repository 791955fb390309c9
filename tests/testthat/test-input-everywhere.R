# Each form of messy data, through each function that takes data.

trial <- tidy_trial()
trial$t <- trial$week
model <- y ~ t * arm + age + (1 | id)
estimates <- function(fit) unname(c(coef(fit), vcov(fit)))
tested <- function(test) unname(c(test$statistic, test$parameter))

# Each takes (formula, data, auxiliary, time), and gives numbers that hold its result.
methods <- list(
  missing_summary = function(f, d, a, time) {
    found <- missing_summary(f, d, a, time = time)
    c(found$visits$missing, found$differences$difference)
  },
  mixed_fit = function(f, d, a, time) estimates(mixed_fit(f, d, time = time)),
  mmrm = function(f, d, a, time) {
    estimates(mixed_fit(f, d, time = time, covariance = "unstructured"))
  },
  gee_fit = function(f, d, a, time) estimates(gee_fit(f, d, time = time, correlation = "ar1")),
  amar_test = function(f, d, a, time) tested(amar_test(f, d, auxiliary = a, time = time)),
  joint_fit = function(f, d, a, time) estimates(joint_fit(f, d, auxiliary = a, time = time)),
  mi_auxiliary = function(f, d, a, time) {
    estimates(mi_auxiliary(f, d, auxiliary = a, time = time, m = 5L))
  },
  ipw_fit = function(f, d, a, time) estimates(ipw_fit(f, d, auxiliary = a, time = time)),
  compare_methods = function(f, d, a, time) {
    tidy(compare_methods(f, d, auxiliary = a, time = time))$estimate
  },
  visit_test = function(f, d, a, time) {
    tested(visit_test(f, d, time = time, times = sort(unique(d[[time]]))))
  },
  visit_fit = function(f, d, a, time) {
    estimates(visit_fit(f, d, time = time, times = sort(unique(d[[time]])), method = "weighting"))
  },
  plot_visits = function(f, d, a, time) nrow(plot_visits(f, d, time = time)$data)
)
auxiliary_methods <- setdiff(
  names(methods), c("mixed_fit", "mmrm", "gee_fit", "visit_test", "visit_fit", "plot_visits")
)

run <- function(method, data = trial, formula = model, auxiliary = ~z, time = "week") {
  withr::with_seed(1L, suppressWarnings(
    methods[[method]](formula, data, auxiliary, time),
    classes = "auxlong_warning"
  ))
}
clean <- lapply(setNames(nm = names(methods)), run)

expect_as_clean <- function(form, ...) {
  for (method in names(methods)) {
    testthat::expect_equal(
      run(method, ...), clean[[method]],
      tolerance = 1e-7, label = paste(method, "on", form)
    )
  }
}

expect_refused <- function(message, ..., among = names(methods)) {
  for (method in among) {
    testthat::expect_error(run(method, ...), message, class = "auxlong_error", label = method)
  }
}

changed <- function(...) with_column(trial, ...)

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
    labels = labels, "a baseline label" = sub("Week 0", "Baseline", labels)
  )
  for (form in names(forms)) expect_as_clean(form, changed("week", forms[[form]]))
})

test_that("numbers read as text are refused, with an example row", {
  for (text in c("3,5", ".", "<5", "n/a")) {
    message <- function(name) paste0("`", name, "` holds numbers as text.*\"", text, "\" in row 4")
    expect_refused(message("y"), changed("y", text, 4L))
    expect_refused(message("age"), changed("age", factor(replace(trial$age, 4L, text))))
    expect_refused(message("week"), changed("week", text, 4L))
    expect_refused(message("z"), changed("z", text, 4L), among = auxiliary_methods)
  }
  expect_refused("`y` holds numbers as text.*as.numeric", changed("y", as.character(trial$y)))
})

test_that("levels that differ only in case or spaces are refused", {
  for (twin in c("Drug", "drug ")) {
    arms <- replace(as.character(trial$arm), 7:9, twin)
    expect_refused("`arm` .*differ only in case or spaces.*row 7", changed("arm", arms))
  }
  ids <- replace(paste0("P", trial$id), 2L, "p1")
  expect_refused("`id` has values that differ.*row 2", changed("id", ids))
  expect_refused("`id` has values that differ.*row 2", changed("id", "1 ", 2L))
})

test_that("visits must be in a clear order, once each", {
  expect_refused("order of the visits in `week`.*in row", changed("week", c("start", "mid", "end")))
  alphabetical <- factor(paste("Week", trial$week))
  expect_refused("\"Week 10\" comes before \"Week 2\" in row 2", changed("week", alphabetical))
  expect_refused("Subject 2 of `id` has two rows.*rows 4 and 181", trial[c(1:180, 4L), ])
})

test_that("a missing id or time, an infinite value and the log of zero are refused", {
  expect_refused("subject `id` is missing in row 4", changed("id", NA, 4L))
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
  expect_refused("only one subject", trial[1:3, ])
  expect_refused("`y` is missing in every row", changed("y", NA))
  expect_refused("all are empty", trial[c(NA_integer_, NA), ])
  expect_refused("all are without `age`", changed("age", NA))
  expect_refused("`age` is a column of type list", changed("age", as.list(trial$age)))
})
