"""GEO's series matrix files: "!" lines on the series and its samples, then a table of probes by samples."""

import csv
from collections import defaultdict
from typing import Any

import pandas as pd

from ..._base.errors import InputError
from .._parsing.grid import Grid, read_grid
from .._parsing.tables import FileTable, FrameTable, Table

_KEPT = {"title": "title", "source_name_ch1": "source_name", "platform_id": "platform"}


def is_series_matrix(table: Table) -> bool:
    return any(line.lstrip('"').startswith("!Sample_geo_accession") for line in table.comments)


def _samples(table: Table) -> pd.DataFrame:
    """A row for each sample, with a column for each "name: value" among the characteristics.

    A sample that lacks a characteristic has its later ones moved up, so each cell is read by its own name.
    The second channel of a two-colour array is left out, unless the first holds one reference for all.
    """
    assert isinstance(table, FileTable)
    fields: dict[str, list[list[str]]] = defaultdict(list)
    for line in table.comments:
        if line.lstrip('"').startswith("!Sample_"):
            name, *cells = next(csv.reader([line.rstrip("\n")], delimiter=table.separator))
            fields[name.removeprefix("!Sample_")].append(cells)
    ids = [name for name in fields["geo_accession"][0] if name]
    varies = [any(len(set(row)) > 1 for row in fields[f"characteristics_ch{channel}"]) for channel in (1, 2)]
    channel = "ch2" if varies == [False, True] else "ch1"

    columns: dict[str, dict[str, str]] = defaultdict(dict)
    for field, name in _KEPT.items():
        for row in fields[field.replace("ch1", channel)][:1]:
            columns[name] = dict(zip(ids, row, strict=False))
    for number, row in enumerate(fields[f"characteristics_{channel}"], 1):
        for sample, cell in zip(ids, row, strict=False):
            name, colon, value = (part.strip() for part in cell.partition(":"))
            if not colon:
                name, value = f"characteristic {number}", name
            if value:
                earlier = columns[name].get(sample)
                columns[name][sample] = value if earlier in (None, value) else f"{earlier}; {value}"
    return pd.DataFrame(columns, index=pd.Index(ids, dtype=object), dtype=object)


def sample_table(table: Table) -> Table:
    """The samples' characteristics, as a clinical table."""
    return FrameTable(_samples(table), table.label)


def read_series_matrix(table: Table, settings: Any) -> Grid:
    if not table.rows:
        raise InputError(
            f"{table.label} describes its samples but holds no values, as is usual for sequencing; give the "
            "series' table of counts as the view, and this file as the clinical table."
        )
    grid = read_grid(table, 0, {0: table.header[0]}, dict(list(enumerate(table.header))[1:]))
    grid.columns, grid.has_samples_in_columns = _samples(table).reindex(grid.columns.index), True
    return grid
