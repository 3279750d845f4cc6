test_that("limma's EList and a list like edgeR's DGEList are views", {
  skip_if_not_installed("limma")
  counts <- matrix(1:12 * 10, 4, dimnames = list(letters[1:4], c("A", "B", "C")))
  logged <- limma::voom(counts)
  classes <- new.env()
  methods::setClass("DGEList", methods::representation("list"), where = classes)
  withr::defer(methods::removeClass("DGEList", where = classes))
  cohort <- read_cohort(list(logged = logged, raw = methods::new("DGEList", list(counts = counts))))
  expect_equal(cohort$views$logged$X, logged$E, tolerance = 1e-6)
  expect_equal(cohort$views$raw$X, counts)
  expect_identical(cohort$views$raw$uns$kind, "counts")
})

test_that("a MultiAssayExperiment's normals never stand for their patients", {
  values <- matrix(1:8 + 0.5, 2, dimnames = list(c("g", "h"), c("a1", "a2", "b1", "b2")))
  tissue <- data.frame(sample_type = c("Solid Tissue Normal", "Primary Tumor"), row.names = colnames(values)[1:2])
  tissue <- rbind(tissue, `row.names<-`(tissue, c("b1", "b2")))
  experiments <- list(rna = SummarizedExperiment::SummarizedExperiment(list(values), colData = tissue))
  map <- data.frame(assay = factor("rna"), primary = c("A", "A", "B", "B"), colname = colnames(values))
  paired <- MultiAssayExperiment::MultiAssayExperiment(experiments, data.frame(row.names = c("A", "B")), map)
  expect_identical(read_cohort(paired)$views$rna$obs$sample, c("a2", "b2"))
  by_sample <- MultiAssayExperiment::MultiAssayExperiment(list(rna = values), tissue)
  expect_identical(row.names(read_cohort(by_sample)$obs), c("a2", "b2"))
})

test_that("the status never has reticulate download a Python", {
  skip_if(getNamespaceVersion("reticulate") < package_version("1.41") || .Platform$OS.type != "unix")
  home <- withr::local_tempdir()
  uv <- file.path(home, "uv")
  # In any virtual environment reticulate makes a dry run of "uv pip", which downloads nothing.
  writeLines(c("#!/bin/sh", '[ "$1" = pip ] || touch "$HOME/asked"', "exit 1"), uv)
  Sys.chmod(uv, "755")
  withr::local_dir(home)
  withr::local_envvar(RETICULATE_PYTHON = NA, VIRTUAL_ENV = NA, R_SESSION_INITIALIZED = NA, WORKON_HOME = NA)
  output <- run_in_new_r(
    cat(class(stratomics::stratomics_status()), Sys.getenv("RETICULATE_USE_MANAGED_VENV", "unset")),
    HOME = home, RETICULATE_UV = uv
  )
  expect_match(output, "stratomics_status unset")
  expect_false(file.exists(file.path(home, "asked")))
})
