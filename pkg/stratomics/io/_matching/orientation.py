"""Whether a table has its patients in rows or in columns."""

import re
from collections.abc import Collection, Iterable, Mapping
from typing import NamedTuple

from ..._base.errors import InputError
from ..._core.cells import squash
from .._parsing.grid import Grid
from .._parsing.names import FEATURE_COLUMNS
from .._patients.ids import from_barcode, identify, loose

_FEATURE_CORNER = re.compile(r"(gene|probe|feature|region|peak|hugo|symbol|ensembl|entrez|mirna|arm).*")
_FEATURE_ID = re.compile(
    r"(gene|probe|feature|region|cg|rs|ENS[GT]|ILMN|MIMAT)[-_.]?\d+.*|hsa-.*|.*_at|(chr)?\w\w?:\d+-\d+"
    r"|(SLC|ZNF|FAM|LINC|TMEM|CDKN?|CCN[DE]|FGFR?|KRT|HOX[A-D]|C\d+orf)\d.*"
    r"|TP53|EGFR|MYC|PTEN|KRAS|BRAF|PIK3CA|ERBB2|BRCA[12]|ESR1|IDH1|RB1|AKT1|CTNNB1"
)


class Orientation(NamedTuple):
    patients_in_rows: bool
    reason: str


def patient_keys(names: Iterable[str]) -> set[str]:
    """The ids of one axis, and of the patients they would stand for, in the form that is compared."""
    listed = list(names)
    samples = identify([name for name in listed if not name.isalnum()])
    return set(map(loose, {*listed, *(sample.patient for sample in samples)}))


def _share(keys: set[str], known: set[str]) -> float:
    return len(keys & known) / max(1, len(keys))


def _rows_win(rows: float, columns: float, reason: str) -> Orientation | None:
    return None if rows == columns else Orientation(rows > columns, reason)


def _by_content(grid: Grid, features: Collection[str]) -> Orientation | None:
    """What the names themselves say."""
    if grid.has_samples_in_columns:
        return Orientation(False, "the format says so")
    axes = (grid.rows.index, grid.columns.index)
    in_rows, in_columns = (len(axis.intersection(list(features))) for axis in axes)
    by_fit = _rows_win(in_columns, in_rows, "the other axis holds the fit's features")
    rows, columns = (any(map(from_barcode, axis[:20])) for axis in axes)
    return by_fit or _rows_win(rows, columns, "they are barcodes")


def _by_features(grid: Grid) -> Orientation | None:
    annotations = FEATURE_COLUMNS.intersection(map(squash, grid.rows))
    if annotations or _FEATURE_CORNER.fullmatch(squash(grid.corner)):
        return Orientation(False, "the rows are described as features")
    rows, columns = (any(map(_FEATURE_ID.fullmatch, axis)) for axis in (grid.rows.index, grid.columns.index))
    return _rows_win(columns, rows, "the other axis is named like genes")


def orient(
    grids: Mapping[str, Grid],
    patients: set[str],
    stated: Mapping[str, bool],
    features: Mapping[str, Collection[str]],
) -> dict[str, Orientation]:
    """Each table's orientation.

    `patients` holds the keys of those known from clinical data and from views that cannot be turned, and
    `features` those of an earlier fit.
    """
    keys = {
        name: (patient_keys(grid.rows.index), patient_keys(grid.columns.index))
        for name, grid in grids.items()
    }
    known, found = set(patients), dict[str, Orientation]()

    def settle(name: str, orientation: Orientation | None) -> bool:
        if orientation is not None:
            found[name] = orientation
            known.update(keys[name][not orientation.patients_in_rows])
        return orientation is not None

    def matching(name: str, others: set[str]) -> Orientation | None:
        rows, columns = (_share(axis, others) for axis in keys[name])
        return _rows_win(rows, columns, "they match the patients of another table")

    for name, grid in grids.items():
        given = (
            Orientation(stated[name], "as stated")
            if name in stated and not grid.has_samples_in_columns
            else None
        )
        settle(name, given or _by_content(grid, features.get(name, ())))
    while open_names := [name for name in grids if name not in found]:
        if any(settle(name, matching(name, known)) for name in open_names):
            continue
        if any(settle(name, _by_features(grids[name])) for name in open_names):
            continue
        first = open_names[0]
        others = set[str]().union(*(axis for name in open_names[1:] for axis in keys[name]))
        if not all(axis & others for axis in keys[first]) and settle(first, matching(first, others)):
            continue
        if re.match("patient|case|subject", squash(grids[first].corner)):
            settle(first, Orientation(True, f"the first column is {grids[first].corner!r}"))
        else:
            settle(first, Orientation(False, "nothing says otherwise; patients_in= changes this"))
    for name in filter(stated.__contains__, grids):
        others = patients.union(
            *(keys[other][not found[other].patients_in_rows] for other in grids if other != name)
        )
        if matching(name, others) and others.isdisjoint(keys[name][not found[name].patients_in_rows]):
            raise InputError(
                f"{grids[name].label} shares no patients with the other tables the way round that is stated, "
                "but does on the other axis; leave patients_in out, or give it for each view."
            )
    return found
