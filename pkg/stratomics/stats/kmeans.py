"""k-means for many small problems at once.

A fit needs thousands of small runs, so each call takes many, along any leading axes.
scikit-learn takes longer to import, and scipy to check its arguments, than the arithmetic does.
"""

from math import prod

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
    """The position of each point's nearest centre. The axes are as in `lloyd`."""
    return _iterate(points, centres, 0)[2].astype(int)


def centres_of(points: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """The mean of each group, numbered from 0."""
    members = (labels == np.arange(labels.max() + 1)[:, None]).astype(points.dtype)
    return np.asarray(members @ points / members.sum(axis=1, keepdims=True).clip(min=1))


def lloyd(
    points: np.ndarray, centres: np.ndarray, n_iterations: int = _ITERATIONS
) -> tuple[np.ndarray, np.ndarray]:
    """The centres after Lloyd's iterations, and their loss. An empty group's centre stays put.

    Any leading axes of `points` are problems. `centres` has the same, and any further ones are starts.
    """
    return _iterate(points, centres, n_iterations)[:2]


def _iterate(
    points: np.ndarray, centres: np.ndarray, n_iterations: int
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    from ..kernels.buffers import aligned_zeros, padded
    from ..kernels.lloyd import Scratch, iterate

    *leading, n_centres, n_axes = centres.shape
    n_points, n_problems = points.shape[-2], prod(points.shape[:-2])
    runs, width = (n_problems, prod(leading) // n_problems), padded(n_points)
    moved = np.array(centres, np.float32, order="C").reshape(*runs, n_centres, n_axes)
    labels, losses = np.zeros((*runs, n_points), np.int32), np.zeros(runs)
    room = Scratch(
        columns=aligned_zeros(n_axes * width, np.float32).reshape(n_axes, width),
        apart=aligned_zeros(2 * width, np.float32).reshape(2, width),
        before=np.zeros(n_points, np.int32),
        sums=np.zeros((n_centres, n_axes)),
        sizes=np.zeros(n_centres, np.int64),
    )
    rows = np.require(points, np.float32, ["C", "W"]).reshape(n_problems, n_points, n_axes)
    iterate(rows, moved, n_iterations, labels, losses, room)
    return moved.reshape(centres.shape), losses.reshape(leading), labels.reshape(*leading, n_points)


def best_of(points: np.ndarray, starts: np.ndarray, n_iterations: int) -> np.ndarray:
    """For each problem, the centres that end with the least loss; the arguments are as in `seed_centres`."""
    centres, loss = lloyd(points, starts, n_iterations)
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
