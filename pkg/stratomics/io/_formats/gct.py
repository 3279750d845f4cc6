"""GCT 1.2 and 1.3, whose second line gives the size of the matrix and of its annotations."""

import re

from ..._base.errors import InputError
from .._parsing.grid import Grid, read_grid, with_traits
from .._parsing.tables import FileTable, Table
from .settings import Settings


def is_gct(table: Table) -> bool:
    return isinstance(table, FileTable) and re.fullmatch(r'"?#1\.[23]\W*', table.top[0]) is not None


def read_gct(table: Table, settings: Settings) -> Grid:
    assert isinstance(table, FileTable)
    sizes = [int(size) for line in table.top[1:2] for size in re.findall(r"\d+", line)]
    if len(sizes) not in (2, 4):
        raise InputError(f"{table.label}, line 2: a GCT file gives its numbers of rows and columns here.")
    # Version 1.2 has a description for each row, and nothing on the columns.
    n_rows, n_columns, n_annotations, n_traits = [*sizes, 1, 0][:4]
    table.find_header(2, is_header=True, n_rows=n_traits + 10)
    traits, body = table.rows[:n_traits], table.below(n_traits)
    names = dict(enumerate(table.header))
    annotations = {at: name for at, name in names.items() if at <= n_annotations}
    values = {at: name for at, name in names.items() if at > n_annotations}
    if len(values) != n_columns:
        raise InputError(
            f"{table.label} has {len(values):,} columns of values where line 2 says {n_columns:,}."
        )
    ids = 0 if settings.id_column is None else table.named("id_column", settings.id_column)
    grid = read_grid(body, ids, annotations, values, keep_totals=True)
    if len(grid.rows) != n_rows:
        raise InputError(
            f"{table.label} has {len(grid.rows):,} rows of values where line 2 says {n_rows:,}; "
            "it may be cut short."
        )
    return with_traits(grid, traits, 0, values)
