"""How closely expression follows copy number."""

import numpy as np
from anndata import AnnData
from mudata import MuData

from .._base import checks
from .._base.errors import InputError
from .._base.log import examples
from .._core.blocks import block_width, check_matrix
from .._core.views import cohort_rows, view_names
from .values import ranks, value_blocks

MIN_PATIENTS = 4


def paired_views(mdata: MuData, copy_number: str, expression: str) -> tuple[AnnData, AnnData]:
    """The two views that a call names, checked."""
    names = view_names(mdata, None)
    for argument, name in (("copy_number", copy_number), ("expression", expression)):
        check_matrix(mdata.mod[checks.choice(argument, name, names)], name)
        cohort_rows(mdata, name)
    if copy_number == expression:
        raise InputError(f"copy_number and expression must be two views, but both are {expression!r}.")
    return mdata.mod[copy_number], mdata.mod[expression]


def rank_correlations(
    views: tuple[AnnData, AnnData], names: tuple[str, str], columns: tuple[np.ndarray, np.ndarray]
) -> tuple[np.ndarray, np.ndarray]:
    """Spearman's correlation of each pair of features, and the number of patients who have both.

    It is NaN where either is constant, or too few patients have both.
    """
    shared = views[0].obs_names.intersection(views[1].obs_names)
    if len(shared) < MIN_PATIENTS:
        raise InputError(
            f"Views {names[0]!r} and {names[1]!r} share {len(shared)} patients, too few to correlate them; "
            f"their ids are {examples(views[0].obs_names)} and {examples(views[1].obs_names)}."
        )
    rows = [view.obs_names.get_indexer(shared) for view in views]
    width = block_width(max(view.n_obs for view in views))
    streams = [value_blocks(*each, width) for each in zip(views, names, columns, strict=True)]
    correlations, counts = [np.empty(0)], [np.empty(0, dtype=int)]
    for (_, first), (_, second) in zip(*streams, strict=True):
        first, second = first[rows[0]], second[rows[1]]
        gaps = np.isnan(first) | np.isnan(second)
        n = len(shared) - gaps.sum(axis=0)
        x, y = (_centred_ranks(values, gaps, n) for values in (first, second))
        xy, xx, yy = (np.einsum("ij,ij->j", *pair, dtype=np.float64) for pair in ((x, y), (x, x), (y, y)))
        correlations.append(xy / np.sqrt(np.where((xx * yy > 0) & (n >= MIN_PATIENTS), xx * yy, np.nan)))
        counts.append(n)
    return np.clip(np.concatenate(correlations), -1, 1), np.concatenate(counts)


def _centred_ranks(values: np.ndarray, gaps: np.ndarray, n: np.ndarray) -> np.ndarray:
    values[gaps] = np.nan
    centred = ranks(values)
    centred -= ((n + 1) / 2).astype(np.float32)
    if gaps.any():
        centred[gaps] = 0
    return centred
