"""From the chains' labels to subtypes.

On real cohorts single chains find fine clusters, and different ones. Subtypes are the broad structure that
they share: the communities of a random walk that steps between patients who share a cluster in some view,
or who are neighbours in it.
"""

from collections.abc import Callable, Iterable
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from ...kernels.fusion.membership import joint_labels
from ...stats.agreement import adjusted_rand, number_by_size
from .hierarchy import Spectrum, as_walk, nested_levels
from .similarity import between_groups, least_loss, similarity_factor
from .special_groups import RARE, with_discordant, with_isolated, with_ties_broken, without_small

MAX_SUBTYPES = 12
"""The most that are considered, unless more are asked for or the chains hold more clusters."""
NEIGHBOUR_WEIGHT = 2.0
"""How much likelier a step to a neighbour is than a step within a cluster."""
SUBTYPE_PRICE = 0.15
"""Each subtype must add this over sqrt(patients) to the modularity: chance gains shrink at that rate."""
STABLE = 0.8
SMALL_COHORT = 200
_DIVIDED_TOGETHER, _DIVIDED_ALONE = 0.55, 0.85
_MAX_OVERLAP = 0.6

Mapper = Callable[..., Iterable[Any]]
"""`map`, or a thread pool's."""


class Draws(NamedTuple):
    """What the subtypes are found from."""

    labels: np.ndarray
    """Draws by views by patients."""
    p_fused: np.ndarray
    pair: tuple[int, int]
    """The two main views."""
    neighbours: list[sparse.csr_array]
    """Each view's `neighbour_factor`."""

    def among(self, patients: np.ndarray) -> "Draws":
        neighbours = [factor[np.flatnonzero(patients)] for factor in self.neighbours]
        return Draws(self.labels[:, :, patients], self.p_fused[patients], self.pair, neighbours)


class Consensus(NamedTuple):
    """The subtypes that one set of draws gives, small ones included."""

    groups: np.ndarray
    similarities: list[sparse.csr_array]
    walks: list[sparse.csr_array]
    spectrum: Spectrum


class Subtypes(NamedTuple):
    groups: np.ndarray
    agreement: float
    """The adjusted Rand index between the subtypes of the two halves of the chains."""
    whole: Consensus
    halves: tuple[Consensus, Consensus]


def _max_groups(labels: np.ndarray) -> int:
    """How many groups a summary of these draws could need."""
    return max(MAX_SUBTYPES, int((np.bincount(labels[-1].ravel()) >= RARE).sum()) + 3)


def modularity(walks: list[sparse.csr_array], groups: np.ndarray) -> float:
    """The share of steps that stay in their group, less the share that would by chance (Newman 2006)."""
    steps = sum(between_groups(walk, groups) for walk in walks)
    steps = steps / np.sum(steps)
    return float(np.trace(steps) - np.square(steps.sum(axis=0)).sum())


def _is_divided(walks: list[sparse.csr_array], pair: tuple[int, int]) -> bool:
    """Whether the chains agree on any division of the cohort, in the main views together or in one alone.

    Correlated noise also makes a chain form clusters, but each chain forms different ones, which keeps the
    walk's second eigenvalue low.
    """

    def second_value(views: list[sparse.csr_array]) -> float:
        return float(Spectrum.of(views, 2).values[1:].sum())

    return second_value([walks[view] for view in pair]) > _DIVIDED_TOGETHER or any(
        second_value([walk]) > _DIVIDED_ALONE for walk in walks
    )


def _are_told_apart(similarities: list[sparse.csr_array], groups: np.ndarray) -> bool:
    """Whether some view's chains mix each two groups much less than they keep each one together.

    Neighbours alone would cut any large, uniform cluster in two.
    """
    overlaps = []
    for factor in similarities:
        sums = between_groups(factor, groups)
        overlaps.append(sums / np.sqrt(np.outer(sums.diagonal(), sums.diagonal())))
    return bool(np.triu(np.min(overlaps, axis=0), 1).max() < _MAX_OVERLAP)


def _best_cut(found: Consensus, most: int) -> np.ndarray:
    cuts, supports, price = [found.groups], [0.0], SUBTYPE_PRICE / np.sqrt(len(found.groups))
    for n_groups in range(2, most + 1):
        cuts.append(found.spectrum.cut(n_groups))
        apart = _are_told_apart(found.similarities, cuts[-1])
        supports.append(modularity(found.walks, cuts[-1]) - price * (n_groups - 1) if apart else -1.0)
        if n_groups > np.argmax(supports) + 4:
            break
    return cuts[np.argmax(supports)]


