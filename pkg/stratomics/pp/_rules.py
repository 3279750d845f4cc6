"""The rule that turns one view's values into levels: how it is chosen, stored and applied."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from anndata import AnnData

from .._base.errors import InputError
from .._core.blocks import column_blocks, sort_rows
from .._core.kinds import QUANTILE_KINDS
from .._core.views import MAX_LEVELS

DEFAULT_QUANTILES = (1 / 3, 2 / 3)
DEFAULT_THRESHOLDS = (-0.2, 0.2)
# One copy of two is lost at -1, and three are gained at 1.3; normal cells in a sample pull both toward 0.
FIVE_LEVEL_THRESHOLDS = (-1.1, -0.2, 0.2, 1.0)


class Rule(NamedTuple):
    """All that is needed to discretise a view, but for each feature's own cut points."""

    kind: str
    levels: np.ndarray
    cuts: np.ndarray
    """Quantiles for `QUANTILE_KINDS`, thresholds for ratios and copies, and otherwise empty."""

    def store(self, view: AnnData) -> None:
        view.uns.update(kind=self.kind, levels=self.levels)
        view.uns.pop("quantiles", None)
        view.uns.pop("thresholds", None)
        if len(self.cuts):
            view.uns["quantiles" if self.kind in QUANTILE_KINDS else "thresholds"] = self.cuts


def stored_rule(view: AnnData, name: str) -> Rule:
    """The rule with which a view was discretised."""
    if "levels" not in view.uns or "kind" not in view.uns:
        raise InputError(f"View {name!r} is not discretised; run pp.discretize first.")
    cuts = view.uns.get("quantiles", view.uns.get("thresholds", ()))
    return Rule(view.uns["kind"], np.asarray(view.uns["levels"], dtype=float), np.asarray(cuts, dtype=float))


def check_cuts(argument: str, cuts: Any) -> np.ndarray:
    """A user's `quantiles` or `thresholds` as an array."""
    points = np.atleast_1d(np.asarray(cuts))
    low, high = (0, 1) if argument == "quantiles" else (-np.inf, np.inf)
    if not (
        points.dtype.kind in "iuf"
        and points.ndim == 1
        and 0 < len(points) < MAX_LEVELS
        and (np.diff([low, *points, high]) > 0).all()
    ):
        within = " between 0 and 1" if argument == "quantiles" else ""
        raise InputError(f"{argument} must be 1 to {MAX_LEVELS - 1} rising numbers{within}, not {cuts!r}.")
    return points.astype(float)


def choose_rule(
    view: AnnData,
    name: str,
    kind: str,
    *,
    quantiles: Sequence[float] | None = None,
    thresholds: Sequence[float] | None = None,
    five_levels: bool = False,
) -> Rule:
    """The rule for a view of a known kind."""
    if kind == "binary":
        return Rule(kind, np.array([0.0, 1.0]), np.empty(0))
    if kind == "categorical":
        return Rule(kind, _levels_that_occur(view, name), np.empty(0))
    if kind == "calls":
        return Rule(kind, np.arange(-2.0, 3.0) if five_levels else np.arange(-1.0, 2.0), np.empty(0))
    if kind in QUANTILE_KINDS:
        cuts, centre = check_cuts("quantiles", DEFAULT_QUANTILES if quantiles is None else quantiles), 0.5
    else:
        default = FIVE_LEVEL_THRESHOLDS if five_levels else DEFAULT_THRESHOLDS
        cuts, centre = check_cuts("thresholds", default if thresholds is None else thresholds), 0
    # Level 0 is the band that holds the centre. A cut on the centre itself leaves no such band.
    levels = np.arange(len(cuts) + 1.0) - (cuts < centre).sum()
    if centre in cuts:
        levels[levels <= 0] -= 1
    return Rule(kind, levels, cuts)


def _levels_that_occur(view: AnnData, name: str) -> np.ndarray:
    levels = np.empty(0)
    for _, block in column_blocks(view):
        levels = np.union1d(levels, np.unique(block[np.isfinite(block)]))
        if len(levels) > MAX_LEVELS:
            raise InputError(f"View {name!r} is called categorical, but has over {MAX_LEVELS} levels.")
    return levels


def cut_points(values: np.ndarray, quantiles: np.ndarray) -> np.ndarray:
    """Features by quantiles: the middle of the gap between two values that lies nearest each quantile.

    So ties stay together. A cut does not cross the median to find a gap, but is then infinite: the zeros
    of a gene that is mostly zero are its usual level, not a low one.
    """
    ordered, counts = sort_rows(values.T)
    features = np.arange(len(ordered))
    last = ordered.shape[1] - 1
    cuts = np.empty((len(ordered), len(quantiles)), dtype=np.float32)
    for column, share in enumerate(quantiles):
        target = share * counts
        pivot = ordered[features, np.minimum(target.astype(int), last), None]
        gaps = np.stack([(ordered < pivot).sum(axis=1), (ordered <= pivot).sum(axis=1)])
        usable = (gaps > 0) & (gaps < counts) & ((2 * gaps - counts) * (share - 0.5) >= 0)
        gap = gaps[np.where(usable, np.abs(gaps - target), np.inf).argmin(axis=0), features]
        below, above = ordered[features, np.maximum(gap - 1, 0)], ordered[features, np.minimum(gap, last)]
        middle = below / 2 + above / 2
        middle = np.where(middle < above, middle, below)  # Rounding can land on the upper value.
        cuts[:, column] = np.where(usable.any(axis=0), middle, -np.inf if share < 0.5 else np.inf)
    return np.sort(cuts, axis=1)


def apply_rule(values: np.ndarray, name: str, rule: Rule, cuts: np.ndarray | None = None) -> np.ndarray:
    """The calls of a block of comparable values; `cuts` are its features' own, for `QUANTILE_KINDS`."""
    missing = np.isnan(values)
    if not len(rule.cuts):
        return _kept_calls(values, missing, name, rule)
    calls = np.full_like(values, rule.levels[0])
    for column, rise in enumerate(np.diff(rule.levels).astype(np.int8)):
        if cuts is not None:
            passed = values > np.ascontiguousarray(cuts[:, column])
        else:
            # A value on a threshold takes the level nearer to neutral.
            threshold = np.float32(rule.cuts[column])
            passed = values >= threshold if threshold < 0 else values > threshold
        calls += passed * rise
    calls[missing] = np.nan
    return calls


def _kept_calls(values: np.ndarray, missing: np.ndarray, name: str, rule: Rule) -> np.ndarray:
    if rule.kind == "categorical":
        return np.where(np.isin(values, rule.levels), values, np.float32(np.nan))
    low, high = (0, 1) if rule.kind == "binary" else (-2, 2)
    stray = (np.clip(np.rint(values), low, high) != values) & ~missing
    if stray.any():
        raise InputError(
            f"View {name!r} is of the kind {rule.kind!r}, whose values are whole numbers from {low} to "
            f"{high}, but holds {values[stray][0]:g}; state its true kind."
        )
    return np.clip(values, np.float32(rule.levels[0]), np.float32(rule.levels[-1]))
