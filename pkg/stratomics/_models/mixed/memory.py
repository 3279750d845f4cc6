"""What a fit or a comparison of the mixed factor family takes in memory, known before it starts."""

from collections.abc import Iterable

from ..._base.memory import require_memory
from .search import N_FOLDS, Sampling
from .specification import FIRST_TRUNCATION, Sizes, Specification
from .variables import Source

N_ANCHORS = 1000
"""The patients by whom draws are aligned."""


def largest_sizes(model: Specification) -> Sizes:
    """The largest sizes asked for. One that is left to the search counts as 1 until it is chosen."""
    return tuple(max(given or [1]) for given in model.axes.values()) or (FIRST_TRUNCATION,)


def _draw_bytes(source: Source, sizes: Sizes, sampling: Sampling) -> int:
    """One chain's draws: a float32 for each level in each subgroup and topic."""
    return 4 * sampling.n_draws * len(source.coding) * sum(sizes)


def _running_bytes(source: Source, sizes: Sizes, sampling: Sampling, n_splits: int, n_jobs: int) -> int:
    """The splits and the search's folds, the indicators that start them, the live chains, and all traces."""
    n_patients, n_levels = len(source.codes), len(source.coding)
    folds = (n_splits + N_FOLDS) * (source.codes.size + 128 * n_patients)
    indicators = 12 * min(n_patients, 1000) * n_levels
    chain = 2 * _draw_bytes(source, sizes, sampling) + 8 * n_patients * (sizes[0] + 16)
    return folds + indicators + n_jobs * chain + 48 * n_splits * sampling.n_chains * sampling.n_sweeps


def check_fit_memory(source: Source, sizes: Sizes, sampling: Sampling, n_jobs: int) -> None:
    """A fit also holds every chain's draws, four times over while they are aligned and summarised."""
    n_patients = len(source.codes)
    anchors = 8 * sampling.n_draws * min(n_patients, N_ANCHORS) * sizes[0]
    kept = sampling.n_chains * (4 * _draw_bytes(source, sizes, sampling) + anchors)
    shares = (32 + 16 * n_jobs) * n_patients * sizes[0]
    require_memory(_running_bytes(source, sizes, sampling, 1, n_jobs) + kept + shares, "This fit")


def check_comparison_memory(
    source: Source, models: Iterable[Specification], sampling: Sampling, n_splits: int, n_jobs: int
) -> None:
    """A comparison keeps no draws, but holds all its splits at once."""
    needs = [_running_bytes(source, largest_sizes(model), sampling, n_splits, n_jobs) for model in models]
    require_memory(max(needs), "This comparison")
