"""Which of a view's features a picture shows, and in what order."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from anndata import AnnData

from .._core.genes import match
from .._core.genome import genes_of
from ._patients import numbers


def features_named(view: AnnData, names: Sequence[str]) -> np.ndarray:
    """Each name's position in `var`, or -1: the feature of that name, or else the gene's first feature."""
    genes = genes_of(view)
    first = np.flatnonzero(~genes.duplicated())
    own = np.flatnonzero(~view.var_names.duplicated())
    found = np.append(own, -1)[view.var_names[own].get_indexer(names)]
    if (found < 0).any():
        found[found < 0] = np.append(first, -1)[match(np.array(names)[found < 0].tolist(), genes[first])]
    return np.asarray(found)


def ranked_features(view: AnnData, key: str) -> np.ndarray:
    """The positions of the features that a fit scored, the most surely selected first."""
    p_selected = numbers(view.var, f"{key}_p_selected")
    # Most probabilities differ only by the chains' noise; the Bayes factor ranks those.
    order = np.lexsort((-numbers(view.var, f"{key}_log_bayes_factor"), -p_selected.round(1)))
    return order[~np.isnan(p_selected[order])]


def n_selected(view: AnnData, key: str) -> int:
    return int((numbers(view.var, f"{key}_p_selected") > 0.5).sum())


def share_between(calls: np.ndarray, groups: np.ndarray, levels: Sequence[float]) -> np.ndarray:
    """Goodman and Kruskal's tau: the share of each column's Gini variation that the groups explain."""
    members = (np.unique(groups)[:, None] == groups).astype(np.float32)
    counts = np.stack([members @ (calls == level) for level in levels])
    totals = np.maximum(counts.sum(axis=(0, 1)), 1)
    within = ((counts**2).sum(axis=0) / np.maximum(counts.sum(axis=0), 1)).sum(axis=0)
    overall = (counts.sum(axis=1) ** 2).sum(axis=0) / totals
    return np.asarray((within - overall) / np.maximum(totals - overall, 1e-9))


def in_blocks(calls: np.ndarray, groups: np.ndarray) -> np.ndarray:
    """The order of rows by the subtype in which their mean is highest, then by that in which it is lowest.

    A block runs from the rows that stand out by being high to those that stand out by being low.
    """
    if not len(calls):
        return np.zeros(0, dtype=int)
    means = pd.DataFrame(calls.T).groupby(groups).mean()
    highest, lowest = means.fillna(-np.inf).to_numpy().argmax(0), means.fillna(np.inf).to_numpy().argmin(0)
    return np.lexsort((-(means.max() + means.min()), lowest, highest))
