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
from .specification import FIRST_TRUNCATION, MAX_SIZE, Sizes, Specification
from .variables import variables_of

Learner = Callable[[np.ndarray], tuple[pd.DataFrame, np.ndarray]]
"""From the rows of the training patients, a coding and everyone's codes."""

N_FOLDS = 5
ENOUGH_HELD_OUT = 2000
"""A search uses no more of its folds than it takes to hold out this many patients."""
MIN_TO_SPLIT = 10

_SUBGROUP_GRID = (1, 2, 3, 4, 5, 6, 7, 8, 10, 12, 16, 20, 24, 32, 48, 64)
_TOPIC_GRID = (1, 2, 3, 4, 6, 8, 12, 16, 24, 32)
_FACTOR_GRID = (1, 2, 3, 4, 5, 6, 8, 12, 16, 24, 32)
_GRIDS = {"n_topics": _TOPIC_GRID, "n_factors": _FACTOR_GRID}
_FIRST_CANDIDATES, _PATIENTS_PER_GROUP, _SEARCH_DRAWS = 6, 5, 100
_SPLITS, _SEARCH, _FIT = range(3)


class Sampling(NamedTuple):
    """How much is sampled, and from which seed."""

    seed: int
    n_chains: int
    n_sweeps: int
    n_draws: int = 20
    """Kept of each chain."""

    @classmethod
    def checked(
        cls, rng: checks.Seed, n_chains: int | None, n_sweeps: int | None, few_groups: bool = False
    ) -> "Sampling":
        """With few groups a chain soon settles in one mode, so many short chains give the firmer labels."""
        chains, sweeps = (64, 100) if few_groups else (8, 600)
        if n_chains is not None:
            chains = checks.count("n_chains", n_chains, high=1000)
        if n_sweeps is not None:
            sweeps = checks.count("n_sweeps", n_sweeps, low=4, high=10**7)
        return cls(checks.seed(rng), chains, sweeps, min(20, max(5, 320 // chains)) if few_groups else 20)

    @property
    def params(self) -> dict[str, int]:
        return {"n_chains": self.n_chains, "n_sweeps": self.n_sweeps, "rng": self.seed}

    @property
    def search_sweeps(self) -> int:
        return max(min(self.n_sweeps, 100), self.n_sweeps // 3)


def shuffled(patients: np.ndarray, seed: int, stream: tuple[int, ...]) -> np.ndarray:
    return np.random.default_rng(np.random.SeedSequence(seed, spawn_key=(_SPLITS, *stream))).permutation(
        patients
    )


def fold_of(coding: pd.DataFrame, codes: np.ndarray, training: np.ndarray, held: np.ndarray) -> Any:
    from .samplers import make_fold

    variables = variables_of(coding)
    n_phenotypes = int((variables["view"] == "").sum())
    return make_fold(codes[training], variables["n_levels"].to_numpy(), n_phenotypes, codes[held])


def split(learn: Learner, patients: np.ndarray, held: np.ndarray) -> Any:
    """A fold of `patients` whose bands, cut points and features are learned without those `held` out."""
    training = np.setdiff1d(patients, held)
    return fold_of(*learn(training), training, held)


def search_folds(
    learn: Learner, patients: np.ndarray, seed: int, stream: tuple[int, ...] = ()
) -> Callable[[], tuple[Any, ...]]:
    """The folds of a search among `patients`, made when first asked for."""

    @cache
    def folds() -> tuple[Any, ...]:
        if len(patients) < MIN_TO_SPLIT:
            raise InputError(
                f"Choosing a model's size takes {MIN_TO_SPLIT} patients, not {len(patients)}; give the sizes."
            )
        parts = np.array_split(shuffled(patients, seed, stream), N_FOLDS)
        return tuple(split(learn, patients, held) for held in parts[: -(-ENOUGH_HELD_OUT // len(parts[0]))])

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
        grid = _GRIDS.get(name, _SUBGROUP_GRID)
        self.candidates = given or sorted({low, *(size for size in grid if low <= size <= high)})
        self.n_open = len(self.candidates) if given else _FIRST_CANDIDATES
        self.is_given = given is not None
        self.reach = 1 if name == "n_topics" else 2

    @property
    def open(self) -> list[int]:
        return self.candidates[: self.n_open]

    def is_far_from(self, size: int, best: int) -> bool:
        """Whether a size is too many steps from the best to be worth a fit."""
        return sum(min(size, best) < step <= max(size, best) for step in self.candidates) > self.reach

    def widen(self, best: int) -> None:
        if best == self.open[-1]:
            self.n_open += 2


def _grid(axes: list[_Axis]) -> list[Sizes]:
    points = list(product(*(axis.open for axis in axes)))
    if len(axes) == 1:
        return points
    if not axes[1].is_given:
        # With as many topics as subgroups the profiles are unconstrained, so that point is always tried.
        points += [(size, size) for size in axes[0].open if size <= axes[1].open[-1]]
    return sorted({point for point in points if point[1] <= point[0]})


def _search_sampler(
    model: Specification, sampling: Sampling, data: tuple[Any, ...], fold: int, sizes: Sizes
) -> Sampler:
    """Few draws favour large models, whose duplicate classes act as further draws. So where draws are cheap
    to keep and to score, a search takes more of them."""
    sampler: Any = model.sampler(sampling.search_sweeps, fold, sizes)
    is_cheap = model.name != "simplex_factor" and data[fold].offsets[-1] <= 2000
    chosen: Sampler = replace(sampler, n_draws=_SEARCH_DRAWS) if is_cheap else sampler
    return chosen


def choose_sizes(
    model: Specification,
    folds: Callable[[], tuple[Any, ...]],
    n_patients: int,
    runner: Runner,
    sampling: Sampling,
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
                _search_sampler(model, sampling, data, fold, point),
                sampling.seed,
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
            if point not in scores and not any(map(_Axis.is_far_from, axes, point, best))
        ]

    points = sorted(scores)
    table = paired_table(np.array([scores[point] for point in points]))
    chosen = int(np.argmax(table["difference"] + table["difference_se"] >= 0))
    table = pd.concat([pd.DataFrame(points, columns=list(model.axes)), table], axis=1)
    return points[chosen], table.assign(chosen=table.index == chosen)


def run_chains(
    model: Specification, sizes: Sequence[Sizes], data: tuple[Any, ...], runner: Runner, sampling: Sampling
) -> list[list[State]]:
    """Each fold's finished chains. A Dirichlet process that nears its truncation is run again with more."""
    samplers: list[Any] = [model.sampler(sampling.n_sweeps, fold, size) for fold, size in enumerate(sizes)]
    chains = [
        Chain(replace(sampler, n_draws=sampling.n_draws), sampling.seed, (_FIT, fold, chain))
        for fold, sampler in enumerate(samplers)
        for chain in range(sampling.n_chains)
    ]
    results = runner.run(data, chains)
    if not model.axes:
        truncation, in_use = sizes[0][0], np.array([result["trace"][:, 1] for result in results])
        # Chains start with 3/8 of the truncation in use. If few of those merged, more classes may exist.
        if truncation < MAX_SIZE and (
            np.median(in_use) > 0.3 * truncation or in_use.max() > 0.7 * truncation
        ):
            return run_chains(model, [(2 * truncation,)] * len(data), data, runner, sampling)
        if in_use.max() > 0.7 * truncation:
            log.warning(f"The Dirichlet process has nearly filled its limit of {MAX_SIZE} classes.")
    return [results[first : first + sampling.n_chains] for first in range(0, len(results), sampling.n_chains)]
