"""Where chains start: k-means on the leading principal components of the patients' level indicators.

From random labels, a Gibbs sampler on hundreds of variables soon has two real subgroups in one class, and
never parts them.
"""

import numpy as np
from threadpoolctl import threadpool_limits

from ..jit import entry, kernel
from .labels import count_levels

_N_COMPONENTS = 32
_CELLS = 1 << 22
_N_RESTARTS, _N_CANDIDATES, _N_ROUNDS = 4, 4, 8


def indicators(codes: np.ndarray, offsets: np.ndarray, frequencies: np.ndarray) -> np.ndarray:
    """A centred float32 column for each level, zero where the value is missing."""
    variables = np.repeat(np.arange(codes.shape[1]), np.diff(offsets))
    spread = codes[:, variables]
    hits, seen = spread == (np.arange(offsets[-1]) - offsets[variables]).astype(np.int8), spread >= 0
    centred: np.ndarray = (hits - frequencies.astype(np.float32)) * seen
    return centred


def level_counts(codes: np.ndarray, offsets: np.ndarray) -> np.ndarray:
    """The patients at each level."""
    counts = np.zeros((offsets[-1], 1), np.int32)
    count_levels(codes, offsets, np.zeros(len(codes), np.int32), counts)
    return counts[:, 0]


def as_shares(masses: np.ndarray, offsets: np.ndarray) -> np.ndarray:
    """Rows of level masses, divided by their variable's total."""
    totals = np.repeat(np.add.reduceat(masses, offsets[:-1], axis=0), np.diff(offsets), axis=0)
    shares: np.ndarray = masses / np.where(totals > 0, totals, 1)
    return shares


def level_frequencies(codes: np.ndarray, offsets: np.ndarray) -> np.ndarray:
    return as_shares(level_counts(codes, offsets), offsets)


def leading_directions(matrix: np.ndarray, rank: int) -> np.ndarray:
    """The leading right singular vectors as columns, by subspace iteration from a fixed start."""
    size = min(rank + 8, *matrix.shape)
    basis = np.random.default_rng(0).standard_normal((len(matrix), size), dtype=np.float32)
    for _ in range(3):
        basis = np.linalg.qr(matrix @ (matrix.T @ basis))[0]
    return np.linalg.svd(matrix.T @ basis, full_matrices=False)[0][:, :rank]


