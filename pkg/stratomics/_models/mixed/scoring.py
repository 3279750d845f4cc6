"""Patients' probabilities under the draws of a fit."""

from collections.abc import Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numpy as np
import pandas as pd
from mudata import MuData

from ...chains import State
from .variables import encode, variables_of

PARTICLES_FOR_SHARES = 16


def scored_draws(
    codes: np.ndarray, offsets: np.ndarray, draws: State, n_jobs: int, **options: int
) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """For each draw in turn, the patients' log probabilities and shares."""
    from .samplers import score_draw

    def score(draw: int) -> tuple[np.ndarray, np.ndarray]:
        return score_draw(codes, offsets, draws, draw, **options)

    n_draws, batch = len(draws["weights"]), 4 * n_jobs
    with ThreadPoolExecutor(n_jobs) as pool:
        for first in range(0, n_draws, batch):
            yield from pool.map(score, range(first, min(first + batch, n_draws)))


def mean_scores(
    codes: np.ndarray, offsets: np.ndarray, draws: State, n_jobs: int, **options: int
) -> tuple[np.ndarray, np.ndarray]:
    """Each patient's log predictive probability and mean shares; NaN for one without data."""
    n_draws, n_groups = np.shape(draws["weights"])
    log_total, total = np.full(len(codes), -np.inf), np.zeros((len(codes), n_groups))
    for log_density, shares in scored_draws(codes, offsets, draws, n_jobs, **options):
        log_total = np.logaddexp(log_total, log_density)
        total += shares
    has_none = codes.max(axis=1) < 0
    log_total[has_none] = total[has_none] = np.nan
    return log_total - np.log(n_draws), total / n_draws


def of_labelled(shares: np.ndarray, labelled: np.ndarray) -> np.ndarray:
    """The shares of the groups that have labels, in the labels' order, scaled to sum to 1."""
    return np.asarray(shares[:, labelled] / shares[:, labelled].sum(axis=1, keepdims=True))


def calibrated(probabilities: np.ndarray, temperature: float, floor: float) -> np.ndarray:
    """p ** (1 / temperature), normalised, with the share `floor` spread evenly. The order of groups stays."""
    powers = (probabilities / probabilities.max(axis=1, keepdims=True)) ** (1 / temperature)
    return np.asarray((1 - floor) * powers / powers.sum(axis=1, keepdims=True) + floor / powers.shape[1])


def label_names(n_labels: int) -> list[str]:
    return [str(label + 1) for label in range(n_labels)]


def likeliest(probabilities: np.ndarray) -> np.ndarray:
    """Each row's largest column, or -1 for a patient without data."""
    return np.where(np.isnan(probabilities[:, 0]), -1, np.nan_to_num(probabilities).argmax(axis=1))


def stored_offsets(fit: Mapping[str, Any]) -> np.ndarray:
    return np.append(0, np.cumsum(variables_of(fit["coding"])["n_levels"].to_numpy()))


def subgroup_probabilities(fit: Mapping[str, Any], new: MuData) -> pd.DataFrame:
    """Conformed patients' probabilities of a fit's subgroups, worked out as its own patients' were."""
    _, shares = mean_scores(
        encode(fit["coding"], new), stored_offsets(fit), fit["draws"], 1, n_particles=PARTICLES_FOR_SHARES
    )
    shares = of_labelled(shares, fit["draws"]["labelled"])
    if "calibration" in fit:
        shares = calibrated(shares, **fit["calibration"])
    return pd.DataFrame(shares, new.obs_names, label_names(shares.shape[1]))
