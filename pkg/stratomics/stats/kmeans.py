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


def centres_of(points: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """The mean of each group, numbered from 0."""
    members = (labels == np.arange(labels.max() + 1)[:, None]).astype(points.dtype)
    return np.asarray(members @ points / members.sum(axis=1, keepdims=True).clip(min=1))


def lloyd(
    points: np.ndarray, centres: np.ndarray, n_iterations: int = _ITERATIONS
) -> tuple[np.ndarray, np.ndarray]:
    """The centres after Lloyd's iterations, and their loss. An empty group's centre stays put."""
    # With a column of ones, one product adds each centre's length, and another counts each group. The points
    # are laid out both ways because a stacked product with a transposed array is several times as slow.
    rows = np.concatenate([points, np.ones_like(points[..., :1])], axis=-1)
    columns = np.ascontiguousarray(rows.swapaxes(-1, -2))
    for _ in range(n_iterations):
        apart = (
            np.concatenate([-2 * centres, np.square(centres).sum(axis=-1, keepdims=True)], axis=-1) @ columns
        )
        least = apart.min(axis=-2, keepdims=True)
        sums, before = np.equal(apart, least, out=apart) @ rows, centres
        centres = np.where(sums[..., -1:] > 0, sums[..., :-1] / np.maximum(sums[..., -1:], 1), centres)
        if np.array_equal(centres, before):
            break
    return centres, least.sum(axis=(-2, -1))


def best_of(points: np.ndarray, starts: np.ndarray, n_iterations: int) -> np.ndarray:
    """For each problem, the centres that end with the least loss; the arguments are as in `seed_centres`."""
    centres, loss = lloyd(points[:, None], starts, n_iterations)
    return np.asarray(centres[np.arange(len(points)), loss.argmin(axis=1)])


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
