"""Check by their values the columns that are taken for samples, but are named with words and no number."""

import re
from collections.abc import Collection
from dataclasses import replace

import numpy as np
import pandas as pd

from ..._base.errors import InputError
from ..._base.log import examples, log
from .._patients.ids import loose
from .grid import Grid

_WORDS = re.compile(r"\D{3,}")
_ROWS_TO_JUDGE = 200
_LEAST_SAMPLES, _MOST_MEASURES = 5, 30
_SUMMARIES = ("mean", "sum", "median", "max", "min", "std")


def _is_no_sample(column: pd.Series, samples: pd.DataFrame, others: pd.DataFrame) -> bool:
    """Whether a column sums the samples up, or has values of another range than any of them."""
    summaries = (of.agg(name, axis=1) for of in (samples, others) for name in _SUMMARIES)
    if column.nunique() > 2 and any(
        np.allclose(column, own, 0.005, 0.01, equal_nan=True) for own in summaries
    ):
        return bool(samples.ne(column, axis=0).any().all())
    low, high = samples.quantile(0.05).min(), samples.quantile(0.95).max()
    return len(column) >= 10 and not low <= column.median() <= high


def refuse_only_words(grid: Grid, known: Collection[str], fewest: int) -> None:
    """A few columns such as "effect" and "shrunk" may have like values, and no list holds every such word."""
    names = grid.columns.index
    if grid.has_samples_in_columns or not fewest <= len(names) <= _MOST_MEASURES:
        return
    if not all(re.fullmatch(r"\D*[^\W\d_]{3}\D*", name) and loose(name) not in known for name in names):
        return
    # Several columns on one scale, in which each row keeps its own level, are samples such as cell lines.
    by_row, by_column = grid.level_shares()
    if not (len(names) >= _LEAST_SAMPLES and by_row > max(0.4, 10 * by_column)):
        raise InputError(
            f"{grid.label} may not be a matrix: its columns ({examples(names, 6)}) are words that no other "
            "table lists as patients. If they are patients, state patients_in='columns'; "
            "if they are features, 'rows'."
        )


def without_odd_columns(grid: Grid, known: Collection[str] = ()) -> Grid:
    """The grid with such columns as annotations. `known` has the keys of patients that other tables list."""
    names = grid.columns.index
    is_worded = np.array([_WORDS.fullmatch(name) is not None and loose(name) not in known for name in names])
    if grid.has_samples_in_columns or not is_worded.any():
        return grid
    some = pd.DataFrame(grid.values[:: 1 + len(grid.values) // _ROWS_TO_JUDGE])
    if 2 * is_worded.sum() > len(names):
        is_whole = (some.fillna(0) % 1 == 0).all()
        # One assay never gives one sample counts and another fractions.
        if (is_whole & (some.max() > 2)).any() and (~is_whole & (some.abs().max() <= 1)).any():
            raise InputError(
                f"{grid.label} is not a matrix: its columns ({examples(names, 6)}) hold different measures, "
                "not samples. If they are features, state patients_in='rows'."
            )
        return grid
    odd = [
        at
        for at in np.flatnonzero(is_worded)[:20]
        if _is_no_sample(some[at], some.loc[:, ~is_worded], some.drop(columns=at))
    ]
    if not odd:
        return grid
    log.info(f"{grid.label}: by their values {examples(names[odd], 8)} are no samples; kept as annotations.")
    rows = grid.rows.assign(**{names[at]: grid.values[:, at] for at in odd})
    kept = np.delete(np.arange(len(names)), odd)
    return replace(grid, values=grid.values[:, kept], rows=rows, columns=grid.columns.iloc[kept])
