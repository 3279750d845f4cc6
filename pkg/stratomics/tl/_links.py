"""The test of groups of patients against one variable."""

from typing import Any

import numpy as np
import pandas as pd
from scipy.special import chdtrc

from .._core.grouping import Grouping
from ..stats.contingency import pearson

_MAX_LEVELS = 5000


def link(values: pd.Series, grouping: Grouping, n_permutations: int, seed: int) -> dict[str, Any]:
    """A row of the table of `tl.associations`. Its "test" is empty if the variable cannot be tested."""
    known = values.notna().to_numpy() & (grouping.codes >= 0)
    values, grouping = values[known], grouping.among(known)
    n, n_values = len(values), values.nunique()
    untested = {"test": "", "n": n}
    if n_values < 2 or len(grouping.labels) < 2:
        return {**untested, "summary": "needs two groups and two different values"}
    if not isinstance(values.dtype, pd.CategoricalDtype):
        if n_values > 2:
            return {"n": n, **_compare_numbers(values.to_numpy(), grouping)}
    elif n_values > min(max(n / 2, 2), _MAX_LEVELS):
        return {**untested, "summary": "has too many different values, as an identifier does"}
    return {"n": n, **_compare_levels(values, grouping, n_permutations, seed)}


def explained(values: np.ndarray, codes: np.ndarray) -> float:
    """The share of the values' variance that lies between groups 0, 1, ..., which must all occur."""
    centred = values - values.mean()
    return float((np.bincount(codes, centred) ** 2 / np.bincount(codes)).sum() / (centred**2).sum())


def _compare_numbers(values: np.ndarray, grouping: Grouping) -> dict[str, Any]:
    samples = [values[grouping.codes == code] for code in range(len(grouping.labels))]
    statistic = (len(values) - 1) * explained(pd.Series(values).rank().to_numpy(), grouping.codes)
    medians = [np.median(sample) for sample in samples]
    high, low = (
        f"{grouping.labels[code]} (median {medians[code]:,.4g})" for code in np.argsort(medians)[[-1, 0]]
    )
    return {
        "test": "Kruskal-Wallis",
        "statistic": statistic,
        "df": len(samples) - 1,
        "effect": np.sqrt(statistic / (len(values) - 1)),
        "p_value": float(chdtrc(len(samples) - 1, statistic)),
        "summary": f"highest in {high}, lowest in {low}" if np.ptp(medians) else "the medians are equal",
    }


def _compare_levels(values: pd.Series, grouping: Grouping, n_permutations: int, seed: int) -> dict[str, Any]:
    codes, levels = pd.factorize(values, sort=True)
    shape = len(grouping.labels), len(levels)
    table = np.bincount(grouping.codes * shape[1] + codes, minlength=np.prod(shape)).reshape(shape)
    test = pearson(table, n_permutations, seed)
    # The cell's share of the likelihood ratio picks a real excess, where its residual would pick one patient.
    excess = table * np.log(np.maximum(table, 1) / test.expected) - (table - test.expected)
    group, level = np.unravel_index(np.where(table >= test.expected, excess, -1).argmax(), shape)
    inside, size = table[group, level], table[group].sum()
    outside = (table[:, level].sum() - inside) / (len(values) - size)
    label = grouping.labels[group]
    name = levels[level] if isinstance(levels[level], str) else f"{levels[level]:g}"
    return {
        "test": "permutation chi-square" if test.permuted else "chi-square",
        "statistic": test.statistic,
        "df": test.df,
        "effect": np.sqrt(test.statistic / (len(values) * (min(shape) - 1))),
        "p_value": test.p_value,
        "summary": f"{name} in {inside / size:.0%} of group {label}, {outside:.0%} of the rest",
    }
