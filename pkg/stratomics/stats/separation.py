"""How well one variable tells each group of patients from the rest, beyond chance."""

from typing import NamedTuple

import numpy as np

from .contingency import random_tables

_CELLS = 4_000_000
_FEWEST_SHUFFLES = 199


class Separation(NamedTuple):
    strength: np.ndarray
    """For each group: 0 is what shuffled labels give, and 1 is perfect."""
    p_value: np.ndarray
    """For each group, allowing for all groups having been tried."""


def _somers_d(tables: np.ndarray, *, ordered: bool) -> np.ndarray:
    """|2 AUC - 1| for each row against the others. Levels without an order are put in the best one."""
    inside = tables.astype(float)
    outside = inside.sum(axis=-2, keepdims=True) - inside
    if not ordered:
        order = np.argsort(inside / (inside + outside), axis=-1)
        inside, outside = np.take_along_axis(inside, order, -1), np.take_along_axis(outside, order, -1)
    wins = (inside * (outside.cumsum(axis=-1) - outside / 2)).sum(axis=-1)
    return np.asarray(np.abs(2 * wins / (inside.sum(axis=-1) * outside.sum(axis=-1)) - 1))


def separation(table: np.ndarray, n_shuffles: int, rng: int, *, ordered: bool) -> Separation:
    """From a table of groups by levels, without empty rows or columns.

    Many small levels separate any group by chance, so Somers' D is taken beyond its mean over shuffles:
    (D - D0) / (1 - D0). A p-value is the share of shuffles in which some group stands out as far.
    """
    n_shuffles = min(n_shuffles, max(_CELLS // table.size, _FEWEST_SHUFFLES))
    tables = np.concatenate([table[None], random_tables(table, n_shuffles, np.random.default_rng(rng))])
    found = _somers_d(tables, ordered=ordered)
    chance = found.mean(axis=0)
    scores = (found - chance) / found.std(axis=0).clip(min=1e-9)
    p_value = (scores.max(axis=1)[:, None] >= scores[0] - 1e-6).mean(axis=0)
    return Separation(((found[0] - chance) / (1 - chance).clip(min=1e-9)).clip(min=0), p_value)
