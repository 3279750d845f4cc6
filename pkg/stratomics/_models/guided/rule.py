"""From factors and an outcome to a rule that assigns subtypes.

Shuffles and resamples need thousands of rules, so they are learned together, along a leading axis.
"""

from typing import NamedTuple

import numpy as np
from scipy.special import ndtri

from ...stats.subsets import scatter

RIDGE = 10.0
"""For factors of total variance 1: it weighs as much as this many patients who show no effect."""
SCORE_WEIGHT = 1.0
"""The standard deviation of the outcome's score in k-means, where all the factors together have 1."""
_ITERATIONS = 3
_CLUSTERED_PATIENTS = 2000
_NEVER = np.float32(-1e30)


class Rules(NamedTuple):
    """Linear maps of a patient's factors. The last of the coefficients is the constant."""

    subtypes: np.ndarray
    """Rules by subtypes by coefficients. A patient belongs to the subtype with the largest value."""
    scores: np.ndarray
    """Rules by scores by coefficients: the predicted outcome, with mean 0 and variance 1 in training."""


def applied(coefficients: np.ndarray, points: np.ndarray) -> np.ndarray:
    """Each map's value for each patient, who are on the last axis."""
    values = _product(coefficients[..., :-1], points.T)
    values += coefficients[..., -1:]
    return values


def _product(stack: np.ndarray, matrix: np.ndarray) -> np.ndarray:
    """``stack @ matrix`` as one large product, which is several times as fast as many small ones."""
    return np.asarray(stack.reshape(-1, len(matrix)) @ matrix).reshape(*stack.shape[:-1], -1)


class Learner:
    """Learns from a mask of the patients. It holds what does not depend on their outcomes."""

    def __init__(self, points: np.ndarray, taught: np.ndarray) -> None:
        self.points, self.centre = points, points[taught].mean(axis=0)
        centred = points[taught] - self.centre
        gram = (centred.T @ centred).astype(float)
        self.covariance, self.inverse = gram / len(centred), np.linalg.inv(gram + RIDGE * np.eye(len(gram)))
        self.clustered = centred[scatter(len(centred), _CLUSTERED_PATIENTS)]

    def learn(self, targets: np.ndarray, n_subtypes: int) -> Rules:
        """A rule for each row of `targets`, rules by scores by patients, centred, and 0 for the untaught.

        Ridge regression on the factors x gives each score s = b'x. k-means then clusters (x, SCORE_WEIGHT s).
        With one score it starts from bands of s, and numbers the subtypes by rising s. With several it
        starts from each patient's highest, and subtype j stays with score j.
        """
        slopes = _product(_product(targets, self.points), self.inverse)
        variances = (_product(slopes, self.covariance) * slopes).sum(axis=-1, keepdims=True)
        slopes = (slopes / np.sqrt(variances.clip(min=1e-30))).astype(np.float32)

        points, centre = self.clustered, self.centre
        closeness = _product(slopes, points.T)
        if is_ordered := targets.shape[1] == 1:
            middles = ndtri((np.arange(n_subtypes, dtype=np.float32) + 0.5) / n_subtypes)
            closeness = -np.abs(closeness - middles[:, None])
        for iteration in range(_ITERATIONS):
            members = (closeness == closeness.max(axis=1, keepdims=True)).astype(np.float32)
            sizes = members.sum(axis=-1, keepdims=True)
            means = _product(members, points) / sizes.clip(min=1)
            mean_scores = means @ slopes.swapaxes(1, 2)
            # Minus half the squared distance to each centre, less what is the same for all centres.
            weights = means + SCORE_WEIGHT**2 * (mean_scores @ slopes)
            constants = np.where(sizes > 0, -(weights * means).sum(axis=-1, keepdims=True) / 2, _NEVER)
            subtypes = np.concatenate([weights, constants], axis=-1)
            if iteration + 1 < _ITERATIONS:
                closeness = applied(subtypes, points)
        if is_ordered:
            subtypes = np.take_along_axis(subtypes, mean_scores.argsort(axis=1, kind="stable"), axis=1)
        subtypes[..., -1] -= subtypes[..., :-1] @ centre
        return Rules(subtypes, np.concatenate([slopes, -(slopes @ centre)[..., None]], axis=-1))
