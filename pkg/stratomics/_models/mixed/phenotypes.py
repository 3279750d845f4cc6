"""Columns of `obs` as the categorical variables of the mixed factor model and its baselines."""

import re
from collections.abc import Iterable, Mapping
from itertools import pairwise
from typing import Any

import numpy as np
import pandas as pd

from ..._base import checks
from ..._base.errors import InputError
from ..._base.log import examples, log
from ..._core.cells import NumberStyle, id_text
from ..._core.levels import clean_levels, numbers_or_levels
from ..._core.views import MAX_LEVELS, MISSING

Bands = Mapping[str, float | Iterable[float]] | None

N_BANDS = 5
MAX_UNBANDED = 6
"""Numbers that take no more values than this are levels as they stand."""


def _as_numbers_or_levels(column: pd.Series) -> pd.Series:
    if isinstance(column.dtype, pd.CategoricalDtype) or pd.api.types.infer_dtype(column) == "boolean":
        return clean_levels(column)
    read = numbers_or_levels(column, NumberStyle(is_certain=False))
    return read if is_text(read) else read.where(np.isfinite(read))


def _as_numbers(column: pd.Series) -> pd.Series:
    if isinstance(column.dtype, pd.CategoricalDtype):
        column = column.astype(object)
    read = _as_numbers_or_levels(column)
    if is_text(read) and read.notna().any():
        words = read.cat.categories[pd.to_numeric(read.cat.categories, errors="coerce").isna()]
        raise InputError(
            f"Phenotype {column.name!r} is cut into bands, so it must hold numbers, "
            f"not {examples(words if len(words) else read.cat.categories)}."
        )
    return pd.Series(np.nan, index=read.index, name=read.name) if is_text(read) else read


def is_text(column: pd.Series) -> bool:
    return isinstance(column.dtype, pd.CategoricalDtype)


def check_bands(bands: Bands, phenotypes: list[str]) -> dict[str, np.ndarray]:
    """The cut points that the user gave, by phenotype."""
    if bands is not None and not isinstance(bands, Mapping):
        raise InputError(
            f"bands must give cut points by phenotype, such as {{'age': [50, 70]}}, not {bands!r}."
        )
    checked = {}
    for name, given in (bands or {}).items():
        checks.choice("Each name in bands", name, phenotypes)
        points = given if isinstance(given, Iterable) and not isinstance(given, str) else [given]
        cuts = np.array([checks.number(f"A cut point of {name!r}", cut, low=-1e300) for cut in points])
        if not 0 < len(cuts) < MAX_LEVELS or (np.diff(cuts) <= 0).any():
            raise InputError(f"The cut points of {name!r} must be 1 to {MAX_LEVELS - 1} rising numbers.")
        checked[name] = cuts
    return checked


def _looks_like_id(column: pd.Series) -> bool:
    known = column.dropna()
    n_distinct = known.nunique()
    if n_distinct <= MAX_UNBANDED or n_distinct <= 0.8 * len(known):
        return False
    if is_text(column):
        return True
    is_named_so = re.search(r"(?i:(^|[^a-z])(id|mrn)$)|[a-z]I[dD]$", str(column.name)) is not None
    is_run = n_distinct == len(known) >= 20 and known.max() - known.min() < 1.1 * n_distinct
    return bool((known % 1 == 0).all() and (is_named_so or is_run))


def read_phenotypes(
    obs: pd.DataFrame, names: list[str], bands: Mapping[str, np.ndarray]
) -> dict[str, pd.Series]:
    """Each named column as numbers or clean levels. One that cannot be a phenotype is refused."""
    columns = {}
    for name in names:
        if (obs.columns == name).sum() > 1:
            raise InputError(f"The cohort has several columns named {name!r}.")
        if obs[name].dtype.kind in "mM":
            raise InputError(f"Phenotype {name!r} holds dates or times; give it as a number, such as days.")
        column = _as_numbers(obs[name]) if name in bands else _as_numbers_or_levels(obs[name])
        n_distinct = column.nunique()
        if n_distinct < 2:
            found = f"only the level {id_text(column.dropna().iloc[0])!r}" if n_distinct else "no values"
            raise InputError(
                f"Phenotype {name!r} has {found}, so it cannot tell patients apart; leave it out."
            )
        if name in bands and len(np.unique(np.searchsorted(bands[name], column.dropna(), "right"))) < 2:
            raise InputError(
                f"All values of {name!r} ({column.min():g} to {column.max():g}) fall in one of its bands."
            )
        if name not in bands and _looks_like_id(column):
            raise InputError(
                f"Phenotype {name!r} looks like an id: it has {n_distinct:,} values among {column.count():,} "
                "patients. Leave it out, or if it is a measurement give its cut points in bands."
            )
        if is_text(column) and n_distinct > MAX_LEVELS:
            raise InputError(f"Phenotype {name!r} has {n_distinct:,} levels; the limit is {MAX_LEVELS}.")
        columns[name] = column
    return columns


def _quantile_cuts(numbers: np.ndarray) -> np.ndarray:
    cuts = np.quantile(numbers, np.arange(1, N_BANDS) / N_BANDS, method="higher")
    # Where many patients share the lowest value, as with a count of nodes, it gets a band of its own.
    return np.unique(np.maximum(cuts, np.unique(numbers)[1]))


def _band_names(cuts: np.ndarray) -> list[str]:
    for digits in range(4, 18):
        edges = [id_text(cut) if cut.is_integer() else f"{cut:.{digits}g}" for cut in cuts]
        if len(set(edges)) == len(edges):
            break
    return [f"<{edges[0]}", *(f"{low} to <{high}" for low, high in pairwise(edges)), f">={edges[-1]}"]


def learn_levels(column: pd.Series, cuts: np.ndarray | None) -> tuple[list[str], Any]:
    """A phenotype's levels, from these patients alone, and each band's lower limit (else NaN)."""
    known = column.dropna()
    if cuts is None and not is_text(column) and known.nunique() > MAX_UNBANDED:
        cuts = _quantile_cuts(known.to_numpy())
    if cuts is not None:
        return _band_names(cuts), np.append(-np.inf, cuts)
    if is_text(column):
        names = list(known.cat.remove_unused_categories().cat.categories)
    else:
        names = [id_text(value) for value in np.unique(known)]
    return names, np.full(len(names), np.nan)


def _match_key(name: str) -> str | float:
    """Files spell one level as 2, 2.0 or "2", and in any case."""
    return float(name) if re.fullmatch(r"-?(0|[1-9]\d{0,14})(\.\d+)?", name) else name.casefold()


def code_phenotype(column: pd.Series, names: list[str], limits: np.ndarray, warn: bool) -> np.ndarray:
    """Each patient's position among the learned levels. A level that is not among them is missing."""
    if not np.isnan(limits[0]):
        numbers = _as_numbers(column).to_numpy()
        return np.where(np.isnan(numbers), MISSING, np.searchsorted(limits, numbers, "right") - 1)
    levels = clean_levels(column).cat
    positions: dict[str | float, int] = {_match_key(name): position for position, name in enumerate(names)}
    positions.update({name: position for position, name in enumerate(names)})
    found = [positions.get(name, positions.get(_match_key(name), MISSING)) for name in levels.categories]
    strange = [name for name, position in zip(levels.categories, found, strict=True) if position == MISSING]
    if strange and warn:
        log.warning(
            f"Phenotype {column.name!r}: {examples(strange)} is not among the fit's levels "
            f"({examples(names, 6)}) and counts as missing."
        )
    return np.array([*found, MISSING])[levels.codes.to_numpy()]
