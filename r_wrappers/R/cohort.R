#' Assemble a cohort
#'
#' `read_cohort()` matches patients across views by their ids, never by position, and keeps everyone who is
#' in any view. `as_cohort()` is what every other function does to its `x`; call it yourself to choose among
#' the experiments of a `MultiAssayExperiment`. `make_cohort()` joins views whose ids already agree.
#'
#' @param views A named list with one source for each view: a matrix or data frame with features in rows, an
#'   `ExpressionSet`, a `SummarizedExperiment`, a `cghCall` or another object of CGHcall or QDNAseq, a view
#'   from a [reader][read_matrix], the path of a file, or a folder or pattern such as `"cnvkit/*.cns"` with a
#'   file for each sample. Or one of: a cohort, a `MultiAssayExperiment`, the path of an `.h5mu` file, of a
#'   cBioPortal study or of a GDC download. For `make_cohort()`, a named list of views.
#' @param clinical,obs A data frame or `DataFrame` with a row a patient and ids as row names. `clinical` may
#'   also have the ids in a column, or be a path or a list of these.
#' @param samples The patient of each sample: a character vector named by sample, a file of two columns, or a
#'   sample sheet of the GDC.
#' @param patients_in `"rows"` or `"columns"`, for all views or named by view, where matching leaves it open.
#' @param genes Gene positions, as a path or data frame, on which to lay a SEG file.
#' @param build,genes_build The genome build of a SEG file and of `genes`: `"hg18"`, `"hg19"` or `"hg38"`.
#' @param sequenced The ids of all who were sequenced for a MAF file, or a file of them.
#' @param event_values The values of the survival status that mean an event, if they are unusual.
#' @param reference A fit whose features guide the reading of new patients, for [predict()][predict.stratomics].
#' @param value_column The column to read where a file has several measures, such as `"tpm_unstranded"`.
#' @param id_column The column that names the rows; for clinical data, the patients.
#' @param separator,decimal The character between cells (or `"tab"`, or `"space"`) and the decimal mark. By default
#'   they are found from the first lines. `read_cohort()` also takes these four options named by view, with
#'   `"clinical"` for those tables.
#' @param profiles The views of a study to read, among `"cn"`, `"expression"`, `"mutations"`, `"methylation"`,
#'   `"protein"` and `"mirna"`; by default the first three. Or, named by view, each profile's id or file.
#' @return A cohort: a plain list of class `stratomics`, which mirrors Python's `MuData`.
#'   * `obs`: a data frame with a row a patient, holding clinical data and, after a fit, subtypes.
#'   * `views`: for each view its matrix `X` and `layers` such as `calls`, with features in rows, and the
#'     data frames `obs` and `var` about its patients and features.
#'   * `uns`: the account of the matching, each fit, and the findings kept about it.
#'
#'   You may change these parts as in any list, as with `x$obs$batch <- batch`.
#' @seealso [subtypes()] and the other accessors.
#' @examples
#' ids <- paste0("patient", 1:6)
#' cn <- matrix(c(0, 1, -1), 4, 6, dimnames = list(letters[1:4], ids))
#' expression <- matrix(rnorm(20), 4, 5, dimnames = list(letters[1:4], ids[5:1]))
#' read_cohort(list(cn = cn, expression = expression), clinical = data.frame(age = 51:56, row.names = ids))
#' @export
read_cohort <- function(views, clinical, samples, patients_in, genes, build, genes_build, sequenced,
                        event_values, reference, value_column, id_column, separator, decimal, profiles) {
  arguments <- given()
  sources <- intersect(c("views", "clinical"), names(arguments))
  arguments[sources] <- lapply(arguments[sources], as_source)
  forward("io.read_cohort", arguments)
}

#' @rdname read_cohort
#' @param x A cohort, or whatever `read_cohort()` takes as `views`.
#' @param experiments The experiments to take from a `MultiAssayExperiment`; name them to rename them, as in
#'   `c(cn = "gistict")`. By default, all.
#' @param assay The assay to take from its `SummarizedExperiment`s, for all or named by view. By default, the
#'   first.
#' @export
as_cohort <- function(x, experiments, assay) {
  options <- given()
  options$x <- NULL
  if (is.null(x)) refuse("x must be a cohort, a MultiAssayExperiment or a named list of views.")
  if (length(options)) {
    forward("_r_exchange.unchanged", list(x = as_object(x, "from_bioconductor", options)))
  } else if (is_cohort(x)) {
    x
  } else {
    read_cohort(x)
  }
}

#' @rdname read_cohort
#' @param ... Other parts of the cohort, such as `uns`.
#' @export
make_cohort <- function(views, obs, ...) forward("io.make_cohort", given())

#' Take some of a cohort's patients
#'
#' @param x A cohort that holds no fit.
#' @param subset Patients' ids, positions, or a logical vector. The columns of `x$obs` may be used by name.
#' @param ... Ignored.
#' @return A cohort, whose patients keep their order.
#' @examples
#' subset(tcga_acc(), age > 50)
#' @export
subset.stratomics <- function(x, subset, ...) {
  chosen <- eval(substitute(subset), x$obs, parent.frame())
  ids <- row.names(x$obs)
  if (is.logical(chosen)) {
    if (length(chosen) != length(ids)) refuse("A logical subset needs one value for each patient.")
    chosen <- which(chosen)
  }
  chosen <- if (is.numeric(chosen)) ids[chosen] else as.character(chosen)
  if (!length(chosen) || anyDuplicated(chosen) || !all(chosen %in% ids)) {
    refuse("subset must choose at least one of the cohort's patients, no one else, and no one twice.")
  }
  forward("_r_exchange.subset", list(x = x, patients = chosen))
}

#' Example cohorts
#'
#' `tcga_acc()` is the adrenocortical carcinoma cohort of the TCGA Research Network, as the package
#' MultiAssayExperiment ships it in `miniACC`: copy number, expression, mutations, clinical data and survival.
#' The others simulate from the two models, and record the truth in `obs` and `uns`.
#'
#' @param scenario `"paper"` (five clusters, and 50 patients whose views disagree), `"weak"`, `"concordant"`,
#'   `"hidden"`, `"blatant"`, or without clusters, `"null"` and `"null_correlated"`.
#' @param n_patients,n_subgroups,n_topics,n_phenotypes,n_features,n_views Sizes of the simulation.
#' @param missing The share of values left missing.
#' @inheritParams psdf
#' @return A [cohort][read_cohort].
#' @examples
#' tcga_acc()
#' simulate_fusion(seed = 1)
#' simulate_mixed_factor(200, seed = 1)
#' @export
tcga_acc <- function() forward("datasets.tcga_acc", list())

#' @rdname tcga_acc
#' @export
simulate_fusion <- function(scenario, n_patients, n_features, n_views, seed) {
  forward("datasets.simulate_fusion", given())
}

#' @rdname tcga_acc
#' @export
simulate_mixed_factor <- function(n_patients, n_subgroups, n_topics, n_phenotypes, n_features, missing, seed) {
  forward("datasets.simulate_mixed_factor", given())
}
