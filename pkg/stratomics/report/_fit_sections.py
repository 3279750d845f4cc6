"""The sections about the fit itself: its subtypes, how they came about, and its diagnostics."""

from collections.abc import Callable
from typing import Any

import pandas as pd

from .. import pl
from .._core.answers import current
from .._models.protocol import Fit
from ._blocks import Figure, Section, headed, table
from ._figures import drawing

_TRACED = ("log_likelihood", "n_clusters")


def subtypes(fit: Fit) -> Section:
    """What sets the subtypes apart, in pictures and in full."""
    mdata, key = fit.mdata, fit.key
    plots: dict[str, tuple[Callable[..., Any], str]] = {
        "Heatmap of the views": (
            pl.heatmap,
            "Columns are patients, by subtype. Rows are features: copy number along the genome, and for "
            "other views those that best tell the subtypes apart.",
        ),
        "Gains and losses": (
            pl.copy_number,
            "The share of each subtype's patients with a gain (up) or a loss (down), along the genome.",
        ),
        "Mutations": (pl.oncoprint, "Each mark is a mutated gene in a patient."),
    }
    blocks: list = [
        Figure([drawing(plot, mdata, title, **{"key" if plot is pl.heatmap else "groupby": key})], caption)
        for title, (plot, caption) in plots.items()
    ]
    blocks += _exhibits(fit, "subtypes")
    described = current(mdata, key, "describe") or {}
    if len(described.get("pairs", ())):
        pairs = "; ".join(described["pairs"]["text"].astype(str))
        blocks.append(f"The variables that depend on each other most, from 0 (not at all) to 1: {pairs}.")
    if len(described.get("table", ())):
        headers = {"group": "Subtype", "text": "Finding", "view": "View", "value": "In it"}
        frame = headed(described["table"], **headers, value_rest="In the rest")
        legend = {
            "In it": "A share of patients, a median, or for a gene its mean, beside that of the others."
        }
        caption = "The findings behind the descriptions"
        blocks.append(table(caption, frame, colors=pl.palette(mdata, key), folded=True, legend=legend))
    return Section("subtypes", "Subtypes", blocks)


def evidence(fit: Fit) -> Section:
    """Whether the subtypes are more than chance."""
    return Section("evidence", "Evidence", _exhibits(fit, "evidence"))


def model(fit: Fit) -> Section:
    """What the model learned besides the labels."""
    return Section("model", "The model", [*fit.model.remarks(fit), *_exhibits(fit, "model")])


def _exhibits(fit: Fit, section: str) -> list:
    blocks: list = []
    for _, caption, content in (each for each in fit.model.exhibits(fit) if each.section == section):
        if isinstance(content, pd.DataFrame):
            blocks.append(table(caption, content))
            continue
        images = [
            drawing(getattr(pl, plot), fit.mdata, title, key=fit.key, **options)
            for plot, title, options in content
        ]
        blocks.append(Figure(images, caption))
    return blocks


def data(fit: Fit) -> Section:
    """The views, and how their patients were matched."""
    mdata = fit.mdata
    views = pd.DataFrame(
        [
            (name, str(view.uns.get("kind", "")).replace("_", " "), view.n_obs, view.n_vars)
            for name, view in mdata.mod.items()
        ],
        columns=["View", "Kind", "Patients", "Features"],
    )
    views["Features fitted"] = [len(fit.features.get(name, ())) for name in mdata.mod]
    matching = mdata.uns.get("matching", {})
    if "views" in matching and (matching["views"]["source"] != "").any():
        views["Source"] = views["View"].map(matching["views"]["source"].astype(str))
    legend = {"Kind": "What the values were taken to be.", "Features fitted": "Those that the model saw."}
    blocks: list = [table("", views, legend=legend)]
    if "overlap" in matching:
        overlap = matching["overlap"].reset_index(names="", allow_duplicates=True)
        blocks.append(table("Patients in common", overlap))
    if len(matching.get("notes", [])):
        blocks.append(table("Notes from reading and matching", pd.DataFrame({"Note": matching["notes"]})))
    if len(matching.get("set_aside", [])):
        samples = headed(matching["set_aside"], view="View", sample="Sample", reason="Reason")
        blocks.append(table(f"Samples set aside ({len(samples):,})", samples, folded=True))
    return Section("data", "Data", blocks)


def diagnostics(fit: Fit) -> Section:
    """Whether the sampler had settled."""
    traced = [name for name in _TRACED if name in fit.record.get("draws", {}).get("trace", ())]
    caption = (
        "Each line is one chain of the sampler, after its burn-in. The log likelihood says how well the "
        "model fits; the number of clusters, where shown, counts the sampler's own, which are finer than "
        "subtypes. Lines should be level. They may lie apart, since what is reported is their average."
    )
    traces = drawing(pl.trace, fit.mdata, "Traces of the chains", key=fit.key, quantities=traced)
    return Section("diagnostics", "Diagnostics", [Figure([traces], caption)] if traced else [])
