"""The rule for values from another platform, on which every feature has a bias of its own.

The bias is unknown, so it counts as further noise, and the model is trusted less than at home. What it
still does to the subtypes' scores is the same in every patient, and a cohort can reveal part of that.
"""

from statistics import NormalDist
from typing import NamedTuple

import numpy as np

from .calibration import log_softmax
from .gaussian import Gaussian

MIN_COHORT = 20
BIAS_SHARE = 0.2
"""The variance of a platform's bias, as a share of the variance between the features' centres."""

_ADDED_NOISE = 0.003
# On another platform subtypes differ by less, and their scores scatter more, than where they were found.
_GAIN, _SCATTER = 0.75, 2.5
_KEPT_ACCURACY = 0.95
_MAX_EFFECTIVE = 100
_PRIOR_PATIENTS = 2.0
_N_STEPS, _MAX_STARTS = 40, 10
_MIX_RIDGE = 0.1


class Rule(NamedTuple):
    """Scores ``z @ weights.T`` that have, in each subtype, these centres and unit covariance."""

    weights: np.ndarray
    centres: np.ndarray

    def scores(self, z: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Each patient's scores, made up for their gaps, and the share of the evidence that they have."""
        importance = np.square(self.weights).sum(axis=0)
        missing = np.isnan(z)
        shares = np.maximum(
            1 - missing @ (importance / max(importance.sum(), 1e-30)).astype(np.float32), 1e-6
        )
        return np.where(missing, 0, z) @ self.weights.T.astype(np.float32) / shares[:, None], shares

    def log_likelihoods(self, scores: np.ndarray) -> np.ndarray:
        return np.asarray(scores @ self.centres.T - np.square(self.centres).sum(axis=1) / 2)

    def tempering(self, prior: np.ndarray, accuracy: float) -> float:
        """What to multiply log likelihoods by, so that they promise a little less than this accuracy at home.

        A subtype with a neighbour at distance d, on each side, loses a share 2 Phi(-d / 2) of its patients.
        """
        gaps = np.square(self.centres[:, None] - self.centres).sum(axis=2) + np.diag(
            np.full(len(prior), np.inf)
        )
        error = (1 - _KEPT_ACCURACY * accuracy) / min(len(prior) - 1, 2)
        promised = (2 * NormalDist().inv_cdf(min(error, 0.45))) ** 2
        return float(min(1, promised / max(prior @ gaps.min(axis=1), 1e-9)))


def whitened(weights: np.ndarray, covariance: np.ndarray) -> np.ndarray:
    """Weights of independent scores of unit variance, from weights whose scores have this covariance."""
    sizes, axes = np.linalg.eigh(covariance)
    kept = sizes > 1e-4 * sizes.max(initial=0)
    return np.asarray((axes[:, kept] / np.sqrt(sizes[kept])).T @ weights)


def cautious_rule(model: Gaussian, unknown: np.ndarray, bias: np.ndarray) -> Rule:
    """The rule for features whose biases have these variances, in standard units."""
    contrasts = model.means[1:] - model.means[0]
    weights = model.ignoring(unknown).solve(contrasts, bias + _ADDED_NOISE * len(bias))
    weights = whitened(weights, _SCATTER * model.covariance_of(weights) + (weights * bias) @ weights.T)
    return Rule(weights, _GAIN * model.means @ weights.T)


def shared_offset(rule: Rule, scores: np.ndarray, prior: np.ndarray, freedom: float) -> np.ndarray:
    """What the platform adds to everyone's scores, estimated along with the cohort's own mix of subtypes.

    A mixture with the rule's centres, moved by one offset, is fitted by EM. Beforehand the offset is taken
    to have `freedom` times the covariance of the scores, so a cohort of one subtype is read as just that.
    """
    centres, n_scores = rule.centres, rule.centres.shape[1]
    total = np.eye(n_scores) + (centres.T * prior) @ centres
    pull, worth = np.linalg.inv(freedom * total), min(1, _MAX_EFFECTIVE / len(scores))
    n = worth * len(scores)
    mixes = np.vstack([prior, 0.85 * np.eye(len(prior))[np.argsort(-prior)[:_MAX_STARTS]] + 0.15 * prior])
    offsets = scores.mean(axis=0) - mixes @ centres
    gain = np.linalg.inv(n * np.eye(n_scores) + pull) * n
    for _ in range(_N_STEPS):
        moved = scores - offsets[:, None]
        joint = rule.log_likelihoods(moved) - np.square(moved).sum(axis=2, keepdims=True) / 2
        joint += np.log(mixes)[:, None]
        chances = log_softmax(joint)
        found = np.exp(chances).mean(axis=1)
        mixes = (n * found + _PRIOR_PATIENTS * prior) / (n + _PRIOR_PATIENTS)
        offsets = (scores.mean(axis=0) - found @ centres) @ gain.T
    fits = worth * (joint - chances)[:, :, 0].sum(axis=1) + _PRIOR_PATIENTS * np.log(mixes) @ prior
    fits -= np.einsum("si,ij,sj->s", offsets, pull, offsets) / 2
    return np.asarray(np.exp(log_softmax(fits)) @ offsets)


class Mix(NamedTuple):
    """The variance between subtypes, along the main lines that join them, where that within one is 1."""

    expected: float
    found: float
    beyond_noise: float
    """What is found if only the features' own noise counts as variance within a subtype."""


def mix_of(model: Gaussian, z: np.ndarray, prior: np.ndarray) -> Mix:
    """How far a cohort varies as a mix of the subtypes does.

    Z-scoring stretches a cohort of one subtype, and another platform blurs a mix. Both do the same along the
    model's factors, so the variance within a subtype is taken from those.
    """

    def spread(weights: np.ndarray) -> np.ndarray:
        usual = np.diag(model.covariance_of(weights)).clip(min=1e-12)
        return np.asarray((z @ weights.T).var(axis=0, ddof=1) / usual)

    z, ridge = np.nan_to_num(z), _MIX_RIDGE * z.shape[1]
    contrasts = model.means[1:] - model.means[0]
    weights = model.solve(contrasts, ridge)
    weights = whitened(weights, model.covariance_of(weights))
    if not len(weights):
        return Mix(0.0, 0.0, 0.0)
    centres = (model.means - prior @ model.means) @ weights.T
    between, lines = np.linalg.eigh((centres.T * prior) @ centres)
    main = between >= between.max() / 2
    # The factors, or without any the first features, less their part along the lines between subtypes.
    factors = model.loadings[model.loadings.any(axis=1)]
    others = model.solve(factors if len(factors) else np.eye(min(20, z.shape[1]), z.shape[1]), ridge)
    others -= others @ contrasts.T @ np.linalg.pinv(weights @ contrasts.T, 1e-4) @ weights
    within = max(float(np.median(spread(others))), 1e-9)
    weights = lines.T[main] @ weights
    total, noise = float(spread(weights).mean()), float((np.square(weights) @ model.noise).mean())
    return Mix(float(between[main].mean()), total / within - 1, total / noise - 1)
