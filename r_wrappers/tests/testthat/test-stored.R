saved <- function(model) readRDS(test_path("format1", paste0(model, ".rds")))

test_that("results of format 1 open whole, and predict", {
  for (model in c("psdf", "mixed_factor", "product_multinomial", "simplex_factor", "two_stage")) {
    fit <- saved(model)
    expect_equal(finding(fit, "format"), 1)
    expect_identical(finding(fit, "survival")$test$n_events, 34L)
    expect_identical(crossed(fit)$obs, fit$obs)
    expect_setequal(names(crossed(fit)$uns[[model]]), names(fit$uns[[model]]))
    predicted <- suppressWarnings(predict(fit, fit))
    expect_gt(mean(predicted[names(subtypes(fit)), "subtype"] == as.character(subtypes(fit)), na.rm = TRUE), 0.85)
  }
})

test_that("a result of format 1 has its summary, levels and report", {
  fit <- saved("psdf")
  expect_output(print(summary(fit)), "3 (tentative )?subtypes")
  expect_identical(nlevels(subtypes(fit, 2)), 2L)
  path <- withr::local_tempfile(fileext = ".html")
  write_report(fit, path)
  expect_true(any(grepl('id="pathways"', readLines(path, warn = FALSE), fixed = TRUE)))
})

test_that("what no longer holds is redone or refused, as in Python", {
  fit <- add_survival(acc_fit, n_permutations = 0)
  fit$obs$os_days <- fit$obs$os_days + 1
  expect_error(finding(fit, "survival"), "add_survival", class = "stratomics_input_error")

  fit$views$expression$X <- log1p(fit$views$expression$X)
  expect_error(predict(fit, acc), "fit it again", class = "stratomics_input_error")
  expect_error(plot(fit), "fit it again", class = "stratomics_input_error")
  fit$views$expression$X <- max(fit$views$expression$X) - fit$views$expression$X
  refitted <- quick_fit(fit, c("cn", "expression"), seed = 1)
  calls <- function(x) c(x$views$expression$layers$calls)
  expect_lt(stats::cor(calls(refitted), calls(acc_fit), use = "complete.obs"), -0.8)
})

test_that("the programs of the first release's README and vignette run unchanged", {
  skip_if_not_installed("knitr")
  withr::local_pdf(NULL)
  program <- function(name) test_path("format1", name)
  readme <- new.env()
  expect_output(source(program("readme.R"), local = readme, print.eval = TRUE), "subtypes in 92 patients")
  expect_gt(nlevels(subtypes(readme$fit)), 1)

  code <- knitr::purl(program("stratomics.Rmd"), withr::local_tempfile(), quiet = TRUE, documentation = 0)
  vignette <- new.env()
  expect_output(source(code, local = vignette, print.eval = TRUE), "Chisq=")
  expect_identical(levels(vignette$annotated$psdf), levels(subtypes(vignette$fit)))
  expect_identical(nlevels(subtypes(vignette$subgroups)), 2L)
})
