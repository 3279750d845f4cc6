#' Turn values into calls
#'
#' The models work on calls, such as loss, normal and gain. They run `prepare_cohort()` on any view that has
#' none: it discretises, and then selects features in large views. Call `discretize_views()` first to set the
#' rules yourself. `conform_cohort()` applies a cohort's rules to new patients.
#'
#' @inheritParams psdf
#' @param kinds What the values are, for all views or named by view: `"calls"`, `"log_ratio"`, `"absolute"`,
#'   `"copies_minus_2"`, `"continuous"`, `"counts"`, `"log_counts"`, `"binary"` or `"categorical"`. Left out, it is
#'   inferred and reported.
#' @param quantiles,thresholds Where to cut continuous values, and log ratios; or a list named by view.
#' @param five_levels Whether deep losses and amplifications are levels of their own.
#' @param keep_sex_chromosomes Whether to use features on X and Y.
#' @param max_features Views with more features than this get a selection.
#' @param newdata New patients, in any form that `x` may take.
#' @param scale `"check"` refuses data on another scale, `"recalibrate"` cuts them at their own quantiles, and
#'   `"trust"` applies the stored rules unchecked.
#' @return The cohort, with `layers$calls` and `var$set_aside` in each view. `X` is never changed.
#' @examples
#' cohort <- discretize_views(tcga_acc(), quantiles = list(expression = c(0.2, 0.8)))
#' table(as.matrix(cohort, "expression", layer = "calls"))
#' @export
discretize_views <- function(x, views, kinds, quantiles, thresholds, five_levels, keep_sex_chromosomes) {
  annotate("pp.discretize", given())
}

#' @rdname discretize_views
#' @export
prepare_cohort <- function(x, views, max_features, kinds, quantiles, thresholds, five_levels, keep_sex_chromosomes) {
  annotate("pp.prepare", given())
}

#' @rdname discretize_views
#' @export
conform_cohort <- function(x, newdata, views, scale) ask("pp.conform", with_new_patients(given()))

with_new_patients <- function(arguments) {
  new <- arguments[["newdata"]]
  if (is.null(new)) refuse("newdata must hold the new patients; subtypes() gives those of the fit.")
  arguments$newdata <- NULL
  arguments$new <- if (is_cohort(new)) new else read_cohort(new, reference = arguments[["x"]])
  arguments
}

#' Choose features
#'
#' `select_variable()` marks the most variable features, by a measure that outliers do not move.
#' `select_cis()` marks the genes whose expression follows their own copy number. Where the two views have
#' different probes, first pair each expression probe with its nearest copy-number probe by `match_probes()`,
#' or reduce both views to genes by `aggregate_genes()`.
#'
#' @inheritParams psdf
#' @param n_top The number of features to keep.
#' @param along_genome Whether to take the most variable feature of each of `n_top` runs along the genome, as suits
#'   copy number, whose most variable genes lie on a few chromosome arms.
#' @param copy_number,expression The names of those two views.
#' @param fdr The false discovery rate at which to keep genes, in place of `n_top`.
#' @param max_distance The most bases between paired probes.
#' @return The cohort. A selection writes `var$selected` and deletes nothing, since markers are sought among
#'   all features.
#' @examples
#' cohort <- select_cis(tcga_acc(), n_top = 50)
#' table(feature_table(cohort)[c("view", "selected")])
#' @export
select_variable <- function(x, n_top, views, along_genome) annotate("pp.select_variable", given())

#' @rdname select_variable
#' @export
select_cis <- function(x, copy_number, expression, fdr, n_top) annotate("pp.select_cis", given())

#' @rdname select_variable
#' @export
match_probes <- function(x, copy_number, expression, max_distance) annotate("pp.match_probes", given())

#' @rdname select_variable
#' @export
aggregate_genes <- function(x, copy_number, expression) ask("pp.aggregate_genes", given())
