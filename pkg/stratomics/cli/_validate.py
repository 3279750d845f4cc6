"""``stratomics validate``: whether the subtypes of a run or a signature recur in another cohort."""

from argparse import ArgumentParser, Namespace
from typing import Any

from ._inputs import input_paths, read_patients
from ._loading import on_all_cores
from ._options import add_output, names, whole
from ._output import results_in
from ._predict import add_reference_and_patients, find_reference, read_reference
from ._run import SUBTYPES

REPORT, TABLE, MARKERS = "validation.html", "validation.tsv", "validation_markers.tsv"
_EXAMPLE = """example:
  stratomics validate results/signature.json --expression other_rna.tsv --clinical other.tsv --out other
"""
_OPTIONS = ("key", "scale", "time", "event", "event_values", "covariates", "refit", "rng", "n_jobs")


def add_command(commands: Any) -> None:
    parser = commands.add_parser(
        "validate",
        help="test whether the subtypes of a run or a signature recur in another cohort",
        usage="%(prog)s RESULT (STUDY | --copy-number FILE --expression FILE ...) --out DIR [options]",
        description=f"Test whether subtypes recur in another cohort, and write {REPORT} and its tables.",
        epilog=_EXAMPLE,
    )
    add_reference_and_patients(parser)
    add = parser.add_argument_group("validation").add_argument
    add("--time", metavar="COLUMN", help="the follow-up time (default: os_days, if it is there)")
    add("--event", metavar="COLUMN", help="the status (default: os_event, if it is there)")
    add("--event-values", type=names, metavar="A,B", help="the statuses that mean the event")
    add("--covariates", type=names, metavar="A,B", help="columns for the Cox model to adjust for")
    add("--no-refit", dest="refit", action="store_false", help="skip the fresh fit of the new cohort")
    add("--seed", dest="rng", type=whole(0), default=0, metavar="N", help="the random seed (default: 0)")
    add(
        "--jobs",
        dest="n_jobs",
        type=whole(1),
        metavar="N",
        help="cores to use (default: all that are granted)",
    )
    add("--title", metavar="TEXT", help="a name for the new cohort, to head the report")
    add_output(parser)
    parser.set_defaults(check=_check, job=validate)


def _check(parser: ArgumentParser, arguments: Namespace) -> None:
    if bool(arguments.study) == bool(arguments.files):
        parser.error("give the new cohort either as a STUDY or as files, such as --expression FILE")
    if (arguments.time is None) != (arguments.event is None):
        parser.error("--time and --event go together")


def validate(arguments: Namespace) -> list[str]:
    """Validate, and return the lines of the summary."""
    find_reference(arguments)
    out, files = arguments.out, [REPORT, TABLE, MARKERS, SUBTYPES]
    with results_in(out, files, force=arguments.force, inputs=input_paths(arguments)) as drafts:
        from .. import io, report, tl
        from ._tables import DECIMALS

        reference = read_reference(arguments)
        # Naming the two functions imports them.
        with on_all_cores(arguments.n_jobs, lambda: (tl.validate, report.write_validation)):
            new = read_patients(arguments, reference=reference)
        with on_all_cores(arguments.n_jobs):
            result = tl.validate(reference, new, **{option: vars(arguments)[option] for option in _OPTIONS})
            report.write_validation(result, drafts / REPORT, title=arguments.title)
        io.write_table(result["subtypes"].round(DECIMALS).set_index("subtype"), drafts / TABLE)
        io.write_table(result["markers"].set_index("subtype"), drafts / MARKERS)
        io.write_table(result["patients"].round(DECIMALS), drafts / SUBTYPES)
    return [*result["summary"], f"Report: {out / REPORT}", f"Table, with patients' ids: {out / SUBTYPES}"]
