# The slope of log cholesterol in survival::pbcseq, with log bilirubin as the auxiliary: by every
# method, and by imputation once each visit that was due after a subject's last has a row.
#   Rscript validation/pbcseq.R

library(auxlong)
set.seed(1)
pbc <- transform(survival::pbcseq, year = day / 365.25)
formula <- log(chol) ~ year + (year | id)
fits <- compare_methods(formula, pbc, ~ log(bili), time = "year")$fits

# Yearly visits up to year 12, as in ?mi_auxiliary.
last <- pbc[pbc$year == ave(pbc$year, pbc$id, FUN = max), ]
due <- pmax(floor(12 - last$year), 0)
added <- last[rep(seq_len(nrow(last)), due), ]
added$year <- added$year + sequence(due)
added[c("chol", "bili")] <- NA
fits$`Imputation, rows appended` <- mi_auxiliary(formula, rbind(pbc, added), ~ log(bili))

slope <- function(fit) c(slope = coef(fit)[["year"]], se = sqrt(vcov(fit)["year", "year"]))
print(round(t(vapply(fits, slope, numeric(2L))), 4L))
