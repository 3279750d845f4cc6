"""Whether new patients were measured on the scale of a reference cohort.

A patient may be unusual and a batch may hold one subtype, so nothing here asks the new patients to look
like the cohort as a whole. They must look like patients that it could have held.
"""

from typing import NamedTuple

import numpy as np
from anndata import AnnData

from .._core.blocks import column_blocks, gather, quantile_of_sorted, row_medians, sort_rows, spread_evenly
from .._core.kinds import COPY_NUMBER_KINDS, LARGE_COUNT, QUANTILE_KINDS, Census, infer_kind, take_census
from .._core.views import features_in_use
from .values import values_of

_MAX_FEATURES, _MAX_PATIENTS = 600, 1000
_MIN_FEATURES, _MIN_CENTRED = 20, 5
MIN_BATCH = 8
# A subtype holds 4% of a cohort or more, so its median patient lies within these quantiles.
_BATCH_BAND = (0.02, 0.98)
_N_COMPONENTS = 20
_MAX_SHARED_RESIDUAL = 0.2

_BEYOND = "many values lie outside the range that their feature had in the fit"
_SHIFTED = "the values are {} than in any of the fit's subtypes"
_VARIED = "the values vary much {} than the fit's"
CENTRED = "each feature was centred within the new patients, whatever their subtypes"
_KIND_WORDS = {
    "calls": "calls from -2 to 2",
    "log_ratio": "log ratios",
    "absolute": "absolute copy numbers",
    "copies_minus_2": "copies minus 2",
    "binary": "0 and 1",
}


class Misfit(NamedTuple):
    """New patients whose values in a view cannot be compared with the reference's, and why."""

    patients: np.ndarray
    """A mask over the new view's rows."""
    cause: str


def own_kind(census: Census, reference_kind: str) -> str:
    """The kind that new values have, if they measure what the reference's do."""
    if reference_kind in COPY_NUMBER_KINDS:
        kind = infer_kind(census, copy_number=True)
        return "calls" if kind == "binary" else kind
    if reference_kind in QUANTILE_KINDS:
        return "counts" if infer_kind(census, copy_number=False) == "counts" else "continuous"
    return reference_kind


def _compared(reference: AnnData, new: AnnData) -> np.ndarray:
    """Some of the features in use that the new patients have."""
    measured = np.zeros(new.n_vars, dtype=bool)
    for columns, block in column_blocks(new):
        measured[columns] = np.isfinite(block).any(axis=0)
    return spread_evenly(np.flatnonzero(measured & features_in_use(reference)), _MAX_FEATURES)


def shared_shifts(reference: AnnData, new: AnnData, name: str, groups: list[np.ndarray]) -> list[float]:
    """The `shared_residual` of each group of the new view's rows; 0 where there are too few features."""
    if not groups or len(columns := _compared(reference, new)) < _MIN_FEATURES:
        return [0.0] * len(groups)
    old, values = values_of(reference, name, columns), values_of(new, name, columns)
    old = old[spread_evenly(np.arange(len(old)), _MAX_PATIENTS)]
    ordered = sort_rows(old.T)
    old, values = _places(*ordered, old, own=True)[0], _places(*ordered, values, own=False)[0]
    return [shared_residual(old, values[rows]) for rows in groups]


def find_misfit(reference: AnnData, new: AnnData, name: str) -> Misfit | None:
    """Compare new raw values, laid on the reference's features, with the reference's."""
    kind = reference.uns["kind"]
    columns = _compared(reference, new)
    if not len(columns):
        return None
    everyone = np.ones(new.n_obs, dtype=bool)
    if cause := _other_kind(reference, new, columns):
        return Misfit(everyone, cause)
    if kind not in (*QUANTILE_KINDS, "log_ratio", "copies_minus_2"):
        return None

    old, values = values_of(reference, name, columns), values_of(new, name, columns)
    # The reference's own patients are on its scale, however odd they are.
    rows = reference.obs_names.get_indexer(new.obs_names)
    strangers = (rows < 0) | ~((old[rows] == values) | np.isnan(values)).all(axis=1)
    strangers &= ~np.isnan(values).all(axis=1)
    if not strangers.any():
        return None
    old = old[spread_evenly(np.flatnonzero(~np.isnan(old).all(axis=1)), _MAX_PATIENTS)]
    judge = _odd_measurements if kind in QUANTILE_KINDS else _odd_ratios
    misfit = judge(old, values[strangers])
    if misfit is None:
        return None
    patients = strangers.copy()
    patients[strangers] = misfit.patients
    raw = [gather(column_blocks(view, columns), view.n_obs, len(columns)) for view in (new, reference)]
    ranges = f"most values run from {bulk(raw[0][patients])}, and the fit's from {bulk(raw[1])}"
    return Misfit(patients, f"{misfit.cause} ({ranges})")


