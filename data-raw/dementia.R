# Simulates `dementia` to match the summaries in section 5 of Wang and Hall (2010).
# Run from the repository root: Rscript data-raw/dementia.R
set.seed(2010)
subjects <- 238
ratings <- c("0", "0.5", "1", "2")

# Ratings: a latent impairment, correlated over the year, cut at the paper's counts.
rate <- function(impairment, counts) rep(seq_along(counts), counts)[rank(impairment)]
impairment <- rnorm(subjects)
cdr0 <- rate(impairment, c(158, 65, 15, 0))
cdr1 <- rate(0.7 * impairment + sqrt(1 - 0.7^2) * rnorm(subjects), c(149, 61, 21, 7))

# Whole scores from 0 to 44 whose mean and standard deviation are the given ones.
calibrate <- function(noise, target_mean, target_sd) {
  centre <- target_mean
  spread <- target_sd
  for (step in 1:200) {
    score <- pmin(pmax(round(centre + spread * drop(scale(noise))), 0), 44)
    centre <- centre + (target_mean - mean(score)) / step
    spread <- spread + (target_sd - sd(score)) / step
  }
  score
}
noise <- split(-0.4 * impairment + rnorm(subjects), cdr0)
fcsrt0 <- unsplit(Map(calibrate, noise, c(30.15, 23.78, 16.80), c(6.54, 8.99, 9.97)), cdr0)

# Dropout: Table 3, with the intercept that gives 59. Systematic sampling, in the order of the
# ratings, keeps each group's count at its expected value.
log_odds <- -0.005 * fcsrt0 + c(0, 0.936, 0.056)[cdr0] + c(0, -0.001, 0.659, 0.659)[cdr1]
intercept <- uniroot(function(a) sum(plogis(a + log_odds)) - 59, c(-5, 5), tol = 1e-10)$root
queue <- order(cdr0, cdr1, fcsrt0)
missed <- logical(subjects)
missed[queue] <- diff(floor(0.5 + cumsum(c(0, plogis(intercept + log_odds[queue]))))) == 1

# Follow-up: the paper gives no model. Scores fall more with a worse rating, and are shifted so
# that the outcome-only model shows the decline of Table 4.
unshifted <- 0.7 * fcsrt0 - c(0, 3, 7, 11)[cdr1] - c(0, 1.5, 1.5)[cdr0] + rnorm(subjects, sd = 5)
assemble <- function(shift) {
  fcsrt1 <- replace(pmin(pmax(round(unshifted + shift), 0), 48), missed, NA)
  data.frame(
    id = rep(seq_len(subjects), each = 2), year = rep(0:1, subjects),
    fcsrt = as.integer(rbind(fcsrt0, fcsrt1)),
    cdr = ordered(ratings[rbind(cdr0, cdr1)], ratings)
  )
}
decline <- function(shift) {
  nlme::fixef(nlme::lme(fcsrt ~ year, assemble(shift), ~ 1 | id, na.action = na.omit))[["year"]]
}
dementia <- assemble(uniroot(function(shift) decline(shift) + 2.283, c(0, 20))$root)

save(dementia, file = "data/dementia.rda", compress = "xz", version = 3)
