"""The tables that GISTIC2 writes."""

import numpy as np
import pandas as pd

from ..._base.errors import InputError
from ..._core.cells import squash
from .._parsing.features import are_calls
from .._parsing.grid import Grid
from .._parsing.matrix import read_plain
from .._parsing.tables import Table
from .settings import Settings


def is_gene_table(table: Table) -> bool:
    first = [squash(name) for name in table.header[:3]]
    if first in (["genesymbol", "locusid", "cytoband"], ["genesymbol", "geneid", "cytoband"]):
        return True
    # Xena drops the two annotation columns, and keeps the file's name.
    return first[0] == "chromosomearm" or (first[0] == "genesymbol" and "_data_by_genes" in table.label)


def read_gene_table(table: Table, settings: Settings) -> Grid:
    """all_thresholded.by_genes holds calls. all_data_by_genes and broad_values_by_arm hold copies minus 2."""
    grid = read_plain(table, settings.id_column)
    if are_calls(grid.values):
        grid.kind = "calls"
    elif (grid.values < 0).any():
        grid.kind = "copies_minus_2" if np.nanmin(grid.values) >= -2 else "log_ratio"
    return grid


def is_lesion_table(table: Table) -> bool:
    return table.find("uniquename") == 0 and table.find("amplitudethreshold") is not None


def read_lesion_table(table: Table, settings: Settings) -> Grid:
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
    return Grid(table.label, values, rows, pd.DataFrame(index=columns), "peak", "calls")
