"""Eigenvectors and k-means that give one answer for one input."""

import warnings
from typing import Any

import numpy as np

_KMEANS_STARTS = 8
_KMEANS_POINTS = 4000
"""The starts compete on no more points than this."""


def thin(n_items: int, n_kept: int) -> np.ndarray:
    """At most `n_kept` positions, evenly spread."""
    n_kept = min(n_kept, n_items)
    return np.arange(1, n_kept + 1) * n_items // n_kept - 1


def leading_eigenvectors(matrix: Any, n_vectors: int) -> tuple[np.ndarray, np.ndarray]:
    """The largest eigenvalues of ``matrix @ matrix.T``, falling, and their vectors; dense or sparse.

    Subspace iteration, because Lanczos solvers miss copies of a repeated eigenvalue, and every cleanly
    separated cluster adds one.
    """
    n_rows = matrix.shape[0]
    basis = np.random.default_rng(0).standard_normal((n_rows, min(n_vectors + 8, n_rows)), dtype=np.float32)
    for _ in range(6):
        basis = np.linalg.qr(matrix @ (matrix.T @ basis))[0]
    projected = (matrix.T @ basis).astype(np.float64)
    values, rotation = np.linalg.eigh(projected.T @ projected)
    return values[::-1][:n_vectors].clip(min=0), basis @ rotation[:, ::-1][:, :n_vectors]


def kmeans(points: np.ndarray, n_groups: int) -> np.ndarray:
    """Labels from 0; fewer than `n_groups` if the points are too few. scikit-learn is slow to import."""
    from scipy.cluster.vq import kmeans2, vq

    rng = np.random.default_rng(0)
    sample = points[thin(len(points), _KMEANS_POINTS)]
    best, lowest = sample[:1], np.inf
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "One of the clusters is empty")
        for _ in range(_KMEANS_STARTS if n_groups > 1 else 0):
            centres = _spread_centres(sample, n_groups, rng)
            centres = kmeans2(sample, centres, iter=12, minit="matrix", check_finite=False)[0]
            loss = np.square(vq(sample, centres, check_finite=False)[1]).sum()
            if loss < lowest:
                best, lowest = centres, loss
        labels = kmeans2(points, best, iter=12, minit="matrix")[1]
    numbered: np.ndarray = np.unique(labels, return_inverse=True)[1]
    return numbered


def _spread_centres(points: np.ndarray, n_groups: int, rng: np.random.Generator) -> np.ndarray:
    """k-means++, stopping early once every point is a centre, where scipy's divides by zero."""
    centres = [points[rng.integers(len(points))]]
    distances = np.full(len(points), np.inf)
    while len(centres) < n_groups:
        distances = np.minimum(distances, np.square(points - centres[-1]).sum(axis=1))
        if distances.max() < 1e-12:
            break
        centres.append(points[np.searchsorted(distances.cumsum(), rng.random() * distances.sum())])
    return np.array(centres)
