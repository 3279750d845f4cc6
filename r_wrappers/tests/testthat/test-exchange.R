test_that("every type that Python stores comes back from R and saveRDS as it was", {
  python_half()
  cohorts <- reticulate::import_from_path("cohorts", test_path())
  path <- withr::local_tempfile()
  saveRDS(from_node(cohorts$varied()), path)
  cohort <- readRDS(path)

  expect_true(cohorts$is_varied(to_node(cohort)))
  expect_identical(cohort$obs$text, c("NA", "\u00dcn\u00ef", NA, ""))
  expect_identical(cohort$views$dense$X["MYC", ], c(`NA` = NA, `TCGA-A1-A0SB-01` = 3, `1A2` = 5))
  expect_false(is.nan(cohort$obs$number[3]))
  expect_identical(cohort$uns$record$draws[2, 1, 3], 14L)
  expect_s4_class(cohort$views$thin$X, "dgCMatrix")

  cohort$uns$record$draws[1] <- 1L
  expect_error(cohorts$is_varied(to_node(cohort)))
})

awkward <- data.frame(
  real = c(1.5, NA, -2), whole = c(NA, 2L, 3L), truth = c(TRUE, FALSE, NA), text = c("NA", NA, "b"),
  level = factor(c("x", NA, "NA"), levels = c("x", "NA", "unused")),
  row.names = c("TCGA-A1-A0SB-01", "1A2", "007")
)

test_that("NA of each type and awkward ids survive both crossings", {
  expect_identical(crossed(awkward), awkward)
  expect_identical(crossed(awkward[1, ]), awkward[1, ])
  expect_identical(crossed(list2DF(lapply(awkward, `[`, 0)))$level, awkward$level[0])
  expect_identical(crossed(data.frame(level = addNA(factor(c("a", NA)))))$level, factor(c("a", NA)))
})

test_that("they reach Python as missing, through a cohort and its file", {
  calls <- matrix(c(NA, 1L, 0L, -1L, 2L, NA), 2, dimnames = list(c("NA", "1-2"), row.names(awkward)))
  cohort <- read_cohort(list(cn = calls))
  samples <- as.character(cohort$views$cn$obs$sample)
  expect_identical(as.matrix(cohort, "cn"), `colnames<-`(calls[, samples] + 0, sub("-01$", "", samples)))

  awkward <- awkward[samples, ]
  cohort$obs[names(awkward)] <- awkward
  path <- write_h5mu(cohort, withr::local_tempfile(fileext = ".h5mu"))
  seen <- run_in_python(c(
    "import sys, mudata", "m = mudata.read_h5mu(sys.argv[1])",
    "print(*(m.obs[c].isna().idxmax() for c in ['real', 'whole', 'truth', 'text', 'level']), m.obs.isna().sum().sum())"
  ), path)
  expect_identical(trimws(seen), "1A2 TCGA-A1-A0SB 007 1A2 1A2 5")
  expect_identical(lapply(read_h5mu(path)$obs[names(awkward)], as.vector), lapply(awkward, as.vector))
})

test_that("a value changed in R is never forced back into its old type", {
  cohort <- acc
  cohort$views$cn$X[1, 1] <- 0.1
  cohort$obs$age <- as.character(cohort$obs$age)
  back <- crossed(cohort)
  expect_identical(back$views$cn$X[1, 1], 0.1)
  expect_identical(back$obs$age, cohort$obs$age)
})

test_that("dates, Surv and list columns become plain columns", {
  table <- data.frame(day = as.Date(c("2020-01-31", NA)), os = survival::Surv(c(5, 7), c(1, 0)))
  table$drugs <- list(c("a", "b"), "c")
  expect_identical(
    crossed(table),
    data.frame(day = c("2020-01-31", NA), os.time = c(5, 7), os.status = c(1, 0), drugs = c("a, b", "c"))
  )
})

test_that("a fit crosses unchanged", {
  expect_identical(crossed(acc_fit), acc_fit, ignore_attr = "latest")
})

test_that("parts that no longer fit together are refused", {
  cohort <- acc
  cohort$views$cn$X <- cohort$views$cn$X[1:5, ]
  expect_error(crossed(cohort), "no longer fit together", class = "stratomics_input_error")
  cohort <- acc
  cohort$views$cn$X <- cohort$views$cn$X[, rev(colnames(cohort$views$cn$X))]
  expect_error(crossed(cohort), "names of var and obs", class = "stratomics_input_error")
  fit <- acc_fit
  fit$obs <- fit$obs[1:10, ]
  expect_error(crossed(fit), "no longer fit together", class = "stratomics_input_error")
  fit$obs <- acc_fit$obs[order(acc_fit$obs$age), ]
  expect_error(crossed(fit), "no longer fit together", class = "stratomics_input_error")
  expect_error(subtypes(fit, 2), "no longer fit together", class = "stratomics_input_error")
})

test_that("a wide table of numbers crosses as a narrow one does", {
  wide <- as.data.frame(matrix(c(NA, 1:179 / 7), 3, dimnames = list(c("a", "b", "c"), NULL)))
  expect_identical(crossed(wide), wide)
  expect_identical(crossed(wide[1, ]), wide[1, ])
})

test_that("Python converts a matrix once, and again when R changes it", {
  cohort <- acc
  sent <- function() ask("_r_exchange.unchanged", list(x = cohort))
  held <- function() reticulate::py_id(session$held[[1]]$object)
  expect_identical(sent(), acc)
  first <- session$held[[1]]$object
  sent()
  expect_identical(held(), reticulate::py_id(first))
  cohort$views$cn$X[1, 1] <- 0.5
  expect_identical(sent()$views$cn$X[1, 1], 0.5)
  expect_false(held() == reticulate::py_id(first))
})

test_that("matrices that stay in R are kept, and those that Python replaces are replaced", {
  expect_identical(add_survival(acc_fit)$views, acc_fit$views)
  three <- discretize_views(acc)
  five <- discretize_views(three, five_levels = TRUE)
  expect_identical(five$views$cn$X, acc$views$cn$X)
  expect_identical(range(three$views$cn$layers$calls, na.rm = TRUE), c(-1, 1))
  expect_identical(range(five$views$cn$layers$calls, na.rm = TRUE), c(-2, 2))
  expect_identical(crossed(five), five)
})
