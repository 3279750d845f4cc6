"""Comparing and numbering partitions."""

import numpy as np


def cross_table(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """Counts of each pair of labels, which run from 0."""
    n_rows, n_columns = int(first.max(initial=0)) + 1, int(second.max(initial=0)) + 1
    cells = first.astype(np.int64) * n_columns + second
    return np.bincount(cells, minlength=n_rows * n_columns).reshape(n_rows, n_columns)


def _cross_tables(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """A `cross_table` for each row of two arrays of partitions by patients."""
    n_rows = int(first.max(initial=0)) + 1
    stacked = first + n_rows * np.arange(len(second))[:, None]
    n_columns = int(second.max(initial=0)) + 1
    counts = np.bincount((stacked * n_columns + second).ravel(), minlength=len(second) * n_rows * n_columns)
    return counts.reshape(len(second), n_rows, n_columns)


def adjusted_rands(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """The adjusted Rand index of each row of two arrays of partitions by patients.

    scikit-learn has it too, but importing that takes longer than a small fit.
    """
    tables = _cross_tables(first, second)
    cells, rows, columns = (
        (counts * (counts - 1.0)).reshape(len(tables), -1).sum(axis=1)
        for counts in (tables, tables.sum(axis=2), tables.sum(axis=1))
    )
    chance = rows * columns / max(first.shape[1] * (first.shape[1] - 1.0), 1)
    differ = (cells != rows) | (cells != columns)
    return np.divide(cells - chance, (rows + columns) / 2 - chance, out=np.ones(len(tables)), where=differ)


def adjusted_rand(first: np.ndarray, second: np.ndarray) -> float:
    """The adjusted Rand index over the patients whom both partitions label; negative labels are missing."""
    both = (first >= 0) & (second >= 0)
    return float(adjusted_rands(first[both][None], second[both][None])[0])


def matched_to(reference: np.ndarray, partitions: np.ndarray, n_groups: int) -> np.ndarray:
    """Partitions by groups: the group of `reference` that each is matched with, or -1.

    Matches are one to one, and the largest overlaps are taken first.
    """
    tables, each = _cross_tables(reference, partitions), np.arange(len(partitions))
    names = np.full((len(partitions), n_groups), -1)
    for _ in range(min(tables.shape[1:])):
        row, column = np.divmod(tables.reshape(len(tables), -1).argmax(axis=1), tables.shape[2])
        names[each, column] = row
        tables[each, row] = tables[each, :, column] = -1
    return names


def number_by_size(labels: np.ndarray) -> np.ndarray:
    """The same partition with 0 for its largest group, and so on; negative labels become -1."""
    known = labels >= 0
    _, first, groups, sizes = np.unique(
        labels[known], return_index=True, return_inverse=True, return_counts=True
    )
    numbered = np.full(len(labels), -1)
    numbered[known] = np.argsort(np.lexsort((first, -sizes)))[groups]
    return numbered
