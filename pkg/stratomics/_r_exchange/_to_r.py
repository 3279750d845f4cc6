"""Python values as the nodes from which R builds plain objects."""

from collections.abc import Mapping
from contextlib import suppress
from functools import partial
from os import PathLike
from typing import Any

import numpy as np
import pandas as pd
from anndata import AnnData
from mudata import MuData
from scipy import sparse

from .._base.errors import InputError
from .._core.store import find_key

Node = dict[str, Any]
Types = dict[str, str]

NA_INTEGER = -(2**31)
_NA_REAL_BITS = 0x7FF00000000007A2
_LARGEST_EXACT = 2**53
_WIDE = 50
"""A table of more columns than this, such as patients by patients, crosses as one matrix."""
MAPPINGS = ("obsm", "varm", "obsp", "varp")


def to_r(value: Any, path: str = "", types: Types | None = None) -> Node:
    """The node for `value`. What R would forget is noted in `types`, under `path`."""
    types = {} if types is None else types
    if value is None:
        return {"kind": "null"}
    if isinstance(value, MuData):
        return _cohort(value)
    if isinstance(value, AnnData):
        return _view(value)
    if isinstance(value, pd.DataFrame):
        return _frame(value, path, types)
    if isinstance(value, pd.Series):
        return to_r(value.array, path, types) | {"names": [str(name) for name in value.index]}
    if isinstance(value, pd.Categorical):
        types[path] = str(value.categories.dtype)
        levels = [str(level) for level in value.categories]
        return {
            "kind": "factor",
            "codes": value.codes + np.int32(1),
            "levels": levels,
            "ordered": value.ordered,
        }
    if sparse.issparse(value):
        return _sparse(value, path, types)
    if isinstance(value, Mapping):
        items = [to_r(item, f"{path}/{name}", types) for name, item in value.items()]
        return {"kind": "list", "names": [str(name) for name in value], "items": items}
    if isinstance(value, list | tuple):
        if len({type(item) for item in value}) > 1 or not all(map(np.isscalar, value)):
            items = [to_r(item, f"{path}/{position}", types) for position, item in enumerate(value)]
            return {"kind": "list", "items": items}
        return _vector(np.array(value, dtype=None if value else object), "list", path, types)
    if isinstance(value, PathLike):
        return to_r(str(value), path, types)
    if np.isscalar(value):
        return _vector(np.array([value]), "scalar", path, types)
    if isinstance(value, np.ndarray | pd.Index | pd.api.extensions.ExtensionArray):
        return _vector(value, "array", path, types)
    raise InputError(f"A {type(value).__name__} cannot be handed to R (found at {path or 'the top'}).")


def _vector(values: Any, form: str, path: str, types: Types) -> Node:
    types[path] = f"{form} {values.dtype}"
    dtype = getattr(values.dtype, "numpy_dtype", values.dtype)
    node: Node = {"kind": "vector", "dim": list(values.shape) if values.ndim > 1 else None}
    flat = values.ravel("F") if isinstance(values, np.ndarray) else values
    missing = np.asarray(pd.isna(flat))
    if dtype.kind == "f":
        # R calls for a matrix: it could not name the rows of one that lay in the reply without a copy.
        doubles = partial(_doubles, flat, missing)
        return node | {"type": "double", "values": doubles if values.ndim > 1 else doubles()}
    if dtype.kind in "biu":
        present = np.asarray(flat[~missing] if missing.any() else flat, dtype=dtype)
        size = max(-int(present.min(initial=0)), int(present.max(initial=0)))
        if size < -NA_INTEGER:
            integers = np.full(len(flat), NA_INTEGER, dtype=np.int32)
            integers[~missing] = present
            return node | {"type": "logical" if dtype.kind == "b" else "integer", "values": integers}
        if size <= _LARGEST_EXACT:
            return _vector(values.astype(np.float64), form, path, {})
        # A double would round these, and seeds are among them: they cross as text.
        types[path] = f"{form} digits:{dtype}"
    text = [str(item) for item in flat]
    return node | {"type": "character", "values": text, "missing": np.flatnonzero(missing) + 1.0}


