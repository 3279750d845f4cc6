"""Whether a table in no known format is a matrix, and which columns hold names, annotations and values."""

import re
from itertools import takewhile

from ..._base.errors import InputError
from ..._base.log import examples, log
from ..._core.cells import MISSING, fold, is_number_like, squash
from .._patients.ids import from_barcode
from . import names
from .grid import Grid, read_grid, with_traits
from .tables import FileTable, Table

_COLUMNS_TO_JUDGE = 50


def _are_words(table: Table, name: str, cells: list[str]) -> bool:
    """Under a name such as "tissue", "Normal" is a word and not a call."""
    present = [cell for cell in cells if fold(cell) not in MISSING]
    is_trait = names.SAMPLE_TRAIT.fullmatch(squash(name))
    n_words = sum(not is_number_like(cell) if is_trait else table.style.is_text(cell) for cell in present)
    return 2 * n_words > len(present)


def _trait_rows(table: Table) -> list[list[str]]:
    """The rows under the header that have words where the rows further down have numbers."""
    last = table.rows[-1] if table.rows else []
    numeric = [at for at in range(1, len(last))[-_COLUMNS_TO_JUDGE:] if is_number_like(last[at])]
    are_words = (_are_words(table, row[0], [row[at] for at in numeric]) for row in table.rows)
    n_rows = next((at for at, is_words in enumerate(are_words) if not is_words), 0)
    return table.rows[:n_rows] if len(numeric) > 1 else []


def _is_text(table: Table, at: int) -> bool:
    cells = [row[at] for row in table.rows if not names.NOT_A_ROW.fullmatch(row[0])]
    return _are_words(table, table.header[at], cells) or not (table.header[at] or any(cells))


def _starts_with_values(table: Table) -> bool:
    """Whether the first column is a sample's. Ids may be numbers too, as Entrez's are, but never negative."""
    cells = [row[0] for row in table.rows if fold(row[0]) not in MISSING]
    if len(table.header) < 2 or not (table.header[0] and cells and all(map(is_number_like, cells))):
        return False
    first, second = (re.sub(r"\d+", "0", name) for name in table.header[:2])
    is_named_alike = first == second or all(map(from_barcode, table.header[:2]))
    return is_named_alike or any(cell.startswith("-") for cell in cells)


def _annotations(table: Table, named: set[int]) -> list[int]:
    """The first column, those named as annotations are, and the columns of text at either end."""
    known = named if 0 not in named and _starts_with_values(table) else named | {0}
    ends = (range(len(table.header)), reversed(range(len(table.header))))
    found = known.union(*(takewhile(lambda at: at in known or _is_text(table, at), end) for end in ends))
    if not found:
        values = f"{table.header[0]!r}, holds values ({examples(row[0] for row in table.rows)})"
        raise InputError(f"{table.label} has no names for its rows: the first column, {values}.")
    return sorted(found)


def _id_column(table: Table, annotations: list[int]) -> int | None:
    """The column that names the rows: not a row number and not a position."""
    filled = [at for at in annotations if table.header[at] or any(row[at] for row in table.rows)]
    keys = {at: key for at in filled if (key := squash(table.header[at])) not in names.POSITION_COLUMNS}
    texts = [
        at
        for at, key in keys.items()
        if names.FEATURE_CORNER.match(key) or key in names.ENTREZ_COLUMNS or _is_text(table, at)
    ]
    is_counter = keys.get(0) in names.ROW_NUMBER_CORNERS and all(row[0].isdigit() for row in table.rows)
    return 0 if 0 in keys and not (is_counter and texts) else next(iter(texts), None)


def _check_is_matrix(table: Table, values: dict[int, str], named: set[int]) -> None:
    ids = list(values.values())
    measures = [at for at in named - {0} if squash(table.header[at]) not in names.FEATURE_COLUMNS]
    if sum(not _is_text(table, at) for at in measures) >= len(ids) and not re.search(r"\d", "".join(ids)):
        raise InputError(
            f"{table.label} is not a matrix: it has no column of numbers or calls that is named like a "
            f"sample or a feature; its columns are {examples(table.header, 8)}. If it is one sample's file, "
            "give the folder of them all."
        )
    if texts := [name for at, name in list(values.items())[:_COLUMNS_TO_JUDGE] if _is_text(table, at)]:
        raise InputError(f"{table.label} is not a matrix: {examples(texts)} hold text among the numbers.")
    if not isinstance(table, FileTable):
        return
    is_odd = len(set(ids)) < len(ids) or any(re.match(r"-|0$|\d*[.,]\d{2}", name) for name in ids)
    if is_odd and all(is_number_like(name) or fold(name) in MISSING for name in ids):
        raise InputError(f"{table.label} has no header: its first row holds values ({examples(ids)}).")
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
    named = names.annotation_columns(table.header, [row[0] for row in table.rows]) | set(stated)
    annotations = {at: table.header[at] for at in _annotations(table, named)}
    values = {at: name for at, name in enumerate(table.header) if at not in annotations}
    _check_is_matrix(table, values, named)
    ids = stated[0] if stated else _id_column(table, list(annotations))
    grid = with_traits(read_grid(table, ids, annotations, values), traits, ids or 0, values)
    if len(values) < 3 and grid.rows.shape[1] and 2 < 2 * grid.rows.index.nunique() <= len(grid.rows):
        raise InputError(
            f"{table.label} is not a matrix: its {grid.corner!r} repeat. If it has a row for each sample and "
            "feature, name its columns 'sample', 'feature' and 'value'."
        )
    if others := [name for name in [*grid.rows, *grid.columns] if squash(name) not in names.FEATURE_COLUMNS]:
        log.info(f"{table.label}: {examples(others, 8)} are kept as annotations, not as values.")
    return grid
