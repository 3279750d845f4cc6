# Converting a cohort's matrices and long tables costs more than most functions do, and whatever reads a fit or a
# stored answer needs them, to tell whether that still holds. So Python holds those of the last cohort it was sent.

# The cohort, with what Python holds in place of each dense matrix and long table.
with_held_parts <- function(x) {
  earlier <- session$held
  session$held <- list()
  hold <- function(value, place) {
    if (!is.matrix(value) && !(is.data.frame(value) && nrow(value) > 1000)) {
      return(value)
    }
    # identical() answers at once for the same object, and R copies one that is held here before changing it.
    held <- earlier[[place]]
    if (!identical(held$value, value)) held <- list(value = value, object = python_half()$Held(to_node(value)))
    session$held[place] <- list(held)
    structure(list(kind = "held", object = held$object), class = "stratomics_node")
  }
  hold_each <- function(values, place) Map(hold, values, sprintf("%s/%s", place, names(values)))
  for (name in names(x$views)) {
    view <- x$views[[name]]
    check_view(view)
    view["X"] <- list(hold(view$X, paste0("X/", name)))
    for (part in c("layers", "obsp")) view[part] <- list(hold_each(view[[part]], paste0(part, "/", name)))
    x$views[name] <- list(view)
  }
  x["obsp"] <- list(hold_each(x$obsp, "obsp"))
  for (key in fit_keys(x)) x$uns[key] <- list(hold_each(x$uns[[key]], paste0("uns/", key)))
  x
}

# A view that has come back from Python, with the matrices that have not changed.
with_matrices_of <- function(view, original) {
  if (is.null(view$X)) view["X"] <- list(original$X)
  if (length(original$layers)) view$layers <- replace(original$layers, names(view$layers), view$layers)
  types <- c(attr(view, "python_types"), attr(original, "python_types"))
  matrices <- intersect(c("/X", paste0("/layers/", names(view$layers))), names(types))
  structure(view, python_types = types[union(matrices, names(attr(view, "python_types")))])
}
