"""How much each feature differs between patients, whatever a few of them do."""

import numpy as np
from anndata import AnnData

from .._core.blocks import sort_rows
from .._core.kinds import kind_of
from .values import logged_blocks

_CLIPPED_SHARE = 0.05


def variability(view: AnnData, name: str) -> np.ndarray:
    """Each feature's spread, times the root of the share of patients in whom it was measured.

    Measurements take a winsorised standard deviation, after a logarithm if they are unlogged. Calls and
    binary values have no outliers, and take the plain one. Categories take the root of Gini's impurity.
    """
    kind = kind_of(view, name)
    scores = np.empty(view.n_vars)
    for columns, block in logged_blocks(view, name):
        ordered, counts = sort_rows(block.T)
        if kind == "categorical":
            spread = _impurity(ordered, counts)
        else:
            if kind == "calls":
                np.clip(ordered, -1, 1, out=ordered)
            elif kind != "binary":
                _winsorise(ordered, counts)
            spread = _variance(ordered, counts)
        scores[columns] = np.sqrt(spread * counts / view.n_obs)
    return scores


def _winsorise(ordered: np.ndarray, counts: np.ndarray) -> None:
    last = np.maximum(counts - 1, 0)
    clipped = np.minimum(np.ceil(_CLIPPED_SHARE * counts).astype(int), np.maximum(last - 1, 0) // 2)
    rows = np.arange(len(ordered))
    np.clip(ordered, ordered[rows, clipped, None], ordered[rows, last - clipped, None], out=ordered)


def _variance(ordered: np.ndarray, counts: np.ndarray) -> np.ndarray:
    # Measuring from the median keeps a constant at exactly 0, and a large mean from cancelling.
    deviations = ordered - ordered[np.arange(len(ordered)), counts // 2, None]
    deviations[np.isnan(deviations)] = 0
    n = np.maximum(counts, 1)
    mean = deviations.sum(axis=1, dtype=np.float64) / n
    return np.maximum(np.einsum("ij,ij->i", deviations, deviations, dtype=np.float64) / n - mean**2, 0)


def _impurity(ordered: np.ndarray, counts: np.ndarray) -> np.ndarray:
    levels = np.unique(ordered[~np.isnan(ordered)])
    agreeing = sum(((ordered == level).sum(axis=1) ** 2 for level in levels), np.zeros(len(ordered)))
    return np.asarray((counts**2 - agreeing) / np.maximum(counts, 1) ** 2)
