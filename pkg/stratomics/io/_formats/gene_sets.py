"""Gene sets: one to a row, one to a column, a row for each member, or a list saved by R."""

import re
from collections.abc import Iterable, Iterator
from itertools import dropwhile, zip_longest

import pandas as pd

from ..._base.errors import InputError
from ..._base.log import log
from ..._base.paths import FilePath, as_path
from ..._core.cells import squash
from .._parsing.files import open_file, reading, sort_of
from .._parsing.genome import SYMBOL_COLUMNS
from .._parsing.tables import FileTable, FrameTable, Table, as_text, open_table
from ..r_objects.importing import saved_object
from ..r_objects.node import VECTORS, Node
from ..r_objects.tables import column, is_table, table
from .gene_names import data_columns, refuse_measurements, share_known, share_like
from .opening import is_saved_by_r

Members = Iterable[tuple[str, str]]

_SET_COLUMNS = ("gsname", "geneset", "set", "setname", "pathway", "pathwayname", "term", "source", "name")
_MEMBER_COLUMNS = (*SYMBOL_COLUMNS, "genes", "genesymbols", "target", "member", "members", "entrezgene")
# Enrichr's libraries write "TP53,1.0".
_WEIGHT = re.compile(r",\d+\.\d+$")
_ROWS_TO_JUDGE = 50


def _tabbed_lines(path: FilePath) -> Iterator[list[str]]:
    with reading(path), open_file(as_path(path)) as content:
        for line in content:
            cells = [cell.strip().strip('"') for cell in line.split("\t")]
            if any(cells) and not line.startswith("#"):
                yield cells


def _is_gmt(path: FilePath | pd.DataFrame) -> bool:
    """Whether this is text with a set on each line or in each column, whose lines may differ in length."""
    if isinstance(path, pd.DataFrame) or sort_of(as_path(path), path) != "text":
        return False
    if not {".gmt", ".gmx"}.isdisjoint(suffix.casefold() for suffix in as_path(path).suffixes):
        return True
    first = next(_tabbed_lines(path), [])
    return len(first) > 2 and bool(first[0]) and {*map(squash, first)}.isdisjoint(_MEMBER_COLUMNS)


def _sets_are_columns(rows: list[list[str]]) -> bool:
    """Whether the first column holds genes below its name and description, and the first row does not."""
    top = rows[:_ROWS_TO_JUDGE]
    members = [cell for row in top[2:] or top[1:] for cell in (row[2:_ROWS_TO_JUDGE] or row[1:]) if cell]
    down = [row[0] for row in top[2:] or top[1:] if row[0]]
    across = top[0][2:] or top[0]
    return len(set(down)) == len(down) and share_like(down, members) > 0.5 > share_like(
        across, members + down
    )


def _has_descriptions(sets: list[list[str]]) -> bool:
    """GMT and GMX give a description after each name, but files written by hand go on with the first gene."""
    top = sets[:_ROWS_TO_JUDGE]
    members = [gene for cells in top for gene in cells[2:_ROWS_TO_JUDGE] if gene]
    seconds = [cells[1] for cells in top]
    are_labels = [
        not second or second in name or second == str(sum(map(bool, rest))) for name, second, *rest in top
    ]
    is_constant = len(top) > 2 and len(set(seconds)) == 1
    are_unlike_genes = share_like(seconds, members) <= 0.5 or share_known(seconds) < share_known(members) / 2
    return is_constant or 2 * sum(are_labels) > len(top) or are_unlike_genes


def _gmt_members(rows: list[list[str]], label: str) -> Members:
    # A spreadsheet pads a title with empty cells.
    rows = list(dropwhile(lambda row: len(row) > 1 and not any(row[1:]), rows))
    if rows and _sets_are_columns(rows):
        log.info(f"{label}: each column is a gene set.")
        rows = [list(cells) for cells in zip_longest(*rows, fillvalue="")]
    if lone := next((name for name, *rest in rows if not rest), None):
        raise InputError(f"{label} is not a GMT file: no tab follows {lone[:40]!r}.")
    start = 2 if _has_descriptions(rows) else 1
    if start == 1:
        log.info(f"{label}: the sets have no descriptions; each name is followed by its genes.")
    return (
        (cells[0], _WEIGHT.sub("", gene) if "," in gene else gene) for cells in rows for gene in cells[start:]
    )


def _table_members(listed: Table) -> Members:
    columns = data_columns(listed)
    name, gene = listed.find(*_SET_COLUMNS), listed.find(*_MEMBER_COLUMNS)
    if name is None and gene is None:
        cells = listed.read({str(at): at for at in columns}).to_numpy().tolist() if listed.rows else []
        rows = [[listed.header[at] for at in columns], *cells]
        if _sets_are_columns(rows) or (len(columns) > 2 and isinstance(listed, FileTable)):
            return _gmt_members(rows, listed.label)
        if isinstance(listed, FileTable) and listed.header[0]:
            listed.header_is_data()
    if name is None or gene is None:
        if len(columns) != 2:
            raise InputError(
                f"{listed.label} is neither a GMT file nor a table with columns 'set' and 'gene'."
            )
        first, second = (share_known([row[at] for row in listed.rows]) for at in columns)
        has_genes_first = (
            gene == columns[0] or name == columns[1] or (name is gene is None and first > 0.5 > second)
        )
        name, gene = columns[::-1] if has_genes_first else columns
    pairs = listed.read({"set": name, "gene": gene}).itertuples(index=False)
    return ((name, gene.strip()) for name, cell in pairs for gene in re.split("[,;/]", cell))


def _holds_sets(node: Node) -> bool:
    is_list = node.type == "list" and bool(node.text("names"))
    return is_table(node) or (is_list and all(member.type in VECTORS for member in node.members().values()))


def _saved_members(path: FilePath) -> Members:
    node = saved_object(path, None, _holds_sets, "a named list of genes or a data frame")
    if is_table(node):
        return _table_members(FrameTable(table(node), str(path)))
    return (
        (name, gene) for name, genes in node.members().items() for gene in as_text(pd.Series(column(genes)))
    )


def read_gene_sets(path: FilePath | pd.DataFrame) -> dict[str, list[str]]:
    """Read gene sets, such as those of MSigDB, Reactome or KEGG.

    Parameters
    ----------
    path
        A GMT file, with or without descriptions; a GMX file or another table with a set in each column; a
        table with a row for each set and gene; or a named list or data frame in an .rds or .RData file.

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
    if is_saved_by_r(path):
        members = _saved_members(path)
    elif _is_gmt(path):
        members = _gmt_members(list(_tabbed_lines(path)), label)
    else:
        members = _table_members(open_table(path, label))
    sets: dict[str, dict[str, None]] = {}
    for name, gene in members:
        if name and gene:
            sets.setdefault(name, {})[gene] = None
    if not sets:
        raise InputError(f"{label} is empty, or holds no gene sets.")
    refuse_measurements([gene for genes in list(sets.values())[:5] for gene in genes], label, "gene sets")
    return {name: list(genes) for name, genes in sets.items()}
