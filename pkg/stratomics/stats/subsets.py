"""Subsets of positions that are the same each time."""

import numpy as np


def thin(n_items: int, n_kept: int) -> np.ndarray:
    """At most `n_kept` positions, evenly spread."""
    n_kept = min(n_kept, n_items)
    return np.arange(1, n_kept + 1) * n_items // n_kept - 1


def scatter(n_items: int, n_kept: int) -> np.ndarray:
    """At most `n_kept` rising positions, the same each time. Even steps could follow a plate's layout."""
    return np.sort(np.random.default_rng(0).permutation(n_items)[:n_kept])
