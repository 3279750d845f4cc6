"""What `tl.validate` returns, and how it reads in words."""

from collections.abc import Mapping
from typing import Any

import pandas as pd

from .._base.errors import InputError
from .numbers import p_clause
from .words import counted, listed, share

CARRIED, FRESH = "carried", "fresh_fit"
"""The columns of a validation's cohort that hold the carried subtypes and the fresh fit's."""
CONFIRMED, PROFILE_ONLY, NOT_FOUND, TOO_FEW = "confirmed", "profile only", "not found", "too few"
_PARTS = {"subtypes", "patients", "markers", "agreement", "survival", "cohort", "summary", "params"}
_SENTENCES = {
    CONFIRMED: "Confirmed, as a distinct group with the same profile",
    PROFILE_ONLY: "With the same profile, but no more distinct than a part of one cloud",
    NOT_FOUND: "Not found again",
    TOO_FEW: "With too few patients here to judge",
}


class Validation(dict[str, Any]):
    """A dictionary that shows as its findings."""

    def __repr__(self) -> str:
        return "\n".join(self["summary"])


def checked(validation: Any) -> Mapping[str, Any]:
    if not (isinstance(validation, Mapping) and set(validation) >= _PARTS):
        raise InputError(f"Expected what tl.validate returns, not {type(validation).__name__}.")
    return validation


def findings(validation: Mapping[str, Any]) -> list[str]:
    """The result in sentences, the most important first."""
    table: pd.DataFrame = validation["subtypes"]
    patients = validation["patients"].dropna(subset="subtype")
    n_confirmed = int(table["confirmed"].sum())
    lines = [
        f"{n_confirmed} of {counted(len(table), 'subtype')} {'is' if n_confirmed == 1 else 'are'} confirmed "
        f"in {counted(len(patients), 'new patient')}."
    ]
    for verdict, sentence in _SENTENCES.items():
        if len(names := table["subtype"][table["verdict"] == verdict]):
            lines.append(f"{sentence}: {listed(names)}.")
    lines.append(f"Unlike every subtype: {share(int(patients['atypical'].sum()), len(patients))}.")
    if (agreement := validation["agreement"]) is not None:
        n_found = len(agreement["table"].columns)
        lines.append(
            f"A fresh fit finds {n_found} subtypes here, which agree with the carried ones at an adjusted "
            f"Rand index of {agreement['adjusted_rand']:.2f} (1 is identical, 0 is chance)."
            if n_found > 1
            else "A fresh fit finds no distinct subtypes here."
        )
    if (survival := validation["survival"]) is not None and pd.notna((test := survival["test"])["p_value"]):
        lines.append(
            f"Survival by carried subtype: log-rank {p_clause(test['p_value'])}, with "
            f"{counted(test['n_events'], 'event')} in {counted(test['n_patients'], 'patient')}."
        )
    return lines
