"""What refitting halves of the cohort says about a fit's subgroups, and each patient's place in them."""

from dataclasses import dataclass, replace
from itertools import product
from typing import Any

import numpy as np
import pandas as pd

from ...chains import Runner, State
from ...stats.agreement import matched_to
from ...stats.subsets import scatter
from ..evidence.assessment import Assessment, is_remote
from ..evidence.gaps import gaps_between
from ..evidence.resampling import MAX_PATIENTS, Task, run_tasks
from .alignment import align
from .samplers import Fold, score_draw
from .scoring import PARTICLES_FOR_SHARES, calibrated
from .start import level_frequencies

N_REFITS = 16
_MAX_REFITTED, _N_DRAWS = 2000, 5
_TEMPERATURES, _FLOORS = (
    2.0 ** np.arange(-4, 5.1, 0.25),
    (0.001, 0.003, 0.01, 0.02, 0.04, 0.06, 0.1, 0.15, 0.25),
)
_ATYPICAL_CONFIDENCE, _ENOUGH_OBSERVED = 0.5, 0.8


@dataclass(frozen=True)
class _Refit(Task):
    """One short chain on a random half, whose draws then label all the patients."""

    sampler: Any

    def draw(self, data: Fold, rng: np.random.Generator) -> State:
        rows = rng.permutation(len(data.codes))[: (len(data.codes) + 1) // 2]
        half = (data._replace(codes=data.codes[rows], coordinates=data.coordinates[rows]),)
        state = self.sampler.advance(half, self.sampler.start(half, rng), rng, 0, self.sampler.n_sweeps)
        draws = self.sampler.finish(half, state, rng)
        shares = [
            score_draw(data.codes, data.offsets, draws, draw, PARTICLES_FOR_SHARES)[1]
            for draw in range(len(draws["weights"]))
        ]
        return {"labels": align(np.array(shares))[1].argmax(axis=1)[None]}


def assess(
    sampler: Any, fold: Fold, probabilities: np.ndarray, log_density: np.ndarray, runner: Runner
) -> tuple[Assessment, dict[str, float]]:
    """The assessment of the fold's patients, and the arguments of `calibrated` that give their confidence."""
    labels, n_groups = probabilities.argmax(axis=1), probabilities.shape[1]
    # Every subgroup must be in the sample, to be matched.
    sample = np.union1d(scatter(len(labels), _MAX_REFITTED), np.unique(labels, return_index=True)[1])
    atypical = is_remote(surprise(fold, log_density))
    resampled = matched = np.zeros((1, len(sample)), dtype=int)
    calibration, second = {"temperature": 1.0, "floor": 0.0}, np.full(len(labels), -1)
    if n_groups > 1:
        part = fold._replace(codes=fold.codes[sample], coordinates=fold.coordinates[sample])
        resampled = run_tasks(runner, part, [_Refit(replace(sampler, n_draws=_N_DRAWS))] * N_REFITS)["labels"]
        matched = np.take_along_axis(matched_to(labels[sample], resampled, resampled.max() + 1), resampled, 1)
        # A mixture's own probabilities are never sharpened; the simplex model's shares are no probabilities.
        coldest = 0 if hasattr(sampler, "n_factors") else 1
        calibration = _calibration(probabilities[sample], matched, _TEMPERATURES[coldest <= _TEMPERATURES])
        second = np.argsort(-probabilities, axis=1, kind="stable")[:, 1]
    confidence = calibrated(probabilities, **calibration).max(axis=1)
    confidence[atypical] = confidence[atypical].clip(max=_ATYPICAL_CONFIDENCE if n_groups > 1 else 1)
    replicability = np.full(len(labels), np.nan)
    replicability[sample] = (matched == labels[sample]).mean(axis=0)
    subgroups = pd.DataFrame(
        {"n_patients": np.bincount(labels), "replicability": pd.Series(replicability).groupby(labels).mean()}
    ).set_axis(pd.RangeIndex(1, n_groups + 1, name="subtype"))
    complete = _most_complete(fold.codes, labels)
    gaps = gaps_between(fold.coordinates[complete], labels[complete])
    stored = scatter(len(sample), MAX_PATIENTS)
    found = Assessment(
        replicability, confidence, second, atypical, gaps, subgroups, sample[stored], resampled[:, stored]
    )
    return found, calibration


def _most_complete(codes: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """In each subgroup, the patients with about as many values as is usual there.

    Those who lack a view lie together near the origin, which would make a gap, or fill one.
    """
    n_observed = pd.Series(np.count_nonzero(codes >= 0, axis=1))
    return np.asarray(n_observed >= _ENOUGH_OBSERVED * n_observed.groupby(labels).transform("median"))


def surprise(fold: Fold, log_density: np.ndarray) -> np.ndarray:
    """Each patient's -log probability, over the summed entropy of the variables that they have."""
    frequencies = level_frequencies(fold.codes, fold.offsets).clip(min=1e-12)
    by_variable = -np.add.reduceat(frequencies * np.log(frequencies), fold.offsets[:-1])
    return np.asarray(-log_density / np.einsum("ij,j->i", fold.codes >= 0, by_variable).clip(min=1e-6))


def _calibration(
    probabilities: np.ndarray, matched: np.ndarray, temperatures: np.ndarray
) -> dict[str, float]:
    """The temperature and floor under which the refits' labels are likeliest (after Guo et al. 2017).

    A label that matches no subgroup counts for all those that are not the patient's own.
    """
    groups = np.arange(probabilities.shape[1])
    others = (groups != probabilities.argmax(axis=1)[:, None]) / (len(groups) - 1)
    counts = (matched[..., None] == groups).sum(axis=0) + (matched < 0).sum(axis=0)[:, None] * others
    temperature, floor = max(
        product(temperatures, _FLOORS),
        key=lambda pair: np.vdot(counts, np.log(calibrated(probabilities, *pair))),
    )
    return {"temperature": float(temperature), "floor": floor}
