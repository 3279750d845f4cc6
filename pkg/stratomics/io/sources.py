"""From anything that may hold a view to its values, by what it contains and not by its name."""

from pathlib import Path
from typing import Any

import anndata
import h5py
import mudata
import pandas as pd
from anndata import AnnData
from mudata import MuData

from .._base import checks
from .._base.errors import InputError
from .._base.paths import FilePath, as_path, first_line
from .._core.container import separate_views
from ._folder import is_many_files, read_folder
from ._formats.catalog import MUTATIONS, SEGMENTS, format_of
from ._formats.settings import Settings
from ._parsing.features import by_sample, view_of_anndata, view_of_grid
from ._parsing.files import sort_of, wrong_sort
from ._parsing.grid import Grid
from ._parsing.odd_columns import without_odd_columns
from ._parsing.tables import FileTable, FrameTable, Table
from ._storable import restore_names
from .r_objects.multiassay import MultiAssay

AXES = ("rows", "columns")


def _read_hdf5(path: Path, label: str) -> AnnData | MuData:
    try:
        with h5py.File(path) as content:
            if "obs" not in content:
                raise InputError(f"{label} is an HDF5 file, but neither .h5ad nor .h5mu.")
            obs = anndata.io.read_elem(content["obs"]) if "mod" in content else None
        with separate_views():
            stored = anndata.read_h5ad(path) if obs is None else mudata.read_h5mu(path)
        if obs is not None and obs.index.equals(stored.obs_names):
            # mudata changes the types of the columns as it reads them.
            stored.obs = obs
    except InputError:
        raise
    except Exception as error:
        raise InputError(f"{label} is damaged or cut short ({first_line(error)}).") from error
    views = stored.mod.values() if isinstance(stored, MuData) else []
    for part in (stored, *views):
        for name in ("obs", "var", "uns", "obsm", "varm", "obsp", "varp", "layers"):
            restore_names(getattr(part, name, None))
    return stored


def load(
    source: Any,
    label: str,
    *,
    sheet: str | None = None,
    separator: str | None = None,
    decimal: str | None = None,
) -> Table | AnnData | MuData | MultiAssay:
    """A path or an object as a table, a view or a cohort. `label` stands for an object in messages."""
    if not isinstance(source, pd.DataFrame | AnnData | MuData | Table):
        if not isinstance(source, str | Path) and not hasattr(source, "__fspath__"):
            raise InputError(
                f"{label} must be a path, a DataFrame or an AnnData, not {type(source).__name__}."
            )
        path, label = as_path(source), str(source)
        sort = sort_of(path, label)
        if sort in {"archive", "folder"}:
            raise wrong_sort(label, sort, "one table")
        if sort in {"text", "workbook"}:
            return FileTable(source, sheet=sheet, separator=separator, decimal=decimal)
        if sort == "hdf5":
            return _read_hdf5(path, label)
        from .r_objects.importing import read_saved

        source = read_saved(path)
    return FrameTable(source, label) if isinstance(source, pd.DataFrame) else source


def open_view(source: Any, settings: Settings) -> Grid | AnnData:
    """A tidy view, or a grid if it has yet to be settled which way round the table lies."""
    name = settings.view
    label = str(source) if isinstance(source, str | Path) else f"View {name!r}"
    loaded: Any = source
    if is_many_files(source):
        loaded = read_folder(source, settings)
    elif not isinstance(source, Grid):
        loaded = load(source, label, separator=settings.separator, decimal=settings.decimal)
    if isinstance(loaded, MuData | MultiAssay):
        views = loaded.mod if isinstance(loaded, MuData) else loaded.views
        if name not in views:
            raise InputError(f"{label} is a whole cohort without a view {name!r}; give it by itself.")
        if isinstance(loaded, MultiAssay):
            views[name].obs["patient"] = views[name].obs_names.map(loaded.patients)
        loaded = views[name]
    if isinstance(loaded, Table):
        loaded = format_of(loaded, settings).read(loaded, settings)
    return loaded if isinstance(loaded, Grid) else view_of_anndata(loaded, label)


def matrix_view(table: Table, settings: Settings | None = None, *, patients_in_rows: bool = False) -> AnnData:
    """A matrix in any format, with each sample once under its id."""
    settings = settings or Settings()
    found = format_of(table, settings)
    if found in (MUTATIONS, SEGMENTS):
        reader = "read_maf" if found is MUTATIONS else "read_seg"
        raise InputError(f"{table.label} is {found.name}, not a matrix; use {reader} or read_cohort.")
    grid = found.read(table, settings)
    assert isinstance(grid, Grid)
    grid = grid if patients_in_rows else without_odd_columns(grid)
    return by_sample(view_of_grid(grid, patients_in_rows=patients_in_rows), table.label)


def read_matrix(
    path: FilePath | pd.DataFrame,
    *,
    patients_in: str = "columns",
    sheet: str | None = None,
    value_column: str | None = None,
    id_column: str | None = None,
    separator: str | None = None,
    decimal: str | None = None,
) -> AnnData:
    """Read one matrix: from GISTIC2, Xena, GEO, Firehose, CPTAC or featureCounts, a GCT, or your own.

    Parameters
    ----------
    path
        Delimited text, compressed or not, an .xlsx workbook, an .h5ad file, a saved R object, or a DataFrame.
        Or a folder, or a pattern such as ``"counts/*.txt"``, with a file for each sample.
    patients_in
        "columns" or "rows" of a table. `read_cohort` finds this out by itself.
    sheet
        The sheet of a workbook that has several tables.
    value_column
        The measure to read, where a sample has several columns or a long table has several.
    id_column
        The column that names the rows. By default the first that is no row number and no position.
    separator, decimal
        The character between cells (or "tab", or "space") and the decimal mark. By default they are found.

    Returns
    -------
    AnnData
        Every sample under the id that the file gives it, by features; ``X`` is float32 for a table.
        Annotations are in ``var`` and ``obs``. A feature that occurs twice gets its mean, or of calls the
        strongest. ``uns["kind"]`` is set where the format says what the values are.

    Raises
    ------
    InputError
        If the file is not a matrix or is over a limit, a row is short, or a cell is neither a number, a
        call nor missing.
    """
    in_rows = checks.choice("patients_in", patients_in, AXES) == "rows"
    label = "The table" if isinstance(path, pd.DataFrame) else str(path)
    settings = Settings(value_column=value_column, id_column=id_column, separator=separator, decimal=decimal)
    if is_many_files(path):
        loaded: Any = read_folder(path, settings)
    else:
        loaded = load(path, label, sheet=sheet, separator=separator, decimal=decimal)
    if isinstance(loaded, MuData | MultiAssay):
        raise InputError(f"{label} is a whole cohort, not a matrix; use read_cohort.")
    if isinstance(loaded, Table):
        return matrix_view(loaded, settings, patients_in_rows=in_rows)
    if isinstance(loaded, Grid):
        return by_sample(view_of_grid(loaded, patients_in_rows=False), label)
    return by_sample(view_of_anndata(loaded, label), label)
