"""Cross-fitting: every patient is labelled by a rule that was learned without their outcome."""

from typing import NamedTuple

import numpy as np
from scipy.special import log_softmax

from ...stats.subsets import scatter
from .outcomes import Outcome
from .rule import Learner, Rules, applied

_CELLS_PER_BATCH = 100_000
_RESAMPLES, _VOTERS = 20, 500
_SHARPNESS = np.geomspace(0.25, 256, 21, dtype=np.float32)


class Calibration(NamedTuple):
    statistic: float
    p_value: float
    inflation: float
    """The statistic's mean square over shuffled outcomes; at least 1, as for labels fixed beforehand."""


def rule_from(
    points: np.ndarray, outcome: Outcome, taught: np.ndarray, n_subtypes: int, rng: np.random.Generator
) -> Rules:
    """The rule of a mask of patients, scaled so that its values are the logits of the subtypes.

    The scale is the one that best predicts the labels given by rules from resampled patients.
    """
    weights = np.zeros((1 + _RESAMPLES, len(points)), dtype=np.float32)
    weights[0, taught] = 1
    weights[1:, taught] = rng.poisson(1, (_RESAMPLES, taught.sum()))
    rules = Learner(points, taught).learn(outcome.scores(weights), n_subtypes)
    values = applied(rules.subtypes, points[taught][scatter(taught.sum(), _VOTERS)])
    votes = (values[1:].argmax(axis=1)[:, None] == np.arange(n_subtypes)[:, None]).mean(axis=0)
    # The floor keeps a vote for a subtype that this rule lacks from deciding the scale.
    fits = (log_softmax(_SHARPNESS[:, None, None] * values[0], axis=1).clip(min=-20) * votes).sum(axis=(1, 2))
    return Rules(rules.subtypes[:1] * _SHARPNESS[fits.argmax()], rules.scores[:1])


def calibrate(
    points: np.ndarray,
    outcome: Outcome,
    folds: np.ndarray,
    labels: np.ndarray,
    n_subtypes: int,
    n_permutations: int,
    rng: np.random.Generator,
) -> Calibration:
    """Test cross-fitted labels against the outcome, by cross-fitting again on shuffled outcomes."""
    n = len(points)
    scores = outcome.scores(np.ones((1, n), dtype=np.float32))[0]
    seen = _trend(labels[None], scores[None], n_subtypes)[0]
    learners = [Learner(points, folds != fold) for fold in range(folds.max() + 1)]
    batch, shuffled = max(1, _CELLS_PER_BATCH // n), []
    for done in range(0, n_permutations, batch):
        # In shuffle b, patient i has the outcome of patient donors[b, i].
        donors = rng.permuted(np.tile(np.arange(n), (min(batch, n_permutations - done), 1)), axis=1)
        again = _cross_fitted(learners, outcome, folds, donors, n_subtypes)
        shuffled.append(_trend(again, scores[:, donors].swapaxes(0, 1), n_subtypes))
    null = np.concatenate(shuffled)
    p_value = (1 + (null >= seen - 1e-6).sum()) / (1 + n_permutations)
    return Calibration(float(seen), float(p_value), max(1.0, float(np.square(null).mean())))


def _cross_fitted(
    learners: list[Learner], outcome: Outcome, folds: np.ndarray, donors: np.ndarray, n_subtypes: int
) -> np.ndarray:
    labels, fold_of_donor = np.empty_like(donors), np.empty_like(donors)
    np.put_along_axis(fold_of_donor, donors, folds[None], axis=1)
    for fold, learner in enumerate(learners):
        held = folds == fold
        scores = outcome.scores((fold_of_donor != fold).astype(np.float32))
        rules = learner.learn(np.take_along_axis(scores, donors[:, None], axis=2), n_subtypes)
        labels[:, held] = applied(rules.subtypes, learner.points[held]).argmax(axis=1)
    return labels


def _trend(labels: np.ndarray, scores: np.ndarray, n_subtypes: int) -> np.ndarray:
    """For each row, the covariance of the scores with the subtype's number, or with their own subtypes.

    It is in standard deviations of shuffling fixed labels, and positive where the labels are right.
    """
    is_ordered = scores.shape[1] == 1
    coded = (labels[:, None] if is_ordered else labels[:, None] == np.arange(n_subtypes)[:, None]).astype(
        float
    )
    coded -= coded.mean(axis=-1, keepdims=True)
    variance = ((coded @ coded.swapaxes(1, 2)) * (scores @ scores.swapaxes(1, 2))).sum(axis=(1, 2))
    return np.asarray(
        (coded * scores).sum(axis=(1, 2)) / np.sqrt(variance.clip(min=1e-12) / (labels.shape[1] - 1))
    )
