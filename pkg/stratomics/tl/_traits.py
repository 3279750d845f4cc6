"""What is commoner, higher or lower in a group than in the rest, by enough to be worth saying."""

import numpy as np
import pandas as pd
from scipy.special import ndtr

from .._core.grouping import clinical_variable
from ..pp.values import rank_normal
from ..stats.adjust import benjamini_hochberg
from ..stats.hypergeometric import upper_tail

ALPHA = 0.05
_FEWEST_PATIENTS = 3
_LEAST_CLINICAL_EXCESS = 0.25
_LEAST_SHIFT = 0.6  # standard deviations
_MOST_LEVELS = 50


def percent(share: float) -> str:
    """Only all is 100%."""
    return f"{100 if share == 1 else min(99, round(100 * share))}%"


def tally(marked: np.ndarray, codes: np.ndarray, n_groups: int) -> np.ndarray:
    """Groups by columns: how many of a group's patients a column marks."""
    members = (np.arange(n_groups)[:, None] == codes).astype(np.float32)
    return (members @ marked.astype(np.float32)).astype(float)


def excesses(counts: np.ndarray, known: np.ndarray, least: float) -> pd.DataFrame:
    """The events whose share in a group exceeds the rest's by `least`, and that pass Fisher's exact test.

    `counts` of `known` patients have each event; both are groups by events. Rows are the largest excess
    first, with ``code``, ``item`` (the event's position), ``value``, ``value_rest`` and ``effect``.
    """
    all_counts, all_known = counts.sum(axis=0), known.sum(axis=0)
    with np.errstate(divide="ignore", invalid="ignore"):
        share, rest = counts / known, (all_counts - counts) / (all_known - known)
    code, item = at = np.nonzero((share - rest >= least) & (counts >= _FEWEST_PATIENTS))
    # Every event that occurs counts as a test, and doubling the tail makes the test two-sided.
    p_value = np.ones(len(counts) * np.count_nonzero(all_counts))
    p_value[: len(code)] = np.minimum(
        2 * upper_tail(counts[at], known[at], all_counts[item], all_known[item]), 1
    )
    table = pd.DataFrame({"code": code, "item": item, "value": share[at], "value_rest": rest[at]})
    table = table.assign(effect=share[at] - rest[at], p_adjusted=benjamini_hochberg(p_value)[: len(code)])
    return table[table["p_adjusted"] < ALPHA].sort_values("effect", ascending=False, kind="stable")


def shifts(measurements: pd.DataFrame, codes: np.ndarray) -> pd.DataFrame:
    """The columns that are clearly higher or lower in a group, by the normal scores test, with medians."""
    rows = []
    for name, column in measurements.items():
        known = column.notna().to_numpy() & (codes >= 0)
        values, groups = column.to_numpy(dtype=float)[known], codes[known]
        sizes = np.bincount(groups)
        if np.count_nonzero(sizes) < 2 or not np.ptp(values):
            continue
        scores = rank_normal(values[:, None])[:, 0]
        for code in np.flatnonzero(sizes >= _FEWEST_PATIENTS):
            inside = groups == code
            effect = (scores[inside].mean() - scores[~inside].mean()) / scores.std()
            z = effect * np.sqrt(sizes[code] * (1 - inside.mean()))
            rows.append((code, name, np.median(values[inside]), np.median(values[~inside]), effect, z))
    table = pd.DataFrame(rows, columns=["code", "name", "value", "value_rest", "effect", "z"])
    table["p_adjusted"] = benjamini_hochberg(2 * ndtr(-np.abs(table.pop("z").to_numpy(dtype=float))))
    table["direction"] = np.where(table["effect"] > 0, "higher", "lower")
    medians_agree = (table["value"] - table["value_rest"]) * table["effect"] > 0
    return table[(table["p_adjusted"] < ALPHA) & (table["effect"].abs() >= _LEAST_SHIFT) & medians_agree]


def clinical_traits(clinical: pd.DataFrame, codes: np.ndarray, n_groups: int) -> pd.DataFrame:
    """For each group, a row for each column that sets it apart, the strongest first."""
    measurements, levels, counts, known = {}, [], [], []
    for name, column in clinical.items():
        values = clinical_variable(column)
        n_values = values.nunique()
        if n_values > 2 and not isinstance(values.dtype, pd.CategoricalDtype):
            measurements[str(name)] = values
        elif 2 <= n_values <= _MOST_LEVELS:
            level_codes, distinct = pd.factorize(values)
            counts.append(tally(level_codes[:, None] == np.arange(n_values), codes, n_groups))
            known.append(np.broadcast_to(counts[-1].sum(axis=1, keepdims=True), counts[-1].shape))
            levels += [(str(name), level if isinstance(level, str) else f"{level:g}") for level in distinct]

    higher = shifts(pd.DataFrame(measurements), codes)
    text = [f"{row.direction} {row.name} (median {row.value:,.4g})" for row in higher.itertuples()]
    # Two normal curves d apart differ by 2 Φ(d / 2) - 1 in the share past their midpoint.
    parts = [higher.assign(text=text, strength=2 * ndtr(higher["effect"].abs().to_numpy(float) / 2) - 1)]
    if levels:
        commoner = excesses(np.hstack(counts), np.hstack(known), _LEAST_CLINICAL_EXCESS)
        commoner["name"], commoner["direction"] = np.array(levels, dtype=object)[commoner["item"]].T
        text = [f"{row.name} {row.direction} ({percent(row.value)})" for row in commoner.itertuples()]
        parts.append(commoner.assign(text=text, strength=commoner["effect"]))
    table = joined(parts).assign(kind="clinical", view="")
    return table.sort_values("strength", ascending=False, kind="stable").drop_duplicates(["code", "name"])


def joined(parts: list[pd.DataFrame]) -> pd.DataFrame:
    """The rows of all parts. Those without rows are left out, since their columns' types mean nothing."""
    return pd.concat([part for part in parts if len(part)] or parts[:1], ignore_index=True)
