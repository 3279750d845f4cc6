options(stratomics.verbose = FALSE)

delayedAssign("acc", tcga_acc())
# Too few chains to agree, which these tests do not need.
quick_fit <- function(x, ...) suppressWarnings(psdf(x, ..., n_chains = 4))
delayedAssign("acc_fit", quick_fit(acc, c("cn", "expression"), n_subtypes = 3, seed = 1))
delayedAssign("mini_acc", {
  suppressPackageStartupMessages(library(MultiAssayExperiment))
  get(utils::data("miniACC", envir = environment()))
})

crossed <- function(x) forward("_r_exchange.unchanged", list(x = x))

python <- function() reticulate::py_config()$python
python_environment <- function() c("current", LD_LIBRARY_PATH = library_path(python()))

run_in_python <- function(code, ...) {
  processx::run(python(), c("-c", paste(code, collapse = "\n"), ...), env = python_environment())$stdout
}

rscript <- file.path(R.home("bin"), "Rscript")

# R CMD check names a start-up file that a new process could not find.
r_environment <- function(...) c("current", R_TESTS = "", R_LIBS = paste(.libPaths(), collapse = ":"), ...)

run_in_new_r <- function(code, arguments = character(), ...) {
  code <- paste(deparse(substitute(code)), collapse = "\n")
  script <- withr::local_tempfile(lines = code)
  processx::run(rscript, c(script, arguments), env = r_environment(...))$stdout
}

first_line <- function(process) {
  line <- character()
  while (!length(line) && process$is_alive() && process$poll_io(300000)[["output"]] == "ready") {
    line <- process$read_output_lines(1)
  }
  line
}

test_data <- function(...) {
  folder <- Sys.getenv("STRATOMICS_TEST_DATA")
  testthat::skip_if(folder == "", "STRATOMICS_TEST_DATA is not set")
  file.path(folder, ...)
}

expect_drawn <- function(code) {
  path <- withr::local_tempfile(fileext = ".png")
  withr::with_png(path, code)
  testthat::expect_gt(mean(png::readPNG(path)[, , 1:3] < 0.9), 0.003)
}
