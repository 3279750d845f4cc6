"""Whether a table in no known format is a matrix, and which columns hold names, annotations and values."""

import re

from ..._base.errors import InputError
from ..._base.log import examples, log
from ..._core.cells import MISSING, fold, is_number_like, squash
from .._patients.ids import from_barcode
from .grid import Grid, read_grid, with_traits
from .names import FEATURE_COLUMNS, NOT_A_ROW, POSITION_COLUMNS, annotation_columns
from .tables import FileTable, Table

_COLUMNS_TO_JUDGE = 50


def _trait_rows(table: Table) -> list[list[str]]:
    """The rows under the header that have words where the rows further down have numbers."""
    last = table.rows[-1] if table.rows else []
    numeric = [at for at in range(1, len(last))[-_COLUMNS_TO_JUDGE:] if is_number_like(last[at])]
    are_words = (2 * sum(table.style.is_text(row[at]) for at in numeric) > len(numeric) for row in table.rows)
    n_rows = next((at for at, is_words in enumerate(are_words) if not is_words), 0)
    return table.rows[:n_rows] if len(numeric) > 1 else []


def _is_text(table: Table, at: int) -> bool:
    cells = [row[at] for row in table.rows if not NOT_A_ROW.fullmatch(row[0])]
    present = [cell for cell in cells if fold(cell) not in MISSING]
    return 2 * sum(map(table.style.is_text, present)) > len(present) or not (table.header[at] or any(cells))


def _starts_with_values(table: Table) -> bool:
    """Whether the first column is a sample's. Ids may be numbers too, as Entrez's are, but never negative."""
    cells = [row[0] for row in table.rows if fold(row[0]) not in MISSING]
    if len(table.header) < 2 or not (table.header[0] and cells and all(map(is_number_like, cells))):
        return False
    first, second = (re.sub(r"\d+", "0", name) for name in table.header[:2])
    return (
        first == second or all(map(from_barcode, table.header[:2])) or any("-" in cell[0] for cell in cells)
    )


def _annotations(table: Table, named: set[int]) -> list[int]:
    """The first column, those named as annotations are, and the columns of text at either end."""
    found = named if 0 not in named and _starts_with_values(table) else named | {0}
    for side in (range(len(table.header)), range(len(table.header))[::-1]):
        found |= set(
            side[: next((n for n, at in enumerate(side) if not (at in found or _is_text(table, at))), None)]
        )
    if not found:
        values = f"{table.header[0]!r}, holds values ({examples(row[0] for row in table.rows)})"
        raise InputError(f"{table.label} has no names for its rows: the first column, {values}.")
    return sorted(found)


def _id_column(table: Table, annotations: list[int]) -> int | None:
    """The column that names the rows: not a row number and not a position."""
    candidates = [at for at in annotations if squash(table.header[at]) not in POSITION_COLUMNS]
    candidates = [at for at in candidates if table.header[at] or any(row[at] for row in table.rows)]
    texts = [at for at in candidates if _is_text(table, at) or squash(table.header[at]) in FEATURE_COLUMNS]
    is_counter = all(row[0].isdigit() for row in table.rows) and table.header[0] in {
        "",
        "X",
        "index",
        "Unnamed: 0",
    }
    usable = [at for at in candidates if at in texts or (at == 0 and not (is_counter and texts))]
    return next(iter(usable), None)


def _check_is_matrix(table: Table, values: dict[int, str], named: set[int]) -> None:
    names = list(values.values())
    measures = [at for at in named if at and squash(table.header[at]) not in FEATURE_COLUMNS]
    has_digits = any(character.isdigit() for name in names for character in name)
    if not names or (not has_digits and sum(not _is_text(table, at) for at in measures) >= len(names)):
        raise InputError(
            f"{table.label} is not a matrix: it has no column of numbers or calls that is named like a "
            f"sample or a feature; its columns are {examples(table.header, 8)}. If it is one sample's file, "
            "give the folder of them all."
        )
    if not isinstance(table, FileTable):
        return
    is_data = all(is_number_like(name) or fold(name) in MISSING for name in names)
    if is_data and (
        len(set(names)) < len(names) or any(re.match(r"-|0$|\d*[.,]\d{2}", name) for name in names)
    ):
        raise InputError(f"{table.label} has no header: its first row holds values ({examples(names)}).")
    # In much of Europe a count of 5142 is written 5.142, and smaller counts stay whole.
    cells = [row[at] for row in table.rows for at in list(values)[:_COLUMNS_TO_JUDGE]]
    pointed = [cell for cell in cells if "." in cell and not table.style.is_certain]
    is_grouped = len(pointed) >= 10 and all(re.fullmatch(r"[1-9]\d{0,2}\.\d{3}", cell) for cell in pointed)
    if is_grouped and any(re.fullmatch(r"[1-9]\d\d?", cell) for cell in cells):
        raise InputError(f"{table.label}: {pointed[0]!r} may be in the thousands; state decimal='.' or ','.")


def read_plain(table: Table, id_column: str | None = None) -> Grid:
    """A matrix with a name for each row and column, either way round."""
    traits = _trait_rows(table)
    table = table.below(len(traits))
    stated = [] if id_column is None else [table.named("id_column", id_column)]
    named = annotation_columns(table.header) | set(stated)
    annotations = {at: table.header[at] for at in _annotations(table, set(named))}
    values = {at: name for at, name in enumerate(table.header) if at not in annotations}
    _check_is_matrix(table, values, named)
    ids = stated[0] if stated else _id_column(table, list(annotations))
    grid = with_traits(read_grid(table, ids, annotations, values), traits, ids or 0, values)
    if len(values) < 3 and grid.rows.shape[1] and 2 < 2 * grid.rows.index.nunique() <= len(grid.rows):
        raise InputError(
            f"{table.label} is not a matrix: its {grid.corner!r} repeat. If it has a row for each sample and "
            "feature, name its columns 'sample', 'feature' and 'value'."
        )
    if others := [name for name in [*grid.rows, *grid.columns] if squash(name) not in FEATURE_COLUMNS]:
        log.info(f"{table.label}: {examples(others, 8)} are kept as annotations, not as values.")
    return grid
