"""Segments laid on genes, or on regions that all samples share.

Segments are a DataFrame with ``sample`` and ``chromosome`` (both categorical, the latter over `CHROMOSOMES`),
``start``, ``end`` and ``value``.
"""

from itertools import pairwise
from typing import Any

import numpy as np
import pandas as pd

from ..._base.errors import InputError
from ..._base.log import examples, log
from .._parsing.genome import CHROMOSOMES

MAX_CELLS = 2_000_000_000
# Chromosomes are laid end to end this far apart, so that one sorted axis serves the genome.
STRIDE = 1 << 32


def _on_axis(chromosomes: pd.Series, positions: Any) -> np.ndarray:
    codes, names = pd.factorize(chromosomes)
    offsets = np.append(pd.Index(CHROMOSOMES).get_indexer(names), -1) * STRIDE
    return np.asarray(offsets[codes] + np.asarray(positions, dtype=np.int64))


def values_at(segments: pd.DataFrame, features: pd.DataFrame, label: str) -> np.ndarray:
    """Each sample's value at each feature's midpoint: NaN where no segment lies."""
    samples, width = segments["sample"].cat.categories, len(features)
    if len(samples) * width > MAX_CELLS:
        raise InputError(
            f"{label}: {len(samples):,} samples by {width:,} features is over the limit of "
            f"{MAX_CELLS:,} values; give fewer genes."
        )
    midpoints = _on_axis(features["chromosome"], ((features["start"] + features["end"]) // 2).fillna(-1))
    order = np.argsort(midpoints, kind="stable")
    rows = segments["sample"].cat.codes.to_numpy(dtype=np.int64)
    starts, ends = (_on_axis(segments["chromosome"], segments[edge]) for edge in ("start", "end"))
    means = segments["value"].to_numpy()
    if not (np.diff(rows * len(CHROMOSOMES) * STRIDE + starts) > 0).all():
        # In this order a segment that lies within another comes after it, whatever the order of the file.
        by_place = np.lexsort((means, -ends, starts, rows))
        rows, starts, ends, means = rows[by_place], starts[by_place], ends[by_place], means[by_place]
    overlaps = (np.diff(rows) == 0) & (starts[1:] < ends[:-1]) & (np.diff(means) != 0)
    if overlaps.any():
        log.warning(
            f"{label}: {overlaps.sum():,} segments overlap another of their sample "
            f"({examples(samples[np.unique(rows[1:][overlaps])])}); the one that starts later is used."
        )
    first = rows * width + np.searchsorted(midpoints[order], starts)
    last = rows * width + np.searchsorted(midpoints[order], ends, "right")
    spans = (first < last) & ~np.isnan(means)
    values = _painted(first[spans], last[spans], means[spans], len(samples) * width).reshape(-1, width)
    if (np.diff(order) < 0).any():
        back = np.argsort(order)
        for sample in values:
            sample[:] = sample[back]
    return values


def _painted(first: np.ndarray, last: np.ndarray, means: np.ndarray, size: int) -> np.ndarray:
    """NaN, with each mean written over its half-open span in turn. `first` is sorted."""
    cut = np.minimum(last, np.append(first[1:], size))
    runs = np.full(2 * len(first) + 1, np.nan, dtype=np.float32)
    runs[1::2] = means
    values = np.repeat(runs, np.diff(np.column_stack([first, cut]).ravel(), prepend=0, append=size))
    # A span that goes on past the end of a later one fills what the later ones left.
    for at in np.flatnonzero(last[:-1] > last[1:])[::-1]:
        rest = values[last[at + 1] : last[at]]
        rest[np.isnan(rest)] = means[at]
    return values


def common_regions(segments: pd.DataFrame, max_regions: int) -> pd.DataFrame:
    """The stretches between all samples' breakpoints, which are first rounded to a grid.

    Without the grid, the many breakpoints of small germline variants would outnumber whole arms.
    """
    breaks = {
        chromosome: np.concatenate([part["start"], part["end"] + 1])
        for chromosome, part in segments[["start", "end"]].groupby(segments["chromosome"], observed=True)
    }
    width = int(np.ceil(sum(map(np.ptp, breaks.values())) / max(1, max_regions - len(breaks))))
    regions = []
    for chromosome, positions in breaks.items():
        low, high = positions.min(), positions.max()
        steps = pd.unique(np.rint((positions - low) / width))
        # The last step stands for the chromosome's end, so that no sliver is left after it.
        cuts = np.unique([low, *(low + steps[steps < steps.max()] * width), high])
        regions += [(chromosome, int(start), int(end) - 1) for start, end in pairwise(cuts)]
    names = [f"chr{chromosome}:{start}-{end}" for chromosome, start, end in regions]
    return pd.DataFrame(regions, columns=["chromosome", "start", "end"], index=pd.Index(names, dtype=object))
