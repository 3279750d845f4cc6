"""R's vectors, tables and matrices as pandas and scipy objects that can be stored in HDF5."""

from typing import Any

import numpy as np
import pandas as pd

from ..._base.log import examples, log
from .node import NA_INTEGER, VECTORS, Node

_SYMBOL_COLUMNS = ("gene", "symbol", "genesymbol", "genename", "hugosymbol", "hgncsymbol", "externalgenename")
_TIME_UNITS = {"Date": ("D", "%Y-%m-%d"), "POSIXct": ("s", "%Y-%m-%dT%H:%M:%SZ")}


def column(node: Node) -> Any:
    """A vector, factor or run-length encoding as a column; None for anything else.

    NA stays missing in every type. Dates, and text with gaps, become categorical.
    """
    if node.is_a("Rle"):
        runs, lengths = column(node.slot("values")), node.slot("lengths").numbers().astype(np.intp)
        return runs[np.repeat(np.arange(len(lengths)), lengths)]
    if node.type not in VECTORS or np.prod(node.shape[1:]) != 1:
        return None
    cells = node.flat()
    if node.is_a("factor"):
        levels = pd.Categorical(node.text("levels"), pd.Index(node.text("levels"), dtype=object).dropna())
        codes = np.append(levels.codes, -1)[np.where(cells == NA_INTEGER, 0, cells) - 1]
        return pd.Categorical.from_codes(codes, levels.categories, ordered=node.is_a("ordered"))
    if node.type == "character":
        return pd.Categorical(cells) if pd.isna(cells).any() else cells
    if node.is_a("integer64"):
        whole = cells.view(np.int64)
        return np.where(whole == np.iinfo(np.int64).min, np.nan, whole)
    for name, (unit, layout) in _TIME_UNITS.items():
        if node.is_a(name):
            return pd.Categorical(pd.to_datetime(node.numbers(), unit=unit).strftime(layout))
    if node.type == "logical":
        missing = cells == NA_INTEGER
        return pd.arrays.BooleanArray(cells == 1, missing) if missing.any() else cells == 1
    if node.type == "integer" and not (cells == NA_INTEGER).any():
        return cells.astype(np.int64)
    return node.numbers().ravel()


def is_table(node: Node) -> bool:
    return node.is_a("data.frame", "DFrame", "DataFrame", "AnnotatedDataFrame")


def table(node: Node) -> pd.DataFrame:
    """A data.frame, DataFrame or AnnotatedDataFrame. Without row names it has a RangeIndex."""
    if node.is_a("AnnotatedDataFrame"):
        return table(node.slot("data"))
    if node.is_a("data.frame"):
        members, index = node.members(), _row_names(node.slot("row.names"))
    else:
        members, names = node.slot("listData").members(), node.text("rownames")
        index = pd.Index(names) if names else pd.RangeIndex(int(node.slot("nrows").numbers()[0]))

    columns = {}
    for name, member in members.items():
        # HDF5 reads "/" as a path.
        name = name.replace("/", "_")
        if member.is_a("Surv") and member.text("type") == ["right"]:
            columns[f"{name}_time"], columns[f"{name}_event"] = member.numbers().T
        else:
            columns[name] = column(member)
    nested = [name for name, values in columns.items() if values is None]
    if nested:
        log.warning(f"Left out columns that hold lists or tables: {examples(nested)}.")
    return pd.DataFrame({name: values for name, values in columns.items() if values is not None}, index=index)


def _row_names(node: Node) -> pd.Index:
    names = node.flat()
    if node.type == "character":
        return pd.Index(names)
    # A file holds automatic row names as c(NA, -n).
    if len(names) == 2 and names[0] == NA_INTEGER:
        return pd.RangeIndex(abs(int(names[1])))
    if np.array_equal(names, np.arange(1, len(names) + 1)):
        return pd.RangeIndex(len(names))
    return pd.Index(names.astype(str))


def is_matrix(node: Node) -> bool:
    return len(node.shape) == 2 or node.attribute("Dim") is not None


def matrix_frame(node: Node) -> pd.DataFrame:
    """A plain matrix of numbers or text, as it lies."""
    cells = node.flat().reshape(node.shape, order="F") if node.type == "character" else node.numbers()
    return pd.DataFrame(cells, index=node.dimnames(0) or None, columns=node.dimnames(1) or None, copy=False)


def samples_by_features(node: Node) -> Any:
    """A matrix with features in rows, turned. A dgCMatrix stays sparse."""
    if node.is_a("dgCMatrix"):
        from scipy.sparse import csr_matrix

        parts = node.slot("x").numbers(), node.slot("i").flat().copy(), node.slot("p").flat().copy()
        return csr_matrix(parts, shape=tuple(node.slot("Dim").flat().tolist()[::-1]))
    if is_table(node):
        return np.array(
            [member.numbers() for member in (node.attribute("listData") or node).members().values()]
        )
    return (node if node.type in VECTORS else node.realized()).numbers().T


def gene_symbols(annotation: pd.DataFrame) -> np.ndarray | None:
    """The column of gene symbols, if a feature table has one under a usual name; "" where it is missing."""
    names = {"".join(filter(str.isalpha, str(name))).lower(): name for name in annotation}
    found = next((names[usual] for usual in _SYMBOL_COLUMNS if usual in names), None)
    if found is None:
        return None
    symbols = annotation[found].to_numpy(dtype=object)
    return np.where(pd.isna(symbols), "", symbols.astype(str)).astype(object)
