"""Files that hold one sample's value for each gene or probe, as the GDC and the quantifiers write them."""

import re
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
import pandas as pd

from ..._base.errors import InputError
from ..._base.log import log
from ..._base.memory import require_memory
from ..._core.cells import squash
from .._parsing.grid import Grid, numbers_in, read_grid
from .._parsing.matrix import read_plain
from .._parsing.names import FEATURE_COLUMNS, NOT_A_ROW
from .._parsing.tables import FileTable, Table, as_text
from .._patients.file_names import sample_names
from .settings import Settings


class SampleFormat(NamedTuple):
    name: str
    view: str
    ids: str
    values: str
    """These two columns are the format's marks."""
    kind: str | None = None


SAMPLE_FORMATS = (
    SampleFormat("STAR counts", "expression", "geneid", "unstranded", "counts"),
    SampleFormat("HTSeq's values", "expression", "geneid", "htseq"),
    SampleFormat("RSEM's genes", "expression", "geneid", "expectedcount", "counts"),
    SampleFormat("Salmon's counts", "expression", "name", "numreads", "counts"),
    SampleFormat("kallisto's counts", "expression", "targetid", "estcounts", "counts"),
    SampleFormat("gene-level copy number", "cn", "geneid", "copynumber", "absolute"),
    SampleFormat("beta values", "methylation", "compositeelementref", "betavalue"),
    SampleFormat("miRNA counts", "mirna", "mirnaid", "readcount", "counts"),
    SampleFormat("RPPA values", "protein", "peptidetarget", "proteinexpression", "continuous"),
)
# Formats without a header: the mark in their first cell, and the names that their columns are given.
_HEADERLESS = {
    "N_unmapped": ["gene_id", "unstranded", "stranded_first", "stranded_second"],
    r"(cg|rs|ch\.\w+\.)\d+\w*": ["Composite Element REF", "beta_value"],
    r"ENSG\d{11}\S*|A1BG|5S_rRNA|DDX11L1": ["gene_id", "htseq"],
}


def _header(table: Table) -> list[str]:
    """The names of the columns, also for a format that writes none."""
    for mark, names in _HEADERLESS.items():
        is_alike = isinstance(table, FileTable) and len(table.header) == len(names)
        if is_alike and re.fullmatch(mark, table.header[0]) and not table.style.is_text(table.header[1]):
            return names
    return table.header


def sample_format(table: Table) -> SampleFormat | None:
    names = {squash(name) for name in _header(table)[:20]}
    if len(table.header) > 20 or not names.isdisjoint(
        {"sample", "sampleid", "patient", "patientid", "icgcsampleid", "isoformcoords"}
    ):
        return None
    return next((found for found in SAMPLE_FORMATS if {found.ids, found.values} <= names), None)


def is_one_sample(table: Table) -> bool:
    return sample_format(table) is not None


def _columns(table: Table, settings: Settings) -> tuple[int, int]:
    """The positions of the ids and the values. A format without a header is given one."""
    found, names = sample_format(table), _header(table)
    if found is None and len(names) == 2 and table.style.parse(names[1]) is not None:
        is_header = squash(names[0]) in {*FEATURE_COLUMNS, "id", "name", "feature", ""}
        names = names if is_header else ["id", "value"]
    if isinstance(table, FileTable) and names is not table.header:
        table.header_is_data()
        table.header = names
    ids = (table.find(found.ids) or 0) if found else 0
    if settings.id_column is not None:
        ids = table.named("id_column", settings.id_column)
    if settings.value_column is not None:
        return ids, table.named("value_column", settings.value_column)
    if found or len(names) == 2:
        return ids, (table.find(found.values) or 0) if found else 1
    if len((grid := read_plain(table, settings.id_column)).columns) != 1:
        raise InputError(f"{table.label} has several columns of values; name one with value_column=.")
    return table.header.index(grid.corner), table.header.index(grid.columns.index[0])


def _ids_and_values(table: Table, ids: int, values: int) -> tuple[np.ndarray, np.ndarray]:
    """The ids are left untrimmed, since most are only compared with those of the file before."""
    whole = pd.concat(table.blocks([ids], sorted([ids, values])))
    names = whole[ids].to_numpy(dtype=object)
    return names, numbers_in(table, whole[[values]], names, set())[:, 0]


def _annotated(table: Table, ids: int) -> pd.DataFrame:
    """A file's features with their annotations, indexed by id and by how often that id has come before."""
    annotations = {
        at: name for at, name in enumerate(table.header) if squash(name) in FEATURE_COLUMNS - {"length"}
    }
    rows = read_grid(table, ids, annotations, {}, keep_totals=True).rows
    return rows.set_axis(pd.MultiIndex.from_arrays([rows.index, rows.groupby(level=0).cumcount()]))


def read_samples(tables: Iterable[Table], samples: list[str], label: str, settings: Settings) -> Grid:
    """One column for each file. Features are matched by id, and are missing where a file lacks them."""
    features, values = pd.DataFrame(), np.empty((0, 0), dtype=np.float32)
    last_ids, places, first = np.empty(0), np.empty(0, dtype=int), None
    for at, table in enumerate(tables):
        found = sample_format(table)
        ids, column = _columns(table, settings)
        if first is None:
            first = (table.label, found)
            log.info(f"{label}: {table.header[column]!r} is read from each of {len(samples):,} files.")
        elif found != first[1]:
            raise InputError(f"{label} holds files of different formats: {first[0]} and {table.label}.")
        names, numbers = _ids_and_values(table, ids, column)
        if not np.array_equal(names, last_ids):
            own = _annotated(table, ids)
            features = pd.concat([features, own[~own.index.isin(features.index)]]) if at else own
            last_ids, places = names, features.index.get_indexer(own.index)
        if len(features) > values.shape[1]:
            require_memory(4 * len(samples) * len(features), f"Reading {label}")
            grown = np.full((len(samples), len(features)), np.nan, dtype=np.float32)
            grown[: len(values), : values.shape[1]] = values
            values = grown
        values[at, places] = numbers
    rows = features.droplevel(1)
    is_data = np.array([NOT_A_ROW.fullmatch(name) is None for name in as_text(rows.index)], dtype=bool)
    kind = found.kind if found and settings.value_column is None else None
    columns = pd.DataFrame(index=pd.Index(samples, dtype=object))
    values = values if is_data.all() else values.compress(is_data, axis=1)
    return Grid(label, values.T, rows[is_data], columns, "gene", kind, True)


def read_alone(table: Table, settings: Settings) -> Grid:
    """A new patient may come by themselves, but one sample is no cohort."""
    found = sample_format(table)
    if settings.reference is None or not isinstance(table, FileTable):
        raise InputError(
            f"{table.label} is one sample's file ({found and found.name}); give the folder of all the "
            "samples' files, with its sample sheet if it is from the GDC, or a merged table."
        )
    return read_samples([table], sample_names([table.path.name]), table.label, settings)
