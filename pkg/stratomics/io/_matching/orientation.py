"""Whether a table has its patients in rows or in columns."""

import re
from collections.abc import Collection, Mapping
from functools import cache

import pandas as pd

from ..._base.errors import InputError
from ..._base.log import examples
from ..._core import genes
from ..._core.cells import squash
from .._parsing.grid import Grid
from .._parsing.names import FEATURE_COLUMNS, FEATURE_CORNER, PATIENT_CORNER
from .._patients.ids import from_barcode, patient_keys

_FEATURE_ID = re.compile(
    r"(gene|probe|feature|region|cg|rs|ENS[GT]|ILMN|MIMAT)[-_.]?\d+.*|hsa-.*|.*_at|(chr)?\w\w?:\d+-\d+", re.I
)
_PATIENT_ID = re.compile(r"(s|p|t|pt|sample|patient|tumou?r|case|subject)[-_. ]?\d+", re.I)
_MANY = 10

Orientation = tuple[bool, str]
"""Whether the patients are in rows, and the reason."""


def _rows_win(rows: float, columns: float, reason: str) -> Orientation | None:
    return None if rows == columns else (rows > columns, reason)


def _by_content(grid: Grid, stated: bool | None, features: Collection[str]) -> Orientation | None:
    if grid.has_samples_in_columns or stated is not None:
        return (False, "the format says so") if grid.has_samples_in_columns else (bool(stated), "as stated")
    axes = (grid.rows.index, grid.columns.index)
    in_rows, in_columns = (len(axis.intersection(list(features))) for axis in axes)
    by_fit = _rows_win(in_columns, in_rows, "the other axis holds the fit's features")
    rows, columns = (any(map(from_barcode, axis[:20])) for axis in axes)
    return by_fit or _rows_win(rows, columns, "they are barcodes")


def _are_features(axis: pd.Index) -> bool:
    """Numbers do not count, since a patient's may well be an Entrez id too."""
    names = [name for name in axis[:: 1 + len(axis) // 200] if not name.isdecimal()]
    are_genes = 2 * (genes.rows_of(names, aliases=False) >= 0).sum() > len(names)
    return are_genes or any(map(_FEATURE_ID.fullmatch, names))


def _by_features(grid: Grid) -> Orientation | None:
    if FEATURE_COLUMNS.intersection(map(squash, grid.rows)) or FEATURE_CORNER.match(squash(grid.corner)):
        return False, "the rows are described as features"
    rows, columns = map(_are_features, (grid.rows.index, grid.columns.index))
    return _rows_win(columns, rows, "the other axis is named like genes")


def _by_default(grid: Grid) -> Orientation:
    """In columns, unless the values belie it and the names do not settle it."""
    rows, columns = (all(map(_PATIENT_ID.fullmatch, axis.index)) for axis in (grid.rows, grid.columns))
    by_row, by_column = grid.level_shares()
    if len(grid.columns) >= _MANY and by_column > max(0.5, 10 * by_row) and (rows or not columns):
        raise InputError(
            f"{grid.label}: no name says whether the patients are in rows or in columns, and its columns "
            f"({examples(grid.columns.index)}) differ as features do. State patients_in='rows' or 'columns'."
        )
    return False, "nothing says otherwise; patients_in= changes this"


def orient(
    grids: Mapping[str, Grid], known: set[str], stated: Mapping[str, bool], features: Mapping[str, pd.Index]
) -> dict[str, Orientation]:
    """Each table's orientation, given the keys of the patients known so far and the features of a fit."""
    known, found = set(known), dict[str, Orientation]()

    @cache  # Those of 20,000 genes are slow to make, and seldom needed.
    def keys_on(name: str, in_rows: bool) -> set[str]:
        return patient_keys((grids[name].rows if in_rows else grids[name].columns).index)

    def keys(name: str) -> list[set[str]]:
        return [keys_on(name, True), keys_on(name, False)]

    def settle(name: str, orientation: Orientation | None) -> bool:
        if orientation is not None:
            found[name] = orientation
            known.update(keys_on(name, bool(orientation[0])))
        return orientation is not None

    def matching(name: str, others: set[str]) -> Orientation | None:
        rows, columns = (len(axis & others) / max(1, len(axis)) for axis in keys(name))
        return _rows_win(rows, columns, "they match the patients of another table")

    for name, grid in grids.items():
        settle(name, _by_content(grid, stated.get(name), features.get(name, ())))
    while open_names := [name for name in grids if name not in found]:
        is_matched = any(settle(name, matching(name, known)) for name in open_names)
        if is_matched or any(settle(name, _by_features(grids[name])) for name in open_names):
            continue
        first, corner = open_names[0], grids[open_names[0]].corner
        others = set[str]().union(*(axis for name in open_names[1:] for axis in keys(name)))
        by_others = None if all(axis & others for axis in keys(first)) else matching(first, others)
        by_corner = (
            (True, f"the first column is {corner!r}") if PATIENT_CORNER.match(squash(corner)) else None
        )
        settle(first, by_others or by_corner or _by_default(grids[first]))
    return found
