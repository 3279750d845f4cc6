"""One view of new patients, brought to a signature's scale or refused."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
import pandas as pd
from anndata import AnnData

from ..._base.errors import InputError
from ..._base.log import examples, log
from ..._base.memory import require_memory
from ..._core.blocks import row_medians, spread_evenly
from ..._core.kinds import (
    COPY_NUMBER_KINDS,
    QUANTILE_KINDS,
    RATIO_KINDS,
    as_beta,
    methylation_unit,
    named_like_methylation,
    take_census,
)
from ..._core.signature import View, outline_of_view
from ...pp.arriving import find_features, paired_values
from ...pp.conforming import MIN_TO_RECALIBRATE
from ...pp.misfits import CENTRED, bulk, centred_within, other_categories, other_kind, own_kind
from ...pp.values import logged_values
from .gaussian import CLIP, CORE, Gaussian, stored_gaussian
from .platform import mix_of
from .scales import Route, on_scale, place
from .standardising import centre_and_spread, keep_profile, standardised, unskewed
from .training import is_level, ratio_heights, squash

MIN_MIXED = 50
# A mix shows this share of the variance between subtypes. It is plain only above this much, since one subtype
# alone can vary three times as much as the others do.
_LEAST_SHARE, _LEAST_BETWEEN = 0.7, 2.0
_LEAST_BEYOND_NOISE = 0.4
_SAMPLED_PATIENTS, _SAMPLED_FEATURES = 1000, 300
_MIN_RATIOS, _MANY_FEATURES = 20, 100
_OFF_CENTRE = 0.5
_LEAST_M_SPREAD = 1.4
"""M-values spread by 2 or more, and z-scores by 1."""
_CALL_THRESHOLD, _CALL_RATIO = 0.2, 0.4
_PATIENTS_PER_BLOCK = 256
_NO_YARDSTICK = "its features do not rise and fall as the fit's do, as when either was centred or z-scored"


class Arrival(NamedTuple):
    """A view's patients on the features that a signature has for it."""

    features: pd.DataFrame
    model: Gaussian
    values: np.ndarray
    """On the scale of the features' centres. All NaN for a patient who is left out."""
    routes: np.ndarray
    other_units: np.ndarray
    """Whether the values seem to have been processed in another way than the signature's."""
    converted: np.ndarray
    """Whether that is beyond doubt. Another tissue, too, may be higher or lower as a whole."""
    centring: str = ""
    """If the values are right only for a mix of subtypes, why."""


def arrive(view: View, source: AnnData, name: str, scale: str) -> Arrival:
    """The values of `source`, which `scale` says to check, recalibrate or trust."""
    outline = outline_of_view(view)
    pairs = find_features(outline, source, name, np.ones(outline.n_vars, dtype=bool))
    pairs = pairs[pairs.index <= pairs.index.unique()[:CORE].max()]
    require_memory(6 * source.n_obs * len(pairs), f"View {name!r} of the new patients")
    places = outline.var_names[pairs.index.unique()].get_indexer(view["features"]["name"])
    columns = np.flatnonzero(places >= 0)
    features, model = view["features"].iloc[columns], stored_gaussian(view).on(columns)
    plain = np.zeros(source.n_obs, dtype=int)
    if view["kind"] in COPY_NUMBER_KINDS:
        values, converted = _copy_number(view, source, pairs, name, scale)
        arrival = Arrival(features, model, values, plain, np.full(source.n_obs, converted), plain > 0)
    else:
        arrival = Arrival(features, model, paired_values(source, pairs), plain, plain > 0, plain > 0)
    if np.isnan(np.fmax.reduce(arrival.values, axis=None)):
        return arrival
    if view["kind"] in QUANTILE_KINDS:
        return _measurements(view, arrival, source.obs_names, name, scale)
    if view["kind"] in RATIO_KINDS:
        return _ratios(view, arrival, source.obs_names, name, scale)
    if view["kind"] == "categorical":
        if scale != "trust" and (
            cause := other_categories(arrival.values, view["features"]["level"].unique())
        ):
            raise _refusal(name, cause, "")
        return arrival._replace(
            values=is_level(arrival.values[:, places[columns]], features["level"].to_numpy())
        )
    if view["kind"] == "binary" and scale != "trust" and (cause := _other_kind(view, arrival.values)):
        raise _refusal(name, cause, "")
    return arrival


def _sample(values: np.ndarray) -> np.ndarray:
    rows = spread_evenly(np.flatnonzero(~np.isnan(np.fmax.reduce(values, axis=1))), _SAMPLED_PATIENTS)
    return np.asarray(values[rows])


def _other_kind(view: View, values: np.ndarray) -> str | None:
    return other_kind(view["kind"], take_census(AnnData(_sample(values))))


def _refusal(name: str, cause: str, remedy: str | None = None) -> InputError:
    if remedy is None:
        remedy = f", or scale='recalibrate' for an unselected cohort of {MIN_TO_RECALIBRATE} or more"
    return InputError(
        f"View {name!r} is not on the scale of the fit: {cause}. "
        f"Give values that were processed as the fit's were{remedy}."
    )


