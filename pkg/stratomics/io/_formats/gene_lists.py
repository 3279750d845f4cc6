"""Gene sets and interaction networks."""

import re
from collections.abc import Iterator, Sequence

import numpy as np
import pandas as pd

from ..._base import checks
from ..._base.errors import InputError
from ..._base.log import examples, log
from ..._base.paths import FilePath, as_path
from ..._core.cells import is_number_like, squash
from .._parsing.files import open_file, reading, sort_of
from .._parsing.genome import SYMBOL_COLUMNS
from .._parsing.tables import FileTable, Table, open_table

_SET_COLUMNS = ("gsname", "geneset", "set", "setname", "pathway", "pathwayname", "term", "source", "name")
_MEMBER_COLUMNS = (*SYMBOL_COLUMNS, "target", "member")
_EDGE_COLUMNS = (
    ("officialsymbolinteractora", "officialsymbolinteractorb"),
    ("sourcegenesymbol", "targetgenesymbol"),
    ("preferrednamea", "preferrednameb"),
    ("interactor1genesymbol", "interactor2genesymbol"),
    ("source", "target"),
    ("from", "to"),
    *(
        (stem + first, stem + second)
        for stem in ("gene", "symbol", "genesymbol", "protein", "node", "interactor", "participant")
        for first, second in ("ab", "12")
    ),
)
_NO_GENE = ["", "-"]
_RELATION = re.compile(r"p[pdrm]|g[il]|[a-z]+([-_][a-z]+)+|interacts|binds|activates|inhibits")


def _tabbed_lines(path: FilePath) -> Iterator[list[str]]:
    with reading(path), open_file(as_path(path)) as content:
        for line in content:
            cells = [cell.strip().strip('"') for cell in line.split("\t")]
            if any(cells) and not line.startswith("#"):
                yield cells


def _is_gmt(path: FilePath | pd.DataFrame) -> bool:
    if isinstance(path, pd.DataFrame) or sort_of(as_path(path), path) != "text":
        return False
    return ".gmt" in [suffix.casefold() for suffix in as_path(path).suffixes] or (
        len(first := next(_tabbed_lines(path), [])) > 2 and {*map(squash, first)}.isdisjoint(_MEMBER_COLUMNS)
    )


def _gmt_members(path: FilePath) -> Iterator[tuple[str, str]]:
    for name, *rest in _tabbed_lines(path):
        if not rest:
            raise InputError(f"{path} is not a GMT file: no tab follows {name[:40]!r}.")
        yield from ((name, gene) for gene in rest[1:])


def _listed_members(table: Table) -> Iterator[tuple[str, str]]:
    name, gene = table.find(*_SET_COLUMNS), table.find(*_MEMBER_COLUMNS)
    if name is None or gene is None:
        if len(table.header) != 2:
            raise InputError(
                f"{table.label} is neither a GMT file nor a table with columns 'set' and 'gene'."
            )
        if gene is None and name is None and isinstance(table, FileTable):
            table.header_is_data()
        name, gene = (1, 0) if gene == 0 or name == 1 else (0, 1)
    return table.read({"set": name, "gene": gene}).itertuples(index=False)


def read_gene_sets(path: FilePath | pd.DataFrame) -> dict[str, list[str]]:
    """Read gene sets, such as those of MSigDB, Reactome or KEGG.

    Parameters
    ----------
    path
        A GMT file, or a table with a row for each set and gene.

    Returns
    -------
    dict
        The genes of each set, in the file's order and none twice. Sets of one name are joined.

    Raises
    ------
    InputError
        If the file holds no gene sets.
    """
    label = "The table of gene sets" if isinstance(path, pd.DataFrame) else str(path)
    members = _gmt_members(path) if _is_gmt(path) else _listed_members(open_table(path, label))
    sets: dict[str, dict[str, None]] = {}
    for name, gene in members:
        if name and gene:
            sets.setdefault(name, {})[gene] = None
    if not sets:
        raise InputError(f"{label} is empty, or holds no gene sets.")
    _refuse_measurements([gene for genes in list(sets.values())[:5] for gene in genes], label, "gene sets")
    return {name: list(genes) for name, genes in sets.items()}


def _refuse_measurements(genes: Sequence[str], label: str, wanted: str) -> None:
    """Whole numbers above 0 may be Entrez ids; other numbers mean that this is a table of data."""
    numbers = [gene for gene in genes if is_number_like(gene) and not re.fullmatch(r"[1-9]\d*", gene)]
    if len(numbers) > len(genes) / 10:
        raise InputError(f"{label} does not hold {wanted}: it has {examples(numbers)} where genes should be.")


def _edge_columns(table: Table) -> tuple[int, int]:
    for names in _EDGE_COLUMNS:
        first, second = (table.find(name) for name in names)
        if first is not None and second is not None:
            return first, second
    if len(table.header) < 2:
        raise InputError(f"{table.label} is not a network: it needs two columns of genes.")
    if not isinstance(table, FileTable):
        return 0, 1
    table.header_is_data()
    # HPRD: a symbol, an HPRD id and a RefSeq id for each of the two proteins, then the evidence.
    if len(table.header) >= 6 and all(row[1].isdigit() and row[4].isdigit() for row in table.rows):
        return 0, 3
    is_sif = len(table.header) == 3 and all(_RELATION.fullmatch(row[1]) for row in table.rows)
    if len(table.header) > 3 and not all(map(is_number_like, table.rows[-1][2:])):
        raise InputError(
            f"Cannot tell which columns of {table.label} hold the genes; name them with columns=."
        )
    return (0, 2) if is_sif else (0, 1)


def read_network(path: FilePath | pd.DataFrame, *, columns: Sequence[str] | None = None) -> pd.DataFrame:
    """Read an interaction network from a list of edges.

    Parameters
    ----------
    path
        A table with an edge on each row, with or without a header: HPRD's binary interactions, BioGRID's
        tab format, STRING's links, SIF with one target a row, or two columns of your own.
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
    table = open_table(path, "The table of edges")
    if columns is None:
        first, second = _edge_columns(table)
    else:
        named = checks.choices("columns", columns, table.header)
        if len(named) != 2:
            raise InputError(f"columns must name two columns, not {named!r}.")
        first, second = map(table.header.index, named)
    _refuse_measurements([row[at] for row in table.rows for at in (first, second)], table.label, "a network")
    listed = table.read({"gene_a": first, "gene_b": second})
    pairs = listed[~listed.isin(_NO_GENE).any(axis=1) & (listed["gene_a"] != listed["gene_b"])]
    edges = pd.DataFrame(np.sort(pairs.to_numpy(), axis=1), columns=listed.columns, dtype=object)
    edges = edges.drop_duplicates(ignore_index=True)
    if edges.empty:
        raise InputError(f"{table.label} has no edge between two genes.")
    log.info(f"{table.label}: {len(edges):,} distinct edges in {len(listed):,} rows.")
    return edges
