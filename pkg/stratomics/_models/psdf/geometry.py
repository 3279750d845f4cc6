"""Eigenvectors and k-means that give one answer for one input."""

from typing import Any

import numpy as np

_KMEANS_STARTS, _KMEANS_ITERATIONS = 8, 12
_KMEANS_POINTS = 4000
"""The starts compete on no more points than this."""


def thin(n_items: int, n_kept: int) -> np.ndarray:
    """At most `n_kept` positions, evenly spread."""
    n_kept = min(n_kept, n_items)
    return np.arange(1, n_kept + 1) * n_items // n_kept - 1


def scatter(n_items: int, n_kept: int) -> np.ndarray:
    """At most `n_kept` rising positions, the same each time. Even steps could follow a plate's layout."""
    return np.sort(np.random.default_rng(0).permutation(n_items)[:n_kept])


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
    """Labels from 0; fewer than `n_groups` if the points are too few.

    A fit needs hundreds of small runs, so all starts advance together as arrays. scikit-learn takes longer
    to import, and scipy to check its arguments, than the arithmetic does.
    """
    sample = points[scatter(len(points), _KMEANS_POINTS)]
    centres, loss = _lloyd(sample, _spread_centres(sample, n_groups))
    best, _ = _lloyd(points, centres[[loss.argmin()]])
    numbered: np.ndarray = np.unique(_distances(points, best)[0].argmin(axis=0), return_inverse=True)[1]
    return numbered


def _distances(points: np.ndarray, centres: np.ndarray) -> np.ndarray:
    """Starts by centres by points: squared distances, less each point's own squared length."""
    distances: np.ndarray = np.square(centres).sum(axis=2, keepdims=True) - 2 * centres @ points.T
    return distances


def _lloyd(points: np.ndarray, centres: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each start's centres after Lloyd's iterations, and its loss. An empty group's centre stays put."""
    for _ in range(_KMEANS_ITERATIONS):
        distances = _distances(points, centres)
        least = distances.min(axis=1, keepdims=True)
        members = (distances == least).astype(points.dtype)
        sizes, before = members.sum(axis=2, keepdims=True), centres
        centres = np.where(sizes > 0, members @ points / sizes.clip(min=1), centres)
        if np.array_equal(centres, before):
            break
    return centres, least.sum(axis=(1, 2))


def _spread_centres(points: np.ndarray, n_groups: int) -> np.ndarray:
    """k-means++ for each start. It stops early once every point is a centre."""
    rng, lengths = np.random.default_rng(0), np.square(points).sum(axis=1)
    chosen = [rng.integers(len(points), size=_KMEANS_STARTS)]
    nearest = np.full((_KMEANS_STARTS, len(points)), np.inf)
    while len(chosen) < n_groups:
        nearest = np.minimum(nearest, _distances(points, points[chosen[-1], None])[:, 0] + lengths).clip(
            min=0
        )
        if nearest.max(axis=1).min() <= 1e-10 * lengths.max():
            break
        totals = nearest.cumsum(axis=1)
        chosen.append((totals < rng.random((_KMEANS_STARTS, 1)) * totals[:, -1:]).sum(axis=1))
    centres: np.ndarray = points[np.stack(chosen, axis=1)]
    return centres
