# Users' matrices, tables and Bioconductor objects are converted by the importers of Python's stratomics.r, so
# both languages read them alike. Python asks for the parts that it needs, by structure alone: any function
# that looks up the class of a cghCall, even dim(), fails where CGHbase is not installed.
as_object <- function(x, importer = "read_saved", options = list()) {
  parts <- list(x)
  look <- function(number, part, name) {
    value <- parts[[number]]
    if (part == "outline") {
      return(outline(value))
    }
    if (part == "cells") {
      return(vector_node(if (is.matrix(value) && !is.object(value)) value else bare(value)))
    }
    inner <- switch(part,
      attribute = attr(value, name, exact = TRUE),
      element = .subset2(value, name),
      variable = get0(name, envir = value, inherits = FALSE),
      matrix = as.matrix(value)
    )
    # A slot that holds NULL holds a symbol in its place.
    if (is.null(inner) || is.symbol(inner)) {
      return(NULL)
    }
    parts[[length(parts) + 1]] <<- inner
    length(parts)
  }
  node <- list(kind = "object", look = look, importer = importer, options = options_node(options))
  structure(node, class = "stratomics_node")
}

bare <- function(x) `attributes<-`(x, NULL)

outline <- function(x) {
  list(
    type = typeof(x),
    attributes = as.list(names(attributes(x))),
    length = if (typeof(x) == "list") length(bare(x)),
    variables = if (typeof(x) == "environment") as.list(ls(x, all.names = TRUE))
  )
}

is_cohort <- function(x) !isS4(x) && inherits(x, "stratomics")

is_plain_list <- function(x) is.list(x) && !is.object(x)

# One source of data, or a list of them: paths, views and cohorts stay as they are.
as_source <- function(x) {
  check_ids(x)
  if (isS4(x) || is.matrix(x) || inherits(x, c("data.frame", "DNAcopy")) || is_unexpanded_cghcall(x)) {
    as_object(x)
  } else if (is_plain_list(x)) {
    lapply(x, as_source)
  } else {
    x
  }
}

check_ids <- function(x) {
  is_matrix <- if (isS4(x)) is_of_matrix_package(x) else is.matrix(x)
  if (is_matrix && is.null(colnames(x))) {
    refuse("A matrix needs the patients' ids as its column names, since patients are never matched by position.")
  }
}

is_of_matrix_package <- function(x) identical(attr(class(x), "package"), "Matrix")

is_unexpanded_cghcall <- function(x) is_plain_list(x) && all(c("params", "cellularity") %in% names(x))

as_column <- function(x) {
  node <- frame_node(list2DF(list(x = x)))
  node$kind <- "column"
  structure(node, class = "stratomics_node")
}
