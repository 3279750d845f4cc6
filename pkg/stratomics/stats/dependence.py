"""Whether two sets of measurements on the same patients depend on each other."""

import numpy as np

_BATCH = 50


def rv_test(first: np.ndarray, second: np.ndarray, n_shuffles: int, rng: int) -> tuple[float, float, float]:
    """The RV coefficient (Robert and Escoufier 1976), its mean when patients are shuffled, and the p-value.

    RV = |X'Y|² / (|X'X| |Y'Y|) in Frobenius norms, for centred X and Y with patients in rows.
    """
    first, second = first - first.mean(axis=0), second - second.mean(axis=0)
    scale = np.linalg.norm(first.T @ first) * np.linalg.norm(second.T @ second)
    if scale == 0:
        return np.nan, np.nan, np.nan
    orders = np.tile(np.arange(len(first)), (n_shuffles + 1, 1))
    np.random.default_rng(rng).permuted(orders[1:], axis=1, out=orders[1:])
    batches = np.split(orders, range(_BATCH, len(orders), _BATCH))
    found = np.concatenate([np.square(first.T @ second[rows]).sum(axis=(1, 2)) for rows in batches]) / scale
    return float(found[0]), float(found[1:].mean()), float((found >= found[0] * (1 - 1e-5)).mean())