def _doubles(flat: Any, missing: np.ndarray) -> np.ndarray:
    if isinstance(flat, np.ndarray) and flat.dtype in (np.float32, np.float64) and not missing.any():
        return flat  # reticulate makes its own copy, as doubles
    doubles = np.array(flat, dtype=np.float64)
    np.putmask(doubles.view(np.int64), missing, _NA_REAL_BITS)
    return doubles


def _frame(frame: pd.DataFrame, path: str, types: Types) -> Node:
    if isinstance(frame.index, pd.MultiIndex):
        frame = frame.reset_index()
    node: Node = {"kind": "frame", "names": [str(name) for name in frame], "n": len(frame)}
    if frame.shape[1] > _WIDE and set(frame.dtypes) in ({np.dtype("f4")}, {np.dtype("f8")}):
        node["matrix"] = to_r(frame.to_numpy())
        types |= {f"{path}/{name}": f"array {dtype}" for name, dtype in frame.dtypes.astype(str).items()}
    else:
        node["items"] = [
            to_r(
                cells.to_numpy() if isinstance(cells.dtype, np.dtype) else cells.array,
                f"{path}/{name}",
                types,
            )
            for name, cells in frame.items()
        ]
    if frame.index.name is not None:
        types[f"{path}//name"] = str(frame.index.name)
    if not (frame.index.dtype.kind == "i" and frame.index.equals(pd.RangeIndex(len(frame)))):
        types[f"{path}//index"] = str(frame.index.dtype)
        node["index"] = [str(name) for name in frame.index.tolist()]
    return node


def _sparse(matrix: Any, path: str, types: Types) -> Node:
    types[path] = f"{matrix.format} {matrix.dtype}"
    columns = matrix.tocsc()
    columns = columns if columns.has_sorted_indices else columns.sorted_indices()
    return {
        "kind": "sparse",
        "x": to_r(columns.data.astype(np.float64)),
        "i": columns.indices.astype(np.int32),
        "p": columns.indptr.astype(np.int32),
        "dim": list(matrix.shape),
    }


def _turned(matrix: Any) -> Any:
    """Features in rows. R's matrices are column-major, so this moves no value."""
    if matrix is None or sparse.issparse(matrix):
        return None if matrix is None else matrix.T
    return (matrix.to_memory() if hasattr(matrix, "to_memory") else np.asarray(matrix)).T


def _record(kind: str, fields: Mapping[str, Any]) -> Node:
    types: Types = {}
    node = to_r(fields, "", types)
    return node | {"kind": kind, "paths": list(types), "types": list(types.values())}


def _view(view: AnnData) -> Node:
    # Since anndata 0.13, X is also the layer None.
    layers = {name: _turned(view.layers[name]) for name in view.layers if name is not None}
    fields = {"X": _turned(view.X), "layers": layers, "obs": view.obs, "var": view.var, "uns": view.uns}
    fields |= {name: getattr(view, name) for name in MAPPINGS}
    if view.raw is not None:
        fields["raw"] = AnnData(view.raw.X, obs=view.obs[[]], var=view.raw.var, varm=dict(view.raw.varm))
    node = _record("view", fields)
    for matrix in (node["items"][0], *node["items"][1]["items"]):
        matrix["dimnames"] = [list(map(str, view.var_names)), list(map(str, view.obs_names))]
    return node


def _cohort(mdata: MuData) -> Node:
    fields: dict[str, Any] = {"views": dict(mdata.mod), "obs": mdata.obs, "uns": mdata.uns}
    for name in MAPPINGS:
        # MuData keeps a mask under each view's name, and rebuilds it.
        fields[name] = {key: value for key, value in getattr(mdata, name).items() if key not in mdata.mod}
    if len(mdata.var.columns):
        fields["var"] = mdata.var
    node = _record("cohort", fields)
    # R keeps the answer, so that it can read a saved fit where there is no Python.
    with suppress(InputError):
        node["latest"] = find_key(mdata, None)
    return node
