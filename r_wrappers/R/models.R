#' Find subtypes by Patient-Specific Data Fusion
#'
#' Finds the subtypes that replicate in all views at once, or one subtype if the cohort cannot be told from a
#' single cloud. It learns for each patient whether the views agree (the patient is then *fused*) and for each
#' feature whether it matters. Views without calls go through [prepare_cohort()].
#' An option that you leave out is chosen by the Python half; see [stratomics_defaults()].
#'
#' @param x A [cohort][read_cohort], a `MultiAssayExperiment`, or a named list of matrices, `ExpressionSet`s,
#'   `SummarizedExperiment`s, `cghCall`s or files, with features in rows.
#' @param views The names of the views to use. By default, all.
#' @param main_views The two views whose agreement is reported as `p_fused`. By default, the first two.
#' @param fusion_prior The prior probability that two views of a patient share a cluster. By default, learned.
#' @param prior_mass How strongly a cluster's frequencies of calls are drawn to the cohort's, in patients, for all
#'   views or named by view. By default, learned.
#' @param feature_weights `"redundancy"` to share one vote among features that repeat each other, `NULL` for
#'   equal weights, or the name of a column of each view's `var`, with weights from 0 to 10.
#' @param n_subtypes Cut the hierarchy at this number of subtypes. By default, the number that the evidence supports.
#' @param n_chains,n_sweeps The number of chains, and of sweeps in each, burn-in included.
#' @param seed A whole number, which gives the result that `rng` gives in Python. Left out, it is drawn from
#'   R's generator, so [set.seed()] works; with a `checkpoint` it is fixed instead, so that the run can resume.
#' @param n_jobs The number of threads. It does not change the result.
#' @param client The address of a Dask scheduler on which to run the chains, such as `"tcp://127.0.0.1:8786"`.
#'   The calls are sent to that cluster.
#' @param checkpoint A folder in which to save progress. The same call then resumes an interrupted run, and one
#'   with more `n_chains` extends a finished run.
#' @param key_added The name under which the fit is stored. A cohort can hold several fits.
#' @return The cohort with the fit in it: a plain list that needs no Python to be printed, summarised or saved.
#'   See [subtypes()] for what it holds, and [plot()][plot.stratomics] for pictures.
#' @references Yuan Y, Savage RS, Markowetz F (2011). Patient-specific data fusion defines prognostic cancer
#'   subtypes. *PLoS Computational Biology* 7: e1002227.
#' @examples
#' fit <- psdf(tcga_acc(), views = c("cn", "expression"), seed = 1)
#' summary(fit)
#' head(subtypes(fit))
#' @export
psdf <- function(x, views, main_views, fusion_prior, prior_mass, feature_weights, n_subtypes, n_chains, n_sweeps,
                 seed, n_jobs, client, checkpoint, key_added) {
  annotate("tl.psdf", given(), prepare = TRUE)
}

#' Find subgroups in clinical phenotypes and genomics together
#'
#' `mixed_factor()` fits the Mixed Factor Model: each patient has one subgroup, which sets their phenotypes and
#' their mix of genomic topics. `product_multinomial()` and `simplex_factor()` are the two models that it sits
#' between. `two_stage()` finds broad groups from the phenotypes, then genomic groups inside each.
#'
#' @inheritParams psdf
#' @param phenotypes Names of columns of the cohort's `obs` (a `MultiAssayExperiment`'s `colData`); or a data
#'   frame or `DataFrame` of phenotypes with patients' ids as row names, all of whose columns are used.
#' @param bands Cut points for numeric phenotypes, as in `list(age = c(40, 60))`. By default, quantiles.
#' @param max_features The most genomic features to use, over all views or named by view; `NULL` for all.
#' @param n_subgroups,n_topics,n_classes,n_factors A size; several to choose among by held-out likelihood; or
#'   `"predictive"` for the size that predicts best. Left out, it is chosen from the data.
#' @param subgroup_prior,topic_prior,phenotype_prior,genomic_prior,class_prior,level_prior The concentrations
#'   of the Dirichlet priors.
#' @param min_patients Smaller groups are not divided.
#' @return The cohort with the fit in it; see [subtypes()]. `finding(fit, "profiles")` gives each subgroup's
#'   profile with intervals, and `"subgroups"`, `"topics"` and `"search"` the other tables.
#' @examples
#' cohort <- tcga_acc()
#' fit <- mixed_factor(cohort, c("age", "sex", "stage"), n_subgroups = 2, n_topics = 2, seed = 1)
#' summary(fit)
#' head(finding(fit, "profiles"))
#' @export
mixed_factor <- function(x, phenotypes, views, bands, max_features, n_subgroups, n_topics, subgroup_prior,
                         topic_prior, phenotype_prior, genomic_prior, n_chains, n_sweeps, seed, n_jobs,
                         client, checkpoint, key_added) {
  annotate("tl.mixed_factor", with_phenotypes(given()), prepare = TRUE)
}

#' @rdname mixed_factor
#' @export
product_multinomial <- function(x, phenotypes, views, bands, max_features, n_classes, class_prior,
                                level_prior, n_chains, n_sweeps, seed, n_jobs, client, checkpoint, key_added) {
  annotate("tl.product_multinomial", with_phenotypes(given()), prepare = TRUE)
}

#' @rdname mixed_factor
#' @export
simplex_factor <- function(x, phenotypes, views, bands, max_features, n_factors, level_prior, n_chains,
                           n_sweeps, seed, n_jobs, client, checkpoint, key_added) {
  annotate("tl.simplex_factor", with_phenotypes(given()), prepare = TRUE)
}

