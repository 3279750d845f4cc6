"""Splits of a cohort, the running of chains on them, and the grid search on held-out likelihood."""

import math
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cache
from itertools import product
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from ..._base import checks
from ..._base.errors import InputError
from ..._base.log import log
from ...chains import Chain, Runner, Sampler, State
from .sizes import FIRST_TRUNCATION, MAX_SIZE, Model, Sizes
from .variables import Source, variables_of

N_FOLDS = 5
ENOUGH_HELD_OUT = 2000
"""A search uses no more of its folds than it takes to hold out this many patients."""
MIN_TO_SPLIT = 10

_SUBGROUP_LADDER = (1, 2, 3, 4, 5, 6, 7, 8, 10, 12, 16, 20, 24, 32, 48, 64)
_TOPIC_LADDER = (1, 2, 3, 4, 6, 8, 12, 16, 24, 32)
_FACTOR_LADDER = (1, 2, 3, 4, 5, 6, 8, 12, 16, 24, 32)
_LADDERS = {"n_topics": _TOPIC_LADDER, "n_factors": _FACTOR_LADDER}
_FIRST_RUNGS, _PATIENTS_PER_GROUP, _SEARCH_DRAWS = 6, 5, 100
_SPLITS, _SEARCH, _FIT = range(3)


class Effort(NamedTuple):
    seed: int
    n_chains: int
    n_sweeps: int

    @classmethod
    def checked(cls, rng: checks.Seed, n_chains: int | None, n_sweeps: int | None) -> "Effort":
        return cls(
            checks.seed(rng),
            8 if n_chains is None else checks.count("n_chains", n_chains, high=1000),
            600 if n_sweeps is None else checks.count("n_sweeps", n_sweeps, low=4, high=10**7),
        )

    @property
    def params(self) -> dict[str, int]:
        return {"n_chains": self.n_chains, "n_sweeps": self.n_sweeps, "rng": self.seed}

    @property
    def search_sweeps(self) -> int:
        return max(min(self.n_sweeps, 50), self.n_sweeps // 3)


def shuffled(patients: np.ndarray, seed: int, stream: tuple[int, ...]) -> np.ndarray:
    return np.random.default_rng(np.random.SeedSequence(seed, spawn_key=(_SPLITS, *stream))).permutation(
        patients
    )


def fold_of(coding: pd.DataFrame, codes: np.ndarray, training: np.ndarray, held: np.ndarray) -> Any:
    from .samplers import make_fold

    variables = variables_of(coding)
    n_phenotypes = int((variables["view"] == "").sum())
    return make_fold(codes[training], variables["n_levels"].to_numpy(), n_phenotypes, codes[held])


def split(source: Source, patients: np.ndarray, held: np.ndarray) -> Any:
    """A fold of `patients` whose bands, cut points and features owe nothing to those `held` out."""
    training = np.setdiff1d(patients, held)
    return fold_of(*source.learn(training), training, held)


def search_folds(
    source: Source, patients: np.ndarray, seed: int, stream: tuple[int, ...] = ()
) -> Callable[[], tuple[Any, ...]]:
    """The folds of a search among `patients`, made when first asked for."""

    @cache
    def folds() -> tuple[Any, ...]:
        if len(patients) < MIN_TO_SPLIT:
            raise InputError(
                f"Choosing a model's size takes {MIN_TO_SPLIT} patients, not {len(patients)}; give the sizes."
            )
        parts = np.array_split(shuffled(patients, seed, stream), N_FOLDS)
        return tuple(split(source, patients, held) for held in parts[: -(-ENOUGH_HELD_OUT // len(parts[0]))])

    return folds


def paired_table(scores: np.ndarray) -> pd.DataFrame:
    """From each candidate's (row's) log likelihood of each patient: its mean, and its gap to the best."""
    gaps = scores - scores[scores.mean(axis=1).argmax()]
    errors = [values.std(axis=1, ddof=1) / math.sqrt(scores.shape[1]) for values in (scores, gaps)]
    return pd.DataFrame(
        {
            "log_likelihood": scores.mean(axis=1),
            "se": errors[0],
            "difference": gaps.mean(axis=1),
            "difference_se": errors[1],
        }
    )


class _Axis:
    """The values of one size that a search has opened, and those that it may still open."""

    def __init__(self, name: str, given: list[int] | None, low: int, high: int) -> None:
        ladder = _LADDERS.get(name, _SUBGROUP_LADDER)
        self.rungs = given or sorted({low, *(size for size in ladder if low <= size <= high)})
        self.n_open = len(self.rungs) if given else _FIRST_RUNGS
        self.is_given = given is not None

    @property
    def open(self) -> list[int]:
        return self.rungs[: self.n_open]

    def is_far_below(self, size: int, best: int) -> bool:
        return sum(size < rung <= best for rung in self.rungs) > 2

    def widen(self, best: int) -> None:
        if best == self.open[-1]:
            self.n_open += 2


def _grid(axes: list[_Axis]) -> list[Sizes]:
    points = list(product(*(axis.open for axis in axes)))
    if len(axes) == 1:
        return points
    if not axes[1].is_given:
        # As many topics as subgroups restricts nothing, so that point is always worth a try.
        points += [(size, size) for size in axes[0].open if size <= axes[1].open[-1]]
    return sorted({point for point in points if point[1] <= point[0]})


def _search_sampler(model: Model, effort: Effort, data: tuple[Any, ...], fold: int, sizes: Sizes) -> Sampler:
    """Few draws favour large models, whose duplicate classes act as further draws. So where draws are cheap
    to keep and to score, a search takes more of them."""
    sampler: Any = model.sampler(effort.search_sweeps, fold, sizes)
    is_cheap = model.name != "simplex_factor" and data[fold].offsets[-1] <= 2000
    chosen: Sampler = replace(sampler, n_draws=_SEARCH_DRAWS) if is_cheap else sampler
    return chosen


def choose_sizes(
    model: Model,
    folds: Callable[[], tuple[Any, ...]],
    n_patients: int,
    runner: Runner,
    effort: Effort,
    stream: tuple[int, ...] = (),
) -> tuple[Sizes, pd.DataFrame | None]:
    """The sizes to fit, and the table of the search if there was a choice.

    The smallest model within one standard error of the best is taken, the error being that of the paired
    differences between patients. The grid widens, around the best, while that lies on its edge.
    """
    if not model.axes:
        return (FIRST_TRUNCATION,), None
    fewest = {"n_subgroups": (model.axes.get("n_topics") or [1])[0]}
    most = max(2, n_patients // _PATIENTS_PER_GROUP)
    axes = [_Axis(name, given, fewest.get(name, 1), most) for name, given in model.axes.items()]
    if len(_grid(axes)) == 1:
        return _grid(axes)[0], None

    scores: dict[Sizes, np.ndarray] = {}
    data, points = folds(), _grid(axes)
    while points:
        chains = [
            Chain(
                _search_sampler(model, effort, data, fold, point),
                effort.seed,
                (_SEARCH, *stream, fold, *point),
            )
            for point in points
            for fold in range(len(data))
        ]
        results = iter(runner.run(data, chains))
        for point in points:
            scores[point] = np.concatenate([next(results)["log_density"] for _ in data])
        best = max(scores, key=lambda point: scores[point].mean())
        for axis, size in zip(axes, best, strict=True):
            axis.widen(size)
        points = [
            point
            for point in _grid(axes)
            if point not in scores and not any(map(_Axis.is_far_below, axes, point, best))
        ]

    points = sorted(scores)
    table = paired_table(np.array([scores[point] for point in points]))
    chosen = int(np.argmax(table["difference"] + table["difference_se"] >= 0))
    table = pd.concat([pd.DataFrame(points, columns=list(model.axes)), table], axis=1)
    return points[chosen], table.assign(chosen=table.index == chosen)


def run_chains(
    model: Model, sizes: Sequence[Sizes], data: tuple[Any, ...], runner: Runner, effort: Effort
) -> list[list[State]]:
    """Each fold's finished chains, at that fold's sizes. A Dirichlet process is given room to spare."""
    chains = [
        Chain(model.sampler(effort.n_sweeps, fold, sizes[fold]), effort.seed, (_FIT, fold, chain))
        for fold in range(len(data))
        for chain in range(effort.n_chains)
    ]
    results = runner.run(data, chains)
    if not model.axes:
        truncation, in_use = sizes[0][0], np.array([result["trace"][:, 1] for result in results])
        # Chains start with three eighths of the room filled. If few classes merged, more may exist.
        if truncation < MAX_SIZE and (
            np.median(in_use) > 0.3 * truncation or in_use.max() > 0.7 * truncation
        ):
            return run_chains(model, [(2 * truncation,)] * len(data), data, runner, effort)
        if in_use.max() > 0.7 * truncation:
            log.warning(f"The Dirichlet process has nearly filled its limit of {MAX_SIZE} classes.")
    return [results[first : first + effort.n_chains] for first in range(0, len(results), effort.n_chains)]
