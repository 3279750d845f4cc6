# The answers of analyses stay plain lists and data frames. Their classes only shorten what is printed.

as_answer <- function(value) {
  if (identical(class(value), "data.frame")) {
    structure(value, class = c("stratomics_table", "data.frame"))
  } else if (identical(class(value), "list")) {
    structure(value, class = c("stratomics_answer", "list"))
  } else {
    value
  }
}

#' @rdname summary.stratomics
#' @export
print.stratomics_table <- function(x, ...) {
  writeLines(table_lines(x, if (nrow(x) > 20) 10 else 20, 30))
  invisible(x)
}

#' @rdname summary.stratomics
#' @export
print.stratomics_answer <- function(x, ...) {
  parts <- x[setdiff(names(x), "params")]
  shown <- Map(function(name, part) c(paste0("$", name), part_lines(part)), names(parts), parts)
  # The shortest parts are the summaries, so they get the room first.
  fits <- cumsum(sort(lengths(shown)))[names(shown)] <= 34
  writeLines(c(unlist(shown[fits], use.names = FALSE), character()))
  rest <- setdiff(names(x), names(shown)[fits])
  if (length(rest)) writeLines(strwrap(paste("Also:", toString(paste0("$", rest)))))
  invisible(x)
}

part_lines <- function(part) {
  if (is.data.frame(part) && nrow(part) <= 12) {
    table_lines(part, 12, 16)
  } else if (length(dim(part)) == 2) {
    sprintf("  %d rows x %d columns", nrow(part), ncol(part))
  } else if (is.list(part)) {
    single <- Filter(function(value) is.atomic(value) && length(value) == 1, part)
    strwrap(toString(paste0(names(single), "=", vapply(single, format, "", digits = 3))), indent = 2, exdent = 2)
  } else {
    strwrap(toString(format(part, digits = 3, justify = "none"), width = 300), indent = 2, exdent = 2)
  }
}

# The first rows, and as many of the columns as fit in about `n_lines` lines.
table_lines <- function(table, n_rows, n_lines) {
  first <- as.data.frame(table)[seq_len(min(n_rows, nrow(table))), , drop = FALSE]
  lines_of <- function(n_columns) utils::capture.output(print(first[seq_len(n_columns)], digits = 3))
  n_columns <- min(ncol(first), 30)
  while (n_columns > 1 && length(lines_of(n_columns)) > n_lines) n_columns <- n_columns - 1
  left_out <- c(
    if (nrow(table) > nrow(first)) sprintf("%d more rows", nrow(table) - nrow(first)),
    if (ncol(table) > n_columns) paste("the columns", toString(names(table)[-seq_len(n_columns)], width = 50))
  )
  c(lines_of(n_columns), if (length(left_out)) paste("... and", paste(left_out, collapse = ", and ")))
}
