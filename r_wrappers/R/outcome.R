#' Are the subtypes a batch?
#'
#' `test_confounding()` checks the subtypes and `p_fused` against technical variables (library size, missing
#' cells and views, the site and plate in TCGA barcodes, columns named like a batch) and biological ones (the
#' share of the genome altered, mutation burden, sex, purity). It also tests whether the views depend on each
#' other at all. `add_confounding()` keeps the answer in the cohort, and `plot_confounding()` draws it.
#'
#' @inheritParams test_survival
#' @inheritParams psdf
#' @inheritParams plot.stratomics
#' @param columns More columns to check as technical. Store ids that are numbers as factors.
#' @return `test_confounding()`: a list of the paragraphs `warnings` and `remarks`, and the data frames `links`
#'   (a row a variable), `fusion` (the fused share in each level or quartile) and `views` (a row a pair).
#'   `add_confounding()`: the cohort. `plot_confounding()`: `x`, invisibly.
#' @examples
#' cohort <- tcga_acc()
#' cohort$obs$plate <- ifelse(cohort$obs$COC == "COC1", 17, 4)
#' test_confounding(cohort, "COC")$warnings
#' plot_confounding(add_confounding(cohort, "COC"), "COC", file = tempfile(fileext = ".pdf"))
#' @export
test_confounding <- function(x, groupby, columns, n_permutations, seed) ask("tl.confounding", given())

#' @rdname test_confounding
#' @export
add_confounding <- function(x, groupby, columns, n_permutations, seed) annotate("tl.confounding", given())

#' @rdname test_confounding
#' @export
plot_confounding <- function(x, groupby, file) draw("pl.confounding", given())
