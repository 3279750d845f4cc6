"""A view's factors: the leading principal components of its values, with loadings for new patients."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from anndata import AnnData
from mudata import MuData

from .._base.errors import InputError
from .._base.log import examples
from .._core.blocks import block_width, quantile_of_sorted, sort_rows
from .._core.kinds import COPY_NUMBER_KINDS, QUANTILE_KINDS, kind_of
from .._core.views import cohort_rows, features_in_use
from ..pp.values import logged_blocks
from ..stats.eigen import leading_eigenvectors
from ..stats.subsets import scatter

Mapper = Callable[..., Iterator[Any]]
"""`map`, or a pool's."""

N_FACTORS = 20
CLIPPED_SHARE = 0.02
"""Of the patients, at each end of a continuous feature."""
RATIO_SCALE = 0.4
"""A log2 ratio enters as tanh(ratio / this), so that one amplicon does not outweigh a lost arm."""
_LEARNING_CELLS = 20_000_000
_MIN_LEARNING_PATIENTS = 2000
_CALL_PROBABILITIES = {"probdloss": -1, "probloss": -1, "probgain": 1, "probamp": 1}


class Projection(NamedTuple):
    """One view's map from values to factors. It holds only arrays, so ``_asdict()`` can be stored."""

    features: np.ndarray
    low: np.ndarray
    high: np.ndarray
    centre: np.ndarray
    loadings: np.ndarray
    """Columns by factors, scaled so that the factors' variances sum to 1. A categorical feature has a
    column for each of the view's levels."""


class Factors(NamedTuple):
    """Every patient's factors, in the order of `mdata.obs`."""

    scores: np.ndarray
    """float32, patients by factors, view after view; 0, the mean, in a view that a patient lacks."""
    view: np.ndarray
    """Each factor's view, as a position."""
    present: np.ndarray
    """Views by patients."""

    def among(self, rows: np.ndarray) -> "Factors":
        return Factors(self.scores[rows], self.view, self.present[:, rows])


def learn_projections(
    mdata: MuData, views: Sequence[str], patients: np.ndarray | None = None, each: Mapper = map
) -> dict[str, Projection]:
    """Each view's projection, from its features in use, learned on everyone or on a mask of `mdata.obs`.

    Neither the order of the patients nor that of the features matters.
    """
    return dict(zip(views, each(lambda name: _learn(mdata, name, patients), views), strict=True))


def project(mdata: MuData, projections: Mapping[str, Projection], each: Mapper = map) -> Factors:
    """The factors of the cohort itself, or of new patients whom `pp.conform` has laid on its features."""
    scores, present = zip(
        *each(lambda name: _project(mdata, name, projections[name]), projections), strict=True
    )
    view = np.repeat(np.arange(len(scores)), [part.shape[1] for part in scores])
    return Factors(np.hstack(scores), view, np.stack(present))


def as_stored(projections: Mapping[str, Projection]) -> dict[str, dict[str, np.ndarray]]:
    return {name: projection._asdict() for name, projection in projections.items()}


def from_stored(stored: Mapping[str, Mapping[str, Any]], views: Sequence[str]) -> dict[str, Projection]:
    """The views are named because a file does not keep their order."""
    return {
        name: Projection(*(np.asarray(stored[name][field]) for field in Projection._fields)) for name in views
    }


