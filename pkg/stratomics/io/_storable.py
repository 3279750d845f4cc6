"""Copies of tables and records in the forms that HDF5 can hold."""

from collections.abc import Mapping
from os import PathLike
from typing import Any

import numpy as np
import pandas as pd
from anndata import AnnData
from pandas.api import types

from .._base.errors import InputError
from .._base.log import examples

# HDF5 reads "/" as a path, and anndata keeps "_index" for itself.
_SLASH = "%2F"
_RESERVED = {"": "%00", ".": "%2E", "_index": "%5Findex"}
_UNRESERVED = {stored: name for name, stored in _RESERVED.items()}


def storable_key(name: object) -> str:
    return _RESERVED.get(str(name), str(name).replace("/", _SLASH))


def _original_key(key: str) -> str:
    return _UNRESERVED.get(key, key.replace(_SLASH, "/"))


def _text(values: pd.Index) -> np.ndarray:
    return np.array([*map(str, values.tolist())], dtype=object)


def _storable_column(column: pd.Series) -> Any:
    if column.dtype == object:
        column = column.infer_objects()
    if isinstance(column.dtype, pd.CategoricalDtype):
        levels = column.cat.categories
        if types.is_numeric_dtype(levels.dtype):
            return column.array
        merged, names = pd.factorize(_text(levels))
        codes = np.append(merged, -1)[column.cat.codes]
        return pd.Categorical.from_codes(codes, pd.Index(names, dtype=object), column.cat.ordered)
    if types.is_float_dtype(column.dtype) and types.is_extension_array_dtype(column.dtype):
        return column.to_numpy(dtype=float, na_value=np.nan)
    if isinstance(column.dtype, pd.SparseDtype):
        return column.to_numpy()
    if types.is_numeric_dtype(column.dtype):
        return column.array
    content = types.infer_dtype(column, skipna=True)
    if content == "boolean":
        return column.astype("boolean").array
    if content in {"integer", "floating", "mixed-integer-float", "decimal"}:
        return pd.to_numeric(column).to_numpy(dtype=float, na_value=np.nan)
    text = column.astype(str).to_numpy(dtype=object)
    missing = column.isna().to_numpy()
    if not missing.any():
        return pd.Series(text, dtype=object)
    return pd.Categorical(text, categories=pd.Index(sorted(set(text[~missing])), dtype=object))


def storable_frame(frame: pd.DataFrame) -> pd.DataFrame:
    """The table with text for what HDF5 has no type for: dates, intervals, mixed columns."""
    names = pd.Index([storable_key(name) for name in frame.columns], dtype=object)
    if not names.is_unique:
        raise InputError(f"Cannot store a table whose columns repeat: {examples(names[names.duplicated()])}.")
    rows = frame.copy(deep=False)
    rows.index = pd.RangeIndex(len(frame))
    columns = {name: _storable_column(rows.iloc[:, at]) for at, name in enumerate(names)}
    stored = pd.DataFrame(columns, index=rows.index, copy=False)
    index = frame.index
    if not types.is_numeric_dtype(index.dtype):
        index = pd.Index(_text(index), dtype=object)
    label = None if frame.index.name is None else storable_key(frame.index.name)
    stored.index = index.rename(None if label in names else label)
    return stored


def storable(value: Any) -> Any:
    """Any field of a cohort in a form that can be written. Arrays are shared, not copied."""
    if isinstance(value, Mapping):
        return {storable_key(key): storable(item) for key, item in value.items() if key is not None}
    if isinstance(value, pd.Series):
        value = value.to_frame("value" if value.name is None else value.name)
    if isinstance(value, pd.DataFrame):
        return storable_frame(value)
    if isinstance(value, np.ma.MaskedArray):
        return np.ma.filled(value.astype(np.result_type(value.dtype, np.float32)), np.nan)
    if isinstance(value, list | tuple | pd.Index):
        records = len(value) > 0 and all(isinstance(item, Mapping) for item in value)
        return storable_frame(pd.DataFrame(list(value))) if records else list(value)
    if isinstance(value, PathLike) or (isinstance(value, int) and value.bit_length() > 63):
        return str(value)
    return value


def storable_view(view: AnnData) -> AnnData:
    """A view that shares its matrices with the original, so that writing it changes nothing there."""
    fields = ("obs", "var", "uns", "obsm", "varm", "obsp", "varp", "layers")
    stored = AnnData(storable(view.X), **{name: storable(getattr(view, name)) for name in fields})
    if view.raw is not None:
        stored.raw = AnnData(view.raw.X, var=storable(view.raw.var), varm=storable(view.raw.varm))
    return stored


def restore_names(value: Any) -> None:
    """Give the keys and columns of a field that was read back the names they had, in place."""
    if isinstance(value, pd.DataFrame):
        value.columns = value.columns.map(_original_key)
        value.index.name = value.index.name and _original_key(value.index.name)
    elif isinstance(value, Mapping):
        for key in [key for key in value if key is not None]:
            restore_names(value[key])
            if _original_key(key) != key:
                value[_original_key(key)] = value.pop(key)  # type: ignore[index, attr-defined]
