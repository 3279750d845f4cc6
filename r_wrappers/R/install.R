default_environment <- "r-stratomics"

#' Set up and check the Python half
#'
#' The samplers run in the Python package `stratomics`. `install_stratomics()` installs it in a virtual
#' environment of its own, which later sessions find by themselves. To use another Python, set the variable
#' `RETICULATE_PYTHON` before the first call. `stratomics_status()` says what was found and how to fix it. It
#' downloads nothing.
#'
#' @param source A checkout of stratomics, a wheel built from one, or the address of its git repository.
#'   The package is not on PyPI, so a bare name is refused.
#' @param extras `"dask"` to run chains on a cluster.
#' @param envname The name or path of the virtual environment. It is made if it does not exist.
#' @param python The interpreter from which to make it: Python 3.11 or later.
#' @return `install_stratomics()` returns the path of the environment's interpreter, invisibly.
#'   `stratomics_status()` returns a list that prints as a report, with `ready`, `python`, `versions`,
#'   and unless ready, `problem` and `advice`.
#' @examples
#' stratomics_status()
#' if (interactive()) install_stratomics("~/src/stratomics")
#' @export
install_stratomics <- function(source, extras = character(), envname = "r-stratomics",
                               python = reticulate::virtualenv_starter(">=3.11")) {
  requirement <- pip_requirement(source, extras)
  existed <- reticulate::virtualenv_exists(envname)
  if (!existed) {
    folder <- path.expand(if (grepl("[/\\\\]", envname)) envname else file.path(reticulate::virtualenv_root(), envname))
    if (is.null(python)) {
      refuse(
        "No Python 3.11 or later was found. Install one, as with reticulate::install_python(\"3.12\").",
        class = "stratomics_setup_error"
      )
    }
    run_module(python, "venv", folder, failure = paste("Python could not make the environment", folder))
  }
  interpreter <- reticulate::virtualenv_python(envname)
  failure <- paste("pip could not install", source)
  run_module(interpreter, "pip", "install", requirement, failure = failure)
  # pip keeps what it has when a newer commit bears the same version number.
  again <- c("--force-reinstall", "--no-deps")
  if (existed) run_module(interpreter, "pip", "install", again, requirement, failure = failure)
  if (envname != default_environment) message("To use it, set RETICULATE_PYTHON to ", interpreter)
  if (reticulate::py_available()) message("Python is already running; restart R to use this installation.")
  invisible(interpreter)
}

run_module <- function(python, ..., failure) {
  variables <- if (.Platform$OS.type == "unix") paste0("LD_LIBRARY_PATH=", shQuote(library_path(python)))
  if (system2(python, c("-m", shQuote(c(...))), env = variables) != 0) {
    refuse(failure, "; its output above says why.", class = "stratomics_setup_error")
  }
}

# R puts the system's libraries first for every program that it starts. A Python from pyenv or conda would then
# load the system's libpython, and lose modules such as ssl, without which pip downloads nothing.
library_path <- function(python) {
  own <- file.path(dirname(dirname(normalizePath(python, mustWork = FALSE))), "lib")
  paste(c(own, Filter(nzchar, Sys.getenv("LD_LIBRARY_PATH"))), collapse = ":")
}

pip_requirement <- function(source, extras) {
  if (!is.character(source) || length(source) != 1) refuse("source must be one path or git address.")
  if (!all(extras %in% "dask")) refuse("extras can only be \"dask\".")
  extras <- if (length(extras)) "[dask]" else ""
  if (file.exists(file.path(source, "pyproject.toml")) || (endsWith(source, ".whl") && file.exists(source))) {
    return(paste0(normalizePath(source), extras))
  }
  address <- sub("^([[:alnum:]_.-]+@[^:/]+):/?", "ssh://\\1/", sub("^git\\+", "", source))
  if (!grepl("^(https?|ssh|file)://", address)) {
    refuse("source must be a checkout of stratomics, a wheel or a git address; '", source, "' is none of these.")
  }
  paste0("stratomics", extras, " @ git+", address)
}

#' @rdname install_stratomics
#' @export
stratomics_status <- function() {
  status <- list(
    ready = FALSE,
    versions = c(
      R = format(getRversion()), reticulate = unname(getNamespaceVersion("reticulate")),
      `stratomics (R)` = unname(getNamespaceVersion("stratomics"))
    )
  )
  install <- "Run install_stratomics() on a checkout or git address of stratomics"
  failure <- tryCatch(
    {
      start_python()
      status$python <- reticulate::py_config()$python
      status$versions[["Python"]] <- reticulate::import("platform")$python_version()
      status$versions[["stratomics (Python)"]] <- reticulate::import("stratomics")$`__version__`
      reticulate::import("stratomics._r_exchange")
      NULL
    },
    error = function(error) sub("\n.*", "", conditionMessage(error))
  )
  releases <- sub("^(\\d+\\.\\d+).*", "\\1", status$versions[c("stratomics (R)", "stratomics (Python)")])
  if (!is.null(failure)) {
    what <- if (is.null(status$python)) "Python did not start" else paste("stratomics does not load in", status$python)
    status$problem <- paste0(what, " (", failure, ").")
    # reticulate prefers an active environment, or one in the working folder, to ours.
    ours <- if (reticulate::virtualenv_exists(default_environment)) reticulate::virtualenv_python(default_environment)
    other <- c(setdiff(ours, status$python), "a Python that has it")[[1]]
    status$advice <- paste0(install, ", or set RETICULATE_PYTHON to ", other, "; then restart R.")
  } else if (releases[[1]] != releases[[2]]) {
    status$problem <- sprintf("The R half is version %s and the Python half %s.", releases[[1]], releases[[2]])
    status$advice <- paste0(install, " at version ", releases[[1]], "; then restart R.")
  }
  status$ready <- is.null(status$problem)
  structure(status, class = "stratomics_status")
}

start_python <- function() {
  if (!reticulate::py_available() && reticulate::virtualenv_exists(default_environment)) {
    reticulate::use_virtualenv(default_environment, required = FALSE)
  }
  # Where it finds no Python, reticulate 1.41 and later download one, which would not hold stratomics.
  if (!nzchar(Sys.getenv("RETICULATE_USE_MANAGED_VENV")) && !is_required_by_user()) {
    Sys.setenv(RETICULATE_USE_MANAGED_VENV = "no")
    on.exit(Sys.unsetenv("RETICULATE_USE_MANAGED_VENV"))
  }
  reticulate::py_config()
}

# Whether the user has named a checkout or address of stratomics in py_require(), and so asked for the download.
is_required_by_user <- function() {
  py_require <- get0("py_require", asNamespace("reticulate"), inherits = FALSE)
  !is.null(py_require) && any(grepl("stratomics", py_require()$packages, fixed = TRUE))
}

#' @export
print.stratomics_status <- function(x, ...) {
  found <- c(x$versions, Interpreter = x$python)
  writeLines(c(paste(format(names(found)), found), if (x$ready) "Ready." else c(x$problem, x$advice)))
  invisible(x)
}
