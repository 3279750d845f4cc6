"""The lines of a delimited table, checked on their way to pandas."""

import csv
import io
from collections.abc import Iterable, Iterator
from itertools import chain, islice, repeat
from operator import itemgetter
from typing import Any

from ..._base.errors import InputError

COMMENT_MARKS = ("#", "!")
_CELLS_PER_BATCH = 10_000


def split(lines: Iterable[str], separator: str) -> Any:
    """The cells of each row. Columns that are lined up with spaces may start and end with some."""
    if separator == " ":
        lines = (line.strip() for line in lines)
    return csv.reader(lines, delimiter=separator, skipinitialspace=True)


def join(cells: Iterable[str], separator: str) -> str:
    """Cells as one line, quoted where they need it."""
    line = io.StringIO()
    csv.writer(line, delimiter=separator, lineterminator="\n").writerow(cells)
    return line.getvalue()


class LineStream(io.TextIOBase):
    """Lines as the file-like object that pandas reads."""

    def __init__(self, lines: Iterator[str]) -> None:
        self.lines = lines

    def read(self, size: int | None = -1) -> str:
        return "".join(first_lines(self.lines, size or 1, at_least=1, at_most=None))


def first_lines(lines: Iterable[str], n_characters: int, *, at_least: int, at_most: int | None) -> list[str]:
    taken = []
    for line in islice(lines, at_most):
        taken.append(line)
        n_characters -= len(line)
        if n_characters <= 0 and len(taken) >= at_least:
            break
    return taken


def _may_quote(line: str, separator: str) -> bool:
    """Whether a separator lies between the line's quotes."""
    return '"' in line and separator in line[line.find('"') : line.rfind('"')]


def whole_rows(
    lines: Iterator[str], n_passed: int, header: str, separator: str, width: int, label: str
) -> Iterator[str]:
    """The lines of data, each as wide as the header: pandas would pad a short one without a word.

    `n_passed` lines came before these. Copies of the `header`, as in files joined by cat, are skipped.
    """
    blank = separator + ' "\n\x1a'
    # Checking short lines one by one would take longer than parsing them, so plain ones pass in batches.
    while (batch := list(islice(lines, 1 + _CELLS_PER_BATCH // width))) and separator != " ":
        text = "".join(batch)
        if (
            '"' in text
            or header in batch
            or not set(map(itemgetter(0), batch)).isdisjoint([*blank, *COMMENT_MARKS])
        ):
            break
        if set(map(str.count, batch, repeat(separator))) != {width - 1}:
            break
        n_passed += len(batch)
        yield text
    numbered = enumerate(chain(batch, lines), n_passed + 1)
    for number, line in numbered:
        if line == header or (line[0] in blank and not line.strip(blank)):
            continue
        is_plain = separator != " " and line[0] not in COMMENT_MARKS and line.count('"') in (0, 2)
        if is_plain and line.count(separator) == width - 1 and not _may_quote(line, separator):
            yield line
            continue
        cells = next(split(chain([line], (more for _, more in numbered)), separator))
        is_comment = cells[0].startswith(COMMENT_MARKS) and (len(cells) != width or not any(cells[1:]))
        if is_comment:
            continue
        if len(cells) < width or any(cell.strip() for cell in cells[width:]):
            cause = "the file may be cut short" if len(cells) < width else "a cell may need quotes"
            raise InputError(
                f"{label}, line {number:,} ({cells[0][:40]!r}) has {len(cells):,} "
                f"field{'s' * (len(cells) > 1)} where the header has {width:,}; {cause}."
            )
        yield join(cells[:width], separator)