def bulk(values: np.ndarray) -> str:
    """The range of most of the values, in words."""
    low, high = np.quantile(values[np.isfinite(values)], [0.05, 0.95])
    return " to ".join(np.format_float_positional(end, 3, fractional=False, trim="-") for end in (low, high))


def _span(census: Census) -> str:
    return f"its values run from {census.low:.3g} to {census.high:.3g}"


def other_kind(kind: str, census: Census) -> str | None:
    """Why values with this census cannot be mutations, or copy number, of the reference's kind."""
    if kind == "binary" and infer_kind(census, copy_number=False) != "binary":
        return f"{_span(census)}, and the fit's are 0 and 1"
    if kind not in COPY_NUMBER_KINDS:
        return None
    found = own_kind(census, kind)
    # A handful of values shows only what is impossible, and zeros are neutral as calls and as ratios.
    possible = {
        "calls": census.whole and census.low >= -2 and census.high <= 2,
        "absolute": census.low >= 0,
    }.get(kind, True)
    few = census.n_values < _MIN_FEATURES
    if found == kind or (few and possible) or (census.n_nonzero == 0 and kind != "absolute"):
        return None
    # Copies minus 2 are told from log ratios only by GISTIC's caps, which a few patients need not reach.
    if (kind, found) == ("copies_minus_2", "log_ratio"):
        return None
    return f"it holds {_KIND_WORDS[found]} ({_span(census)}), and the fit was made on {_KIND_WORDS[kind]}"


def other_categories(values: np.ndarray, levels: np.ndarray) -> str | None:
    if np.isin(values[~np.isnan(values)], np.asarray(levels, dtype=np.float32)).mean() >= 0.9:
        return None
    return f"most values run from {bulk(values)}, and many of them are none of the fit's categories"


def _other_kind(reference: AnnData, new: AnnData, columns: np.ndarray) -> str | None:
    kind, census = reference.uns["kind"], take_census(new)
    if kind == "categorical":
        return other_categories(values_of(new, "", columns), reference.uns["levels"])
    many = census.n_values >= _MIN_FEATURES
    logged = many and not census.whole and census.high < LARGE_COUNT
    if kind == "counts" and (census.low < 0 or (logged and take_census(reference).high >= LARGE_COUNT)):
        return f"{_span(census)}, and the fit's are raw counts"
    large = many and census.low >= 0 and census.high >= LARGE_COUNT
    if kind == "continuous" and large and census.whole and not take_census(reference).whole:
        return f"it holds raw counts ({_span(census)}), and the fit's values are not"
    if kind == "log_counts" and large:
        return f"{_span(census)}, and the fit's are logarithms"
    cause = other_kind(kind, census)
    if (
        cause
        and kind in COPY_NUMBER_KINDS
        and own_kind(census, kind) == own_kind(take_census(reference), kind)
    ):
        return None  # The reference looks the same, and its kind was stated.
    return cause


def _odd_ratios(old: np.ndarray, new: np.ndarray) -> Misfit | None:
    """A quiet genome is no sign of another scale, so only a shifted centre or outsized ratios count."""
    enough = (~np.isnan(new)).sum(axis=1) >= _MIN_FEATURES
    batch = enough.sum() >= MIN_BATCH
    old_centres, centres = (np.abs(row_medians(values)) for values in (old, new))
    shifted = enough & (centres > max(0.4, old_centres.max() + 0.15))
    shifted |= batch and np.median(centres[enough]) > np.quantile(old_centres, _BATCH_BAND[1]) + 0.1
    # The height of a typical gain or loss, which depends little on how much of the genome is altered.
    old_heights, heights = (quantile_of_sorted(*sort_rows(np.abs(values)), 0.95) for values in (old, new))
    slack = 1 + 4 / len(old)
    outsized = heights > np.where(enough, max(1.2, 1.25 * slack * old_heights.max()), max(8, np.nanmax(old)))
    outsized |= batch and np.median(heights[enough]) > slack * np.quantile(old_heights, _BATCH_BAND[1]) + 0.05
    if batch and centred_within(new) and not centred_within(old):
        return Misfit(np.ones(len(new), dtype=bool), CENTRED)
    if shifted.sum() > outsized.sum():
        return Misfit(shifted | outsized, "the ratios are not centred on 0 as the fit's are")
    return Misfit(shifted | outsized, "the ratios are far larger than the fit's") if outsized.any() else None


