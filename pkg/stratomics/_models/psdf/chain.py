"""A chain of the fusion model: where it starts, how it burns in, and what it keeps."""

from dataclasses import dataclass
from itertools import pairwise
from math import comb
from typing import NamedTuple

import numpy as np

from ...chains import State
from ...kernels.fusion.layout import Layout, lay_out
from ...kernels.fusion.sampler import POSITION, SNAPSHOT, state_at, sweep
from ...kernels.fusion.sweep import TRACED, Moves
from ...stats.kmeans import lloyd, nearest, seed_centres
from ...stats.subsets import scatter
from .inputs import FusionInput
from .space import Space

SUMS = ("p_fused", "p_selected", "log_bayes_factor")

_START_MASS = 12.0
_MOST_START_CLUSTERS, _SPARE_CLUSTERS = 16, 2
_START_STEPS, _START_PATIENTS = 3, 2000
_CELLS_PER_CALL = 100_000_000
_PATIENT_COST, _FEATURE_COST = 500, 150
"""What each costs beyond its cells, in cells."""
_LABELS_PER_CHAIN = 100_000


class FusionData(NamedTuple):
    layout: Layout
    scores: np.ndarray
    """Patients by factors, which serve only to start the chains."""
    view: np.ndarray
    """Each factor's view."""
    rank: int
    """How many dimensions stand out from the noise."""

    @classmethod
    def of(cls, inputs: FusionInput, space: Space) -> "FusionData":
        return cls(lay_out(inputs.calls), space.points, space.factors.view, space.rank)

    @property
    def cells(self) -> int:
        """The work of a sweep."""
        n_patients, n_columns = self.layout.flags.shape
        return int((n_patients + _FEATURE_COST) * (n_columns // 2 + _PATIENT_COST))


@dataclass(frozen=True)
class FusionSampler:
    """Settings of a chain. A fusion prior or prior mass of None is learned.

    After the burn-in a chain keeps sums and a trace of every sweep, the labels of many sweeps, and a few
    whole snapshots, from which new patients are assigned.
    """

    n_sweeps: int
    n_burn_in: int
    fusion_prior: float | None = None
    prior_mass: tuple[float, ...] | None = None

    def sweeps_per_call(self, data: FusionData) -> int:
        return max(1, _CELLS_PER_CALL // data.cells)

    def _spread(self, wanted: int) -> np.ndarray:
        """Sweeps spread evenly after the burn-in, ending with the last."""
        n_sampled = self.n_sweeps - self.n_burn_in
        n_kept = min(wanted, n_sampled)
        return self.n_burn_in + n_sampled * np.arange(1, n_kept + 1) // n_kept - 1

    def _label_sweeps(self, data: FusionData) -> np.ndarray:
        return self._spread(max(4, _LABELS_PER_CHAIN // len(data.layout.flags)))

    def _snapshot_sweeps(self) -> list[int]:
        return list(self._spread(min(1 + self.n_sweeps // 200, 16)))

    def start(self, data: FusionData, rng: np.random.Generator) -> State:
        """Near one of the posterior's modes: see `rough_clusters`.

        The prior mass starts above where it settles on most cohorts. From a low one, the clusters of a weak
        signal fit noise and are slow to merge; from a higher one, the burn-in takes twice as long.
        """
        n_views, n_patients = data.layout.present.shape
        n_features = len(data.layout.weight)
        fusion_prior = 0.5 if self.fusion_prior is None else self.fusion_prior
        shared, labels = rough_clusters(data, rng)
        labels = np.where(fusion_prior < 1, labels, shared)
        agrees = labels == shared
        fused = agrees & (agrees.sum(axis=0) > 1) & (fusion_prior > 0)
        masses = self.prior_mass or [_START_MASS] * n_views
        return state_at(data.layout, labels, fused, fusion_prior, masses) | {
            "trace": np.zeros((self.n_sweeps - self.n_burn_in, len(TRACED) + n_views)),
            "label_draws": np.zeros((len(self._label_sweeps(data)), n_views, n_patients), dtype=np.int16),
            "sum_p_fused": np.zeros((comb(n_views, 2), n_patients)),
            "sum_p_selected": np.zeros(n_features),
            "sum_log_bayes_factor": np.zeros(n_features),
        }

    def advance(
        self, data: FusionData, state: State, rng: np.random.Generator, begin: int, end: int
    ) -> State:
        moves = Moves(learn_fusion_prior=self.fusion_prior is None, learn_prior_mass=self.prior_mass is None)
        label_sweeps, snapshot_ends = self._label_sweeps(data), [at + 1 for at in self._snapshot_sweeps()]
        for start, last in pairwise(sorted({begin, end} | {at for at in snapshot_ends if begin < at < end})):
            first = min(max(start, self.n_burn_in), last)
            moved, tallies = sweep(data.layout, state, moves, first - start, last - first, rng)
            state = state | moved
            state["trace"][first - self.n_burn_in : last - self.n_burn_in] = tallies.trace
            kept = (first <= label_sweeps) & (label_sweeps < last)
            state["label_draws"][kept] = tallies.labels[label_sweeps[kept] - first]
            for name in SUMS:
                state[f"sum_{name}"] += getattr(tallies, name)
            if last in snapshot_ends:
                state |= {f"snapshot_{snapshot_ends.index(last)}_{name}": moved[name] for name in SNAPSHOT}
        return state

    def finish(self, data: FusionData, state: State, rng: np.random.Generator) -> State:
        return {name: value for name, value in state.items() if name not in POSITION}

    def snapshots(self, chain: State) -> list[State]:
        """A finished chain's snapshots."""
        indices = range(len(self._snapshot_sweeps()))
        return [{name: chain[f"snapshot_{index}_{name}"] for name in SNAPSHOT} for index in indices]


def rough_clusters(data: FusionData, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """Each patient's cluster by k-means from random centres, and the nearest of those centres in each view.

    Starts that fuse everyone overrate fusion for many sweeps, and views clustered apart underrate it.
    """
    # r + 1 clusters span r dimensions. Many more would fit the noise of a weak signal, and be slow to merge.
    number = min(data.rank + _SPARE_CLUSTERS, _MOST_START_CLUSTERS)
    sample = data.scores[scatter(len(data.scores), _START_PATIENTS)]
    centres, _ = lloyd(sample, seed_centres(sample[None], number, 1, rng)[0, 0], _START_STEPS)
    shared = nearest(data.scores, centres)
    owns = data.view == np.arange(len(data.layout.present))[:, None]
    return shared, np.stack([nearest(data.scores, centres * own) if own.any() else shared for own in owns])
