"""A view's values on a scale on which patients can be compared."""

from collections.abc import Iterator

import numpy as np
from anndata import AnnData

from .._core.blocks import Block, column_blocks, gather, row_blocks, row_medians
from .._core.kinds import kind_of, take_census

_MIN_ANCHORS = 20
_ANCHOR_PRESENCE = 0.9
# No copies at all would be minus infinity as a log ratio.
_LOWEST_RATIO = 1 / 16
# No logarithm of a measurement gets this large.
_UNLOGGED_HIGH = 50


def typical_counts(view: AnnData) -> np.ndarray:
    """The profile against which libraries are sized: a geometric mean for widely expressed genes, else NaN.

    Where too few genes are widely expressed there is no profile, and libraries are sized by their totals.
    """
    typical = np.full(view.n_vars, np.nan, dtype=np.float32)
    for columns, block in column_blocks(view):
        measured = np.isfinite(block)
        present = measured & (block > 0)
        n_present = present.sum(axis=0)
        logs = np.log(np.where(present, block, 1)).sum(axis=0, dtype=np.float64)
        anchor = n_present > _ANCHOR_PRESENCE * measured.sum(axis=0)
        typical[columns[anchor]] = np.exp(logs[anchor] / n_present[anchor])
    if np.isfinite(typical).sum() < _MIN_ANCHORS:
        typical[:] = np.nan
    return typical


def size_factors(view: AnnData, typical: np.ndarray) -> np.ndarray:
    """Each library's depth: its median ratio to the typical profile (Anders and Huber 2010); NaN if empty.

    Unlike a total, the median does not follow a few huge genes, nor change when some genes are absent.
    """
    anchors = np.flatnonzero(np.isfinite(typical))
    sizes = np.empty(view.n_obs, dtype=np.float32)
    for rows, block in row_blocks(view):
        block[np.isinf(block)] = np.nan
        if len(anchors):
            sizes[rows] = row_medians(block[:, anchors] / typical[anchors])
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


def patient_scales(view: AnnData, kind: str) -> np.ndarray | None:
    """What each patient's values are divided by, for the kinds that need it."""
    if kind == "absolute":
        return ploidies(view)
    if kind != "counts":
        return None
    stored = "typical_count" in view.var
    return size_factors(view, view.var["typical_count"].to_numpy() if stored else typical_counts(view))


def rescale(block: np.ndarray, kind: str, scales: np.ndarray | None) -> np.ndarray:
    """Turn a block of raw values into comparable ones, in place."""
    block[np.isinf(block)] = np.nan
    if scales is not None:
        block /= scales[:, None]
    if kind == "absolute":
        np.log2(np.maximum(block, _LOWEST_RATIO), out=block)
    return block


def value_blocks(
    view: AnnData,
    name: str = "",
    columns: np.ndarray | None = None,
    width: int | None = None,
    *,
    adjusted: bool = True,
) -> Iterator[Block]:
    """Positions in `var` and their values (float32, patients by features, NaN for missing or infinite).

    Counts are divided by the library's size, absolute copy numbers become log2 ratios to the sample's
    median, and other kinds are as they stand. `name` is the view's, and matters only if its kind is unset.
    """
    kind = kind_of(view, name)
    scales = patient_scales(view, kind)
    for part, block in column_blocks(view, columns, width):
        yield part, rescale(block, kind, scales)


def values_of(view: AnnData, name: str, columns: np.ndarray) -> np.ndarray:
    """The comparable values of a few features, as one array."""
    return gather(value_blocks(view, name, columns), view.n_obs, len(columns))


def is_unlogged(view: AnnData, kind: str) -> bool:
    """Whether a view's comparable values need a logarithm before effects add up in them."""
    if kind != "continuous":
        return kind == "counts"
    if "unlogged" in view.uns:
        return bool(view.uns["unlogged"])
    census = take_census(view)
    return census.low >= 0 and census.high > _UNLOGGED_HIGH


def logged_blocks(
    view: AnnData,
    name: str = "",
    columns: np.ndarray | None = None,
    width: int | None = None,
    *,
    adjusted: bool = True,
) -> Iterator[Block]:
    """As `value_blocks`, on an additive scale: counts and unlogged measurements become ``log2(x + 1)``."""
    unlogged = is_unlogged(view, kind_of(view, name))
    for part, block in value_blocks(view, name, columns, width, adjusted=adjusted):
        yield part, np.log2(np.maximum(block, 0) + 1) if unlogged else block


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
