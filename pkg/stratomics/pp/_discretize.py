"""Turn each view's values into the levels that the models take."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from anndata import AnnData
from mudata import MuData

from .._base import checks
from .._base.errors import InputError
from .._base.log import examples, log
from .._base.memory import require_memory
from .._core import depth, preparation
from .._core.blocks import check_matrix, column_blocks, row_medians
from .._core.copying import copied_if
from .._core.kinds import (
    COUNT_KINDS,
    KINDS,
    LOWEST_COPIES,
    QUANTILE_KINDS,
    RATIO_KINDS,
    current_kind,
    set_kind,
)
from .._core.views import view_names
from ._adjust import refresh_adjustment
from ._effects import stored_effects
from ._rules import Rule, apply_rule, check_cuts, choose_rule, cut_points
from ._sex import sex_linked
from .values import Scale, adjust_block, comparable, divisors, learn_scale, scaled_blocks

Cuts = Sequence[float] | Mapping[str, Sequence[float]] | None

REASONS = ("", "constant", "all missing", "infinite", "sex chromosome", "low counts")
_KINDS_THAT_TAKE = {"quantiles": QUANTILE_KINDS, "thresholds": RATIO_KINDS}
# Below this many reads in a shallow library, whether a gene is seen at all follows the depth.
_MIN_READS = 10
_SHALLOW_QUANTILE = 0.1
# QDNAseq writes the logarithm of 0 as that of the smallest double.
_LOG_OF_ZERO = -1022


class Discretised(NamedTuple):
    """One view's result, held back until every view has succeeded."""

    rule: Rule
    calls: np.ndarray
    reasons: np.ndarray
    """Each feature's position in `REASONS`."""
    cuts: np.ndarray | None
    scale: Scale


def discretize(
    mdata: MuData,
    *,
    views: str | Iterable[str] | None = None,
    kinds: str | Mapping[str, str] | None = None,
    quantiles: Cuts = None,
    thresholds: Cuts = None,
    five_levels: bool = False,
    keep_sex_chromosomes: bool = False,
    copy: bool = False,
) -> MuData | None:
    """Turn each view's values into a few levels, by a rule that suits its kind.

    Reads each view's `X`, which it never changes, less any effects that `adjust` found; and
    ``uns["kind"]``, which is inferred if it is unset, was inferred before, or cannot fit the values.

    Parameters
    ----------
    mdata
        The cohort.
    views
        The views to discretise; by default all.
    kinds
        A kind for all views, or a kind by view name: "calls", "log_ratio", "absolute",
        "copies_minus_2", "counts", "log_counts", "continuous", "binary" or "categorical".
    quantiles
        Where each feature of a continuous view or of counts is cut: rising shares, for all such views
        or by view name. Tied values are never split.
    thresholds
        Where copy number other than calls is cut, as log2 ratios; by default at -0.2 and 0.2.
    five_levels
        Keep deep losses and amplifications (-2 and 2) apart from losses and gains.
    keep_sex_chromosomes
        Use features on X and Y, by which a mixed cohort may split into men and women.
    copy
        Work on a copy, and return it.

    Returns
    -------
    The copy, if one was asked for. Each view gets ``layers["calls"]`` (float32, NaN for missing),
    ``var["set_aside"]`` ("" or the reason), ``uns["kind"]``, ``uns["levels"]``, and its rule:
    ``uns["thresholds"]``, or ``uns["quantiles"]`` with ``varm["cut_points"]``, and for counts
    ``var["typical_count"]``. ``uns["discretisation"]`` records the arguments and what was read.

    Raises
    ------
    InputError
        If an argument is out of range, or a view's values do not fit its kind; or if they cannot show
        whether a panel's rise is depth, or whether unplaced probes lie on X. Nothing is then changed.

    Examples
    --------
    >>> import stratomics as stx
    >>> mdata = stx.datasets.tcga_acc()
    >>> stx.pp.discretize(mdata, views="expression", quantiles=(0.2, 0.8))
    >>> sorted(mdata["expression"].to_df("calls")["EGFR"].unique().tolist())
    [-1.0, 0.0, 1.0]
    """
    names = view_names(mdata, views)
    stated = _by_view("kinds", kinds, names)
    for name in names:
        check_matrix(mdata.mod[name], name)
    require_memory(4 * sum(mdata.mod[name].n_obs * mdata.mod[name].n_vars for name in names), "Discretising")
    kind, source = {}, {}
    for name in names:
        kind[name], source[name] = (
            (checks.choice("kinds", stated[name], KINDS), "stated")
            if name in stated
            else current_kind(mdata.mod[name], name)
        )
    cuts: dict[str, dict[str, Any]] = {name: {} for name in names}
    for argument, value in (("quantiles", quantiles), ("thresholds", thresholds)):
        for name, points in _by_view(argument, value, names).items():
            cuts[name][argument] = check_cuts(argument, points)
            if isinstance(value, Mapping) and kind[name] not in _KINDS_THAT_TAKE[argument]:
                raise InputError(f"View {name!r} is of the kind {kind[name]!r}, which takes no {argument}.")

    mdata = copied_if(copy, mdata)
    results = {}
    for name in names:
        refresh_adjustment(mdata, name, kind[name], source[name])
        rule = choose_rule(mdata.mod[name], name, kind[name], five_levels=five_levels, **cuts[name])
        results[name] = discretize_view(mdata.mod[name], name, rule)
        if kind[name] in RATIO_KINDS and source[name] == "inferred":
            _check_is_copy_number(mdata.mod[name], results[name].calls, name, kind[name])
        if not keep_sex_chromosomes:
            on_sex = sex_linked(mdata, name, rule.kind)
            results[name].reasons[on_sex] = REASONS.index("sex chromosome")

    options = {"five_levels": bool(five_levels), "keep_sex_chromosomes": bool(keep_sex_chromosomes)}
    for name, result in results.items():
        store(mdata.mod[name], result)
        set_kind(mdata.mod[name], kind[name], source[name])
        preparation.record_calls(mdata, name, cuts[name] | options)
        _describe(mdata.mod[name], name, result, source[name] == "inferred")
    return mdata if copy else None


