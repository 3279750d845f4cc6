"""What a cell's text means: missing, a number, or a word."""

import re
from collections.abc import Iterable
from typing import NamedTuple
from unicodedata import normalize

import numpy as np
import pandas as pd

MISSING_SPELLINGS = (
    *("", "NA", "N/A", "NaN", "nan", "null", "NULL", "<NA>", "#N/A", "#DIV/0!", "#VALUE!", "#NUM!", "'--"),
    *("[Not Available]", "[Not Evaluated]", "[Not Applicable]", "[Unknown]", "[Discrepancy]", "[Pending]"),
)
MISSING = frozenset(word.casefold() for word in MISSING_SPELLINGS) | {"unknown", "not reported", "n.a."}
# Among words these can be answers: "-" for a negative stain, "none" for no treatment.
MISSING_NUMBER = MISSING | {".", "-", "--", "?", "none", "nd", "\N{EN DASH}", "\N{EM DASH}"}

TOTAL_ROW = "(?i:(grand )?total)"

CALL_WORDS = {
    **dict.fromkeys(["deepdeletion", "homozygousdeletion", "homdel", "doubleloss"], -2.0),
    **dict.fromkeys(["loss", "del", "deletion", "shallowdeletion", "hemizygousdeletion", "hetloss"], -1.0),
    **dict.fromkeys(["diploid", "neutral", "neut", "normal", "nochange", "unchanged"], 0.0),
    **dict.fromkeys(["gain"], 1.0),
    **dict.fromkeys(["amp", "amplification", "amplified"], 2.0),
}
VALUE_WORDS = {
    **CALL_WORDS,
    **dict.fromkeys(["false", "no", "wt", "wildtype"], 0.0),
    **dict.fromkeys(["true", "yes", "mut", "mutant", "mutated"], 1.0),
    "notcalled": np.nan,
}

_PUNCTUATION = re.compile(r"[\W_]+")
_NUMBER = re.compile(r"[+-]?((\d+\.?\d*|\.\d+)(e[+-]?\d+)?|inf|infinity)", re.IGNORECASE)
_NUMBER_LIKE = re.compile(r"[+\-\N{MINUS SIGN}]?[.,]?\d[\d.,]*([eE][+-]?\d+)?")
_GROUPED = re.compile(r"[+-]?[1-9]\d{0,2}(([,.' \xa0\u202f])\d{3})(\2\d{3})*([.,]\d+)?")


def fold(cell: object) -> str:
    """A cell without its case and spacing."""
    return " ".join(str(cell).split()).casefold()


def squash(name: object) -> str:
    """A column name without its case and punctuation: "Seg.Mean" and "seg_mean" are one."""
    return _PUNCTUATION.sub("", str(name).casefold())


def is_number_like(cell: str) -> bool:
    return _NUMBER_LIKE.fullmatch(cell) is not None


def id_text(cell: object) -> str:
    """An id as text. R and spreadsheets hold the id 2079 as the number 2079.0."""
    if isinstance(cell, str):
        return normalize("NFC", cell.strip())
    if isinstance(cell, float) and cell.is_integer():
        return str(int(cell))
    return "" if cell is None or cell is pd.NA or cell != cell else str(cell)


class NumberStyle(NamedTuple):
    """How a table writes numbers."""

    decimal: str = "."
    is_certain: bool = True
    """False where nothing shows whether "1,234" is above a thousand."""

    @classmethod
    def of(cls, cells: Iterable[str], separator: str) -> "NumberStyle":
        """The style that some of a table's cells show."""
        votes = {".": 0, ",": 0}
        has_points = False
        for cell in cells:
            if ("." in cell or "," in cell) and is_number_like(cell):
                last = max(votes, key=cell.rfind)
                has_points |= last == "."
                if cell.count(last) > 1:
                    # Dates such as 1.2.2020 repeat a mark too, but not in groups of three.
                    votes["," if last == "." else "."] += _GROUPED.fullmatch(cell) is not None
                elif ("." in cell and "," in cell) or not _GROUPED.fullmatch(cell):
                    votes[last] += 1
        if any(votes.values()):
            return cls(max(votes, key=votes.__getitem__))
        return cls(",") if separator == ";" and not has_points else cls(".", is_certain=False)

    def parse(self, cell: object) -> float | None:
        """A cell's number, NaN if it is missing, or None if it is something else."""
        text = fold(cell).replace("\N{MINUS SIGN}", "-")
        if text in MISSING_NUMBER:
            return np.nan
        grouped = _GROUPED.fullmatch(text)
        if grouped and grouped[2] != self.decimal and (self.is_certain or grouped[2] != ","):
            text = text.replace(grouped[2], "")
        elif self.decimal == "," and "." in text:
            return None
        text = text.replace(self.decimal, ".")
        return float(text) if _NUMBER.fullmatch(text) else None

    def is_text(self, cell: str) -> bool:
        """Whether a cell is neither a number in any style, nor missing, nor a word for a value."""
        return not is_number_like(cell) and self.parse(cell) is None and squash(cell) not in VALUE_WORDS

    def numbers(self, column: pd.Series) -> tuple[np.ndarray, np.ndarray]:
        """A column's numbers, and a mask of the cells that are neither numbers nor missing."""
        if pd.api.types.is_numeric_dtype(column.dtype):
            return column.to_numpy(dtype=float, na_value=np.nan), np.zeros(len(column), dtype=bool)
        codes, cells = pd.factorize(column.to_numpy(dtype=object))
        parsed = [float(cell) if isinstance(cell, int | float) else self.parse(cell) for cell in cells]
        unread = np.array([*(number is None for number in parsed), False])
        return np.array([*parsed, None], dtype=float)[codes], unread[codes]
