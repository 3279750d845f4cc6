"""A fit's stored evidence in sentences and exhibits, for a reader who did not run it."""

import math
from types import MappingProxyType

import pandas as pd

from ..._core.renaming import subtype_names
from ..._core.words import counted, listed, share
from ..protocol import Exhibit, Field, Fit, Picture

FIELDS = MappingProxyType(
    {
        "confidence": Field("confidence", "Confidence", "The chance that a refit gives the same label."),
        "second": Field("second_subtype", "Second choice", "The nearest other subtype."),
        "replicability": Field(
            "replicability", "Replicability", "The share of halves of the cohort that give the same label."
        ),
        "atypical": Field("atypical", "Atypical", "Whether the patient is unlike every subtype."),
    }
)
_SURE = 0.9
_WELL, _POORLY = 0.7, 0.4
"""Adjusted Rand indices between halves."""


def headline(fit: Fit, noun: str = "subtype", *, asked: bool | None = None) -> str:
    """`asked` says whether the user fixed the number; by default, whether the parameters hold one."""
    found, n_groups, patients = fit.record["evidence"], len(fit.sizes), counted(fit.sizes.sum(), "patient")
    asked = _was_asked(fit, asked)
    if n_groups < 2:
        return (
            f"{patients} were left undivided, as requested."
            if asked
            else f"No distinct {noun}s were found among {patients}."
        )
    if asked:
        start = f"{patients} were divided into {n_groups} groups at the user's request"
        if not found["structure"]:
            return f"{start}; the data themselves show no {noun}s."
        return f"{start}." if found["gaps"]["gap"].any() else f"{start}; they are strata of a continuum."
    if found["gaps"]["gap"].any():
        return f"{patients} fall into {n_groups} {noun}s."
    return (
        f"{patients} fall into {n_groups} {noun}s that are strata of a continuum: no gap separates any two."
    )


def _was_asked(fit: Fit, asked: bool | None) -> bool:
    return fit.model.size_argument in fit.params if asked is None else asked


def paragraphs(
    fit: Fit, noun: str = "subtype", *, asked: bool | None = None, rule: str | None = None
) -> list[str]:
    """`rule` is a model's own sentence on how it chose the number."""
    said = [_test(fit)]
    if len(fit.sizes) > 1:
        said += [_number(fit, noun, _was_asked(fit, asked), rule), _gaps(fit, noun), _patients(fit, noun)]
    elif n_atypical := int(fit.patients["atypical"].sum()):
        said.append(f"Unlike the rest of the cohort (“atypical”): {counted(n_atypical, 'patient')}.")
    return [paragraph for paragraph in said if paragraph]


def _test(fit: Fit) -> str:
    found = fit.record["evidence"]
    if math.isnan(found["p_value"]):
        return "Too few patients differ to test whether they form more than one group."
    verdict, often = ("are more than", "rarely") if found["structure"] else ("cannot be told from", "often")
    return (
        f"The patients {verdict} one cloud: simulated cohorts with the same covariance and no groups are "
        f"{often} as divided (p = {found['p_value']:.2g})."
    )


def _number(fit: Fit, noun: str, asked: bool, rule: str | None) -> str:
    found, n_groups = fit.record["evidence"], len(fit.record["evidence"]["subtypes"])
    numbers, best, said = found["numbers"], int(found["best_number"]), []
    if asked:
        said.append(f"The number of {noun}s was requested, not learned from the data.")
    elif rule is not None:
        said.append(rule)
    elif best in numbers.index:
        if numbers["excess"].max() >= found["constants"]["least_excess"]:
            said.append(
                f"{best} is the fewest groups that replicate about as far beyond chance as any number."
            )
        else:
            said.append(
                f"No number of groups replicates far beyond chance, so {best} is only the simplest choice."
            )
        if n_groups > best:
            said.append(f"Gaps cut off {n_groups - best} more.")
    if n_groups in numbers.index:
        own, chance = numbers.loc[n_groups, ["replicability", "chance"]]
        verdict = "well" if own >= _WELL else "only in part" if own >= _POORLY else "poorly"
        said.append(
            f"Two halves of the patients, each divided into {n_groups} on its own, agree {verdict}: adjusted "
            f"Rand index {own:.2f}, where 1 is identical and cohorts without groups reach {chance:.2f}."
        )
    return " ".join(said)


def _named_gaps(fit: Fit) -> pd.DataFrame:
    names, gaps = subtype_names(fit.mdata, fit.key), fit.record["evidence"]["gaps"]
    first, second = (
        [names.get(str(label), str(label)) for label in gaps[side]] for side in ("first", "second")
    )
    return pd.DataFrame(
        gaps.assign(pair=[f"{one} and {two}" for one, two in zip(first, second, strict=True)])
    )


def _gaps(fit: Fit, noun: str) -> str:
    gaps = _named_gaps(fit)
    apart, graded = (
        listed(f"between {pair}" for pair in gaps["pair"][gaps["gap"] == is_gap]) for is_gap in (True, False)
    )
    if not apart:
        return f"Adjacent {noun}s shade into each other, so the borders between them are a convention."
    if not graded:
        return f"A gap, with few patients in it, lies between every two adjacent {noun}s."
    return f"A gap, with few patients in it, lies {apart}. There is only a gradient {graded}."


def _patients(fit: Fit, noun: str) -> str:
    patients = fit.patients.dropna(subset="subtype")
    sure = share(int((patients["confidence"] >= _SURE).sum()), len(patients))
    said = f"The label is firm (confidence {_SURE} or more) in {sure}."
    if n_atypical := int(patients["atypical"].sum()):
        said += f" Unlike every {noun} (“atypical”): {counted(n_atypical, 'patient')}."
    return said


def exhibits(fit: Fit, noun: str = "subtype") -> list[Exhibit]:
    found, shown = fit.record["evidence"], []
    if len(found["numbers"]):
        caption = (
            "How well two halves of the patients agree when each is divided on its own, beside simulated "
            "cohorts without groups. Even one long cloud is cut in the same place each time, so what counts "
            "is the distance between the lines."
        )
        shown.append(Exhibit("evidence", caption, [Picture("replicability", "Replicability by number")]))
    if len(found["subtypes"]) > 1:
        caption = (
            f"How often two patients fall in the same {noun} when a random half of the cohort defines the "
            f"{noun}s. Dark blocks are firm; shading between blocks shows patients who change sides."
        )
        shown.append(Exhibit("evidence", caption, [Picture("consensus", "Consensus over halves")]))
        gaps = _named_gaps(fit)
        columns = {
            f"Adjacent {noun}s": gaps["pair"],
            "Between them lies": gaps["gap"].map({True: "a gap", False: "a gradient"}),
            "Patients midway": gaps["n_between"],
            "Patients at the emptier centre": gaps["n_at_centre"],
            "Adjusted p": gaps["p_value"],
        }
        caption = f"Along the line through two {noun}s, a gap has clearly fewer patients than either centre."
        shown.append(Exhibit("evidence", caption, pd.DataFrame(columns)))
    return shown
