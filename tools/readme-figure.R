# Draws the README's picture: Rscript tools/readme-figure.R
library(auxlong)
set.seed(1)
methods <- compare_methods(fcsrt ~ year + (1 | id), dementia, auxiliary = ~cdr, time = "year")
print(methods)
ggplot2::ggsave("man/figures/comparison.png", plot(methods), width = 6, height = 2, dpi = 110)
