"""The sections about what the subtypes mean: survival, clinical columns, markers, modules and pathways."""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
import pandas as pd
from mudata import MuData

from .. import pl
from .._core.answers import current
from .._core.words import counted, duration
from .._models.protocol import Fit
from ._blocks import Figure, Section, Table, cell, headed, p_cell, table
from ._figures import drawing
from ._summary import ALPHA

_GENES_NAMED = 8
_SETS_NAMED = 5
_MAX_GRAPHS = 12
_P_FORMATS = {"p": p_cell, "Adjusted p": p_cell}


def survival(fit: Fit) -> Section:
    """Curves and hazard ratios, for all patients and, if that was tested, for the fused ones."""
    mdata, key = fit.mdata, fit.key
    blocks: list = []
    for groupby, whom in ((key, "subtype"), (f"{key}_fused", "subtype of the fused patients alone")):
        if answer := current(mdata, groupby, "survival"):
            colors = pl.palette(mdata, groupby)
            caption = (
                f"Kaplan-Meier curves for each {whom}. Ticks mark censoring; any bands are 95% intervals."
            )
            if left_out := answer["test"]["n_left_out"]:
                caption += f" Left out for lack of a label or a record: {counted(left_out, 'patient')}."
            blocks.append(Figure([drawing(pl.survival, mdata, "Survival curves", groupby=groupby)], caption))
            blocks.append(_medians(answer, colors))
            if len(answer["cox"]):
                blocks.append(_hazard_ratios(answer, groupby))
    return Section("survival", "Survival", blocks)


def _medians(answer: Mapping[str, Any], colors: Mapping[str, str]) -> Table:
    def time(value: float) -> str:
        return "not reached" if np.isnan(value) else duration(value, answer["params"])

    def interval(low: float, high: float) -> str:
        if np.isnan(low):
            return cell(low)
        return f"{time(low)} or more" if np.isnan(high) else f"{time(low)} to {time(high)}"

    groups = answer["groups"].reset_index(names="group")
    frame = headed(
        groups, group="Subtype", n="Patients", events="Events", expected="Expected", median="Median"
    )
    frame["95% interval"] = list(map(interval, groups["median_lower"], groups["median_upper"]))
    return table("", frame, formats={"Median": time, "Expected": "{:,.1f}".format}, colors=colors)


def _hazard_ratios(answer: Mapping[str, Any], groupby: str) -> Table:
    rows = [
        (
            f"{'Subtype' if term.variable == groupby else term.variable} "
            + (f"{term.level} against {term.reference}" if term.level else "(per unit)"),
            term.hazard_ratio,
            f"{cell(term.lower)} to {cell(term.upper)}" if term.estimable else f"not estimable: {term.note}",
            term.p_value,
        )
        for term in answer["cox"].itertuples()
    ]
    frame = pd.DataFrame(rows, columns=["Term", "Hazard ratio", "95% interval", "p"])
    return table(f"Cox model (concordance {cell(answer['test']['concordance'])})", frame, formats=_P_FORMATS)


def associations(fit: Fit) -> Section:
    """The subtypes against each clinical column."""
    blocks: list = []
    if (tests := current(fit.mdata, fit.key, "associations")) is not None and len(tests):
        tests = tests.reset_index(names="column")
        text = "The effect runs from 0 (none) to 1. An association with a batch, plate or site is a warning."
        if tests["test"].astype(str).str.startswith("permutation").any():
            text += (
                " Columns with rare values are tested by shuffling, whose p-values have a floor, so compare "
                "strong associations by their effect."
            )
        if len(fit.params.get("phenotypes", [])):
            text += " The model's own phenotypes made the subtypes, so their p-values are no evidence."
        headers = {"column": "Column", "n": "Patients", "effect": "Effect", "p_adjusted": "Adjusted p"}
        frame = headed(tests, **headers, summary="Pattern")
        blocks += [text, table("", frame, formats=_P_FORMATS | {"Effect": "{:.2f}".format})]
    return Section("clinical", "Clinical columns", blocks)


