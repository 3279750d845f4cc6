"""The numbers or calls of a table whose columns are known."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
import pandas as pd

from ..._base.errors import InputError
from ..._base.log import examples, log
from ..._base.memory import require_memory
from ..._core.cells import CALL_WORDS, VALUE_WORDS, squash
from .limits import MARGIN, MAX_MATRIX_ROWS, check_limit
from .names import NOT_A_ROW
from .tables import Table, as_text


@dataclass
class Grid:
    """The values of a table as it is written, with the names and annotations of its rows and columns."""

    label: str
    values: np.ndarray
    rows: pd.DataFrame
    columns: pd.DataFrame
    corner: str = ""
    kind: str | None = None
    has_samples_in_columns: bool = False
    """True where the format says so; otherwise the way round is yet to be found."""

    def level_shares(self) -> tuple[float, float]:
        """How much of the variance of the ranks lies between rows, and between columns; 0 in a tiny table.

        Features differ in their levels far more than patients do.
        """
        some = pd.DataFrame(self.values[:: 1 + len(self.values) // 200, :: 1 + self.values.shape[1] // 200])
        ranks = some.stack().rank()
        if len(some) < 10 or not ranks.var() > 0:
            return 0.0, 0.0
        by_row, by_column = (ranks.groupby(level=axis).mean().var() / ranks.var() for axis in (0, 1))
        return by_row, by_column


def numbers_in(table: Table, block: pd.DataFrame, names: np.ndarray, words: set[str]) -> np.ndarray:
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
            if squash(cells[at]) not in VALUE_WORDS:
                row, column = divmod(int((codes == at).argmax()), int(is_text.sum()))
                place = f"row {names[row].strip()!r}, column {table.header[block.columns[is_text][column]]!r}"
                raise table.not_a_number(cells[at], place)
            numbers[at] = VALUE_WORDS[squash(cells[at])]
        values[:, is_text] = np.append(numbers, np.nan)[codes].reshape(len(block), is_text.sum())
    return values


def kind_of_words(words: set[str], values: np.ndarray, label: str) -> str | None:
    if words.isdisjoint(CALL_WORDS):
        return None
    if "none" in words and not (values == 0).any():
        raise InputError(f"{label}: 'none' may mean no change or not called; write 'Diploid' or 'NA'.")
    return "calls"


def read_grid(
    table: Table,
    ids: int | None,
    annotations: Mapping[int, str],
    values: Mapping[int, str],
    *,
    keep_totals: bool = False,
) -> Grid:
    """Read values as float32, block by block, so that the table is never held as text or as float64.

    `ids` is the position of the rows' names. The others give the columns' names by their positions.
    """
    check_limit(table.label, table.n_rows / MARGIN, MAX_MATRIX_ROWS, "rows in a matrix")
    require_memory(4 * table.n_rows * len(values), f"Reading {table.label}")
    text_columns = sorted(annotations if ids is None else {*annotations, ids})
    values = {at: name for at, name in values.items() if at != ids}
    wanted = sorted([*text_columns, *values])
    parts, texts, words, n_rows = [], [], set[str](), 0
    totals: list[str] = []
    for block in table.blocks(text_columns, None if len(wanted) == len(table.header) else wanted):
        check_limit(table.label, n_rows := n_rows + len(block), MAX_MATRIX_ROWS, "rows in a matrix")
        text = {at: as_text(block.pop(at)) for at in text_columns}
        names = text[text_columns[0] if ids is None else ids]
        is_data = np.array([keep_totals or NOT_A_ROW.fullmatch(name) is None for name in names], dtype=bool)
        totals += list(names[~is_data])
        # pandas holds a block column by column, and so does the result: nothing is turned.
        parts.append(numbers_in(table, block if is_data.all() else block[is_data], names[is_data], words).T)
        texts.append(pd.DataFrame(text, dtype=object)[is_data])
    numbers = np.concatenate(parts, axis=1).T
    if totals:
        log.info(f"{table.label}: rows of totals and the like are left out ({examples(totals)}).")

    rows = pd.concat(texts)
    names = np.full(len(rows), "", dtype=object) if ids is None else rows.pop(ids).to_numpy()
    if len(names) >= 10 and len(set(names)) < 3 and any(names) and rows.shape[1] and len(values) > 2:
        raise InputError(
            f"{table.label}: the column {table.header[ids or 0]!r} does not name the rows, since it holds "
            f"only {examples(dict.fromkeys(names))}; name the one that does with id_column=."
        )
    rows = rows[[at for at in rows if annotations[at]]].rename(columns=annotations)
    rows = rows.loc[:, ~rows.columns.duplicated()].set_axis(pd.Index(names, dtype=object))
    header = pd.Index([values[at] for at in sorted(values)], dtype=object)
    if (unnamed := header == "").any():
        filled = np.flatnonzero(unnamed)[~np.isnan(numbers[:, unnamed]).all(axis=0)]
        if len(filled):
            raise InputError(f"{table.label}: column {sorted(values)[filled[0]] + 1} has values but no name.")
        numbers, header = numbers[:, ~unnamed], header[~unnamed]
    kind = kind_of_words(words, numbers, table.label)
    return Grid(table.label, numbers, rows, pd.DataFrame(index=header), table.header[ids or 0], kind)


def with_traits(grid: Grid, traits: list[list[str]], ids: int, values: Mapping[int, str]) -> Grid:
    """Annotate the columns with rows that describe them, such as each sample's batch."""
    named = [at for at in sorted(values) if values[at]]
    for number, row in enumerate(traits, 1):
        grid.columns[row[ids] or f"row {number}"] = np.array([row[at] for at in named], dtype=object)
    return grid
