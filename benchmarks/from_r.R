# What R adds to Python: one fit timed from both in one process, and a large matrix crossing each way.
#
#   Rscript benchmarks/from_r.R
#
# The fit is on TCGA-BRCA, under STRATOMICS_TEST_DATA. Times are the least of several runs, after one to warm up.

library(stratomics)
options(stratomics.verbose = FALSE)

seconds <- function(code) {
  time <- system.time(code)
  c(wall = time[["elapsed"]], cpu = time[["user.self"]] + time[["sys.self"]])
}

# The tasks take turns, so that a busy machine slows them alike.
fastest <- function(tasks, runs = 3) {
  times <- replicate(runs + 1, vapply(tasks, function(task) seconds(task()), c(wall = 0, cpu = 0)))
  t(apply(times[, , -1, drop = FALSE], 1:2, min))
}

exchange <- reticulate::import("stratomics._r_exchange", convert = FALSE)
python <- reticulate::import("stratomics", convert = FALSE)
invisible(reticulate::import("logging")$getLogger("stratomics")$setLevel("WARNING"))

values <- matrix(rnorm(2e7), 20000, dimnames = list(paste0("gene", 1:20000), paste0("patient", 1:1000)))
cohort <- read_cohort(list(expression = values))
to_python <- function(x) exchange$`_from_r`$from_r(stratomics:::to_node(x))
mdata <- to_python(cohort)
cat("A 20,000 x 1,000 matrix, in seconds\n")
print(fastest(list(
  `R to Python` = function() to_python(cohort),
  `Python to R` = function() stratomics:::from_node(reticulate::py_to_r(exchange$`_to_r`$to_r(mdata))),
  `read_cohort() of the matrix` = function() read_cohort(list(expression = values))
)))
rm(values, cohort, mdata)

folder <- file.path(Sys.getenv("STRATOMICS_TEST_DATA"), "cohorts", "tcga_brca")
if (dir.exists(folder)) {
  files <- list(cn = file.path(folder, "cn_log2.tsv.gz"), expression = file.path(folder, "expr_z.tsv.gz"))
  cohort <- prepare_cohort(read_cohort(files))
  mdata <- to_python(cohort)
  times <- fastest(list(
    `from Python` = function() python$tl$psdf(mdata, rng = 1L),
    `from R` = function() psdf(cohort, seed = 1)
  ))
  cat("\nThe default fit of TCGA-BRCA, in seconds\n")
  print(rbind(times, ratio = times["from R", ] / times["from Python", ]), digits = 3)
}
