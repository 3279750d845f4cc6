"""The tables that GISTIC2 writes."""

import numpy as np
import pandas as pd

from ..._base.errors import InputError
from ..._core.cells import squash
from .._parsing.features import are_calls
from .._parsing.matrix import Grid, read_grid
from .._parsing.tables import Table


def is_gene_table(table: Table) -> bool:
    first = [squash(name) for name in table.header[:3]]
    return first in (["genesymbol", "locusid", "cytoband"], ["genesymbol", "geneid", "cytoband"])


def read_gene_table(table: Table) -> Grid:
    """all_thresholded.by_genes, or all_data_by_genes, whose values lie around 0 as log ratios do."""
    grid = read_grid(table)
    if are_calls(grid.values):
        grid.kind = "calls"
    elif (grid.values < 0).any():
        grid.kind = "log_ratio"
    return grid


def is_lesion_table(table: Table) -> bool:
    return table.find("uniquename") == 0 and table.find("amplitudethreshold") is not None


def read_lesion_table(table: Table) -> Grid:
    """The peaks of all_lesions as calls. The file counts deletions upwards, and lists each peak twice."""
    first_sample = (table.find("amplitudethreshold") or 0) + 1
    samples = {str(at): at for at in range(first_sample, len(table.header)) if table.header[at]}
    peaks = table.read({"peak": 0, "cytoband": 1, "limits": 2}, samples)
    peaks = peaks[~peaks["peak"].str.contains("CN values")]
    if peaks.empty or not samples:
        raise InputError(f"{table.label} lists no peak of any sample.")
    is_deletion = peaks["peak"].str.startswith("Deletion").to_numpy(dtype=bool)
    values = peaks[list(samples)].to_numpy(dtype=np.float32, copy=True)
    values[is_deletion] = 0 - values[is_deletion]

    names = np.where(is_deletion, "Del ", "Amp ") + peaks["cytoband"]
    names = names.where(~names.duplicated(keep=False), names + " (" + peaks["peak"] + ")")
    limits = peaks["limits"].str.extract(r"(?P<chromosome>\w+):(?P<start>\d+)-(?P<end>\d+)")
    rows = pd.concat([peaks[["peak", "cytoband"]], limits], axis=1).set_axis(pd.Index(names, dtype=object))
    columns = pd.Index([table.header[at] for at in samples.values()], dtype=object)
    return Grid(table.label, values, rows, columns, "peak", "calls")
