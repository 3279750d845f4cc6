#' @section Where to start:
#' [psdf()] finds subtypes, and [mixed_factor()] adds clinical phenotypes. [read_cohort()] reads files.
#' [describe_subtypes()], [test_survival()], [test_confounding()], [plot()][plot.stratomics] and [write_report()]
#' follow a fit up. [make_signature()] and [validate_subtypes()] carry its subtypes to another cohort.
#' [install_stratomics()] sets up the Python half, which starts at the first call that needs it.
#'
#' @section Messages and errors:
#' Notes are messages, and `options(stratomics.verbose = FALSE)` silences them and the progress bar. Errors have
#' the class `stratomics_error`, and one of `stratomics_input_error`, `stratomics_setup_error` and
#' `stratomics_python_error`. The last is a fault of ours; the condition's `traceback` says where.
#' @keywords internal
"_PACKAGE"
