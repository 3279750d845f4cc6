"""``stratomics run``: from files to subtypes, tables, a saved fit, a signature and a report."""

from argparse import Namespace

from .._models.registry import fitted
from ._inputs import input_paths
from ._output import results_in

RESULT, SUBTYPES, REPORT, SIGNATURE = "result.h5mu", "subtypes.tsv", "report.html", "signature.json"
_OF_PATIENTS = (RESULT, SUBTYPES, REPORT)
_OF_GROUPS = ("descriptions.tsv", "markers.tsv", "pathways.tsv", "features.tsv")


def run(arguments: Namespace) -> list[str]:
    """Do the run, and return the lines of its summary."""
    out, names = arguments.out, (*_OF_PATIENTS, *_OF_GROUPS, SIGNATURE)
    with results_in(out, names, force=arguments.force, inputs=input_paths(arguments)) as drafts:
        from .. import io, report, tl
        from .._core import provenance
        from .._models.classifier.learning import MIN_GROUP
        from . import _steps, _tables

        _steps.check_model_options(arguments)
        cohort = _steps.read(arguments)
        resources = _steps.read_resources(cohort, arguments)
        _steps.prepare(cohort, arguments)
        key = _steps.fit(cohort, arguments)

        def write_files() -> None:
            fit = fitted(cohort, key)
            io.write(cohort, drafts / RESULT)
            io.write_table(_tables.subtype_table(fit), drafts / SUBTYPES)
            for name, table in _tables.group_tables(fit).items():
                io.write_table(table, drafts / f"{name}.tsv", index=False)
            if len(fit.sizes) > 1 and fit.features:
                with _steps.optional("The signature", arguments):
                    io.write_signature(tl.signature(cohort, key=key), drafts / SIGNATURE)

        with provenance.unchanging():
            _steps.analyse(cohort, key, arguments, resources)
            summary = []
            with _steps.optional("The summary", arguments):
                summary = report.summary(cohort, key)
            _steps.write_report(cohort, key, arguments, drafts / REPORT, write_files)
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
