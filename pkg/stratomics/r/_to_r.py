"""Python values as R values, with every kind of gap as NA."""

from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
import pandas as pd
from rpy2 import rinterface

from .._base.errors import InputError
from ..io.r_objects.node import NA_INTEGER
from ._live import LiveNode

_NA_REAL_BITS = 0x7FF0_0000_0000_07A2


def strings(values: Iterable[Any]) -> Any:
    return rinterface.StrSexpVector(
        [rinterface.NA_Character if pd.isna(text) else str(text) for text in values]
    )


def _filled(mode: str, values: np.ndarray) -> Any:
    """A vector allocated by R and filled in one pass, whatever the dtype and layout of `values`."""
    vector = rinterface.baseenv["vector"](mode, float(values.size))
    if values.size:
        cells = LiveNode(vector).flat()
        cells.reshape(values.shape, order="F")[...] = values
        if mode == "double":
            cells.view(np.uint64)[np.isnan(cells)] = _NA_REAL_BITS
    if values.ndim > 1:
        vector.do_slot_assign("dim", rinterface.IntSexpVector(values.shape))
    return vector


def _with(vector: Any, attributes: Mapping[str, Any]) -> Any:
    for name, value in attributes.items():
        vector = rinterface.baseenv["attr<-"](vector, name, value)
    return vector


def _column(values: pd.Series) -> Any:
    if isinstance(values.dtype, pd.CategoricalDtype):
        codes = values.cat.codes.to_numpy(dtype=np.int32)
        classes = ["ordered", "factor"] if values.cat.ordered else ["factor"]
        return _with(
            _filled("integer", np.where(codes < 0, NA_INTEGER, codes + 1)),
            {"levels": strings(values.cat.categories), "class": strings(classes)},
        )
    held = pd.api.types.infer_dtype(values, skipna=True)
    if held not in ("boolean", "integer", "floating", "mixed-integer-float"):
        return strings(values)
    numbers = values.to_numpy(dtype=np.float64, na_value=np.nan)
    if held == "boolean" or (held == "integer" and not (np.abs(numbers) >= 2**31).any()):
        return _filled("logical" if held == "boolean" else "integer", np.nan_to_num(numbers, nan=NA_INTEGER))
    return _filled("double", numbers)


def _list(names: Iterable[Any], values: Iterable[Any]) -> Any:
    return _with(rinterface.ListSexpVector([to_r(value) for value in values]), {"names": strings(names)})


def to_r(value: Any) -> Any:
    """Arrays keep their shape, a DataFrame becomes a data.frame, and a mapping a named list."""
    if isinstance(value, LiveNode):
        return value.sexp
    if isinstance(value, rinterface.Sexp):
        return value
    if value is None:
        return rinterface.NULL
    if isinstance(value, pd.DataFrame):
        columns = _list(value.columns, (values for _, values in value.items()))
        return _with(columns, {"row.names": strings(value.index), "class": "data.frame"})
    if isinstance(value, Mapping):
        return _list(value.keys(), value.values())
    if isinstance(value, np.ndarray) and value.ndim == 2:
        return _filled("double", value)
    if isinstance(value, pd.Series | np.ndarray | list | tuple):
        return _column(pd.Series(value))
    if np.isscalar(value):
        return _column(pd.Series([value]))
    raise InputError(f"A {type(value).__name__} cannot be sent to R.")
