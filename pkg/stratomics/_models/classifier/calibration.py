"""How much a view's evidence is worth, judged on patients whom the model has not seen."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from .gaussian import Gaussian, squared_distances

N_FOLDS = 5
_RIDGES = (0.0, 0.002, 0.02)
_SIZES = (1, 3, 10, 30, 100, 300, 1000)
_PANELS_PER_FOLD = 4
_LEAST_SCATTER = 0.08
_EXPLAINED, _QUIET = 0.6, 0.1
_MAX_STEPS = 50


class Fold(NamedTuple):
    """A model of the other patients, and the standardised values of those held out."""

    model: Gaussian
    z: np.ndarray
    rows: np.ndarray


class Calibrated(NamedTuple):
    ridge: float
    table: pd.DataFrame
    evidence: np.ndarray
    """Patients by subtypes: held-out log likelihoods, weighted."""


def folds_of(labels: np.ndarray) -> np.ndarray:
    """Each patient's fold, so that every subtype is spread over them all."""
    shuffled = np.random.default_rng(0).permutation(len(labels))
    folds = np.empty(len(labels), dtype=int)
    folds[shuffled[np.argsort(labels[shuffled], kind="stable")]] = np.arange(len(labels)) % N_FOLDS
    return folds


def log_softmax(logits: np.ndarray) -> np.ndarray:
    shifted = logits - logits.max(axis=-1, keepdims=True)
    return np.asarray(shifted - np.log(np.exp(shifted).sum(axis=-1, keepdims=True)))


def log_likelihoods(distances: np.ndarray) -> np.ndarray:
    return np.asarray((distances.min(axis=1, keepdims=True) - distances) / 2)


def strangeness(model: Gaussian, z: np.ndarray, distances: np.ndarray) -> np.ndarray:
    """The log of a patient's distance from the nearest subtype, less what their own extremity explains.

    An extreme tumour of the same kind is far from the centre along the factors. A stranger is far off them.
    """
    missing = np.isnan(z)
    counts = z.shape[1] + 1 - np.count_nonzero(missing, axis=1)
    extremity = np.square(np.where(missing, np.float32(0), z) if missing.any() else z) @ (1 / model.noise)
    return np.asarray(
        np.log((distances.min(axis=1) + 1) / counts) - _EXPLAINED * np.log(extremity / counts + _QUIET)
    )


def at_size(table: pd.DataFrame, column: str, counts: np.ndarray) -> np.ndarray:
    """A column of a calibration table for patients with so many measured features."""
    return np.asarray(np.interp(np.log(np.maximum(counts, 1)), np.log(table["n_features"]), table[column]))


def fit_weights(
    evidence: np.ndarray, labels: np.ndarray, log_prior: np.ndarray, start: np.ndarray, pull: float
) -> tuple[np.ndarray, float]:
    """Weights w >= 0 for which ``softmax(log_prior + evidence @ w)`` predicts the labels best, and its loss.

    `evidence` is patients by subtypes by sources. `pull` draws w to `start`. The labels are given a little
    doubt (Platt 1999), or subtypes that never overlap would drive w to infinity.
    """
    doubt = 0.25 / (len(labels) + 2)
    targets = np.eye(len(log_prior))[labels] * (1 - doubt) + doubt / len(log_prior)

    def loss(weights: np.ndarray) -> float:
        fit = -(targets * log_softmax(log_prior + evidence @ weights)).sum()
        return float(fit + pull * np.square(weights - start).sum() / 2)

    weights, best = start, loss(start)
    for _ in range(_MAX_STEPS):
        chances = np.exp(log_softmax(log_prior + evidence @ weights))
        centred = (evidence - np.einsum("ik,ikv->iv", chances, evidence)[:, None]).reshape(-1, len(start))
        gradient = pull * (weights - start) - targets.ravel() @ centred
        curvature = (centred.T * chances.ravel()) @ centred + (pull + 1e-9) * np.eye(len(start))
        free = (weights > 0) | (gradient < 0)
        step = np.zeros(len(start))
        step[free] = np.linalg.solve(curvature[np.ix_(free, free)], gradient[free])
        trials = (np.maximum(weights - step / 2**halving, 0) for halving in range(20))
        better = next((trial for trial in trials if loss(trial) < best - 1e-3), None)
        if better is None:
            break
        weights, best = better, loss(better)
    return weights, best


def _weight(evidence: np.ndarray, labels: np.ndarray, log_prior: np.ndarray) -> tuple[float, float]:
    weights, loss = fit_weights(evidence[:, :, None], labels, log_prior, np.zeros(1), 1e-6)
    return float(weights[0]), loss


def _held_out(folds: Sequence[Fold], ridge: float) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The rows, squared distances and numbers of features of the held-out patients who have any."""
    rows = np.concatenate([fold.rows for fold in folds])
    distances = np.concatenate([squared_distances(fold.model, fold.z, ridge) for fold in folds])
    counts = np.concatenate([(~np.isnan(fold.z)).sum(axis=1) for fold in folds])
    return rows[counts > 0], distances[counts > 0], counts[counts > 0]


def calibrate(folds: Sequence[Fold], labels: np.ndarray, log_prior: np.ndarray) -> Calibrated:
    """Choose the ridge; then, for the whole view and random panels, the weight and the usual strangeness."""

    def loss_at(ridge: float) -> float:
        rows, distances, _ = _held_out(folds, ridge)
        return _weight(log_likelihoods(distances), labels[rows], log_prior)[1]

    ridge, rng, table = min(_RIDGES, key=loss_at), np.random.default_rng(0), []
    n_features = min(fold.z.shape[1] for fold in folds)
    for size in [*(size for size in _SIZES if 2 * size <= n_features), n_features]:
        panels = list(folds)
        if size < n_features:
            panels = panels * (_PANELS_PER_FOLD if size <= 100 else 1)
            chosen = [rng.choice(fold.z.shape[1], size, replace=False) for fold in panels]
            panels = [Fold(f.model.on(c), f.z[:, c], f.rows) for f, c in zip(panels, chosen, strict=True)]
        rows, distances, counts = _held_out(panels, ridge)
        if not len(rows):
            continue
        far = np.concatenate([_strangeness_of(panel) for panel in panels])
        weight = _weight(log_likelihoods(distances), labels[rows], log_prior)[0]
        accuracy = np.mean((log_prior + weight * log_likelihoods(distances)).argmax(axis=1) == labels[rows])
        table.append((size, weight, accuracy, np.median(far), max(_upper_scatter(far), _LEAST_SCATTER)))
    columns = ["n_features", "weight", "accuracy", "strangeness", "scatter"]
    calibration = pd.DataFrame(table, columns=columns).round(5)
    evidence = np.zeros((len(labels), len(log_prior)))
    evidence[rows] = log_likelihoods(distances) * at_size(calibration, "weight", counts)[:, None]
    return Calibrated(ridge, calibration, evidence)


def _upper_scatter(values: np.ndarray) -> float:
    """The root mean square of the half above the median: only that tail makes a patient atypical."""
    above = np.maximum(values - np.median(values), 0)
    return float(np.sqrt(2 * np.square(above).mean()))


def _strangeness_of(fold: Fold) -> np.ndarray:
    z = fold.z[~np.isnan(fold.z).all(axis=1)]
    return strangeness(fold.model, z, squared_distances(fold.model, z))
