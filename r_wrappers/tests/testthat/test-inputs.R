cn <- acc$views$cn$X
expression <- acc$views$expression$X

test_that("matrices, tables and Bioconductor containers give one cohort", {
  plain <- read_cohort(list(cn = cn, expression = expression))
  expect_identical(plain$views$cn$X, cn)
  forms <- list(
    Biobase::ExpressionSet(expression),
    SummarizedExperiment::SummarizedExperiment(list(values = expression)),
    as.data.frame(expression),
    data.frame(gene = rownames(expression), expression, row.names = NULL, check.names = FALSE),
    Matrix::Matrix(expression, sparse = TRUE),
    expression[, rev(colnames(expression))]
  )
  for (form in forms) {
    cohort <- read_cohort(list(cn = cn, expression = form))
    expect_identical(as.matrix(cohort)[, row.names(plain$obs)], as.matrix(plain))
  }
})

test_that("ranges become positions", {
  ranges <- GenomicRanges::GRanges(c(a = "chr1:5-9", b = "chrX:20-30"))
  values <- matrix(1:4, 2, dimnames = list(c("a", "b"), c("p", "q")))
  view <- read_cohort(list(cn = SummarizedExperiment::SummarizedExperiment(values, rowRanges = ranges)))$views$cn
  expect_equal(lapply(view$var[c("chromosome", "end")], as.vector), list(chromosome = c("1", "X"), end = c(9, 30)))
})

test_that("a MultiAssayExperiment is matched through its sample map, and gets its subtypes back", {
  fit <- quick_fit(as_cohort(mini_acc, c(cn = "gistict", expression = "RNASeq2GeneNorm")), seed = 1)
  expect_equal(as.matrix(fit)["DIRAS3", "TCGA-OR-A5J1"], 1487.0317, tolerance = 1e-6)
  labels <- subtypes(fit)

  annotated <- add_subtypes(mini_acc, fit)
  expect_identical(annotated$psdf, unname(labels[annotated$patientID]))
  one <- add_subtypes(mini_acc[["gistict"]], fit)
  expect_identical(one$psdf, unname(labels[substr(colnames(one), 1, 12)]))
  set <- add_subtypes(Biobase::ExpressionSet(expression[, 5:1]), fit)
  expect_identical(set$psdf, unname(labels[colnames(expression)[5:1]]))
  expect_error(add_subtypes(mtcars, fit), "None of the object's ids")
  expect_named(as_cohort(mini_acc)$views, names(mini_acc))
})

test_that("a cohort becomes a MultiAssayExperiment and returns", {
  multiassay <- as_multiassay(acc_fit)
  expect_identical(multiassay$psdf, unname(subtypes(acc_fit)))
  back <- as_cohort(multiassay)
  expect_identical(back$views$cn$X, cn)
  expect_identical(back$views$cn$uns$kind, "calls")
})

test_that("CGHcall's objects import with their expected calls, without CGHbase", {
  for (classes in 3:5) {
    stem <- test_data("cghcall", paste0("cghCall_nclass", classes))
    view <- read_cohort(list(cn = readRDS(paste0(stem, ".rds"))))$views$cn
    expected <- as.matrix(utils::read.delim(paste0(stem, ".calls.tsv.gz"), row.names = 1, check.names = FALSE))
    expect_equal(view$X, expected)
    expect_identical(view$uns$kind, "calls")
  }
  legacy <- readRDS(test_data("cghcall", "cghCall_legacy_WiltingCalled.rds"))
  expect_equal(read_cohort(list(cn = legacy))$views$cn$X, attr(legacy, "assayData")$calls)
  unexpanded <- readRDS(test_data("cghcall", "CGHcall_unexpanded_nclass5.rds"))
  expect_error(psdf(list(cn = unexpanded)), "ExpandCGHcall")
})

