"""Interaction networks, as lists of edges."""

import re
from collections.abc import Sequence

import numpy as np
import pandas as pd

from ..._base import checks
from ..._base.errors import InputError
from ..._base.log import log
from ..._base.paths import FilePath
from ..._core.cells import is_number_like
from .._parsing.tables import FileTable, Table
from .gene_names import data_columns, refuse_measurements, share_known, share_like
from .opening import open_any_table

_EDGE_COLUMNS = (
    ("officialsymbolinteractora", "officialsymbolinteractorb"),
    ("sourcegenesymbol", "targetgenesymbol"),
    ("preferrednamea", "preferrednameb"),
    ("interactor1genesymbol", "interactor2genesymbol"),
    ("source", "target"),
    ("from", "to"),
    ("src", "dst"),
    *(
        (stem + first, stem + second)
        for stem in ("gene", "symbol", "genesymbol", "protein", "node", "interactor", "participant")
        for first, second in ("ab", "12")
    ),
)
_NO_GENE = ["", "-"]
_RELATION = re.compile(r"p[pdrm]|g[il]|[a-z]+([-_][a-z]+)+|interacts|binds|activates|inhibits")


def _unnamed_columns(table: Table) -> tuple[int, int]:
    """The two columns of genes, by their values."""
    columns = {at: [row[at] for row in table.rows] or [table.header[at]] for at in data_columns(table)}
    if len(columns) < 2:
        raise InputError(f"{table.label} is not a network: it needs two columns of genes.")
    text = [at for at, cells in columns.items() if not all(map(is_number_like, filter(None, cells)))]
    first, second, *rest = columns
    if rest and len(of_genes := [at for at in text if share_known(columns[at]) > 0.5]) == 2:
        return of_genes[0], of_genes[1]
    # HPRD: a symbol, an HPRD id and a RefSeq id for each of the two proteins, then the evidence.
    if len(rest) >= 4 and second not in text and rest[2] not in text and rest[1] in text:
        return first, rest[1]
    if len(rest) == 1 and all(map(_RELATION.fullmatch, columns[second])):
        return first, rest[0]
    if len(rest) > 1 and isinstance(table, FileTable) and not set(text).isdisjoint(rest):
        raise InputError(
            f"Cannot tell which columns of {table.label} hold the genes; name them with columns=."
        )
    return first, second


def _first_row_is_header(table: Table, ends: tuple[int, int]) -> bool:
    """A header's names are unlike the genes below them. Unknown genes call for another sign."""
    names, below = [table.header[at] for at in ends], [row[at] for row in table.rows for at in ends]
    if not below or share_like(names, below) > 0:
        return False
    has_word_above_numbers = any(
        not is_number_like(name) and all(is_number_like(row[at]) for row in table.rows)
        for at, name in enumerate(table.header)
    )
    return has_word_above_numbers or share_known(below) > 0.5 or share_like(below, below[:1]) == 1


def _edge_columns(table: Table) -> tuple[int, int]:
    for names in _EDGE_COLUMNS:
        first, second = (table.find(name) for name in names)
        if first is not None and second is not None:
            return first, second
    ends = _unnamed_columns(table)
    if isinstance(table, FileTable) and not _first_row_is_header(table, ends):
        table.header_is_data()
    log.info(
        f"{table.label}: the genes are in columns {table.header[ends[0]]!r} and {table.header[ends[1]]!r}."
    )
    return ends


def read_network(path: FilePath | pd.DataFrame, *, columns: Sequence[str] | None = None) -> pd.DataFrame:
    """Read an interaction network from a list of edges.

    Parameters
    ----------
    path
        A table with an edge on each row, with or without a header: HPRD's binary interactions, BioGRID's
        tab format, STRING's links, SIF with one target a row, or two columns of your own. It may be a
        data frame in an .rds or .RData file.
    columns
        The names of the two columns of genes, if they are not found.

    Returns
    -------
    DataFrame
        ``gene_a`` and ``gene_b``, the lesser first: each undirected edge once, and no loops.

    Raises
    ------
    InputError
        If the file has no two columns of genes.
    """
    table = open_any_table(path, "The table of edges")
    if columns is None:
        first, second = _edge_columns(table)
    else:
        named = checks.choices("columns", columns, table.header)
        if len(named) != 2:
            raise InputError(f"columns must name two columns, not {named!r}.")
        first, second = map(table.header.index, named)
    refuse_measurements([row[at] for row in table.rows for at in (first, second)], table.label, "a network")
    listed = table.read({"gene_a": first, "gene_b": second})
    pairs = listed[~listed.isin(_NO_GENE).any(axis=1) & (listed["gene_a"] != listed["gene_b"])]
    edges = pd.DataFrame(np.sort(pairs.to_numpy(), axis=1), columns=listed.columns, dtype=object)
    edges = edges.drop_duplicates(ignore_index=True)
    if edges.empty:
        raise InputError(f"{table.label} has no edge between two genes.")
    log.info(f"{table.label}: {len(edges):,} distinct edges in {len(listed):,} rows.")
    return edges
