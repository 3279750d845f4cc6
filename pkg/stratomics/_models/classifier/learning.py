"""From a cohort and its labels to a signature."""

from collections.abc import Collection, Mapping, Sequence
from itertools import pairwise

import numpy as np
import pandas as pd
from mudata import MuData

from ..._base.errors import InputError
from ..._base.version import __version__
from ..._core.kinds import QUANTILE_KINDS, kind_of
from ..._core.signature import FORMAT_NAME, FORMAT_VERSION, UNIT, Signature, View, checked
from ...stats.subsets import scatter
from .calibration import (
    N_FOLDS,
    Fold,
    at_size,
    calibrate,
    fit_weights,
    folds_of,
    log_likelihoods,
    log_softmax,
)
from .gaussian import CORE, Gaussian, learn, squared_distances
from .panel import choose_panel
from .scales import unknown_directions
from .training import Training, training_view

MIN_GROUP = 5
"""No mean in a signature is taken over fewer patients."""

_MAX_PATIENTS, _ENOUGH_A_SUBTYPE = 2000, 100
_MAX_BYTES = 1_800_000
_CURVE = (1, 2, 5, 10, 20, 50, 100, 200)
_RETURNED = 0.98
_MAX_ROUNDS = 60


def learn_signature(
    mdata: MuData,
    labels: pd.Categorical,
    features: Mapping[str, pd.Index],
    *,
    n_features: int | None = None,
    min_group: int = MIN_GROUP,
    adjusted: Collection[str] = (),
) -> Signature:
    """A classifier of `labels` (one for each row of `obs`) on the views in `features`.

    The features named there come first, and others follow while the file has room. The views in `adjusted`
    are taken as `pp.adjust` left them; in the others, a batch is one more way in which patients vary.
    """
    labels = labels.remove_unused_categories()
    sizes = np.bincount(labels.codes[labels.codes >= 0], minlength=len(labels.categories))
    patients = _sample(np.asarray(labels.codes), sizes)
    codes, log_prior = labels.codes[patients].astype(int), np.log(sizes / sizes.sum())
    limits = _feature_limits(mdata, features, len(sizes))
    found = {
        name: training_view(mdata, name, patients, first, limits[name], min_group, name in adjusted)
        for name, first in features.items()
    }
    views = {name: training for name, training in found.items() if training is not None}
    if not views:
        raise InputError("No view has features that differ between enough of the labelled patients.")

    models = {name: learn(t.z, codes[t.rows], len(sizes), min_group) for name, t in views.items()}
    fold_of = folds_of(codes)
    folds = {name: _folds(training, codes, fold_of, len(sizes)) for name, training in views.items()}
    accuracy = {
        sum(len(model.noise) for model in models.values()): _calibrate(views, folds, codes, log_prior)
    }
    if n_features is None:
        models = _toward_own_labels(views, models, codes, log_prior)
    else:
        # Each fold chooses its own panel, or the accuracy would be that of patients who had helped to choose.
        total, prior = sum(min(CORE, len(model.noise)) for model in models.values()), np.exp(log_prior)
        size = min(n_features, total)
        curve = [*(point for point in _CURVE if point < total and point != size), size]
        orders = [
            choose_panel([each[fold].model for each in folds.values()], prior, max(curve))
            for fold in range(N_FOLDS)
        ]
        for point in curve[:-1]:
            accuracy[point] = _panel_accuracy(_on_panels(folds, orders, point), codes, log_prior)
        cores = [model.on(slice(CORE)) for model in models.values()]
        panel = dict(zip(models, _split(choose_panel(cores, prior, size), cores), strict=True))
        panels = _on_panels(folds, orders, size)
        accuracy[size] = _panel_accuracy(panels, codes, log_prior)
        views = {name: training for name, training in views.items() if len(panel[name])}
        for name, training in views.items():
            training.view["features"] = training.view["features"].iloc[panel[name]]
            models[name] = models[name].on(panel[name])
            # A view that some fold did without is judged on the features that it does contribute.
            if not all(fold.z.shape[1] for fold in panels[name]):
                panels[name] = [_on(fold, panel[name]) for fold in folds[name]]
        _calibrate(views, panels, codes, log_prior)

    parts = {
        "format": FORMAT_NAME,
        "format_version": FORMAT_VERSION,
        "made_by": f"stratomics {__version__}",
        "subtypes": {"name": [str(label) for label in labels.categories], "n_patients": sizes},
        "accuracy": {"n_features": sorted(accuracy), "accuracy": [accuracy[n] for n in sorted(accuracy)]},
        "views": {name: _with_model(training.view, models[name]) for name, training in views.items()},
    }
    return checked(parts, "The result")


