test_that("one seed gives the same fit in R and in Python, and each reads the other's file", {
  folder <- withr::local_tempdir()
  write_h5mu(quick_fit(mini_acc, views = c("gistict", "RNASeq2GeneNorm"), seed = 7), file.path(folder, "r.h5mu"))
  saveRDS(mini_acc, file.path(folder, "cohort.rds"))
  same <- run_in_python(c(
    "import os, sys, mudata, stratomics as stx",
    "os.chdir(sys.argv[1])",
    "views = ['cn', 'expression']",
    "m = stx.datasets.tcga_acc(); stx.pp.prepare(m, views=views)",
    "stx.tl.psdf(m, views=views, n_subtypes=3, n_chains=4, rng=1); stx.io.write(m, 'python.h5mu')",
    "views = ['gistict', 'RNASeq2GeneNorm']",
    "m = stx.io.read_cohort('cohort.rds'); stx.pp.prepare(m, views=views)",
    "stx.tl.psdf(m, views=views, n_chains=4, rng=7)",
    "r = mudata.read_h5mu('r.h5mu')",
    "print(all(m.obs[c].equals(r.obs[c]) for c in ['psdf_confidence', 'psdf_p_fused']))"
  ), folder)
  expect_identical(trimws(same), "True")

  from_python <- read_h5mu(file.path(folder, "python.h5mu"))
  expect_identical(as.data.frame(from_python)[1:3], as.data.frame(acc_fit)[1:3])
  draws <- function(fit) unlist(finding(fit, "draws"))
  expect_identical(draws(from_python)[names(draws(acc_fit))], draws(acc_fit))
  expect_identical(feature_table(from_python)$psdf_p_selected, feature_table(acc_fit)$psdf_p_selected)
})

short_fit <- function(...) suppressWarnings(psdf(acc, n_chains = 2, n_sweeps = 40, ...))
short_draws <- function(...) finding(short_fit(...), "draws")

test_that("set.seed makes a call without a seed repeatable", {
  first <- withr::with_seed(3, short_draws())
  expect_identical(withr::with_seed(3, short_draws()), first)
  expect_false(identical(withr::with_seed(4, short_draws()), first))
})

test_that("a run with a checkpoint and no seed can be resumed", {
  checkpoint <- file.path(withr::local_tempdir(), "run")
  first <- short_draws(checkpoint = checkpoint)
  expect_true(file.exists(checkpoint))
  expect_identical(short_draws(checkpoint = checkpoint), first)
  expect_error(short_fit(checkpoint = checkpoint, seed = 5), "checkpoint", ignore.case = TRUE)
})

test_that("chains run at a Dask scheduler's address with the same result", {
  cluster <- processx::process$new(
    python(),
    c("-c", paste(
      "import sys, distributed",
      "with distributed.LocalCluster(n_workers=1, host='127.0.0.1', dashboard_address=None) as cluster:",
      "    print(cluster.scheduler_address, flush=True); sys.stdin.read()",
      sep = "\n"
    )),
    stdin = "|", stdout = "|", env = python_environment(), cleanup_tree = TRUE
  )
  withr::defer(cluster$kill_tree())
  address <- first_line(cluster)
  expect_match(address, "^tcp://127.0.0.1:")
  expect_identical(short_draws(seed = 1, client = address), short_draws(seed = 1))
})

test_that("a saved fit is read in a new R process without Python, and predicts in another", {
  path <- withr::local_tempfile()
  saveRDS(acc_fit, path)
  output <- run_in_new_r(
    {
      library(stratomics)
      fit <- readRDS(commandArgs(TRUE))
      invisible(capture.output(fit, summary(fit), as.data.frame(fit), feature_table(fit)))
      cat(reticulate::py_available(), "")
      predicted <- predict(fit, tcga_acc())
      cat(mean(predicted[names(subtypes(fit)), "subtype"] == subtypes(fit)) > 0.9)
    },
    path
  )
  expect_identical(output, "FALSE TRUE")
})

