"""From anything that may hold a view to its values, by what it contains and not by its name."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import anndata
import h5py
import mudata
import numpy as np
import pandas as pd
from anndata import AnnData
from mudata import MuData

from .._base import checks
from .._base.errors import InputError
from .._base.paths import FilePath, as_path, first_line
from .._core.container import separate_views
from ._formats import gistic
from ._formats.maf import is_maf, maf_view
from ._formats.seg import is_seg, placed_genes, seg_view
from ._parsing.features import take_rows, view_of_anndata, view_of_grid
from ._parsing.files import sort_of, wrong_sort
from ._parsing.matrix import Grid, read_grid, read_long
from ._parsing.tables import FileTable, FrameTable, Table
from ._patients.matching import check_repeats
from ._storable import restore_names

AXES = ("rows", "columns")


@dataclass
class Settings:
    """What the user has said about SEG and MAF files."""

    genes: Any = None
    build: str | None = None
    genes_build: str | None = None
    sequenced: Any = None

    @cached_property
    def positions(self) -> tuple[pd.DataFrame | None, str | None]:
        return placed_genes(self.genes, self.genes_build)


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


def load(source: Any, label: str, *, sheet: str | None = None) -> Table | AnnData | MuData:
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
            return FileTable(source, sheet=sheet)
        if sort == "hdf5":
            return _read_hdf5(path, label)
        from .. import r

        source = r.read_saved(path)
    return FrameTable(source, label) if isinstance(source, pd.DataFrame) else source


def grid_of(table: Table) -> Grid:
    if gistic.is_lesion_table(table):
        return gistic.read_lesion_table(table)
    if gistic.is_gene_table(table):
        return gistic.read_gene_table(table)
    return read_long(table) or read_grid(table)


def _seg_on_reference(table: Table, settings: Settings, reference: AnnData) -> AnnData:
    if not {"chromosome", "start", "end"} <= set(reference.var.columns):
        raise InputError(f"The fit has no positions to map {table.label} to; give them with genes=.")
    build = reference.uns.get("build")
    return seg_view(table, reference.var, build=settings.build, features_build=build)


def open_view(source: Any, name: str, settings: Settings, reference: AnnData | None) -> Grid | AnnData:
    """A tidy view, or a grid if it has yet to be settled which way round the table lies."""
    label = str(source) if isinstance(source, str | Path) else f"View {name!r}"
    loaded = load(source, label)
    if isinstance(loaded, MuData):
        if name not in loaded.mod:
            raise InputError(f"{label} is a whole cohort without a view {name!r}; give it by itself.")
        loaded = loaded.mod[name]
    if isinstance(loaded, Table):
        if is_maf(loaded):
            genes = [] if reference is None else reference.var_names
            loaded = maf_view(loaded, sequenced=settings.sequenced, genes=genes)
        elif not is_seg(loaded):
            return grid_of(loaded)
        elif reference is not None and settings.genes is None:
            loaded = _seg_on_reference(loaded, settings, reference)
        else:
            positions, build = settings.positions
            loaded = seg_view(loaded, positions, build=settings.build, features_build=build)
    return view_of_anndata(loaded, label)


def read_matrix(
    path: FilePath | pd.DataFrame, *, patients_in: str = "columns", sheet: str | None = None
) -> AnnData:
    """Read one matrix: a GISTIC2 gene or lesion table, a Xena or cBioPortal table, or a sheet of your own.

    Parameters
    ----------
    path
        Delimited text, compressed or not, an .xlsx workbook, an .h5ad file, a saved R object, or a DataFrame.
    patients_in
        "columns" or "rows" of a table. `read_cohort` finds this out by itself.
    sheet
        The sheet of a workbook that has several tables.

    Returns
    -------
    AnnData
        Every sample under the id that the file gives it, by features; ``X`` is float32 for a table.
        Annotation columns are in ``var``. A feature that occurs twice gets its mean, or of calls the
        strongest. ``uns["kind"]`` is set where the format says what the values are.

    Raises
    ------
    InputError
        If the file is not a matrix, a row is short, or a cell is neither a number, a call nor missing.
    """
    in_rows = checks.choice("patients_in", patients_in, AXES) == "rows"
    label = "The table" if isinstance(path, pd.DataFrame) else str(path)
    loaded = load(path, label, sheet=sheet)
    if isinstance(loaded, MuData):
        raise InputError(f"{label} is a whole cohort, not a matrix; use read_cohort.")
    if isinstance(loaded, AnnData):
        view = view_of_anndata(loaded, label)
    elif is_maf(loaded) or is_seg(loaded):
        sort, reader = ("mutations", "read_maf") if is_maf(loaded) else ("segments", "read_seg")
        raise InputError(f"{label} is a list of {sort}, not a matrix; use {reader} or read_cohort.")
    else:
        view = view_of_grid(grid_of(loaded), patients_in_rows=in_rows)
    check_repeats(view, label)
    rows = np.flatnonzero(~view.obs["sample"].duplicated())
    view = take_rows(view, rows, view.obs["sample"].iloc[rows])
    del view.obs["sample"]
    return view
