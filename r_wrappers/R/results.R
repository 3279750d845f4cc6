# A saved fit can be read where there is no Python.

fit_keys <- function(x) {
  is_fit <- function(entry) is.list(entry) && all(c("model", "format", "version", "params") %in% names(entry))
  names(Filter(is_fit, x$uns))
}

# Python picks the default fit, and leaves its answer on each cohort that it hands to R.
find_key <- function(x, key) {
  if (!is_cohort(x) || !length(fit_keys(x))) refuse("x holds no fit; run a model such as psdf() first.")
  check_patients(x)
  keys <- fit_keys(x)
  if (is.null(key)) key <- if (length(keys) == 1) keys else intersect(attr(x, "latest"), keys)
  one_of(if (length(key)) key else ask("_r_exchange.default_fit", list(x = x)), keys, "key")
}

# The columns of obs that a fit wrote, named by their fields. Format 1 does not list them.
fit_columns <- function(x, key) {
  fields <- x$uns[[key]][["fields"]]
  if (is.null(fields)) fields <- c("subtype", "confidence", "p_fused", "fused", "fine", "broad")
  columns <- stats::setNames(ifelse(fields == "subtype", key, paste(key, fields, sep = "_")), fields)
  columns[columns %in% names(x$obs)]
}

one_of <- function(value, options, name) {
  if (length(value) != 1 || !value %in% options) {
    refuse(name, " must be one of ", if (length(options)) toString(dQuote(options, FALSE)) else "(none)", ".")
  }
  as.character(value)
}

#' What a fit holds
#'
#' Every vector, matrix and table here has the cohort's patients in one order, so they can be passed together
#' to `limma::lmFit()` or `survival::survdiff()`. None of these functions needs Python; where there is one,
#' `finding()` refuses an analysis whose patients or data have changed since.
#'
#' @param x A fit; for `as.matrix()`, `as.data.frame()`, `feature_table()` and `finding()`, any cohort.
#' @param level Another level of the hierarchy of [psdf()]: a number of subtypes from `subtype_levels()`, or
#'   `"fine"` for nested labels such as `"2.1"`. `"fused"` gives the subtypes of the fused patients,
#'   `"cluster"` the partition that the posterior similarity alone gives, and `"broad"` the first stage of
#'   [two_stage()].
#' @param key The name of the fit, if the cohort holds several. By default, the latest. For `finding()` it may
#'   also be a column by which an analysis was grouped.
#' @param name What to get: an analysis kept by an `add_*()` function (`"survival"`, `"associations"`,
#'   `"markers"`, `"network_modules"`, `"enrichment"`, `"describe"`, `"confounding"`, `"mutual_information"`) or a
#'   part of the fit, such as `"evidence"`, `"params"`, `"n_clusters"` or `"profiles"`.
#' @param view The name of a view.
#' @param layer `"calls"` or another of the view's layers. By default, the values as given.
#' @param row.names,optional,... Ignored.
#' @return
#' * `subtypes()`: a factor named by patient.
#' * `subtype_levels()`: a data frame with the stability and support of each number of subtypes.
#' * `as.data.frame()`: a row a patient, with `subtype`, `confidence`, `p_fused` and the rest of `x$obs`. A
#'   clinical column that has one of those names gets the prefix `clinical_`.
#' * `as.matrix()`: features by patients, with `NA` for patients whom the view lacks.
#' * `feature_table()`: a row for each feature of each view, with columns such as `psdf_p_selected`.
#' * `finding()`: the table or list that was kept.
#' @examples
#' fit <- psdf(simulate_fusion(seed = 1), n_chains = 4, seed = 1)
#' table(subtypes(fit), subtypes(fit, "fine"))
#' subtype_levels(fit)
#' head(as.data.frame(fit)[1:5])
#' head(feature_table(fit))
#' finding(fit, "n_clusters")
#' @export
subtypes <- function(x, level = NULL, key = NULL) {
  key <- find_key(x, key)
  labels <- x$obs[[key]]
  if (!is.null(level)) {
    others <- Filter(is.factor, lapply(fit_columns(x, key)[-1], function(column) x$obs[[column]]))
    numbers <- x$obsm[[paste0(key, "_levels")]]
    cuts <- stats::setNames(nm = row.names(x$uns[[key]]$levels))
    cuts <- Map(function(cut, at) factor(numbers[, at], seq_len(as.integer(cut))), cuts, seq_along(cuts))
    levels <- c(cuts, others)
    labels <- levels[[one_of(level, names(levels), "level")]]
  }
  stats::setNames(labels, row.names(x$obs))
}

#' @rdname subtypes
#' @export
subtype_levels <- function(x, key = NULL) finding(x, "levels", key)

#' @rdname subtypes
#' @export
finding <- function(x, name, key = NULL) {
  if (!is_cohort(x) || !isTRUE(key %in% names(x$uns))) key <- find_key(x, key)
  name <- one_of(name, names(x$uns[[key]]), "name")
  if (name %in% names(x$uns[[key]][["based_on"]]) && has_python()) {
    ask("_r_exchange.check_answer", list(x = x, key = key, name = name))
  }
  as_answer(x$uns[[key]][[name]])
}

#' @rdname subtypes
#' @export
feature_table <- function(x) {
  if (!is_cohort(x)) refuse("x must be a cohort or a fit.")
  tables <- Map(
    function(name, view) {
      table <- list2DF(lapply(view$var, as.vector), nrow(view$var))
      table[c("view", "feature")] <- list(rep(name, nrow(table)), row.names(view$var))
      table
    },
    names(x$views), x$views
  )
  columns <- unique(c("view", "feature", unlist(lapply(tables, names))))
  do.call(rbind, unname(lapply(tables, function(table) {
    table[setdiff(columns, names(table))] <- list(rep(NA, nrow(table)))
    table[columns]
  })))
}

#' @rdname subtypes
#' @export
as.data.frame.stratomics <- function(x, row.names = NULL, optional = FALSE, key = NULL, ...) { # nolint
  if (is.null(key) && !length(fit_keys(x))) {
    return(x$obs)
  }
  key <- find_key(x, key)
  columns <- stats::setNames(paste0(key, c("", "_confidence", "_p_fused")), c("subtype", "confidence", "p_fused"))
  columns <- columns[columns %in% names(x$obs)]
  others <- setdiff(names(x$obs), columns)
  renamed <- ifelse(others %in% names(columns), paste0("clinical_", others), others)
  stats::setNames(x$obs[c(columns, others)], c(names(columns), renamed))
}

#' @rdname subtypes
#' @export
as.matrix.stratomics <- function(x, view = "expression", layer = NULL, ...) {
  view <- x$views[[one_of(view, names(x$views), "view")]]
  values <- if (is.null(layer)) view$X else view$layers[[one_of(layer, names(view$layers), "layer")]]
  values <- as.matrix(values)[, match(row.names(x$obs), row.names(view$obs)), drop = FALSE]
  dimnames(values) <- list(row.names(view$var), row.names(x$obs))
  values
}
