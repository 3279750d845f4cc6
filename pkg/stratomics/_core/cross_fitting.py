"""Tests of labels that were cross-fitted: learned from an outcome, but never from the patient's own.

Such labels are not circular, yet A's label depends on B's outcome and B's on A's. That makes a statistic
vary more than its chi-square law says. The fit measures this by starting again from shuffled outcomes, and
stores in ``uns[key]["cross_fit"]`` its own exact ``p_value``, and the ``inflation`` of the variance.
"""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
from mudata import MuData

from . import provenance, store


def _source(mdata: MuData, name: str) -> Mapping[str, Any]:
    """The record of the cross-fitted fit that a column is, or was made from; empty if there is none."""
    keys = store.fit_keys(mdata)
    if name in keys:
        return mdata.uns[name] if "cross_fit" in mdata.uns[name] else {}
    for key in keys:
        fit = mdata.uns[key]
        if "cross_fit" in fit and name not in np.ravel(fit["cross_fit"]["columns"]):
            labels, risk = fit["assigned"]["subtype"].reindex(mdata.obs_names), mdata.obs.get(f"{key}_risk")
            if _recodes(mdata.obs[name], labels) or (risk is not None and _bands(mdata.obs[name], risk)):
                return dict(fit)
    return {}


def _recodes(column: pd.Series, labels: pd.Series) -> bool:
    """Whether a column is the labels under other names, merged, or divided by something else."""
    pairs = pd.DataFrame({"own": column, "label": labels}).dropna()
    counts = pairs.nunique()
    return counts.min() > 1 and len(pairs.drop_duplicates()) == counts.max() <= len(pairs) / 5


def _bands(column: pd.Series, risk: pd.Series) -> bool:
    """Whether a column is the risk score on another scale, or cut into bands."""
    ordered = column[risk.notna()].iloc[risk.dropna().argsort()].dropna()
    codes, levels = pd.factorize(ordered)
    if len(levels) > len(ordered) / 5:
        is_number = pd.api.types.is_float_dtype(ordered)
        return is_number and (ordered.is_monotonic_increasing or ordered.is_monotonic_decreasing)
    return len(levels) > 1 and bool((np.diff(codes) >= 0).all())


def cross_fit_of(mdata: MuData, name: str) -> Mapping[str, Any]:
    """What a fit stored about the cross-fitting of a column, or of its source; empty for any other column."""
    record: Mapping[str, Any] = _source(mdata, name).get("cross_fit", {})
    return record


def was_tested_by_fit(mdata: MuData, name: str, columns: list[str]) -> bool:
    """Whether the fit's own test is about these columns, and the patients and groups as they now are."""
    fit = _source(mdata, name)
    given, now = fit["assigned"]["subtype"], mdata.obs[name]
    return (
        list(np.ravel(fit["cross_fit"]["columns"])) == columns
        and set(provenance.group_digests(given).values()) == set(provenance.group_digests(now).values())
        and not provenance.change(mdata, fit["cross_fit"]["provenance"], subset_holds=False)
    )
