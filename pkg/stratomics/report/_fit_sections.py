"""The sections about the fit itself: its subtypes, how they came about, and its diagnostics."""

import pandas as pd
from mudata import MuData

from .. import pl, tl
from ..pl._numbers import FUSED_ABOVE
from ._analyses import MODELS_WITH_PROFILES
from ._blocks import Figure, Section, headed, table
from ._figures import picture
from ._summary import reliability, subtype_sizes

_TRACED = ("log_likelihood", "n_clusters", "fused_share")


def subtypes(mdata: MuData, key: str) -> Section:
    """Who is in each subtype, and what sets them apart."""
    fit, obs, sizes = mdata.uns[key], mdata.obs, subtype_sizes(mdata, key)
    labels = obs[key].astype(str)
    overview = pd.DataFrame({"Subtype": sizes.index, "Patients": sizes, "Share": sizes / sizes.sum()})
    overview["Mean confidence"] = obs[f"{key}_confidence"].groupby(labels).mean()
    if _has_fusion(mdata, key):
        overview["Fused"] = (obs[f"{key}_p_fused"] > FUSED_ABOVE).groupby(labels).sum()
    formats = {"Share": "{:.1%}".format, "Mean confidence": "{:.2f}".format}
    blocks: list = [table("", overview, formats=formats, colors=pl.palette(mdata, key))]
    if fit["model"] in MODELS_WITH_PROFILES:
        caption = "The estimated share of each level of a variable, in each subgroup."
        blocks.append(Figure([picture(pl.subgroups, mdata, "Subgroup profiles", key=key)], caption))
    if len(fit["params"].get("views", [])):
        best = "the model selects most surely" if fit["model"] == "psdf" else "best tell the subtypes apart"
        caption = (
            f"The discretised data. Columns are patients, by subtype. Rows are the features that {best}, "
            "grouped by the subtype in which they are highest."
        )
        image = picture(pl.heatmap, mdata, "Heatmap of the views", key=key, sort_by="subtype")
        blocks.append(Figure([image], caption))
    if "levels" in fit and "2" in fit["levels"].index:
        caption = (
            "The cohort divided more coarsely and more finely. Bands are patients, in the colour of their "
            "subtype. Stability is how well separate chains agree on a level, where 1 is fully."
        )
        blocks.append(Figure([picture(pl.levels, mdata, "Hierarchy of subtypes", key=key)], caption))
    if "stages" in fit:
        headers = {"subgroup": "Subgroup", "n_patients": "Patients", "n_subtypes": "Subtypes within"}
        stages = headed(fit["stages"], **headers, chain_agreement="Chain agreement")
        blocks.append(table("The clinical subgroups, and the molecular subtypes within each", stages))
    return Section("subtypes", "Subtypes", blocks)


def model(mdata: MuData, key: str) -> Section:
    """What the model learned besides the labels."""
    fit = mdata.uns[key]
    if fit["model"] == "psdf":
        return Section("model", "Fusion and features", _fusion_blocks(mdata, key))
    blocks: list = []
    if "mutual_information" in fit:
        image = picture(pl.mutual_information, mdata, "Mutual information", key=key)
        blocks.append(
            Figure([image], "How strongly pairs of variables depend on each other under the model.")
        )
    if "search" in fit or "compare_models" in mdata.uns:
        image = picture(pl.model_comparison, mdata, "Comparison of models", key=key)
        blocks.append(Figure([image], "The log likelihood of held-out patients; higher is better."))
    return Section("model", "The model", blocks)


def _has_fusion(mdata: MuData, key: str) -> bool:
    return f"{key}_p_fused" in mdata.obs and bool(mdata.obs[f"{key}_p_fused"].notna().any())


def _fusion_blocks(mdata: MuData, key: str) -> list:
    blocks = []
    selections: list[tuple[str, str | None]] = [("all", None)]
    if _has_fusion(mdata, key):
        caption = (
            "Each patient's probability that the two main views agree. Above the line, they count as fused."
        )
        blocks.append(Figure([picture(pl.fusion, mdata, "Fusion probabilities", key=key)], caption))
        p_fused = mdata.obs[f"{key}_p_fused"]
        if (p_fused > FUSED_ABOVE).sum() > 1:
            selections.append(("fused", None))
        if (p_fused <= FUSED_ABOVE).sum() > 1:
            selections += [("unfused", str(view)) for view in mdata.uns[key]["params"]["main_views"]]
    matrices = [
        picture(
            pl.similarity, mdata, f"Similarity of {patients} patients", key=key, patients=patients, view=view
        )
        for patients, view in selections
    ]
    caption = (
        "How often two patients share a cluster: on average over the main views, or in the view named. The "
        "model's clusters are finer than the subtypes. Dark blocks on the diagonal are firm groups; shading "
        "between blocks shows groups that are not always told apart."
    )
    blocks.append(Figure(matrices, caption))
    caption = "The evidence that each feature differs between clusters. Selected: probability above one half."
    blocks.append(Figure([picture(pl.features, mdata, "Evidence for each feature", key=key)], caption))
    return blocks


def data(mdata: MuData, key: str) -> Section:
    """The views, and how their patients were matched."""
    views = pd.DataFrame(
        [
            (name, str(view.uns.get("kind", "")).replace("_", " "), view.n_obs, view.n_vars)
            for name, view in mdata.mod.items()
        ],
        columns=["View", "Kind", "Patients", "Features"],
    )
    used = features_fitted(mdata, key)
    views["Features fitted"] = [used.get(name, 0) for name in mdata.mod]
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


def features_fitted(mdata: MuData, key: str) -> dict[str, int]:
    """How many features of each view went into the fit."""
    fit = mdata.uns[key]
    scored = {
        name: int(view.var[f"{key}_p_selected"].notna().sum())
        for name, view in mdata.mod.items()
        if f"{key}_p_selected" in view.var
    }
    if scored or "variables" not in fit:
        return scored
    counts = fit["variables"]["view"].astype(str).value_counts()
    return {name: int(counts[name]) for name in mdata.mod if name in counts}


def diagnostics(mdata: MuData, key: str) -> Section:
    """Whether the sampler can be trusted."""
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
    image = picture(pl.trace, mdata, "Traces of the chains", key=key, quantities=traced)
    traces = Figure([image], "The chains after burn-in. pl.trace draws every quantity.")
    blocks: list = [reliability(mdata.uns[key]), explanation, table("", quantities), traces]
    return Section("diagnostics", "Diagnostics", blocks)
