test_that("every public Python function has an R counterpart", {
  context_managers <- "io.replacing"
  python <- forward("_r_exchange.public_functions", list())
  expect_setequal(setdiff(python, context_managers), unname(counterparts()))
})

test_that("the two take the same arguments in the same order, and R has no defaults of its own", {
  in_r <- c(mdata = "x", frame = "x", table = "x", column = "x", new = "newdata", rng = "seed", ax = "file")
  for (name in names(counterparts())) {
    python <- forward("_r_exchange.signature", list(name = counterparts()[[name]]))
    expected <- setdiff(names(python), "copy")
    expected <- ifelse(expected %in% names(in_r), in_r[expected], expected)
    if (name == "conform_cohort") expected[1] <- "x"
    if (name == "predict.stratomics") expected <- c("object", expected[-1], "...")
    expect_identical(as.character(names(formals(name))), as.character(expected), label = name)
    expect_true(all(as.character(formals(name)) == ""), label = name)
  }
})

test_that("Python's defaults can be read from R", {
  expect_identical(stratomics_defaults("psdf")$key_added, "psdf")
  expect_error(stratomics_defaults("nothing"), class = "stratomics_input_error")
})

test_that("no export masks a function of R or of the packages used beside it", {
  packages <- c(
    "base", "stats", "utils", "graphics", "grDevices", "methods", "limma", "survival", "coda", "Biobase",
    "BiocGenerics", "S4Vectors", "SummarizedExperiment", "MultiAssayExperiment"
  )
  taken <- unlist(lapply(packages, getNamespaceExports))
  public <- parseNamespaceFile("stratomics", dirname(find.package("stratomics")))$exports
  expect_identical(intersect(public, taken), character())
})