def _sample(codes: np.ndarray, sizes: np.ndarray) -> np.ndarray:
    """The patients to learn from. More would cost time and change nothing, but in a rare subtype."""
    quotas = np.maximum(_ENOUGH_A_SUBTYPE, np.ceil(sizes * _MAX_PATIENTS / sizes.sum())).astype(int)
    groups = [np.flatnonzero(codes == code)[scatter(size, quotas[code])] for code, size in enumerate(sizes)]
    return np.sort(np.concatenate(groups))


def _feature_limits(mdata: MuData, features: Mapping[str, pd.Index], n_subtypes: int) -> dict[str, int]:
    """How many features of each view fit in the file. Spare room goes to views such as expression."""
    views = {name: mdata.mod[name] for name in features}
    wishes = {
        name: view.n_vars if kind_of(view, name) in QUANTILE_KINDS else CORE for name, view in views.items()
    }
    limits, room = dict[str, int](), float(_MAX_BYTES)
    for name in sorted(views, key=lambda name: min(wishes[name], views[name].n_vars)):
        view = views[name]
        text = np.mean([len(str(feature).encode("unicode_escape")) for feature in view.var_names] or [0])
        cost = text + 3.4 * (n_subtypes + 20) + 25 + 12 * ("gene" in view.var) + 30 * ("start" in view.var)
        limits[name] = max(1, min(wishes[name], int(room / (len(views) - len(limits)) / cost)))
        room -= cost * min(limits[name], view.n_vars)
    return limits


def _as_used(training: Training, model: Gaussian) -> Gaussian:
    """The model as it meets patients who are on the view's own scale."""
    view = training.view
    return model.on(slice(CORE)).ignoring(unknown_directions(view, view["features"].iloc[:CORE]))


def _folds(training: Training, codes: np.ndarray, fold_of: np.ndarray, n_subtypes: int) -> list[Fold]:
    z, folds = training.z[:, :CORE], []
    for fold in range(N_FOLDS):
        held = fold_of[training.rows] == fold
        seen = ~held if (~held).any() else held
        model = learn(z[seen], codes[training.rows[seen]], n_subtypes)
        folds.append(Fold(_as_used(training, model), z[held], training.rows[held]))
    return folds


def _joint(
    evidence: Sequence[np.ndarray], codes: np.ndarray, log_prior: np.ndarray
) -> tuple[np.ndarray, float]:
    """Each view's weight beside the others, which repeat some of what it says, and the accuracy of all."""
    stacked, weights = np.stack(evidence, axis=2), np.ones(len(evidence))
    if len(evidence) > 1:
        weights = fit_weights(stacked, codes, log_prior, weights / np.sqrt(len(evidence)), 4.0)[0]
    return weights, round(float(((log_prior + stacked @ weights).argmax(axis=1) == codes).mean()), 3)


def _calibrate(
    views: Mapping[str, Training], folds: Mapping[str, list[Fold]], codes: np.ndarray, log_prior: np.ndarray
) -> float:
    """Fill in the views' calibration, and return the cross-validated accuracy."""
    results = [calibrate(folds[name], codes, log_prior) for name in views]
    weights, accuracy = _joint([result.evidence for result in results], codes, log_prior)
    for training, result, weight in zip(views.values(), results, weights, strict=True):
        training.view.update(
            {"ridge": result.ridge, "calibration": result.table, "joint_weight": round(float(weight), 3)}
        )
    return accuracy


def _split(chosen: np.ndarray, models: Sequence[Gaussian]) -> list[np.ndarray]:
    starts = np.cumsum([0, *(len(model.noise) for model in models)])
    return [chosen[(chosen >= low) & (chosen < high)] - low for low, high in pairwise(starts)]


