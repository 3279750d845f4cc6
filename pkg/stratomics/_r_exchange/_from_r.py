"""The nodes that R sends, as Python values."""

from typing import Any

import numpy as np
import pandas as pd
from anndata import AnnData
from mudata import MuData
from scipy import sparse

from .. import r
from .._base.errors import InputError
from .._core import format1
from .._core.container import in_order_of
from ._objects import SentObject
from ._to_r import MAPPINGS, NA_INTEGER, Node, Types


def from_r(node: Node, path: str = "", types: Types | None = None) -> Any:
    """The value of `node`, in the type that `types` notes for `path` unless R has since changed it."""
    types = types or {}
    match node["kind"]:
        case "null":
            return None
        case "python":
            return node["object"]
        case "held":
            return node["object"].value(path, types)
        case "object":
            return getattr(r, node["importer"])(SentObject(node["look"]), **from_r(node["options"]))
        case "vector":
            return _vector(node, types.get(path, ""))
        case "factor":
            return _factor(node, types.get(path, ""))
        case "column":
            return _frame(node, path, types).iloc[:, 0]
        case "frame":
            return _frame(node, path, types)
        case "sparse":
            return _sparse(node, types.get(path, ""))
        case "list":
            return _list(node, path, types)
    fields = _list(node, "", dict(zip(node["paths"], node["types"], strict=True)))
    try:
        return _view(fields) if node["kind"] == "view" else _cohort(fields, node.get("latest"))
    except (ValueError, KeyError) as error:
        raise InputError(f"The parts of this {node['kind']} no longer fit together: {error}") from error


class Held:
    """A matrix or table that R sends once, and names in later calls for as long as its own is unchanged."""

    def __init__(self, node: Node) -> None:
        self.node = node
        self.noted: Types | None = None
        self.converted: Any = None

    def value(self, path: str, types: Types) -> Any:
        noted = {name: dtype for name, dtype in types.items() if f"{name}/".startswith(f"{path}/")}
        if noted != self.noted:
            self.converted, self.noted = from_r(self.node, path, types), noted
        if isinstance(self.converted, pd.DataFrame):
            return self.converted.copy()
        self.converted.flags.writeable = False
        return self.converted


def _list(node: Node, path: str, types: Types) -> Any:
    names = node.get("names")
    labels = range(len(node["items"])) if names is None else names
    items = [
        from_r(item, f"{path}/{label}", types) for label, item in zip(labels, node["items"], strict=True)
    ]
    return items if names is None else dict(zip(names, items, strict=True))


def _array(node: Node, dtype: str) -> Any:
    """A writable array of the node's shape, in `dtype` if that loses nothing."""
    if node["type"] == "character":
        text = np.array(node["values"], dtype=object)
        text[np.array(node["missing"], dtype=np.intp) - 1] = np.nan
        values = _text_as(text, dtype)
    else:
        numbers = np.asarray(node["values"]).ravel("F")
        values = (
            _doubles_as(numbers, dtype) if node["type"] == "double" else _integers_as(numbers, node, dtype)
        )
    shape = node.get("dim")
    return values if shape is None else values.reshape(shape, order="F")


def _text_as(text: np.ndarray, dtype: str) -> Any:
    if dtype.startswith("digits:") and all(str(item).removeprefix("-").isdecimal() for item in text):
        return np.array([int(item) for item in text], dtype=dtype.removeprefix("digits:"))
    return pd.array(text, dtype=dtype) if dtype in {"str", "string"} else text


def _doubles_as(doubles: np.ndarray, dtype: str) -> np.ndarray:
    # R's NA is a signalling NaN, on which numpy's arithmetic would warn: each becomes an ordinary one.
    if dtype.startswith(("float32", "float16", "int", "uint")):
        with np.errstate(invalid="ignore", over="ignore"):
            narrow = doubles.astype(dtype)
            same = narrow == doubles
        if narrow.dtype.kind == "f" and not same.all():
            missing = np.isnan(narrow)
            np.putmask(narrow, missing, np.nan)
            same |= missing
        if same.all():
            return narrow
    return np.where(np.isnan(doubles), np.nan, doubles)


