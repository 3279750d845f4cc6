"""Tests of labels that were cross-fitted: learned from an outcome, but never from the patient's own.

Such labels are not circular, yet A's label depends on B's outcome and B's on A's. That makes a statistic
vary more than its chi-square law says. The fit measures this by starting again from shuffled outcomes, and
stores in ``uns[key]["cross_fit"]`` its own exact ``p_value``, and the ``inflation`` of the variance.
"""

from collections.abc import Mapping
from typing import Any

import numpy as np
from mudata import MuData

from . import provenance, store


def cross_fit_of(mdata: MuData, name: str) -> Mapping[str, Any]:
    """What the fit stored about its cross-fitting; empty for any other column."""
    record: Mapping[str, Any] = mdata.uns[name].get("cross_fit", {}) if name in store.fit_keys(mdata) else {}
    return record


def was_tested_by_fit(mdata: MuData, name: str, columns: list[str]) -> bool:
    """Whether the fit's own test is about these columns, and the patients and groups as they now are."""
    fit = mdata.uns[name]
    given, now = fit["assigned"]["subtype"], mdata.obs[name]
    return (
        list(np.ravel(fit["cross_fit"]["columns"])) == columns
        and set(provenance.group_digests(given).values()) == set(provenance.group_digests(now).values())
        and not provenance.change(mdata, fit["cross_fit"]["provenance"], subset_holds=False)
    )
