"""What the fusion model's chains say together."""

from collections.abc import Mapping, Sequence
from itertools import combinations
from typing import NamedTuple

import numpy as np

from ...kernels.fusion.layout import Layout
from ...kernels.fusion.membership import memberships
from ...kernels.fusion.sampler import FusionSampler, State
from ...stats.agreement import number_by_size
from ...stats.subsets import scatter, thin
from .subtypes import Draws, Levels, Mapper, Subtypes, find_subtypes, levels_around, point_estimate

_KEPT_LABELS = 400_000
"""Patients times draws, in each view; but never fewer draws than `_MIN_DRAWS`."""
_MIN_DRAWS = 128
_MAX_SNAPSHOTS = 32
_MAX_DEFINING = 10_000


class Pooled(NamedTuple):
    """Finished chains, side by side."""

    labels: np.ndarray
    """Draws by views by patients, chain after chain."""
    means: dict[str, np.ndarray]
    """Each chain's mean of ``fused`` (pairs by patients), ``p_selected`` and ``log_bayes_factor``."""
    trace: np.ndarray
    snapshots: dict[str, np.ndarray]

    @classmethod
    def of(cls, sampler: FusionSampler, chains: Sequence[State], layout: Layout) -> "Pooled":
        n_draws, _, n_patients = chains[0]["label_draws"].shape
        each = thin(n_draws, -(-max(_MIN_DRAWS, _KEPT_LABELS // n_patients) // len(chains)))
        trace = np.stack([chain["trace"] for chain in chains])
        means = {
            name: np.stack([chain[f"sum_{name}"] for chain in chains]) / trace.shape[1]
            for name in ("fused", "p_selected", "log_bayes_factor")
        }
        for name in ("p_selected", "log_bayes_factor"):
            means[name] = means[name][:, layout.stored_as]

        every = [snapshot for chain in chains for snapshot in sampler.snapshots(chain)]
        kept = [every[position] for position in thin(len(every), _MAX_SNAPSHOTS)]
        most = max(len(snapshot["beta"]) for snapshot in kept)
        kept = [
            snapshot | {"beta": np.pad(snapshot["beta"], (0, most - len(snapshot["beta"])))}
            for snapshot in kept
        ]
        snapshots = {name: np.stack([snapshot[name] for snapshot in kept]) for name in kept[0]}
        snapshots["switched_on"] = snapshots["switched_on"][:, layout.stored_as].astype(np.float32)
        return cls(np.concatenate([chain["label_draws"][each] for chain in chains]), means, trace, snapshots)

    def p_fused(self, pair: tuple[int, int]) -> np.ndarray:
        _, n_views, n_patients = self.labels.shape
        if pair[0] == pair[1]:
            return np.zeros(n_patients)
        position = list(combinations(range(n_views), 2)).index((min(pair), max(pair)))
        chances: np.ndarray = self.means["fused"][:, position].mean(axis=0)
        return chances


def defining_patients(present: np.ndarray, pair: tuple[int, int]) -> np.ndarray:
    """A mask of those who have both main views, or of everyone if they are a minority; thinned if many."""
    both = present[pair[0]] & present[pair[1]]
    able = np.flatnonzero(both) if both.mean() >= 0.5 else np.arange(len(both))
    return np.isin(np.arange(len(both)), able[scatter(len(able), _MAX_DEFINING)])


def mean_memberships(
    layout: Layout,
    snapshots: Mapping[str, np.ndarray],
    groups: np.ndarray,
    pair: tuple[int, int],
    n_scored: int,
    each: Mapper = map,
) -> tuple[np.ndarray, np.ndarray]:
    """`memberships`, averaged over the snapshots."""

    def score(index: int) -> tuple[np.ndarray, np.ndarray]:
        snapshot = {name: np.asarray(values[index]) for name, values in snapshots.items()}
        snapshot["beta"] = np.trim_zeros(snapshot["beta"], "b")
        snapshot["switched_on"] = np.bincount(layout.stored_as, snapshot["switched_on"]) / layout.copies
        return memberships(layout, snapshot, groups, pair, n_scored)

    n_snapshots = len(snapshots["beta"])
    shares, p_fused = np.zeros((n_scored, groups.max() + 1)), np.zeros(n_scored)
    for in_snapshot in each(score, range(n_snapshots)):
        shares += in_snapshot[0]
        p_fused += in_snapshot[1]
    return shares / shares.sum(axis=1, keepdims=True), (p_fused / n_snapshots).clip(0, 1)


class Summary(NamedTuple):
    """Arrays over the fit's patients, with -1 for no group."""

    subtypes: np.ndarray
    confidence: np.ndarray
    levels: Levels
    fine: np.ndarray
    fused: np.ndarray
    view_clusters: list[np.ndarray]


def summarise(
    layout: Layout, pooled: Pooled, draws: Draws, subtypes: Subtypes, n_subtypes: int | None, each: Mapper
) -> Summary:
    """`subtypes` cover the defining patients; the others are assigned as new patients are."""
    defining = defining_patients(layout.present, draws.pair)
    # A pool starts on these at once, beside the work below.
    view_clusters = each(
        lambda labels, present: _placed(point_estimate(labels[:, present]), present),
        pooled.labels.transpose(1, 0, 2),
        layout.present,
    )
    levels = levels_around(subtypes)
    chosen = int(subtypes.groups.max())
    fine = max(chosen, levels.finest_stable())

    leaves = _placed(levels.partitions[-1], defining)
    shares, _ = mean_memberships(layout, pooled.snapshots, leaves, draws.pair, len(defining), each)
    ancestors = np.zeros((len(levels.partitions), shares.shape[1]), dtype=int)
    ancestors[:, levels.partitions[-1]] = levels.partitions
    # Take the likeliest subtype, then the likeliest group inside it, and so on down.
    inside = shares[~defining] + 1e-12
    for ancestor in ancestors[chosen:]:
        inside *= ancestor == (inside @ np.eye(ancestor.max() + 1)[ancestor]).argmax(axis=1)[:, None]
    leaves[~defining] = inside.argmax(axis=1)
    partitions = [number_by_size(ancestor[leaves]) for ancestor in ancestors]
    confidence = (shares * (ancestors[chosen] == ancestors[chosen][leaves][:, None])).sum(axis=1)

    fused = _fused_subtypes(draws, layout, partitions[chosen], n_subtypes, each)
    levels = levels._replace(partitions=partitions)
    return Summary(
        partitions[chosen], confidence.clip(0, 1), levels, partitions[fine], fused, [*view_clusters]
    )


def _placed(groups: np.ndarray, mask: np.ndarray) -> np.ndarray:
    placed = np.full(len(mask), -1)
    placed[mask] = groups
    return placed


def _fused_subtypes(
    draws: Draws, layout: Layout, subtypes: np.ndarray, n_subtypes: int | None, each: Mapper
) -> np.ndarray:
    """The subtypes among fused patients, numbered in the order of the overall subtypes that they lie in."""
    fused = (draws.p_fused > 0.5) & layout.present[list(draws.pair)].all(axis=0)
    if not fused.any():
        return np.full(len(fused), -1)
    groups = find_subtypes(draws.among(fused), n_subtypes, each).groups
    homes = [np.bincount(subtypes[fused][groups == group]).argmax() for group in range(groups.max() + 1)]
    return _placed(np.argsort(np.argsort(homes, kind="stable"))[groups], fused)
