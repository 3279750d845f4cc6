"""Write cohorts and tables."""

import re
from typing import Any

import mudata
import pandas as pd
from mudata import MuData

from .._base.errors import InputError
from .._base.paths import FilePath, first_line, replacing
from .._core.container import rebuilt, separate_views
from .._core.renaming import follow_renaming
from ._shielded import shielded
from ._storable import storable, storable_key, storable_view

# Signs alone, as a strand or a stain's "++" is written, cannot start a formula.
_FORMULA = re.compile(r"(?![\s+\-/]*$)\s*[=+\-@]")
# The lightest gzip, which every HDF5 library reads, makes a result a quarter of the size. Past this many
# values it would take longer than the fit.
_MAX_COMPRESSED_VALUES = 100_000_000


def write(mdata: MuData, path: FilePath) -> None:
    """Save a cohort, with every fit and answer in it, as an .h5mu file.

    The file is written beside `path` and renamed when it is complete. It is compressed, unless the
    views have over 100 million values. Dates and columns of mixed types are stored as text. A "/" in a
    column name or key is stored as "%2F", which `read_cohort` turns back. `mdata` is not changed, except that
    new names given to a fit's subtypes are carried over to its other labels.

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
    n_values = sum(view.n_obs * view.n_vars for view in mdata.mod.values())
    compression = {"compression": "gzip", "compression_opts": 1} if n_values <= _MAX_COMPRESSED_VALUES else {}
    with separate_views():
        views = {storable_key(name): storable_view(view) for name, view in mdata.mod.items()}
        stored = rebuilt(mdata, views, storable)
        with replacing(path) as draft, shielded(draft) as file:
            try:
                mudata.write_h5mu(file, stored, **compression)
            except OSError:
                raise
            except Exception as error:
                place = " ".join(getattr(error, "__notes__", []))
                raise InputError(f"Cannot write {path}: {first_line(error)}. {place}".strip()) from error


def _as_text(cell: Any) -> Any:
    return "'" + cell if isinstance(cell, str) and _FORMULA.match(cell) else cell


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
    table = frame.reset_index(allow_duplicates=True) if index else frame.copy()
    for at, dtype in enumerate(table.dtypes):
        if not pd.api.types.is_numeric_dtype(dtype):
            cells = table.iloc[:, at]
            # A categorical maps each of its levels only once.
            cells = cells if isinstance(dtype, pd.CategoricalDtype) else cells.astype(object)
            table.isetitem(at, cells.map(_as_text, na_action="ignore"))
    header = [_as_text(str(name)) for name in table.columns]
    with replacing(path) as draft:
        table.to_csv(draft, sep="\t", index=False, header=header, na_rep="NA", lineterminator="\n")
