"""From the chains' labels to subtypes.

Subtypes are the groups that the views' mean similarity separates best. On real cohorts single chains find
finer clusters than that, and different ones; what they share is the broad structure.
"""

from typing import NamedTuple

import numpy as np
from scipy import sparse
from scipy.special import pdtrc

from .agreement import adjusted_rand, number_by_size
from .hierarchy import Spectrum, nested_levels
from .similarity import least_loss, similarity_factor, similarity_to_groups

MAX_SUBTYPES = 15
"""The most that are considered unless more are asked for, or the chains hold many more clusters."""
_RARE = 5
_CHANCE_AGREEMENT = 0.25


class Draws(NamedTuple):
    """Labels of the patients who define the subtypes."""

    labels: np.ndarray
    """Draws by views by patients."""
    p_fused: np.ndarray
    pair: tuple[int, int]
    """The two main views."""

    def among(self, patients: np.ndarray) -> "Draws":
        return Draws(self.labels[:, :, patients], self.p_fused[patients], self.pair)


class Consensus(NamedTuple):
    """The subtypes that one set of draws gives, before any are checked."""

    groups: np.ndarray
    spectrum: Spectrum


class Subtypes(NamedTuple):
    groups: np.ndarray
    agreement: float
    """The adjusted Rand index between the subtypes of the two halves of the chains."""
    whole: Consensus
    halves: tuple[Consensus, Consensus]


def max_groups(labels: np.ndarray) -> int:
    """How many groups a summary of these draws could need."""
    last = labels[-1].ravel()
    return max(MAX_SUBTYPES, int((np.bincount(last) >= _RARE).sum()) + 3)


def _mean_factor(labels: np.ndarray) -> sparse.csr_array:
    return similarity_factor(labels.reshape(-1, labels.shape[2]))


def _consensus(draws: Draws, n_subtypes: int | None) -> Consensus:
    most = max(max_groups(draws.labels), n_subtypes or 0)
    spectrum = Spectrum.of(_mean_factor(draws.labels), most + 1)
    gaps = spectrum.gaps()[:most]
    n_groups = 1 if len(gaps) == 1 else int(gaps[1:].argmax()) + 2
    if n_subtypes is None:
        return Consensus(_with_discordant(draws, spectrum.cut(n_groups)), spectrum)
    found = _with_discordant(draws, spectrum.cut(n_groups))
    if found.max() + 1 != n_subtypes:
        found = spectrum.cut(n_subtypes)
    return Consensus(found, spectrum)


def _with_discordant(draws: Draws, groups: np.ndarray) -> np.ndarray:
    """Add a subtype for each pair of subtypes, one in each main view, that far too many patients show.

    Such patients lie midway between the two in the mean similarity, which therefore hides them.
    """
    n_groups, unfused = groups.max() + 1, draws.p_fused < 0.5
    if n_groups == 1 or draws.pair[0] == draws.pair[1]:
        return groups
    # Only the fused vote, where there are any, so that a discordant group cannot outvote a subtype's core.
    votes = np.eye(n_groups, dtype=np.float32)[groups] * (draws.p_fused + 0.01).astype(np.float32)[:, None]
    looks_like, clearly = [], unfused.copy()
    for view in draws.pair:
        factor = similarity_factor(draws.labels[:, view])
        affinity = factor @ (factor.T @ votes)
        looks_like.append(affinity.argmax(axis=1))
        clearly &= affinity.max(axis=1) > 0.8 * affinity.sum(axis=1)

    shares = [np.bincount(looks, minlength=n_groups) / len(groups) for looks in looks_like]
    expected = unfused.sum() * np.outer(*shares).ravel()
    pairs = np.where(clearly & (looks_like[0] != looks_like[1]), looks_like[0] * n_groups + looks_like[1], -1)
    counts = np.bincount(pairs[pairs >= 0], minlength=n_groups**2)
    surprising = (counts >= np.maximum(_RARE, 2 * expected)) & (
        pdtrc(counts - 1, expected) < 0.01 / n_groups**2
    )
    promoted = np.where((pairs >= 0) & surprising[pairs], n_groups + pairs, groups)
    numbered: np.ndarray = np.unique(promoted, return_inverse=True)[1]
    return numbered


