#' Print and summarise
#'
#' @param x,object A cohort or a fit.
#' @inheritParams subtypes
#' @param ... Ignored.
#' @return `summary()` returns a list with the finding in `words`, the fit's `model`, a data frame of its
#'   `subtypes`, the `levels` of its hierarchy, and its `diagnostics`. It does not start Python, so in
#'   a session that has only read a saved fit there are no `words`; [describe_fit()] gives them.
#'
#'   The answers of analyses are plain lists and data frames that print in one screen. `unclass()` and
#'   `as.data.frame()` print them whole.
#' @examples
#' fit <- psdf(simulate_fusion(seed = 1), n_chains = 4, seed = 1)
#' fit
#' summary(fit)$subtypes
#' @export
summary.stratomics <- function(object, key = NULL, ...) {
  if (is.null(key) && !length(fit_keys(object))) {
    return(object)
  }
  key <- find_key(object, key)
  fit <- object$uns[[key]]
  patients <- as.data.frame(object, key = key)
  sizes <- data.frame(subtype = levels(patients$subtype), patients = as.vector(table(patients$subtype)))
  for (name in c("confidence", "p_fused")) {
    values <- object$obs[[paste(key, name, sep = "_")]]
    if (!is.null(values)) sizes[[name]] <- as.vector(tapply(values, patients$subtype, mean, na.rm = TRUE))
  }
  structure(
    list(
      words = if (!is.null(session$module)) describe_fit(object, key), key = key, model = fit$model, subtypes = sizes,
      levels = fit[["levels"]], diagnostics = fit$diagnostics
    ),
    class = "summary.stratomics"
  )
}

#' @export
print.summary.stratomics <- function(x, ...) {
  if (length(x$words)) writeLines(c(strwrap(x$words, exdent = 2), ""))
  writeLines(sprintf("%s: %d subtypes in %d patients", x$model, nrow(x$subtypes), sum(x$subtypes$patients)))
  print(x$subtypes, digits = 2, row.names = FALSE)
  if (!length(x$words)) writeLines("describe_fit() says what the subtypes are, and how strong the evidence is.")
  invisible(x)
}

#' @rdname summary.stratomics
#' @export
print.stratomics <- function(x, ...) {
  writeLines(c(
    sprintf("A stratomics cohort of %d patients", nrow(x$obs)),
    sprintf("  %s %s", format(paste0(names(x$views), ":")), vapply(x$views, describe_view, "")),
    if (ncol(x$obs)) paste("  obs:", toString(names(x$obs), width = 90))
  ))
  for (key in fit_keys(x)) {
    sizes <- table(x$obs[[key]])
    writeLines(sprintf("Fit \"%s\": %d subtypes, of sizes %s", key, length(sizes), toString(sizes, width = 60)))
  }
  invisible(x)
}

#' @export
print.stratomics_view <- function(x, ...) {
  writeLines(paste("A stratomics view:", describe_view(x)))
  invisible(x)
}

describe_view <- function(view) {
  notes <- c(
    view$uns[["kind"]],
    if (!is.null(view$layers[["calls"]])) "discretised",
    if (!is.null(view$var[["selected"]])) paste(sum(view$var[["selected"]]), "selected")
  )
  toString(c(sprintf("%d features x %d patients", nrow(view$var), nrow(view$obs)), notes))
}
