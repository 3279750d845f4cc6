"""What one view says about each new patient."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from ..._core.blocks import spread_evenly
from ..._core.kinds import QUANTILE_KINDS
from ..._core.signature import View
from .calibration import at_size, log_likelihoods, strangeness
from .gaussian import CLIP, Gaussian, squared_distances
from .platform import BIAS_SHARE, MIN_COHORT, cautious_rule, shared_offset
from .reading import Arrival
from .scales import Route, compare, unknown_directions
from .standardising import keep_profile, standardised

ATYPICAL = 2.5
"""In standard deviations of held-out patients' distances."""

_PATIENTS_PER_BLOCK, _SAMPLED_PATIENTS = 512, 500
_SAMPLED_FEATURES, _SMALL_PANEL, _LARGE_PANEL = 600, 20, 100
_COHORT_ALLOWANCE = 0.3
# Of the new patients' distance, the share that is common to them all: another batch, and beyond a batch.
_SHARED, _TOO_SHARED = 0.2, 0.45
# A platform keeps more of a tumour's correlation with its subtype's profile than this; a tissue does not.
_KEPT_CORRELATIONS = [0.76, 0.83, 0.92]
_OFFSET_FREEDOM = {False: 0.02, True: 1.0}


class Evidence(NamedTuple):
    """A row for each patient of the view."""

    log_likelihoods: np.ndarray
    """For each subtype, weighted as if this view were alone."""
    counts: np.ndarray
    oddness: np.ndarray
    """How many standard deviations further from every subtype than held-out patients are."""
    foreign: np.ndarray
    """From 0 to 1, how far the rule for other platforms was followed."""
    other_units: np.ndarray
    """Whether the values are in other units than the signature's, or share a platform's bias."""


def _blocks(rows: np.ndarray) -> Iterator[np.ndarray]:
    return (rows[start : start + _PATIENTS_PER_BLOCK] for start in range(0, len(rows), _PATIENTS_PER_BLOCK))


def _unknown(view: View, arrival: Arrival, route: int) -> np.ndarray:
    return unknown_directions(view, arrival.features, Route.AS_IS if route == Route.COHORT else route)


def weigh(view: View, arrival: Arrival, prior: np.ndarray) -> Evidence:
    """Score the patients by the signature's own rule, and by the cautious one as far as they are foreign."""
    n, table, routes = len(arrival.values), view["calibration"], arrival.routes
    scores, far, counts = np.zeros((n, len(prior))), np.zeros(n), np.zeros(n, dtype=int)
    for route in np.unique(routes):
        model = arrival.model.ignoring(_unknown(view, arrival, route))
        for rows in _blocks(np.flatnonzero(routes == route)):
            z = standardised(arrival.values[rows], arrival.features)
            measured = ~np.isnan(z)
            counts[rows] = np.count_nonzero(measured, axis=1)
            # Features that no one in the block has are dropped, which spares the slower way for gaps.
            columns = measured.any(axis=0)
            if columns.any():
                part, z = (model, z) if columns.all() else (model.on(columns), z[:, columns])
                distances = squared_distances(part, z)
                far[rows] = strangeness(part, z, distances)
                scores[rows] = log_likelihoods(
                    squared_distances(part, z, view["ridge"]) if view["ridge"] else distances
                )
    scores *= at_size(table, "weight", counts)[:, None]
    excess, scatter = far - at_size(table, "strangeness", counts), at_size(table, "scatter", counts)
    present, foreign, shared = counts > 0, np.zeros(n), 0.0
    if view["kind"] in QUANTILE_KINDS and present.any():
        shared = _shared_share(view, arrival, present)
        foreign = np.clip((excess / scatter - np.where(arrival.other_units, 0.5, ATYPICAL)) / 1.5, 0, 1)
        foreign[
            (routes == Route.COHORT) | ((routes == Route.RANK) & (counts < _SMALL_PANEL)) | (shared > 0)
        ] = 1
        foreign *= present
        if foreign.any() and len(prior) > 1:
            scores += foreign[:, None] * (_cautious(view, arrival, foreign > 0, prior, shared > 0) - scores)
        excess = _less_platform(view, arrival, excess, scores.argmax(axis=1), counts, shared)
    # As under Student's t, a patient who is far from every subtype is weaker evidence for any.
    scores *= np.exp(-np.maximum(excess - ATYPICAL * scatter, 0))[:, None]
    oddness = np.where(present, excess / scatter, np.nan)
    return Evidence(scores * present[:, None], counts, oddness, foreign, arrival.other_units | (shared > 0))


