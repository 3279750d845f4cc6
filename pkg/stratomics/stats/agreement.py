"""Comparing and numbering partitions."""

import numpy as np


def cross_table(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """Counts of each pair of labels, which run from 0."""
    n_rows, n_columns = int(first.max(initial=0)) + 1, int(second.max(initial=0)) + 1
    cells = first.astype(np.int64) * n_columns + second
    return np.bincount(cells, minlength=n_rows * n_columns).reshape(n_rows, n_columns)


def adjusted_rand(first: np.ndarray, second: np.ndarray) -> float:
    """The adjusted Rand index over the patients whom both partitions label; negative labels are missing.

    scikit-learn has it too, but importing that takes longer than a small fit.
    """

    def pairs(counts: np.ndarray) -> float:
        return float((counts * (counts - 1.0)).sum())

    both = (first >= 0) & (second >= 0)
    table = cross_table(first[both], second[both])
    rows, columns = pairs(table.sum(axis=1)), pairs(table.sum(axis=0))
    if pairs(table) == rows == columns:
        return 1.0
    chance = rows * columns / pairs(table.sum())
    return (pairs(table) - chance) / ((rows + columns) / 2 - chance)


def number_by_size(labels: np.ndarray) -> np.ndarray:
    """The same partition with 0 for its largest group, and so on; negative labels become -1."""
    known = labels >= 0
    _, first, groups, sizes = np.unique(
        labels[known], return_index=True, return_inverse=True, return_counts=True
    )
    numbered = np.full(len(labels), -1)
    numbered[known] = np.argsort(np.lexsort((first, -sizes)))[groups]
    return numbered
