#' Hand a fit to other packages
#'
#' `add_subtypes()` puts the subtypes into your own object, matched by id. `as_multiassay()` makes a new
#' `MultiAssayExperiment` of the whole cohort, in which each view's first assay, `values`, is its matrix and its
#' layers follow. `coda::as.mcmc.list()` gives the chains' traces.
#'
#' @param object A `MultiAssayExperiment`, `SummarizedExperiment`, `ExpressionSet`, `cghCall`, or data frame with
#'   ids as row names.
#' @param x A fit.
#' @inheritParams subtypes
#' @param ... Ignored.
#' @return `add_subtypes()` returns `object` with the fit's columns (`psdf`, `psdf_confidence`, ...) in its
#'   `colData` or `pData`, and `NA` for samples that were not fitted.
#' @examples
#' cohort <- simulate_fusion(seed = 1)
#' fit <- psdf(cohort, n_chains = 4, seed = 1)
#' head(add_subtypes(cohort$obs, fit))
#' if (requireNamespace("coda")) coda::effectiveSize(coda::as.mcmc.list(fit))
#' @export
add_subtypes <- function(object, x, key = NULL) {
  key <- find_key(x, key)
  columns <- unname(fit_columns(x, key))
  is_multiassay <- methods::is(object, "MultiAssayExperiment")
  ids <- if (is_multiassay) {
    rownames(SummarizedExperiment::colData(object))
  } else if (is.data.frame(object)) {
    row.names(object)
  } else if (isS4(object)) {
    colnames(object)
  } else {
    refuse("object must be a Bioconductor container or a data frame.")
  }
  rows <- patient_rows(x, ids)
  if (is_multiassay) {
    # Matching may have respelled a patient's id, but their samples still lead to them.
    map <- unique(as.data.frame(MultiAssayExperiment::sampleMap(object))[c("primary", "colname")])
    owners <- patient_rows(x, map$colname)
    known <- !is.na(owners) & !map$colname %in% map$colname[duplicated(map$colname)]
    rows[is.na(rows)] <- owners[known][match(ids[is.na(rows)], map$primary[known])]
  }
  if (all(is.na(rows))) refuse("None of the object's ids (", toString(ids, width = 50), ") is in the fit.")
  if (is_multiassay) {
    SummarizedExperiment::colData(object)[columns] <- lapply(x$obs[columns], `[`, rows)
  } else {
    for (name in columns) object[[name]] <- x$obs[[name]][rows]
  }
  object
}

# An id is a patient's, or that of a sample which stood for a patient in some view.
patient_rows <- function(x, ids) {
  patients <- row.names(x$obs)
  rows <- match(ids, patients)
  for (view in x$views) {
    owners <- row.names(view$obs)[match(ids, view$obs[["sample"]])]
    rows[is.na(rows)] <- match(owners, patients)[is.na(rows)]
  }
  rows
}

#' @rdname add_subtypes
#' @export
as_multiassay <- function(x) make_multiassay(as_cohort(x))

#' @rdname add_subtypes
#' @exportS3Method coda::as.mcmc.list
as.mcmc.list.stratomics <- function(x, key = NULL, ...) { # nolint: object_name_linter.
  traces <- finding(x, "draws", find_key(x, key))$trace
  chains <- lapply(seq_len(nrow(traces[[1]])), function(chain) {
    coda::mcmc(do.call(cbind, lapply(traces, function(trace) trace[chain, ])))
  })
  coda::mcmc.list(chains)
}
