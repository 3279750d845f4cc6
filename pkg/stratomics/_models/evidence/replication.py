"""Whether disjoint halves of the patients give the same groups, for each number of groups."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd

from ...chains import Runner, State
from ...stats.agreement import adjusted_rands
from ...stats.kmeans import best_of, nearest, seed_centres
from ..constants import CONSTANTS
from .resampling import MAX_PATIENTS, Task, batch_sizes, principal_axes, run_tasks, white_clouds

N_STARTS, N_STEPS = 3, 6
"""Of k-means on each half."""
_PATIENTS_PER_GROUP = 4


class Replication(NamedTuple):
    table: pd.DataFrame
    """By number of groups: ``replicability``, the mean adjusted Rand index between halves; ``chance``, the
    same in Gaussian twins; ``excess``, (replicability - chance) / (1 - chance); and their standard errors."""
    centres: dict[int, np.ndarray]
    """For each number, halves by groups by coordinates."""


def halves_of(clouds: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """From clouds by patients by coordinates, positions: clouds by two disjoint halves by patients."""
    n_clouds, n_patients, _ = clouds.shape
    size = min(n_patients, MAX_PATIENTS) // 2
    return np.stack([rng.choice(n_patients, (2, size), replace=False) for _ in range(n_clouds)])


@dataclass(frozen=True)
class _Splits(Task):
    """Splits of the cohort, and as many twins with one split each."""

    n_splits: int
    max_number: int

    def draw(self, data: np.ndarray, rng: np.random.Generator) -> State:
        twins = white_clouds(self.n_splits, (min(len(data), MAX_PATIENTS), data.shape[1]), rng)
        parts = []
        for clouds in (np.broadcast_to(data, (self.n_splits, *data.shape)), twins * data.std(axis=0)):
            parts.append(clouds[np.arange(self.n_splits)[:, None, None], halves_of(clouds, rng)])
        halves = np.concatenate(parts).reshape(4 * self.n_splits, -1, data.shape[1])
        both = halves.reshape(2 * self.n_splits, -1, data.shape[1])
        starts, drawn = seed_centres(halves, self.max_number, N_STARTS, rng), {}
        for number in range(2, self.max_number + 1):
            centres = best_of(halves, starts[:, :, :number], N_STEPS)
            labels = nearest(both, centres.reshape(len(both), 2, -1, data.shape[1]))
            drawn[f"own_{number}"], drawn[f"twin_{number}"] = np.split(
                adjusted_rands(*labels.swapaxes(0, 1)), 2
            )
            drawn[f"centres_{number}"] = centres[: 2 * self.n_splits]
        return drawn


def replicate(points: np.ndarray, runner: Runner) -> Replication:
    """Cluster two halves by k-means, carry both results to all their patients, and compare; many times.

    `points` are centred. The table is empty if they are too few to halve.
    """
    numbers = range(2, min(CONSTANTS.max_number, len(points) // _PATIENTS_PER_GROUP) + 1)
    own, twin, centres = np.empty((0, 2)), np.empty((0, 2)), {}
    if numbers and np.ptp(points, axis=0).any():
        axes = principal_axes(points, min(CONSTANTS.n_factors, len(points) - 2))
        tasks = [_Splits(size, numbers[-1]) for size in batch_sizes(CONSTANTS.n_splits, len(points))]
        drawn = run_tasks(runner, points @ axes, tasks)
        own, twin = (np.stack([drawn[f"{name}_{number}"] for number in numbers]) for name in ("own", "twin"))
        centres = {number: drawn[f"centres_{number}"] @ axes.T for number in numbers}
    return Replication(replication_table(list(centres), own, twin), centres)


def replication_table(numbers: Sequence[int], own: np.ndarray, twin: np.ndarray) -> pd.DataFrame:
    """`Replication.table`, from the indices between halves of the cohort and of twins: numbers by splits."""
    (mean, error), (chance, chance_error) = (
        (scores.mean(axis=1), scores.std(axis=1, ddof=1) / np.sqrt(scores.shape[1])) for scores in (own, twin)
    )
    room = (1 - chance).clip(min=1e-3)
    columns = {
        "replicability": mean,
        "replicability_se": error,
        "replicability_sd": own.std(axis=1, ddof=1),
        "chance": chance,
        "chance_se": chance_error,
        "excess": (mean - chance) / room,
        "excess_se": np.hypot(error, chance_error * (1 - mean) / room) / room,
    }
    return pd.DataFrame(columns, index=pd.Index(numbers, name="n_subtypes", dtype=int))


def preferred(replicability: np.ndarray, excess: np.ndarray) -> np.ndarray:
    """Along the last axis, the first position whose excess is within the tolerance of the largest.

    Heavy tails alone give many small groups a slight excess. So where none is large, replicability ranks.
    """
    scores = np.where(excess.max(axis=-1, keepdims=True) >= CONSTANTS.least_excess, excess, replicability)
    return np.asarray((scores >= scores.max(axis=-1, keepdims=True) - CONSTANTS.tolerance).argmax(axis=-1))


def best_number(replication: Replication) -> int:
    table = replication.table
    return (
        int(table.index[int(preferred(*table[["replicability", "excess"]].to_numpy().T))])
        if len(table)
        else 1
    )
