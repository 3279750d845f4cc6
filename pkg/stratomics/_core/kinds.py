"""What kind of values a view holds."""

import re
from typing import NamedTuple

import numpy as np
from anndata import AnnData

from .._base import checks
from .blocks import column_blocks

KINDS = ("calls", "log_ratio", "absolute", "counts", "continuous", "binary", "categorical")
COPY_NUMBER_KINDS = ("calls", "log_ratio", "absolute")
QUANTILE_KINDS = ("counts", "continuous")

_COPY_NUMBER_NAME = re.compile(
    r"(?<![a-z])(s?cn[av]?s?|seg|segments?)(?![a-z])|copy|cgh|gistic|log2_?cna", re.IGNORECASE
)
LARGE_COUNT = 50
# Log ratios centre on 0, plain ratios on 1, and copies on the ploidy.
_UNLOGGED_CENTRE = 0.7


class Census(NamedTuple):
    """What one pass over a view's finite values finds."""

    low: float
    high: float
    n_values: int
    n_nonzero: int
    n_fractional: int
    n_unlogged: int

    @property
    def whole(self) -> bool:
        return self.n_fractional == 0

    @property
    def like_copies(self) -> bool:
        return self.low >= 0 and self.n_unlogged > self.n_values / 2


def take_census(view: AnnData) -> Census:
    """The range of a view's values, and how many are of each sort."""
    low, high, tallies = np.inf, -np.inf, np.zeros(4, dtype=np.int64)
    for _, block in column_blocks(view):
        finite = np.isfinite(block)
        values = block if finite.all() else block[finite]
        if values.size:
            low, high = min(low, values.min()), max(high, values.max())
            masks = (values != 0, values != np.rint(values), values > _UNLOGGED_CENTRE)
            tallies += np.array([values.size, *map(np.count_nonzero, masks)])
    return Census(float(low), float(high), *map(int, tallies))


def named_like_copy_number(name: str) -> bool:
    """Whether a view's name says that it holds copy number."""
    return _COPY_NUMBER_NAME.search(name) is not None


def infer_kind(census: Census, *, copy_number: bool) -> str:
    """The kind that a view's values suggest, given whether they are known to be copy number."""
    if census.whole and census.low >= 0 and census.high <= 1:
        return "binary"
    if copy_number and census.like_copies:
        return "absolute"
    if census.whole and census.low >= -2 and census.high <= 2:
        return "calls"
    if copy_number:
        return "log_ratio"
    # RSEM and Salmon share some reads between genes, which leaves a part of their counts fractional.
    if census.low >= 0 and census.high >= LARGE_COUNT and census.n_fractional < 0.75 * census.n_nonzero:
        return "counts"
    return "continuous"


def kind_of(view: AnnData, name: str) -> str:
    """A view's stated kind, or else the one inferred from its name and values. Stores nothing."""
    if "kind" in view.uns:
        return checks.choice(f"The kind of view {name!r}", view.uns["kind"], KINDS)
    return infer_kind(take_census(view), copy_number=named_like_copy_number(name))
