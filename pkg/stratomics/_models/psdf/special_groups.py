"""Corrections to a broad cut: groups that it hides, and groups too small to report."""

from collections.abc import Sequence

import numpy as np
from scipy import sparse
from scipy.special import pdtrc

from .similarity import similarity_to_groups

RARE = 5
"""The fewest patients that can make a subtype."""


def _renumbered(groups: np.ndarray) -> np.ndarray:
    numbered: np.ndarray = np.unique(groups, return_inverse=True)[1]
    return numbered


def with_isolated(views: list[sparse.csr_array], groups: np.ndarray, candidates: np.ndarray) -> np.ndarray:
    """Add each candidate that nearly every draw keeps together, and apart from all others, in these views.

    Modularity would join such a group to another if it is small.
    """
    sizes = np.bincount(candidates)
    candidates = _renumbered(np.where(sizes[candidates] >= RARE, candidates, -1))
    sizes = np.bincount(candidates)
    isolated = sizes >= RARE
    for factor in views:
        sums = similarity_to_groups(factor, candidates)
        within = np.bincount(candidates, sums[np.arange(len(candidates)), candidates])
        isolated &= (within > 0.9 * sizes**2) & (within > 0.95 * sums.sum(axis=0))
    return _renumbered(np.where(isolated[candidates], groups.max() + 1 + candidates, groups))


def _resemblance(
    factors: Sequence[sparse.csr_array], groups: np.ndarray, p_fused: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The group that each patient most resembles by these similarities, and whether clearly so."""
    # Only the fused vote, where there are any, so that a discordant group cannot outvote a subtype's core.
    votes = np.eye(groups.max() + 1, dtype=np.float32)[groups] * (p_fused + 0.01).astype(np.float32)[:, None]
    affinity = np.sum([factor @ (factor.T @ votes) for factor in factors], axis=0)
    return affinity.argmax(axis=1), affinity.max(axis=1) > 0.8 * affinity.sum(axis=1)


def with_ties_broken(
    views: Sequence[Sequence[sparse.csr_array]], groups: np.ndarray, p_fused: np.ndarray
) -> np.ndarray:
    """Where as many views clearly show one group as another, the earliest view decides.

    Monte Carlo error would otherwise, and no number of chains would make two runs agree.
    """
    looks, clear = map(np.array, zip(*(_resemblance(view, groups, p_fused) for view in views), strict=True))
    backing = ((looks[:, None] == looks) & clear).sum(axis=1) * clear
    leading = clear & (backing == backing.max(axis=0))
    earliest = looks[leading.argmax(axis=0), np.arange(len(groups))]
    return _renumbered(np.where((leading & (looks == groups)).any(axis=0), earliest, groups))


def with_discordant(views: list[sparse.csr_array], groups: np.ndarray, p_fused: np.ndarray) -> np.ndarray:
    """Add a group for each pair of groups, one in each of two views, that far too many patients show.

    Such patients lie midway between the two in any average over views, which therefore hides them. Chance
    is what the unfused would give if their views were independent.
    """
    n_groups, unfused = groups.max() + 1, p_fused < 0.5
    (first, clear), (second, also_clear) = (_resemblance([factor], groups, p_fused) for factor in views)

    shares = [np.bincount(looks, minlength=n_groups) / len(groups) for looks in (first, second)]
    expected = unfused.sum() * np.outer(*shares).ravel()
    pairs = np.where(unfused & clear & also_clear & (first != second), first * n_groups + second, -1)
    counts = np.bincount(pairs[pairs >= 0], minlength=n_groups**2)
    surprising = (counts >= np.maximum(RARE, 2 * expected)) & (
        pdtrc(counts - 1, expected) < 0.01 / n_groups**2
    )
    return _renumbered(np.where((pairs >= 0) & surprising[pairs], n_groups + pairs, groups))


def _is_found(members: np.ndarray, groups: np.ndarray) -> bool:
    """Whether a partition has a group that is nearly this set of patients (Jaccard index over 0.75)."""
    shared = np.bincount(groups[members], minlength=groups.max() + 1)
    return bool((shared / (np.bincount(groups) + members.sum() - shared)).max() > 0.75)


def without_small(
    views: list[sparse.csr_array], groups: np.ndarray, witnesses: list[np.ndarray]
) -> np.ndarray:
    """Hand the patients of each small group to their nearest group, unless every witness finds it too."""
    sizes = np.bincount(groups)
    kept = sizes >= np.clip(0.04 * len(groups), RARE, 30)
    for group in np.flatnonzero(~kept & (sizes >= RARE)):
        kept[group] = all(_is_found(groups == group, witness) for witness in witnesses)
    if kept.all() or not kept.any():
        return groups * kept[groups]
    closeness = sum(similarity_to_groups(factor, groups) for factor in views) / sizes
    return _renumbered(np.where(kept[groups], groups, np.where(kept, closeness, -1).argmax(axis=1)))
