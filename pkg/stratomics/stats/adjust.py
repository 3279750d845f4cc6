"""Adjustment for many tests."""

import numpy as np


def benjamini_hochberg(p_values: np.ndarray) -> np.ndarray:
    """False discovery rates. A missing p-value stays missing and does not count as a test."""
    # Not scipy.stats.false_discovery_control, whose import takes longer than all of a small run's tests.
    p_values = np.asarray(p_values, dtype=float)
    adjusted = np.full(len(p_values), np.nan)
    order = np.argsort(p_values)[: np.count_nonzero(~np.isnan(p_values))]
    rates = p_values[order] * len(order) / np.arange(1, len(order) + 1)
    adjusted[order] = np.minimum.accumulate(rates[::-1])[::-1]
    return adjusted
