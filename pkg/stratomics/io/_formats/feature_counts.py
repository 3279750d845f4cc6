"""The table that featureCounts writes: each gene's exons, then a column for each alignment file."""

from typing import Any

import pandas as pd

from .._parsing.grid import Grid, read_grid
from .._parsing.names import annotation_columns
from .._parsing.tables import Table
from .._patients.file_names import sample_names

_MARKS = ["geneid", "chr", "start", "end", "strand", "length"]


def is_feature_counts(table: Table) -> bool:
    return len(table.header) > len(_MARKS) and None not in map(table.find, _MARKS)


def read_feature_counts(table: Table, settings: Any) -> Grid:
    ids, *places = (table.find(name) or 0 for name in _MARKS)
    # --extraAttributes puts columns such as gene_name before the counts.
    named = {ids, *places, *annotation_columns(table.header, [])}
    named |= {at for row in table.rows[:1] for at, cell in enumerate(row) if table.style.is_text(cell)}
    files = {at: name for at, name in enumerate(table.header) if at not in named}
    grid = read_grid(table, ids, {at: table.header[at] for at in named}, files)
    chromosome, start, end, strand = (table.header[at] for at in places[:4])
    exons = {name: [cell.split(";") for cell in grid.rows[name]] for name in (chromosome, start, end, strand)}
    # A gene on both X and Y lists the exons of both; it is placed by those on the first.
    n_exons = [names.count(names[0]) for names in exons[chromosome]]
    for name, pick in ((start, min), (end, max)):
        # Of whole numbers as text, the longer is the greater.
        spans = zip(exons[name], n_exons, strict=True)
        grid.rows[name] = [pick(cells[:n], key=lambda cell: (len(cell), cell)) for cells, n in spans]
    for name in (chromosome, strand):
        grid.rows[name] = [cells[0] for cells in exons[name]]
    if all(name.casefold().endswith((".bam", ".sam", ".cram")) for name in grid.columns.index):
        paths = list(grid.columns.index)
        grid.columns = pd.DataFrame({"file": paths}, index=pd.Index(sample_names(paths), dtype=object))
    grid.has_samples_in_columns = True
    return grid
