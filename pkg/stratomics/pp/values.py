"""A view's values on a scale on which patients can be compared. Models and findings read them from here."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
from anndata import AnnData

from .._core import depth
from .._core.blocks import Block, column_blocks, gather, row_blocks, row_medians
from .._core.kinds import COUNT_KINDS, LARGE_COUNT, is_percent_methylated, kind_of, take_census
from ._effects import LOWEST_RATIO, Effects, from_additive, stored_effects, to_additive

_RULES = ("kind", "build", "levels", "quantiles", "thresholds", "unlogged", "logarithm")


class Scale(NamedTuple):
    """How a view's raw values become comparable."""

    kind: str
    unlogged: bool
    """Whether the comparable values still need a logarithm before effects add up in them."""
    logarithm: depth.Logarithm | None
    """What was taken of "log_counts"."""
    typical: np.ndarray | None
    """For counts, the profile against which libraries are sized."""

    def store(self, view: AnnData) -> None:
        view.uns.update(kind=self.kind, unlogged=self.unlogged)
        view.uns.pop("logarithm", None)
        if self.logarithm is not None:
            view.uns["logarithm"] = np.array(self.logarithm)
        if self.typical is not None:
            view.var["typical_count"] = self.typical
        elif "typical_count" in view.var:
            del view.var["typical_count"]


def learn_scale(view: AnnData, name: str, kind: str) -> Scale:
    """The scale that a view's own values give, whatever it has stored."""
    if kind in COUNT_KINDS:
        logarithm = depth.logarithm_of(depth.sample_of(view))[0] if kind == "log_counts" else None
        return Scale(kind, True, logarithm, typical_counts(view, logarithm))
    if kind != "continuous":
        return Scale(kind, False, None, None)
    census = take_census(view)
    unlogged = census.low >= 0 and census.high > LARGE_COUNT and not is_percent_methylated(name, census)
    return Scale(kind, unlogged, None, None)


def scale_of(view: AnnData, name: str) -> Scale:
    """A view's stored scale, which new patients share; where it has none, that of its values."""
    kind = kind_of(view, name)
    if kind == "continuous" and "unlogged" in view.uns:
        return Scale(kind, bool(view.uns["unlogged"]), None, None)
    if kind in COUNT_KINDS and "typical_count" in view.var and (kind == "counts" or "logarithm" in view.uns):
        logarithm = None if kind == "counts" else depth.Logarithm(*map(float, view.uns["logarithm"]))
        return Scale(kind, True, logarithm, view.var["typical_count"].to_numpy(dtype=np.float32))
    return learn_scale(view, name, kind)


def settle_scale(view: AnnData, kind: str, name: str = "") -> None:
    """Store the scale that a view's own values give."""
    learn_scale(view, name, kind).store(view)


def rules_of(view: AnnData) -> dict[str, Any]:
    """What of a view's `uns` applies to new patients. It holds nothing about the view's own."""
    rules = {field: view.uns[field] for field in _RULES if field in view.uns}
    if "adjustment" in view.uns:
        rules["adjustment"] = {k: v for k, v in view.uns["adjustment"].items() if k != "provenance"}
    return rules


def _unlogged(block: np.ndarray, logarithm: depth.Logarithm | None) -> np.ndarray:
    block[np.isinf(block)] = np.nan
    return block if logarithm is None else logarithm.undo(block)


def typical_counts(view: AnnData, logarithm: depth.Logarithm | None = None) -> np.ndarray:
    """The profile against which libraries are sized: a geometric mean for widely expressed genes, else NaN.

    Where too few genes are widely expressed there is no profile, and libraries are sized by their totals.
    """
    typical = np.full(view.n_vars, np.nan, dtype=np.float32)
    for columns, raw in column_blocks(view):
        block = _unlogged(raw, logarithm)
        present = block > 0
        n_present = present.sum(axis=0)
        logs = np.log(np.where(present, block, 1)).sum(axis=0, dtype=np.float64)
        anchor = n_present > depth.ANCHOR_PRESENCE * (~np.isnan(block)).sum(axis=0)
        typical[columns[anchor]] = np.exp(logs[anchor] / n_present[anchor])
    if np.isfinite(typical).sum() < depth.MIN_ANCHORS:
        typical[:] = np.nan
    return typical


def size_factors(view: AnnData, typical: np.ndarray, logarithm: depth.Logarithm | None = None) -> np.ndarray:
    """Each library's depth: its median ratio to the typical profile (Anders and Huber 2010); NaN if empty.

    Unlike a total, the median does not follow a few huge genes, nor change when some genes are absent.
    """
    anchors = np.flatnonzero(np.isfinite(typical))
    sizes = np.empty(view.n_obs, dtype=np.float32)
    for rows, raw in row_blocks(view, columns=anchors if len(anchors) else None):
        block = _unlogged(raw, logarithm)
        if len(anchors):
            sizes[rows] = row_medians(block / typical[anchors])
        else:
            sizes[rows] = np.nansum(block, axis=1) / np.maximum((~np.isnan(block)).sum(axis=1), 1)
    return np.where(sizes > 0, sizes, np.float32(np.nan))


def ploidies(view: AnnData) -> np.ndarray:
    """Each sample's median number of copies; NaN where that is not positive."""
    medians = np.empty(view.n_obs, dtype=np.float32)
    for rows, block in row_blocks(view):
        block[np.isinf(block)] = np.nan
        medians[rows] = row_medians(block)
    return np.where(medians > 0, medians, np.float32(np.nan))


