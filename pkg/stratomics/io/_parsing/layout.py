"""One look at a table's first lines, for its separator and its header."""

from collections import Counter
from typing import NamedTuple

from ..._core.cells import is_number_like
from .lines import COMMENT_MARKS, split

_SEPARATORS = "\t;,|"


class Layout(NamedTuple):
    separator: str
    header: list[str]
    """A name for each column; empty where the file gives none."""
    header_line: int
    """The lines before this one, counted from 0, are titles and comments."""
    first_line: int
    rows: list[list[str]]
    """The first rows of data, as wide as the header."""


class _Row(NamedTuple):
    start: int
    end: int
    cells: list[str]

    @property
    def n_filled(self) -> int:
        return len(self.cells) - self.cells.count("")

    @property
    def has_numbers(self) -> bool:
        return any(map(is_number_like, self.cells))

    @property
    def is_comment(self) -> bool:
        return self.cells[0].startswith(COMMENT_MARKS)


def _rows(lines: list[str], separator: str) -> list[_Row]:
    if not any(separator in line for line in lines):
        return [_Row(at, at + 1, [line.strip().strip('"')]) for at, line in enumerate(lines) if line.strip()]
    reader = split(lines, separator)
    rows, start = [], 0
    for cells in reader:
        rows.append(_Row(start, reader.line_num, [cell.strip() for cell in cells]))
        start = reader.line_num
    return [row for row in rows if row.n_filled]


def _usual_width(rows: list[_Row]) -> tuple[int, int]:
    """The most common number of cells, the greater if tied, and how many rows have it."""
    widths = Counter(len(row.cells) for row in rows if not row.is_comment and len(row.cells) > 1)
    return max(widths.items(), key=lambda pair: pair[::-1], default=(1, 0))


def _separator(lines: list[str]) -> str:
    lines = [line for line in lines if line.strip() and not line.startswith("#")][:20]
    if 2 * sum("\t" in line for line in lines) >= len(lines):
        return "\t"
    # A separator is in the header too, which tells it from decimal commas and from "TP53|7157".
    n_lines = {mark: sum(mark in line for line in lines) for mark in _SEPARATORS}
    best = max(_SEPARATORS, key=n_lines.__getitem__)
    if n_lines[";"] == n_lines[","] > 0 and best == ";":
        n_regular = {mark: _usual_width(_rows([line[:100_000] for line in lines], mark))[1] for mark in ";,"}
        best = "," if n_regular[","] > n_regular[";"] + 1 else ";"
    n_spaced = sum(" " in line.strip() for line in lines)
    is_spaced = n_spaced == len(lines) and 2 * n_lines[best] < len(lines)
    return " " if is_spaced or (n_lines[best] == 0 and 2 * n_spaced > len(lines)) else best


def _header_row(rows: list[_Row]) -> int:
    plain = [at for at, row in enumerate(rows) if not row.is_comment] or [len(rows) - 1]
    fullest = max(rows[at].n_filled for at in plain)
    width, _ = _usual_width(rows)
    for at in plain:
        row, below = rows[at], rows[at + 1 : at + 3]
        if at == plain[-1]:
            break
        # Above a single column of values the header may be one name, with or without a corner.
        names_one_column = fullest == 2 and below[0].has_numbers
        is_sparse = (row.n_filled == 1 < fullest and not names_one_column) or 2 * row.n_filled < fullest
        is_above_header = (
            row.n_filled < below[0].n_filled == fullest
            and [other.has_numbers for other in below] == [False, True]
            and not below[0].cells[-1].upper().startswith("NA")
            and (len(row.cells) < width - 1 or row.cells[-1] == "")
        )
        if not (is_sparse or is_above_header):
            break
    above = rows[at - 1]
    is_marked_header = at > 0 and above.is_comment and above.n_filled >= row.n_filled > 1 and row.has_numbers
    return at - 1 if is_marked_header and len(above.cells) == len(row.cells) else at


def find_layout(lines: list[str], separator: str | None, *, has_title: bool) -> Layout | None:
    """The layout of the table that starts with these lines; None if they hold nothing."""
    separator = separator or _separator(lines)
    rows = _rows(lines, separator)
    if not rows:
        return None
    at = _header_row(rows) if has_title else 0
    top, body = rows[at], [row for row in rows[at + 1 :] if not row.is_comment]
    header = [top.cells[0].lstrip("# "), *top.cells[1:]]
    full = [row.cells for row in body if len(row.cells) == len(header) + 1]
    # R's write.table leaves out the name of the first column. A separator that ends each row does not count.
    if 2 * len(full) >= len(body) and any(cells[-1] for cells in full) and len(body[0].cells) > len(header):
        header.insert(0, "")
    while len(header) > 1 and not header[-1] and not any(any(row.cells[len(header) - 1 :]) for row in body):
        header.pop()
    padding = [""] * len(header)
    sample = [(row.cells + padding)[: len(header)] for row in body]
    return Layout(separator, header, top.start, top.end, sample)
