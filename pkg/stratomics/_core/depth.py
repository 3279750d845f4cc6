"""Whether values are read counts, perhaps as fractions or logarithms, whose depth can be divided out."""

from typing import NamedTuple

import numpy as np
from anndata import AnnData

from .blocks import column_blocks, row_medians, spread_evenly

MIN_ANCHORS = 20
ANCHOR_PRESENCE = 0.9
"""Libraries are sized by the genes that are seen in more than this share of patients."""
_MAX_PATIENTS, _MAX_FEATURES = 300, 2000
_MIN_PATIENTS = 8
PANEL, _TRANSCRIPTOME = 1000, 5000
"""Under the first many features a table may be of genes that go together; from the second it cannot."""
# `Rise.uneven` is about 0.02 in random genes of raw counts, and 0.2 in those of one programme.
_EVEN, _UNEVEN = 0.06, 0.1
_MEDIAN_CHI_SQUARE = 0.455
_LOWEST_CELLS = 200
_BASES = (2.0, float(np.e), 10.0)


class Logarithm(NamedTuple):
    """Values are ``log(count + pseudocount)`` to this base."""

    base: float
    pseudocount: float

    def undo(self, values: np.ndarray) -> np.ndarray:
        with np.errstate(over="ignore"):
            counts = np.exp2(values * np.float32(np.log2(self.base))) - np.float32(self.pseudocount)
        # Rounding in a file leaves a count of zero slightly off it.
        counts[counts < 0.05 * self.pseudocount] = 0
        return counts


def sampled(view: AnnData, n_features: int = _MAX_FEATURES) -> tuple[np.ndarray, np.ndarray]:
    """The positions of some patients and of some features, chosen whatever the order of either."""
    rows = spread_evenly(view.obs_names.argsort(), _MAX_PATIENTS)
    return rows, np.sort(spread_evenly(view.var_names.argsort(), n_features))


def sample_of(view: AnnData, positions: tuple[np.ndarray, np.ndarray] | None = None) -> np.ndarray:
    """The raw values at what `sampled` gives, NaN for infinite."""
    rows, columns = positions or sampled(view)
    sample = np.hstack([block[rows] for _, block in column_blocks(view, columns)])
    sample[np.isinf(sample)] = np.nan
    return sample


def logarithm_of(sample: np.ndarray) -> tuple[Logarithm, bool]:
    """The logarithm that was most likely taken of counts, and whether undoing it gives whole numbers.

    Only low counts can show that, once logarithms are rounded. Where they do not, the base is the smallest
    that gives some gene a few thousand reads; a wrong base is a power, which still lets depth be divided out.
    """
    values = sample[~np.isnan(sample)]
    low, high = float(values.min(initial=0)), float(values.max(initial=0))
    candidates = [Logarithm(base, base**low) for base in _BASES]
    for logarithm in candidates:
        counts = logarithm.undo(values)
        lowest = np.sort(counts[(counts > 0) & (counts < 1000)])
        # A panel of well expressed genes has no low counts, so more levels are asked of its lowest.
        for few, n_levels in ((lowest[lowest < 8.5], 4), (lowest[:_LOWEST_CELLS], 10)):
            whole = np.abs(few - np.rint(few)) < 0.12
            if len(few) >= 20 and whole.mean() > 0.8 and len(np.unique(np.rint(few[whole]))) >= n_levels:
                return logarithm, bool(counts.max() >= 50)
    return next(
        (each for each in candidates if high * np.log(each.base) > np.log(2000)), candidates[-1]
    ), False


class Rise(NamedTuple):
    """How genes differ in their slopes on the patient's level. Depth gives them all the same slope."""

    uneven: float
    """The slopes' squared deviation in standard errors, beyond chance, for each patient."""
    has_gap: bool
    """Whether the patients' levels fall into groups, as those of subtypes do."""
    like_reads: bool
    """Whether weakly expressed genes are the noisier, as sampling reads makes them."""


def shared_rise(counts: np.ndarray, *, logged: bool) -> Rise | None:
    """None unless all genes and the total rise together, with at least Poisson noise, as reads do.

    Reads per million have a fixed total, and FPKM are too steady in their weakly expressed genes.
    """
    counts = counts[(counts > 0).any(axis=1)]
    anchors = (counts > 0).sum(axis=0) > ANCHOR_PRESENCE * len(counts)
    if len(counts) < _MIN_PATIENTS or anchors.sum() < MIN_ANCHORS:
        return None
    seen = counts[:, (counts > 0).any(axis=0)].astype(float)
    if np.mean(np.nanvar(seen, axis=0) < 0.25 * np.nanmean(seen, axis=0)) > 0.1:
        return None
    logs = np.log2(np.where(counts[:, anchors] > 0, counts[:, anchors], np.nan))
    levels = np.nanmean(logs, axis=0)
    sizes = np.nan_to_num(row_medians(logs - levels))
    sizes -= sizes.mean()
    if sizes.std() <= 0.1 or levels.std() <= 0.5:
        return None
    logs, spread = np.nan_to_num(logs - levels), sizes @ sizes
    slopes = sizes @ logs / spread
    total_rises = sizes @ np.log2(np.nanmean(seen, axis=1)) > 0.5 * spread
    if not (total_rises and np.mean(slopes > 0) > (0.95 if logged else 0.9)):
        return None
    n = len(sizes)
    noise = np.square(logs - np.outer(sizes, slopes)).sum(axis=0).clip(min=1e-6) / (n - 2)
    deviations = np.square(slopes - np.median(slopes)) * spread / noise
    # A minority of marker genes raises the mean, and leaves the median ratio a good measure of depth.
    chi_square = min(deviations.mean(), np.median(deviations) / _MEDIAN_CHI_SQUARE)
    widest_gap = np.diff(np.sort(sizes)[n // 10 : n - n // 10]).max() / sizes.std()
    # Taking a pseudocount off makes weak genes noisier too.
    trend = np.corrcoef(noise / (1 + logged * np.exp2(-levels)) ** 2, np.exp2(-levels))[0, 1]
    return Rise(
        uneven=float(chi_square - 1) / n if chi_square > 3 else 0.0,
        has_gap=bool(widest_gap > 0.3 + 15 / n),
        like_reads=bool(trend * np.sqrt(len(levels)) > 3),
    )


def follows_depth(counts: np.ndarray, n_features: int, *, logged: bool, whole: bool) -> bool | None:
    """Whether a sample of a view is to be divided by library size; None if the values cannot tell.

    The genes of one programme, such as an immune panel, rise together too, but each with its own slope.
    """
    if whole and n_features >= PANEL:
        return True
    rise = shared_rise(counts, logged=logged)
    if rise is None or n_features >= _TRANSCRIPTOME:
        return whole or rise is not None
    if whole:
        # These are reads, so they do hold depth, but it cannot be told from a strong programme.
        return None if rise.uneven > _UNEVEN else True
    if rise.uneven > _UNEVEN:
        return False
    return None if rise.uneven > _EVEN or (rise.has_gap and not rise.like_reads) else True
