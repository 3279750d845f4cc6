"""What kind of values a view holds."""

import re
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
from anndata import AnnData

from .._base import checks
from .._base.errors import InputError
from . import depth
from .blocks import column_blocks

RATIO_KINDS = ("log_ratio", "absolute", "copies_minus_2")
"""Copy number that `pp.values` gives as log2 ratios."""
COPY_NUMBER_KINDS = ("calls", *RATIO_KINDS)
COUNT_KINDS = ("counts", "log_counts")
QUANTILE_KINDS = (*COUNT_KINDS, "continuous")
KINDS = (*COPY_NUMBER_KINDS, *QUANTILE_KINDS, "binary", "categorical")

_COPY_NUMBER_NAME = re.compile(
    r"(?<![a-z])(s?cn[av]?s?|seg|segments?)(?![a-z])|copy|cgh|gistic|log2_?cna", re.IGNORECASE
)
_METHYLATION_NAME = re.compile(r"meth(?!od)|dnam|cpg|bisul|[rw][rg]bs", re.IGNORECASE)
LARGE_COUNT = 50
"""No logarithm of a measurement gets this large."""
LOWEST_COPIES = -0.5
"""Estimates of copy number can fall a little below zero."""
# GISTIC caps log2 ratios at -1.5 and 1.5 before it turns them into copies minus 2.
_GISTIC_CAPS = (2 * 2**-1.5 - 2, 2 * 2**1.5 - 2)
_MANY_VALUES = 100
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
        share = self.n_unlogged / max(self.n_values, 1)
        return share > 0.5 and (self.low >= 0 or (self.n_values >= _MANY_VALUES and share > 0.75))

    @property
    def capped_by_gistic(self) -> bool:
        beyond = (_GISTIC_CAPS[0] - self.low, self.high - _GISTIC_CAPS[1])
        return abs(max(beyond)) < 5e-4


def take_census(view: AnnData) -> Census:
    """The range of a view's values, and how many are of each sort."""
    return census_of(block for _, block in column_blocks(view))


def census_of(blocks: Iterable[np.ndarray]) -> Census:
    """The census of some arrays."""
    low, high, tallies = np.inf, -np.inf, np.zeros(4, dtype=np.int64)
    for block in blocks:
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


def named_like_methylation(name: str) -> bool:
    return _METHYLATION_NAME.search(name) is not None


def is_percent_methylated(name: str, census: Census) -> bool:
    """Whether a view holds methylation from 0 to 100, which is neither counts nor in need of a logarithm."""
    return named_like_methylation(name) and census.low >= 0 and 1 < census.high <= 100


def methylation_unit(values: np.ndarray) -> str:
    """By their range: "beta values", "percentages" or "M-values"."""
    if np.nanmin(values) < -0.1:
        return "M-values"
    return "percentages" if np.nanmax(values) > 2 else "beta values"


def as_beta(values: np.ndarray, unit: str) -> np.ndarray:
    if unit == "M-values":
        return np.asarray(1 / (1 + np.exp2(-values.clip(-30, 30))))
    return values / 100 if unit == "percentages" else values


def infer_kind(census: Census, *, copy_number: bool) -> str:
    """The kind that a census suggests, given whether the values are known to be copy number."""
    if census.whole and census.low >= 0 and census.high <= 1:
        return "binary"
    if copy_number and census.like_copies:
        return "absolute"
    if census.whole and census.low >= -2 and census.high <= 2:
        # Without losses, 0, 1 and 2 are genotypes, and 2 must not be folded into 1.
        return "calls" if copy_number or census.low < 0 else "categorical"
    if copy_number:
        return "copies_minus_2" if census.capped_by_gistic else "log_ratio"
    # RSEM and Salmon share some reads between genes, which leaves a part of their counts fractional.
    if census.low >= 0 and census.high >= LARGE_COUNT and census.n_fractional < 0.75 * census.n_nonzero:
        return "counts"
    return "continuous"


def inferred_kind(view: AnnData, name: str = "", *, copy_number: bool = False, in_doubt: str = "") -> str:
    """The kind that a view's name and values suggest. Counts are known as fractions and logarithms too.

    Where depth cannot be told from biology, the kind `in_doubt` decides; without one that is an error.
    """
    census = take_census(view)
    kind = infer_kind(census, copy_number=copy_number or named_like_copy_number(name))
    if kind in QUANTILE_KINDS and is_percent_methylated(name, census):
        return "continuous"
    logged, whole = census.high < LARGE_COUNT, kind == "counts"
    if kind not in QUANTILE_KINDS or census.high < 3 or census.low < (-4 if logged else 0):
        return kind
    if whole and view.n_vars >= depth.PANEL:
        return kind
    sample = depth.sample_of(view)
    if logged:
        # Logged counts fall below zero only to the logarithm of their pseudocount, which many genes reach.
        if census.low < 0 and (sample == census.low).any(axis=0).sum() < 5:
            return kind
        logarithm, whole = depth.logarithm_of(sample)
        sample = logarithm.undo(sample)
    reads = "log_counts" if logged else "counts"
    follows = depth.follows_depth(sample, view.n_vars, logged=logged, whole=whole)
    if follows is None and not in_doubt:
        raise InputError(
            f"The {view.n_vars:,} features of view {name!r} all rise and fall together, and the values do "
            f"not show whether that is sequencing depth or biology. To divide it out, prepare the cohort "
            f"with kinds={{{name!r}: {reads!r}}}; to keep it, as in normalised "
            "values, state 'continuous'. Raw counts are best given for all genes."
        )
    return reads if follows or (follows is None and in_doubt in COUNT_KINDS) else "continuous"


def current_kind(view: AnnData, name: str) -> tuple[str, str]:
    """A view's kind as its values are now, and its source: "stated", "inferred", or "" for a reader's.

    A kind that was inferred is inferred again, and so is a reader's if the values cannot be of that kind.
    """
    if "kind" not in view.uns:
        return inferred_kind(view, name), "inferred"
    kind = kind_of(view, name)
    source, _, of_kind = str(view.uns.get("kind_source", "")).partition(" ")
    if of_kind != kind:
        # Someone has written uns["kind"] since.
        source = "stated" if of_kind else ""
    if source == "inferred" or (not source and _contradicts(view, kind)):
        return inferred_kind(view, name, copy_number=kind in RATIO_KINDS, in_doubt=kind), "inferred"
    if not source and kind == "counts" and view.n_vars < depth.PANEL:
        inferred_kind(view, name)  # A reader knows counts, but not whether their depth can be told.
    return kind, source


def _contradicts(view: AnnData, kind: str) -> bool:
    if kind not in ("counts", "absolute", "log_ratio") and "calls" not in view.layers:
        return False
    census = take_census(view)
    many = census.n_values >= _MANY_VALUES
    return {
        "counts": not census.whole and (census.low < 0 or (many and census.high < LARGE_COUNT)),
        "absolute": many and not census.like_copies,
        "log_ratio": many and census.like_copies,
        "calls": not census.whole,
        "binary": not census.whole,
    }.get(kind, False)


def set_kind(view: AnnData, kind: str, source: str) -> None:
    """Store what `current_kind` gives, or a kind that the user has stated."""
    view.uns.update(kind=kind, kind_source=f"{source} {kind}")


def kind_of(view: AnnData, name: str) -> str:
    """A view's stated kind, or else the one inferred from its name and values. Stores nothing."""
    if "kind" in view.uns:
        return checks.choice(f"The kind of view {name!r}", view.uns["kind"], KINDS)
    return inferred_kind(view, name)
