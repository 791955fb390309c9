# The auxiliaries' terms in the dropout model: one for each auxiliary and lag.

#' @param lags What the user passed.
#' @return The lags, longest first.
#' @noRd
check_lags <- function(lags) {
  check_number(lags, "lags", 0, 100, whole = TRUE, size = max(length(lags), 1L))
  rev(which(0:100 %in% lags) - 1L)
}

#' An auxiliary's terms in the dropout model
#'
#' One that is recorded only on each subject's first row is a property of the subject. One that is
#' never seen at a miss has no term for the current visit.
#' @param auxiliary List from `new_response()`.
#' @inheritParams dropout_model
#' @param misses Integer vector: the rows of the events.
#' @return A list with, for each lag, the auxiliary's `name`, the `lag` (`NA` for a subject's
#'   property) and the `columns`.
#' @noRd
auxiliary_terms <- function(auxiliary, panel, lags, misses) {
  values <- auxiliary$values
  term <- function(lag, values, suffix) {
    list(name = auxiliary$name, lag = lag, columns = response_columns(values, auxiliary, suffix))
  }
  firsts <- first_rows(panel)
  if (is_seen_only_at(values, firsts)) {
    return(list(term(NA_integer_, values[firsts][panel$subject], "")))
  }
  if (length(misses) && anyNA(values) && all(is.na(values[misses]))) lags <- lags[lags > 0L]
  if (!length(lags)) {
    abort(
      "The auxiliary `", auxiliary$name, "` is never seen at a missed visit, so `lags = 0` leaves ",
      "nothing of it. Use `lags = 1`, or put back the rows whose outcome is missing."
    )
  }
  lapply(lags, function(lag) {
    earlier <- if (lag > 0L) past_of(values, panel, paste0("back", lag))[[1L]] else values
    term(lag, earlier, paste0("_lag", lag))
  })
}

#' Is a variable missing on all rows but the given ones?
#' @param values Numeric vector.
#' @param rows Integer vector, without repeats.
#' @noRd
is_seen_only_at <- function(values, rows) {
  (anyNA(values) || length(rows) == length(values)) && all(is.na(values[-rows]))
}

#' The columns of some auxiliary terms, as one list
#' @param terms List of entries from `auxiliary_terms()`.
#' @noRd
term_columns <- function(terms) {
  do.call(c, c(list(list()), lapply(terms, `[[`, "columns")))
}

#' The columns of each auxiliary's shortest lag
#' @param terms List of entries from `auxiliary_terms()`, longest lag first.
#' @noRd
latest_columns <- function(terms) {
  term_columns(terms[!duplicated(vapply(terms, `[[`, "", "name"), fromLast = TRUE)])
}

#' On which rows was a term not seen?
#' @param term List: an entry from `auxiliary_terms()`.
#' @noRd
is_unseen <- function(term) is.na(term$columns[[1L]])

#' @inheritParams is_unseen
#' @noRd
has_unseen <- function(term) anyNA(term$columns[[1L]])

#' Is a term read at the visit at risk, and not always seen there?
#' @inheritParams is_unseen
#' @noRd
is_fallible <- function(term) identical(term$lag, 0L) && has_unseen(term)

#' What the printout says of auxiliaries that could not enter as `lags` asked
#' @inheritParams risk_sets
#' @inheritParams dropout_model
#' @noRd
lag_notes <- function(model, lags) {
  names <- vapply(model$terms, `[[`, "", "name")
  used <- vapply(model$terms, `[[`, 0L, "lag")
  fixed <- names[is.na(used)]
  blind <- if (0L %in% lags) setdiff(names, c(fixed, names[used %in% 0L]))
  c(
    paste0(
      "`", fixed, "` is recorded at the first visit only, and enters as a baseline value.",
      recycle0 = TRUE
    ),
    paste0(
      "`", blind, "` is never seen at a missed visit, so only its earlier values enter. Dropout ",
      "that follows a change in it since the last visit can be neither detected nor corrected.",
      recycle0 = TRUE
    )
  )
}
