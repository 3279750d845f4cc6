"""The bundled table of human genes, and the gene that a name stands for."""

import re
from collections.abc import Iterable
from functools import cache, lru_cache
from pathlib import Path

import numpy as np
import pandas as pd

_TABLE = Path(__file__).with_name("human_genes") / "genes.tsv.gz"
_ENSEMBL = re.compile(r"ENSG\d{11}")
_TWO_NAMES = re.compile(r"([^|()\s]+) ?[|(]([^|()]*)\)?")
_DATE = re.compile(r"(\d{1,2})-(MAR|SEP)(?:-\d+)?|(MAR|SEP)-(\d{1,2})|\d{4}-(03|09)-(\d\d)(?: 00:00:00)?")
# 1-Mar and 2-Mar are left out: each was both a MARC and a MARCH gene.
_DATED_GENES = {
    **{("MAR", day): f"MARCHF{day}" for day in range(3, 12)},
    **{("SEP", day): f"SEPTIN{day}" for day in (*range(1, 13), 14)},
    ("SEP", 15): "SELENOF",
}


@cache
def table() -> pd.DataFrame:
    """The genes in genome order: symbol, entrez, ensembl, chromosome, band ("p13.1") and aliases.

    All are text, and "" where unknown; spaces part several ids or aliases. Shared: do not change it.
    """
    return pd.read_csv(_TABLE, sep="\t", dtype=object, na_filter=False)


@cache
def _rows_by(column: str) -> dict[str, int]:
    cells = table()[column].tolist()
    if column in ("symbol", "entrez"):
        return dict(zip(cells, range(len(cells)), strict=True))
    return {name: row for row, cell in enumerate(cells) if cell for name in cell.split()}


@cache
def _rows_by_loose_name() -> dict[str, int]:
    capitals = {symbol.upper(): row for symbol, row in _rows_by("symbol").items() if not symbol.isupper()}
    return _rows_by("aliases") | capitals


def rows_of(names: Iterable[object], *, aliases: bool = True) -> np.ndarray:
    """Each name's row in `table()`, or -1.

    A name may be a symbol, an Entrez id, an Ensembl id with or without its version, or two of these as in
    "TP53 (7157)" and "TP53|7157". With `aliases`, it may also be in another case, an alias of one gene only,
    or the date that a spreadsheet made of a symbol. Numbers that merely count the rows are no Entrez ids.
    """
    return _rows_of(tuple(map(str, names.tolist() if isinstance(names, pd.Index) else names)), aliases).copy()


@lru_cache(maxsize=16)  # An analysis looks up the names of the same few views again and again.
def _rows_of(names: tuple[str, ...], aliases: bool) -> np.ndarray:
    texts = [name.strip() for name in names]
    symbols = _rows_by("symbol")
    rows = np.array(
        [symbols[text] if text in symbols else _row_of(text, aliases) for text in texts], dtype=np.intp
    )
    numbered = np.flatnonzero([text.isdecimal() and len(text) < 10 for text in texts])
    if len(numbered):
        crowded = max(int(texts[place]) for place in numbered) <= 10 * len(numbered)
        if crowded and (rows[numbered] >= 0).mean() < 0.95:
            rows[numbered] = -1
    return rows


def _row_of(text: str, aliases: bool) -> int:
    if (row := _rows_by("symbol").get(text, -1)) >= 0:
        return row
    if (number := text.removesuffix(".0")).isdecimal():
        return _rows_by("entrez").get(number, -1)
    if (found := _ENSEMBL.search(text)) and (row := _rows_by("ensembl").get(found[0], -1)) >= 0:
        return row
    if pair := _TWO_NAMES.fullmatch(text):
        # An id outlives a symbol, so it is asked first.
        first, second = pair.groups()
        by_id = second.isdecimal() or _ENSEMBL.match(first)
        return row if by_id and (row := _row_of(second, aliases)) >= 0 else _row_of(first, aliases)
    if not aliases:
        return -1
    text = text.upper()
    if date := _DATE.fullmatch(text):
        month = date[2] or date[3] or {"03": "MAR", "09": "SEP"}[date[5]]
        text = _DATED_GENES.get((month, int(date[1] or date[4] or date[6])), "")
    return _rows_by("symbol").get(text, _rows_by_loose_name().get(text, -1))


def symbols_at(rows: np.ndarray, names: Iterable[object]) -> pd.Index:
    """The symbols in those rows of the table. At -1 the name stays, less an Ensembl id's version."""
    known = table()["symbol"].to_numpy()[rows]
    own = np.array([*names, None], dtype=object)[:-1]
    for place in np.flatnonzero(rows < 0):
        name = own[place]
        known[place] = name[:15] if isinstance(name, str) and _ENSEMBL.match(name) else name
    return pd.Index(known, dtype=object)


def canonical(names: Iterable[object]) -> pd.Index:
    """Each name's current symbol; a name that the table lacks stays. For matching, not for showing."""
    names = list(names)
    return symbols_at(rows_of(names), names)


def match(wanted: Iterable[object], offered: Iterable[object]) -> np.ndarray:
    """For each wanted name, its position among those offered, or -1.

    The same name wins. Otherwise another name of the same gene counts, if only one on each side is left.
    A name that is offered twice matches nothing.
    """
    ours, theirs = (pd.Index(list(names), dtype=object) for names in (wanted, offered))
    found = _sole_positions(ours, theirs)
    lacking, spare = np.flatnonzero(~ours.isin(theirs)), np.flatnonzero(~theirs.isin(ours))
    if len(lacking) and len(spare):
        genes = canonical(ours)[lacking]
        by_gene = np.append(spare, -1)[_sole_positions(genes, canonical(theirs)[spare])]
        found[lacking] = np.where(genes.duplicated(keep=False), -1, by_gene)
    return found


def _sole_positions(wanted: pd.Index, offered: pd.Index) -> np.ndarray:
    sole = np.flatnonzero(~offered.duplicated(keep=False) & offered.notna())
    return np.append(sole, -1)[offered[sole].get_indexer(wanted)]
