"""``stratomics run``: from files to subtypes, tables, a saved fit and a report."""

from argparse import Namespace

from .._models.registry import fitted
from ._inputs import input_paths
from ._output import results_in

RESULT, SUBTYPES, FEATURES, REPORT = "result.h5mu", "subtypes.tsv", "features.tsv", "report.html"


def run(arguments: Namespace) -> list[str]:
    """Do the run, and return the lines of its summary."""
    out = arguments.out
    names = (RESULT, SUBTYPES, FEATURES, REPORT)
    with results_in(out, names, force=arguments.force, inputs=input_paths(arguments)) as drafts:
        from .. import io
        from . import _steps, _tables

        _steps.check_model_options(arguments)
        cohort = _steps.read(arguments)
        resources = _steps.read_resources(cohort, arguments)
        _steps.prepare(cohort, arguments)
        key = _steps.fit(cohort, arguments)
        summary = _steps.analyse(cohort, key, arguments, resources, drafts / REPORT)
        fit = fitted(cohort, key)
        io.write(cohort, drafts / RESULT)
        io.write_table(_tables.subtype_table(fit), drafts / SUBTYPES)
        io.write_table(_tables.rounded(fit.model.feature_table(fit)), drafts / FEATURES, index=False)
        ending = f"Report: {out / REPORT}" if (drafts / REPORT).exists() else "No report could be written."
    return [*summary, f"Wrote {SUBTYPES}, {FEATURES} and {RESULT} to {out}", ending]
