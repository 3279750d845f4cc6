late <- seq_len(60) %% 3 == 0
patients <- paste0("p", seq_along(late))
batched <- withr::with_seed(1, {
  values <- matrix(rnorm(80 * 60), 80, dimnames = list(paste0("g", 1:80), patients)) + outer(rnorm(80), late)
  list(values = values, clinical = data.frame(batch = ifelse(late, "late", "early"), row.names = patients))
})

calls_of <- function(cohort) as.matrix(cohort, "expression", layer = "calls")
batch_gap <- function(cohort) {
  calls <- calls_of(cohort)
  mean(abs(rowMeans(calls[, patients[late]]) - rowMeans(calls[, patients[!late]])))
}

test_that("an adjustment reaches the calls, and holds after crossing to Python and back", {
  cohort <- read_cohort(list(expression = batched$values), clinical = batched$clinical)
  adjusted <- prepare_cohort(adjust_cohort(cohort, "batch"))
  expect_lt(batch_gap(adjusted), 0.2)
  expect_gt(batch_gap(prepare_cohort(cohort)), 0.4)
  expect_identical(adjusted$views$expression$X, cohort$views$expression$X)
  withr::with_options(list(stratomics.verbose = TRUE), expect_silent(prepare_cohort(adjusted)))
  expect_identical(calls_of(prepare_cohort(adjust_cohort(adjusted, character()))), calls_of(prepare_cohort(cohort)))
})

test_that("calls are redone with their own arguments after the values change", {
  cohort <- prepare_cohort(read_cohort(list(expression = batched$values)), quantiles = c(0.2, 0.8), max_features = 1)
  changed <- cohort
  changed$views$expression$X <- -changed$views$expression$X
  expect_equal(calls_of(prepare_cohort(changed)), -calls_of(cohort))
})
