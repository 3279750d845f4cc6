"""A view's factors: the leading principal components of its values, with loadings for new patients."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from anndata import AnnData
from mudata import MuData

from .._base.errors import InputError
from .._base.log import examples
from .._core.blocks import dense, quantile_of_sorted, sort_rows
from .._core.kinds import QUANTILE_KINDS, RATIO_KINDS, kind_of
from .._core.views import cohort_rows, features_in_use
from ..pp.values import logged_blocks
from ..stats.eigen import leading_eigenvectors
from ..stats.subsets import scatter
from .constants import CONSTANTS

Mapper = Callable[..., Iterator[Any]]
"""`map`, or a pool's."""

_LEARNING_CELLS = 20_000_000
_MIN_LEARNING_PATIENTS = 2000
_CALL_PROBABILITIES = {-1: ("probloss", "probdloss"), 1: ("probgain", "probamp")}


class Projection(NamedTuple):
    """One view's map from values to factors. It holds only arrays, so ``_asdict()`` can be stored."""

    features: np.ndarray
    low: np.ndarray
    high: np.ndarray
    centre: np.ndarray
    scale: np.ndarray
    """Multiplies the centred columns, so that the factors' variances sum to 1."""
    loadings: np.ndarray
    """Columns by factors, orthonormal. A call has a column for loss and one for gain, and a categorical
    feature one for each of the view's levels."""


class Factors(NamedTuple):
    """Every patient's factors, in the order of `mdata.obs`."""

    scores: np.ndarray
    """float32, patients by factors, view after view; 0, the mean, in a view that a patient lacks."""
    view: np.ndarray
    """Each factor's view, as a position."""
    present: np.ndarray
    """Views by patients."""
    unclipped: np.ndarray
    """The scores that the same loadings give to values that are not clipped, squashed or split by sign."""
    residual: np.ndarray
    """Views by patients: the squared length, in the units of the scores, of what the factors leave out."""

    def among(self, rows: np.ndarray) -> "Factors":
        scores, view, present, unclipped, residual = self
        return Factors(scores[rows], view, present[:, rows], unclipped[rows], residual[:, rows])


def learn_projections(
    mdata: MuData,
    views: Sequence[str],
    patients: np.ndarray | None = None,
    each: Mapper = map,
    weights: str | None = None,
) -> dict[str, Projection]:
    """Each view's projection, from its features in use, learned on everyone or on a mask of `mdata.obs`.

    `weights` names a column of each `var` that multiplies the features' variances. Neither the order of the
    patients nor that of the features matters.
    """
    return dict(zip(views, each(lambda name: _learn(mdata, name, patients, weights), views), strict=True))


def project(mdata: MuData, projections: Mapping[str, Projection], each: Mapper = map) -> Factors:
    """The factors of the cohort itself, or of new patients whom `pp.conform` has laid on its features."""
    parts = each(lambda name: _project(mdata, name, projections[name]), projections)
    scores, _, present, unclipped, residual = zip(*parts, strict=True)
    view = np.repeat(np.arange(len(scores)), [part.shape[1] for part in scores])
    return Factors(np.hstack(scores), view, np.vstack(present), np.hstack(unclipped), np.vstack(residual))


def as_stored(projections: Mapping[str, Projection]) -> dict[str, dict[str, np.ndarray]]:
    return {name: projection._asdict() for name, projection in projections.items()}


def from_stored(stored: Mapping[str, Mapping[str, Any]], views: Sequence[str]) -> dict[str, Projection]:
    """The views are named because a file does not keep their order."""
    return {
        name: Projection(*(np.asarray(stored[name][field]) for field in Projection._fields)) for name in views
    }