def _leave_out(values: np.ndarray, odd: np.ndarray, patients: pd.Index, name: str, cause: str) -> None:
    if odd.any():
        log.warning(
            f"View {name!r} is left out for {odd.sum():,} of {len(odd):,} patients "
            f"({examples(patients[odd])}), who are not on the scale of the fit: {cause}."
        )
        values[odd] = np.nan


def _copy_number(
    view: View, source: AnnData, pairs: pd.Series, name: str, scale: str
) -> tuple[np.ndarray, bool]:
    """Calls or log ratios, whichever the signature has, and whether they were of another kind."""
    values, kind = paired_values(source, pairs), view["kind"]
    cause = None if scale == "trust" or not len(_sample(values)) else _other_kind(view, values)
    if cause and scale != "recalibrate":
        raise _refusal(name, cause, ", or scale='recalibrate' to convert them")
    if cause:
        kind = own_kind(take_census(AnnData(_sample(values))), kind)
        log.info(f"{name}: converted from {kind} to the fit's kind, {view['kind']}.")
    if kind not in ("calls", "log_ratio"):
        values = logged_values(AnnData(values, uns={"kind": kind}))
    if kind == "calls" != view["kind"]:
        values *= _CALL_RATIO
    elif kind != "calls" == view["kind"]:
        values = np.sign(values) * (np.abs(values) > _CALL_THRESHOLD)
    return values, bool(cause)


def _ratios(view: View, arrival: Arrival, patients: pd.Index, name: str, scale: str) -> Arrival:
    """A quiet genome is no sign of another scale, so only a shifted centre or outsized ratios count."""
    values = arrival.values
    some = values.take(spread_evenly(np.arange(values.shape[1]), _SAMPLED_FEATURES), axis=1)
    counts = (~np.isnan(some)).sum(axis=1)
    shifted, outsized = np.abs(row_medians(some)) > _OFF_CENTRE, ratio_heights(some) > view["highest_ratio"]
    odd = (counts >= _MIN_RATIOS) & (shifted | outsized) & (scale != "trust")
    most = 2 * odd.sum() >= (counts > 0).sum()
    if (
        scale == "recalibrate"
        and not arrival.other_units.any()
        and (most or len(values) >= MIN_TO_RECALIBRATE)
    ):
        values -= np.nan_to_num(row_medians(some))[:, None]
        squash(values)
        return _recalibrated(arrival, name, trimmed=False)
    cause = (
        "are far larger than the fit's" if outsized[odd].all() else "are not centred on 0 as the fit's are"
    )
    if most:
        raise _refusal(name, f"the ratios {cause} (most values run from {bulk(some[odd])})")
    # Among patients who are on the scale, a few such genomes are real, and `atypical` is left to flag them.
    # A few neighbouring genes are one value over again, whose median may well be 0.
    centred = some.shape[1] >= _MANY_FEATURES and centred_within(_sample(some))
    squash(values)
    return arrival._replace(centring=CENTRED if centred and scale == "check" else "")


def is_mixed(arrived: Iterable[Arrival], sizes: np.ndarray, *, plainly: bool) -> bool:
    """Whether there are enough patients, of enough subtypes, to have been centred on each other.

    Of several views of the same patients, the one that parts the subtypes best decides.
    """
    mixes = []
    for arrival in arrived:
        z, model = standardised(_sample(arrival.values), arrival.features), arrival.model
        if len(z) >= min(MIN_MIXED, sizes.sum()):
            if arrival.converted.all() and z.shape[1] >= _MANY_FEATURES:
                # Each patient's level went with their library's size.
                model = model.ignoring(np.full((1, z.shape[1]), CLIP))
            mixes.append(mix_of(model, z, sizes / sizes.sum()))
    if not mixes:
        return False
    best, least = max(mixes), _LEAST_BETWEEN if plainly else 0
    # Factors that were fitted to chance do not recur, and make any cohort seem tight within its subtypes.
    is_beyond_noise = best.beyond_noise >= _LEAST_BEYOND_NOISE * max(best.expected, least)
    return is_beyond_noise and best.found >= max(_LEAST_SHARE * best.expected, least)


def unmixed(name: str, cause: str) -> InputError:
    lack = f"number {MIN_MIXED} or more and plainly vary as a mix of the subtypes does"
    return _refusal(name, f"{cause}; to be placed by each other, the new patients would have to {lack}")


def _by_cohort(arrival: Arrival, *, trimmed: bool = True) -> Arrival:
    """With the new cohort's own centres, spreads and skews in place of the signature's."""
    values, sample = arrival.values, _sample(arrival.values)
    centre, spread = centre_and_spread(sample, trimmed=trimmed)
    values[:, spread == 0] = np.nan
    scales = pd.DataFrame({"centre": centre, "spread": np.where(spread > 0, spread, 1)})
    scales = unskewed(sample, scales).fillna(1.0) if trimmed and not keep_profile(scales) else scales
    return arrival._replace(
        features=scales.assign(name=arrival.features["name"].to_numpy()),
        routes=np.full(len(values), Route.COHORT),
        other_units=np.ones(len(values), dtype=bool),
    )


