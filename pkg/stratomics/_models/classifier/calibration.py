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
_LEAST_GAIN = 1e-3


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


class _Judged(NamedTuple):
    """Held-out patients' squared distances by fold, their log likelihoods, and the best weight of those."""

    distances: list[np.ndarray]
    evidence: np.ndarray
    weight: float
    loss: float


class _Trial(NamedTuple):
    weights: np.ndarray
    loss: float
    log_chances: np.ndarray


def folds_of(labels: np.ndarray) -> np.ndarray:
    """Each patient's fold, so that every subtype is spread over them all."""
    shuffled = np.random.default_rng(0).permutation(len(labels))
    folds = np.empty(len(labels), dtype=int)
    folds[shuffled[np.argsort(labels[shuffled], kind="stable")]] = np.arange(len(labels)) % N_FOLDS
    return folds


def log_softmax(logits: np.ndarray, axis: int = -1) -> np.ndarray:
    shifted = logits - logits.max(axis=axis, keepdims=True)
    return np.asarray(shifted - np.log(np.exp(shifted).sum(axis=axis, keepdims=True)))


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
    # Patients come last, since sums over a short last axis are slow.
    targets = np.eye(len(log_prior))[:, labels] * (1 - doubt) + doubt / len(log_prior)
    sources = np.ascontiguousarray(evidence.T)

    def tried(weights: np.ndarray) -> _Trial:
        log_chances = log_softmax(log_prior[:, None] + np.einsum("v,vki->ki", weights, sources), axis=0)
        loss = pull * np.square(weights - start).sum() / 2 - np.einsum("ki,ki->", targets, log_chances)
        return _Trial(weights, float(loss), log_chances)

    best = tried(start)
    for _ in range(_MAX_STEPS):
        weights, chances = best.weights, np.exp(best.log_chances)
        centred = (sources - np.einsum("ki,vki->vi", chances, sources)[:, None]).reshape(len(start), -1)
        gradient = pull * (weights - start) - centred @ targets.ravel()
        curvature = (centred * chances.ravel()) @ centred.T + (pull + 1e-9) * np.eye(len(start))
        free = (weights > 0) | (gradient < 0)
        step = np.zeros(len(start))
        step[free] = np.linalg.solve(curvature[np.ix_(free, free)], gradient[free])
        halvings = np.maximum(weights - step / 2.0 ** np.arange(20)[:, None], 0)
        # The loss is convex, so no step gains more than the gradient promises.
        trials = map(tried, halvings[(weights - halvings) @ gradient > _LEAST_GAIN])
        better = next((trial for trial in trials if trial.loss < best.loss - _LEAST_GAIN), None)
        if better is None:
            break
        best = better
    return best.weights, best.loss


def _measured(folds: Sequence[Fold]) -> tuple[list[Fold], np.ndarray, np.ndarray]:
    """The folds without the patients who have no feature, and the others' rows and numbers of features."""
    counts = [fold.z.shape[1] - np.count_nonzero(np.isnan(fold.z), axis=1) for fold in folds]
    kept = [
        fold if n.all() else Fold(fold.model, fold.z[n > 0], fold.rows[n > 0])
        for fold, n in zip(folds, counts, strict=True)
    ]
    return kept, np.concatenate([fold.rows for fold in kept]), np.concatenate([n[n > 0] for n in counts])


def _judged(folds: Sequence[Fold], ridge: float, labels: np.ndarray, log_prior: np.ndarray) -> _Judged:
    distances = [squared_distances(fold.model, fold.z, ridge) for fold in folds]
    evidence = log_likelihoods(np.concatenate(distances))
    weights, loss = fit_weights(evidence[:, :, None], labels, log_prior, np.zeros(1), 1e-6)
    return _Judged(distances, evidence, float(weights[0]), loss)


def calibrate(folds: Sequence[Fold], labels: np.ndarray, log_prior: np.ndarray) -> Calibrated:
    """Choose the ridge; then, for the whole view and random panels, the weight and the usual strangeness."""
    whole, rows, counts = _measured(folds)
    by_ridge = {ridge: _judged(whole, ridge, labels[rows], log_prior) for ridge in _RIDGES}
    ridge, rng, table = min(_RIDGES, key=lambda ridge: by_ridge[ridge].loss), np.random.default_rng(0), []

    def figures(panels: list[Fold], own: np.ndarray, judged: _Judged, plain: list[np.ndarray]) -> list[float]:
        far = np.concatenate([strangeness(p.model, p.z, d) for p, d in zip(panels, plain, strict=True)])
        accuracy = np.mean((log_prior + judged.weight * judged.evidence).argmax(axis=1) == own)
        return [judged.weight, accuracy, np.median(far), max(_upper_scatter(far), _LEAST_SCATTER)]

    n_features = min(fold.z.shape[1] for fold in folds)
    for size in (size for size in _SIZES if 2 * size <= n_features):
        panels = list(folds) * (_PANELS_PER_FOLD if size <= 100 else 1)
        chosen = [rng.choice(fold.z.shape[1], size, replace=False) for fold in panels]
        panels = [Fold(f.model.on(c), f.z.take(c, 1), f.rows) for f, c in zip(panels, chosen, strict=True)]
        panels, held, _ = _measured(panels)
        if len(held):
            judged = _judged(panels, ridge, labels[held], log_prior)
            plain = [squared_distances(p.model, p.z) for p in panels] if ridge else judged.distances
            table.append([size, *figures(panels, labels[held], judged, plain)])
    table.append([n_features, *figures(whole, labels[rows], by_ridge[ridge], by_ridge[0.0].distances)])
    columns = ["n_features", "weight", "accuracy", "strangeness", "scatter"]
    calibration = pd.DataFrame(table, columns=columns).round(5)
    evidence = np.zeros((len(labels), len(log_prior)))
    evidence[rows] = by_ridge[ridge].evidence * at_size(calibration, "weight", counts)[:, None]
    return Calibrated(ridge, calibration, evidence)


def _upper_scatter(values: np.ndarray) -> float:
    """The root mean square of the half above the median: only that tail makes a patient atypical."""
    above = np.maximum(values - np.median(values), 0)
    return float(np.sqrt(2 * np.square(above).mean()))
