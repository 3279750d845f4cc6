# Every exported function that needs Python passes through run_python().

session <- new.env(parent = emptyenv())

python_half <- function() {
  if (is.null(session$module)) {
    status <- stratomics_status()
    if (!status$ready) refuse(status$problem, " ", status$advice, class = "stratomics_setup_error")
    session$module <- reticulate::import("stratomics._r_exchange")
  }
  session$module
}

has_python <- function() !is.null(session$module) || stratomics_status()$ready

refuse <- function(..., class = "stratomics_input_error", traceback = NULL) {
  stop(errorCondition(paste0(...), traceback = traceback, class = c(class, "stratomics_error")))
}

# The arguments that the caller of a wrapper gave. The others are not sent, so Python's defaults hold.
given <- function() {
  frame <- parent.frame()
  formal <- names(formals(sys.function(sys.parent())))
  is_given <- function(name) !eval(as.call(list(base::missing, as.name(name))), frame)
  arguments <- mget(Filter(is_given, setdiff(formal, "...")), envir = frame)
  if ("..." %in% formal) arguments <- c(arguments, eval(quote(list(...)), frame))
  complete(arguments, formal)
}

# What R decides for itself: the seed, and the form of cohorts, labels and paths.
complete <- function(arguments, formal) {
  seed <- arguments[["seed"]]
  arguments$seed <- NULL
  # A run can resume from its checkpoint only under the same seed, so none is drawn for it.
  if ("seed" %in% formal && is.null(seed) && is.null(arguments[["checkpoint"]])) {
    seed <- sample.int(.Machine$integer.max, 1)
  }
  arguments$rng <- seed
  for (name in intersect(c("subtype", "groups", "reference"), names(arguments))) {
    if (is.numeric(arguments[[name]])) arguments[[name]] <- as.character(arguments[[name]])
  }
  lapply(arguments, plain_argument)
}

plain_argument <- function(value) {
  if (isS4(value)) {
    value
  } else if (is.factor(value)) {
    stats::setNames(as.character(value), names(value))
  } else if (is.character(value) && is.null(dim(value))) {
    home <- which(startsWith(value, "~/"))
    replace(value, home, path.expand(value[home]))
  } else if (is_plain_list(value)) {
    lapply(value, plain_argument)
  } else {
    value
  }
}

# `steps` is a list of argument lists, named by their Python functions. The argument x is the subject.
run_python <- function(steps, in_place = FALSE) {
  steps <- lapply(steps, options_node)
  verbose <- isTRUE(getOption("stratomics.verbose", TRUE))
  # A console such as RStudio's is watched, though it is no terminal.
  watched <- if (isTRUE(getOption("knitr.in.progress"))) FALSE else if (interactive()) TRUE
  reply <- python_half()$call(as.list(names(steps)), unname(steps), in_place, relay, verbose, watched)
  for (text in reply$notes) message(in_r_words(text))
  for (text in unique(reply$warnings)) warning(in_r_words(text), call. = FALSE)
  if (isTRUE(reply$interrupted)) {
    signalCondition(structure(list(), class = c("interrupt", "condition")))
    invokeRestart("abort")
  }
  if (!is.null(reply$error)) {
    class <- if (isTRUE(reply$input)) "stratomics_input_error" else "stratomics_python_error"
    refuse(in_r_words(reply$error), class = class, traceback = reply$traceback)
  }
  from_node(reply$value)
}

options_node <- function(arguments) {
  if (!length(arguments)) names(arguments) <- character()
  if (is.null(names(arguments)) || !all(nzchar(names(arguments)))) refuse("Options must be given by name.")
  to_node(arguments)
}

# Shows a line of Python's log as a message. A jump out of here, as tryCatch(message = ) makes, would skip
# Python's clean-up; so it is cancelled, and Python keeps the line until the call has ended.
relay <- function(text) {
  shown <- FALSE
  on.exit(return(shown))
  message(in_r_words(text))
  shown <- TRUE
}

forward <- function(name, arguments) run_python(stats::setNames(list(arguments), name))

# For a Python function that answers a question about the cohort x. With `prepare`, views get calls first if
# theirs are missing or stale.
ask <- function(name, arguments, prepare = FALSE, in_place = FALSE) {
  if (inherits(arguments[["x"]], "stratomics_validation")) {
    return(forward(name, arguments))
  }
  x <- as_cohort(arguments[["x"]])
  arguments$x <- NULL
  steps <- stats::setNames(list(arguments), name)
  views <- if (is.null(arguments[["views"]])) names(x$views) else intersect(names(x$views), arguments[["views"]])
  if (prepare && length(views)) steps <- c(list(pp.prepare = list(views = views)), steps)
  steps[[1]]$x <- with_held_parts(x)
  value <- run_python(steps, in_place)
  if (in_place) value$views <- Map(with_matrices_of, value$views, x$views)
  if (startsWith(name, "tl.")) as_answer(value) else value
}

# For a Python function that writes into the cohort x.
annotate <- function(name, arguments, prepare = FALSE) ask(name, arguments, prepare, in_place = TRUE)

# The Python function that each R function calls, read from the wrappers themselves.
counterparts <- function() {
  if (is.null(session$counterparts)) {
    namespace <- topenv()
    public <- sort(c(getNamespaceExports(namespace), "predict.stratomics"))
    code <- vapply(public, function(name) paste(deparse(body(namespace[[name]])), collapse = ""), "")
    found <- regexpr('(?<=")(io|pp|tl|pl|datasets|report)\\.[a-z0-9_]+(?=")', code, perl = TRUE)
    session$counterparts <- regmatches(code, found)
  }
  session$counterparts
}

# "run tl.markers first" becomes "run add_markers() first": of two wrappers, the one that keeps sorts first.
in_r_words <- function(text) {
  python <- counterparts()
  r <- paste0(sub(".stratomics", "", names(python), fixed = TRUE), "()")
  mentions <- gregexpr("(?<![\\w/'.])(io|pp|tl|pl|datasets|report)\\.[a-z0-9_]++(?!\\.\\w)", text, perl = TRUE)
  regmatches(text, mentions) <- lapply(regmatches(text, mentions), function(mention) {
    ifelse(mention %in% python, r[match(mention, python)], mention)
  })
  words <- c(
    "^rng\\b" = "seed", "=True\\b" = "=TRUE", "=False\\b" = "=FALSE", "=None\\b" = "=NULL",
    "\\bmdata\\.obs\\b" = "x$obs", "\\(\\)\\(" = "(", "\\(mdata\\b" = "(x", "=\\[('[^]]*')\\]" = "=c(\\1)",
    "=\\{('[^']*'): ('[^']*')\\}" = "=c(\\1 = \\2)"
  )
  for (pattern in names(words)) text <- gsub(pattern, words[[pattern]], text, perl = TRUE)
  text
}

#' The defaults of a function's options
#'
#' An option that you leave out takes its value from the Python half, so that both languages give one
#' result. This shows those values. `NULL` means that the function chooses from the data.
#'
#' @param name The name of a function of this package.
#' @return A named list.
#' @examples
#' str(stratomics_defaults("select_variable"))
#' @export
stratomics_defaults <- function(name) {
  if (identical(name, "predict")) name <- "predict.stratomics"
  if (!isTRUE(name %in% names(counterparts()))) refuse("name must be a function such as \"psdf\".")
  defaults <- forward("_r_exchange.signature", list(name = counterparts()[[name]]))
  defaults <- defaults[names(defaults) %in% names(formals(name))]
  Filter(function(default) !identical(default, "required"), defaults)
}
