# The R half of stratomics.r. Users' names arrive as data and never enter a formula.

# Runs one of this file's functions, and hands back its value, warnings and error instead of printing them.
guarded <- function(name, packages, ...) {
  warnings <- character()
  keep_warning <- function(condition) {
    warnings <<- c(warnings, conditionMessage(condition))
    invokeRestart("muffleWarning")
  }
  sink(nullfile())
  on.exit(sink())
  run <- function() {
    installed <- vapply(packages, function(package) nzchar(system.file(package = package)), TRUE)
    if (all(installed)) list(value = get(name)(...)) else list(absent = packages[!installed])
  }
  outcome <- tryCatch(
    withCallingHandlers(suppressMessages(run()), warning = keep_warning),
    error = function(condition) list(error = conditionMessage(condition)),
    interrupt = function(condition) list(error = "interrupted")
  )
  c(outcome, list(warnings = unique(warnings)))
}

sparse_matrix <- function(i, p, x, dims) {
  Matrix::sparseMatrix(i = i, p = p, x = x, dims = dims, index1 = FALSE)
}

# Each group against the rest. `patients` has the column group, and the covariates under neutral names.
run_limma <- function(values, patients, transform) {
  group <- patients$group
  adjustment <- stats::model.matrix(stats::reformulate(c("1", setdiff(names(patients), "group"))), patients)
  lapply(levels(group), function(level) {
    # Last, so that a group that the covariates explain is the coefficient that cannot be estimated.
    design <- cbind(adjustment, group = as.numeric(group == level))
    response <- if (transform == "voom") limma::voom(values, design) else values
    limma::eBayes(limma::lmFit(response, design), trend = transform == "log2")
  })
}

# `patients` has the columns time, event, group, perhaps stratum, and the covariates under neutral names.
run_survival <- function(patients, reference) {
  # A formula must call it by this bare name.
  strata <- survival::strata # nolint: object_usage_linter.
  within <- if ("stratum" %in% names(patients)) "strata(stratum)"
  covariates <- setdiff(names(patients), c("time", "event", "group", "stratum"))
  model <- function(...) stats::reformulate(c("1", ..., within), quote(survival::Surv(time, event)))
  fits <- list(curves = survival::survfit(survival::Surv(time, event) ~ group, patients))
  fits$test <- survival::survdiff(model("group"), patients)
  patients <- droplevels(stats::na.omit(patients))
  patients$group <- stats::relevel(patients$group, reference)
  # The user's session may have set other contrasts.
  previous <- options(contrasts = c("contr.treatment", "contr.treatment"))
  on.exit(options(previous))
  fits$cox <- survival::coxph(model("group", covariates), patients)
  if (length(covariates)) fits$reduced <- survival::coxph(model(covariates), patients)
  fits$medians <- stats::quantile(fits$curves, 0.5)
  fits$hazards <- tryCatch(survival::cox.zph(fits$cox)$table, error = function(condition) {
    warning("proportional hazards could not be tested: ", conditionMessage(condition))
    NULL
  })
  fits
}

run_cghcall <- function(probes, seed, options) {
  # CGHcall calls functions of the packages that it depends on without importing them.
  suppressPackageStartupMessages(library("CGHcall"))
  users_seed <- globalenv()$.Random.seed
  on.exit(
    if (is.null(users_seed)) {
      rm(".Random.seed", envir = globalenv())
    } else {
      assign(".Random.seed", users_seed, envir = globalenv()) # nolint: object_name_linter.
    }
  )
  set.seed(seed)
  step <- function(name, input, ...) {
    do.call(getExportedValue("CGHcall", name), c(list(quote(input), ...), options[[name]]))
  }
  normalized <- step("normalize", step("preprocess", CGHbase::make_cghRaw(probes)))
  # Imputation sets a seed of its own, and segmentation permutes.
  set.seed(seed)
  segmented <- step("postsegnormalize", step("segmentData", normalized))
  step("ExpandCGHcall", step("CGHcall", segmented), quote(segmented))
}

save_object <- function(x, path) {
  saveRDS(x, path)
  TRUE
}
