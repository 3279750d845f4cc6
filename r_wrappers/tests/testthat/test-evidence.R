test_that("the evidence for the subtypes is drawn", {
  cohort <- simulate_fusion("concordant", n_patients = 60, seed = 1)
  fit <- suppressWarnings(psdf(cohort, n_chains = 2, n_sweeps = 4, seed = 1))
  for (draw_plot in list(plot_replicability, plot_consensus)) {
    file <- tempfile(fileext = ".pdf")
    draw_plot(fit, file = file)
    expect_identical(readChar(file, 4), "%PDF")
  }
})