#' @rdname mixed_factor
#' @export
two_stage <- function(x, phenotypes, views, bands, n_subgroups, min_patients, n_chains, n_sweeps, seed, n_jobs,
                      client, checkpoint, key_added) {
  annotate("tl.two_stage", with_phenotypes(given()), prepare = TRUE)
}

with_phenotypes <- function(arguments) {
  table <- arguments[["phenotypes"]]
  if (isS4(table) || is.data.frame(table)) {
    x <- as_cohort(arguments[["x"]])
    unannotated <- x
    unannotated[c("obs", "uns")] <- list(x$obs[0], list())
    matched <- read_cohort(unannotated, clinical = table)$obs
    # A column of ids has become the row names, and survival columns may have been derived.
    columns <- intersect(gsub("/", "_", colnames(table)), names(matched))
    x$obs[columns] <- matched[match(row.names(x$obs), row.names(matched)), columns, drop = FALSE]
    arguments[c("x", "phenotypes")] <- list(x, columns)
  }
  arguments
}

#' Compare the models on held-out patients
#'
#' Fits the three models to the same splits, and scores each on the patients left out. Nothing is learned from
#' those patients, cut points included.
#'
#' @inheritParams mixed_factor
#' @param models Which of `"mixed_factor"`, `"product_multinomial"` and `"simplex_factor"` to compare.
#' @param holdout The share of patients to hold out.
#' @param n_folds Use this many folds instead.
#' @param key_added The name under which the comparison is kept.
#' @return `compare_models()`: a data frame of log likelihood a patient with standard errors, best model first.
#'   `add_comparison()`: the cohort with that table kept for [plot_model_comparison()] and the report.
#' @examples
#' cohort <- simulate_mixed_factor(150, n_features = 20, seed = 1)
#' compare_models(
#'   cohort, paste0("phenotype_", 1:6),
#'   n_subgroups = 4, n_topics = 3, n_classes = 4, n_factors = 3, n_chains = 2, n_sweeps = 100, seed = 1
#' )
#' @export
compare_models <- function(x, phenotypes, views, bands, max_features, models, holdout, n_folds, n_subgroups,
                           n_topics, n_classes, n_factors, n_chains, n_sweeps, seed, n_jobs, client,
                           checkpoint, key_added) {
  ask("tl.compare_models", with_phenotypes(given()), prepare = TRUE)
}

#' @rdname compare_models
#' @export
add_comparison <- function(x, phenotypes, views, bands, max_features, models, holdout, n_folds, n_subgroups,
                           n_topics, n_classes, n_factors, n_chains, n_sweeps, seed, n_jobs, client,
                           checkpoint, key_added) {
  annotate("tl.compare_models", with_phenotypes(given()), prepare = TRUE)
}

#' Assign new patients
#'
#' `predict()` places new patients, even one, or with a view or some genes missing, in the subtypes of a fit.
#' `log_predictive()` says how probable their data are under a model of phenotypes.
#'
#' @param object,x A fit.
#' @param scale For `predict()`, `"check"` brings the new values to the fit's scale, and refuses those that cannot be
#'   brought there; `"recalibrate"` standardises each feature within a new cohort of 30 or more; `"trust"` does
#'   neither. For `log_predictive()`, as in [conform_cohort()].
#' @inheritParams discretize_views
#' @inheritParams subtypes
#' @param ... Not used.
#' @seealso [make_signature()], to assign patients where the fit's own may not go.
#' @return A data frame with a row a patient. From `predict()`: `subtype`, `confidence`, `p_fused`, each subtype's
#'   probability, and `atypical`. From `log_predictive()`: `log_likelihood` and `n_observed`.
#' @examples
#' cohort <- simulate_fusion(seed = 1)
#' fit <- psdf(subset(cohort, -(1:5)), n_chains = 4, seed = 1)
#' predict(fit, subset(cohort, 1:5))
#' @export
predict.stratomics <- function(object, newdata, key, scale, ...) {
  arguments <- given()
  names(arguments)[names(arguments) == "object"] <- "x"
  ask("tl.predict", with_new_patients(arguments))
}

#' @rdname predict.stratomics
#' @export
log_predictive <- function(x, newdata, key, scale) ask("tl.log_predictive", with_new_patients(given()))

#' Look inside a fit
#'
#' @param x A fit.
#' @inheritParams subtypes
#' @param view The name of a view, for the clusters of that view alone.
#' @param patients The ids of the patients to compare. By default, all.
#' @return `chain_diagnostics()`: a list with the agreement between chains, whether they converged, and a
#'   `table` of R-hat and effective sample sizes. `patient_similarity()`: a matrix of the posterior
#'   probability that two patients share a cluster. `describe_fit()`: the finding in plain sentences.
#' @examples
#' fit <- psdf(simulate_fusion(seed = 1), n_chains = 4, seed = 1)
#' chain_diagnostics(fit)$table
#' patient_similarity(fit)[1:3, 1:3]
#' describe_fit(fit)
#' @export
chain_diagnostics <- function(x, key) ask("tl.diagnostics", given())

#' @rdname chain_diagnostics
#' @export
patient_similarity <- function(x, key, view, patients) as.matrix(ask("tl.similarity", given()))

#' @rdname chain_diagnostics
#' @export
describe_fit <- function(x, key) in_r_words(ask("report.summary", given()))
