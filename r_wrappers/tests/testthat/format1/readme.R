library(stratomics)                 # to install it, see docs/r.md
fit <- psdf(tcga_acc(), seed = 1)   # or a MultiAssayExperiment, or list(cn = cgh_calls, expression = eset)
summary(fit); plot(fit); subtypes(fit)
