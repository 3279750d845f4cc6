#' Do the subtypes differ in survival, or in clinical columns?
#'
#' `test_survival()` gives Kaplan-Meier curves, the log-rank test with a permutation p-value, Cox hazard ratios,
#' one overall test after the covariates, and a check of proportional hazards. `test_associations()` tests the
#' subtypes against clinical columns. For batches, see [test_confounding()].
#'
#' Each analysis of this package has two forms. One returns the answer. The other, `add_*()`, returns the cohort
#' with the answer kept in it, where [finding()], the plots and the report look for it.
#'
#' @param x A fit, or any cohort with a grouping in its `obs`.
#' @param groupby The column of `x$obs` that holds the groups. By default, the subtypes of the latest fit.
#' @param time,event The columns of follow-up time and status.
#' @param covariates Columns to adjust the hazard ratios for.
#' @param fused Whether to test only the fused patients, by their fused subtype.
#' @param reference The group against which hazard ratios are taken.
#' @param n_permutations The number of permutations.
#' @param strata Columns, such as the stage or the hospital, within whose values patients are compared.
#' @param columns The clinical columns to test. By default, all that are usable.
#' @inheritParams read_cohort
#' @inheritParams psdf
#' @return `test_survival()`: a list of `test`, `overall`, and the data frames `groups`, `curves`, `cox` and
#'   `proportional_hazards`.
#'   `test_associations()`: a data frame with a row a column, strongest first. `add_*()`: the cohort.
#' @examples
#' cohort <- tcga_acc()
#' test_survival(cohort, "COC", covariates = "age")$cox
#' test_associations(cohort, "COC", columns = c("age", "sex", "stage"))
#' @export
test_survival <- function(x, groupby, time, event, event_values, covariates, fused, reference, n_permutations,
                          strata, seed) {
  ask("tl.survival", given())
}

#' @rdname test_survival
#' @export
add_survival <- function(x, groupby, time, event, event_values, covariates, fused, reference, n_permutations,
                         strata, seed) {
  annotate("tl.survival", given())
}

#' @rdname test_survival
#' @export
test_associations <- function(x, groupby, columns, n_permutations, seed) ask("tl.associations", given())

#' @rdname test_survival
#' @export
add_associations <- function(x, groupby, columns, n_permutations, seed) annotate("tl.associations", given())

#' What drives each subtype: markers, network modules and pathways
#'
#' `find_markers()` ranks each feature by how far a subtype differs in it from the rest. Quote its `effect`: the
#' p-values reuse the data that made the subtypes. `find_modules()` finds each subtype's best-scoring connected part
#' of an interaction network. `test_enrichment()` finds the gene sets that are up or down in each subtype.
#' Each `add_*()` returns the cohort with the answer kept in it, for the next step, the plots and the report.
#'
#' @inheritParams test_survival
#' @inheritParams psdf
#' @param transform `"ranks"` tests rank-normal scores, so that outliers cannot decide; `"none"` is plain limma.
#' @param covariates Columns to hold constant. By default those that [adjust_cohort()] took out; `character()` for
#'   none.
#' @param view The expression view. By default, one named like RNA.
#' @param network A path, or a data frame of two columns of gene symbols.
#' @param groups The subtypes to do. By default, all.
#' @param markers Your own tests in place of `find_markers()`: limma's `eBayes()` fit or `topTable()`, or a data
#'   frame with `gene` and `p_value`.
#' @param fdr The false discovery rate at which a gene scores zero.
#' @param gene_sets The path of a GMT file, or a named list of genes. By default, MSigDB's Hallmark sets.
#' @param genes `"ranked"`, the default, tests all genes of the expression view, as limma's `cameraPR()` does.
#'   `"markers"`, `"modules"`, a vector of genes or a named list of them are tested for over-representation.
#' @param background The genes to test against. By default, those measured.
#' @param min_size,max_size Only gene sets of this many measured genes are tested.
#' @param alpha,n_top A marker is used if its adjusted p-value is below `alpha` and it is among the `n_top` best.
#' @param min_overlap,max_nodes The overlap that joins two pathways in the map, and the most that it shows.
#' @return `find_markers()`: a data frame with a row for each subtype and feature. `find_modules()`: a list with
#'   the data frames `modules`, `nodes` and `edges`. `test_enrichment()`: a list with the data frames `table` and
#'   `map`. `add_*()`: the cohort.
#' @examples
#' cohort <- add_markers(tcga_acc(), "COC")
#' finding(cohort, "markers", "COC")
#' test_enrichment(cohort, groupby = "COC")$table
#' @export
find_markers <- function(x, groupby, views, transform, covariates) ask("tl.markers", given())

