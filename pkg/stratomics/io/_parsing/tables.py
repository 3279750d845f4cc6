"""Tables from text files, workbooks and DataFrames, behind one interface."""

import csv
import datetime
import io
import warnings
from collections.abc import Collection, Iterable, Iterator, Sequence
from functools import lru_cache
from itertools import chain, islice, repeat
from operator import itemgetter
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from ..._base.errors import InputError
from ..._base.log import examples, log
from ..._base.paths import FilePath, as_path, first_line
from ..._core.cells import MISSING_SPELLINGS, NumberStyle, id_text, squash
from .files import open_file, reading, sort_of, wrong_sort
from .layout import find_layout, split

_CELLS_PER_BATCH = 10_000
_CELLS_PER_BLOCK = 1_300_000
_ROWS_IN_WIDE_BLOCKS = (100, 400)
_SAMPLE_LINES = 200
_SAMPLE_CHARACTERS = 100_000


class Table:
    """A header, a few rows to judge the columns by, and the rows in blocks."""

    label: str
    header: list[str]
    rows: list[list[str]]
    comments: Sequence[str] = ()
    style = NumberStyle(is_certain=False)

    def blocks(self, text: Collection[int], columns: Sequence[int] | None = None) -> Iterator[pd.DataFrame]:
        """The rows, with columns named by position. Those in `text` stay text, yet to be trimmed."""
        raise NotImplementedError

    def find(self, *names: str) -> int | None:
        """The position of the first of these columns that the table has, whatever its case or punctuation."""
        squashed = _squashed(tuple(self.header))
        return next((squashed.index(name) for name in names if name in squashed), None)

    def read(self, text: dict[str, int], numbers: dict[str, int] | None = None) -> pd.DataFrame:
        """Some columns under new names, as trimmed text or as numbers."""
        numbers = numbers or {}
        whole = pd.concat(self.blocks(text.values(), sorted({*text.values(), *numbers.values()})))
        columns = {name: as_text(whole[at]) for name, at in text.items()}
        for name, at in numbers.items():
            columns[name], unread = self.style.numbers(whole[at])
            if unread.any():
                row = int(unread.argmax())
                raise self.not_a_number(whole[at].iloc[row], f"row {row + 1:,}, column {self.header[at]!r}")
        return pd.DataFrame({name: pd.Series(cells, dtype=cells.dtype) for name, cells in columns.items()})

    def not_a_number(self, cell: object, place: str) -> InputError:
        is_ambiguous = NumberStyle(",").parse(cell) is not None or NumberStyle().parse(cell) is not None
        advice = "write numbers with a decimal point and no commas" if is_ambiguous else "write NA if missing"
        return InputError(f"{self.label}, {place}: {str(cell)[:40]!r} is not a number; {advice}.")


@lru_cache(maxsize=1)
def _squashed(header: tuple[str, ...]) -> list[str]:
    return [squash(name) for name in header]


def as_text(column: pd.Series | pd.Index) -> np.ndarray:
    """Trimmed text, empty where missing."""
    codes, cells = pd.factorize(column.to_numpy(dtype=object))
    return np.array([*map(id_text, cells), ""], dtype=object)[codes]


