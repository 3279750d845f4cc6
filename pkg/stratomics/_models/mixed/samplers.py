"""The three models as `chains.Sampler`s. Their data is a tuple of `Fold`s, of which each takes one."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import ClassVar, NamedTuple

import numpy as np

from ...chains import State
from ...kernels.buffers import padded
from ...kernels.mixed import factor, labels, particles, process, simplex
from .start import (
    as_shares,
    extreme_profiles,
    first_labels,
    level_counts,
    merged_groups,
    principal_coordinates,
)

N_PARTICLES = 64
_FIRST_CLASSES = 24
_MAX_EXTRA, _WARM_UP_SWEEPS = 8, 15


class Fold(NamedTuple):
    """The patients to fit, with the phenotypes first among the variables, and any patients to score."""

    codes: np.ndarray
    offsets: np.ndarray
    n_phenotypes: int
    coordinates: np.ndarray
    held: np.ndarray


def make_fold(codes: np.ndarray, n_levels: np.ndarray, n_phenotypes: int, held: np.ndarray) -> Fold:
    codes, offsets = np.ascontiguousarray(codes, np.int8), offsets_of(n_levels)
    coordinates = principal_coordinates(codes, offsets)
    return Fold(codes, offsets, n_phenotypes, coordinates, np.ascontiguousarray(held, np.int8))


def offsets_of(n_levels: np.ndarray) -> np.ndarray:
    return np.concatenate([[0], np.cumsum(n_levels)]).astype(np.int64)


def score_draw(
    codes: np.ndarray, offsets: np.ndarray, draws: State, draw: int, n_particles: int = N_PARTICLES
) -> tuple[np.ndarray, np.ndarray]:
    """Under one draw, each patient's log probability and their share in each subgroup or factor."""
    weights = np.array(draws["weights"][draw], np.float64)
    profiles = np.array(draws["profiles"][draw], np.float32, order="C")
    if "concentration" not in draws:
        return labels.memberships(codes, offsets, weights, profiles)
    rng = np.random.default_rng(draw)
    order = rng.permutation(codes.shape[1])
    uniforms = rng.random((codes.shape[1], n_particles + 1), np.float32)
    masses = weights * draws["concentration"][draw]
    return particles.memberships(codes, offsets, masses, profiles, order, uniforms)


def log_independence(fold: Fold, codes: np.ndarray) -> np.ndarray:
    """Patients' log probabilities if the variables are independent, with the fold's level frequencies."""
    profile = as_shares(level_counts(fold.codes, fold.offsets) + 0.5, fold.offsets).astype(np.float32)
    return labels.memberships(codes, fold.offsets, np.ones(1), profile.reshape(-1, 1))[0]


def log_mean(log_values: np.ndarray) -> np.ndarray:
    """log(mean(exp(log_values))) over the first axis."""
    mean: np.ndarray = np.logaddexp.reduce(log_values, axis=0) - np.log(len(log_values))
    return mean


