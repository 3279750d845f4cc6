"""The sections about the fit itself: its subtypes, how they came about, and its diagnostics."""

import pandas as pd

from .. import pl, tl
from .._models.protocol import Fit
from ._blocks import Figure, Section, headed, table
from ._figures import drawing

_TRACED = ("log_likelihood", "n_clusters", "fused_share")


def subtypes(fit: Fit) -> Section:
    """Who is in each subtype, and what sets them apart."""
    sizes, patients = fit.sizes, fit.patients
    overview = pd.DataFrame({"Subtype": sizes.index, "Patients": sizes, "Share": sizes / sizes.sum()})
    overview["Mean confidence"] = patients["confidence"].groupby(patients["subtype"].astype(str)).mean()
    formats = {"Share": "{:.1%}".format, "Mean confidence": "{:.2f}".format}
    blocks: list = [table("", overview, formats=formats, colors=pl.palette(fit.mdata, fit.key))]
    if fit.features:
        caption = (
            "The discretised data. Columns are patients, by subtype. Rows are the features that best tell "
            "the subtypes apart, grouped by the subtype in which they are highest."
        )
        image = drawing(pl.heatmap, fit.mdata, "Heatmap of the views", key=fit.key, sort_by="subtype")
        blocks.append(Figure([image], caption))
    return Section("subtypes", "Subtypes", [*blocks, *_exhibits(fit, "subtypes")])


def evidence(fit: Fit) -> Section:
    """Whether the subtypes are more than chance."""
    return Section("evidence", "Evidence", [*fit.model.evidence(fit), *_exhibits(fit, "evidence")])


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
    blocks: list = [table("", views)]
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
    """Whether the sampler can be trusted."""
    mdata, key = fit.mdata, fit.key
    if "trace" not in fit.record.get("draws", {}):
        return Section("diagnostics", "Diagnostics", [])
    quantities = tl.diagnostics(mdata, key=key)["table"].sort_index().reset_index(names="quantity")
    quantities["quantity"] = quantities["quantity"].astype(str).str.replace("_", " ")
    headers = {"quantity": "Quantity", "mean": "Mean", "sd": "SD", "chain_sd": "SD between chains"}
    quantities = headed(quantities, **headers, r_hat="R-hat", ess="ESS")
    explanation = (
        "Chains that all visit the same states give an R-hat near 1 and a large effective sample size (ESS). "
        "On real cohorts, chains often settle in neighbouring states and R-hat is well above 1. The subtypes "
        "are a consensus of all chains, so the agreement above is the check that bears on them."
    )
    traced = [name for name in _TRACED if name in mdata.uns[key]["draws"]["trace"]] or None
    image = drawing(pl.trace, mdata, "Traces of the chains", key=key, quantities=traced)
    traces = Figure([image], "The chains after burn-in. pl.trace draws every quantity.")
    blocks: list = [*fit.model.evidence(fit), explanation, table("", quantities), traces]
    return Section("diagnostics", "Diagnostics", blocks)
