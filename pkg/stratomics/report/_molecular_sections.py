"""The sections about the subtypes' genes: markers, network modules and pathways."""

from collections.abc import Callable
from typing import Any

import pandas as pd
from mudata import MuData

from .. import pl
from .._core.answers import current
from .._core.gene_sets import set_in_words
from .._core.words import counted
from .._models.protocol import Fit
from ._blocks import P_FORMATS, Figure, Section, headed, table
from ._figures import drawing

_GENES_NAMED = 6
_SETS_NAMED = 6
_MAX_GRAPHS = 12
_LEAST_SHIFT, _LEAST_SHARE = 0.5, 0.15
"""The smallest effects worth naming: in standard deviations, and as a difference of shares."""
_UNNAMED_DIRECTIONS = ("none", "wild type", "unaltered")


def markers(fit: Fit) -> Section:
    """The largest effects of each subtype, in each view and direction."""
    found = current(fit.mdata, fit.key, "markers")
    if found is None:
        return Section("markers", "Markers", [])
    large = found["effect"].abs() >= found["share"].isna().map({True: _LEAST_SHIFT, False: _LEAST_SHARE})
    found = found[large & ~found["direction"].isin(_UNNAMED_DIRECTIONS)]
    rows = []
    for labels, part in found.groupby(["group", "view", "direction"], observed=True, sort=False):
        rows.append((*labels, len(part), ", ".join(map(_marker_text, part.head(_GENES_NAMED).itertuples()))))
    frame = pd.DataFrame(rows, columns=["Subtype", "View", "Direction", "Features", "The strongest"])
    legend = {
        "Features": f"How many differ by {_LEAST_SHIFT} SD or more, or in {_LEAST_SHARE:.0%} of patients.",
        "The strongest": "With the difference in SD, or the share of patients here against the rest.",
    }
    text = (
        "Each subtype against all other patients. The same data made the subtypes, so a p-value would prove "
        "nothing, and none is given."
    )
    blocks: list = [text, table("", frame, colors=pl.palette(fit.mdata, fit.key), legend=legend)]
    return Section("markers", "Markers", blocks if rows else [])


def _marker_text(row: Any) -> str:
    name = row.gene or row.feature
    if pd.isna(row.share):
        return f"{name} ({row.effect:+.1f})"
    return f"{name} ({row.share:.0%} against {row.share_rest:.0%})"


def modules(fit: Fit) -> Section:
    """Each subtype's module of the interaction network."""
    mdata, key = fit.mdata, fit.key
    blocks: list = []
    if answer := current(mdata, key, "network_modules"):
        found = answer["modules"].reset_index(names="group")
        headers = {"group": "Subtype", "n_genes": "Genes", "n_edges": "Interactions", "score": "Score"}
        frame = headed(found, **headers, optimal="Proven best")
        legend = {
            "Score": "The sum of its genes' evidence; it compares modules, and is no test.",
            "Proven best": "Whether the search showed that no connected set scores higher.",
        }
        blocks.append(table("", frame, colors=pl.palette(mdata, key), legend=legend))
        caption = "For each subtype, the connected genes with the most evidence of differing from the rest."
        blocks += _graphs(pl.network, mdata, key, found.loc[found["n_genes"] > 0, "group"], caption)
    return Section("modules", "Network modules", blocks)


def pathways(fit: Fit) -> Section:
    """The gene sets that are up or down in each subtype."""
    mdata, key = fit.mdata, fit.key
    blocks: list = []
    if (answer := current(mdata, key, "enrichment")) and answer["params"]["n_sets"]:
        params, sets = answer["params"], answer["table"]
        enriched = sets[sets["p_adjusted"] < params["alpha"]]
        tests = {
            "ranked": "for standing high or low among the",
            "modules": "for over-representation in each subtype's module, among",
            "markers": "for over-representation in each subtype's markers, among",
        }
        blocks.append(
            f"{counted(params['n_sets'], 'gene set')} tested "
            f"{tests.get(params['genes'], 'for over-representation in the given genes, among')} "
            f"{params['n_background']:,} measured genes. "
            + ("" if len(enriched) else f"None has an adjusted p below {params['alpha']}.")
        )
        if len(enriched):
            caption = "The gene sets that stand out most, and their direction in each subtype."
            blocks.append(Figure([drawing(pl.pathways, mdata, "Pathways", groupby=key)], caption))
            headers = {
                "group": "Subtype",
                "gene_set": "Gene set",
                "direction": "Direction",
                "effect": "Effect",
            }
            best = enriched.groupby("group", observed=True).head(_SETS_NAMED)
            best = best.assign(gene_set=best["gene_set"].astype(str).map(set_in_words))
            frame = headed(best, **headers, set_size="Genes", p_adjusted="Adjusted p")
            legend = {
                "Effect": "The mean effect of its genes.",
                "Genes": "Those of the set that were measured.",
                "Adjusted p": "Whether the set stands out among the genes, not whether the subtype is real.",
            }
            caption, colors = f"The best sets of each subtype, up to {_SETS_NAMED}", pl.palette(mdata, key)
            blocks.append(table(caption, frame, formats=P_FORMATS, colors=colors, folded=True, legend=legend))
        if params["genes"] != "ranked":
            mapped = sets.loc[sets["in_map"].to_numpy(bool), "group"]
            caption = "Enriched sets, joined where they share many genes, for each subtype that has several."
            blocks += _graphs(
                pl.enrichment, mdata, key, mapped[mapped.duplicated()].drop_duplicates(), caption
            )
    return Section("pathways", "Pathways", blocks)


def _graphs(
    plot: Callable[..., Any], mdata: MuData, key: str, groups: pd.Series, caption: str
) -> list[Figure]:
    pictures = [
        drawing(plot, mdata, f"Graph of subtype {group}", groupby=key, subtype=group)
        for group in groups.head(_MAX_GRAPHS)
    ]
    if len(groups) > _MAX_GRAPHS:
        caption += f" The first {_MAX_GRAPHS} are shown; pl.{plot.__name__} draws any other."
    return [Figure(pictures, caption)] if pictures else []
