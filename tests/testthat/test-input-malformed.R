# Ways to damage a column, each a function of the column.
damages <- list(
  identity, as.character, factor, ordered, as.list, as.complex, rev, function(x) x[1L],
  function(x) NA, function(x) NA_character_, function(x) "", function(x) NULL,
  function(x) replace(x, sample(length(x), 1L), NA), function(x) replace(x, -(1:2), NA),
  function(x) replace(x, 2L, NaN), function(x) replace(x, 2L, Inf), function(x) x > median(x),
  function(x) x * 1e200, function(x) x * 1e-200, function(x) cbind(x, x), function(x) scale(x),
  function(x) I(x), function(x) as.Date("2020-01-01") + x, function(x) paste("%s {", x),
  function(x) as.difftime(x, units = "days"), function(x) data.frame(x), function(x) "\xff"
)

formulas <- list(
  y ~ week * arm + age + (1 | id), log(y) ~ poly(week, 2) + offset(age) + (week || id),
  y ~ factor(week) + I(age - mean(age)) + (0 + arm | id), y ~ 0 + (1 | id), I(y > 20) ~ ns(week, 2)
)

test_that("damaged data give a sound panel or an auxlong_error", {
  withr::local_seed(8L)
  trial <- transform(tidy_trial(8L), arm = as.integer(arm))
  pick <- function(...) list(...)[[sample(...length(), 1L)]]
  sound <- 0L
  for (call in 1:300) {
    data <- trial
    for (name in sample(names(data), sample(2L, 1L))) {
      data[[name]] <- do.call(pick, damages)(data[[name]])
    }
    result <- tryCatch(
      suppressWarnings(classes = "auxlong_warning", {
        found <- missing_summary(
          do.call(pick, formulas), data, pick(NULL, ~z, list(z ~ age + (1 | id))),
          family = pick(NULL, NULL, NULL, "ordinal", poisson), id = "id", time = pick(NULL, "week"),
          schedule = pick(NULL, NULL, FALSE, c(0, 2, 6, 10)), follow_up = pick(NULL, "end")
        )
        utils::capture.output(print(found))
        outcome <- found$panel$outcome
        if (all(is.finite(cbind(outcome$x, outcome$z)[!is.na(outcome$values), ]))) "sound"
      }),
      auxlong_error = function(failure) {
        if (grepl("Internal", conditionMessage(failure))) conditionMessage(failure) else "refused"
      },
      condition = function(failure) paste(conditionMessage(failure), deparse1(failure$call))
    )
    sound <- sound + identical(result, "sound")
    if (!isTRUE(result %in% c("sound", "refused"))) fail(paste("Call", call, "gave:", result))
  }
  expect_gt(sound, 30L)
})