def _integers_as(integers: np.ndarray, node: Node, dtype: str) -> Any:
    missing = integers == NA_INTEGER
    logical = node["type"] == "logical"
    if missing.any() and node.get("dim") is not None:
        return np.where(missing, np.nan, integers)
    values = integers.astype(bool if logical else np.int64)
    if not logical and dtype.lower().startswith(("int", "uint")):
        narrow = integers.astype(dtype.lower())
        values = narrow if ((narrow == integers) | missing).all() else values
    if missing.any() or dtype.startswith(("boolean", "Int", "UInt")):
        return (pd.arrays.BooleanArray if logical else pd.arrays.IntegerArray)(values, missing)
    return values


def _vector(node: Node, noted: str) -> Any:
    form, _, dtype = noted.partition(" ")
    values = _array(node, dtype)
    if form == "array" or values.ndim > 1:
        return values
    items = values.tolist()
    if not noted:
        # R users write 4 for a count, and c(cn = "calls") for a mapping.
        items = [int(item) if isinstance(item, float) and item.is_integer() else item for item in items]
        if node.get("names") is not None:
            return dict(zip(node["names"], items, strict=True))
    return items[0] if len(items) == 1 and form != "list" else items


def _index(labels: list[str], dtype: str) -> pd.Index:
    """Row names or levels, which R holds as text."""
    index = pd.Index(labels, dtype=object)
    if dtype == "bool" and index.isin(["False", "True"]).all():
        return pd.Index(index == "True")
    if dtype.startswith(("int", "uint", "float")):
        numbers = pd.to_numeric(index, errors="coerce")
        return index if numbers.isna().any() else numbers.astype(dtype)
    return index if dtype == "object" else index.astype("string" if dtype == "string" else str)


def _factor(node: Node, dtype: str) -> pd.Categorical:
    codes = np.maximum(np.asarray(node["codes"]), 0) - 1
    return pd.Categorical.from_codes(codes, _index(node["levels"], dtype), ordered=node["ordered"])


def _frame(node: Node, path: str, types: Types) -> pd.DataFrame:
    labels = node.get("index")
    index = pd.RangeIndex(node["n"]) if labels is None else _index(labels, types.get(f"{path}//index", ""))
    columns = {}
    for position, (name, item) in enumerate(zip(node["names"], node["items"], strict=True)):
        noted = types.get(f"{path}/{name}", "")
        values = _factor(item, noted) if item["kind"] == "factor" else _array(item, noted.partition(" ")[2])
        columns[position] = pd.Series(values, dtype=values.dtype, copy=False)
    frame = pd.DataFrame(columns, index=pd.RangeIndex(node["n"]))
    frame.index = index.rename(types.get(f"{path}//name"))
    frame.columns = _index(node["names"], "")
    return frame


def _sparse(node: Node, noted: str) -> Any:
    layout, _, dtype = noted.partition(" ")
    parts = (_array(node["x"], dtype), np.array(node["i"]), np.array(node["p"]))
    matrix = sparse.csc_matrix(parts, shape=tuple(node["dim"]))
    return matrix.tocsr() if layout == "csr" else matrix


def _view(fields: dict[str, Any]) -> AnnData:
    matrix, layers = fields.pop("X", None), fields.pop("layers", None) or {}
    view = AnnData(
        None if matrix is None else matrix.T,
        obs=fields["obs"],
        var=fields["var"],
        layers={name: layer.T for name, layer in layers.items()},
        **{name: fields.get(name) or None for name in (*MAPPINGS, "uns")},
    )
    if "raw" in fields:
        view.raw = fields["raw"]
    return view


def _cohort(fields: dict[str, Any], latest: str | None) -> MuData:
    views, obs = fields["views"], fields["obs"]
    if set(obs.index) != set().union(*(view.obs_names for view in views.values())):
        raise ValueError("obs must list the patients of the views; use subset() to drop some.")
    mdata = in_order_of(obs, views)
    if "var" in fields:
        mdata.var = fields["var"]
    for name in (*MAPPINGS, "uns"):
        getattr(mdata, name).update(fields.get(name) or {})
    if latest is not None:
        format1.note_latest(mdata, latest)
    return mdata
