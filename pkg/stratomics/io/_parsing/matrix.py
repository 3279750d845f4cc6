"""A table of numbers or calls, before it is known which way round it lies."""

import re
from dataclasses import dataclass

import numpy as np
import pandas as pd

from ..._base.errors import InputError
from ..._base.log import examples, log
from ..._core.cells import MISSING, TOTAL_ROW, fold, is_number_like, squash
from .._patients.ids import from_barcode
from .genome import CHROMOSOME_COLUMNS, END_COLUMNS, START_COLUMNS, SYMBOL_COLUMNS
from .tables import FileTable, Table, as_text

POSITION_COLUMNS = {*CHROMOSOME_COLUMNS, *START_COLUMNS, *END_COLUMNS, "position", "pos", "strand"}
ENTREZ_COLUMNS = ("entrezgeneid", "entrezid", "entrez", "locusid", "geneid")
REMARK_COLUMNS = {"name", "description", "note", "notes", "comment", "comments", "remark", "remarks"}
ANNOTATION_COLUMNS = {
    *POSITION_COLUMNS,
    *SYMBOL_COLUMNS,
    *ENTREZ_COLUMNS,
    *REMARK_COLUMNS,
    *("cytoband", "band", "arm", "length", "genelength", "width", "biotype", "genetype"),
    *("ensemblid", "ensemblgeneid", "probe", "probeid"),
}
_CALL_WORDS = {
    **dict.fromkeys(["deepdeletion", "homozygousdeletion", "homdel", "doubleloss"], -2.0),
    **dict.fromkeys(["loss", "del", "deletion", "shallowdeletion", "hemizygousdeletion", "hetloss"], -1.0),
    **dict.fromkeys(["diploid", "neutral", "neut", "normal", "nochange"], 0.0),
    **dict.fromkeys(["gain"], 1.0),
    **dict.fromkeys(["amp", "amplification", "amplified"], 2.0),
}
_BINARY_WORDS = {
    **dict.fromkeys(["false", "no", "wt", "wildtype"], 0.0),
    **dict.fromkeys(["true", "yes", "mut", "mutant", "mutated"], 1.0),
}
_WORDS = _CALL_WORDS | _BINARY_WORDS | {"notcalled": np.nan}
_COLUMNS_FOR_STYLE = 50
# Firehose's second header row, and the totals that HTSeq, STAR and spreadsheets put among the genes.
_NOT_DATA = re.compile(
    r"gene_id|Composite Element REF|__[a-z_A-Z]+|N_(unmapped|multimapping|noFeature|ambiguous)|" + TOTAL_ROW
)


@dataclass
class Grid:
    """The values of a table as it is written, with the names of its rows and columns."""

    label: str
    values: np.ndarray
    rows: pd.DataFrame
    """Indexed by the rows' names, with the table's annotation columns."""
    columns: pd.Index
    corner: str = ""
    kind: str | None = None


def _is_text(table: Table, at: int) -> bool:
    cells = [row[at] for row in table.rows if not _NOT_DATA.fullmatch(row[0])]
    if not table.header[at] and not any(cells):
        return True
    present = [cell for cell in cells if fold(cell) not in MISSING]
    n_words = sum(
        table.style.parse(cell) is None and not is_number_like(cell) and squash(cell) not in _WORDS
        for cell in present
    )
    return 2 * n_words > len(present)


def _starts_with_values(table: Table) -> bool:
    """Whether the first column is a sample's. Ids may be numbers too, as Entrez's are, but never negative."""
    cells = [row[0] for row in table.rows if fold(row[0]) not in MISSING]
    if len(table.header) < 2 or not (table.header[0] and cells and all(map(is_number_like, cells))):
        return False
    first, second = (re.sub(r"\d+", "0", name) for name in table.header[:2])
    is_named_alike = first == second or all(map(from_barcode, table.header[:2]))
    return is_named_alike or any(cell.startswith("-") for cell in cells)


def _annotation_columns(table: Table) -> list[int]:
    """The first column, the columns of text that follow it, and those named as annotations are."""
    named = {at for at, name in enumerate(table.header) if squash(name) in ANNOTATION_COLUMNS}
    if 0 not in named and _starts_with_values(table):
        if not named:
            raise InputError(
                f"{table.label} has no names for its rows: the first column, {table.header[0]!r}, "
                f"holds values ({examples(row[0] for row in table.rows)})."
            )
        return sorted(named)
    n_leading = 1
    while n_leading < len(table.header) and (n_leading in named or _is_text(table, n_leading)):
        n_leading += 1
    return sorted(named | set(range(n_leading)))


def _name_column(table: Table, annotations: list[int]) -> int | None:
    """The column that names the rows: not a row number and not a position."""
    candidates = [at for at in annotations if squash(table.header[at]) not in POSITION_COLUMNS]
    candidates = [at for at in candidates if table.header[at] or any(row[at] for row in table.rows)]
    numbers = [row[0] for row in table.rows]
    is_counter = any(numbers == [str(at + first) for at in range(len(numbers))] for first in (0, 1))
    if is_counter and not table.header[0] and len(candidates) > 1:
        return candidates[1]
    return candidates[0] if candidates else None