test_that("the accessors agree with each other", {
  labels <- subtypes(acc_fit)
  expect_named(labels, row.names(acc$obs))
  expect_identical(summary(acc_fit)$subtypes$patients, as.vector(table(labels)))
  expect_output(print(summary(acc_fit)), paste(nlevels(labels), "subtypes in 92 patients"))
  expect_output(print(acc_fit), "198 features x 79 patients")
  for (level in row.names(subtype_levels(acc_fit))) {
    expect_identical(nlevels(subtypes(acc_fit, as.numeric(level))), as.integer(level))
  }
  expect_identical(sub("\\..*", "", subtypes(acc_fit, "fine")), as.character(labels))
  expect_error(subtypes(acc_fit, 99), "level must be one of")
  expect_error(subtypes(acc), "no fit")

  chains <- coda::as.mcmc.list(acc_fit)
  expect_equal(coda::nchain(chains), chain_diagnostics(acc_fit)$n_chains)
  expect_equal(as.vector(chains[[2]][, 1]), finding(acc_fit, "draws")$trace[[1]][2, ])
  similarity <- patient_similarity(acc_fit)[names(labels), names(labels)]
  diag(similarity) <- NA
  together <- outer(labels, labels, "==")
  expect_gt(mean(similarity[together], na.rm = TRUE), 2 * mean(similarity[!together]))
})

test_that("a clinical column named subtype is kept apart from the fit's", {
  fit <- acc_fit
  fit$obs$subtype <- fit$obs$COC
  expect_identical(as.data.frame(fit)$subtype, fit$obs$psdf)
  expect_identical(as.data.frame(fit)$clinical_subtype, fit$obs$COC)
})

test_that("one new patient is predicted from plain matrices with a view missing", {
  id <- colnames(acc$views$expression$X)[1]
  one <- lapply(acc$views[c("cn", "expression")], function(view) view$X[, id, drop = FALSE])
  expect_identical(as.character(predict(acc_fit, one)[id, "subtype"]), as.character(subtypes(acc_fit)[id]))
  expect_identical(conform_cohort(acc_fit, one)$views$cn$layers$calls[, id], acc_fit$views$cn$layers$calls[, id])
  expect_error(predict(acc_fit), "newdata")
})

columns <- c("age", "sex", "stage")
small <- function(model, ...) suppressWarnings(model(..., n_chains = 2, n_sweeps = 60, seed = 1))

test_that("phenotypes may be names, a data frame in any order, or colData", {
  fit <- function(...) as.data.frame(small(mixed_factor, ..., n_subgroups = 2, n_topics = 2))[1:2]
  expected <- fit(acc, columns)
  bare <- acc
  bare$obs <- acc$obs[0]
  expect_identical(fit(bare, acc$obs[92:1, columns]), expected)
  expect_identical(fit(bare, S4Vectors::DataFrame(acc$obs[columns])), expected)
  expect_identical(fit(bare, data.frame(id = row.names(acc$obs), acc$obs[columns], row.names = NULL)), expected)
  expect_error(fit(acc), "phenotypes", class = "stratomics_input_error")
})

test_that("the latest of several fits is the one meant", {
  fit <- add_markers(small(product_multinomial, acc_fit, columns, n_classes = 2), views = "cn")
  expect_identical(summary(fit)$model, "product_multinomial")
  expect_setequal(as.character(finding(fit, "markers")$group), levels(subtypes(fit)))
  expect_identical(subtypes(fit, key = "psdf"), subtypes(acc_fit))
  expect_true(all(is.na(predict(fit, subset(acc, 1:3))$p_fused)))
})

test_that("the other models, their comparison and mutual information work", {
  cohort <- simulate_mixed_factor(120, n_subgroups = 2, n_phenotypes = 3, n_features = 10, seed = 1)
  phenotypes <- paste0("phenotype_", 1:3)
  expect_identical(summary(small(two_stage, cohort, phenotypes, n_subgroups = 2))$model, "two_stage")
  fit <- add_mutual_information(small(simplex_factor, cohort, phenotypes, n_factors = 2:3))
  expect_true(all(log_predictive(fit, subset(cohort, 1:4))$log_likelihood < 0))
  information <- mutual_information(fit, variables = phenotypes)$mean
  expect_identical(dimnames(information), list(phenotypes, phenotypes))
  expect_equal(information, t(information))

  sizes <- list(phenotypes = phenotypes, n_subgroups = 2, n_topics = 2, n_classes = 2, n_factors = 2)
  table <- do.call(small, c(list(compare_models, cohort), sizes))
  expect_setequal(row.names(table), c("mixed_factor", "product_multinomial", "simplex_factor", "independence"))
  fit <- do.call(small, c(list(add_comparison, fit), sizes))
  expect_identical(finding(fit, "table", "compare_models"), table)
  for (type in c("subgroups", "mutual_information", "model_comparison")) expect_drawn(plot(fit, type))
})