class FrameTable(Table):
    """A DataFrame. Its index is the first column, unless it only numbers the rows."""

    def __init__(self, frame: pd.DataFrame, label: str) -> None:
        if frame.empty and not len(frame.index):
            raise InputError(f"{label} is empty.")
        if isinstance(frame.columns, pd.MultiIndex) or isinstance(frame.index, pd.MultiIndex):
            raise InputError(f"{label} has several levels of row or column names; keep one.")
        self.label = label
        is_numbered = frame.index.name is None and pd.api.types.is_integer_dtype(frame.index.dtype)
        self.has_index = not (is_numbered and any(dtype.kind == "O" for dtype in frame.dtypes))
        self.header = [id_text(name) for name in frame.columns]
        self.frame = frame.copy(deep=False)
        self.frame.columns = pd.RangeIndex(frame.shape[1]) + self.has_index
        if self.has_index:
            self.header.insert(0, id_text(frame.index.name))
            ids = pd.Series(as_text(frame.index), index=frame.index, name=0, dtype=object)
            self.frame = pd.concat([ids, self.frame], axis=1)
        sample = self.frame.head(max(5, min(_SAMPLE_LINES, 20_000 // len(self.header))))
        self.rows = [[id_text(cell) for cell in row] for row in sample.to_numpy(dtype=object)]

    def blocks(self, text: Collection[int], columns: Sequence[int] | None = None) -> Iterator[pd.DataFrame]:
        yield self.frame.copy(deep=False) if columns is None else self.frame[list(columns)]


class _LineStream(io.TextIOBase):
    """Lines as the file-like object that pandas reads."""

    def __init__(self, lines: Iterator[str]) -> None:
        self.lines = lines

    def read(self, size: int | None = -1) -> str:
        return "".join(_first_lines(self.lines, size or 1, at_least=1, at_most=None))


def _first_lines(lines: Iterable[str], n_characters: int, *, at_least: int, at_most: int | None) -> list[str]:
    taken = []
    for line in islice(lines, at_most):
        taken.append(line)
        n_characters -= len(line)
        if n_characters <= 0 and len(taken) >= at_least:
            break
    return taken


class FileTable(Table):
    """Delimited text, or a sheet of a workbook."""

    def __init__(self, path: FilePath, *, sheet: str | None = None, label: str | None = None) -> None:
        self.path, self.label = as_path(path), label or str(path)
        sort = sort_of(self.path, self.label)
        if sort not in {"text", "workbook"}:
            raise wrong_sort(self.label, sort, "a table")
        self.sheet = _sheet_lines(self.path, self.label, sheet) if sort == "workbook" else None
        with reading(self.label):
            lines = self.lines()
            top = []
            for line in lines:
                top.append(line)
                if line.strip() and not line.startswith("#"):
                    break
            top += _first_lines(lines, _SAMPLE_CHARACTERS, at_least=10, at_most=_SAMPLE_LINES)
            layout = find_layout(top)
        if layout is None:
            raise InputError(f"{self.label} is empty.")
        self.separator, self.header, self.header_line, self.first_line, self.rows, self.style = layout
        self.comments = top[: self.header_line]

    def lines(self) -> Iterator[str]:
        if self.sheet is not None:
            yield from self.sheet
            return
        with open_file(self.path) as content:
            yield from content

    def header_is_data(self) -> None:
        """Read the first row as data, in a format that may come without a header."""
        self.rows = [self.header, *self.rows]
        self.header = [str(at + 1) for at in range(len(self.header))]
        self.first_line = self.header_line
        self.style = NumberStyle.of(chain.from_iterable(row[1:] for row in self.rows), self.separator)

    def _whole_rows(self) -> Iterator[str]:
        """The lines of data, each as wide as the header: pandas would pad a short one without a word."""
        separator, width = self.separator, len(self.header)
        blank = separator + ' "\n\x1a'
        lines, n_passed = islice(self.lines(), self.first_line, None), self.first_line
        # Checking short lines one by one would take longer than parsing them, so plain ones pass in batches.
        while (batch := list(islice(lines, 1 + _CELLS_PER_BATCH // width))) and separator != " ":
            text = "".join(batch)
            if '"' in text or not set(map(itemgetter(0), batch)).isdisjoint(blank + "#"):
                break
            if set(map(str.count, batch, repeat(separator))) != {width - 1}:
                break
            n_passed += len(batch)
            yield text
        numbered = enumerate(chain(batch, lines), n_passed + 1)
        for number, line in numbered:
            if line[0] in blank and not line.strip(blank):
                continue
            is_plain = separator != " " and line[0] != "#" and ('"' not in line or line.count('"') == 2)
            if is_plain and line.count(separator) == width - 1 and not _may_quote(line, separator):
                yield line
                continue
            cells = next(split(chain([line], (more for _, more in numbered)), separator))
            is_comment = cells[0].startswith("#") and (len(cells) != width or not any(cells[1:]))
            if is_comment:
                continue
            if len(cells) < width or any(cell.strip() for cell in cells[width:]):
                cause = "the file may be cut short" if len(cells) < width else "a cell may need quotes"
                raise InputError(
                    f"{self.label}, line {number:,} ({cells[0][:40]!r}) has {len(cells):,} "
                    f"field{'s' * (len(cells) > 1)} where the header has {width:,}; {cause}."
                )
            yield _join(cells[:width], separator)

    def _rows_per_block(self) -> int:
        """pandas pays for each column of each block, so a large file gets taller blocks."""
        width = len(self.header)
        affordable = self.path.stat().st_size // (100 * width)
        return max(_CELLS_PER_BLOCK // width, int(np.clip(affordable, *_ROWS_IN_WIDE_BLOCKS)))

    def blocks(self, text: Collection[int], columns: Sequence[int] | None = None) -> Iterator[pd.DataFrame]:
        if not self.rows:
            raise InputError(f"{self.label} has a header but no rows.")
        with reading(self.label):
            try:
                yield from pd.read_csv(
                    _LineStream(self._whole_rows()),
                    sep=self.separator,
                    decimal=self.style.decimal,
                    header=None,
                    usecols=columns,
                    # Newer pandas looks for missing values in converted text too; the space keeps "NA" an id.
                    converters=dict.fromkeys(text, "{} ".format),
                    na_values=MISSING_SPELLINGS,
                    keep_default_na=False,
                    skipinitialspace=self.separator != " ",
                    low_memory=False,
                    chunksize=self._rows_per_block(),
                )
            except (pd.errors.ParserError, pd.errors.EmptyDataError) as error:
                raise InputError(f"{self.label} is not a table: {first_line(error)}.") from error


def _may_quote(line: str, separator: str) -> bool:
    """Whether a separator lies between the line's quotes."""
    return '"' in line and separator in line[line.find('"') : line.rfind('"')]


def _join(cells: Iterable[str], separator: str) -> str:
    line = io.StringIO()
    csv.writer(line, delimiter=separator, lineterminator="\n").writerow(cells)
    return line.getvalue()


def _cell_text(cell: Any) -> str:
    is_day = isinstance(cell, datetime.datetime) and cell.time() == datetime.time()
    return str(cell.date()) if is_day else id_text(cell)


def _sheet_lines(path: Path, label: str, sheet: str | None) -> list[str]:
    """A sheet as tab-separated lines, so that it is read by the same rules as text."""
    from openpyxl import load_workbook

    with reading(label), path.open("rb") as content, warnings.catch_warnings():
        warnings.filterwarnings("ignore", module="openpyxl")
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
        rows = [(_join(map(_cell_text, row), "\t"), len(row)) for row in book[sheet].values if row]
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


def open_table(source: Any, label: str, *, sheet: str | None = None) -> Table:
    """A path or a DataFrame as a table. `label` stands for a DataFrame in messages."""
    if isinstance(source, Table):
        return source
    return FrameTable(source, label) if isinstance(source, pd.DataFrame) else FileTable(source, sheet=sheet)
