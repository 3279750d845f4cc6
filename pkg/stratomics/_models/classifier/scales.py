"""Bringing measurements such as expression to a signature's scale, one patient at a time.

Some genes are always high and others always low. Where a signature's centres keep that profile, a patient
carries their own yardstick: counts, TPM, logarithms and intensities can all be laid on it.
"""

from enum import IntEnum
from statistics import NormalDist
from typing import NamedTuple

import numpy as np
import pandas as pd

from ..._core.blocks import row_medians, spread_evenly
from ..._core.kinds import COUNT_KINDS, LARGE_COUNT
from ..._core.signature import View
from ...pp.values import ranks
from .gaussian import CLIP, Gaussian, squared_distances
from .standardising import keep_profile

_CHECKED = 300
_RELATED, _UNRELATED = 0.3, 0.15
_FEW, _MANY = 10, 50
_FREE = 3.0
_LARGEST_LOG = 60
_EXPECTED_DISTANCE = 2.0
_NORMAL_SCORES = np.array([NormalDist().inv_cdf((step + 0.5) / 9) for step in range(9)])


class Route(IntEnum):
    """What a patient's values need."""

    AS_IS = 0
    SHIFT = 1
    RANK = 2
    COHORT = 3
    """Only the rest of their cohort can place them."""


class Placing(NamedTuple):
    routes: np.ndarray
    take_log: np.ndarray
    other_units: np.ndarray
    """Whether the values were evidently processed in another way than the signature's."""


def is_counts(view: View) -> bool:
    return view["kind"] in COUNT_KINDS


def unknown_directions(view: View, features: pd.DataFrame, route: int = Route.AS_IS) -> np.ndarray:
    """What a route leaves unknown of a patient, in standard units: their level, and then their range."""
    centre, spread = (features[column].to_numpy() for column in ("centre", "spread"))
    directions = np.array([np.ones(len(centre)), (centre - centre.mean()) / max(centre.std(), 1e-9)])
    n_unknown = max(int(route), is_counts(view))
    return np.asarray(_FREE * np.median(spread) * directions[:n_unknown] / spread, dtype=np.float32)


def row_means(values: np.ndarray) -> np.ndarray:
    """The mean of each row's values, 0 for none. Faster than `numpy.nanmean`, and silent."""
    means = values.mean(axis=1)
    gappy = np.isnan(means)
    part = values[gappy]
    means[gappy] = np.nansum(part, axis=1) / np.maximum((~np.isnan(part)).sum(axis=1), 1)
    return np.asarray(means)


def _logged(values: np.ndarray) -> np.ndarray:
    return np.asarray(np.log2(np.maximum(values, 0) + 1))