def _learn(mdata: MuData, name: str, patients: np.ndarray | None) -> Projection:
    view = mdata.mod[name]
    features = view.var_names[features_in_use(view)].sort_values()
    rows = view.obs_names.argsort()
    if patients is not None:
        rows = rows[patients[cohort_rows(mdata, name)][rows]]
    limit = max(_MIN_LEARNING_PATIENTS, _LEARNING_CELLS // max(len(features), 1))
    rows = rows[scatter(len(rows), limit)]
    blocks = [block[rows] for block in _columns(view, name, features)]
    values = np.hstack([np.empty((len(rows), 0), dtype=np.float32), *blocks])
    values = values[~np.isnan(values).all(axis=1)]

    width = values.shape[1]
    low, high = np.full(width, -np.inf, dtype=np.float32), np.full(width, np.inf, dtype=np.float32)
    if not values.size:
        return Projection(features.to_numpy(object), low, high, np.zeros_like(low), np.empty((width, 0), "f"))
    if kind_of(view, name) in QUANTILE_KINDS:
        ordered, counts = sort_rows(values.T)
        low, high = (
            quantile_of_sorted(ordered, counts, share) for share in (CLIPPED_SHARE, 1 - CLIPPED_SHARE)
        )
        np.clip(values, low, high, out=values)
    missing = np.isnan(values)
    values[missing] = 0
    centre = (values.sum(axis=0, dtype=float) / (len(values) - missing.sum(axis=0)).clip(min=1)).astype("f")
    values -= centre
    values[missing] = 0
    variances, loadings = leading_eigenvectors(values.T, N_FACTORS)
    kept = variances > 1e-6 * variances[0]
    loadings = loadings[:, kept] * np.sqrt(len(values) / max(variances[kept].sum(), 1e-30))
    return Projection(features.to_numpy(object), low, high, centre, loadings.astype(np.float32))


def _project(mdata: MuData, name: str, projection: Projection) -> tuple[np.ndarray, np.ndarray]:
    """Missing cells are made up for: a score is divided by the share of its squared loadings observed."""
    features, low, high, centre, loadings = projection
    scores, present = (
        np.zeros((mdata.n_obs, loadings.shape[1]), dtype=np.float32),
        np.zeros(mdata.n_obs, bool),
    )
    if name not in mdata.mod or not loadings.size:
        return scores, present
    view = mdata.mod[name]
    shares = np.square(loadings) / np.square(loadings).sum(axis=0)
    sums, lacking = np.zeros((2, view.n_obs, loadings.shape[1]), dtype=np.float32)
    has_data, start = np.zeros(view.n_obs, dtype=bool), 0
    for block in _columns(view, name, pd.Index(features)):
        part, start = slice(start, start + block.shape[1]), start + block.shape[1]
        block = np.clip(block, low[part], high[part]) - centre[part]
        missing = np.isnan(block)
        has_data |= ~missing.all(axis=1)
        if missing.any():
            block[missing] = 0
            lacking += missing @ shares[part]
        sums += block @ loadings[part]
    rows = cohort_rows(mdata, name)
    # A score that rests on under a quarter of its loadings is left shrunk toward the mean.
    scores[rows], present[rows] = sums / (1 - lacking).clip(min=0.25), has_data
    return scores, present


def _columns(view: AnnData, name: str, features: pd.Index) -> Iterator[np.ndarray]:
    """Blocks of every patient's values of these features, as they enter the principal components."""
    kind, positions = kind_of(view, name), view.var_names.get_indexer(features)
    if (positions < 0).any():
        raise InputError(f"View {name!r} lacks features of the fit: {examples(features[positions < 0])}.")
    if kind == "binary":
        # Without this, the first factor of mutations is how many a patient has.
        burden = sum(np.nansum(block, axis=1) for _, block in logged_blocks(view, name, positions))
        damping = np.sqrt(np.maximum(burden, 1), dtype=np.float32).reshape(-1, 1)
    for part, block in logged_blocks(view, name, positions, block_width(view.n_obs)):
        if kind == "calls":
            yield _expected_calls(view, part, block)
        elif kind in COPY_NUMBER_KINDS:
            yield np.tanh(block / np.float32(RATIO_SCALE))
        elif kind == "binary":
            yield block / damping
        elif kind == "categorical":
            indicators = block[:, :, None] == np.asarray(view.uns["levels"], dtype=np.float32)
            known = indicators.any(axis=2, keepdims=True)
            yield np.where(known, indicators, np.float32(np.nan)).reshape(len(block), -1)
        else:
            yield block


def _expected_calls(view: AnnData, columns: np.ndarray, calls: np.ndarray) -> np.ndarray:
    """P(gain) - P(loss) where CGHcall gives probabilities, and otherwise the call's sign."""
    signs: np.ndarray = np.sign(calls)
    if not {"probloss", "probgain"} <= set(view.layers):
        return signs
    expected = sum(
        sign * np.asarray(view.layers[layer][:, columns], dtype=np.float32)
        for layer, sign in _CALL_PROBABILITIES.items()
        if layer in view.layers
    )
    return np.where(np.isnan(expected + calls), signs, expected)