def markers(fit: Fit) -> Section:
    """The best markers of each subtype in each view."""
    mdata, key = fit.mdata, fit.key
    tests = current(mdata, key, "markers")
    if tests is None or tests.empty:
        return Section("markers", "Markers", [])

    def best(genes: pd.Series) -> str:
        return ", ".join(genes.astype(str).drop_duplicates().head(_GENES_NAMED))

    rows = []
    for (group, view), part in tests.groupby(["group", "view"], observed=True, sort=False):
        clear = part[part["p_adjusted"] < ALPHA]
        genes = clear["gene"].astype(str).where(lambda gene: gene != "", clear["feature"].astype(str))
        rows.append(
            (group, view, len(clear), best(genes[clear["effect"] > 0]), best(genes[clear["effect"] < 0]))
        )
    frame = pd.DataFrame(rows, columns=["Subtype", "View", "Markers", "Above the rest", "Below the rest"])
    text = (
        f"Each subtype against all other patients: the number of features with an adjusted p below {ALPHA}, "
        "and the strongest in each direction. The same data made the subtypes, so these p-values are too "
        "small: use them to rank genes, not as proof."
    )
    return Section("markers", "Markers", [text, table("", frame, colors=pl.palette(mdata, key))])


def modules(fit: Fit) -> Section:
    """Each subtype's module of the interaction network."""
    mdata, key = fit.mdata, fit.key
    blocks: list = []
    if answer := current(mdata, key, "network_modules"):
        found = answer["modules"].reset_index(names="group")
        headers = {"group": "Subtype", "n_genes": "Genes", "n_edges": "Interactions", "score": "Score"}
        frame = headed(found, **headers, fdr="False discovery rate", optimal="Proven best")
        blocks.append(
            "Genes are scored from the markers' p-values, so the false discovery rates are too small too."
        )
        formats = {"False discovery rate": p_cell}
        blocks.append(table("", frame, formats=formats, colors=pl.palette(mdata, key)))
        caption = "For each subtype, the connected genes with the most evidence of differing from the rest."
        blocks += _graphs(pl.network, mdata, key, found.loc[found["n_genes"] > 0, "group"], caption)
    return Section("modules", "Network modules", blocks)


def pathways(fit: Fit) -> Section:
    """The gene sets that each subtype's genes are enriched for."""
    mdata, key = fit.mdata, fit.key
    blocks: list = []
    if answer := current(mdata, key, "enrichment"):
        params, sets = answer["params"], answer["table"]
        enriched = sets[sets["p_adjusted"] < params["alpha"]]
        source = {"modules": "each subtype's module", "markers": "each subtype's markers"}
        blocks.append(
            f"{counted(params['n_sets'], 'gene set')} tested for over-representation in "
            f"{source.get(params['genes'], 'the given genes')}, "
            f"among {params['n_background']:,} measured genes. "
            + ("" if len(enriched) else f"None has an adjusted p below {params['alpha']}.")
        )
        if len(enriched):
            headers = {"group": "Subtype", "gene_set": "Gene set", "overlap": "Genes", "set_size": "Of"}
            best = enriched.groupby("group", observed=True).head(_SETS_NAMED)
            frame = headed(best, **headers, fold="Fold", p_adjusted="Adjusted p")
            caption = f"The best sets of each subtype, up to {_SETS_NAMED}"
            blocks.append(table(caption, frame, formats=_P_FORMATS, colors=pl.palette(mdata, key)))
        mapped = sets.loc[sets["in_map"].to_numpy(bool), "group"]
        caption = "Enriched sets, joined where they share many genes, for each subtype that has several."
        blocks += _graphs(pl.enrichment, mdata, key, mapped[mapped.duplicated()].drop_duplicates(), caption)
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
