library(auxlong)
set.seed(1)

cat("\n== Cholesterol in primary biliary cirrhosis (survival::pbcseq), with bilirubin ==\n\n")
pbc <- transform(survival::pbcseq, years = day / 365.25)
print(compare_methods(log(chol) ~ years + (years | id), pbc, ~ log(bili), time = "years"))

cat("\n== Memory decline in the simulated dementia study, with the physician's rating ==\n\n")
print(compare_methods(fcsrt ~ year + (1 | id), dementia, auxiliary = ~cdr, time = "year"))