def _learn(mdata: MuData, name: str, patients: np.ndarray | None, weights: str | None) -> Projection:
    view = mdata.mod[name]
    features = view.var_names[features_in_use(view)].sort_values()
    rows = view.obs_names.argsort()
    if patients is not None:
        rows = rows[patients[cohort_rows(mdata, name)][rows]]
    rows = rows[scatter(len(rows), max(_MIN_LEARNING_PATIENTS, _LEARNING_CELLS // max(len(features), 1)))]
    blocks = [_squashed(block[rows], kind) for kind, block in _columns(view, name, features)]
    values = np.hstack([np.empty((len(rows), 0), dtype=np.float32), *blocks])
    values = values[~np.isnan(values).all(axis=1)]

    unbounded, scale = np.full(values.shape[1], np.inf, dtype=np.float32), np.ones(values.shape[1], "f")
    low, high, names = -unbounded, unbounded, features.to_numpy(object)
    if not values.size:
        return Projection(names, low, high, 0 * scale, scale, np.empty((len(scale), 0), dtype=np.float32))
    if kind_of(view, name) in QUANTILE_KINDS:
        ordered, counts = sort_rows(values.T)
        share = CONSTANTS.clipped_share
        low, high = quantile_of_sorted(ordered, counts, share), quantile_of_sorted(ordered, counts, 1 - share)
        np.clip(values, low, high, out=values)
    if weights is not None:
        scale *= np.repeat(np.sqrt(view.var.loc[features, weights].to_numpy("f")), len(scale) // len(names))
    missing = np.isnan(values)
    values[missing] = 0
    centre = (values.sum(axis=0, dtype=float) / (len(values) - missing.sum(axis=0)).clip(min=1)).astype("f")
    values -= centre
    values[missing] = 0
    scale /= np.sqrt(_n_copies(values))
    # Squares of values in very large or small units would leave the range of float32.
    scale /= max(np.abs(values).max(), np.float32(1e-30))
    values *= scale
    variances, loadings = leading_eigenvectors(values.T, CONSTANTS.n_factors)
    kept = variances > 1e-6 * variances[0]
    scale *= np.sqrt(len(values) / variances[kept].sum()) if kept.any() else 0
    return Projection(names, low, high, centre, scale, loadings[:, kept].astype(np.float32))


def _project(mdata: MuData, name: str, projection: Projection) -> Factors:
    """Missing cells are made up for: a score is divided by the share of its squared loadings observed."""
    features, low, high, centre, scale, loadings = projection
    n_patients, n_factors = mdata.n_obs, loadings.shape[1]
    (scores, unclipped), residual = np.zeros((2, n_patients, n_factors), "f"), np.zeros((1, n_patients), "f")
    found = Factors(scores, np.zeros(n_factors, int), np.zeros((1, n_patients), bool), unclipped, residual)
    if name not in mdata.mod or not loadings.size:
        return found
    view = mdata.mod[name]
    sums, plain_sums, lacking = np.zeros((3, view.n_obs, n_factors), dtype=np.float32)
    squares, n_observed, start = np.zeros(view.n_obs), np.zeros(view.n_obs), 0
    # A matrix product rounds a row by its place, so the patients are taken in the order of their ids.
    order = view.obs_names.argsort()
    for kind, unordered in _columns(view, name, pd.Index(features)):
        plain = unordered[order]
        part, start = slice(start, start + plain.shape[1]), start + plain.shape[1]
        block = (np.clip(_squashed(plain, kind), low[part], high[part]) - centre[part]) * scale[part]
        centred, missing = (_linear(plain, kind) - centre[part]) * scale[part], np.isnan(block)
        n_observed += block.shape[1]
        if missing.any():
            block[missing] = centred[missing] = 0
            lacking += missing @ np.square(loadings[part])
            n_observed -= missing.sum(axis=1)
        sums += block @ loadings[part]
        plain_sums += centred @ loadings[part]
        squares += np.einsum("ij,ij->i", block, block)
    # A score that rests on under a quarter of its loadings is left shrunk toward the mean.
    rows, observed = cohort_rows(mdata, name)[order], (1 - lacking).clip(min=0.25)
    scores[rows], unclipped[rows], found.present[0, rows] = (
        sums / observed,
        plain_sums / observed,
        n_observed > 0,
    )
    left_out = (squares - (sums * scores[rows]).sum(axis=1)).clip(min=0)
    residual[0, rows] = left_out * len(centre) / n_observed.clip(min=1)
    return found


def _n_copies(values: np.ndarray) -> np.ndarray:
    """For each column, how many are identical to it. Probes that repeat one measurement count once in all."""
    _, groups, counts = np.unique(
        np.ascontiguousarray(values.T).view(f"V{values.itemsize * len(values)}").ravel(),
        return_inverse=True,
        return_counts=True,
    )
    return np.asarray(counts[groups])


def _squashed(block: np.ndarray, kind: str) -> np.ndarray:
    return np.tanh(block / np.float32(CONSTANTS.ratio_scale)) if kind in RATIO_KINDS else block


def _linear(block: np.ndarray, kind: str) -> np.ndarray:
    """Columns that are linear in the values. Losses and gains are skewed, so both become the call."""
    if kind != "calls":
        return block
    halves = (block[:, 1::2] - block[:, ::2]) / 2
    return np.stack([-halves, halves], axis=2).reshape(block.shape)


def _columns(view: AnnData, name: str, features: pd.Index) -> Iterator[tuple[str, np.ndarray]]:
    """The view's kind, with blocks of every patient's values of these features as numbers."""
    kind, positions = kind_of(view, name), view.var_names.get_indexer(features)
    if (positions < 0).any():
        raise InputError(f"View {name!r} lacks features of the fit: {examples(features[positions < 0])}.")
    if view.X is None:
        yield "continuous", dense(view.layers["calls"][:, positions])
        return
    if kind == "binary":
        # Without this, the first factor of mutations is how many a patient has.
        burden = sum(np.nansum(block, axis=1) for _, block in logged_blocks(view, name, positions))
        damping = np.sqrt(np.maximum(burden, 1), dtype=np.float32).reshape(-1, 1)
    for part, block in logged_blocks(view, name, positions):
        if kind == "calls":
            yield kind, _losses_and_gains(view, part, block)
        elif kind == "binary":
            yield kind, block / damping
        elif kind == "categorical":
            indicators = block[:, :, None] == np.asarray(view.uns["levels"], dtype=np.float32)
            known = indicators.any(axis=2, keepdims=True)
            yield kind, np.where(known, indicators, np.float32(np.nan)).reshape(len(block), -1)
        else:
            yield kind, block


def _losses_and_gains(view: AnnData, columns: np.ndarray, calls: np.ndarray) -> np.ndarray:
    """Two columns a feature: whether it is lost and whether gained, or CGHcall's probability of each."""
    both = np.empty((*calls.shape, 2), dtype=np.float32)
    for side, (sign, layers) in enumerate(_CALL_PROBABILITIES.items()):
        both[:, :, side] = (sign * calls).clip(0, 1)
        if layers[0] in view.layers:
            chance = sum(dense(view.layers[layer][:, columns]) for layer in layers if layer in view.layers)
            np.copyto(both[:, :, side], chance, where=~np.isnan(chance + calls))
    return both.reshape(len(calls), -1)