def _by_view(argument: str, value: Any, names: list[str]) -> dict[str, Any]:
    if isinstance(value, Mapping):
        return {checks.choice(f"Each name in {argument}", name, names): value[name] for name in value}
    return {} if value is None else dict.fromkeys(names, value)


def discretize_view(view: AnnData, name: str, rule: Rule) -> Discretised:
    """One view's calls under a rule, with cut points and a library profile learned from the view itself."""
    scale, effects = learn_scale(view, name, rule.kind), stored_effects(view, name)
    by_patient = divisors(view, scale)
    shallow = np.nan
    if rule.kind in COUNT_KINDS and by_patient is not None and np.isfinite(by_patient).any():
        shallow = np.nanquantile(by_patient, _SHALLOW_QUANTILE)

    calls = np.empty(view.shape, dtype=np.float32)
    reasons = np.zeros(view.n_vars, dtype=np.int8)
    scarce = np.zeros(view.n_vars, dtype=bool)
    cuts = np.empty((view.n_vars, len(rule.cuts)), dtype=np.float32) if rule.kind in QUANTILE_KINDS else None
    for columns, block in column_blocks(view):
        part = slice(columns[0], columns[-1] + 1)
        infinite = np.isinf(block).any(axis=0)
        _check_range(block, name, rule.kind)
        values = adjust_block(comparable(block, scale, by_patient), columns, effects)
        if cuts is not None:
            cuts[part] = cut_points(values, rule.cuts)
        if rule.kind in COUNT_KINDS:
            scarce[part] = np.nansum(values, axis=0) * shallow < _MIN_READS * (~np.isnan(values)).sum(axis=0)
        calls[:, part] = called = apply_rule(values, name, rule, None if cuts is None else cuts[part])
        lowest, highest = np.fmin.reduce(called, axis=0), np.fmax.reduce(called, axis=0)
        reasons[part] = np.select(
            [infinite, np.isnan(lowest), lowest == highest],
            [REASONS.index(reason) for reason in ("infinite", "all missing", "constant")],
        )
    if (~scarce & (reasons == 0)).any():
        reasons[scarce & (reasons == 0)] = REASONS.index("low counts")
    return Discretised(rule, calls, reasons, cuts, scale)


