#' Read the files of cancer genomics
#'
#' [read_cohort()] recognises each of these files by itself; these readers give you one at a time.
#'
#' @param path A file; for `read_cbioportal()`, a study's folder or archive.
#' @param patients_in Whether the table has its patients in `"columns"` or in `"rows"`.
#' @param sheet The name of a workbook's sheet.
#' @param max_regions The most common regions to make when no `genes` are given.
#' @param panels The genes sequenced for each patient, where that was not the whole exome.
#' @param keep_filtered,keep_germline Whether to count mutations that failed the caller's filters, and those marked
#'   as germline.
#' @param columns The two columns that hold the genes of an edge.
#' @inheritParams read_cohort
#' @return `read_cbioportal()`: a [cohort][read_cohort]. `read_matrix()`, `read_seg()` and `read_maf()`: a view
#'   for [read_cohort()], whose `X` has features in rows. `read_clinical()` and `read_network()`: a data frame.
#'   `read_gene_sets()`: a named list of gene symbols.
#' @examples
#' path <- tempfile(fileext = ".tsv")
#' writeLines(c("gene\tTCGA-A1-A0SB-01\t1A2", "TP53\t-1\t0", "MYC\t2\tNA"), path)
#' read_matrix(path)$X
#' @export
read_matrix <- function(path, patients_in, sheet, value_column, id_column, separator, decimal) {
  forward("io.read_matrix", given())
}

#' @rdname read_matrix
#' @export
read_cbioportal <- function(path, profiles, genes, genes_build, event_values) {
  forward("io.read_cbioportal", given())
}

#' @rdname read_matrix
#' @export
read_clinical <- function(path, id_column, sheet, event_values, separator, decimal) {
  forward("io.read_clinical", given())
}

#' @rdname read_matrix
#' @export
read_seg <- function(path, genes, build, genes_build, max_regions, value_column, separator, decimal) {
  forward("io.read_seg", given())
}

#' @rdname read_matrix
#' @export
read_maf <- function(path, sequenced, panels, keep_filtered, keep_germline) forward("io.read_maf", given())

#' @rdname read_matrix
#' @export
read_gene_sets <- function(path) forward("io.read_gene_sets", given())

#' @rdname read_matrix
#' @export
read_network <- function(path, columns) forward("io.read_network", given())

#' Save results for Python, the shell and spreadsheets
#'
#' A cohort is a plain list, so [saveRDS()] saves it too. An `.h5mu` file is what Python and the command
#' `stratomics` read and write. A failed write leaves an earlier file as it was. `write_table()` writes
#' tab-separated text in which no id can be taken for a spreadsheet's formula.
#'
#' @param x A cohort; for `write_table()`, a data frame.
#' @param path The file.
#' @param index Whether to write the row names as the first column.
#' @return `read_h5mu()` returns the cohort with its fits. The others return `path`, invisibly.
#' @examples
#' path <- write_h5mu(tcga_acc(), tempfile(fileext = ".h5mu"))
#' read_h5mu(path)
#' @export
write_h5mu <- function(x, path) {
  ask("io.write", given())
  invisible(path)
}

#' @rdname write_h5mu
#' @export
read_h5mu <- function(path) forward("_r_exchange.read", given())

#' @rdname write_h5mu
#' @export
write_table <- function(x, path, index) {
  if (!is.data.frame(x)) x <- as.data.frame(x)
  forward("io.write_table", given())
  invisible(path)
}

#' Tidy clinical columns
#'
#' What the models and tests do to clinical data, for your own use. `clean_levels()` merges levels that differ
#' only in case or spacing, and makes unknowns such as `"Stage X"` missing. `as_levels()` also cuts numbers
#' into bands. `parse_survival()` turns a status such as `"1:DECEASED"` into 0 and 1.
#'
#' @param x A vector; for `parse_survival()`, a data frame.
#' @param n_bands The number of bands.
#' @param max_levels Numbers with more distinct values than this are banded.
#' @param time,event The columns of follow-up time and status.
#' @inheritParams read_cohort
#' @return A factor; for `parse_survival()`, a data frame of `time` and `event`.
#' @examples
#' clean_levels(c("Stage IIA", "stage iia", "Stage X"))
#' as_levels(c(31, 45, 52, 58, 61, 66, 70, 84), n_bands = 2)
#' parse_survival(data.frame(days = c(10, 20), status = c("Dead", "Alive")), time = "days", event = "status")
#' @export
clean_levels <- function(x) stats::setNames(forward("io.clean_levels", list(x = as_column(x))), names(x))

#' @rdname clean_levels
#' @export
as_levels <- function(x, n_bands, max_levels) {
  stats::setNames(forward("io.as_levels", replace(given(), "x", list(as_column(x)))), names(x))
}

#' @rdname clean_levels
#' @export
parse_survival <- function(x, time, event, event_values) forward("io.parse_survival", given())
