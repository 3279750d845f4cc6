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

#' Find subtypes that predict an outcome
#'
#' A few molecular subtypes, chosen to differ in survival or in a column such as response, and assigned from the
#' omics alone. The labels that [subtypes()] returns are cross-fitted: each comes from a rule that never saw that
#' patient's outcome, so their curves are not circular in any package. Take p-values from [test_survival()] or
#' [test_associations()], which also allow for each label depending on the other patients' outcomes;
#' `survival::survdiff()` does not, and is somewhat too liberal.
#'
#' @inheritParams psdf
#' @param time,event The columns of follow-up time and status. By default, `os_days` and `os_event`.
#' @param event_values The statuses that mean the event; or with `outcome`, the levels to set against the others.
#' @param outcome A column to predict in place of survival: a factor, ordered or not, or a number.
#' @param covariates Clinical columns that the subtypes are measured against. They never change a label. By
#'   default, age, stage, grade and sex, as far as the cohort has them.
#' @param n_subtypes By default 3, or 4 from 150 patients; for a factor, no more than its levels.
#' @param n_folds The folds of the cross-fitting.
#' @param n_permutations The runs on shuffled outcomes that give the p-value.
#' @return The cohort with the fit in it. Subtype `"1"` has the lowest predicted risk. `finding(fit, "cross_fit")`
#'   holds the test and the concordance, and `finding(fit, "added")` what the subtypes add to the covariates.
#' @examples
#' fit <- guided_subtypes(tcga_acc(), seed = 1)
#' table(subtypes(fit))
#' finding(fit, "survival")$groups
#' @export
guided_subtypes <- function(x, time, event, event_values, outcome, covariates, views, n_subtypes, n_folds,
                            n_permutations, seed, key_added) {
  annotate("tl.guided_subtypes", given(), prepare = TRUE)
}
