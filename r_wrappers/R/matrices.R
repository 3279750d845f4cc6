# Copying a cohort's matrices costs more than most functions do, so they cross only when they are needed.
# A function that is in neither list is sent them all.

reads_no_matrix <- c(
  "_r_exchange.draw", "report.summary",
  paste0("tl.", c("associations", "diagnostics", "mutual_information", "similarity", "survival")),
  paste0("pl.", c(
    "enrichment", "features", "fusion", "levels", "model_comparison", "mutual_information", "network", "palette",
    "similarity", "subgroups", "survival", "trace"
  ))
)

reads_only_layers <- c("pl.heatmap", "tl.psdf")

# The cohort, less the matrices that none of these Python functions reads.
with_matrices_for <- function(x, functions) {
  if (all(functions %in% c(reads_no_matrix, reads_only_layers))) {
    unread <- c("X", if (all(functions %in% reads_no_matrix)) "layers")
    x$views <- lapply(x$views, function(view) {
      check_view(view)
      view[unread] <- NULL
      view
    })
  }
  x
}

# A view that has come back from Python, with the matrices that were not sent or have not changed.
with_matrices_of <- function(view, original) {
  if (is.null(view$X)) view["X"] <- list(original$X)
  if (length(original$layers)) view$layers <- replace(original$layers, names(view$layers), view$layers)
  types <- c(attr(view, "python_types"), attr(original, "python_types"))
  matrices <- intersect(c("/X", paste0("/layers/", names(view$layers))), names(types))
  structure(view, python_types = types[union(matrices, names(attr(view, "python_types")))])
}
