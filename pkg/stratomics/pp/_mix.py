"""Tell a new batch's technical shift from an unusual mix of subtypes.

By the law of total variance, a batch whose mean truly lies away from the cohort's along a principal axis
must vary less along it. So the variance that a batch lacks is the prior variance of its biological offset.
"""

from collections.abc import Callable, Iterator

import numpy as np

from .._core.blocks import Block, spread_evenly
from ..stats.eigen import leading_eigenvectors
from ._effects import N_AXES, Effects

_MAX_PATIENTS, _MAX_FEATURES = 300, 2000


def standardised(deviations: np.ndarray, bound: np.ndarray) -> np.ndarray:
    """In units of each feature's bound on residuals, without outliers, and 0 where missing."""
    return np.asarray(np.nan_to_num(np.clip(deviations / np.where(bound > 0, bound, np.inf), -1.5, 1.5)))


def principal_axes(blocks: Callable[[np.ndarray], Iterator[Block]], effects: Effects) -> np.ndarray:
    """Axes by features: how far one standard deviation of an axis moves `standardised` values."""
    rows = spread_evenly(np.arange(len(effects.patients)), _MAX_PATIENTS)
    some = effects._replace(patients=effects.patients[rows])
    centre, bound = effects.reference[0], effects.reference[4]
    values = np.hstack(
        [standardised(some.remove(block, part) - centre[part], bound[part]) for part, block in blocks(rows)]
    )
    values -= values.mean(axis=0)
    features = spread_evenly(np.arange(values.shape[1]), _MAX_FEATURES)
    scores = leading_eigenvectors(np.ascontiguousarray(values[:, features]), N_AXES)[1][:, :N_AXES]
    axes = np.zeros((N_AXES, values.shape[1]), dtype=np.float32)
    axes[: scores.shape[1]] = scores.T @ values / np.sqrt(len(rows))
    return axes


def biological_part(
    shift: np.ndarray, products: np.ndarray, axes: np.ndarray, bound: np.ndarray, stretch: float
) -> np.ndarray:
    """The posterior mean of what a batch's shift owes to its mix of subtypes.

    `products` are its patients' `standardised` deviations from the batch's centre, times `axes`, which are
    0 for the features that the batch lacks. `stretch` is its typical spread over the cohort's.
    """
    scores = products @ np.linalg.pinv(axes @ axes.T) / stretch
    # The margin keeps chance from making an ordinary batch look narrow.
    lacking, directions = np.linalg.eigh(np.eye(N_AXES) - np.cov(scores.T) * (1 + np.sqrt(2 / len(scores))))
    prior = directions * lacking.clip(min=0) @ directions.T
    loadings = axes.astype(float) * bound
    weighted = loadings / np.maximum(bound**2 + np.median(shift**2), 1e-12)
    projection = np.linalg.pinv(weighted @ loadings.T) @ weighted
    offset = projection @ shift
    noise = projection * (shift - offset @ loadings)
    return np.asarray((prior @ np.linalg.pinv(prior + noise @ noise.T) @ offset).clip(-3, 3) @ loadings)
