# A small simulated trial on a schedule, with dropout that depends on the auxiliary `z`.
tidy_trial <- function(subjects = 60L, seed = 11L) {
  withr::local_seed(seed)
  weeks <- c(0, 2, 10)
  id <- rep(seq_len(subjects), each = 3L)
  trial <- data.frame(
    id = id, week = weeks, arm = factor(c("control", "drug"))[id %% 2L + 1L],
    age = round(rnorm(subjects, 70, 5))[id], end = 10
  )
  level <- rnorm(subjects)[id]
  trial$z <- round(level + rnorm(length(id)), 3L)
  trial$y <- round(20 + level + 0.5 * trial$z - 0.1 * trial$week + rnorm(length(id)), 3L)
  leaves <- trial$week > 0 & runif(length(id)) < plogis(trial$z / 2 - 1.6)
  trial$y[ave(leaves, id, FUN = cumsum) > 0] <- NA
  trial
}

# `data` with one column replaced, or only some rows of it.
with_column <- function(data, name, values, rows = NULL) {
  if (is.null(rows)) data[[name]] <- values else data[[name]][rows] <- values
  data
}

# The text of a printout on one line.
printed_text <- function(x) {
  gsub("\\s+", " ", paste(utils::capture.output(print(x)), collapse = " "))
}
