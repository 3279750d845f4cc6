# The one export to MultiAssayExperiment. The Python package runs this file too, for its r.to_multiassay(), so it
# may use nothing else of this package.
make_multiassay <- function(cohort) {
  experiments <- lapply(cohort$views, function(view) {
    layers <- stats::setNames(as.list(view$layers), sub("^values$", "layer_values", names(view$layers)))
    assays <- Filter(Negate(is.null), c(list(values = view$X), layers))
    SummarizedExperiment::SummarizedExperiment(
      lapply(assays, `dimnames<-`, list(rownames(view$var), rownames(view$obs))),
      rowData = S4Vectors::DataFrame(view$var, check.names = FALSE),
      colData = S4Vectors::DataFrame(view$obs, check.names = FALSE),
      metadata = list(stratomics = view$uns[intersect(c("kind", "build"), names(view$uns))])
    )
  })
  MultiAssayExperiment::MultiAssayExperiment(experiments, S4Vectors::DataFrame(cohort$obs, check.names = FALSE))
}