def principal_coordinates(codes: np.ndarray, offsets: np.ndarray) -> np.ndarray:
    """Components by patients. Learned from a sample of a large cohort, and alike at any thread count."""
    frequencies = level_frequencies(codes, offsets)
    step = max(1, _CELLS // int(offsets[-1]))
    sample = np.random.default_rng(0).permutation(len(codes))[: max(step, 1000)]
    with threadpool_limits(1, "blas"):
        directions = leading_directions(indicators(codes[sample], offsets, frequencies), _N_COMPONENTS)
        blocks = [
            indicators(codes[first : first + step], offsets, frequencies) @ directions
            for first in range(0, len(codes), step)
        ]
    return np.ascontiguousarray(np.concatenate(blocks).T)


@kernel
def measure(points: np.ndarray, centres: np.ndarray, centre: int, out: np.ndarray) -> None:
    """Every point's squared distance from one column of `centres`."""
    for point in range(len(out)):
        out[point] = 0
    for axis in range(len(points)):
        middle = centres[axis, centre]
        for point in range(len(out)):
            gap = points[axis, point] - middle
            out[point] += gap * gap


@entry
def k_means(points: np.ndarray, uniforms: np.ndarray, labels: np.ndarray) -> float:
    """Greedy k-means++ with a row of `uniforms` for each group, then Lloyd's rounds. Returns the squares."""
    n_groups, n_points = len(uniforms), points.shape[1]
    centres, sizes = np.zeros((len(points), n_groups), np.float32), np.empty(n_groups, np.float32)
    nearest, distances = np.empty(n_points, np.float32), np.empty(n_points, np.float32)
    for point in range(n_points):
        nearest[point] = 1e20
    squares = 1e20 * n_points
    for group in range(n_groups):
        least, chosen = np.inf, 0
        for uniform in uniforms[group]:
            candidate, left = 0, uniform * squares - nearest[0]
            while left > 0 and candidate < n_points - 1:
                candidate += 1
                left -= nearest[candidate]
            measure(points, points, candidate, distances)
            remaining = 0.0
            for point in range(n_points):
                remaining += min(nearest[point], distances[point])
            if remaining < least:
                least, chosen = remaining, candidate
        measure(points, points, chosen, distances)
        squares = least
        for point in range(n_points):
            nearest[point] = min(nearest[point], distances[point])
        for axis in range(len(points)):
            centres[axis, group] = points[axis, chosen]

    for _ in range(_N_ROUNDS):
        for group in range(n_groups):
            measure(points, centres, group, distances)
            sizes[group] = 0
            for point in range(n_points):
                closer = (group == 0) | (distances[point] < nearest[point])
                labels[point] = group if closer else labels[point]
                nearest[point] = distances[point] if closer else nearest[point]
        squares = 0.0
        for point in range(n_points):
            sizes[labels[point]] += 1
            squares += nearest[point]
        for axis in range(len(points)):
            for group in range(n_groups):
                centres[axis, group] = 0
            for point in range(n_points):
                centres[axis, labels[point]] += points[axis, point] / sizes[labels[point]]
    return squares


def first_labels(coordinates: np.ndarray, n_groups: int, rng: np.random.Generator) -> np.ndarray:
    """The best of a few runs of k-means, on as many components as there are groups."""
    labels = np.zeros((_N_RESTARTS, coordinates.shape[1]), np.int32)
    squares = [k_means(coordinates[:n_groups], rng.random((n_groups, _N_CANDIDATES)), run) for run in labels]
    best: np.ndarray = labels[np.argmin(squares)].copy()
    return best


def extreme_profiles(profiles: np.ndarray, sizes: np.ndarray, n_topics: int) -> tuple[np.ndarray, np.ndarray]:
    """As first topics, the subgroups' profiles that lie farthest apart; and each subgroup's mix of them."""
    gaps = np.stack([((profiles - profile[:, None]) ** 2).sum(axis=0) for profile in profiles.T])
    chosen = [int(np.argmax(sizes * (gaps @ sizes)))]
    while len(chosen) < n_topics:
        chosen.append(int(np.argmax(sizes * gaps[chosen].min(axis=0))))
    nearest = np.eye(n_topics)[gaps[chosen].argmin(axis=0)]
    return profiles[:, chosen], 0.8 * nearest + 0.2 / n_topics


def merged_groups(profiles: np.ndarray, weights: np.ndarray, n_groups: int) -> np.ndarray:
    """Which of `n_groups` each group joins, when the pair that loses the least likelihood is always merged.

    Under a profile p, its own patients' expected log likelihood is their weight times sum(p log p).
    """
    weights = weights.astype(np.float32)
    masses = np.ascontiguousarray(profiles.T) * weights[:, None]

    def log_likelihood(mass: np.ndarray, weight: np.ndarray) -> np.ndarray:
        return np.asarray((mass * np.log(mass / weight[:, None])).sum(axis=1, dtype=float))

    def losses_of(group: int) -> np.ndarray:
        together = log_likelihood(masses + masses[group], weights + weights[group])
        is_partner = (heads == np.arange(len(heads))) & (heads != group)
        return np.where(is_partner, own + own[group] - together, np.inf)

    heads, own = np.arange(len(weights)), log_likelihood(masses, weights)
    losses = np.array([losses_of(group) for group in range(len(heads))])
    for _ in range(len(weights) - n_groups):
        kept, gone = divmod(int(losses.argmin()), len(losses))
        own[kept] += own[gone] - losses[kept, gone]
        masses[kept] += masses[gone]
        weights[kept] += weights[gone]
        heads[heads == gone] = kept
        losses[gone] = losses[:, gone] = np.inf
        losses[kept] = losses[:, kept] = losses_of(kept)
    return np.unique(heads, return_inverse=True)[1].astype(np.int32)
