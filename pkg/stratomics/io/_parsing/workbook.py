"""A sheet of an .xlsx workbook, as lines of text."""

import datetime
import warnings
import zipfile
from itertools import islice
from pathlib import Path
from typing import Any

from ..._base.errors import InputError
from ..._base.log import examples, log
from ..._base.paths import first_line
from ..._core.cells import id_text
from .files import reading
from .limits import MAX_WORKBOOK_BYTES, check_limit
from .lines import join


def _cell_text(cell: Any) -> str:
    is_day = isinstance(cell, datetime.datetime) and cell.time() == datetime.time()
    return str(cell.date()) if is_day else id_text(cell)


def sheet_lines(path: Path, label: str, sheet: str | None) -> list[str]:
    """A sheet as tab-separated lines, so that it is read by the same rules as text."""
    from openpyxl import load_workbook

    with reading(label), path.open("rb") as content, warnings.catch_warnings():
        warnings.filterwarnings("ignore", module="openpyxl")
        n_bytes = sum(part.file_size for part in zipfile.ZipFile(content).infolist())
        check_limit(label, n_bytes, MAX_WORKBOOK_BYTES, "bytes in an unpacked workbook")
        try:
            book = load_workbook(content, read_only=True, data_only=True)
        except (KeyError, SyntaxError, ValueError) as error:
            raise InputError(f"{label} is a damaged workbook ({first_line(error)}).") from error
        for page in book.worksheets:
            page.reset_dimensions()
        if sheet is None:
            sheet = _only_table(book, label)
        elif sheet not in book.sheetnames:
            raise InputError(f"{label} has no sheet {sheet!r}; it has {examples(book.sheetnames, 10)}.")
        rows = [(join(map(_cell_text, row), "\t"), len(row)) for row in book[sheet].values if row]
    width = max((n_cells for _, n_cells in rows), default=0)
    return [line[:-1] + "\t" * (width - n_cells) + "\n" for line, n_cells in rows]


def _only_table(book: Any, label: str) -> str:
    """The sheet that holds a table, as opposed to notes or nothing."""
    widths = {
        page.title: [sum(cell is not None for cell in row) for row in islice(page.values, 30)]
        for page in book.worksheets
        if page.sheet_state == "visible"
    }
    tables = [name for name, counts in widths.items() if sum(count > 1 for count in counts) > 1]
    if len(tables) > 1:
        raise InputError(
            f"{label} has tables on several sheets ({examples(tables, 6)}); "
            "save the one you want by itself, or choose it with sheet=."
        )
    chosen = str((tables or book.sheetnames)[0])
    if len(book.sheetnames) > 1:
        log.info(f"{label}: reading the sheet {chosen!r}.")
    return chosen
