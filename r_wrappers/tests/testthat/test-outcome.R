test_that("guided subtypes reach R cross-fitted, and keep their own p-value", {
  fit <- guided_subtypes(acc, covariates = "age", n_permutations = 99, seed = 1)
  ours <- test_survival(fit)$test
  theirs <- survival::survdiff(survival::Surv(os_days, os_event) ~ subtype, data = fit)
  expect_equal(ours$statistic, theirs$chisq, tolerance = 1e-8)
  expect_true(ours$cross_fitted)
  expect_identical(ours$p_value, finding(fit, "cross_fit")$p_value)
  expect_identical(as.character(predict(fit, acc)$subtype), as.character(subtypes(fit)))
  expect_match(describe_fit(fit), "what age can predict", all = FALSE)
})

test_that("a factor made in R guides them, in its own order", {
  cohort <- acc
  cohort$obs$late <- factor(cohort$obs$COC == "COC1", c(TRUE, FALSE), c("yes", "no"))
  fit <- guided_subtypes(cohort, outcome = "late", n_permutations = 99, seed = 1)
  expect_gt(mean(as.integer(subtypes(fit)) == as.integer(fit$obs$late), na.rm = TRUE), 0.75)
  expect_identical(as.character(test_associations(fit, columns = "late")$test), "cross-fitted")
})

test_that("a numeric plate is found, kept and drawn", {
  fit <- acc_fit
  fit$obs$plate <- ifelse(fit$obs$psdf == "1", 17, 4)
  expect_match(test_confounding(fit)$warnings, "--adjust plate", all = FALSE)
  expect_drawn(plot(add_confounding(fit), "confounding"))
})
