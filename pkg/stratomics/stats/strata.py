"""Strata: sets of patients who are compared only with each other."""

import numpy as np


def rows_by_stratum(strata: np.ndarray | None, event: np.ndarray) -> list[np.ndarray]:
    """The patients of each stratum that has an event. None puts everyone in one."""
    codes = np.zeros(len(event), dtype=int) if strata is None else strata
    return [np.flatnonzero(codes == code) for code in np.unique(codes[event])]
