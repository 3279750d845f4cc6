#' Take batches and purity out of what the models see
#'
#' Continuous views and counts lose each batch's shift and change of spread, as in ComBat, and each number's
#' slope. Copy-number ratios lose shifts and slopes, and a purity undoes their dilution by normal cells.
#' Mutations, categories and copy-number calls are left alone. [predict()][predict.stratomics] adjusts new
#' patients in the same way, also those of a new batch.
#'
#' @inheritParams psdf
#' @param covariates Names of clinical columns; or `"tcga_site"`, `"<view>_plate"`, `"<view>_library_size"` or
#'   `"<view>_missing"`, which come from the data. Text and factors are batches, and so are whole numbers under a
#'   name such as `batch` or `plate`. A purity is known by its name. `character()` removes the adjustment.
#' @param views The views to adjust; by default all.
#' @param keep Names of clinical columns whose effect must stay, although the batches differ in them.
#' @return The cohort, with the adjustment stored in each view. `X` is never changed.
#' @examples
#' cohort <- tcga_acc()
#' cohort$obs$batch <- rep_len(c("early", "late"), nrow(cohort$obs))
#' cohort <- adjust_cohort(cohort, "batch")
#' cohort$views$expression$uns$adjustment$covariates
#' @export
adjust_cohort <- function(x, covariates, views, keep) annotate("pp.adjust", given())
