"""Where chains start: k-means on the leading principal components of the patients' level indicators.

From random labels, a Gibbs sampler on hundreds of variables soon puts two true subgroups in one class, and
never separates them.
"""

import numpy as np

from ...kernels.mixed.labels import count_levels
from ...stats.eigen import leading_eigenvectors
from ...stats.kmeans import kmeans
from ...stats.subsets import scatter

_CELLS = 1 << 22
_N_STARTS = 2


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


def principal_coordinates(codes: np.ndarray, offsets: np.ndarray, n_components: int = 32) -> np.ndarray:
    """Patients by components, which in a large cohort are learned from a sample."""
    frequencies = level_frequencies(codes, offsets)
    step = max(1, _CELLS // int(offsets[-1]))
    sample = indicators(codes[scatter(len(codes), max(step, 1000))], offsets, frequencies)
    directions = leading_eigenvectors(sample.T, n_components)[1].astype(np.float32)
    blocks = (codes[first : first + step] for first in range(0, len(codes), step))
    return np.concatenate([indicators(block, offsets, frequencies) @ directions for block in blocks])


def first_labels(coordinates: np.ndarray, n_groups: int, rng: np.random.Generator) -> np.ndarray:
    """k-means on as many components as there are groups."""
    points = np.ascontiguousarray(coordinates[:, :n_groups])
    return kmeans(points, n_groups, rng, n_starts=_N_STARTS).astype(np.int32)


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