def _check_range(block: np.ndarray, name: str, kind: str) -> None:
    if kind in RATIO_KINDS and np.count_nonzero(block == _LOG_OF_ZERO) > block.size / 4:
        raise InputError(
            f"View {name!r} is largely {_LOG_OF_ZERO}, which QDNAseq's exportBins writes for the logarithm "
            "of a call of 0; export the calls with logTransform=FALSE."
        )
    lowest = {"counts": 0, "absolute": LOWEST_COPIES}.get(kind)
    if lowest is not None and (negative := (block < lowest) & np.isfinite(block)).any():
        raise InputError(
            f"View {name!r} is of the kind {kind!r}, which cannot be negative, but holds "
            f"{block[negative][0]:g}; state its true kind, or make such values missing."
        )


def _check_is_copy_number(view: AnnData, calls: np.ndarray, name: str, kind: str) -> None:
    """In expression or methylation each feature has its own level, which reads as everyone's gain or loss."""
    some = calls[:: 1 + len(calls) // 200, :: 1 + calls.shape[1] // 1000]
    n_called = np.count_nonzero(~np.isnan(some), axis=0)
    in_all = (np.abs(np.nansum(np.sign(some), axis=0)) > 0.95 * n_called)[n_called >= 20]
    if len(in_all) >= 100 and in_all.mean() > 0.25 and not _has_neutral_level(view, name, kind):
        raise InputError(
            f"View {name!r} is named as copy number, but {in_all.mean():.0%} of its features would be "
            "gained, or lost, in nearly every patient. Check that it is not expression or methylation; if "
            f"it is copy number, state kinds={{{name!r}: {kind!r}}}."
        )


def _has_neutral_level(view: AnnData, name: str, kind: str) -> bool:
    """Whether many features scatter about one log ratio near 0, as copy number does beside any aberration."""
    rows, columns = depth.sampled(view)
    blocks = scaled_blocks(view, learn_scale(view, name, kind), columns)
    ratios = np.hstack([block[rows] for _, block in blocks])
    levels = row_medians(ratios.T)
    crowd = max(np.mean(np.abs(levels - centre) <= 0.05) for centre in np.linspace(-0.2, 0.2, 9))
    return bool(crowd > 0.25 and (ratios < 0).any())


def store(view: AnnData, result: Discretised) -> None:
    """Write a result into its view, leaving nothing of an earlier rule."""
    view.layers["calls"] = result.calls
    result.rule.store(view)
    view.var["set_aside"] = pd.Categorical.from_codes(result.reasons, pd.Index(REASONS, dtype=object))
    result.scale.store(view)
    if result.cuts is not None:
        view.varm["cut_points"] = result.cuts
    elif "cut_points" in view.varm:
        del view.varm["cut_points"]


def _describe(view: AnnData, name: str, result: Discretised, inferred: bool) -> None:
    kind, levels, cuts = result.rule
    if kind in QUANTILE_KINDS:
        how = "scaled for library size, " if kind in COUNT_KINDS else ""
        how += "each feature cut at " + ", ".join(f"{100 * share:.3g}%" for share in cuts)
    elif len(cuts):
        how = "against each sample's median, " if kind == "absolute" else ""
        how += "cut at log2 ratios of " + ", ".join(f"{cut:g}" for cut in cuts)
    else:
        how = f"kept as {len(levels)} levels"
    log.info(f"{name}: {kind}{' (inferred)' if inferred else ''}, {how}.")
    for code in np.unique(result.reasons[result.reasons > 0]):
        features = view.var_names[result.reasons == code]
        log.info(
            f"{name}: set aside {len(features):,} of {view.n_vars:,} features "
            f"({REASONS[code]}: {examples(features)})."
        )
    if (result.reasons > 0).all():
        log.warning(f"View {name!r} has no feature left that can tell patients apart.")
    empty = view.obs_names[np.isnan(np.fmax.reduce(result.calls, axis=1))]
    if len(empty):
        log.info(
            f"{name}: no usable value for {len(empty):,} of {view.n_obs:,} patients ({examples(empty)})."
        )
