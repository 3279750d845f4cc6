"""A view's raw values in dense float32 blocks, whether `X` is dense, sparse or on disk."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from anndata import AnnData

from .._base.errors import InputError

CELLS_PER_BLOCK = 1 << 20
MAX_CELLS = 2_500_000_000
# A narrow strip of a row-major matrix costs as much to fetch as a wide one.
_MIN_WIDTH = 64
_STRIP = 128

Block = tuple[np.ndarray, np.ndarray]


def check_size(n_patients: int, n_features: int, name: str) -> None:
    """Refuse a view whose calls are too many to hold."""
    if n_patients * n_features > MAX_CELLS:
        raise InputError(
            f"View {name!r} has {n_patients:,} patients and {n_features:,} features, whose calls would "
            f"take {n_patients * n_features * 4e-9:,.0f} GB; the limit is {MAX_CELLS:,} cells a view."
        )


def check_matrix(view: AnnData, name: str) -> None:
    """Refuse a view that holds no numbers, or too many."""
    check_size(view.n_obs, view.n_vars, name)
    if 0 in view.shape or view.X is None:
        raise InputError(f"View {name!r} holds no values ({view.n_obs} patients, {view.n_vars} features).")
    if view.X.dtype.kind not in "biuf":
        raise InputError(f"View {name!r} holds text or objects ({view.X.dtype}) where numbers are needed.")


def dense(block: Any) -> np.ndarray:
    """A float32 copy of a small piece of a matrix."""
    if hasattr(block, "toarray"):
        block = block.toarray()
    with np.errstate(over="ignore"):
        values = np.array(block, dtype=np.float32)
    if np.ma.isMaskedArray(block):
        values[np.ma.getmaskarray(block)] = np.nan
    return values


def _matrix(view: AnnData, sparse_format: str, layer: str | None = None) -> Any:
    matrix = view.X if layer is None else view.layers[layer]
    if hasattr(matrix, "to_memory"):
        matrix = matrix.to_memory()
    return matrix.asformat(sparse_format) if hasattr(matrix, "asformat") else matrix


def block_width(n_patients: int) -> int:
    """How many features to take at a time."""
    return max(_MIN_WIDTH, CELLS_PER_BLOCK // max(1, n_patients))


def column_blocks(
    view: AnnData, columns: np.ndarray | None = None, width: int | None = None
) -> Iterator[Block]:
    """Positions in `var`, in the order asked for, and every patient's values of those features."""
    matrix = _matrix(view, "csc")
    columns = np.arange(view.n_vars) if columns is None else np.asarray(columns)
    step = width or block_width(view.n_obs)
    for start in range(0, len(columns), step):
        part = columns[start : start + step]
        if (np.diff(part) == 1).all():
            yield part, dense(matrix[:, part[0] : part[-1] + 1])
        elif isinstance(matrix, np.ndarray):
            yield part, dense(matrix[:, part])
        else:
            # HDF5 takes positions only in rising order, and none twice.
            rising, order = np.unique(part, return_inverse=True)
            yield part, dense(matrix[:, rising])[:, order]


def gather(blocks: Iterator[Block], n_patients: int, n_features: int) -> np.ndarray:
    """Blocks side by side, as one array."""
    whole, filled = np.empty((n_patients, n_features), dtype=np.float32), 0
    for columns, block in blocks:
        whole[:, filled : filled + len(columns)] = block
        filled += len(columns)
    return whole


def row_blocks(
    view: AnnData, layer: str | None = None, columns: np.ndarray | None = None
) -> Iterator[tuple[slice, np.ndarray]]:
    """Runs of patients, and their values of every feature or of those at `columns`, which must rise."""
    matrix = _matrix(view, "csr", layer)
    step = max(1, CELLS_PER_BLOCK // max(1, view.n_vars))
    for start in range(0, view.n_obs, step):
        rows = slice(start, min(start + step, view.n_obs))
        yield rows, dense(matrix[rows] if columns is None else matrix[rows][:, columns])


def in_row_order(values: np.ndarray) -> np.ndarray:
    """A row-major copy. Turning a matrix in strips keeps the work in the cache, which is far faster."""
    if values.strides[1] <= values.strides[0]:
        return np.array(values, order="C")
    turned = np.empty(values.shape, dtype=values.dtype)
    for start in range(0, values.shape[1], _STRIP):
        turned[:, start : start + _STRIP] = values[:, start : start + _STRIP]
    return turned


def sort_rows(values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each row in rising order with its gaps last, and the number of values in it."""
    ordered = in_row_order(values)
    ordered.sort(axis=1)
    counts = np.full(len(ordered), ordered.shape[1])
    gappy = np.isnan(ordered[:, -1])
    counts[gappy] -= np.isnan(ordered[gappy]).sum(axis=1)
    return ordered, counts


def quantile_of_sorted(ordered: np.ndarray, counts: np.ndarray, share: float) -> np.ndarray:
    """One interpolated quantile of each row from `sort_rows`; NaN for a row without values."""
    position = np.maximum(counts - 1, 0) * share
    rows = np.arange(len(ordered))
    below, above = ordered[rows, np.floor(position).astype(int)], ordered[rows, np.ceil(position).astype(int)]
    return below + (above - below) * (position % 1).astype(ordered.dtype)


def row_medians(values: np.ndarray) -> np.ndarray:
    """The median of each row's values. Several times as fast as `numpy.nanmedian`, and silent."""
    return quantile_of_sorted(*sort_rows(values), 0.5)


def spread_evenly(positions: np.ndarray, limit: int) -> np.ndarray:
    """At most `limit` of the positions, at equal steps."""
    if len(positions) <= limit:
        return positions
    return positions[np.linspace(0, len(positions) - 1, limit).astype(int)]
