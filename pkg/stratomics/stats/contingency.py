"""Pearson's test of a cross-table, by permutation where the table is too thin for the chi-square law."""

from typing import NamedTuple

import numpy as np
from scipy.special import chdtrc

_CELLS_PER_BATCH = 1 << 20
_CELLS_IN_ALL = 20_000_000
_FEWEST_PERMUTATIONS = 199


class Pearson(NamedTuple):
    statistic: float
    df: int
    p_value: float
    permuted: bool
    expected: np.ndarray


def random_tables(table: np.ndarray, n_tables: int, generator: np.random.Generator) -> np.ndarray:
    """Tables with these margins, as shuffling would give them: each cell is hypergeometric given the earlier.

    scipy.stats has this too, but takes longer to import than a report's tests take to run.
    """
    tables = np.empty((*table.shape, n_tables), dtype=np.int64)
    unplaced = np.repeat(table.sum(axis=0)[:, None], n_tables, axis=1)
    for row, size in enumerate(table.sum(axis=1)[:-1]):
        wanted, later = np.full(n_tables, size), unplaced.sum(axis=0) - unplaced.cumsum(axis=0)
        for column in range(table.shape[1]):
            tables[row, column] = generator.hypergeometric(unplaced[column], later[column], wanted)
            wanted -= tables[row, column]
        unplaced -= tables[row]
    tables[-1] = unplaced
    return tables.transpose(2, 0, 1)


def pearson(table: np.ndarray, n_permutations: int, rng: int) -> Pearson:
    """Test a table without empty rows or columns. A very large one gets fewer permutations."""
    expected = np.outer(table.sum(axis=1), table.sum(axis=0)) / table.sum()
    df = (table.shape[0] - 1) * (table.shape[1] - 1)

    def statistic_of(tables: np.ndarray) -> np.ndarray:
        return ((tables - expected) ** 2 / expected).sum(axis=(-2, -1))

    statistic = float(statistic_of(table))
    # Cochran's rule.
    if n_permutations == 0 or (expected.min() >= 1 and (expected < 5).mean() <= 0.2):
        return Pearson(statistic, df, float(chdtrc(df, statistic)), False, expected)

    n_permutations = min(n_permutations, max(_CELLS_IN_ALL // table.size, _FEWEST_PERMUTATIONS))
    generator = np.random.default_rng(rng)
    batch, as_large = max(1, _CELLS_PER_BATCH // table.size), 0
    for done in range(0, n_permutations, batch):
        tables = random_tables(table, min(batch, n_permutations - done), generator)
        as_large += int((statistic_of(tables) >= statistic * (1 - 1e-9)).sum())
    return Pearson(statistic, df, (as_large + 1) / (n_permutations + 1), True, expected)
