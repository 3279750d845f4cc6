"""Whether the cells of a list of gene sets or edges name genes."""

import re
from collections.abc import Sequence

import numpy as np

from ..._base.errors import InputError
from ..._base.log import examples
from ..._core import genes
from ..._core.cells import is_number_like
from .._parsing.tables import Table


def share_known(cells: Sequence[str]) -> float:
    """The share of the cells that are a human gene's symbol or id."""
    cells = [cell for cell in cells if cell]
    return float(np.mean(genes.rows_of(cells, aliases=False) >= 0)) if cells else 0.0


def _pattern(name: str) -> str:
    return re.sub(r"\d+", "0", name)


def share_like(cells: Sequence[str], members: Sequence[str]) -> float:
    """The share of the cells that are names of the same sort as the members, which are taken to be genes."""
    cells, patterns = [cell for cell in cells if cell], set(map(_pattern, members))
    if not cells:
        return 0.0
    is_alike = np.array([_pattern(cell) in patterns for cell in cells])
    is_symbol = (genes.rows_of(cells, aliases=False) >= 0) & ~np.char.isdecimal(cells)
    return float(np.mean(is_alike | (is_symbol & (patterns != {"0"}))))


def data_columns(table: Table) -> list[int]:
    """The columns but for the row numbers that R and pandas write first."""
    numbers = [row[0] for row in table.rows]
    counts_up = any(numbers == [str(first + at) for at in range(len(numbers))] for first in (0, 1, 2))
    is_unnamed = not table.header[0] and 2 * sum(map(str.isdecimal, numbers)) > len(numbers)
    is_counter = is_unnamed or (counts_up and len(numbers) > 1)
    return list(range(is_counter and len(table.header) > 2, len(table.header)))


def refuse_measurements(names: Sequence[str], label: str, wanted: str) -> None:
    """Whole numbers above 0 may be Entrez ids; other numbers mean that this is a table of data."""
    numbers = [name for name in names if is_number_like(name) and not re.fullmatch(r"[1-9]\d*", name)]
    if len(numbers) > len(names) / 10:
        raise InputError(f"{label} does not hold {wanted}: it has {examples(numbers)} where genes should be.")
