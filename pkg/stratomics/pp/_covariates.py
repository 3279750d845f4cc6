"""Columns of `obs` as the terms of an adjustment."""

import numpy as np
import pandas as pd
from mudata import MuData

from .._base.errors import InputError
from .._base.log import examples, log
from .._core.cells import id_text
from .._core.measures import derived_column, is_batch_like, is_purity
from ._effects import Term

MAX_BATCHES = 1000
_MAX_CODES = 15
# Below this, undoing the dilution would mostly magnify noise.
_LOWEST_PURITY = 0.15


def find_column(mdata: MuData, name: str) -> pd.Series | None:
    """A column of `obs`, or one that the data themselves give, such as "tcga_site"."""
    named = {str(column): column for column in mdata.obs.columns}
    return mdata.obs[named[name]] if name in named else derived_column(mdata, name)


def labels_of(column: pd.Series) -> pd.Series:
    """Batches as text, so that 7, 7.0 and "7" are one."""
    codes, distinct = pd.factorize(column)
    text = np.array([*(id_text(label) or None for label in distinct), None], dtype=object)
    return pd.Series(text[codes], index=column.index, dtype=object)


def numbers_of(column: pd.Series, name: str) -> np.ndarray:
    numbers = pd.to_numeric(column.astype(object), errors="coerce").to_numpy(dtype=float, na_value=np.nan)
    if (words := np.isnan(numbers) & column.notna().to_numpy()).any():
        raise InputError(f"Column {name!r} must hold numbers, but holds {examples(column[words].unique())}.")
    return np.where(np.isfinite(numbers), numbers, np.nan)


def purities_of(column: pd.Series, name: str) -> np.ndarray:
    """Shares of tumour cells, from shares or percentages."""
    purity = numbers_of(column, name)
    known = purity[~np.isnan(purity)]
    if len(known) and np.median(known) > 1.5:
        purity = purity / 100
    if (wrong := (purity < 0) | (purity > 1.05)).any():
        raise InputError(
            f"Column {name!r} must hold purities from 0 to 1, or from 0 to 100, but holds "
            f"{examples(column[wrong].unique())}."
        )
    # Callers write 0 where they found no solution.
    return np.where(purity > 0, np.clip(purity, _LOWEST_PURITY, 1), np.nan)


def _numbers(term: Term, column: pd.Series) -> np.ndarray:
    return (purities_of if is_purity(term.column) else numbers_of)(column, term.column)


def _are_codes(column: pd.Series) -> bool:
    """A few whole numbers that many patients share. As batches, they take out a slope too.

    A count, such as of nodes, tails off into values too rare to be adjusted as batches.
    """
    sizes = column.value_counts()
    return 2 < len(sizes) <= _MAX_CODES and bool((sizes < 5).sum() <= 1 and (sizes.index % 1 == 0).all())


def _is_measurement(name: str, column: pd.Series) -> bool:
    """Numbers are, unless they name batches. So is text that is mostly numbers, such as ages with ">89"."""
    if pd.api.types.is_bool_dtype(column.dtype) or pd.api.types.is_datetime64_any_dtype(column.dtype):
        return False
    if pd.api.types.is_numeric_dtype(column.dtype):
        return is_purity(name) or not (is_batch_like(name, column) or _are_codes(column))
    distinct = pd.Series(column.dropna().unique(), dtype=object)
    if not pd.to_numeric(distinct, errors="coerce").notna().mean() > 0.5:
        return False
    stated = isinstance(column.dtype, pd.CategoricalDtype) and pd.api.types.is_numeric_dtype(
        column.cat.categories
    )
    return is_purity(name) or (len(distinct) > _MAX_CODES and not stated and not is_batch_like(name, column))


def term_of(name: str, column: pd.Series, view: str, *, dilutes: bool = False) -> Term | None:
    """How a column, cut to a view's patients, enters its adjustment; None if it is the same for them all."""
    if _is_measurement(name, column):
        term = Term(name, "purity" if dilutes and is_purity(name) else "slope", [], 0)
        known = (numbers := _numbers(term, column))[~np.isnan(numbers)]
        if not len(known) or (term.role == "slope" and np.ptp(known) == 0):
            return None
        return term._replace(centre=float(np.median(known)))
    sizes = labels_of(column).value_counts().sort_index()
    if len(sizes) < 2:
        return None
    levels = sizes.index[sizes > 1]
    if sizes[levels].sum() <= sizes.sum() / 2:
        raise InputError(
            f"Most values of {name!r} have one patient each in view {view!r} "
            f"({examples(sizes.index[sizes == 1])}), and a batch of one cannot be told from the patient. "
            "If they are measurements, make the column numeric."
        )
    if len(levels) > MAX_BATCHES:
        raise InputError(f"Column {name!r} has {len(levels):,} batches; the limit is {MAX_BATCHES:,}.")
    return Term(name, "batch", list(levels), 0)


def coded(term: Term, column: pd.Series) -> np.ndarray:
    """Each patient's entry in `Effects.patients`."""
    if term.role == "batch":
        return np.asarray(
            pd.Index(term.levels, dtype=object).get_indexer(labels_of(column)), dtype=np.float32
        )
    numbers = np.nan_to_num(_numbers(term, column), nan=term.centre)
    return np.asarray(numbers - (term.centre if term.role == "slope" else 0), dtype=np.float32)


def warn_of_gaps(term: Term, column: pd.Series, view: str) -> None:
    """Say which patients a term cannot be applied to."""
    lacking = column.index[column.isna()]
    if len(lacking):
        what = (
            "are not adjusted for it" if term.role == "batch" else f"count as {term.centre:.3g}, the median"
        )
        log.warning(
            f"{view}: {len(lacking):,} patients without {term.column!r} {what} ({examples(lacking)})."
        )
    if term.role == "batch" and (alone := (coded(term, column) < 0) & column.notna().to_numpy()).any():
        log.warning(
            f"{view}: {alone.sum():,} batches of {term.column!r} have one patient, who cannot be told from "
            f"the batch and is not adjusted for it ({examples(column[alone])})."
        )
