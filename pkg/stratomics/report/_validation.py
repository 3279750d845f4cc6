"""A validation as one HTML page."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from .. import io, pl
from .._base.log import log
from .._base.paths import as_path
from .._base.version import __version__
from .._core.validation import CARRIED, checked
from .._core.words import counted, listed
from .._models.classifier.recurrence import N_MARKERS, N_TWINS
from ._blocks import Block, Figure, Section, cell, headed, p_cell, table
from ._figures import drawing
from ._page import render

_LEGEND = {
    "Share before": "The subtype's share of the cohort in which it was found.",
    "Atypical": "The share of its new patients who are unlike every subtype.",
    "In-group proportion": "The share of its new patients whose nearest neighbour has the same subtype.",
    "In one cloud": "The same, on average, in Gaussian clouds with the new cohort's covariance.",
    "FDR": "The false discovery rate of the comparison.",
    "Profile correlation": "Between the cohorts, of the subtype's effect on each feature.",
    "Markers repeated": "The share of its strongest features that differ in the same way here (FDR 5%).",
}


def _percent(share: float) -> str:
    return f"{share:.0%}" if share >= 0 else cell(share)


def write_validation(
    validation: Mapping[str, Any], path: str | os.PathLike[str], *, title: str | None = None
) -> Path:
    """Write what `tl.validate` found as one HTML file, which needs no other file and no network.

    The page lists no patient's id. Its survival curves show when events occurred.

    Parameters
    ----------
    validation
        What `tl.validate` returns.
    path
        The file to write. One that is already there is replaced, but only by a complete report.
    title
        A name for the new cohort, to head the page.

    Returns
    -------
    The path written.

    Raises
    ------
    InputError
        If `validation` is something else, or the file cannot be written.
    """
    headline, *opening = checked(validation)["summary"]
    sections = [
        Section("recurrence", "Does each subtype recur?", _recurrence(validation)),
        Section("agreement", "Beside a fresh fit", _agreement(validation)),
        Section("survival", "Survival", _survival(validation)),
        Section("markers", "Markers", _markers(validation)),
        Section("methods", "Methods", [_method(validation)]),
    ]
    with io.replacing(path) as draft:
        draft.write_text(render(title, headline, opening, sections), encoding="utf-8", newline="\n")
    log.info(f"Wrote the report to {path}")
    return as_path(path)


def _recurrence(validation: Mapping[str, Any]) -> list[Block]:
    frame = headed(
        validation["subtypes"],
        subtype="Subtype",
        verdict="Verdict",
        n_patients="Patients",
        share="Share",
        share_before="Share before",
        atypical="Atypical",
        in_group_proportion="In-group proportion",
        null="In one cloud",
        p_adjusted="FDR",
        profile_correlation="Profile correlation",
        markers_repeated="Markers repeated",
    )
    shares = dict.fromkeys(["Share", "Share before", "Atypical", "Markers repeated"], _percent)
    caption = (
        "Any classifier divides any cohort, so the test is whether the parts keep together (dots) more than "
        "parts of one cloud do (grey), and differ in the same features as before (diamonds)."
    )
    colors = pl.palette(validation["cohort"], CARRIED)
    return [
        Figure([drawing(pl.validation, validation, "Recurrence of each subtype")], caption),
        table(
            "The subtypes in the new cohort",
            frame,
            formats={**shares, "FDR": p_cell},
            colors=colors,
            legend=_LEGEND,
        ),
    ]


def _agreement(validation: Mapping[str, Any]) -> list[Block]:
    if validation["agreement"] is None:
        return []
    counts = validation["agreement"]["table"].add_prefix("Fresh subtype ")
    caption = "Patients by carried subtype, and by the subtype of a fit that knows only the new cohort"
    return [table(caption, counts.rename_axis("Carried subtype").reset_index())]


def _survival(validation: Mapping[str, Any]) -> list[Block]:
    if validation["survival"] is None:
        return []
    caption = (
        "Kaplan-Meier curves. No outcome of these patients had any part in the subtypes or in their labels."
    )
    cox = headed(
        validation["survival"]["cox"],
        term="Term",
        hazard_ratio="Hazard ratio",
        lower="95% from",
        upper="to",
        p_value="p",
    )
    reference = validation["survival"]["params"]["reference"]
    return [
        Figure([drawing(pl.survival, validation["cohort"], "Survival by subtype", groupby=CARRIED)], caption),
        table(f"Cox model, against subtype {reference}", cox, formats={"p": p_cell}),
    ]


def _markers(validation: Mapping[str, Any]) -> list[Block]:
    frame = headed(
        validation["markers"],
        subtype="Subtype",
        view="View",
        feature="Feature",
        effect_before="Effect before",
        effect="Effect here",
        p_adjusted="FDR",
    )
    return [
        f"Each subtype's {N_MARKERS} strongest features in each view were named before the new cohort was "
        "seen. An effect is the subtype's difference from the other patients, in standard deviations. Each "
        "is measured here between groups that other features gave, so its test is not circular.",
        table("The markers in both cohorts", frame, formats={"FDR": p_cell}, folded=True),
    ]


def _method(validation: Mapping[str, Any]) -> str:
    views = listed(
        f"{counted(size, 'feature')} of {name}" for name, size in validation["params"]["features"].items()
    )
    return (
        f"With stratomics {__version__}, patients were assigned to the subtypes by a Gaussian classifier "
        f"that was learned on the first cohort, from {views}. Each subtype's in-group proportion (Kapp and "
        "Tibshirani 2007, Biostatistics 8:9) was computed on the new cohort's ten leading principal "
        f"components, and compared with that in {N_TWINS} Gaussian clouds of the same size, means and "
        "covariances, divided by the same classifier. Profiles were compared on each half of the features, "
        "between groups assigned from the other half. A subtype was confirmed if its proportion exceeded "
        "the clouds' at a false discovery rate of 5%, by at least a fifth of the way to 1, its profile "
        "correlated at 0.5 or more, and most of its patients were typical."
    )
