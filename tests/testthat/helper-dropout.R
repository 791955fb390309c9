# A small simulated trial whose dropout depends on the last outcome and the current auxiliary.
amar_trial <- function(n = 300, visits = 4, gaps = FALSE, outcome = identity) {
  effect <- rnorm(n)
  deviation <- matrix(rnorm(n * visits), n)
  time <- col(deviation) - 1
  z <- 0.5 * effect + deviation
  full <- matrix(outcome(effect + 0.8 * deviation - 0.2 * time + rnorm(n * visits, sd = 0.6)), n)
  y <- full
  last <- y[, 1]
  for (k in 2:visits) {
    missed <- runif(n) < plogis(-1.5 + 0.6 * z[, k] + 0.2 * last) | (!gaps & is.na(y[, k - 1]))
    y[missed, k] <- NA
    last <- ifelse(missed, last, y[, k])
  }
  long <- function(wide) c(t(wide))
  data.frame(
    id = rep(seq_len(n), each = visits), time = long(time),
    arm = rep(seq_len(n) %% 2, each = visits),
    z = long(z), y = long(y), full = long(full)
  )
}

dropout_formula <- y ~ time * arm + (1 | id)

# A two-visit trial with a row for each subject.
dropout_wide <- function(data) {
  first <- data[data$time == 0, ]
  second <- data[data$time == 1, ]
  data.frame(
    arm = first$arm, y1 = first$y, y2 = second$y, z1 = first$z, z2 = second$z,
    missing = is.na(second$y)
  )
}

# The value `lag` rows earlier in the same subject.
earlier_row <- function(values, id, lag = 1) {
  ave(values, id, FUN = function(own) c(rep(NA, lag), own)[seq_along(own)])
}
