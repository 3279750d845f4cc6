"""``stratomics run``: from files to subtypes, tables, a saved fit, a signature and a report."""

from argparse import Namespace
from functools import partial
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Any

from .._base.spreading import started
from .._models.registry import fitted
from ._inputs import input_paths
from ._loading import on_all_cores
from ._output import results_in

if TYPE_CHECKING:
    from mudata import MuData

RESULT, SUBTYPES, REPORT, SIGNATURE = "result.h5mu", "subtypes.tsv", "report.html", "signature.json"
_OF_PATIENTS = (RESULT, SUBTYPES, REPORT)
_OF_GROUPS = ("descriptions.tsv", "markers.tsv", "pathways.tsv", "features.tsv")
_NEEDED_LATER = (".report._write", ".tl._describe", ".tl._confounding", ".tl._survival")


def run(arguments: Namespace) -> list[str]:
    """Do the run, and return the lines of its summary."""
    out, names = arguments.out, (*_OF_PATIENTS, *_OF_GROUPS, SIGNATURE)
    with results_in(out, names, force=arguments.force, inputs=input_paths(arguments)) as drafts:
        from .._core import genes
        from .._models.classifier.learning import MIN_GROUP
        from . import _steps

        def load_the_rest() -> None:
            _steps.check_model_options(arguments)
            for name in _NEEDED_LATER:
                import_module(name, "stratomics")
            genes.rows_of([""])  # A first look-up indexes the table of genes.

        # The check loads the model, which can wait only where other processes read the files meanwhile.
        if not arguments.files:
            _steps.check_model_options(arguments)
        with on_all_cores(arguments.jobs, load_the_rest):
            cohort = _steps.read(arguments)
        resources = _steps.read_resources(cohort, arguments)
        _steps.prepare(cohort, arguments)
        key = _steps.fit(cohort, arguments)
        with on_all_cores(arguments.jobs):
            summary = _write_results(cohort, key, arguments, resources, drafts)
        written = [name for name in names if (drafts / name).exists()]

        # The means of a handful of patients would reveal them.
        private = _OF_PATIENTS + _OF_GROUPS * bool(cohort.obs[key].value_counts().min() < MIN_GROUP)

    def among(files: tuple[str, ...]) -> str:
        return ", ".join(name for name in files if name in written)

    lines = [f"Wrote to {out}. These files hold patient data: {among(private)}."]
    if private == _OF_PATIENTS:
        lines.append(f"These hold only figures for groups: {among(_OF_GROUPS)}.")
    if SIGNATURE in written:
        lines.append(f"{SIGNATURE} holds no patient data, and can be shared.")
    return [
        *summary,
        *lines,
        f"Report: {out / REPORT}" if REPORT in written else "No report could be written.",
    ]


def _write_results(
    cohort: "MuData", key: str, arguments: Namespace, resources: dict[str, Any], drafts: Path
) -> list[str]:
    """All that follows the fit. The signature is learned beside the rest, and the files beside the report."""
    from .. import io, report
    from .._core import provenance
    from . import _steps

    with provenance.unchanging():
        # Digested once here, the views need not be in each process.
        fitted(cohort, key)
        with started(partial(_steps.write_signature, cohort, key, arguments, drafts / SIGNATURE)) as learned:
            _steps.analyse(cohort, key, arguments, resources)
            summary = _steps.summarise(cohort, key, arguments)
            files = partial(io.write, cohort, drafts / RESULT), partial(_write_tables, cohort, key, drafts)
            with started(*files) as written:
                with _steps.optional("The report", arguments):
                    report.write(cohort, drafts / REPORT, key=key)
                learned()
                written()
    return summary


def _write_tables(cohort: "MuData", key: str, drafts: Path) -> None:
    from .. import io
    from . import _tables

    fit = fitted(cohort, key)
    io.write_table(_tables.subtype_table(fit), drafts / SUBTYPES)
    for name, table in _tables.group_tables(fit).items():
        io.write_table(table, drafts / f"{name}.tsv", index=False)
