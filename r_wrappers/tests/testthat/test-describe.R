test_that("descriptions are returned, and kept with their table", {
  fit <- add_description(acc_fit, columns = "sex")
  lines <- finding(fit, "describe")$summary
  expect_identical(as.character(lines$group), levels(subtypes(fit)))
  expect_match(lines$description, "gain of", all = FALSE)
  expect_identical(describe_subtypes(fit, columns = "sex")$description, lines$description)
  expect_true("arm" %in% finding(fit, "describe")$table$kind)
  expect_gt(nrow(plot_data(fit, "pathways", max_sets = 3)), 2)
})

test_that("a plot's numbers are a data frame whose factors keep the order of drawing", {
  counts <- plot_data(acc_fit, "agreement", labels = "COC")
  theirs <- table(acc_fit$obs$psdf, acc_fit$obs$COC)
  expect_equal(counts$n_patients, theirs[cbind(as.character(counts$group), as.character(counts$label))])
  chromosomes <- levels(plot_data(acc_fit, "copy_number")$chromosome)
  expect_identical(chromosomes[1:10], as.character(1:10))
  expect_error(plot_data(acc_fit, "pie"), class = "stratomics_input_error")
})

test_that("one gene is a list of one", {
  file <- tempfile(fileext = ".png")
  plot_oncoprint(acc_fit, genes = "TP53", file = file)
  expect_gt(file.size(file), 1000)
})
