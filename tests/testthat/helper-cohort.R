# A simulated cohort with a response of every family. All share a subject effect and a visit-level
# shock, and each has a subject effect and noise of its own.
mixed_cohort <- function(subjects, times = 0:2, slopes = 0, missing = 0) {
  d <- expand.grid(time = times, id = seq_len(subjects))
  each <- function(values) values[d$id]
  d$arm <- each(rep_len(0:1, subjects))
  d$age <- each(runif(subjects, 50, 80))
  common <- 0.7 * each(rnorm(subjects)) + 0.5 * rnorm(nrow(d)) + 0.3 * d$arm - 0.2 * d$time +
    slopes * each(rnorm(subjects)) * d$time
  latent <- function() {
    common + 0.7 * each(rnorm(subjects)) + slopes * each(rnorm(subjects)) * d$time +
      0.8 * rnorm(nrow(d))
  }
  d$y <- 10 + 2 * latent()
  d$gauss <- latent()
  d$binary <- as.numeric(latent() > 0)
  d$event <- as.numeric(latent() > 0)
  d$count <- rpois(nrow(d), exp(0.35 * latent()))
  d$grade <- cut(latent(), c(-Inf, -0.7, 0.6, Inf), c("low", "mid", "high"), ordered_result = TRUE)
  d$kind <- cut(latent(), c(-Inf, -0.7, 0.6, Inf), c("a", "b", "c"))
  d$y[d$time > min(times) & runif(nrow(d)) < missing] <- NA
  d
}

# Remove a share of a column's values at random.
with_gaps <- function(d, column, share) {
  d[[column]][runif(nrow(d)) < share] <- NA
  d
}
