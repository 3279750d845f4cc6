"""The largest table that is read, checked before any of it is parsed."""

import os
from pathlib import Path

from ..._base.errors import InputError
from .files import open_file

MAX_COLUMNS = 1_000_000
MAX_ROWS = 50_000_000
MAX_MATRIX_ROWS = 5_000_000
MAX_SAMPLES = 1_000_000
MAX_LINE = 50_000_000
MAX_WORKBOOK_BYTES = 1_000_000_000

_CHUNK = 1 << 18
_BYTES_FOR_ESTIMATE = 1 << 19
# A number of rows estimated from a file's start is trusted to within this factor.
MARGIN = 1.5


def check_limit(label: str, n: float, limit: int, what: str) -> None:
    if n > limit:
        raise InputError(f"{label} is over the limit of {limit:,} {what}; keep only what the analysis needs.")


def estimate_rows(path: Path, label: str) -> int:
    """About how many lines a file has, from those in its first half megabyte on disk.

    A small compressed file can hold more rows than memory does, and parsing would take minutes to tell.
    """
    size, n_lines = path.stat().st_size, 0
    with open_file(path, "rb") as content:
        while chunk := content.read(_CHUNK):
            n_lines += chunk.count(b"\n") or chunk.count(b"\r")
            check_limit(label, n_lines, MAX_ROWS, "rows")
            position = os.lseek(content.fileno(), 0, os.SEEK_CUR)
            estimate = n_lines * size // position
            if position >= _BYTES_FOR_ESTIMATE and not MAX_ROWS / MARGIN < estimate < MAX_ROWS * MARGIN:
                check_limit(label, estimate, MAX_ROWS, "rows")
                return estimate
    return n_lines
