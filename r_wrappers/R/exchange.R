# R values to and from the nodes that stratomics._r_exchange reads and writes. Only arrays, text and lists
# cross, since reticulate's own conversions lose NA and differ between its versions and those of pandas.

record_classes <- c(cohort = "stratomics", view = "stratomics_view")

to_node <- function(x) {
  if (isS4(x)) {
    s4_node(x)
  } else if (inherits(x, "stratomics_node")) {
    unclass(x)
  } else if (is.null(x)) {
    list(kind = "null")
  } else if (inherits(x, "python.builtin.object")) {
    list(kind = "python", object = x)
  } else if (is.data.frame(x)) {
    frame_node(x)
  } else if (is.factor(x) && is.null(names(x))) {
    factor_node(x)
  } else if (is.atomic(x) || inherits(x, "POSIXlt")) {
    vector_node(x)
  } else if (is.list(x)) {
    list_node(x)
  } else {
    refuse("An object of class ", class(x)[1], " cannot be used here.")
  }
}

# A list stays a list in Python even when it has one element; a character vector does not.
text_list <- function(x) if (!is.null(x)) as.list(enc2utf8(as.character(x)))

vector_node <- function(x) {
  node <- list(kind = "vector", dim = if (length(dim(x)) > 1) as.list(dim(x)), names = text_list(names(x)))
  if (inherits(x, "difftime")) x <- as.numeric(x)
  if (is.numeric(x) || is.logical(x)) {
    type <- typeof(x)
    if (is.logical(x)) x <- as.integer(x)
    return(c(node, list(type = type, values = as.array(unclass(x)))))
  }
  text <- as.character(x)
  missing <- which(is.na(text))
  text[missing] <- ""
  c(node, list(type = "character", values = text_list(text), missing = as.list(missing)))
}

factor_node <- function(x) {
  x <- factor(x, levels = levels(x), exclude = NA)
  list(kind = "factor", codes = as.array(as.integer(x)), levels = text_list(levels(x)), ordered = is.ordered(x))
}

frame_node <- function(x) {
  index <- if (.row_names_info(x) > 0 || is.character(attr(x, "row.names"))) row.names(x)
  repeated <- attr(x, "repeated_names")
  if (!is.null(repeated) && identical(make.unique(repeated), index)) index <- repeated
  columns <- do.call(c, unname(Map(plain_columns, x, names(x))))
  list(
    kind = "frame", n = nrow(x), index = text_list(index),
    names = text_list(as.character(names(columns))), items = unname(lapply(columns, to_node))
  )
}

# A column of a table may itself be a matrix (such as a Surv), a table or a list.
plain_columns <- function(column, name) {
  if (length(dim(column)) == 2) {
    parts <- as.data.frame(if (is.matrix(column)) unclass(column) else column)
    labels <- if (ncol(parts) == 1) name else paste(name, names(parts), sep = ".")
    return(do.call(c, unname(Map(plain_columns, parts, labels))))
  }
  if (is.list(column) && !inherits(column, "POSIXlt")) column <- vapply(column, toString, "")
  stats::setNames(list(unname(column)), name)
}

list_node <- function(x) {
  kind <- c(names(record_classes)[record_classes %in% class(x)], "list")[1]
  if (anyDuplicated(names(x))) refuse("The names in a list must differ, but there are: ", toString(names(x)), ".")
  if (kind == "view") check_view(x) else if (kind == "cohort") check_patients(x)
  types <- attr(x, "python_types")
  list(
    kind = kind, names = text_list(names(x)), items = unname(lapply(unclass(x), to_node)),
    paths = as.list(names(types)), types = as.list(unname(types)), latest = attr(x, "latest")
  )
}

# Python takes a view's names from obs and var, so a matrix reordered in R would be silently mislabelled.
check_view <- function(view) {
  for (values in c(list(view$X), view$layers)) {
    labels <- list(row.names(view$var), row.names(view$obs))
    if (!is.null(dimnames(values)) && !identical(lapply(unname(dimnames(values)), as.character), labels)) {
      refuse("The parts of this view no longer fit together: its matrices must have the names of var and obs.")
    }
  }
}

# A fit's draws follow the patients by position.
check_patients <- function(x) {
  if (length(fit_keys(x)) && !identical(row.names(x$obs), attr(x, "patients"))) {
    refuse("The parts of this fit no longer fit together: obs must keep its rows, in their order.")
  }
}

s4_node <- function(x) {
  if (!is_of_matrix_package(x)) {
    return(unclass(as_object(x)))
  }
  for (form in c("dMatrix", "generalMatrix", "CsparseMatrix")) x <- methods::as(x, form)
  list(kind = "sparse", x = vector_node(x@x), i = as.array(x@i), p = as.array(x@p), dim = as.list(dim(x)))
}

from_node <- function(node) {
  switch(node$kind,
    null = NULL,
    vector = vector_from(node),
    factor = factor_from(node),
    frame = frame_from(node),
    sparse = Matrix::sparseMatrix(
      i = as.integer(node$i), p = as.integer(node$p), x = from_node(node$x),
      dims = as.integer(node[["dim"]]), dimnames = dimnames_from(node), index1 = FALSE
    ),
    list = list_from(node),
    record_from(node)
  )
}

names_from <- function(names) if (!is.null(names)) as.character(names)

# Repeated names are made unique, as they are in a view's obs and var.
dimnames_from <- function(node) {
  if (!is.null(node[["dimnames"]])) lapply(node[["dimnames"]], function(names) make.unique(as.character(names)))
}

vector_from <- function(node) {
  values <- if (is.function(node$values)) node$values() else node$values
  if (node$type == "character") {
    values <- as.character(values)
    values[node$missing] <- NA
  } else if (node$type == "logical") {
    values <- as.logical(values)
  }
  dim(values) <- node[["dim"]]
  if (is.null(node[["dim"]])) names(values) <- names_from(node[["names"]]) else dimnames(values) <- dimnames_from(node)
  values
}

factor_from <- function(node) {
  codes <- as.integer(node$codes)
  codes[codes == 0] <- NA
  structure(
    codes,
    levels = as.character(node$levels), names = names_from(node[["names"]]),
    class = c(if (node$ordered) "ordered", "factor")
  )
}

list_from <- function(node) stats::setNames(lapply(node$items, from_node), names_from(node[["names"]]))

frame_from <- function(node) {
  index <- names_from(node[["index"]])
  columns <- if (is.null(node[["matrix"]])) {
    list_from(node)
  } else {
    cells <- from_node(node[["matrix"]])
    stats::setNames(lapply(seq_len(ncol(cells)), function(column) cells[, column]), names_from(node[["names"]]))
  }
  structure(
    columns,
    row.names = if (is.null(index)) .set_row_names(node$n) else make.unique(index),
    repeated_names = if (anyDuplicated(index)) index,
    class = "data.frame"
  )
}

record_from <- function(node) {
  record <- list_from(node)
  patients <- if (node$kind == "cohort") row.names(record$obs)
  types <- stats::setNames(as.character(node$types), as.character(node$paths))
  structure(
    record,
    python_types = types, patients = patients, latest = node[["latest"]], class = record_classes[[node$kind]]
  )
}
