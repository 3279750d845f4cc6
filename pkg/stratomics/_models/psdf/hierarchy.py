"""Nested partitions of a similarity, by way of its leading eigenvectors."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy import sparse
from scipy.special import softmax

from ...stats.eigen import leading_eigenvectors
from ...stats.kmeans import kmeans

_DAMPING = 2.0
"""Added to each patient's total similarity. A group of m isolated patients then has the eigenvalue
m / (m + 2), and no longer 1, so that one outlier does not pass for a subtype."""
_SETTLING_STEPS, _SHARPNESS = 15, 20.0


def as_walk(factor: sparse.csr_array) -> sparse.csr_array:
    """A similarity's factor, scaled to that of its random walk in symmetric form."""
    degrees = factor @ (factor.T @ np.ones(factor.shape[0], dtype=np.float32)) + np.float32(_DAMPING)
    scaled = np.repeat(degrees**-0.5, np.diff(factor.indptr)) * factor.data
    return sparse.csr_array((scaled, factor.indices, factor.indptr), shape=factor.shape)


class Spectrum(NamedTuple):
    """Of a random walk over patients: an eigenvalue is near 1 for each group that the walk rarely leaves."""

    values: np.ndarray
    vectors: np.ndarray

    @classmethod
    def of(cls, walks: Sequence[sparse.csr_array], n_values: int) -> "Spectrum":
        """Of the walk that takes each step in one of `walks`, at random."""
        values, vectors = leading_eigenvectors(sparse.hstack(walks, format="csr"), n_values)
        return cls(values / len(walks), vectors)

    def cut(self, n_groups: int) -> np.ndarray:
        """Spectral clustering (Ng, Jordan and Weiss 2002)."""
        used = self.vectors[:, :n_groups][:, self.values[:n_groups] > 1e-6]
        return kmeans(_on_sphere(used), n_groups)

    def settled(self, groups: np.ndarray) -> np.ndarray:
        """The same groups, with each patient moved to the one that their steps favour most over chance.

        Among few patients, each one's steps to themself weigh much, and k-means draws its borders wherever
        the Monte Carlo error puts them. These mean-field updates of the modularity leave those steps out,
        and change smoothly with the draws. Nobody moves if a group would be lost.
        """
        factor = self.vectors * np.sqrt(self.values)
        degrees = (factor @ factor.sum(axis=0)).clip(min=1e-9)[:, None]
        to_self = np.square(factor).sum(axis=1, keepdims=True) / degrees - degrees / degrees.sum()
        members = np.eye(groups.max() + 1)[groups]
        for _ in range(_SETTLING_STEPS):
            steps = factor @ (factor.T @ members) / degrees - to_self * members
            members = softmax(_SHARPNESS * (steps - degrees.T @ members / degrees.sum()), axis=1)
        moved: np.ndarray = members.argmax(axis=1)
        return moved if len(np.unique(moved)) > groups.max() else groups

    def positions(self) -> np.ndarray:
        """Points that are close for patients whom the posterior treats alike."""
        return _on_sphere(self.vectors * self.values)


def _on_sphere(points: np.ndarray) -> np.ndarray:
    unit: np.ndarray = points / np.linalg.norm(points, axis=1, keepdims=True).clip(min=1e-12)
    return unit


def _merge_costs(points: np.ndarray, groups: np.ndarray) -> np.ndarray:
    """Ward's cost of joining each two groups; infinite on the diagonal."""
    sizes = np.bincount(groups)
    centres = np.eye(len(sizes))[groups].T @ points / sizes[:, None]
    distances = np.square(centres[:, None] - centres).sum(axis=2)
    costs: np.ndarray = distances * np.outer(sizes, sizes) / np.add.outer(sizes, sizes)
    np.fill_diagonal(costs, np.inf)
    return costs


def nested_levels(points: np.ndarray, groups: np.ndarray, max_groups: int) -> list[np.ndarray]:
    """Partitions into 1, 2, ... groups, each inside the one before, with `groups` among them.

    Coarser ones join the two groups that cost least, and finer ones halve the group that gains most. They
    end early if no group can be halved.
    """
    levels = [groups]
    while levels[0].max() > 0:
        costs = _merge_costs(points, levels[0])
        one, two = np.unravel_index(costs.argmin(), costs.shape)
        levels.insert(0, np.unique(np.where(levels[0] == two, one, levels[0]), return_inverse=True)[1])

    def halve(members: np.ndarray) -> tuple[float, np.ndarray]:
        sides = kmeans(points[members], 2)
        gain = _merge_costs(points[members], sides)[0, 1] if sides.any() else 0.0
        return gain, members[sides == 1]

    halvings: dict[int, tuple[float, np.ndarray]] = {}
    while len(levels) < max_groups:
        for group in set(range(len(levels))) - halvings.keys():
            halvings[group] = halve(np.flatnonzero(levels[-1] == group))
        gain, leaving = halvings.pop(max(halvings, key=lambda group: (halvings[group][0], -group)))
        if gain < 1e-9:
            break
        levels.append(levels[-1].copy())
        levels[-1][leaving] = len(levels) - 1
    return levels
