"""The sections that set the subtypes against the patients' records: survival, batches and other columns."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from .. import pl
from .._core.answers import current
from .._core.numbers import p_clause
from .._core.words import counted, duration
from .._models.protocol import Fit
from ._blocks import P_FORMATS, Figure, Section, Table, cell, headed, table
from ._figures import drawing
from ._summary import ALPHA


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
    legend = {
        "Expected": "The events that it would have if all subtypes fared alike.",
        "Median": "The time by which half have had the event.",
    }
    return table(
        "", frame, formats={"Median": time, "Expected": "{:,.1f}".format}, colors=colors, legend=legend
    )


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
    meaning = (
        "The rate of events, relative to the group named. Concordance is the share of pairs of patients "
        "that the model ranks rightly, where 0.5 is chance."
    )
    checked = answer.get("proportional_hazards", pd.DataFrame())
    if groupby in checked.index and (p := checked.loc[groupby, "p_value"]) < ALPHA:
        meaning += f" The subtypes' ratios change over time ({p_clause(p)}), so these are averages."
    caption = f"Cox model (concordance {cell(answer['test']['concordance'])})"
    return table(caption, frame, formats=P_FORMATS, legend={"Hazard ratio": meaning})


def associations(fit: Fit) -> Section:
    """The subtypes against each clinical column."""
    blocks: list = []
    if (tests := current(fit.mdata, fit.key, "associations")) is not None and len(tests):
        tests = tests.reset_index(names="column")
        text = "Each column of the clinical table, against the subtypes."
        if tests["test"].astype(str).str.startswith("permutation").any():
            text += (
                " Columns with rare values are tested by shuffling, whose p-values have a floor, so compare "
                "strong associations by their effect."
            )
        if len(fit.params.get("phenotypes", [])):
            text += " The model's own phenotypes made the subtypes, so their p-values are no evidence."
        headers = {"column": "Column", "n": "Patients", "effect": "Effect", "p_adjusted": "Adjusted p"}
        frame = headed(tests, **headers, summary="Pattern")
        legend = {"Effect": "From 0 (none) to 1.", "Adjusted p": "Allows for the number of columns tested."}
        blocks += [text, table("", frame, formats=P_FORMATS | {"Effect": "{:.2f}".format}, legend=legend)]
        categories = tests[(tests["p_adjusted"] < ALPHA) & tests["test"].astype(str).str.contains("chi")]
        for name in categories["column"].head(1):
            image = drawing(pl.agreement, fit.mdata, "Known labels", labels=name, groupby=fit.key)
            blocks.append(
                Figure([image], f"The subtypes beside “{name}”, the column that is most like them.")
            )
    return Section("clinical", "Clinical columns", blocks)


def confounding(fit: Fit) -> Section:
    """The subtypes, and the agreement of the views, against how the samples were handled."""
    blocks: list = []
    if answer := current(fit.mdata, fit.key, "confounding"):
        blocks += map(str, answer["remarks"])
        links = answer["links"][answer["links"]["strength"].notna()]
        if len(links):
            headers = {"meaning": "Variable", "kind": "Kind", "strength": "Strength", "p_value": "p"}
            legend = {
                "Strength": "How well it tells one subtype from the rest: 0 is chance, and 1 is perfect."
            }
            frame = headed(links, **headers, pattern="Pattern")
            blocks.append(table("", frame, formats=P_FORMATS | {"Strength": "{:.2f}".format}, legend=legend))
        if len(answer["fusion"]):
            caption = (
                "Left: how well each variable tells one subtype from the rest. Right: the share of fused "
                "patients in its quartiles or largest levels."
            )
            blocks.append(
                Figure([drawing(pl.confounding, fit.mdata, "Confounding", groupby=fit.key)], caption)
            )
    return Section("confounding", "Batches", blocks)
