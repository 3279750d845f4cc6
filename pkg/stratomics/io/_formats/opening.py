"""The tables that the readers of segments, mutations, clinical data and networks are given."""

from collections.abc import Iterator, Mapping
from typing import Any

import pandas as pd

from ..._base.paths import as_path
from .._parsing.files import sort_of
from .._parsing.tables import FrameTable, Table, open_table
from ..r_objects.importing import saved_table

Tables = Table | Mapping[str, Any]
"""One table, or for each sample's id its own table or file."""


def is_saved_by_r(source: Any) -> bool:
    return not isinstance(source, pd.DataFrame | Table) and sort_of(as_path(source), source) == "r"


def open_any_table(source: Any, label: str, **options: Any) -> Table:
    """As `open_table`, and also a table in an .rds or .RData file."""
    if is_saved_by_r(source):
        return FrameTable(saved_table(source), str(source))
    return open_table(source, label, **options)


def each_table(tables: Tables) -> Iterator[tuple[str | None, Table]]:
    """Each table, opened in its turn, with its sample if it is one sample's."""
    if isinstance(tables, Table):
        yield None, tables
        return
    for sample, source in tables.items():
        yield sample, open_any_table(source, f"The table of {sample!r}")