def _consensus(draws: Draws, n_subtypes: int | None) -> Consensus:
    most = max(_max_groups(draws.labels), n_subtypes or 0)
    similarities = [similarity_factor(view) for view in draws.labels.transpose(1, 0, 2)]
    within_clusters = [as_walk(factor) for factor in similarities]
    walks = within_clusters + [factor * np.float32(NEIGHBOUR_WEIGHT**0.5) for factor in draws.neighbours]
    found = Consensus(np.zeros(len(draws.p_fused), dtype=int), similarities, walks, Spectrum.of(walks, most))

    def steadied(groups: np.ndarray) -> np.ndarray:
        """Chance moves the borders of a small cohort, and tips the exact ties of a large one."""
        if len(groups) < SMALL_COHORT:
            return found.spectrum.settled(groups)
        in_turn = dict.fromkeys([*draws.pair, *range(len(similarities))])
        views = [(within_clusters[view], draws.neighbours[view]) for view in in_turn]
        return with_ties_broken(views, groups, draws.p_fused)

    groups = found.groups
    if _is_divided(within_clusters, draws.pair):
        main = [similarities[view] for view in dict.fromkeys(draws.pair)]
        groups = steadied(_best_cut(found, most))
        groups = with_isolated(main, groups, joint_labels(draws.labels[-1, list(draws.pair)]))
        if len(main) == 2:
            groups = with_discordant(main, groups, draws.p_fused)
    if n_subtypes is not None and n_subtypes != groups.max() + 1:
        groups = steadied(found.spectrum.cut(n_subtypes))
    return found._replace(groups=groups)


def find_subtypes(draws: Draws, n_subtypes: int | None, each: Mapper) -> Subtypes:
    """The first half of the draws must come from other chains than the second, if there are several."""
    middle = len(draws.labels) // 2
    parts = (draws.labels, draws.labels[: max(middle, 1)], draws.labels[middle:])
    whole, first, second = each(lambda labels: _consensus(draws._replace(labels=labels), n_subtypes), parts)
    groups = [whole.groups, first.groups, second.groups]
    if n_subtypes is None:
        witnesses = groups[1:]
        groups = [without_small(part.similarities, part.groups, witnesses) for part in (whole, first, second)]
    return Subtypes(number_by_size(groups[0]), adjusted_rand(groups[1], groups[2]), whole, (first, second))


class Levels(NamedTuple):
    """At position k - 1, the partition into k groups, the halves' agreement on it, and its modularity."""

    partitions: list[np.ndarray]
    stability: np.ndarray
    support: np.ndarray

    def finest_stable(self) -> int:
        """The position of the last level on which the halves agree and that has no tiny group."""
        sound = [np.bincount(groups).min() >= RARE for groups in self.partitions]
        return int(np.flatnonzero(sound & (self.stability >= STABLE)).max(initial=0))


def levels_around(subtypes: Subtypes) -> Levels:
    """The hierarchy that has the subtypes as one of its levels."""
    whole, n_levels = subtypes.whole, max(MAX_SUBTYPES, subtypes.groups.max() + 5)
    partitions = nested_levels(whole.spectrum.positions(), subtypes.groups, n_levels)
    first, second = (
        nested_levels(half.spectrum.positions(), half.groups, n_levels) for half in subtypes.halves
    )
    stability = [
        adjusted_rand(first[min(level, len(first) - 1)], second[min(level, len(second) - 1)])
        for level in range(len(partitions))
    ]
    support = [modularity(whole.walks, groups) for groups in partitions]
    return Levels([number_by_size(groups) for groups in partitions], np.array(stability), np.array(support))


def point_estimate(partitions: np.ndarray) -> np.ndarray:
    """One partition that sums up many (draws by patients), as fine as the posterior supports."""
    factor, most = similarity_factor(partitions), _max_groups(partitions)
    spectrum = Spectrum.of([as_walk(factor)], most + 1)
    n_clear = int(np.diff(spectrum.values, append=0.0)[:most].argmin()) + 1
    return number_by_size(
        least_loss(factor, nested_levels(spectrum.positions(), spectrum.cut(n_clear), most))
    )
