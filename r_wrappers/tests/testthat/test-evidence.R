test_that("the evidence for the subtypes is drawn", {
  fit <- suppressWarnings(psdf(simulate_fusion("concordant", n_patients = 60, seed = 1), n_chains = 2, n_sweeps = 4, seed = 1))
  for (draw_plot in list(plot_replicability, plot_consensus)) {
    file <- tempfile(fileext = ".pdf")
    draw_plot(fit, file = file)
    expect_identical(readChar(file, 4), "%PDF")
  }
})