def _is_found(members: np.ndarray, groups: np.ndarray) -> bool:
    """Whether a partition has a group that is nearly this set of patients (Jaccard index over 0.75)."""
    shared = np.bincount(groups[members], minlength=groups.max() + 1)
    return bool((shared / (np.bincount(groups) + members.sum() - shared)).max() > 0.75)


def _without_small(factor: sparse.csr_array, groups: np.ndarray, witnesses: list[np.ndarray]) -> np.ndarray:
    """Hand the patients of each small group to their nearest group, unless every witness finds it too."""
    sizes = np.bincount(groups)
    kept = sizes >= np.clip(0.04 * len(groups), _RARE, 30)
    for group in np.flatnonzero(~kept & (sizes >= _RARE)):
        kept[group] = all(_is_found(groups == group, witness) for witness in witnesses)
    if not kept.any():
        return np.zeros_like(groups)
    nearest = np.where(kept, similarity_to_groups(factor, groups) / sizes, -1).argmax(axis=1)
    return np.where(kept[groups], groups, nearest)


def find_subtypes(draws: Draws, n_subtypes: int | None = None) -> Subtypes:
    """The first half of the draws must come from other chains than the second, if there are several."""
    middle = len(draws.labels) // 2
    parts = (draws.labels, draws.labels[: max(middle, 1)], draws.labels[middle:])
    whole, first, second = (_consensus(draws._replace(labels=labels), n_subtypes) for labels in parts)
    groups = [whole.groups, first.groups, second.groups]
    if n_subtypes is None:
        factor = _mean_factor(draws.labels)
        groups = [_without_small(factor, found, [first.groups, second.groups]) for found in groups]
    agreement = adjusted_rand(groups[1], groups[2])
    if n_subtypes is None and (agreement < _CHANCE_AGREEMENT or whole.spectrum.values[1:2].sum() < 0.15):
        groups[0] = np.zeros_like(groups[0])
        if whole.spectrum.values[1:2].sum() < 0.15:
            agreement = 1.0
    return Subtypes(number_by_size(groups[0]), agreement, whole, (first, second))


class Levels(NamedTuple):
    """At position k - 1, the partition into k groups, its stability and its support."""

    partitions: list[np.ndarray]
    stability: np.ndarray
    support: np.ndarray


def levels_around(subtypes: Subtypes) -> Levels:
    """The hierarchy that has the subtypes as one of its levels."""
    n_levels = max(len(subtypes.whole.spectrum.values) - 1, subtypes.groups.max() + 1)
    partitions = nested_levels(subtypes.whole.spectrum.positions(), subtypes.groups, n_levels)
    first, second = (
        nested_levels(half.spectrum.positions(), half.groups, n_levels) for half in subtypes.halves
    )
    stability = [
        adjusted_rand(first[min(level, len(first) - 1)], second[min(level, len(second) - 1)])
        for level in range(len(partitions))
    ]
    support = np.pad(subtypes.whole.spectrum.gaps(), (0, len(partitions)))[: len(partitions)]
    return Levels([number_by_size(groups) for groups in partitions], np.array(stability), support)


def point_estimate(partitions: np.ndarray) -> np.ndarray:
    """One partition that sums up many (draws by patients), as fine as the posterior supports."""
    factor, most = similarity_factor(partitions), max_groups(partitions)
    spectrum = Spectrum.of(factor, most + 1)
    levels = nested_levels(spectrum.positions(), spectrum.cut(int(spectrum.gaps()[:most].argmax()) + 1), most)
    return number_by_size(least_loss(factor, levels))