def _shared_share(view: View, arrival: Arrival, present: np.ndarray) -> float:
    """Of what the model leaves unexplained, the share common to a cohort; 0 unless it is a platform's.

    A cohort of one subtype has little left in common, since the model explains what subtypes share.
    """
    rows = spread_evenly(np.flatnonzero(present), _SAMPLED_PATIENTS)
    if len(rows) < MIN_COHORT or len(arrival.features) < MIN_COHORT:
        return 0.0
    z = np.nan_to_num(standardised(arrival.values[rows], arrival.features))
    model = arrival.model.ignoring(_unknown(view, arrival, int(np.median(arrival.routes[rows]))))
    model = model.ignoring(CLIP * model.means)._replace(means=0 * model.means[:1])
    common, *each = squared_distances(model, np.vstack([z.mean(axis=0), z]))[:, 0]
    share = float((common / max(np.mean(each), 1e-9) * len(z) - 1) / (len(z) - 1))
    return share if share > _SHARED else 0.0


def _cautious(
    view: View, arrival: Arrival, wanted: np.ndarray, prior: np.ndarray, as_cohort: bool
) -> np.ndarray:
    features, result = arrival.features, np.zeros((len(wanted), len(prior)))
    centre, spread = features["centre"].to_numpy(), features["spread"].to_numpy()
    # One rule serves a cohort, so that all share one offset; otherwise each route has its own.
    routes = (
        np.full(len(wanted), np.median(arrival.routes[wanted]), dtype=int) if as_cohort else arrival.routes
    )
    for route in np.unique(routes[wanted]):
        rows, centred = np.flatnonzero(wanted & (routes == route)), route == Route.COHORT
        bias = BIAS_SHARE * (not centred) * max(centre.var(), np.square(spread).mean()) / np.square(spread)
        rule = cautious_rule(arrival.model, _unknown(view, arrival, Route.RANK), bias)
        limit = (CLIP * np.sqrt(1 + bias)).astype(np.float32)
        parts = [rule.scores(standardised(arrival.values[block], features, limit)) for block in _blocks(rows)]
        scores, shares = (np.concatenate(part) for part in zip(*parts, strict=True))
        if (as_cohort or centred) and scores.shape[1]:
            sample = scores[spread_evenly(np.flatnonzero(shares >= np.median(shares) / 2), _SAMPLED_PATIENTS)]
            scores = scores - shared_offset(rule, sample, prior, _OFFSET_FREEDOM[bool(centred)])
        accuracy = float(at_size(view["calibration"], "accuracy", np.array(len(features))))
        result[rows] = rule.log_likelihoods(scores) * shares[:, None] * rule.tempering(prior, accuracy)
    return result


def _less_platform(
    view: View, arrival: Arrival, excess: np.ndarray, nearest: np.ndarray, counts: np.ndarray, shared: float
) -> np.ndarray:
    """The excess strangeness that a batch or a platform does not account for."""
    present, scatter = counts > 0, at_size(view["calibration"], "scatter", counts)
    if (arrival.routes == Route.COHORT).all():
        return np.asarray(excess - np.clip(np.median(excess[present]), 0, _COHORT_ALLOWANCE))
    if not keep_profile(view["features"]):
        return excess  # Without a profile, nothing tells a batch from another tissue.
    kept = np.concatenate(
        [_profile_kept(arrival, rows, nearest[rows]) for rows in _blocks(np.arange(len(counts)))]
    )
    # The surer it is that the values were processed otherwise, the more of the profile may be lost to that.
    signs = [
        arrival.converted,
        arrival.other_units | (0 < shared < _TOO_SHARED),
        np.full(len(kept), shared > 0),
    ]
    excused = kept >= np.select(signs, _KEPT_CORRELATIONS, np.inf)
    lost = (kept < _KEPT_CORRELATIONS[0]) & (counts >= _LARGE_PANEL)
    return np.where(
        excused, np.minimum(excess, 0), np.where(lost, np.maximum(excess, 2 * ATYPICAL * scatter), excess)
    )


def _profile_kept(arrival: Arrival, rows: np.ndarray, nearest: np.ndarray) -> np.ndarray:
    """Patients' correlation with their subtype's profile, as a share of what its own patients had."""
    columns = spread_evenly(np.arange(len(arrival.features)), _SAMPLED_FEATURES)
    model: Gaussian = arrival.model.on(columns)
    centre, spread = (arrival.features[part].to_numpy(np.float32)[columns] for part in ("centre", "spread"))
    values = arrival.values[rows[0] : rows[-1] + 1].take(columns, axis=1)
    _, variance, correlation = compare(values, (centre + spread * model.means)[nearest])
    usual = np.sqrt(variance / (variance + (np.square(spread) * model.variances).mean()))
    return np.asarray(correlation / np.maximum(usual, 1e-9))
