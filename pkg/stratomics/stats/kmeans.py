"""k-means for many small problems at once.

A fit needs thousands of small runs, so they advance together as arrays, along any leading axes.
scikit-learn takes longer to import, and scipy to check its arguments, than the arithmetic does.
"""

import numpy as np

from .subsets import scatter

_ITERATIONS = 12
_COMPETING_POINTS = 4000


def kmeans(
    points: np.ndarray, n_groups: int, rng: np.random.Generator | None = None, *, n_starts: int = 8
) -> np.ndarray:
    """Labels from 0, by the best of several starts; fewer than `n_groups` if too few points differ.

    Without `rng`, the starts are the same each time.
    """
    sample = points[scatter(len(points), _COMPETING_POINTS)]
    starts = seed_centres(sample[None], n_groups, n_starts, rng or np.random.default_rng(0))[0]
    centres, loss = lloyd(sample, starts)
    best, _ = lloyd(points, centres[loss.argmin()])
    numbered: np.ndarray = np.unique(nearest(points, best), return_inverse=True)[1]
    return numbered


def distances(points: np.ndarray, centres: np.ndarray) -> np.ndarray:
    """Centres by points: squared distances, less each point's own squared length."""
    found: np.ndarray = (-2 * centres) @ points.swapaxes(-1, -2)
    found += np.square(centres).sum(axis=-1, keepdims=True)
    return found


def nearest(points: np.ndarray, centres: np.ndarray) -> np.ndarray:
    """The position of each point's nearest centre."""
    return np.asarray(distances(points, centres).argmin(axis=-2))


def lloyd(
    points: np.ndarray, centres: np.ndarray, n_iterations: int = _ITERATIONS
) -> tuple[np.ndarray, np.ndarray]:
    """The centres after Lloyd's iterations, and their loss. An empty group's centre stays put."""
    for _ in range(n_iterations):
        apart = distances(points, centres)
        least = apart.min(axis=-2, keepdims=True)
        members = (apart == least).astype(points.dtype)
        sizes, before = members.sum(axis=-1, keepdims=True), centres
        centres = np.where(sizes > 0, members @ points / sizes.clip(min=1), centres)
        if np.array_equal(centres, before):
            break
    return centres, least.sum(axis=(-2, -1))


def seed_centres(points: np.ndarray, n_groups: int, n_starts: int, rng: np.random.Generator) -> np.ndarray:
    """k-means++ (Arthur and Vassilvitskii 2007): problems by starts by centres by coordinates.

    `points` is problems by points by coordinates. It stops early once every point is a centre.
    """
    problems, lengths = np.arange(len(points))[:, None], np.square(points).sum(axis=-1)[:, None]
    chosen = [rng.integers(points.shape[1], size=(len(points), n_starts))]
    least = np.inf
    while len(chosen) < n_groups:
        least = np.minimum(least, distances(points, points[problems, chosen[-1]]) + lengths).clip(min=0)
        if least.max() <= 1e-6 * lengths.max():
            break
        totals = least.cumsum(axis=-1)
        chosen.append((totals < rng.random((len(points), n_starts, 1)) * totals[..., -1:]).sum(axis=-1))
    centres: np.ndarray = points[problems[..., None], np.stack(chosen, axis=-1)]
    return centres
