"""Each feature's centre, spread and skew, which turn its values into roughly standard normal ones."""

import numpy as np
import pandas as pd

from ..._core.blocks import quantile_of_sorted, sort_rows
from .gaussian import CLIP

_TAILS = 0.02
_PROFILE_SHARE = 0.3
_DECILE = 1.28
_SKEWS, _SKEWED = (0.01, 1.2), 0.2


def centre_and_spread(values: np.ndarray, *, trimmed: bool) -> tuple[np.ndarray, np.ndarray]:
    """Each feature's mean and standard deviation; if `trimmed`, with its tails pulled in."""
    ordered, counts = sort_rows(values.T)
    if trimmed:
        low, high = (quantile_of_sorted(ordered, counts, share)[:, None] for share in (_TAILS, 1 - _TAILS))
        np.clip(ordered, low, high, out=ordered)
    missing = np.isnan(ordered)
    ordered[missing] = 0
    centre = ordered.sum(axis=1, dtype=float) / np.maximum(counts, 1)
    ordered -= centre[:, None].astype(np.float32)
    ordered[missing] = 0
    return centre, np.sqrt(np.einsum("ij,ij->i", ordered, ordered, dtype=float) / np.maximum(counts - 1, 1))


def keep_profile(scales: pd.DataFrame) -> bool:
    """Whether features differ in their centres, as they do not once each has been centred or z-scored."""
    differ = np.var(scales["centre"]) > _PROFILE_SHARE * np.square(scales["spread"]).mean()
    return bool(differ) and "skew" not in scales


def unskewed(values: np.ndarray, scales: pd.DataFrame) -> pd.DataFrame:
    """With a `skew`, if most features have a long upper tail, as z-scores of unlogged values do.

    Such a feature is taken to be centre + spread (exp(skew z) - 1) / skew, with z standard normal.
    """
    ordered = sort_rows(values.T)
    low, middle, high = (quantile_of_sorted(*ordered, share) for share in (0.1, 0.5, 0.9))
    slack = 0.02 * scales["spread"].to_numpy()
    skew = np.log((high - middle + slack) / (middle - low + slack)) / _DECILE
    if not np.nanmedian(skew) >= _SKEWED:
        return scales
    skew = np.clip(skew, *_SKEWS)
    spread = (high - low + 2 * slack) * skew / (2 * np.sinh(_DECILE * skew))
    first = pd.DataFrame({"centre": middle, "spread": spread, "skew": skew})
    # The quantiles are patients' own values, so they give way to the mean and the variance of z.
    mean, deviation = centre_and_spread(standardised(values, first), trimmed=False)
    growth, deviation = np.exp(skew * mean), np.maximum(deviation, 0.5)
    return pd.DataFrame(
        {
            "centre": middle + spread * (growth - 1) / skew,
            "spread": spread * growth * deviation,
            "skew": np.maximum(skew * deviation, _SKEWS[0]),
        }
    )


def standardised(values: np.ndarray, scales: pd.DataFrame, limit: np.ndarray | float = CLIP) -> np.ndarray:
    z = values - scales["centre"].to_numpy(np.float32)
    z *= 1 / scales["spread"].to_numpy(np.float32)
    if "skew" in scales:
        skew = scales["skew"].to_numpy(np.float32)
        z = np.log(np.maximum(z * skew + 1, np.exp(-CLIP * skew))) / skew
    return np.asarray(np.clip(z, -limit, limit, out=z))


def rounded(scales: pd.DataFrame) -> pd.DataFrame:
    """To two digits of the feature's spread, which is all that matters and keeps the file small."""
    power = 10.0 ** (1 - np.floor(np.log10(scales["spread"].to_numpy(float))))
    result = scales.astype(float).round(2)
    for column in ("centre", "spread"):
        result[column] = [float(f"{value:.12g}") for value in np.rint(scales[column] * power) / power]
    return result
