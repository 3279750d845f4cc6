"""What resampling says about one division, and about each patient's place in it."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from ...chains import Runner, State
from ...stats.agreement import matched_to
from ...stats.kmeans import best_of, centres_of, distances, nearest, seed_centres
from ...stats.subsets import scatter
from ..constants import CONSTANTS
from .gaps import gaps_between
from .replication import N_STARTS, N_STEPS, Replication, best_number, halves_of, preferred
from .resampling import MAX_PATIENTS, Task, batch_sizes, run_tasks

_ATYPICAL_CONFIDENCE = 0.5
_NUMBER_DRAWS = 1000
_REFIT_SPREAD = 0.075
"""About how far a number's excess replicability moves when a fifth of the patients are left out."""
_BLOCK = 4096
_MIN_SPREAD = 0.1
"""Of log squared distances. Patients who are all but identical must not make a slight difference atypical."""


class Assessment(NamedTuple):
    """Arrays over the patients, with groups numbered from 0."""

    replicability: np.ndarray
    """The share of halves whose clustering gives the patient the same label."""
    confidence: np.ndarray
    """The same, where the number of groups may change too."""
    second: np.ndarray
    """The nearest other group; -1 if there is none."""
    atypical: np.ndarray
    gaps: pd.DataFrame
    subtypes: pd.DataFrame
    sample: np.ndarray
    """The positions of the patients in `resampled`."""
    resampled: np.ndarray
    """Halves by patients: the labels that each half's clustering gives."""


@dataclass(frozen=True)
class _Halves(Task):
    """k-means on halves. The cohort's groups are one of the starts, since random ones miss a rare group."""

    n_splits: int

    def draw(self, data: tuple[np.ndarray, np.ndarray], rng: np.random.Generator) -> State:
        points, centres = data
        rows = halves_of(np.broadcast_to(points, (self.n_splits, *points.shape)), rng)
        halves, own = points[np.concatenate(rows)], np.tile(centres, (2 * self.n_splits, 1, 1, 1))
        fresh = seed_centres(halves, len(centres), N_STARTS, rng)
        starts = np.concatenate([own, fresh], axis=1) if fresh.shape[2] == len(centres) else own
        return {"centres": best_of(halves, starts, N_STEPS)}


def assess(
    points: np.ndarray,
    labels: np.ndarray,
    runner: Runner,
    *,
    defining: np.ndarray | None = None,
    replication: Replication | None = None,
    remoteness: np.ndarray | None = None,
) -> Assessment:
    """Resample the `defining` patients (a mask; all by default), and judge everyone.

    Give `replication` if it chose the number of groups. `remoteness` is each patient's squared distance
    from their group, where the caller knows it better than from `points`.
    """
    rows = np.arange(len(points)) if defining is None else np.flatnonzero(defining)
    sample = rows[scatter(len(rows), MAX_PATIENTS)]
    # A rare group must be in the sample, to be matched.
    sample = np.union1d(sample, rows[np.unique(labels[rows], return_index=True)[1]])
    centres = centres_of(points[rows], labels[rows])
    apart = distances(points, centres).T + np.square(points).sum(axis=1, keepdims=True)
    is_own = labels[:, None] == np.arange(len(centres))
    atypical = is_remote(apart[is_own] if remoteness is None else remoteness)

    confidence = replicability = np.ones(len(points))
    second, resampled = np.full(len(points), -1), np.zeros((1, len(sample)), dtype=int)
    if len(centres) > 1:
        tasks = [_Halves(size) for size in batch_sizes(CONSTANTS.n_splits, len(rows))]
        of_halves = run_tasks(runner, (points[rows], centres), tasks)["centres"]
        confidence = replicability = _kept(points, labels, of_halves, sample)
        if replication is not None:
            confidence = _over_numbers(points, labels, replication, sample, replicability)
        confidence = np.where(atypical, np.minimum(confidence, _ATYPICAL_CONFIDENCE), confidence)
        second, resampled = np.where(is_own, np.inf, apart).argmin(axis=1), nearest(points[sample], of_halves)
    sizes = np.bincount(labels)
    subtypes = pd.DataFrame(
        {"n_patients": sizes, "replicability": np.bincount(labels, replicability) / sizes},
        index=pd.RangeIndex(1, len(sizes) + 1, name="subtype"),
    )
    gaps = gaps_between(points[rows], labels[rows])
    return Assessment(replicability, confidence, second, atypical, gaps, subtypes, sample, resampled)


def is_remote(squared_distances: np.ndarray) -> np.ndarray:
    logs = np.log(squared_distances.clip(min=1e-6))
    deviations = logs - np.median(logs)
    spread = max(1.4826 * float(np.median(np.abs(deviations))), _MIN_SPREAD)
    return np.asarray(deviations > CONSTANTS.atypical_z * spread)


def _kept(points: np.ndarray, labels: np.ndarray, centres: np.ndarray, sample: np.ndarray) -> np.ndarray:
    """For each patient, the share of clusterings whose nearest centre is the match of their group."""
    names = matched_to(labels[sample], nearest(points[sample], centres), centres.shape[1])
    kept = np.empty(len(points))
    for start in range(0, len(points), _BLOCK):
        part = slice(start, start + _BLOCK)
        kept[part] = (np.take_along_axis(names, nearest(points[part], centres), axis=1) == labels[part]).mean(
            axis=0
        )
    return kept


def _over_numbers(
    points: np.ndarray, labels: np.ndarray, replication: Replication, sample: np.ndarray, own: np.ndarray
) -> np.ndarray:
    """`_kept`, averaged over the numbers that a refit might choose, as the excesses move by their errors."""
    table = replication.table
    noise = np.random.default_rng(0).standard_normal((_NUMBER_DRAWS, len(table)))
    moves = noise * np.hypot(table["excess_se"].to_numpy(), _REFIT_SPREAD)
    moved = (table[name].to_numpy() + moves for name in ("replicability", "excess"))
    chances = np.bincount(preferred(*moved), minlength=len(table)) / _NUMBER_DRAWS
    best, n_groups = best_number(replication), int(labels.max()) + 1
    # Where gaps divided the best number further, they would divide any smaller one too.
    settled = range(n_groups + 1) if n_groups > best else {best, n_groups}
    confidence = np.zeros(len(points))
    for number, chance in zip(table.index[chances > 0], chances[chances > 0], strict=True):
        confidence += chance * (
            own if number in settled else _kept(points, labels, replication.centres[number], sample)
        )
    return confidence.clip(max=1)


def as_record(
    p_value: float, numbers: pd.DataFrame, best: int, assessment: Assessment, patients: pd.Index
) -> dict[str, Any]:
    """What a fit stores as ``evidence``. `patients` are the ids of the points that were assessed."""
    return {
        "p_value": p_value,
        "structure": bool(p_value <= CONSTANTS.level),
        "numbers": numbers,
        "best_number": best,
        "subtypes": assessment.subtypes.reset_index(),
        "gaps": assessment.gaps,
        "resampled_patients": patients[assessment.sample].to_numpy(dtype=object),
        "resampled_labels": assessment.resampled.astype(np.int16),
        "constants": CONSTANTS._asdict(),
    }
