"""Write cohorts and tables."""

import re
from typing import Any

import h5py
import mudata
import numpy as np
import pandas as pd
from mudata import MuData
from pandas.io.common import get_handle

from .._base.errors import InputError
from .._base.paths import FilePath, first_line, replacing
from .._core.container import rebuilt, separate_views
from .._core.renaming import follow_renaming
from ._large_arrays import GZIP, add_array, take_large_arrays
from ._shielded import shielded
from ._storable import storable, storable_key, storable_view

# Signs alone, as a strand or a stain's "++" is written, cannot start a formula.
_FORMULA = re.compile(r"(?![\s+\-/]*$)\s*[=+\-@]")
_NEEDS_QUOTES = re.compile(r'[\t\n\r"]')
_CELLS_AT_A_TIME = 3_000_000


def write(mdata: MuData, path: FilePath) -> None:
    """Save a cohort, with every fit and answer in it, as an .h5mu file.

    The file is written beside `path` and renamed when it is complete. It is compressed with gzip. Dates
    and columns of mixed types are stored as text. A "/" in a column name or key is stored as "%2F", which
    `read_cohort` turns back. `mdata` is not changed, except that new names given to a fit's subtypes are
    carried over to its other labels.

    Parameters
    ----------
    mdata
        The cohort.
    path
        The file to make or replace.

    Raises
    ------
    InputError
        If the file cannot be written, or the cohort holds an object that HDF5 cannot store.

    Examples
    --------
    >>> import stratomics as stx
    >>> stx.io.write(stx.datasets.tcga_acc(), "cohort.h5mu")
    >>> stx.io.read_cohort("cohort.h5mu").n_obs
    92
    """
    if not isinstance(mdata, MuData):
        raise InputError(f"Expected a MuData, then a path, not {type(mdata).__name__}.")
    follow_renaming(mdata)
    with separate_views():
        views = {storable_key(name): storable_view(view) for name, view in mdata.mod.items()}
        stored = rebuilt(mdata, views, storable)
        large = take_large_arrays(stored)
        with replacing(path) as draft, shielded(draft) as file:
            try:
                mudata.write_h5mu(file, stored, **GZIP)
            except OSError:
                raise
            except Exception as error:
                place = " ".join(getattr(error, "__notes__", []))
                raise InputError(f"Cannot write {path}: {first_line(error)}. {place}".strip()) from error
            with h5py.File(file, "r+") as content:
                for place, array in large.items():
                    add_array(content, place, array)


def _text_cell(value: Any, alone: bool = False) -> str:
    text = "'" + value if isinstance(value, str) and _FORMULA.match(value) else str(value)
    # The empty cell of a table with one column would be an empty line, which readers skip.
    return '"' + text.replace('"', '""') + '"' if _NEEDS_QUOTES.search(text) or (alone and not text) else text


def _cells(column: pd.Series, alone: bool) -> list[str]:
    """Each distinct value is formatted only once, which makes a long table three times as quick."""
    # A mixed column may hold both 1 and True, or lists.
    if column.dtype == object and pd.api.types.infer_dtype(column) != "string":
        gaps = column.isna()
        return ["NA" if gap else _text_cell(value, alone) for value, gap in zip(column, gaps, strict=True)]
    if column.dtype == float:
        # By their bits, since -0.0 equals 0.0.
        codes, bits = pd.factorize(column.to_numpy().view(np.int64))
        texts = [str(number) if number == number else "NA" for number in bits.view(float).tolist()]
    else:
        codes, distinct = pd.factorize(column)
        if column.dtype.kind == "O":
            texts = [_text_cell(value, alone) for value in distinct.to_numpy(dtype=object)]
        else:
            # numpy gives single precision its fewest digits, and pandas leaves midnight out of dates.
            texts = (distinct.to_numpy() if column.dtype.kind == "f" else distinct).astype(str).tolist()
    cells: list[str] = np.array([*texts, "NA"], dtype=object)[codes].tolist()
    return cells


def write_table(frame: pd.DataFrame, path: FilePath, *, index: bool = True) -> None:
    """Save a table as tab-separated text that is safe to open in a spreadsheet.

    Text that starts with ``=``, ``+``, ``-`` or ``@`` gets a leading apostrophe, so that it is never run as
    a formula. Numbers and bare signs, such as ``+`` or ``+/-``, are left alone. Missing values are ``NA``.

    Parameters
    ----------
    frame
        The table.
    path
        The file to make or replace; compressed if it ends in ``.gz``.
    index
        Whether to write the row names as the first column.

    Raises
    ------
    InputError
        If the file cannot be written.
    """
    table = frame.reset_index(allow_duplicates=True) if index else frame
    alone = table.shape[1] == 1
    with replacing(path) as draft, get_handle(draft, "w", encoding="utf-8", compression="infer") as opened:
        opened.handle.write("\t".join(_text_cell(str(name), alone) for name in table.columns) + "\n")
        step = 1 + _CELLS_AT_A_TIME // max(1, table.shape[1])
        for start in range(0, len(table), step):
            columns = [_cells(column, alone) for _, column in table.iloc[start : start + step].items()]
            opened.handle.write("\n".join(map("\t".join, zip(*columns, strict=True))) + "\n")
