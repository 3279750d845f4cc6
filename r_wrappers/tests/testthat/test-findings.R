test_that("a fit feeds survdiff and lmFit directly, and our figures are theirs", {
  theirs <- survival::survdiff(survival::Surv(os_days, os_event) ~ subtype, data = acc_fit)
  expect_equal(test_survival(acc_fit)$test$statistic, theirs$chisq, tolerance = 1e-8)

  design <- stats::model.matrix(~ I(subtype == "1"), acc_fit)
  ours <- subset(find_markers(acc_fit, views = "expression", transform = "none"), group == "1")
  theirs <- limma::eBayes(limma::lmFit(as.matrix(acc_fit, "expression")[as.character(ours$feature), ], design))
  expect_equal(ours$t, unname(theirs$t[, 2]), tolerance = 1e-5)
})

test_that("a column added in R can be a grouping or a covariate", {
  fit <- acc_fit
  fit$obs$batch <- ifelse(fit$obs$psdf == "1", "early", "late")
  fit$obs$old <- replace(fit$obs$age > 50, 1, NA)
  fit$obs$years <- replace(as.integer(fit$obs$age), 2, NA)
  expect_identical(row.names(test_associations(fit, columns = c("old", "years", "batch")))[1], "batch")
  theirs <- survival::coxph(survival::Surv(os_days, os_event) ~ batch + years, data = fit$obs)
  ours <- test_survival(fit, "batch", covariates = "years", reference = "early")
  expect_equal(ours$cox$coef, unname(stats::coef(theirs)), tolerance = 1e-6)
  expect_identical(finding(add_associations(fit, seed = 1), "associations"), test_associations(fit, seed = 1))
})

test_that("an answer prints in one screen, and says what it leaves out", {
  for (answer in list(test_survival(acc_fit), find_markers(acc_fit), predict(acc_fit, acc), summary(acc_fit))) {
    expect_lt(length(utils::capture.output(answer)), 50)
  }
  expect_output(print(test_survival(acc_fit)), "p_value=.*curves")
  expect_output(print(predict(acc_fit, acc)), "82 more rows")
})

genes <- rownames(acc$views$expression$X)
network <- data.frame(from = genes[-1], to = genes[ceiling(seq_len(197) / 14)])

test_that("findings are kept, chained, plotted and reported", {
  fit <- add_modules(add_survival(acc_fit, reference = 2), network)
  expect_identical(finding(fit, "network_modules")$nodes, find_modules(acc_fit, network)$nodes)
  module <- as.character(subset(finding(fit, "network_modules")$nodes, group == "1")$gene)
  sets <- list(planted = module, rest = setdiff(genes, module))
  fit <- add_enrichment(fit, sets, min_size = 1)
  expect_identical(finding(fit, "enrichment")$table, test_enrichment(fit, sets, min_size = 1)$table)
  expect_identical(as.character(finding(fit, "enrichment")$table$gene_set[1]), "planted")

  for (type in c("similarity", "fusion", "features", "levels", "trace", "survival", "enrichment")) {
    expect_drawn(plot(fit, type))
  }
  expect_drawn(plot(fit))
  expect_drawn(plot_network(fit, subtype = 1))
  expect_named(subtype_colors(fit), levels(subtypes(fit)))

  path <- withr::local_tempfile(fileext = ".html")
  reported <- write_report(fit, path, title = "<b>ACC</b>")
  expect_match(readLines(path, warn = FALSE), "&lt;b&gt;ACC", fixed = TRUE, all = FALSE)
  expect_s3_class(finding(reported, "associations"), "data.frame")
  expect_match(describe_fit(reported), "subtypes", all = FALSE)
})

test_that("limma's own results score a network", {
  design <- stats::model.matrix(~ I(subtype == "1"), acc_fit)
  tests <- limma::eBayes(limma::lmFit(log2(as.matrix(acc_fit) + 1), design[, 1:2]))
  table <- limma::topTable(tests, coef = 2, number = Inf)
  nodes <- find_modules(acc_fit, network, markers = table)$nodes
  expect_gt(nrow(nodes), 0)
  expect_equal(nodes$p_value, table[as.character(nodes$gene), "P.Value"])
  from_fit <- find_modules(acc_fit, network, markers = tests[, 2])$nodes
  expect_setequal(as.character(from_fit$gene), as.character(nodes$gene))
})

test_that("a plot goes to a file as vectors, and leaves the device's settings alone", {
  path <- withr::local_tempfile(fileext = ".svg")
  plot_fusion(acc_fit, file = path)
  expect_match(readLines(path), "<svg", all = FALSE)
  expect_error(plot_fusion(acc_fit, file = "fusion.doc"), "picture format")
  withr::with_pdf(NULL, {
    before <- graphics::par("mar")
    plot_fusion(acc_fit)
    expect_identical(graphics::par("mar"), before)
  })
})
