#' Say what each subtype is
#'
#' A line for each subtype, such as "loss of 1p and 19q (98%); CIC mutated (62%); median survival 12.9 years". It
#' draws on chromosome arms, focal copy number, mutations, pathways, the strongest genes, clinical columns and
#' survival. Subtypes of a cohort that could not be told from one cloud get no description.
#'
#' @inheritParams test_survival
#' @param columns The clinical columns to draw on, or `character()` for none. By default, all but survival and
#'   technical ones, such as a batch.
#' @return `describe_subtypes()`: a data frame of `group`, `n_patients` and `description`. `add_description()`: the
#'   cohort, in which `finding(x, "describe")$table` holds the findings behind the lines.
#' @examples
#' describe_subtypes(tcga_acc(), "COC")
#' @export
describe_subtypes <- function(x, groupby, columns) ask("tl.describe", given())

#' @rdname describe_subtypes
#' @export
add_description <- function(x, groupby, columns) annotate("tl.describe", given())

#' Plot what sets the subtypes apart
#'
#' * `plot_copy_number()`: each subtype's shares of gains and losses along the genome.
#' * `plot_oncoprint()`: mutations, amplifications and deep deletions, genes by patients.
#' * `plot_pathways()`: the gene sets that [add_enrichment()] found up or down, by subtype.
#' * `plot_agreement()`: the subtypes against known labels.
#'
#' @inheritParams test_survival
#' @inheritParams plot.stratomics
#' @param view The view of copy number, or of mutations. By default, the first.
#' @param genes The genes to show. By default, those that differ most between subtypes, and the most often mutated.
#' @param n_genes How many genes to show by default.
#' @param max_sets The most gene sets to show.
#' @param labels The column of `x$obs` that holds the known labels.
#' @return `x`, invisibly.
#' @seealso [plot_data()] for the numbers.
#' @examples
#' plot_copy_number(tcga_acc(), "COC")
#' @export
plot_copy_number <- function(x, groupby, view, file) draw("pl.copy_number", given())

#' @rdname plot_copy_number
#' @export
plot_oncoprint <- function(x, groupby, genes, n_genes, view, file) draw("pl.oncoprint", given())

#' @rdname plot_copy_number
#' @export
plot_pathways <- function(x, groupby, max_sets, file) draw("pl.pathways", given())

#' @rdname plot_copy_number
#' @export
plot_agreement <- function(x, labels, groupby, file) draw("pl.agreement", given())

#' The numbers behind a plot
#'
#' What any plot draws, as one tidy data frame for ggplot2, ComplexHeatmap or a supplement. The vignette draws
#' with both.
#'
#' @param x What the plot takes first: a fit, or a cohort.
#' @param plot The end of the name of a plotting function, such as `"heatmap"` or `"survival"`.
#' @param ... That function's options, by name.
#' @return A data frame with a row for each mark drawn. The subtype is in `group`, and the levels of factors are
#'   in the order of drawing.
#' @examples
#' head(plot_data(tcga_acc(), "copy_number", groupby = "COC"))
#' @export
plot_data <- function(x, plot, ...) ask("pl.data", given())
