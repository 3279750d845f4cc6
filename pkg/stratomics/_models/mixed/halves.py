"""Two disjoint halves of a cohort, or of a twin, each fitted with every number of subgroups."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ...chains import State
from ...kernels.mixed.labels import memberships
from ...stats.agreement import adjusted_rands
from ..evidence.resampling import Task
from .samplers import Fold, MixedFactor
from .start import principal_coordinates
from .twins import Copula, draw_twin

_MIN_PATIENTS, _MIN_SHARE = 5, 0.02
_EXTRA_COMPONENTS, _N_AVERAGED = 4, 4


class Sample(NamedTuple):
    """The patients and variables that are resampled, and the cloud from which their twins are drawn."""

    codes: np.ndarray
    offsets: np.ndarray
    n_phenotypes: int
    copula: Copula


@dataclass(frozen=True)
class Halves(Task):
    """One split. For each number from 2 to ``mixture.n_subgroups``, both halves' fits label all the patients.

    It gives the `ari` of the two labellings, and the `overlap` of their worst matched subgroup.
    """

    mixture: MixedFactor
    """Its `n_sweeps` are run at each number."""
    of_twin: bool

    def draw(self, data: Sample, rng: np.random.Generator) -> State:
        codes = draw_twin(data.copula, data.codes, rng) if self.of_twin else data.codes
        halves = np.array_split(rng.permutation(len(codes)), 2)
        first, second = (self._labels_by_number(data, codes, codes[half], rng) for half in halves)
        overlaps = [
            _least_overlap(*pair, size) for size, pair in enumerate(zip(first, second, strict=True), 2)
        ]
        return {"ari": adjusted_rands(first, second)[None], "overlap": np.array([overlaps])}

    def _labels_by_number(
        self, data: Sample, codes: np.ndarray, half: np.ndarray, rng: np.random.Generator
    ) -> np.ndarray:
        """One chain descends through the numbers, merging its two most similar subgroups at each step."""
        mixture, offsets, most = self.mixture, data.offsets, self.mixture.n_subgroups
        fold = Fold(half, offsets, data.n_phenotypes, principal_coordinates(half, offsets, most), half[:0])
        state, labels = mixture.warmed_up(fold, most + _EXTRA_COMPONENTS, rng), []
        for size in range(most, 1, -1):
            state = mixture.merged(fold, state, size)
            mixture.sweep(fold, state, rng, np.zeros((mixture.n_sweeps, len(mixture.quantities))))
            profiles = np.zeros_like(state["profiles"])
            for _ in range(_N_AVERAGED):
                mixture.sweep(fold, state, rng, np.zeros((1, len(mixture.quantities))))
                profiles += state["profiles"] / _N_AVERAGED
            weights = (state["sizes"] + 1) / (len(half) + size)
            labels.append(memberships(codes, offsets, weights, profiles)[1].argmax(axis=1))
        return np.array(labels[::-1])


def smallest_subgroup(n_patients: int) -> int:
    return max(_MIN_PATIENTS, round(_MIN_SHARE * n_patients))


def _least_overlap(first: np.ndarray, second: np.ndarray, size: int) -> float:
    """The Dice coefficient of the subgroup that the other labelling matches worst; 0 for a tiny one."""
    table = np.bincount(first * size + second, minlength=size * size).reshape(size, size)
    rows, columns = table.sum(axis=1, keepdims=True), table.sum(axis=0)
    dice = 2 * table / (rows + columns).clip(min=1)
    dice[np.minimum(rows, columns) < smallest_subgroup(len(first))] = 0
    return float(dice.max(axis=0).min() + dice.max(axis=1).min()) / 2
