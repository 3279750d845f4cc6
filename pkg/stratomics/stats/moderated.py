"""Smyth's (2004) moderated t for each group against the rest: limma's lmFit and eBayes on two columns.

The prior is fitted by the moments of the log variances, as by limma up to 3.60. From 3.62 on limma does so
only if all features have the same residual degrees of freedom, or with ``eBayes(legacy = TRUE)``.
"""

from typing import NamedTuple

import numpy as np
from scipy import sparse, special


class Moments(NamedTuple):
    """What the test needs from the data. Missing cells are left out."""

    n: np.ndarray
    """Groups by features."""
    mean: np.ndarray
    """Groups by features; 0 where there is no value."""
    squares: np.ndarray
    """Each feature's sum of squared distances from its overall mean."""


class ModeratedT(NamedTuple):
    effect: np.ndarray
    t: np.ndarray
    df: np.ndarray
    log_p: np.ndarray


def moments(values: np.ndarray, codes: np.ndarray, n_groups: int) -> Moments:
    """Summarise a block of patients by features."""
    values = np.array(values, dtype=float, order="C")
    shape = (n_groups, len(codes))
    members = sparse.csc_array((np.ones(shape[1]), codes, np.arange(shape[1] + 1)), shape=shape)
    missing = ~np.isfinite(values)
    count = np.tile(members.sum(axis=1)[:, None], values.shape[1])
    if missing.any():
        count -= members @ missing
        values[missing] = 0
    total = members @ values
    overall = total.sum(axis=0) / np.maximum(count.sum(axis=0), 1)
    values -= overall
    values[missing] = 0
    squares = np.einsum("ij,ij->j", values, values)
    constant = squares <= 1e-24 * count.sum(axis=0) * overall**2
    return Moments(count, total / np.maximum(count, 1), np.where(constant, 0, squares))


def means(summary: Moments, group: int) -> tuple[np.ndarray, np.ndarray]:
    """Each feature's mean in the group and in the rest; NaN where there is no value."""
    others = np.arange(len(summary.n)) != group
    n_rest = summary.n[others].sum(axis=0)
    rest = (summary.n * summary.mean)[others].sum(axis=0) / np.where(n_rest > 0, n_rest, np.nan)
    return np.where(summary.n[group] > 0, summary.mean[group], np.nan), rest


def moderated_t(summary: Moments, group: int) -> ModeratedT:
    """The group against the rest; NaN for a feature that has no value on one side."""
    n_all, n_group = summary.n.sum(axis=0), summary.n[group]
    effect = np.subtract(*means(summary, group)) * (summary.squares > 0)
    precision = n_group * (n_all - n_group) / np.maximum(n_all, 1)
    residual = np.maximum(summary.squares - precision * np.nan_to_num(effect) ** 2, 0)
    df = np.maximum(n_all - 1 - (precision > 0), 0)
    return moderate(effect, precision, residual, df)


def moderate(effect: np.ndarray, precision: np.ndarray, residual: np.ndarray, df: np.ndarray) -> ModeratedT:
    """From each feature's coefficient, 1 / its unscaled variance, and residual sum of squares and df."""
    informative = df > 0
    if not informative.any():
        return ModeratedT(effect, *np.full((3, len(effect)), np.nan))

    prior_df, prior_variance = _variance_prior(residual[informative] / df[informative], df[informative])
    with np.errstate(divide="ignore", invalid="ignore"):
        shrunk = (prior_df * prior_variance + residual) / (prior_df + df)
        t = effect * np.sqrt(precision / (prior_variance if np.isinf(prior_df) else shrunk))
    t[~np.isfinite(t)] = np.nan
    total_df = np.where(np.isnan(t), np.nan, np.minimum(df + prior_df, df.sum()))
    return ModeratedT(effect, t, total_df, two_sided_log_p(t, total_df))


def _variance_prior(variance: np.ndarray, df: np.ndarray) -> tuple[float, float]:
    """Degrees of freedom and scale of the scaled F that has the log variances' mean and variance."""
    if len(variance) == 1:
        return 0.0, float(variance[0])
    variance = np.maximum(variance, 1e-5 * (np.median(variance) or 1))
    halves, which = np.unique(df / 2, return_inverse=True)
    unbiased = np.log(variance) - special.digamma(halves)[which] + np.log(df / 2)
    excess = unbiased.var(ddof=1) - special.polygamma(1, halves)[which].mean()
    if excess <= 0:
        return np.inf, float(variance.mean())
    # Newton's method on 1 / trigamma, which is nearly linear, solves trigamma(half) = excess.
    half = 0.5 + 1 / excess
    for _ in range(50):
        trigamma = special.polygamma(1, half)
        step = trigamma * (1 - trigamma / excess) / special.polygamma(2, half)
        half += step
        if abs(step) < 1e-12 * half:
            break
    return float(2 * half), float(np.exp(unbiased.mean() + special.digamma(half) - np.log(half)))


def two_sided_log_p(t: np.ndarray, df: np.ndarray) -> np.ndarray:
    """Natural logs of p-values, also of those too small for a float, which large cohorts give."""
    p_value = 2 * special.stdtr(df, -np.abs(t))
    tiny = p_value < 1e-300
    log_p = np.log(np.where(tiny, 1, p_value))
    t, df = np.abs(t[tiny]), df[tiny]
    # The tail is the density times (df + t²) / (df t), to a relative error of 1 / t².
    log_density = -special.betaln(df / 2, 0.5) - np.log(df) / 2 - (df + 1) / 2 * np.log1p(t**2 / df)
    log_p[tiny] = np.log(2) + log_density + np.log(1 / t + t / df)
    return log_p
