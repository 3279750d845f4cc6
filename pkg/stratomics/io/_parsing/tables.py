"""Tables from text files, workbooks and DataFrames, behind one interface."""

import copy
import re
from collections.abc import Collection, Iterator, Sequence
from functools import lru_cache, partial
from itertools import chain, islice
from typing import Any, Self

import numpy as np
import pandas as pd

from ..._base import checks
from ..._base.errors import InputError
from ..._base.log import examples
from ..._base.paths import FilePath, as_path, first_line
from ..._core.cells import MISSING_SPELLINGS, NumberStyle, id_text, squash
from .files import open_file, reading, sort_of, wrong_sort
from .layout import find_layout
from .limits import MAX_COLUMNS, MAX_LINE, MAX_ROWS, check_limit, estimate_rows
from .lines import LineStream, first_lines, whole_rows
from .workbook import sheet_lines

_CELLS_PER_BLOCK = 1_300_000
_ROWS_IN_WIDE_BLOCKS = (100, 400)
_SAMPLE_LINES = 200
_SAMPLE_CHARACTERS = 100_000
_CELLS_FOR_STYLE = 20_000
_FEW_COLUMNS = 10
_MAX_COMMENTS = 100_000
# Comments, GEO's descriptions, and the SAM header that GATK puts first.
_PREAMBLE = re.compile(r'"?[#!]|@[A-Z]{2}\t')
_SEPARATOR_NAMES = {"tab": "\t", "\\t": "\t", "comma": ",", "semicolon": ";", "space": " "}


class Table:
    """A header, a few rows to judge the columns by, and the rows in blocks."""

    label: str
    header: list[str]
    rows: list[list[str]]
    n_rows: int
    """For a large file, an estimate."""
    comments: Sequence[str] = ()
    style = NumberStyle(is_certain=False)

    def blocks(self, text: Collection[int], columns: Sequence[int] | None = None) -> Iterator[pd.DataFrame]:
        """The rows, with columns named by position. Those in `text` stay text, yet to be trimmed."""
        raise NotImplementedError

    def below(self, n_rows: int) -> Self:
        """The table without its first rows."""
        raise NotImplementedError

    def named(self, argument: str, name: str) -> int:
        """The position of a column that the user has named."""
        at = self.header.index(name) if name in self.header else self.find(squash(name))
        if at is None:
            listed = examples(self.header, 12)
            raise InputError(f"{self.label} has no column {name!r} for {argument}; it has {listed}.")
        return at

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

    def as_text(self) -> pd.DataFrame:
        """The whole table as trimmed text, for a small one such as a sample sheet."""
        return self.read({name: at for at, name in reversed(list(enumerate(self.header)))}).iloc[:, ::-1]

    def not_a_number(self, cell: object, place: str) -> InputError:
        is_ambiguous = NumberStyle(",").parse(cell) is not None or NumberStyle().parse(cell) is not None
        advice = "write numbers with a decimal point and no commas, or state decimal="
        advice = advice if is_ambiguous else "write NA if missing"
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
        check_limit(label, frame.shape[1], MAX_COLUMNS, "columns")
        if frame.empty and not len(frame.index):
            raise InputError(f"{label} is empty.")
        if isinstance(frame.columns, pd.MultiIndex) or isinstance(frame.index, pd.MultiIndex):
            raise InputError(f"{label} has several levels of row or column names; keep one.")
        self.label, self.n_rows = label, len(frame)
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

    def below(self, n_rows: int) -> Self:
        rest = copy.copy(self)
        rest.frame, rest.rows = self.frame.iloc[n_rows:], self.rows[n_rows:]
        return rest


def _checked_marks(separator: str | None, decimal: str | None) -> tuple[str | None, str | None]:
    if separator is not None:
        separator = _SEPARATOR_NAMES.get(str(separator), separator)
        if not isinstance(separator, str) or len(separator) != 1 or separator in '"\r\n':
            raise InputError(f"separator must be one character, 'tab' or 'space', not {separator!r}.")
    return separator, None if decimal is None else checks.choice("decimal", decimal, (".", ","))


