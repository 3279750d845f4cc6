"""Give a view's features one name each, and their positions under the standard names."""

import re
from typing import Any

import numpy as np
import pandas as pd
from anndata import AnnData

from ..._base.errors import InputError
from ..._base.log import examples, log
from ..._core.cells import NumberStyle, squash
from .genome import CHROMOSOME_COLUMNS, END_COLUMNS, START_COLUMNS, SYMBOL_COLUMNS, chromosome_names
from .grid import Grid
from .limits import MAX_SAMPLES, check_limit
from .names import ENTREZ_COLUMNS, SAMPLE_TRAIT
from .tables import as_text

_MONTH = "(Jan|Feb|Mar|Apr|May|Jun|Jul|Aug|Sep|Sept|Oct|Nov|Dec)"
_DATE = re.compile(rf"\d\d?[-./ ]{_MONTH}([-./ ]\d+)?|{_MONTH}[-./ ]\d\d|\d{{4}}-\d\d-\d\d.*|\d\d?/\d\d?/\d+")
_STRIP = 128
_CYTOBAND = r"^(?:chr)?(\d\d?|X|Y)[pq]"


def dense(matrix: Any) -> np.ndarray:
    return np.asarray(matrix.toarray() if hasattr(matrix, "toarray") else matrix)


def _has_fractions(values: np.ndarray) -> bool:
    return bool((values > np.floor(values)).any())


