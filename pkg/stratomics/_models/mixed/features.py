"""Which genomic features the mixed factor model takes: thousands would drown the phenotypes."""

from collections.abc import Mapping

import numpy as np
from threadpoolctl import threadpool_limits

from ..._base import checks
from ...stats.eigen import leading_eigenvectors

MaxFeatures = int | Mapping[str, int | None] | None

MAX_CORRELATION = 0.8
MIN_FREQUENCY = 0.01
SAMPLE = 1500
"""The most patients on whom correlations are worked out."""
_N_ROUNDS, _N_PROGRAMMES = 100, 10


def check_max_features(max_features: MaxFeatures, views: list[str]) -> int | dict[str, int] | None:
    """The limit over all views, or the limit of each view that has one."""
    if not isinstance(max_features, Mapping):
        return None if max_features is None else checks.count("max_features", max_features)
    for name in max_features:
        checks.choice("Each name in max_features", name, views)
    given = {name: limit for name, limit in max_features.items() if limit is not None}
    return {name: checks.count("max_features", limit) for name, limit in given.items()}


def share_out(limit: int, available: Mapping[str, int]) -> dict[str, int]:
    """Equal shares of a limit; what a small view cannot use goes to the others."""
    shares = {}
    for done, name in enumerate(sorted(available, key=available.__getitem__)):
        shares[name] = min(available[name], limit // (len(available) - done))
        limit -= shares[name]
    return shares


def level_table(codes: np.ndarray, n_levels: int) -> np.ndarray:
    """Levels by features: the number of patients."""
    return np.stack([np.count_nonzero(codes == level, axis=0) for level in range(n_levels)])


def _standardised(codes: np.ndarray, commonest: np.ndarray, ordered: bool) -> np.ndarray:
    seen = codes >= 0
    values = np.where(seen, codes if ordered else codes != commonest, 0).astype(np.float32)
    values -= values.sum(axis=0) / np.maximum(seen.sum(axis=0), 1)
    values *= seen
    values /= np.maximum(np.linalg.norm(values, axis=0), 1e-6)
    return values


def choose_features(
    codes: np.ndarray, counts: np.ndarray, limit: int, kind: str, by_quantile: bool
) -> np.ndarray:
    """The positions of at most `limit` features: often altered, and unlike each other.

    Features are taken in turn by their merit over 1 + their squared correlations with those already taken, so
    that no one segment or programme fills the list; near copies are skipped. The merit is how often a feature
    is altered. Features cut at quantiles are alike in that, so theirs is how much they vary with all others.
    Binary features, such as mutations, go by frequency alone: a driver matters whatever it occurs with.
    """
    altered = counts.sum(axis=0) - counts.max(axis=0)
    sample = codes[:: -(-len(codes) // SAMPLE)]
    values = _standardised(sample, counts.argmax(axis=0), ordered=kind != "categorical")
    with threadpool_limits(1, "blas"):
        merit = altered.astype(float)
        if by_quantile:
            loadings = (leading_eigenvectors(values, _N_PROGRAMMES)[1].astype(np.float32).T @ values) ** 2
            merit = np.sqrt(loadings.sum(axis=1) @ loadings)
        offered = altered >= min(MIN_FREQUENCY * counts.sum(axis=0).max(), altered.max())
        redundancy = np.ones(len(merit))
        chosen: list[int] = []
        while len(chosen) < limit and offered.any():
            ranked = np.flatnonzero(offered)[np.argsort(-(merit / redundancy)[offered], kind="stable")]
            batch = ranked[: min(1 + limit // _N_ROUNDS, limit - len(chosen))]
            for feature, correlations in zip(batch, values[:, batch].T @ values, strict=True):
                if offered[feature]:
                    chosen.append(feature)
                    redundancy += 0 if kind == "binary" else correlations**2
                    offered &= np.abs(correlations) <= MAX_CORRELATION
                    offered[feature] = False
    return np.sort(np.array(chosen, dtype=np.intp))