@dataclass(frozen=True)
class _Sampler:
    """What the models share: the first half of a chain is burn-in, and the second is thinned."""

    n_sweeps: int
    fold: int
    n_draws: int = field(default=20, kw_only=True)
    quantities: ClassVar[tuple[str, ...]]

    def first_state(self, fold: Fold, rng: np.random.Generator) -> State:
        raise NotImplementedError

    def sweep(self, fold: Fold, state: State, rng: np.random.Generator, trace: np.ndarray) -> None:
        """Make a sweep for each row of `trace`."""
        raise NotImplementedError

    def parameters(self, fold: Fold, state: State) -> State:
        """What a draw records."""
        raise NotImplementedError

    def sweeps_per_call(self, data: tuple[Fold, ...]) -> int:
        fold = data[self.fold]
        return max(1, 10**8 // (fold.codes.size + 100 * len(fold.codes) + 1000 * int(fold.offsets[-1])))

    def kept_sweeps(self) -> list[int]:
        """The numbers of sweeps after which a draw is recorded."""
        n_kept = self.n_sweeps - self.n_sweeps // 2
        n_draws = min(self.n_draws, n_kept)
        return [self.n_sweeps - back * (n_kept // n_draws) for back in reversed(range(n_draws))]

    def start(self, data: tuple[Fold, ...], rng: np.random.Generator) -> State:
        state = self.first_state(data[self.fold], rng)
        state["trace"] = np.zeros((self.n_sweeps, len(self.quantities)))
        for name, value in self.parameters(data[self.fold], state).items():
            state[f"drawn_{name}"] = np.zeros((len(self.kept_sweeps()), *value.shape), np.float32)
        return state

    def _stretches(self, begin: int, end: int) -> Iterator[tuple[int, int, int | None]]:
        for draw, stop in enumerate(self.kept_sweeps()):
            if begin < stop <= end:
                yield begin, stop, draw
                begin = stop
        if begin < end:
            yield begin, end, None

    def advance(
        self, data: tuple[Fold, ...], state: State, rng: np.random.Generator, begin: int, end: int
    ) -> State:
        fold = data[self.fold]
        for first, stop, draw in self._stretches(begin, end):
            self.sweep(fold, state, rng, state["trace"][first:stop])
            if draw is not None:
                for name, value in self.parameters(fold, state).items():
                    state[f"drawn_{name}"][draw] = value
        return state

    def finish(self, data: tuple[Fold, ...], state: State, rng: np.random.Generator) -> State:
        """The trace after burn-in, with the held-out patients' log probabilities or else the draws."""
        fold, trace = data[self.fold], state["trace"][self.n_sweeps // 2 :]
        draws = {name.removeprefix("drawn_"): state[name] for name in state if name.startswith("drawn_")}
        if not len(fold.held):
            return {"trace": trace, **draws}
        scores = [
            score_draw(fold.held, fold.offsets, draws, draw)[0] for draw in range(len(draws["weights"]))
        ]
        return {"trace": trace, "log_density": log_mean(np.array(scores))}


def mixture_state(fold: Fold, first: np.ndarray, n_groups: int, n_topics: int = 0) -> State:
    """The fields of `factor.Mixture` for the labels `first`."""
    n_rows = int(fold.offsets[-1])
    counts = np.zeros((n_rows, n_groups), np.int32)
    labels.count_levels(fold.codes, fold.offsets, first, counts)
    return {
        "labels": first,
        "sizes": np.bincount(first, minlength=n_groups),
        "counts": counts,
        "weights": np.zeros(n_groups),
        "profiles": as_shares(counts + 0.5, fold.offsets).astype(np.float32),
        "mix": np.zeros((n_groups, padded(n_topics)), np.float32),
        "topics": np.zeros((n_rows, padded(n_topics)), np.float32),
    }


def as_mixture(state: State) -> factor.Mixture:
    return factor.Mixture(*(state[name] for name in factor.Mixture._fields))


@dataclass(frozen=True)
class MixedFactor(_Sampler):
    """With no topics, every variable is treated as a phenotype: the finite product multinomial mixture."""

    n_subgroups: int
    n_topics: int
    priors: tuple[float, ...]
    quantities = ("log_likelihood", "largest_weight")

    def _n_without_topics(self, fold: Fold) -> int:
        return int(fold.n_phenotypes) if self.n_topics else fold.codes.shape[1]

    def _sweep(
        self, fold: Fold, state: State, rng: np.random.Generator, trace: np.ndarray, move: bool
    ) -> None:
        sizes, priors = (self._n_without_topics(fold), self.n_topics), factor.Priors(*self.priors)
        factor.sweep(rng, fold.codes, fold.offsets, *sizes, priors, as_mixture(state), move, trace)

    def first_state(self, fold: Fold, rng: np.random.Generator) -> State:
        # Started with exactly K components, a chain often puts two true subgroups in one and never splits
        # it. So it first runs with extra components, and the most similar ones are then merged down to K.
        n_first = self.n_subgroups + min(self.n_subgroups, _MAX_EXTRA)
        return self.merged(fold, self.warmed_up(fold, n_first, rng), self.n_subgroups)

    def warmed_up(self, fold: Fold, n_groups: int, rng: np.random.Generator) -> State:
        """A state of `n_groups` components, from k-means and a few sweeps."""
        state = mixture_state(fold, first_labels(fold.coordinates, n_groups, rng), n_groups, self.n_topics)
        trace = np.zeros((_WARM_UP_SWEEPS, len(self.quantities)))
        if self.n_topics:
            genomic = slice(fold.offsets[fold.n_phenotypes], None)
            topics, mix = extreme_profiles(state["profiles"][genomic], state["sizes"], self.n_topics)
            state["topics"][genomic, : self.n_topics], state["mix"][:, : self.n_topics] = topics, mix
            # Fit the topics with the labels fixed: under poor topics, the first draw would scatter them.
            self._sweep(fold, state, rng, trace, move=False)
        self._sweep(fold, state, rng, trace, move=True)
        return state

    def merged(self, fold: Fold, state: State, n_groups: int) -> State:
        """The state with its most similar components merged, until `n_groups` are left."""
        groups = merged_groups(state["profiles"], state["weights"], n_groups)
        merged = mixture_state(fold, groups[state["labels"]], n_groups, self.n_topics)
        parts = np.eye(n_groups)[groups].T * state["weights"]
        merged["mix"][:] = np.einsum("kg,gl->kl", parts / parts.sum(axis=1, keepdims=True), state["mix"])
        return {**merged, "topics": state["topics"]}

    def sweep(self, fold: Fold, state: State, rng: np.random.Generator, trace: np.ndarray) -> None:
        self._sweep(fold, state, rng, trace, move=True)

    def parameters(self, fold: Fold, state: State) -> State:
        drawn = {"weights": state["weights"], "profiles": state["profiles"]}
        if self.n_topics:
            drawn["mix"] = state["mix"][:, : self.n_topics]
            drawn["topics"] = state["topics"][fold.offsets[fold.n_phenotypes] :, : self.n_topics]
        return drawn


@dataclass(frozen=True)
class DirichletProcess(_Sampler):
    """The product multinomial mixture with room for `truncation` classes, most of which stay empty."""

    truncation: int
    prior: float
    quantities = ("log_likelihood", "n_classes", "concentration")

    def first_state(self, fold: Fold, rng: np.random.Generator) -> State:
        # Start with too many classes: merges are accepted far more often than splits.
        n_classes = min(self.truncation * _FIRST_CLASSES // 64, 1 + len(fold.codes) // 4)
        first = first_labels(fold.coordinates, n_classes, rng)
        return {**mixture_state(fold, first, self.truncation), "concentration": np.ones(1)}

    def sweep(self, fold: Fold, state: State, rng: np.random.Generator, trace: np.ndarray) -> None:
        concentration, mixture = float(state["concentration"][0]), as_mixture(state)
        last = process.sweep(
            rng, fold.codes, fold.offsets, self.prior, concentration, mixture, 3, True, trace
        )
        state["concentration"] = np.array([last])

    def parameters(self, fold: Fold, state: State) -> State:
        return {"weights": state["weights"], "profiles": state["profiles"]}


@dataclass(frozen=True)
class SimplexFactor(_Sampler):
    n_factors: int
    prior: float
    quantities = ("log_likelihood", "concentration")

    def sweeps_per_call(self, data: tuple[Fold, ...]) -> int:
        return max(1, super().sweeps_per_call(data) // 3)

    def first_state(self, fold: Fold, rng: np.random.Generator) -> State:
        size = self.n_factors
        start = mixture_state(fold, first_labels(fold.coordinates, size, rng), size, size)
        start["topics"][:, :size] = start["profiles"]
        mix = np.zeros((len(fold.codes), padded(size)), np.float32)
        mix[:, :size] = 0.7 * np.eye(size)[start["labels"]] + 0.3 / size
        return {"masses": np.full(size, 1 / size), "mix": mix, "factors": start["topics"]}

    def sweep(self, fold: Fold, state: State, rng: np.random.Generator, trace: np.ndarray) -> None:
        arrays = state["masses"], state["mix"], state["factors"]
        simplex.sweep(rng, fold.codes, fold.offsets, self.prior, *arrays, trace)

    def parameters(self, fold: Fold, state: State) -> State:
        concentration = state["masses"].sum()
        return {
            "weights": state["masses"] / concentration,
            "profiles": state["factors"][:, : self.n_factors],
            "concentration": concentration,
        }
