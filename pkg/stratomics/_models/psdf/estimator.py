"""From factors to subtypes: k-means at the number that replicates, then any group behind an empty gap."""

from collections.abc import Iterator

import numpy as np
from scipy.special import bdtrc

from ...stats.agreement import cross_table, number_by_size
from ...stats.kmeans import centres_of, kmeans, lloyd, nearest
from ..constants import CONSTANTS
from ..evidence.assessment import is_remote
from ..evidence.gaps import valley
from ..factors import Factors
from .space import alone

_Candidate = tuple[np.ndarray, list[np.ndarray]]
"""Masks of a group, and of the groups from which it must be cut off."""

MAX_SUBTYPES = 100
_DISCORDANT_LEVEL = 0.001
_N_STARTS, _N_STEPS, _N_TRIES = 40, 30, 3
_CLEAR = 0.5
"""A view is clear about a patient whose nearest centre is at most this share as far as the next."""
_MIN_PATIENTS = 5
"""In a subtype. Fewer cannot show a gap: with none between, the p-value of four is 1/16."""


def divide(factors: Factors, number: int, pair: tuple[int, int]) -> np.ndarray:
    """Labels from 0, by falling size: `number` groups, and one more for each that an empty gap cuts off."""
    points = factors.scores
    labels = _kmeans_without_outliers(points, number)
    while labels.max() + 1 < MAX_SUBTYPES:
        cut_off = (
            _settled(points, np.where(group, labels.max() + 1, labels))
            for group, others in _candidates(factors, labels, pair)
            if all(_is_cut_off(points[group], points[other]) for other in others)
        )
        finer = next((found for found in cut_off if found.max() > labels.max()), None)
        if finer is None:
            break
        labels = finer
    return number_by_size(labels)


def _kmeans_without_outliers(points: np.ndarray, number: int) -> np.ndarray:
    """Patients who would take a centre for just a few are left out of the choice of centres."""
    kept = points
    for _ in range(_N_TRIES):
        labels = kmeans(kept, number, n_starts=_N_STARTS)
        centres, in_large = centres_of(kept, labels), np.bincount(labels)[labels] >= _MIN_PATIENTS
        if in_large.all() or not in_large.any():
            break
        kept = kept[in_large]
    return _settled(points, nearest(points, centres))


def _settled(points: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """The groups after Lloyd's iterations. One that is too small is dissolved, the smallest first."""
    centres = centres_of(points, np.unique(labels, return_inverse=True)[1])
    while True:
        centres, _ = lloyd(points, centres, _N_STEPS)
        labels = nearest(points, centres)
        sizes = np.bincount(labels, minlength=len(centres))
        if sizes.min() >= _MIN_PATIENTS or len(centres) == 1:
            return labels
        centres = np.delete(centres, sizes.argmin(), axis=0)


def _candidates(factors: Factors, labels: np.ndarray, pair: tuple[int, int]) -> Iterator[_Candidate]:
    """Groups that may be subtypes of their own: parts of a subtype, remote patients, and discordant ones.

    A *mixed* patient is clearly of one subtype in one view, and of another in another. Mixed patients lie
    apart from both, but are a subtype only where far more of them share a combination than chance would give.
    """
    points, clear = factors.scores, alone(factors, labels, _CLEAR)
    mixed = clear.max(axis=0) > np.where(clear < 0, labels.max(), clear).min(axis=0)
    subtypes = [labels == subtype for subtype in range(labels.max() + 1)]
    for members in subtypes:
        for parts in (_parts(points, members & ~mixed, number) for number in (2, 3)):
            yield from ((part, [other for other in parts if other is not part]) for part in parts[1:])

    # A rare group that is as far from one subtype as from another is shared out among them.
    remote = is_remote(np.square(points - centres_of(points, labels)[labels]).sum(axis=1)) & ~mixed
    groups = [group for number in (1, 2, 3) for group in _parts(points, remote, number)]
    for group in (*groups, *_discordant(alone(factors, labels)[list(pair)], np.bincount(labels))):
        yield group, [members & ~group & ~mixed for members in subtypes]


def _parts(points: np.ndarray, members: np.ndarray, number: int) -> list[np.ndarray]:
    """Masks of the members' k-means groups, the largest first."""
    parts = np.full(len(points), -1)
    if members.sum() >= _MIN_PATIENTS:
        parts[members] = number_by_size(kmeans(points[members], number))
    return [parts == part for part in range(parts.max() + 1)]


def _discordant(by_view: np.ndarray, sizes: np.ndarray) -> Iterator[np.ndarray]:
    """Masks of those who share a pair of different subtypes in two views, if too many do for chance."""
    first, second = by_view
    differ = (first != second) & (first >= 0) & (second >= 0)
    counts, chances = (
        cross_table(first[differ], second[differ]),
        np.outer(sizes, sizes) * (1 - np.eye(len(sizes))),
    )
    for one, two in np.argwhere(counts >= _MIN_PATIENTS):
        p_value = bdtrc(counts[one, two] - 1, differ.sum(), chances[one, two] / chances.sum())
        if p_value * np.count_nonzero(chances) <= _DISCORDANT_LEVEL:
            yield (first == one) & (second == two)


def _is_cut_off(group: np.ndarray, rest: np.ndarray) -> bool:
    """Whether the centres are further apart than the two radii together, with a gap between them."""
    if min(len(group), len(rest)) < _MIN_PATIENTS:
        return False
    radii = sum(np.sqrt(part.var(axis=0).sum()) for part in (group, rest))
    is_far = np.linalg.norm(group.mean(axis=0) - rest.mean(axis=0)) >= radii
    return bool(is_far and valley(group, rest).p_value <= CONSTANTS.level)


def nested_levels(points: np.ndarray, labels: np.ndarray, n_levels: int) -> list[np.ndarray]:
    """Partitions into 1, 2, ... groups, of which `labels` is one; fewer if too few patients differ.

    Each coarser level joins the two groups, and each finer one halves the group, that changes the sum of
    squares least or most (Ward 1963).
    """
    levels = [labels]
    while levels[0].max() > 0:
        centres, sizes = centres_of(points, levels[0]), np.bincount(levels[0])
        costs = np.square(centres[:, None] - centres).sum(axis=2) / np.add.outer(1 / sizes, 1 / sizes)
        np.fill_diagonal(costs, np.inf)
        one, two = np.unravel_index(costs.argmin(), costs.shape)
        levels.insert(0, number_by_size(np.where(levels[0] == two, one, levels[0])))
    splits = [_halved(points, np.flatnonzero(labels == group)) for group in range(labels.max() + 1)]
    while len(levels) < n_levels:
        gain, stay, leave = splits.pop(int(np.argmax([split[0] for split in splits])))
        if gain <= 0:
            break
        finer = levels[-1].copy()
        finer[leave] = len(levels)
        levels.append(number_by_size(finer))
        splits += [_halved(points, stay), _halved(points, leave)]
    return levels


def _halved(points: np.ndarray, members: np.ndarray) -> tuple[float, np.ndarray, np.ndarray]:
    """What 2-means takes off the members' sum of squares, and its two groups."""
    centred = points[members] - points[members].mean(axis=0)
    sides = kmeans(centred, 2)
    gain = np.bincount(sides) @ np.square(centres_of(centred, sides)).sum(axis=1) if sides.any() else 0
    return float(gain), members[sides == 0], members[sides == 1]
