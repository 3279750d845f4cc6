"""Calls for a cohort from another platform, from its own distribution."""

import numpy as np
from anndata import AnnData

from .._base.errors import InputError
from .._base.log import log
from .._core.blocks import spread_evenly
from .._core.kinds import COUNT_KINDS, QUANTILE_KINDS, inferred_kind, take_census
from .._core.views import features_in_use
from ._discretize import discretize_view
from ._rules import Rule, choose_rule, stored_rule
from .misfits import own_kind
from .values import settle_scale, values_of

MIN_TO_RECALIBRATE = 30
_SAMPLED_FEATURES = 1000


def recalibrated_calls(reference: AnnData, view: AnnData, name: str, n_patients: int) -> np.ndarray:
    """The calls of new values that lie on the reference's features, on the reference's levels."""
    rule = stored_rule(reference, name)
    kind = own_kind(take_census(view), rule.kind)
    if kind in QUANTILE_KINDS:
        found = inferred_kind(view, name, in_doubt=kind)
        kind = found if found in COUNT_KINDS else "continuous"
        # The new cohort's own quantiles take the place of the reference's scale and of its adjustment.
        view.uns.pop("adjustment", None)
        view.varm.pop("adjustment", None)
        settle_scale(view, kind, name)
    if kind in QUANTILE_KINDS or kind == rule.kind == "log_ratio":
        if n_patients < MIN_TO_RECALIBRATE:
            raise InputError(
                f"Recalibrating view {name!r} takes at least {MIN_TO_RECALIBRATE} patients, not {n_patients}."
            )
        log.info(f"{name}: cut at the quantiles of the {n_patients:,} new patients.")
        if kind == "log_ratio":
            rule = rule._replace(cuts=_matching_thresholds(reference, view, name, rule))
    elif kind != rule.kind:
        log.info(f"{name}: called as {kind}, where the fit's view is {rule.kind}.")
        if "calls" in (kind, rule.kind):
            own_rule = choose_rule(view, name, kind, five_levels=len(rule.levels) == 5)
            if not np.array_equal(own_rule.levels, rule.levels):
                raise InputError(f"View {name!r} cannot be put on the fit's {len(rule.levels)} levels.")
            rule = own_rule
    result = discretize_view(view, name, rule._replace(kind=kind))
    if kind in QUANTILE_KINDS:
        # Where the new platform cannot measure a feature, its calls would all read as the usual level.
        result.calls[:, result.reasons > 0] = np.nan
    return result.calls


def _matching_thresholds(reference: AnnData, view: AnnData, name: str, rule: Rule) -> np.ndarray:
    """Thresholds that call as much of the new genomes lost and gained as of the reference's."""
    measured = ~np.isnan(np.fmax.reduce(view.X, axis=0))
    columns = spread_evenly(np.flatnonzero(measured & features_in_use(reference)), _SAMPLED_FEATURES)
    old, new = (
        values[~np.isnan(values)] for values in (values_of(v, name, columns) for v in (reference, view))
    )
    if not (len(old) and len(new)):
        return rule.cuts
    return np.asarray(np.quantile(new, [np.mean(old < threshold) for threshold in rule.cuts]))
