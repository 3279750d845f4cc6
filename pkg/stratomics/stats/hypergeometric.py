"""The one-sided Fisher's exact test, for many tables at once."""

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import gammaln


def upper_tail(hits: ArrayLike, drawn: ArrayLike, marked: ArrayLike, total: ArrayLike) -> np.ndarray:
    """The chance of at least `hits` marked items among `drawn`, when `marked` of `total` are marked."""
    k, n, m, total = np.broadcast_arrays(*(np.asarray(x, dtype=float) for x in (hits, drawn, marked, total)))
    # Terms are summed away from the mean, where they shrink. Below it: P(X >= k) = 1 - P(n - X >= n - k + 1).
    below = k * total <= n * m
    k, m = np.where(below, n - k + 1, k), np.where(below, total - m, m)
    possible = k <= np.minimum(n, m)
    k = np.minimum(k, np.minimum(n, m))
    term = possible * np.exp(_log_choose(m, k) + _log_choose(total - m, n - k) - _log_choose(total, n))
    tail = np.zeros_like(term)
    while (term > 1e-17 * tail).any():
        tail += term
        term = term * (m - k) * (n - k) / ((k + 1) * (total - m - n + k + 1))
        k = k + 1
    return np.where(below, 1 - tail, tail)


def _log_choose(n: np.ndarray, k: np.ndarray) -> np.ndarray:
    return np.asarray(gammaln(n + 1) - gammaln(k + 1) - gammaln(n - k + 1))