def _odd_measurements(old: np.ndarray, new: np.ndarray) -> Misfit | None:
    ordered, counts = sort_rows(old.T)
    old_places, old_beyond = _places(ordered, counts, old, own=True)
    places, beyond = _places(ordered, counts, new, own=False)
    # Each sign is a patient's mean over features: the reference's cells, the new ones, the cells' largest
    # standard deviation, and what a low and a high mean say.
    signs = (
        (old_beyond, beyond, 0.5, None, _BEYOND),
        (old_places, places, 0.5, _SHIFTED.format("lower"), _SHIFTED.format("higher")),
        (np.abs(old_places), np.abs(places), 0.2, None, _VARIED.format("more")),
        (_scatter(old_places), _scatter(places), 0.2, _VARIED.format("less"), None),
    )
    doubt = 0.1 + 1.5 / np.sqrt((~np.isnan(new)).sum(axis=1)) + 4 / len(old)
    everyone = np.ones(len(new), dtype=bool)
    odd, first_cause = ~everyone, ""
    for old_cells, cells, deviation, too_low, too_high in signs:
        known, found = np.nanmean(old_cells, axis=1), np.nanmean(cells, axis=1)
        slack = deviation * doubt
        low, high = np.quantile(known, _BATCH_BAND)
        middle, batch_slack = np.median(found), np.median(slack) / 3
        for cause, outside, batch_outside in (
            (too_low, found < known.min() - slack, middle < low - batch_slack),
            (too_high, found > min(known.max(), 0.5) + slack, middle > high + batch_slack),
        ):
            if cause and batch_outside and len(new) >= MIN_BATCH:
                return Misfit(everyone, cause)
            if cause and outside.any():
                odd, first_cause = odd | outside, first_cause or cause
    if (~odd).sum() >= MIN_BATCH and new.shape[1] >= _MIN_FEATURES:
        if centred_within(new):
            return Misfit(everyone, CENTRED)
        if shared_residual(old_places, places[~odd]) > _MAX_SHARED_RESIDUAL + 2 / len(old):
            return Misfit(everyone, "each feature is shifted in its own way, as on another platform")
    return Misfit(odd, first_cause) if odd.any() else None


def _scatter(places: np.ndarray) -> np.ndarray:
    """Each place's distance from its patient's mean place."""
    return np.asarray(np.abs(places - np.nanmean(places, axis=1, keepdims=True)))


def _places(
    ordered: np.ndarray, counts: np.ndarray, values: np.ndarray, *, own: bool
) -> tuple[np.ndarray, np.ndarray]:
    """Each value's place in its feature's reference values (-0.5 to 0.5), and whether it is beyond them all.

    The reference's `own` values are each compared with the others.
    """
    places, beyond = np.empty_like(values), np.empty_like(values)
    for feature, (known, count) in enumerate(zip(ordered, counts, strict=True)):
        below = np.searchsorted(known[:count], values[:, feature], "left")
        above = count - np.searchsorted(known[:count], values[:, feature], "right")
        others = max(1, count - own)
        places[:, feature] = (below - above) / (2 * others)
        beyond[:, feature] = np.maximum(below, above) == others
    places[np.isnan(values)] = beyond[np.isnan(values)] = np.nan
    return places, beyond


def centred_within(values: np.ndarray) -> bool:
    """Whether most features have a mean or a median far nearer to 0 than chance leaves it."""
    values = values[:, ~np.isnan(values).any(axis=0)]
    varied = values[:, (values == 0).sum(axis=0) <= 1 + len(values) // 10]
    if len(varied) < MIN_BATCH or varied.shape[1] < _MIN_CENTRED:
        return False
    tolerance = 0.03 * np.abs(varied).mean(axis=0) / np.sqrt(len(varied))
    return any(
        (np.abs(centre) <= tolerance).mean() > 0.6 for centre in (varied.mean(axis=0), row_medians(varied.T))
    )


def shared_residual(old: np.ndarray, new: np.ndarray) -> float:
    """Of what the reference's principal components leave unexplained, the share common to the new patients.

    Subtypes differ along those components, so a batch of one subtype has little left in common. A platform
    shifts each feature in a way that the reference has never seen, and the same way in every patient.
    """
    old, new = np.nan_to_num(old), np.nan_to_num(new[spread_evenly(np.arange(len(new)), _MAX_PATIENTS)])
    n_components = min(_N_COMPONENTS, min(old.shape) // 3)
    components = np.linalg.eigh(old.T @ old)[1][:, old.shape[1] - n_components :]
    residuals = new - (new @ components) @ components.T
    own = float(np.square(residuals).sum())
    return (float(np.square(residuals.sum(axis=0)).sum()) - own) / max((len(new) - 1) * own, 1e-12)
