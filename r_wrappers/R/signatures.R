#' Subtypes as a classifier that holds no patient
#'
#' `make_signature()` learns a classifier of a fit's subtypes, or of any column's. It holds no id, no patient's
#' values and no clinical column, and leaves out subtypes of fewer than five patients. `write_signature()` saves it
#' as a small JSON file, which `read_signature()`, Python and `stratomics predict` read. `predict()` assigns new
#' patients by it, from whatever genes they have, and from counts, TPM, logarithms or arrays.
#'
#' @param x A fit, or a cohort with a column of labels. For `print()`, a signature.
#' @param key A fit, by default the latest, or a column of `x$obs`.
#' @param n_features Choose a panel of this many features over all the views, up to 3,000.
#' @param views The views to use; by default the fit's, or all. Name one for a panel that one assay can measure.
#' @param signature,object A signature.
#' @param path A JSON file.
#' @param newdata The new patients: a cohort, or whatever [read_cohort()] takes as `views`.
#' @param scale `"check"` brings the new values to the signature's scale, and refuses those that cannot be brought
#'   there. `"recalibrate"` standardises each feature within a new cohort of 30 or more. `"trust"` does neither.
#' @param ... Not used.
#' @return A signature is a list: `subtypes` has their names and sizes, `views` each view's `features`, best first,
#'   and `accuracy` the cross-validated accuracy, with `n_features` for panels of several sizes. `predict()` gives a
#'   data frame with a row a patient: `subtype`, `confidence`, each subtype's probability, and `atypical`.
#' @seealso [validate_subtypes()]
#' @examples
#' acc <- tcga_acc()
#' panel <- make_signature(acc, key = "C1A_C1B", n_features = 10, views = "expression")
#' panel
#' path <- write_signature(panel, tempfile(fileext = ".json"))
#' predict(read_signature(path), subset(acc, 1:5))
#' @export
make_signature <- function(x, key, n_features, views) as_signature(ask("tl.signature", given()))

as_signature <- function(parts) structure(parts, class = c("stratomics_signature", "list"))

#' @rdname make_signature
#' @export
write_signature <- function(signature, path) {
  forward("io.write_signature", given())
  invisible(path)
}

#' @rdname make_signature
#' @export
read_signature <- function(path) as_signature(forward("io.read_signature", given()))

#' @rdname make_signature
#' @export
predict.stratomics_signature <- function(object, newdata, scale, ...) {
  as_answer(forward("tl.predict", with_new_source(subject_first(given(), "object"))))
}

subject_first <- function(arguments, name) {
  names(arguments)[names(arguments) == name] <- "x"
  arguments
}

# Python reads the new patients, since it alone knows which features a signature wants of a SEG or a MAF.
with_new_source <- function(arguments) {
  if (is.null(arguments[["newdata"]])) refuse("newdata must hold the new patients.")
  arguments$new <- as_source(arguments[["newdata"]])
  arguments$newdata <- NULL
  arguments
}

#' @rdname make_signature
#' @export
print.stratomics_signature <- function(x, ...) {
  sizes <- rowsum(x$subtypes$n_patients, x$subtypes$name, reorder = FALSE)
  features <- lapply(x$views, function(view) unique(view$features$name))
  count <- function(n) format(n, big.mark = ",", trim = TRUE)
  lines <- c(
    sprintf("Signature of %d subtype(s), learned from %s patients", nrow(sizes), count(sum(sizes))),
    paste("  Subtypes:", toString(sprintf("%s (%s)", rownames(sizes), count(sizes)))),
    sprintf("  %s: %s features (%s)", names(features), count(lengths(features)), vapply(features, toString, "", 40)),
    "  Cross-validated accuracy:",
    sprintf("    %3.0f%% with %s features", 100 * x$accuracy$accuracy, count(x$accuracy$n_features))
  )
  writeLines(vapply(lines, toString, "", width = getOption("width"), USE.NAMES = FALSE))
  invisible(x)
}

#' Are the subtypes found again in another cohort?
#'
#' `validate_subtypes()` assigns another cohort's patients by a fit or a signature. A subtype is *confirmed* if they
#' keep together there more than in Gaussian clouds with the same covariance, and differ from the rest in the same
#' features as before. It also compares the labels with a fresh fit, and tests survival and markers, which in the new
#' cohort are not circular. `plot_validation()` shows the result, and `write_validation()` writes it as one HTML file.
#'
#' @param reference A fit, a cohort with a column of labels, a signature, or a signature's path.
#' @param newdata At least 20 other patients: a cohort, or whatever [read_cohort()] takes as `views`.
#' @param key The reference's fit, by default the latest, or a column of its `obs`.
#' @inheritParams make_signature
#' @param time,event,event_values,covariates As in [test_survival()], for the new cohort. By default `os_days` and
#'   `os_event`, if it has them.
#' @param refit Whether to fit [psdf()] afresh to the new cohort, for comparison.
#' @inheritParams psdf
#' @param validation,x What `validate_subtypes()` returns.
#' @param file Save the plot here instead of drawing it.
#' @param path The file to write.
#' @param title A name for the new cohort, to head the page.
#' @param ... Options of `plot_validation()`.
#' @return A list. `subtypes` has a row for each, with its `in_group_proportion`, `p_adjusted`,
#'   `profile_correlation` and `verdict`; `patients` is what [predict()][predict.stratomics_signature] gives;
#'   `markers`, `agreement` and `survival` are the further findings; `summary` says it all in sentences.
#' @examples
#' cohort <- simulate_fusion(seed = 1)
#' half <- seq(1, nrow(cohort$obs), by = 2)
#' fit <- psdf(subset(cohort, half), n_chains = 4, seed = 1)
#' result <- validate_subtypes(fit, subset(cohort, -half), refit = FALSE, seed = 1)
#' result
#' plot(result)
#' write_validation(result, tempfile(fileext = ".html"))
#' @export
validate_subtypes <- function(reference, newdata, key, scale, time, event, event_values, covariates, refit, seed,
                              n_jobs) {
  arguments <- with_new_source(subject_first(given(), "reference"))
  if (isS4(reference) || is_plain_list(reference)) arguments$x <- as_cohort(reference)
  structure(forward("tl.validate", arguments), class = c("stratomics_validation", "list"))
}

#' @rdname validate_subtypes
#' @export
plot_validation <- function(validation, file) draw("pl.validation", subject_first(given(), "validation"))

#' @rdname validate_subtypes
#' @export
write_validation <- function(validation, path, title) invisible(forward("report.write_validation", given()))

#' @rdname validate_subtypes
#' @export
plot.stratomics_validation <- function(x, ...) plot_validation(x, ...)

#' @rdname validate_subtypes
#' @export
print.stratomics_validation <- function(x, ...) {
  columns <- c("subtype", "n_patients", "in_group_proportion", "null", "profile_correlation", "verdict")
  writeLines(c(strwrap(x$summary), ""))
  print(as_answer(x$subtypes[columns]))
  invisible(x)
}