class FileTable(Table):
    """Delimited text, or a sheet of a workbook. `separator` and `decimal` are found unless they are given."""

    def __init__(
        self,
        path: FilePath,
        *,
        sheet: str | None = None,
        label: str | None = None,
        separator: str | None = None,
        decimal: str | None = None,
    ) -> None:
        self.path, self.label = as_path(path), label or str(path)
        self.marks = _checked_marks(separator, decimal)
        sort = sort_of(self.path, self.label)
        if sort not in {"text", "workbook"}:
            raise wrong_sort(self.label, sort, "a table")
        self.sheet = sheet_lines(self.path, self.label, sheet) if sort == "workbook" else None
        if self.sheet is not None:
            self.marks = ("\t", None)
        self.n_skipped = 0
        with reading(self.label):
            self.n_rows = estimate_rows(self.path, self.label) if self.sheet is None else len(self.sheet)
            self.top, n_comments = self._top_lines()
        # The last comment may be the header, but prose above it may hold quotes that are never closed.
        marked = [at for at in range(n_comments) if self.top[at].strip()][-1:]
        self.find_header(marked[0] if marked and self.top[marked[0]][0] == "#" else n_comments)

    def _top_lines(self, n_rows: int = 10) -> tuple[list[str], int]:
        """The lines that the layout is judged by, and how many of them come before any text but comments."""
        lines, top = map(self._checked_line, self.lines(MAX_LINE + 1)), list[str]()
        for line in lines:
            if line.strip(" \t,;\n") and not _PREAMBLE.match(line):
                rest = first_lines(
                    lines, _SAMPLE_CHARACTERS, at_least=n_rows, at_most=max(n_rows, _SAMPLE_LINES)
                )
                return [*top, line, *rest], len(top)
            top.append(line)
            check_limit(self.label, len(top), _MAX_COMMENTS, "comments and empty lines above the header")
        return top, len(top)

    def _checked_line(self, line: str) -> str:
        if len(line) > MAX_COLUMNS:
            check_limit(self.label, max(map(line.count, "\t,; ")), MAX_COLUMNS, "columns")
            check_limit(self.label, len(line), MAX_LINE, "characters on a line")
        return line

    def find_header(self, start: int, *, is_header: bool = False, n_rows: int = 0) -> None:
        """Lay the table out from this line on. A format may know it for the header, and need more rows."""
        with reading(self.label):
            self.top = self._top_lines(n_rows)[0] if n_rows else self.top
            layout = find_layout(self.top[start:], self.marks[0], has_title=not is_header)
        if layout is None:
            raise InputError(f"{self.label} is empty.")
        self.separator, self.header, self.rows = layout.separator, layout.header, layout.rows
        self.rows = [row for row in self.rows if row != self.header]
        self.header_line, self.first_line = start + layout.header_line, start + layout.first_line
        self.comments = self.top[: self.header_line]
        self._find_style()

    def _find_style(self) -> None:
        cells = islice(chain.from_iterable(row[1:] for row in self.rows), _CELLS_FOR_STYLE)
        self.style = NumberStyle(self.marks[1]) if self.marks[1] else NumberStyle.of(cells, self.separator)

    def lines(self, max_length: int | None = None) -> Iterator[str]:
        if self.sheet is not None:
            yield from self.sheet
            return
        with open_file(self.path, whole=max_length is None) as content:
            yield from content if max_length is None else iter(partial(content.readline, max_length), "")

    def below(self, n_rows: int) -> Self:
        rest = copy.copy(self)
        rest.n_skipped, rest.rows = self.n_skipped + n_rows, self.rows[n_rows:]
        if n_rows:
            rest._find_style()
        return rest

    def header_is_data(self) -> None:
        """Read the first row as data, in a format that may come without a header."""
        self.rows = [self.header, *self.rows]
        self.header = [str(at + 1) for at in range(len(self.header))]
        self.first_line = self.header_line
        self._find_style()

    def _rows_per_block(self) -> int:
        """pandas pays for each column of each block, so a large file gets taller blocks."""
        width = len(self.header)
        affordable = self.path.stat().st_size // (100 * width)
        return max(_CELLS_PER_BLOCK // width, int(np.clip(affordable, *_ROWS_IN_WIDE_BLOCKS)))

    def _text_options(self, text: Collection[int], columns: Sequence[int] | None) -> dict[str, Any]:
        """How pandas is told to leave "NA" and "007" alone in some columns, and not in the others."""
        numbers = set(columns or range(len(self.header))).difference(text)
        if len(numbers) <= _FEW_COLUMNS:
            return {
                "dtype": dict.fromkeys(text, object),
                "na_values": dict.fromkeys(numbers, MISSING_SPELLINGS),
            }
        # A list for each of thousands of columns is slow. Newer pandas looks for missing values in
        # converted text too, and the space keeps it from finding any.
        return {"converters": dict.fromkeys(text, "{} ".format), "na_values": MISSING_SPELLINGS}

    def blocks(self, text: Collection[int], columns: Sequence[int] | None = None) -> Iterator[pd.DataFrame]:
        if not self.rows:
            raise InputError(f"{self.label} has a header but no rows.")
        header = self.top[self.header_line] if self.first_line > self.header_line else ""
        lines = islice(self.lines(), self.first_line, None)
        rows = whole_rows(lines, self.first_line, header, self.separator, len(self.header), self.label)
        with reading(self.label):
            try:
                reader = pd.read_csv(
                    LineStream(rows),
                    sep=self.separator,
                    decimal=self.style.decimal,
                    header=None,
                    usecols=columns,
                    skiprows=self.n_skipped,
                    **self._text_options(text, columns),
                    keep_default_na=False,
                    skipinitialspace=self.separator != " ",
                    low_memory=False,
                    chunksize=self._rows_per_block(),
                )
                for block in reader:
                    check_limit(self.label, block.index[-1] + 1, MAX_ROWS, "rows")
                    yield block
            except (pd.errors.ParserError, pd.errors.EmptyDataError) as error:
                raise InputError(f"{self.label} is not a table: {first_line(error)}.") from error


def open_table(
    source: Any,
    label: str,
    *,
    sheet: str | None = None,
    separator: str | None = None,
    decimal: str | None = None,
) -> Table:
    """A path or a DataFrame as a table. `label` stands for a DataFrame in messages."""
    if isinstance(source, Table):
        return source
    if isinstance(source, pd.DataFrame):
        return FrameTable(source, label)
    return FileTable(source, sheet=sheet, separator=separator, decimal=decimal)