def _on(fold: Fold, columns: np.ndarray) -> Fold:
    return Fold(fold.model.on(columns), fold.z[:, columns], fold.rows)


def _on_panels(folds: Mapping[str, list[Fold]], orders: list[np.ndarray], size: int) -> dict[str, list[Fold]]:
    splits = [_split(order[:size], [each[0].model for each in folds.values()]) for order in orders]
    return {
        name: [_on(fold, split[position]) for fold, split in zip(each, splits, strict=True)]
        for position, (name, each) in enumerate(folds.items())
    }


def _panel_accuracy(panels: Mapping[str, list[Fold]], codes: np.ndarray, log_prior: np.ndarray) -> float:
    evidence = np.zeros((len(panels), len(codes), len(log_prior)))
    for position, folds in enumerate(panels.values()):
        for fold in folds:
            evidence[position, fold.rows] = log_likelihoods(squared_distances(fold.model, fold.z))
    weights = fit_weights(evidence.transpose(1, 2, 0), codes, log_prior, np.zeros(len(panels)), 1e-6)[0]
    return round(float(((log_prior + np.tensordot(weights, evidence, 1)).argmax(axis=1) == codes).mean()), 3)


def _toward_own_labels(
    views: Mapping[str, Training], models: Mapping[str, Gaussian], codes: np.ndarray, log_prior: np.ndarray
) -> dict[str, Gaussian]:
    """Count patients who would lose their label more heavily in the means, until nearly all keep it.

    A border between subtypes is seldom just where normal distributions would draw it. No patient comes to
    weigh more than one of a group of `MIN_GROUP`.
    """
    means = {name: model.means.copy() for name, model in models.items()}
    sizes = np.bincount(codes, minlength=len(log_prior))
    room = np.maximum(1 / MIN_GROUP - 1 / sizes[codes], 0)
    best, fewest = dict(means), len(codes) + 1
    for _ in range(_MAX_ROUNDS):
        logits, gains = np.tile(log_prior, (len(codes), 1)), np.zeros(len(codes))
        for name, training in views.items():
            view, z = training.view, training.z[:, :CORE]
            model = _as_used(training, models[name]._replace(means=means[name]))
            distances = squared_distances(model, z, view["ridge"])
            weight = view["joint_weight"] * at_size(view["calibration"], "weight", np.array([z.shape[1]]))
            logits[training.rows] += weight * log_likelihoods(distances)
            gains[training.rows] += weight * distances[np.arange(len(z)), codes[training.rows]]
        logits, rivals = log_softmax(logits), logits.argmax(axis=1)
        lost = (rivals != codes) & (gains > 0)
        if lost.sum() < fewest:
            best, fewest = dict(means), int(lost.sum())
        # Moving a mean a share s of the way to a patient raises their logit by about s times their gain.
        shortfall = logits.max(axis=1) - logits[np.arange(len(codes)), codes]
        steps = lost * np.minimum((0.3 * shortfall + 0.1) / np.maximum(gains, 1e-9), room)
        steps /= np.maximum(1, np.bincount(codes, steps) / 0.1)[codes]
        if lost.mean() <= 1 - _RETURNED or not steps.any():
            break
        room -= steps
        for name, training in views.items():
            moved = np.flatnonzero(steps[training.rows])
            rows, z = training.rows[moved], training.z[moved, :CORE]
            pulls = np.nan_to_num(z - means[name][codes[rows], :CORE]) * steps[rows, None]
            means[name] = means[name].copy()
            means[name][:, :CORE] += np.eye(len(sizes))[codes[rows]].T @ pulls
    return {name: model._replace(means=best[name]) for name, model in models.items()}


def _with_model(view: View, model: Gaussian) -> View:
    loadings = np.rint(model.loadings / UNIT)
    used = loadings.any(axis=1)
    used[0] |= not used.any()
    features = view["features"].assign(noise=model.noise.astype(float).round(2))
    return {**view, "features": features, "means": np.rint(model.means / UNIT), "loadings": loadings[used]}
