# Copying a cohort's matrices costs more than most functions do, so they cross only when they are needed.
# Whatever reads a fit or a stored answer needs them, to tell whether that still holds.

reads_no_matrix <- c("_r_exchange.default_fit", "pl.palette", "tl.associations", "tl.survival")

# The cohort, without its matrices if none of these Python functions reads them.
with_matrices_for <- function(x, functions) {
  if (all(functions %in% reads_no_matrix)) {
    x$views <- lapply(x$views, function(view) {
      check_view(view)
      view[c("X", "layers")] <- NULL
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
