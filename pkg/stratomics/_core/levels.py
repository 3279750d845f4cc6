"""Clinical variables as clean sets of levels."""

import re
from collections.abc import Collection

import numpy as np
import pandas as pd

from .._base import checks
from .._base.log import examples, log
from .cells import MISSING, NumberStyle, fold, id_text

_NOT_ASSESSED = re.compile(r"([cpy]{0,2})([tnmgr])x")
_BOUND = re.compile(
    r"(?P<sign>[<>]=?|[\u2264\u2265]|over|under)? ?(?P<number>\d[\d.,]*) ?(?P<unit>y|yrs?|years?( old)?)? ?"
    r"(?P<open>\+|(or|and) (older|over|above|more))?"
)
_NO_NUMBER = {"not available", "not applicable", "not known", "not recorded", "missing", "unk", "pending"}
# Scores such as 0, 1, 2, 3+ are levels.
_HIGHEST_SCORE = 10


def natural_key(name: str) -> tuple[list[str | int], str]:
    """Sorts "P2" before "P10"."""
    parts = re.split(r"(\d{1,100})", name.casefold())
    return [int(part) if at % 2 else part for at, part in enumerate(parts)], name


def _is_unknown(level: str, levels: Collection[str]) -> bool:
    if level in MISSING or level in {"stage x", "grade x"}:
        return True
    if level == "x":
        return any(other in {"i", "ii", "iii", "iv"} for other in levels) and "ix" not in levels
    # "TX" is a tumour that was not assessed only beside T1 or T2; elsewhere it may be a treatment or a state.
    code = _NOT_ASSESSED.fullmatch(level)
    return code is not None and (
        len(levels) == 1 or any(re.match(rf"[cpy]{{0,2}}{code[2]}(\d|is)", other) for other in levels)
    )


def clean_levels(column: pd.Series) -> pd.Series:
    """Make one level of the spellings that differ only in case or spacing.

    Each level takes its most common spelling. ``NA``, ``[Not Available]``, ``Unknown``, ``Stage X``, ``TX``,
    ``NX``, ``MX`` and their like become missing.

    Parameters
    ----------
    column
        Any values. A categorical column keeps its order of levels; others are sorted.

    Returns
    -------
    Series
        Categorical, with text levels that all occur.
    """
    is_categorical = isinstance(column.dtype, pd.CategoricalDtype)
    if is_categorical:
        codes, values = column.cat.codes.to_numpy(), column.cat.categories
    else:
        codes, values = pd.factorize(column.to_numpy(dtype=object))
    counts = np.bincount(codes[codes >= 0], minlength=len(values))
    spellings = [" ".join(id_text(value).split()) for value in values]
    folded = [spelling.casefold() for spelling in spellings]
    names: dict[str, str] = {}
    for at in sorted(np.flatnonzero(counts), key=lambda at: (-counts[at], spellings[at])):
        names.setdefault(folded[at], spellings[at])
    present = names.keys() - MISSING
    known = [level for level in dict.fromkeys(folded) if level in names and not _is_unknown(level, present)]
    if not is_categorical:
        known.sort(key=natural_key)
    recoded = np.append(pd.Index(known, dtype=object).get_indexer(folded), -1)[codes]
    levels = pd.Index([names[level] for level in known], dtype=object)
    cleaned = pd.Categorical.from_codes(recoded, levels, ordered=is_categorical and column.cat.ordered)
    return pd.Series(cleaned, index=column.index, name=column.name)


def _bounded_number(cell: object, style: NumberStyle, step: float) -> float | None:
    """The number that stands for ">89", "90+" or "61 years"; NaN for "missing"; None for other text."""
    text = fold(cell).replace("_", " ")
    bound = _BOUND.fullmatch(text)
    if bound is None or (number := style.parse(bound["number"])) is None:
        return np.nan if text in _NO_NUMBER else None
    return number + step * {">": 1, "over": 1, "<": -1, "under": -1}.get(bound["sign"], 0)