def compare(values: np.ndarray, profile: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """For each patient, over their features: their variance, the profile's, and the correlation."""
    profile = profile + 0 * values
    own, usual = (each - row_means(each)[:, None] for each in (values, profile))
    variances = row_means(own * own), row_means(usual * usual)
    return *variances, row_means(own * usual) / np.sqrt(np.maximum(variances[0] * variances[1], 1e-20))


def place(view: View, features: pd.DataFrame, model: Gaussian, raw: np.ndarray) -> Placing:
    """Decide each patient's route from their own values."""
    columns = spread_evenly(np.arange(raw.shape[1]), _CHECKED)
    centre, spread = (features[column].to_numpy(np.float32)[columns] for column in ("centre", "spread"))
    values, model = raw.take(columns, axis=1), model.on(columns)
    counts = np.maximum((~np.isnan(values)).sum(axis=1), 1)
    whole = row_means(np.abs(values - np.rint(values))) == 0
    positive = ~(np.fmin.reduce(values, axis=1) < 0)
    take_log = positive & (np.fmax.reduce(values, axis=1) > LARGE_COUNT)
    if view["unlogged"]:
        doubtful = values[~take_log]
        distances = [row_means(np.abs(each - centre)) for each in (_logged(doubtful), doubtful)]
        take_log[~take_log] = distances[0] < distances[1]
    elif (features["centre"] + CLIP * features["spread"]).max() > LARGE_COUNT:
        take_log[:] = False  # The signature's own values are that large, as percentages are.
    values[take_log] = _logged(values[take_log])

    z = np.clip((values - centre) / spread, -CLIP, CLIP)
    level, size = np.abs(row_means(z)), row_medians(np.abs(z))
    # How far a patient's mean may stray by biology alone: markers of one pathway rise together.
    average = np.full((1, len(columns)), 1 / len(columns))
    within = float(model.covariance_of(average)[0, 0]) + (1 / counts - 1 / len(columns))
    usual_level = level <= np.abs(model.means @ average.T).max() + 4 * np.sqrt(within)
    usual_size = (size < 2.5) & ((size > 0.15) | (counts < _MANY))
    possible = (usual_level | (level < 1.2)) & (usual_size | (counts < _FEW))
    # Far out along the factors, a patient is extreme in every feature and yet as the model expects.
    extreme = np.flatnonzero(~possible & (size >= 1))
    distances = squared_distances(model, (values[extreme] - centre) / spread).min(axis=1)
    possible[extreme] = distances < _EXPECTED_DISTANCE * counts[extreme]
    routes = np.where(possible, Route.AS_IS, Route.COHORT)

    if keep_profile(view["features"]):
        own, usual, correlation = compare(values, centre)
        usual += np.square(spread).mean()
        slack = np.where(counts < _FEW // 2, np.inf, 2 * (0.15 + 1.5 / np.sqrt(counts)))
        unchanged = (
            usual_level & (np.abs(np.log(np.maximum(own, 1e-20) / usual)) <= slack) & (not is_counts(view))
        )
        own[~unchanged] = compare(_shifted(view, centre, values[~unchanged]), centre)[0]
        usual_range = np.abs(np.log(np.maximum(own, 1e-20) / usual)) <= slack
        related = correlation >= np.maximum(_RELATED, 2.3 / np.sqrt(counts + 1))
        routes[related & (counts >= _FEW)] = Route.RANK
        routes[usual_range & (related | (take_log & is_counts(view)))] = Route.SHIFT
        routes[unchanged] = Route.AS_IS
        routes[(correlation < _UNRELATED) & (counts >= _MANY)] = Route.COHORT
    elif is_counts(view):
        routes[take_log] = Route.SHIFT
    same_counts = (routes == Route.SHIFT) & (
        whole if view["kind"] == "counts" else is_counts(view) & ~take_log
    )
    other_units = ~same_counts & ((routes != Route.AS_IS) | (take_log != view["unlogged"]))
    return Placing(routes, take_log, other_units)


def on_scale(
    view: View, features: pd.DataFrame, values: np.ndarray, route: int, take_log: np.ndarray
) -> np.ndarray:
    """The raw values of patients who take one route, on the scale of the signature's centres."""
    centre, spread = (features[column].to_numpy(np.float32) for column in ("centre", "spread"))
    if route == Route.RANK:
        # The patient's n-th highest gene gets the value that the n-th highest usually has.
        usual = np.sort((centre[:, None] + spread[:, None] * _NORMAL_SCORES).ravel()).astype(np.float32)
        shares = (ranks(values.T).T - 0.5) / np.maximum((~np.isnan(values)).sum(axis=1), 1)[:, None]
        return np.where(np.isnan(values), values, usual[(np.nan_to_num(shares) * len(usual)).astype(np.intp)])
    if take_log.any():
        values[take_log] = _logged(values[take_log])
    return _shifted(view, centre, values) if route == Route.SHIFT else values


def _shifted(view: View, centre: np.ndarray, values: np.ndarray) -> np.ndarray:
    """Logarithms as they would be at the signature's depth. They are overwritten."""
    # Genes near zero do not follow depth, so the higher half tells it.
    higher = np.flatnonzero(centre >= np.median(centre)) if len(centre) >= _MANY else np.arange(len(centre))
    higher = spread_evenly(higher, 2 * _CHECKED)
    shifts = np.nan_to_num(row_medians(values[:, higher] - centre[higher]))[:, None]
    depths = np.exp2(-np.clip(shifts, -_LARGEST_LOG, _LARGEST_LOG))
    floored = ~(np.fmin.reduce(values, axis=1) < 0) & view["unlogged"]
    values[floored] = _logged((np.exp2(np.minimum(values[floored], _LARGEST_LOG)) - 1) * depths[floored])
    values[~floored] -= shifts[~floored]
    return values
