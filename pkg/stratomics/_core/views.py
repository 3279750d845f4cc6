"""Discretised views as the integer arrays that the samplers take."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
import pandas as pd
from anndata import AnnData
from mudata import MuData

from .._base import checks
from .._base.errors import InputError
from .._base.log import examples
from . import preparation

MISSING = -1
MAX_LEVELS = 100
_CELLS_PER_BLOCK = 1 << 20


class CodedView(NamedTuple):
    """One view's features in use, with a row for every patient of the cohort."""

    codes: np.ndarray
    """int8, patients by features: a position in `levels`, or `MISSING`."""
    levels: np.ndarray
    columns: np.ndarray
    """Each feature's position in the view's `var`."""


def view_names(mdata: MuData, views: str | Iterable[str] | None) -> list[str]:
    """The views that a call asks for; all of them if None."""
    checks.cohort(mdata)
    return checks.choices("views", list(mdata.mod) if views is None else views, list(mdata.mod))


def cohort_rows(mdata: MuData, name: str) -> np.ndarray:
    """For each row of a view, the patient's row in `mdata.obs`. Every view keeps its own order."""
    patients = mdata.mod[name].obs_names
    for ids in (patients, mdata.obs_names):
        if not ids.is_unique:
            raise InputError(f"Patient ids repeat in view {name!r}: {examples(ids[ids.duplicated()])}.")
    rows: np.ndarray = mdata.obs_names.get_indexer(patients)
    if (rows < 0).any():
        raise InputError(f"View {name!r} has patients that the cohort does not list; call mdata.update().")
    return rows


def features_in_use(view: AnnData) -> np.ndarray:
    """A mask of the features that are neither set aside nor left out by a selection."""
    in_use = np.ones(view.n_vars, dtype=bool)
    if "set_aside" in view.var:
        in_use &= (view.var["set_aside"] == "").to_numpy(dtype=bool)
    if "selected" in view.var:
        in_use &= view.var["selected"].to_numpy(dtype=bool)
    return in_use


def coded_view(mdata: MuData, name: str, features: pd.Index | np.ndarray | None = None) -> CodedView:
    """The calls of a view's features in use, or of those named or masked, aligned to `mdata.obs`."""
    view = mdata.mod[name]
    if "calls" not in view.layers or "levels" not in view.uns:
        raise InputError(f"View {name!r} is not discretised; run pp.discretize first.")
    levels = np.asarray(view.uns["levels"], dtype=np.float32)
    if len(levels) > MAX_LEVELS:
        raise InputError(f"View {name!r} has {len(levels)} levels; the limit is {MAX_LEVELS}.")
    if features is None:
        preparation.refuse_stale(mdata, name)
        columns = np.flatnonzero(features_in_use(view))
    elif features.dtype == bool:
        columns = np.flatnonzero(features)
    else:
        columns = view.var_names.get_indexer(features)
        if (columns < 0).any():
            raise InputError(f"View {name!r} lacks features of the fit: {examples(features[columns < 0])}.")

    rows = cohort_rows(mdata, name)
    codes = np.full((mdata.n_obs, len(columns)), MISSING, dtype=np.int8)
    step = max(1, _CELLS_PER_BLOCK // max(1, view.n_vars))
    for start in range(0, view.n_obs, step):
        block = view.layers["calls"][start : start + step][:, columns]
        calls = block.toarray() if hasattr(block, "toarray") else np.asarray(block)
        coded = np.full(calls.shape, MISSING, dtype=np.int8)
        for code, level in enumerate(levels):
            coded += (calls == level) * np.int8(code + 1)
        stray = (coded == MISSING) & ~np.isnan(calls)
        if stray.any():
            raise InputError(
                f"View {name!r} has the call {calls[stray][0]:g}, which is not one of its levels; "
                "run pp.discretize again."
            )
        codes[rows[start : start + step]] = coded
    return CodedView(codes, levels, columns)
