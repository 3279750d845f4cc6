"""Whether values that are not whole numbers are read counts all the same, as fractions or as logarithms."""

from typing import NamedTuple

import numpy as np
from anndata import AnnData

from .blocks import column_blocks, row_medians, spread_evenly

MIN_ANCHORS = 20
ANCHOR_PRESENCE = 0.9
"""Libraries are sized by the genes that are seen in more than this share of patients."""
_MAX_PATIENTS, _MAX_FEATURES = 300, 2000
_MIN_PATIENTS = 8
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


def sample_of(view: AnnData) -> np.ndarray:
    """Some patients' raw values of some features, NaN for infinite, whatever the order of either."""
    rows = spread_evenly(view.obs_names.argsort(), _MAX_PATIENTS)
    columns = np.sort(spread_evenly(view.var_names.argsort(), _MAX_FEATURES))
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
        few = counts[(counts > 0) & (counts < 8.5)]
        whole = np.abs(few - np.rint(few)) < 0.1
        if len(few) >= 20 and whole.mean() > 0.8 and len(np.unique(np.rint(few[whole]))) >= 4:
            return logarithm, bool(counts.max() >= 50)
    return next(
        (each for each in candidates if high * np.log(each.base) > np.log(2000)), candidates[-1]
    ), False


def follows_depth(counts: np.ndarray, *, logged: bool) -> bool:
    """Whether values behave as reads do: all genes and the total rise together, with at least Poisson noise.

    Biology also moves a patient's median, but it lowers some genes as it raises others. Reads per million
    have a fixed total, and FPKM are too steady in their weakly expressed genes.
    """
    counts = counts[(counts > 0).any(axis=1)]
    anchors = (counts > 0).sum(axis=0) > ANCHOR_PRESENCE * len(counts)
    if len(counts) < _MIN_PATIENTS or anchors.sum() < MIN_ANCHORS:
        return False
    seen = counts[:, (counts > 0).any(axis=0)].astype(float)
    if np.mean(np.nanvar(seen, axis=0) < 0.25 * np.nanmean(seen, axis=0)) > 0.1:
        return False
    logs = np.log2(np.where(counts[:, anchors] > 0, counts[:, anchors], np.nan))
    levels = np.nanmean(logs, axis=0)
    sizes = np.nan_to_num(row_medians(logs - levels))
    sizes -= sizes.mean()
    rising = np.mean(sizes @ np.nan_to_num(logs - levels) > 0)
    total_rises = sizes @ np.log2(np.nanmean(seen, axis=1)) > 0.5 * sizes @ sizes
    # Logged tables are often panels of chosen genes, which can rise together for reasons of biology.
    together = rising > (0.95 if logged else 0.9)
    return bool(together and total_rises and sizes.std() > 0.1 and levels.std() > 0.5)