test_that("the readers return plain R objects, which read_cohort takes", {
  file <- function(...) {
    path <- tempfile(fileext = ".txt")
    writeLines(gsub(" ", "\t", c(...)), path)
    path
  }
  view <- read_matrix(file("gene 1A2 007", "TP53 -1 NA", "MYC 2 0"))
  expect_identical(view$X, matrix(c(-1, 2, NA, 0), 2, dimnames = list(c("TP53", "MYC"), c("1A2", "007"))))
  mutations <- read_maf(file(
    "Hugo_Symbol Variant_Classification Tumor_Sample_Barcode", "TP53 Missense_Mutation 1A2", "MYC Silent 007"
  ))
  expect_identical(mutations$X["TP53", c("1A2", "007")], c(`1A2` = 1, `007` = 0))
  segments <- read_seg(file(
    "ID chrom loc.start loc.end num.mark seg.mean", "1A2 1 1 9000000 9 0.5", "007 1 1 9000000 9 -1"
  ))
  expect_identical(segments$X[1, c("1A2", "007")], c(`1A2` = 0.5, `007` = -1))
  clinical <- read_clinical(file("patient age", "007 40", "1A2 50"))

  cohort <- read_cohort(list(cn = view, mutations = mutations), clinical = clinical)
  expect_identical(cohort$obs[c("1A2", "007"), "age"], c(50, 40))
  expect_identical(make_cohort(list(cn = view), clinical)$obs[c("007", "1A2"), "age"], c(40, 50))
  sets <- read_gene_sets(file("one about TP53", "two about MYC RB1"))
  expect_identical(sets, list(one = "TP53", two = c("MYC", "RB1")))
  expect_identical(dim(read_network(file("TP53 MDM2", "MDM2 TP53", "MYC MAX"))), c(2L, 2L))
  expect_identical(readLines(write_table(data.frame(id = "=1+1"), tempfile(), index = FALSE)), c("id", "'=1+1"))
})

test_that("a cBioPortal study is read", {
  study <- read_cbioportal(test_data("formats", "cbioportal_nsclc_pd1_msk_2018"))
  expect_setequal(names(study$views), c("cn", "mutations"))
})

test_that("clinical columns are tidied", {
  expect_identical(as.integer(clean_levels(c("Stage IIA", "stage iia", "Stage X", NA))), c(1L, 1L, NA, NA))
  expect_identical(as.vector(table(as_levels(1:20, n_bands = 2))), c(10L, 10L))
  records <- data.frame(days = c(10, 20), status = c("gone", "here"))
  expect_identical(parse_survival(records, "days", "status", event_values = "gone")$event, c(1, 0))
})

test_that("features are selected, paired and aggregated", {
  expect_identical(sum(select_variable(acc, 20, "expression")$views$expression$var$selected), 20L)
  expect_identical(sum(select_cis(acc, n_top = 15)$views$cn$var$selected), 15L)
  calls <- as.matrix(discretize_views(acc, "expression", quantiles = c(0.5, 0.9)), layer = "calls")
  expect_equal(mean(calls == -1, na.rm = TRUE), 0.5, tolerance = 0.05)

  probes <- function(values, start) {
    ranges <- GenomicRanges::GRanges(sprintf("1:%d-%d", start, start + 10), gene = c("A", "A", "B"))
    names(ranges) <- rownames(values)
    SummarizedExperiment::SummarizedExperiment(values, rowRanges = ranges)
  }
  cohort <- read_cohort(list(
    cn = probes(cn[1:3, ], c(100, 500, 900)), expression = probes(expression[4:6, ], c(480, 120, 880))
  ))
  expect_identical(as.character(match_probes(cohort)$views$expression$var$cn_probe), rownames(cn)[c(2, 1, 3)])
  expect_identical(rownames(aggregate_genes(cohort)$views$cn$X), c("A", "B"))
})

test_that("subset takes patients by id, position or condition, and never cuts a fit", {
  ids <- row.names(acc$obs)
  expect_identical(row.names(subset(acc, ids[3:1])$obs), ids[1:3])
  expect_identical(as.matrix(subset(acc, 2), "cn"), as.matrix(acc, "cn")[, 2, drop = FALSE])
  expect_setequal(row.names(subset(acc, age > 60)$obs), ids[which(acc$obs$age > 60)])
  expect_error(subset(acc, "nobody"), "patients")
  expect_error(subset(acc_fit, 1:5), "before fitting")
})
