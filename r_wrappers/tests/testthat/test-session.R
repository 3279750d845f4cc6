test_that("Python's errors are one line, in R's words", {
  error <- expect_error(psdf(acc, n_chains = 2.5), "^n_chains must be a whole number[^\n]*$")
  expect_s3_class(error, "stratomics_input_error")
  expect_error(psdf(acc, seed = -1), "^seed must be")
  expect_error(plot_survival(acc_fit, file = tempfile(fileext = ".png")), "add_survival()", fixed = TRUE)
  expect_error(test_survival(acc), "psdf()", fixed = TRUE)
  expect_identical(in_r_words("state kinds={'rna': 'counts'}."), "state kinds=c('rna' = 'counts').")
  expect_error(read_matrix("tl.psdf.tsv"), "tl.psdf.tsv", fixed = TRUE)
  for (nameless in list(unname(acc$views$cn$X), Matrix::Matrix(unname(acc$views$cn$X), sparse = TRUE))) {
    expect_error(psdf(list(cn = nameless)), "column names", class = "stratomics_input_error")
  }
  expect_error(psdf(acc$views$cn$X), class = "stratomics_input_error")
  expect_error(psdf(list(cn = sum)), class = "stratomics_input_error")
  expect_error(predict(acc_fit, acc, typo = 1), "typo", class = "stratomics_input_error")
})

test_that("Python's log arrives as messages and warnings, which any handler may take", {
  withr::local_options(stratomics.verbose = TRUE)
  views <- list(expression = acc$views$expression$X)
  notes <- capture_messages(discretize_views(views))
  expect_match(notes, "continuous|counts", all = FALSE)
  expect_identical(tryCatch(discretize_views(views), message = conditionMessage), notes[1])
  expect_identical(capture_messages(discretize_views(views)), notes)
  expect_length(reticulate::import("logging")$getLogger("stratomics")$handlers, 1)
  expect_true(reticulate::import("logging")$getLogger("stratomics")$propagate)

  withr::local_options(stratomics.verbose = FALSE)
  expect_silent(discretize_views(views))
  expect_warning(psdf(acc, n_subtypes = 5, n_chains = 2, n_sweeps = 4, seed = 1), "chains")
})

test_that("Ctrl-C stops a fit, and the session goes on", {
  script <- withr::local_tempfile(lines = c(
    "library(stratomics)",
    "options(stratomics.verbose = FALSE)",
    "fit <- suppressWarnings(psdf(tcga_acc(), n_chains = 2, n_sweeps = 20))",
    "outcome <- tryCatch({",
    "  cat('fitting\\n')",
    "  psdf(fit, n_chains = 64, n_sweeps = 50000)",
    "}, interrupt = function(condition) 'interrupted')",
    "cat(outcome, nrow(tcga_acc()$obs))"
  ))
  r <- processx::process$new(rscript, script, stdout = "|", env = r_environment())
  withr::defer(r$kill())
  expect_identical(first_line(r), "fitting")
  Sys.sleep(2)
  r$interrupt()
  r$wait(60000)
  expect_false(r$is_alive())
  r$kill(close_connections = FALSE)
  expect_identical(r$read_all_output(), "interrupted 92")
})

test_that("the status names what was found, and what to do when the Python half is absent", {
  expect_output(print(stratomics_status()), "stratomics \\(Python\\) +[0-9].*Ready")
  empty <- file.path(withr::local_tempdir(), "empty")
  run_module(python(), "venv", "--without-pip", empty, failure = "No environment")
  output <- run_in_new_r(
    cat(tryCatch(stratomics::tcga_acc(), stratomics_setup_error = conditionMessage)),
    RETICULATE_PYTHON = file.path(empty, "bin", "python"), PYTHONPATH = ""
  )
  expect_match(output, "does not load in .*empty.*install_stratomics")
})

test_that("the installer takes a checkout or a git address, and never a bare name", {
  checkout <- normalizePath(withr::local_tempdir())
  file.create(file.path(checkout, "pyproject.toml"))
  expect_identical(pip_requirement(checkout, "dask"), paste0(checkout, "[dask]"))
  expect_identical(pip_requirement("https://example.org/s.git", NULL), "stratomics @ git+https://example.org/s.git")
  expect_identical(pip_requirement("git@example.org:a/s.git", NULL), "stratomics @ git+ssh://git@example.org/a/s.git")
  expect_error(install_stratomics("stratomics"), "none of these")
})

test_that("the installer's Python loads its own libraries and not the system's, so pip has ssl", {
  expect_no_error(run_module(python(), "ssl", failure = "No ssl"))
  expect_error(run_module(python(), "no_such_module", failure = "It failed"), "^It failed; its output")
})

test_that("rpy2 is never loaded", {
  as_cohort(mini_acc, "gistict")
  expect_false(reticulate::py_eval("'rpy2' in __import__('sys').modules"))
})