def _with_bounds(
    column: pd.Series, numbers: np.ndarray, unread: np.ndarray, style: NumberStyle
) -> np.ndarray | None:
    """The numbers, if the other cells are only open ends of the scale, as ages over 89 are to hide them."""
    plain = np.unique(numbers[~np.isnan(numbers)])
    codes, cells = pd.factorize(column[unread].to_numpy(dtype=object))
    # Among whole numbers, ">89" starts at 90.
    step = float((plain % 1 == 0).all())
    parsed = []
    for cell in cells:
        if (number := _bounded_number(cell, style, step)) is None:
            return None
        parsed.append(number)
    whole = numbers.copy()
    whole[unread] = np.array(parsed)[codes]
    distinct = np.unique(whole[~np.isnan(whole)])
    is_scale = len(plain) > len(cells) or len(distinct) > _HIGHEST_SCORE
    if not is_scale or (np.isin(distinct, range(_HIGHEST_SCORE + 1)).all()):
        return None
    shown = examples(id_text(number) or "NA" for number in parsed)
    log.info(f"Column {column.name!r}: {examples(cells)} are read as {shown}.")
    return whole


def numbers_or_levels(column: pd.Series, style: NumberStyle) -> pd.Series:
    """A column of text as numbers if that is all it holds, and otherwise as levels."""
    numbers, unread = style.numbers(column)
    is_code = any(re.fullmatch(r"0\d+", fold(cell)) for cell in column.unique())
    if not is_code and unread.any() and (bounded := _with_bounds(column, numbers, unread, style)) is not None:
        return pd.Series(bounded, index=column.index, name=column.name)
    if not is_code and not unread.any() and not np.isnan(numbers).all():
        return pd.Series(numbers, index=column.index, name=column.name)
    read = numbers[~np.isnan(numbers)]
    if not is_code and len(np.unique(read)) > 10 and unread.sum() < len(read) / 4:
        strays = examples(map(id_text, column[unread].unique()))
        log.warning(f"Column {column.name!r} is kept as text, since among its numbers it holds {strays}.")
    return clean_levels(column)


def _band_names(bands: list[np.ndarray]) -> list[str]:
    edges = np.unique([(band.min(), band.max()) for band in bands])
    digits = next(n for n in range(3, 18) if len({f"{edge:.{n}g}" for edge in edges}) == len(edges))

    def text(edge: float) -> str:
        return id_text(edge if edge.is_integer() else float(f"{edge:.{digits}g}"))

    return [" to ".join(dict.fromkeys((text(band.min()), text(band.max())))) for band in bands]


def as_levels(column: pd.Series, *, n_bands: int = 4, max_levels: int = 6) -> pd.Series:
    """Any clinical variable as levels: words are cleaned, and measurements such as age are banded.

    Parameters
    ----------
    column
        The variable.
    n_bands
        The number of bands, cut at quantiles. Equal values share a band, so there may be fewer.
    max_levels
        Numbers that take no more values than this are levels as they stand.

    Returns
    -------
    Series
        Categorical; ordered if it was numeric. A band is named by its lowest and highest value, as in
        "26 to 49", and the bands are logged.
    """
    n_bands = checks.count("n_bands", n_bands, low=2)
    max_levels = checks.count("max_levels", max_levels)
    if isinstance(column.dtype, pd.CategoricalDtype) or pd.api.types.infer_dtype(column) == "boolean":
        return clean_levels(column)
    column = numbers_or_levels(column, NumberStyle(is_certain=False))
    if isinstance(column.dtype, pd.CategoricalDtype):
        return column
    known = np.isfinite(column.to_numpy())
    numbers = column.to_numpy()[known]
    cuts = np.unique(numbers)
    is_banded = len(cuts) > max_levels
    if is_banded:
        quantiles = np.quantile(numbers, np.arange(1, n_bands) / n_bands, method="lower")
        # Where most patients share the highest value, it still gets a band of its own.
        cuts = np.unique(np.minimum(quantiles, cuts[-2]))
    codes = np.full(len(column), -1)
    codes[known] = np.searchsorted(cuts, numbers)
    names = _band_names([numbers[codes[known] == band] for band in range(codes.max() + 1)])
    if is_banded:
        log.info(f"{column.name} is banded: {', '.join(names)}.")
    banded = pd.Categorical.from_codes(codes, pd.Index(names, dtype=object), ordered=True)
    return pd.Series(banded, index=column.index, name=column.name)