def divisors(view: AnnData, scale: Scale) -> np.ndarray | None:
    """What each patient's values are divided by, for the kinds that need it."""
    if scale.kind == "absolute":
        return ploidies(view)
    return None if scale.typical is None else size_factors(view, scale.typical, scale.logarithm)


def comparable(raw: np.ndarray, scale: Scale, by_patient: np.ndarray | None) -> np.ndarray:
    """A block of raw values as comparable ones, before any adjustment. The block is overwritten."""
    block = _unlogged(raw, scale.logarithm)
    if by_patient is not None:
        block /= by_patient[:, None]
    if scale.kind == "copies_minus_2":
        block = block / 2 + 1
    if scale.kind in ("absolute", "copies_minus_2"):
        np.log2(np.maximum(block, LOWEST_RATIO), out=block)
    return block


def adjust_block(block: np.ndarray, columns: np.ndarray, effects: Effects | None) -> np.ndarray:
    """A block of comparable values, less the effects that `pp.adjust` found."""
    if effects is None:
        return block
    return from_additive(effects.remove(to_additive(block, effects.link), columns), effects.link)


def scaled_blocks(
    view: AnnData, scale: Scale, columns: np.ndarray | None = None, width: int | None = None
) -> Iterator[Block]:
    """As `value_blocks`, on a given scale and unadjusted."""
    by_patient = divisors(view, scale)
    for part, block in column_blocks(view, columns, width):
        yield part, comparable(block, scale, by_patient)


def value_blocks(
    view: AnnData,
    name: str = "",
    columns: np.ndarray | None = None,
    width: int | None = None,
    *,
    adjusted: bool = True,
) -> Iterator[Block]:
    """Positions in `var` and their values (float32, patients by features, NaN for missing or infinite).

    Counts are divided by the library's size, copy numbers become log2 ratios, and other kinds are as they
    stand. Then `pp.adjust`'s effects are removed. `name` is the view's, and helps to infer an unset kind.
    """
    effects = stored_effects(view, name) if adjusted else None
    for part, block in scaled_blocks(view, scale_of(view, name), columns, width):
        yield part, adjust_block(block, part, effects)


def values_of(view: AnnData, name: str, columns: np.ndarray) -> np.ndarray:
    """The comparable values of a few features, as one array."""
    return gather(value_blocks(view, name, columns), view.n_obs, len(columns))


def logged_blocks(
    view: AnnData,
    name: str = "",
    columns: np.ndarray | None = None,
    width: int | None = None,
    *,
    adjusted: bool = True,
) -> Iterator[Block]:
    """As `value_blocks`, on an additive scale: counts and unlogged measurements become ``log2(x + 1)``."""
    scale, effects = scale_of(view, name), stored_effects(view, name) if adjusted else None
    for part, block in scaled_blocks(view, scale, columns, width):
        yield part, to_additive(adjust_block(block, part, effects), "log" if scale.unlogged else "identity")


def logged_values(
    view: AnnData, name: str = "", columns: np.ndarray | None = None, *, adjusted: bool = True
) -> np.ndarray:
    """The blocks of `logged_blocks` as one array, in the view's own order of patients."""
    n_features = view.n_vars if columns is None else len(columns)
    return gather(logged_blocks(view, name, columns, adjusted=adjusted), view.n_obs, n_features)


def ranks(values: np.ndarray) -> np.ndarray:
    """Each column's ranks from 1, as float32. Ties share their mean rank, and NaN stays NaN."""
    rows = np.ascontiguousarray(values.T, dtype=np.float32) + np.float32(0)  # Adding 0 turns -0 into 0.
    n = rows.shape[1]
    # A plain sort is vectorised and argsort is much slower, so each value is sorted as an integer
    # of the same order that carries its position in its low half.
    bits = np.where(np.isnan(rows), np.int32(2**31 - 1), rows.view(np.int32))
    keys = (bits ^ ((bits >> 31) & np.int32(2**31 - 1))).astype(np.int64)
    keys <<= 32
    keys |= np.arange(n)
    keys.sort(axis=1)
    opens = np.ones(rows.shape, dtype=bool)
    sorted_bits = (keys >> 32).astype(np.int32)
    np.not_equal(sorted_bits[:, 1:], sorted_bits[:, :-1], out=opens[:, 1:])
    starts = np.flatnonzero(opens)
    lengths = np.diff(starts, append=opens.size)
    places = np.broadcast_to(np.arange(n, dtype=np.float32), rows.shape)[opens]
    keys &= 2**32 - 1
    keys += np.arange(0, rows.size, max(n, 1))[:, None]
    ranked = np.empty(rows.shape, dtype=np.float32)
    ranked.ravel()[keys.ravel()] = np.repeat(places + (lengths + 1).astype(np.float32) / 2, lengths)
    ranked[np.isnan(rows)] = np.nan
    return ranked.T


def rank_normal(values: np.ndarray) -> np.ndarray:
    """Each column's normal scores, ``qnorm((rank - 0.5) / n)``, as float64. NaN stays NaN."""
    from scipy.special import ndtri

    ranked = ranks(values)
    missing = np.isnan(ranked)
    if missing.any():
        return np.asarray(ndtri((ranked - 0.5) / np.maximum((~missing).sum(axis=0), 1)))
    n = len(ranked)
    score_of_doubled_rank = ndtri(np.arange(-1, 2 * n) / (2 * n))
    return np.asarray(score_of_doubled_rank[(2 * ranked).astype(np.intp)])