def are_calls(values: np.ndarray) -> bool:
    """Whether all the values that are present are whole numbers from -2 to 2."""
    blocks = np.array_split(values, 1 + values.size // 2**20)
    return not any((np.abs(block) > 2).any() or _has_fractions(block) for block in blocks)


def are_logged_counts(values: np.ndarray) -> bool:
    """Whether the values are log2(count + 1). Only low counts show it, once the logarithms are rounded."""
    some = values[:: 1 + len(values) // 200, :: 1 + values.shape[1] // 1000]
    low = np.exp2(some[(some > 0) & (some < 6)])
    is_whole = len(np.unique(low)) >= 20 and bool((np.abs(low - np.rint(low)) < 0.03).all())
    return is_whole and np.nanmin(values) >= 0 and 6 < np.nanmax(values) < 32


def _column(var: pd.DataFrame, names: tuple[str, ...]) -> str | None:
    named = {squash(name): name for name in var.columns}
    return next((named[name] for name in names if name in named), None)


def _with_positions(var: pd.DataFrame) -> pd.DataFrame:
    var = var.copy()
    chromosome, band = _column(var, CHROMOSOME_COLUMNS), _column(var, ("cytoband", "band"))
    if chromosome is not None:
        var["chromosome"] = chromosome_names(var.pop(chromosome))
    elif band is not None:
        var["chromosome"] = chromosome_names(var[band].astype(str).str.extract(_CYTOBAND)[0])
    for standard, names in (("start", (*START_COLUMNS, "position", "pos")), ("end", END_COLUMNS)):
        if (name := _column(var, names)) is not None:
            positions, _ = NumberStyle().numbers(var.pop(name))
            var[standard] = positions.astype(np.int64) if np.isfinite(positions).all() else positions
    if "start" in var and "end" not in var:
        var["end"] = var["start"]
    return var


def _with_names(var: pd.DataFrame) -> pd.DataFrame:
    """Names for the rows that lack one, and plain symbols for ids such as "DDX11L1|chr1"."""
    ids = pd.Series(as_text(var.index), dtype=object)
    if (entrez := _column(var, ENTREZ_COLUMNS)) is not None:
        fallback = as_text(var[entrez])
        ids = ids.where((ids != "") | np.isin(fallback, ["0", "NA"]), fallback)
    if (ids == "").all() and {"chromosome", "start"} <= set(var.columns):
        ids = pd.Series(
            var["chromosome"].to_numpy() + ":" + as_text(var["start"]) + "-" + as_text(var["end"])
        )
    if (symbol := _column(var, SYMBOL_COLUMNS)) is not None:
        var = var.rename(columns={symbol: "gene"}) if "gene" not in var else var
    if any("|" in name for name in ids):
        symbols = ids.str.removeprefix("?|").str.split("|").str[0]
        # "AKT1|pS473" beside "AKT1|pT308" are different measurements, so they keep their whole ids.
        is_shared = (ids.groupby(symbols).transform("nunique") > 1) | (symbols == "")
        var = var.assign(id=ids.to_numpy())
        if is_shared.any() and "gene" not in var:
            var["gene"] = symbols.to_numpy()
        ids = symbols.where(~is_shared, ids)
    return var.set_axis(pd.Index(ids.to_numpy(dtype=object), dtype=object))


def _dates_apart(names: pd.Index, label: str) -> pd.Index:
    """Report date-like names, and keep equal ones apart: MARCH1 and MARC1 both become 1-Mar."""
    is_date = np.array([_DATE.fullmatch(name) is not None for name in names], dtype=bool)
    if not is_date.any():
        return names
    log.warning(
        f"{label}: {is_date.sum():,} feature names look like dates ({examples(names[is_date])}); a "
        "spreadsheet may have changed symbols such as MARCH1. They are kept as they are."
    )
    turn = names.to_series().groupby(level=0).cumcount().to_numpy() + 1
    return names.where(~is_date | (turn == 1), names + " (" + turn.astype(str) + ")")


def _merged(columns: np.ndarray, groups: np.ndarray) -> np.ndarray:
    """One column for each group: of calls the strongest, missing if they are opposed; otherwise the mean."""
    grouped = pd.DataFrame(columns.T.astype(np.float32)).groupby(groups)
    if are_calls(columns):
        high, low = grouped.max().to_numpy(), grouped.min().to_numpy()
        return np.where(high * low < 0, np.nan, np.where(high > 0, high, low)).T
    mean = grouped.mean().to_numpy().T
    return mean if _has_fractions(columns) else mean.round()


def _one_column_each(matrix: Any, names: pd.Index, kept: np.ndarray) -> Any:
    repeated = np.flatnonzero(names.duplicated(keep=False) & (names != ""))
    places = names[kept].get_indexer(names[repeated])
    if not hasattr(matrix, "tocsc"):
        result = np.take(matrix, kept, axis=1).astype(np.float32, copy=False)
        if len(repeated):
            result[:, np.unique(places)] = _merged(matrix[:, repeated], places)
        return result
    from scipy import sparse

    matrix = matrix.tocsc()
    order = kept.copy()
    if len(repeated):
        order[np.unique(places)] = matrix.shape[1] + np.arange(len(np.unique(places)))
        matrix = sparse.hstack(
            [matrix, sparse.csc_matrix(_merged(dense(matrix[:, repeated]), places))], "csc"
        )
    return matrix[:, order].tocsr().astype(np.float32)


def tidy_view(label: str, values: Any, obs: pd.DataFrame, var: pd.DataFrame, **fields: Any) -> AnnData:
    """A view with unique feature names. Its rows are numbered, and ``obs["sample"]`` holds their ids."""
    check_limit(label, len(obs), MAX_SAMPLES, "samples")
    var = _with_names(_with_positions(var))
    var.index = names = _dates_apart(var.index, label)
    kept = np.flatnonzero(~names.duplicated() & (names != ""))
    if not len(kept) or not len(obs):
        raise InputError(f"{label} has no {'named feature' if len(obs) else 'sample'}.")
    if (names == "").any():
        log.info(f"{label}: {(names == '').sum():,} features without a name are left out.")
    repeated = names[names.duplicated() & (names != "")].unique()
    if len(repeated):
        log.info(
            f"{label}: {len(repeated):,} features occur more than once ({examples(repeated)}); "
            "each gets its mean, or of calls the strongest."
        )
    if len(kept) < len(names):
        values = _one_column_each(values, names, kept)
        layers = fields.pop("layers", {}).items()
        fields["layers"] = {name: _one_column_each(layer, names, kept) for name, layer in layers}
        fields["varm"], var = {}, var.iloc[kept]
    for name, annotation in fields.get("varm", {}).items():
        if isinstance(annotation, pd.DataFrame):
            fields["varm"][name] = annotation.set_axis(var.index)
    obs = obs.assign(sample=as_text(obs.index)).set_axis(pd.RangeIndex(len(obs)).astype(str))
    return AnnData(values, obs=obs, var=var, **fields)


def view_of_grid(grid: Grid, *, patients_in_rows: bool) -> AnnData:
    """A tidy view. Numbers that describe the samples, such as age or purity, go to ``obs``."""
    in_rows = patients_in_rows and not grid.has_samples_in_columns
    values, obs, var = (
        (grid.values, grid.rows, grid.columns) if in_rows else (grid.values.T, grid.columns, grid.rows)
    )
    is_trait = np.array([SAMPLE_TRAIT.fullmatch(squash(name)) is not None for name in var.index], dtype=bool)
    # A table with little else is a view of such traits.
    if 0 < 2 * is_trait.sum() < len(var):
        log.info(
            f"{grid.label}: {examples(var.index[is_trait], 8)} describe the samples, and are no features."
        )
        obs = obs.assign(
            **dict(zip(var.index[is_trait], values[:, is_trait].T.astype(str).astype(float), strict=True))
        )
        values, var = values[:, ~is_trait], var[~is_trait]
    return tidy_view(grid.label, values, obs, var, uns={} if grid.kind is None else {"kind": grid.kind})


def view_of_anndata(source: AnnData, label: str) -> AnnData:
    """A tidy view that shares the user's matrices and leaves their object as it was."""
    values = source.X
    if values is None:
        raise InputError(f"{label} has no matrix X.")
    if source.isbacked:
        values = values.to_memory() if hasattr(values, "to_memory") else values[:]
    if values.dtype.kind not in "fiub":
        raise InputError(f"{label} holds text in X, where numbers are needed.")
    if isinstance(values, np.ma.MaskedArray):
        values = np.ma.filled(values.astype(np.float32), np.nan)
    layers = {name: layer for name, layer in source.layers.items() if name is not None}
    fields = {"layers": layers, "varm": dict(source.varm), "uns": dict(source.uns)}
    return tidy_view(label, values, source.obs, source.var, **fields)


def take_rows(view: AnnData, rows: np.ndarray, names: Any) -> AnnData:
    """Some rows of a tidy view under new names. Matrices are copied only if the rows change."""
    is_whole = np.array_equal(rows, np.arange(view.n_obs))

    def take(matrix: Any) -> Any:
        if hasattr(matrix, "tocsr"):
            return matrix if is_whole else matrix.tocsr()[rows]
        if matrix.flags.c_contiguous:
            return matrix if is_whole else matrix[rows]
        # Turning a table in strips keeps the work in the cache, which makes it several times as fast.
        taken = np.empty((len(rows), matrix.shape[1]), dtype=matrix.dtype)
        for start in range(0, matrix.shape[1], _STRIP):
            taken[:, start : start + _STRIP] = matrix[rows, start : start + _STRIP]
        return taken

    layers = {name: take(layer) for name, layer in view.layers.items() if name is not None}
    obs = view.obs.iloc[rows].set_axis(pd.Index(names, dtype=object).rename(None))
    return AnnData(take(view.X), obs=obs, var=view.var, uns=view.uns, varm=dict(view.varm), layers=layers)


def check_repeats(view: AnnData, label: str) -> None:
    """An id may repeat only with the same values."""
    ids = view.obs["sample"].to_numpy()
    if (ids == "").any():
        raise InputError(f"{label}: sample {(ids == '').argmax() + 1:,} has no id.")
    first: dict[str, int] = {}
    for row, name in enumerate(ids):
        if first.setdefault(name, row) != row:
            pair = dense((view.X.tocsr() if hasattr(view.X, "tocsr") else view.X)[[first[name], row]])
            if not np.array_equal(pair[0], pair[1], equal_nan=True):
                raise InputError(f"{label} has {name!r} twice, with different values; rename or remove one.")


def by_sample(view: AnnData, label: str) -> AnnData:
    """A tidy view with each sample once, under its id."""
    check_repeats(view, label)
    rows = np.flatnonzero(~view.obs["sample"].duplicated())
    view = take_rows(view, rows, view.obs["sample"].iloc[rows])
    del view.obs["sample"]
    return view
