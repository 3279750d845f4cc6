"""Sums over drawn partitions, for summaries that would otherwise need a patients-by-patients matrix."""

import numpy as np

from .jit import entry


@entry
def share_together(labels: np.ndarray) -> np.ndarray:
    """From patients by draws, the share of draws in which each two patients have one label."""
    n_patients, n_draws = labels.shape
    shares = np.empty((n_patients, n_patients), dtype=np.float32)
    for one in range(n_patients):
        for two in range(one + 1):
            together = np.int32(0)
            for draw in range(n_draws):
                together = np.int32(together + (labels[one, draw] == labels[two, draw]))
            shares[one, two] = shares[two, one] = together / n_draws
    return shares
