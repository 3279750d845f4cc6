"""Simulated cohorts for the fusion model, with the truth beside the data."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import pandas as pd
from anndata import AnnData
from mudata import MuData

from .._base import checks
from .._core.container import make_cohort
from .._core.store import as_labels

_VIEWS = ("cn", "expression")
_NOISE = np.array([0.1, 0.8, 0.1])
_PROFILES = np.array([[0.6, 0.35, 0.05], [0.05, 0.9, 0.05], [0.05, 0.35, 0.6]])
_N_CLUSTERS = 5
_MAX_CELLS = 10**9


class _Scenario(NamedTuple):
    n_patients: int
    n_features: int
    discordant_share: float = 0.0


_SCENARIOS = {
    "paper": _Scenario(156, 400, 50 / 156),
    "weak": _Scenario(156, 400, 50 / 156),
    "concordant": _Scenario(150, 400),
    "hidden": _Scenario(140, 400, 15 / 140),
    "blatant": _Scenario(60, 150),
    "null": _Scenario(300, 300),
    "null_correlated": _Scenario(300, 300),
}


def simulate_fusion(
    scenario: str = "paper",
    *,
    n_patients: int | None = None,
    n_features: int | None = None,
    n_views: int = 2,
    rng: checks.Seed = 0,
) -> MuData:
    """Simulate calls (-1, 0, 1) in several views. Run `pp.discretize` before fitting.

    Parameters
    ----------
    scenario
        ``"paper"``: 106 patients share one of 5 clusters in every view, and 50 draw one in each view
        independently; half of the features carry the clusters.
        ``"weak"``: the same with clusters that differ little.
        ``"concordant"``: 150 patients, all of whom share their cluster.
        ``"hidden"``: 5 shared clusters of 25, and 15 patients who are cluster 1 in the first view and
        cluster 2 in the others.
        ``"blatant"``: 60 patients in 2 clusters that differ in every feature of the first view; the other
        views are noise.
        ``"null"``, ``"null_correlated"``: 300 patients without clusters, with independent features or with
        blocks of 20 that correlate at 0.92.
    n_patients, n_features
        Other sizes than the scenario's own; `n_features` is for each view.
    n_views
        The views are "cn", "expression", "view3" and so on.
    rng
        A seed or a generator.

    Returns
    -------
    A cohort with the truth in ``obs["true_<view>"]`` (the cluster), ``obs["true_shared"]`` (whether one
    cluster was drawn for all views) and each view's ``var["true_signal"]``.

    Examples
    --------
    >>> import stratomics as stx
    >>> stx.datasets.simulate_fusion("paper").shape
    (156, 800)
    """
    defaults = _SCENARIOS[checks.choice("scenario", scenario, _SCENARIOS)]
    n_views = checks.count("n_views", n_views, high=32)
    n = checks.count("n_patients", defaults.n_patients if n_patients is None else n_patients, high=10**6)
    width = defaults.n_features if n_features is None else n_features
    width = checks.count("n_features", width, high=_MAX_CELLS // (n * n_views))
    generator = np.random.default_rng(checks.seed(rng))

    clusters, shared = _draw_clusters(scenario, n, n_views, generator)
    patients = pd.Index([f"P{number:0{len(str(n))}}" for number in range(1, n + 1)])
    views, truth = {}, {"true_shared": shared}
    for position, labels in enumerate(clusters):
        name = _VIEWS[position] if position < len(_VIEWS) else f"view{position + 1}"
        draw_rows, signal = _view_model(scenario, position, width, generator)
        calls = np.empty((n, width), dtype=np.float32)
        for start in range(0, n, 1024):
            calls[start : start + 1024] = draw_rows(labels[start : start + 1024])
        features = pd.DataFrame({"true_signal": signal}, index=[f"{name}_{j + 1}" for j in range(width)])
        views[name] = AnnData(calls, obs=pd.DataFrame(index=patients), var=features, uns={"kind": "calls"})
        truth[f"true_{name}"] = as_labels(labels)
    return make_cohort(views, pd.DataFrame(truth, index=patients))


def _draw_clusters(
    scenario: str, n: int, n_views: int, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """Each view's clusters, and who shares one across the views."""
    clusters = np.zeros((n_views, n), dtype=int)
    if scenario.startswith("null") or scenario == "blatant":
        clusters[0] = np.arange(n) % 2 if scenario == "blatant" else 0
        return clusters, np.zeros(n, dtype=bool)
    shared = np.arange(n) < round(n * (1 - _SCENARIOS[scenario].discordant_share))
    clusters[:] = np.arange(n) % _N_CLUSTERS
    if scenario == "hidden":
        clusters[:, ~shared] = np.minimum(np.arange(n_views), 1)[:, None]
    else:
        clusters[:, ~shared] = rng.integers(_N_CLUSTERS, size=(n_views, int((~shared).sum())))
    return clusters, shared


def _view_model(
    scenario: str, position: int, width: int, rng: np.random.Generator
) -> tuple[Callable[[np.ndarray], np.ndarray], np.ndarray]:
    """A function from patients' clusters to their calls, and which features depend on the cluster."""
    signal = np.zeros(width, dtype=bool)
    if scenario.startswith("null"):
        correlation = 0.92 if scenario == "null_correlated" else 0.0
        return lambda labels: _gaussian_calls(len(labels), width, correlation, rng), signal

    if scenario == "blatant":
        probabilities = np.full((2, width, 3), 1 / 3)
        if position == 0:
            signal[:] = True
            first = rng.integers(3, size=width)
            typical = np.stack([first, (first + rng.integers(1, 3, size=width)) % 3])
            probabilities = 0.95 * np.eye(3)[typical] + 0.05 * probabilities
    else:
        signal[: (width + 1) // 2] = True
        shape = (_N_CLUSTERS, int(signal.sum()))
        probabilities = np.tile(_NOISE, (_N_CLUSTERS, width, 1))
        if scenario == "weak":
            probabilities[:, signal] = rng.dirichlet(12 * _NOISE, size=shape)
        else:
            chosen = rng.integers(3, size=shape)
            while (alike := (chosen == chosen[0]).all(axis=0)).any():
                chosen[:, alike] = rng.integers(3, size=(_N_CLUSTERS, int(alike.sum())))
            probabilities[:, signal] = _PROFILES[chosen]
    limits = probabilities.cumsum(axis=2)[:, :, :2]
    return lambda labels: (rng.random((len(labels), width, 1)) > limits[labels]).sum(axis=2) - 1, signal


def _gaussian_calls(n: int, width: int, correlation: float, rng: np.random.Generator) -> np.ndarray:
    blocks = rng.standard_normal((n, width // 20 + 1))[:, np.arange(width) // 20]
    values = np.sqrt(correlation) * blocks + np.sqrt(1 - correlation) * rng.standard_normal((n, width))
    limit = 1.0364  # The normal distribution's 85% point.
    return np.sign(values) * (np.abs(values) > limit)
