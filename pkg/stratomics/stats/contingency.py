"""Pearson's test of a cross-table, by permutation where the table is too thin for the chi-square law."""

from typing import NamedTuple

import numpy as np
from scipy import stats

_CELLS_PER_BATCH = 1 << 20
_CELLS_IN_ALL = 20_000_000
_FEWEST_PERMUTATIONS = 199


class Pearson(NamedTuple):
    statistic: float
    df: int
    p_value: float
    permuted: bool
    expected: np.ndarray


def pearson(table: np.ndarray, n_permutations: int, rng: int) -> Pearson:
    """Test a table without empty rows or columns. A very large one gets fewer permutations."""
    expected = stats.contingency.expected_freq(table)
    df = (table.shape[0] - 1) * (table.shape[1] - 1)

    def statistic_of(tables: np.ndarray) -> np.ndarray:
        return ((tables - expected) ** 2 / expected).sum(axis=(-2, -1))

    statistic = float(statistic_of(table))
    # Cochran's rule.
    if n_permutations == 0 or (expected.min() >= 1 and (expected < 5).mean() <= 0.2):
        return Pearson(statistic, df, float(stats.chi2.sf(statistic, df)), False, expected)

    n_permutations = min(n_permutations, max(_CELLS_IN_ALL // table.size, _FEWEST_PERMUTATIONS))
    shuffled = stats.random_table(table.sum(axis=1), table.sum(axis=0), seed=np.random.default_rng(rng))
    batch, as_large = max(1, _CELLS_PER_BATCH // table.size), 0
    for done in range(0, n_permutations, batch):
        tables = shuffled.rvs(min(batch, n_permutations - done), method="patefield")
        as_large += int((statistic_of(tables) >= statistic * (1 - 1e-9)).sum())
    return Pearson(statistic, df, (as_large + 1) / (n_permutations + 1), True, expected)