#' @rdname find_markers
#' @export
add_markers <- function(x, groupby, views, transform, covariates) annotate("tl.markers", given())

#' @rdname find_markers
#' @export
find_modules <- function(x, network, groupby, groups, markers, fdr) {
  ask("tl.network_modules", with_limma_markers(given()))
}

#' @rdname find_markers
#' @export
add_modules <- function(x, network, groupby, groups, markers, fdr) {
  annotate("tl.network_modules", with_limma_markers(given()))
}

with_limma_markers <- function(arguments) {
  markers <- arguments[["markers"]]
  if (any(c("P.Value", "coefficients") %in% names(markers))) arguments$markers <- as_object(markers, "from_limma")
  arguments
}

#' @rdname find_markers
#' @export
test_enrichment <- function(x, gene_sets, groupby, genes, background, min_size, max_size, alpha, n_top,
                            min_overlap, max_nodes, view) {
  ask("tl.enrichment", given())
}

#' @rdname find_markers
#' @export
add_enrichment <- function(x, gene_sets, groupby, genes, background, min_size, max_size, alpha, n_top,
                           min_overlap, max_nodes, view) {
  annotate("tl.enrichment", given())
}

#' What depends on what
#'
#' The normalised mutual information of every pair of variables, phenotype or genomic, under a fitted model.
#'
#' @param x A fit of [mixed_factor()] or of one of its relatives.
#' @inheritParams subtypes
#' @inheritParams psdf
#' @param variables The variables to compare: phenotypes by name, and features as `"view:feature"`.
#' @param interval The probability between `lower` and `upper`.
#' @return `mutual_information()`: a list of the matrices `mean`, `lower` and `upper`, and the data frame `pairs`
#'   of the strongest. `add_mutual_information()`: the cohort with them kept for [plot_mutual_information()].
#' @examples
#' fit <- product_multinomial(tcga_acc(), c("stage", "t_stage", "sex"), views = character(), n_classes = 3)
#' mutual_information(fit)$mean
#' @export
mutual_information <- function(x, key, variables, interval, n_jobs) {
  answer <- ask("tl.mutual_information", given())
  squares <- c("mean", "lower", "upper")
  replace(answer, squares, lapply(answer[squares], as.matrix))
}

#' @rdname mutual_information
#' @export
add_mutual_information <- function(x, key, variables, interval, n_jobs) {
  annotate("tl.mutual_information", given())
}

#' Write the report
#'
#' One self-contained HTML file: the finding in plain words, the figures, a table of patients, diagnostics and
#' methods. It runs whichever of its analyses are not yet kept in `x`. The page lists every patient's id.
#'
#' @param x A fit.
#' @param path The file to write.
#' @param title The report's title.
#' @inheritParams subtypes
#' @inheritParams find_markers
#' @return The cohort with those analyses kept in it, invisibly.
#' @examples
#' write_report(psdf(simulate_fusion(seed = 1), n_chains = 4, seed = 1), tempfile(fileext = ".html"))
#' @export
write_report <- function(x, path, key, title, network, gene_sets) invisible(annotate("report.write", given()))