def _numbers(table: Table, block: pd.DataFrame, names: np.ndarray, words: set[str]) -> np.ndarray:
    """A block's values. The words that stand for values are added to `words`."""
    is_text = np.array([dtype.kind not in "fiub" for dtype in block.dtypes])
    with np.errstate(over="ignore"):
        if not is_text.any():
            return block.to_numpy(dtype=np.float32)
        values = np.empty(block.shape, dtype=np.float32)
        values[:, ~is_text] = block.loc[:, ~is_text].to_numpy(dtype=np.float32)
        codes, cells = pd.factorize(block.loc[:, is_text].to_numpy(dtype=object).ravel())
        numbers, unread = table.style.numbers(pd.Series(cells, dtype=object))
        words.update(squash(cell) for cell in cells[np.isnan(numbers)])
        for at in np.flatnonzero(unread):
            if squash(cells[at]) not in _WORDS:
                row, column = divmod(int((codes == at).argmax()), int(is_text.sum()))
                place = f"row {names[row]!r}, column {table.header[block.columns[is_text][column]]!r}"
                raise table.not_a_number(cells[at], place)
            numbers[at] = _WORDS[squash(cells[at])]
        values[:, is_text] = np.append(numbers, np.nan)[codes].reshape(len(block), -1)
    return values


def _kind_of_words(words: set[str], values: np.ndarray, label: str) -> str | None:
    if words.isdisjoint(_CALL_WORDS):
        return None
    if "none" in words and not (values == 0).any():
        raise InputError(f"{label}: 'none' may mean no change or not called; write 'Diploid' or 'NA'.")
    return "calls"


def _check_header(table: Table, columns: list[int]) -> None:
    names = [table.header[at] for at in columns]
    if not names:
        found = f"its columns are {examples(table.header, 5)}"
        raise InputError(f"{table.label} is not a matrix: it has no column of numbers or calls; {found}.")
    is_data = all(is_number_like(name) or fold(name) in MISSING for name in names) and (
        len(set(names)) < len(names) or any(re.match(r"-|0$|\d*[.,]\d{2}", name) for name in names)
    )
    if is_data and isinstance(table, FileTable):
        raise InputError(f"{table.label} has no header: its first row holds values ({examples(names)}).")


def _refuse_grouped_counts(table: Table, columns: list[int]) -> None:
    """In much of Europe a count of 5142 is written 5.142, and smaller counts stay whole."""
    if table.style.is_certain or not isinstance(table, FileTable):
        return
    cells = [row[at] for row in table.rows for at in columns[:_COLUMNS_FOR_STYLE]]
    pointed = [cell for cell in cells if "." in cell]
    is_grouped = len(pointed) >= 10 and all(re.fullmatch(r"[1-9]\d{0,2}\.\d{3}", cell) for cell in pointed)
    if is_grouped and any(re.fullmatch(r"[1-9]\d\d?", cell) for cell in cells):
        raise InputError(
            f"{table.label}: {pointed[0]!r} may be in the thousands; write them without a point."
        )


def read_grid(table: Table) -> Grid:
    """Read a table's values as float32, block by block, so that it is never held as text or as float64."""
    annotations = _annotation_columns(table)
    columns = sorted(set(range(len(table.header))) - set(annotations))
    _check_header(table, columns)
    _refuse_grouped_counts(table, columns)
    name_column = _name_column(table, annotations)

    parts, texts, words = [], [], set[str]()
    for block in table.blocks(annotations):
        text = {at: as_text(block.pop(at)) for at in annotations}
        is_data = np.array([_NOT_DATA.fullmatch(name) is None for name in text[name_column or 0]], dtype=bool)
        names = text[name_column or 0][is_data]
        # pandas holds a block column by column, and so does the result: nothing is turned.
        parts.append(_numbers(table, block if is_data.all() else block[is_data], names, words).T)
        texts.append(pd.DataFrame(text, dtype=object)[is_data])
    values = np.concatenate(parts, axis=1).T

    rows = pd.concat(texts)
    names = np.full(len(rows), "", dtype=object) if name_column is None else rows.pop(name_column).to_numpy()
    rows = rows[[at for at in rows if table.header[at]]].rename(columns=table.header.__getitem__)
    rows = rows.loc[:, ~rows.columns.duplicated()].set_axis(pd.Index(names, dtype=object))
    unexpected = [name for name in rows if squash(name) not in ANNOTATION_COLUMNS]
    if unexpected:
        log.info(f"{table.label}: columns of text are kept as annotations: {examples(unexpected, 6)}.")

    header = pd.Index([table.header[at] for at in columns], dtype=object)
    unnamed = header == ""
    if unnamed.any():
        filled = np.flatnonzero(unnamed)[~np.isnan(values[:, unnamed]).all(axis=0)]
        if len(filled):
            raise InputError(f"{table.label}: column {columns[filled[0]] + 1} has values but no name.")
        values, header = values[:, ~unnamed], header[~unnamed]
    corner = table.header[name_column or 0]
    return Grid(table.label, values, rows, header, corner, _kind_of_words(words, values, table.label))


def read_long(table: Table) -> Grid | None:
    """A table with a row for each feature and sample, as in cBioPortal's DISCRETE_LONG; None if it is not."""
    feature = table.find(*SYMBOL_COLUMNS, "feature")
    sample = table.find("sampleid", "sample", "patientid", "patient")
    value = table.find("value")
    if feature is None or sample is None or value is None:
        return None
    entrez = table.find(*ENTREZ_COLUMNS)
    text = {"feature": feature, "sample": sample, "entrez": feature if entrez is None else entrez}
    cells = table.read(text, {"value": value})
    cells["feature"] = cells["feature"].where(cells["feature"] != "", cells.pop("entrez"))
    cells = cells.drop_duplicates()
    twice = cells[cells.duplicated(["feature", "sample"])]
    if len(twice):
        first = twice.iloc[0]
        raise InputError(f"{table.label} gives {first['feature']!r} two values in {first['sample']!r}.")
    (rows, features), (columns, samples) = (pd.factorize(cells[name]) for name in ("feature", "sample"))
    values = np.full((len(features), len(samples)), np.nan, dtype=np.float32)
    values[rows, columns] = cells["value"]
    return Grid(table.label, values, pd.DataFrame(index=features), samples, "gene")
