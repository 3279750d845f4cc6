"""A chain of the fusion model: where it starts, how it burns in, and what it keeps."""

from dataclasses import dataclass
from itertools import pairwise
from math import comb

import numpy as np

from .layout import Layout
from .sweep import TRACED, Moves, Tallies, run_sweeps
from .workspace import Arrays, allocate

State = dict[str, np.ndarray]

SNAPSHOT = ("labels", "fused", "beta", "scalars", "prior_mass", "switched_on")
"""The fields that make up the chain's position. Clusters are numbered from 0, and `beta` may end in zeros."""
SUMS = ("fused", "p_selected", "log_bayes_factor")

_START_CLUSTERS, _START_MASS = 16, 12.0
_CELLS_PER_CALL = 100_000_000
_PATIENT_COST = 500
"""What a patient costs beyond their cells, in cells."""
_LABELS_PER_CHAIN = 100_000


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

    def sweeps_per_call(self, data: Layout) -> int:
        n_patients, n_columns = data.flags.shape
        return max(1, _CELLS_PER_CALL // (max(n_patients, 20) * (n_columns // 2 + _PATIENT_COST)))

    def _spread(self, wanted: int) -> np.ndarray:
        """Sweeps spread evenly after the burn-in, ending with the last."""
        n_sampled = self.n_sweeps - self.n_burn_in
        n_kept = min(wanted, n_sampled)
        return self.n_burn_in + n_sampled * np.arange(1, n_kept + 1) // n_kept - 1

    def _label_sweeps(self, data: Layout) -> np.ndarray:
        return self._spread(max(4, _LABELS_PER_CHAIN // len(data.flags)))

    def _snapshot_sweeps(self) -> list[int]:
        return list(self._spread(min(1 + self.n_sweeps // 200, 16)))

    def start(self, data: Layout, rng: np.random.Generator) -> State:
        """Everyone fused, in random clusters.

        The prior mass starts above where it settles on most cohorts. From a low one, the clusters of a weak
        signal fit noise and are slow to merge; from a higher one, the burn-in takes twice as long.
        """
        n_views, n_patients = data.present.shape
        n_features = len(data.weight)
        _, labels = np.unique(rng.integers(_START_CLUSTERS, size=n_patients), return_inverse=True)
        weight = 1 / (labels.max() + 2)
        fusion_prior = 0.5 if self.fusion_prior is None else self.fusion_prior
        return {
            "labels": np.tile(labels, (n_views, 1)),
            "fused": np.full((n_views, n_patients), n_views > 1 and fusion_prior > 0),
            "beta": np.full(labels.max() + 1, weight),
            "scalars": np.array([0.5, 0.5, fusion_prior, weight]),
            "prior_mass": np.array(self.prior_mass or [_START_MASS] * n_views),
            "switched_on": np.ones(n_features),
            "trace": np.zeros((self.n_sweeps - self.n_burn_in, len(TRACED) + n_views)),
            "label_draws": np.zeros((len(self._label_sweeps(data)), n_views, n_patients), dtype=np.int16),
            "sum_fused": np.zeros((comb(n_views, 2), n_patients), dtype=np.int32),
            "sum_p_selected": np.zeros(n_features),
            "sum_log_bayes_factor": np.zeros(n_features),
        }

    def advance(self, data: Layout, state: State, rng: np.random.Generator, begin: int, end: int) -> State:
        moves = Moves(learn_fusion_prior=self.fusion_prior is None, learn_prior_mass=self.prior_mass is None)
        label_sweeps, snapshot_ends = self._label_sweeps(data), [at + 1 for at in self._snapshot_sweeps()]
        stops = {begin, end} | {stop for stop in (self.n_burn_in, *snapshot_ends) if begin < stop < end}
        for first, last in pairwise(sorted(stops)):
            moved, tallies = sweep(data, state, moves, last - first, rng)
            state = state | moved
            if first >= self.n_burn_in:
                state["trace"][first - self.n_burn_in : last - self.n_burn_in] = tallies.trace
                kept = (first <= label_sweeps) & (label_sweeps < last)
                state["label_draws"][kept] = tallies.labels[label_sweeps[kept] - first]
                for name in SUMS:
                    state[f"sum_{name}"] += getattr(tallies, name)
            if last in snapshot_ends:
                state |= {f"snapshot_{snapshot_ends.index(last)}_{name}": moved[name] for name in SNAPSHOT}
        return state

    def finish(self, data: Layout, state: State, rng: np.random.Generator) -> State:
        return {name: value for name, value in state.items() if name not in SNAPSHOT}

    def snapshots(self, chain: State) -> list[State]:
        """A finished chain's snapshots."""
        indices = range(len(self._snapshot_sweeps()))
        return [{name: chain[f"snapshot_{index}_{name}"] for name in SNAPSHOT} for index in indices]


def sweep(
    layout: Layout, state: State, moves: Moves, n_sweeps: int, rng: np.random.Generator
) -> tuple[State, Tallies]:
    """The state after some sweeps, and their record. The state given is not changed.

    If the clusters outgrow their slots, the same sweeps are run again from the same random numbers with
    twice the room, so the room never affects the result.
    """
    n_views, n_patients = layout.present.shape
    random_state, n_slots = rng.bit_generator.state, 2 * len(state["beta"]) + n_views + 24
    while True:
        arrays = allocate(layout, state, n_slots)
        tallies = Tallies(
            fused=np.zeros((comb(n_views, 2), n_patients), dtype=np.int32),
            p_selected=np.zeros(len(layout.weight)),
            log_bayes_factor=np.zeros(len(layout.weight)),
            trace=np.zeros((n_sweeps, len(TRACED) + n_views)),
            labels=np.zeros((n_sweeps, n_views, n_patients), dtype=np.int16),
        )
        if run_sweeps(layout, arrays, moves, tallies, rng):
            return _snapshot_of(arrays), tallies
        rng.bit_generator.state, n_slots = random_state, 2 * n_slots


def _snapshot_of(arrays: Arrays) -> State:
    in_use = arrays.seats.any(axis=0)
    numbered = (np.cumsum(in_use) - 1).astype(np.int16)[arrays.labels]
    return {name: getattr(arrays, name) for name in SNAPSHOT} | {
        "labels": numbered,
        "beta": arrays.beta[in_use],
    }