def _recalibrated(arrival: Arrival, name: str, *, trimmed: bool = True) -> Arrival:
    n_patients = int((~np.isnan(np.fmax.reduce(arrival.values, axis=1))).sum())
    if n_patients < MIN_TO_RECALIBRATE:
        raise InputError(
            f"Recalibrating view {name!r} takes at least {MIN_TO_RECALIBRATE} patients, not {n_patients}."
        )
    log.info(f"{name}: standardised within the {n_patients:,} new patients.")
    return _by_cohort(arrival, trimmed=trimmed)


def _convert_methylation(values: np.ndarray, features: pd.DataFrame, name: str) -> None:
    """Beta values, percentages and M-values convert exactly. Centred values are in none of these units."""
    sample = _sample(values)[:, :_SAMPLED_FEATURES]
    fitted, given = methylation_unit(features["centre"].to_numpy()), methylation_unit(sample)
    if fitted == given or np.count_nonzero(~np.isnan(sample)) < _MIN_RATIOS or not keep_profile(features):
        return
    if given == "M-values" and (centred_within(sample) or np.nanstd(sample) < _LEAST_M_SPREAD):
        return
    log.info(f"{name}: converted from {given} to the fit's {fitted}.")
    beta = as_beta(values, given)
    if fitted == "M-values":
        beta = beta.clip(0.001, 0.999)
    values[:] = (
        np.log2(beta / (1 - beta)) if fitted == "M-values" else beta * (100 if fitted == "percentages" else 1)
    )


def _measurements(view: View, arrival: Arrival, patients: pd.Index, name: str, scale: str) -> Arrival:
    features, values = arrival.features, arrival.values
    if scale != "trust" and named_like_methylation(name):
        _convert_methylation(values, view["features"], name)
    routes, take_log, other_units = place(view, features, arrival.model, values)
    # Levels in a small unit, such as log10, lie in the range of z-scores, but are never negative.
    sample = _sample(values)
    if (
        np.mean(features["centre"] <= 0) > 0.3
        and (sample > 0).sum() >= _MANY_FEATURES
        and not (sample < 0).any()
    ):
        routes[:], other_units[:] = Route.COHORT, True
    present = ~np.isnan(np.fmax.reduce(values, axis=1))
    if scale == "trust":
        routes[(routes != Route.SHIFT) | other_units], other_units[:] = Route.AS_IS, False
    lost = present & (routes == Route.COHORT)
    centre, spread = features["centre"].to_numpy(), features["spread"].to_numpy()
    usual = np.concatenate([centre - spread, centre + spread])
    usual = np.exp2(np.minimum(usual, 60)) - 1 if view["unlogged"] else usual
    most = 2 * lost.sum() >= present.sum()
    centred = scale != "trust" and centred_within(_sample(values)[:, :_SAMPLED_FEATURES])
    cause = CENTRED if centred else _NO_YARDSTICK
    if lost.any():
        cause += f" (most values run from {bulk(_sample(values[lost]))}, and the fit's from {bulk(usual)})"

    recalibrate = scale == "recalibrate" and (most or centred or present.sum() >= MIN_TO_RECALIBRATE)
    if recalibrate or most or (centred and keep_profile(view["features"])):
        # Z-scores and ratios lie nearer to a fit's levels once logged, but half of them would be lost.
        is_signed = np.mean(_sample(values) < 0) > 0.1 * np.mean(_sample(values) > 0)
        logged = np.full(len(values), take_log[present].mean() > 0.5 and not is_signed)
        arrival = arrival._replace(values=on_scale(view, features, values, Route.AS_IS, logged))
        if logged.any() and values.shape[1] >= _MANY_FEATURES:
            # Libraries differ in depth, which moves all of a patient's logarithms together.
            values -= np.nan_to_num(row_medians(values - row_medians(_sample(values).T)))[:, None]
        if recalibrate:
            return _recalibrated(arrival, name)
        if present.sum() < MIN_MIXED:
            raise unmixed(name, cause)
        log.info(f"{name}: {cause}. The new patients can only be placed by each other.")
        return _by_cohort(arrival)._replace(centring=cause, converted=logged)

    _leave_out(values, lost, patients, name, cause)
    routes[lost | ~present] = Route.AS_IS
    for route in np.unique(routes):
        rows = np.flatnonzero((routes == route) & (take_log | (route != Route.AS_IS)))
        for block in np.array_split(rows, 1 + len(rows) // _PATIENTS_PER_BLOCK) if len(rows) else ():
            values[block] = on_scale(view, features, values[block], route, take_log[block])
    if (other_units & present & ~lost).any():
        log.info(
            f"{name}: {(other_units & present & ~lost).sum():,} patients are brought to the fit's scale."
        )
    converted = other_units & ((take_log != view["unlogged"]) | (routes == Route.RANK))
    return arrival._replace(
        routes=routes, other_units=other_units, converted=converted, centring=cause if centred else ""
    )
