#' Data and arguments that all methods share
#'
#' Every function takes long data, one row per subject and visit, and reads them by the same rules.
#' To change the method, change the function's name and nothing else.
#'
#' @param formula The analysis model in lme4's syntax, with one grouping factor, the subject:
#'   `y ~ time * arm + (time | id)`. `||`, `offset()`, `poly()`, `ns()` and transformed responses
#'   work.
#' @param data A data frame, tibble or data.table with one row per subject and visit, in any order.
#'   It is never modified. Keep the rows whose outcome is missing. See [auxlong_data].
#' @param auxiliary The auxiliary variables, as in `~ z1 + log(z2)`. A two-sided formula, or a list
#'   of them, also spells out each one's model.
#' @param family The outcome's family: `gaussian()`, `binomial()` (logit or probit), `poisson()` or
#'   `"ordinal"` (cumulative logit, `P(Y <= k) = plogis(cut_k - eta)`). By default numbers are
#'   Gaussian, a logical or two categories binomial, and an ordered factor ordinal.
#' @param auxiliary_family One family for all auxiliaries, or a list matched by name;
#'   `"multinomial"` is allowed too. By default two values are binomial, an ordered factor is
#'   ordinal, other factors and text are multinomial, and other numbers are Gaussian.
#' @param id The name of the subject column. By default, the formula's grouping factor.
#' @param time The name of the column that orders the visits: numbers, dates, date-times,
#'   durations, a factor, or labels such as `"Week 2"`. It need not be in the formula. By default,
#'   the formula's one numeric covariate that varies within subjects.
#' @param schedule The planned values of `time`; a planned visit without a row is missing. By
#'   default, the values of `time` if subjects share a few. `FALSE` says that times are irregular.
#' @param follow_up The name of the column that ends each subject's follow-up (death, the end of
#'   the study), or two names for its start and end, on the scale of `time`. `NA` is no limit.
#'   Nobody is at risk, weighted or imputed outside it.
#'
#' @section What counts as missing:
#' On a schedule, a planned visit is missing if its outcome is `NA` or it has no row. With irregular
#' times only a row with an `NA` outcome is. Times are taken as a schedule if they are a factor, or
#' if there are at most 100 values, most are shared, half of the subjects start together, and
#' subjects have a row at 40% of the times up to their last. The printout says which it was.
#'
#' Blank text, SPSS's user-missing codes and the tagged `NA`s of SAS and Stata are missing. A row
#' that lacks a covariate of `formula` is left out and counted, unless its outcome is missing too
#' and the subject or the visit determines the covariate, which is then filled in. Columns that the
#' call does not use, and `options(na.action)`, play no part.
#'
#' @section How columns are read:
#' * A labelled column from haven gives categories if each of its values has a label, and a number
#'   otherwise. It is also a number if it is the outcome, if the formula computes with it, or if
#'   its labels name visits. `factor(x)` or `as.numeric(x)` in the formula overrules this, and the
#'   printout says what was done.
#' * Text becomes a factor. Numbered labels take their natural order: "Baseline", "Week 2",
#'   "Week 10".
#' * A factor's unused levels get no coefficient, but functions such as `as.numeric(visit)` see
#'   them, as in [lm()]. A matrix of contrasts that includes an unused level is an error.
#' * In a formula, a date counts days and a date-time seconds since 1970, as in [lm()]. Time since
#'   each subject's baseline is usually what is wanted there.
#' * Terms that learn from the data, such as `poly()`, `ns()`, `scale()` or `I(x - mean(x))`, learn
#'   from the rows that have an outcome. Their coefficients equal lme4's on those rows, whether a
#'   missed visit is a row of `NA` or no row.
#' * Other terms that look across rows, such as `ave(x, id)` or `cut(x, 3)`, cannot keep what they
#'   learn. They are an error where missed visits or `newdata` would change their values: compute
#'   them as a column first.
#'
#' @section What is refused:
#' These give an error that names the column, a row and the remedy:
#' * numbers read as text (`"3,5"`, `"."`, `"<5"`, `"n/a"`, `"#VALUE!"`, `"62 kg"`, or any other
#'   text in under 5% of the rows), and dates read as text. `factor(x)` in the formula says that
#'   they are categories;
#' * levels that differ only in case or spaces;
#' * visit labels whose order is unclear, as text or as a factor whose levels are merely
#'   alphabetical (an ordered factor is trusted), and levels that contradict their numbers;
#' * two rows for one scheduled visit, and a missing subject or time;
#' * an infinite value or the log of zero, and an outcome outside follow-up;
#' * a constant auxiliary, the outcome as its own, and a second grouping factor.
#'
#' Without `time` or an auxiliary, a mixed model leaves out a row without a time, as lme4 does, and
#' takes rows at one time as replicates if a tenth of all rows are such and they are not all exact
#' copies; its printout counts both. A design can have 2,000 columns and a billion cells, and a
#' schedule 50 million planned rows.
#'
#' These give a warning: a lone -99 or 999, as a number, a category or a labelled code; a category
#' such as `"."`; numeric ids of more than 15 digits; aliased columns, which are left out, with the
#' empty cells behind them; an auxiliary that is never seen where the outcome is missing.
#'
#' @section Wide data:
#' Data with one row per subject and a column per visit must be made long first, with
#' [stats::reshape()] as below, or with
#' `tidyr::pivot_longer(wide, -c(id, arm), names_to = c(".value", "week"), names_sep = "_",
#' names_transform = list(week = as.numeric))`. Do not drop the rows whose outcome is missing.
#'
#' @examples
#' wide <- data.frame(
#'   id = 1:4, arm = c("drug", "drug", "placebo", "placebo"),
#'   score_0 = c(31, 28, 30, 26), score_12 = c(30, NA, 27, NA),
#'   rating_0 = c(1.2, 2.3, 1.1, 2.8), rating_12 = c(1.4, 3.9, 1.7, 4.1)
#' )
#' long <- reshape(wide,
#'   direction = "long", idvar = "id", timevar = "week", varying = 3:6, sep = "_"
#' )
#' long
#' @name auxlong_data
NULL
