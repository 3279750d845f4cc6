"""Estimate the effects of batches and covariates on a view's features.

The model is ComBat's: ``value = centre + kept effects + slopes + shift of batch + stretch of batch * noise``.
Huber's regression fits it, because expression has outliers that would otherwise decide a batch's mean.
"""

from collections.abc import Callable, Iterator
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from scipy import sparse

from .._core.blocks import Block, row_medians, spread_evenly
from ..stats.shrinkage import shrink
from ._effects import N_REFERENCE, Effects, Term

# Huber's 1.345 standard deviations, in median absolute deviations.
_HUBER = 2.0
_MAX_FOR_SPREAD = 512
_MIN_FOR_STRETCH = 10
_MIN_TIES, _MIN_TIED_SHARE = 3, 0.1


class Design(NamedTuple):
    """Terms as a linear model. Each factor has a column for every level, and one for the patients in none."""

    matrix: sparse.csr_array
    inverse: np.ndarray
    """The pseudo-inverse of the matrix's cross product."""
    rank: int
    spans: list[slice]
    """Each term's columns, after the intercept."""
    members: list[list[np.ndarray]]
    """For each term, the rows of each level; none for a slope."""
    units: list[float]
    """What each slope's numbers were divided by."""


def design_of(terms: list[Term], patients: np.ndarray) -> Design:
    n = len(patients)
    parts, members, units = [sparse.csr_array(np.ones((n, 1)))], [], []
    for term, column in zip(terms, patients.T, strict=True):
        if term.role == "batch":
            codes = column.astype(np.intp) % (term.width + 1)
            parts.append(sparse.csr_array((np.ones(n), (np.arange(n), codes)), shape=(n, term.width + 1)))
            sizes = np.bincount(codes, minlength=term.width + 1)
            members.append(np.split(np.argsort(codes, kind="stable"), sizes.cumsum()[:-1]))
            units.append(1.0)
        else:
            units.append(float(column.std()) or 1.0)
            parts.append(sparse.csr_array(((column - column.mean(dtype=float)) / units[-1])[:, None]))
            members.append([])
    matrix = sparse.csr_array(sparse.hstack(parts))
    variances, axes = np.linalg.eigh((matrix.T @ matrix).toarray())
    axes, variances = axes[:, variances > 1e-9 * n], variances[variances > 1e-9 * n]
    ends = np.cumsum([part.shape[1] for part in parts])
    spans = [slice(*pair) for pair in pairwise(ends)]
    return Design(matrix.astype(np.float32), axes / variances @ axes.T, len(variances), spans, members, units)


def medians(values: np.ndarray) -> np.ndarray:
    """Of each column; 0 where it is empty."""
    return np.nan_to_num(row_medians(values.T)) if len(values) else np.zeros(values.shape[1], np.float32)


def huber_bound(residuals: np.ndarray) -> np.ndarray:
    """Where each feature's residuals are clipped. It is above 0 even where most of them are 0."""
    sizes = np.abs(residuals[spread_evenly(np.arange(len(residuals)), _MAX_FOR_SPREAD)])
    return np.asarray(_HUBER * np.maximum(medians(sizes), 1e-3 * np.nan_to_num(sizes).mean(axis=0)))


def residual_sizes(residuals: np.ndarray, bound: np.ndarray) -> np.ndarray:
    """Absolute residuals, 0 where missing. Only outliers are clipped, or a wide batch would look narrow."""
    sizes = np.minimum(np.abs(residuals), 3 * bound)
    return np.asarray(np.fmax(sizes, 0, out=sizes))


def _huber_fit(values: np.ndarray, design: Design) -> tuple[np.ndarray, ...]:
    """Coefficients, `residual_sizes`, one patient's error, and the bound."""
    coefficients = np.zeros((design.matrix.shape[1], values.shape[1]), dtype=np.float32)
    residuals = values.copy()
    if not design.members[0]:
        coefficients[0] = medians(values)
        residuals -= coefficients[0]
    for span, members in zip(design.spans, design.members, strict=True):
        for column, rows in enumerate(members, span.start):
            coefficients[column] = medians(residuals[rows])
            residuals[rows] -= coefficients[column]
    missing = np.isnan(values)
    gappy, n_seen = missing.any(), np.maximum(len(values) - np.count_nonzero(missing, axis=0), 1)
    inverse = design.inverse.astype(np.float32)
    # Medians start one factor near its solution; several terms must also settle among themselves.
    n_steps = 2 if len(design.spans) == 1 else 5
    for step in range(n_steps):
        if step:
            residuals = values - design.matrix @ coefficients
        if step in (0, n_steps - 1):
            bound = huber_bound(residuals)
        clipped = np.clip(residuals, -bound, bound)
        if step in (0, n_steps - 1):
            inside = np.maximum(np.count_nonzero(clipped == residuals, axis=0) / n_seen, 0.5).astype("f")
        if gappy:
            clipped[missing] = 0
        coefficients += inverse @ (design.matrix.T @ clipped) / inside
    freedom = n_seen * max(1 - design.rank / len(values), 1 / len(values))
    error = np.sqrt(np.einsum("ij,ij->j", clipped, clipped) / freedom) / inside
    return coefficients, residual_sizes(residuals, bound), error, bound


def tied_minimum(values: np.ndarray) -> np.ndarray:
    """Each column's lowest value where many patients share it, else NaN."""
    lowest = np.fmin.reduce(values, axis=0)
    tied = np.count_nonzero(values == lowest, axis=0) >= max(_MIN_TIES, _MIN_TIED_SHARE * len(values))
    return np.where(tied, lowest, np.float32(np.nan))


def stretch_of(sizes: np.ndarray, n_seen: np.ndarray, spread: np.ndarray) -> np.ndarray:
    """The shrunken log of a batch's mean residual size over the cohort's."""
    usable = (n_seen >= _MIN_FOR_STRETCH) & (sizes > 0) & (spread > 0)
    logs = np.log(np.where(usable, sizes, 1) / np.where(usable, spread, 1)).clip(-1.5, 1.5)
    return shrink(logs, np.where(usable, 1 / np.sqrt(np.maximum(n_seen, 1)), np.inf))


def estimate(
    blocks: Callable[[], Iterator[Block]], n_features: int, blank: Effects, kept: Effects, *, ratios: bool
) -> Effects:
    """The effects of `blank`'s terms, beside `kept`'s, on blocks of values that are on the additive scale.

    Copy-number `ratios` get no stretch, because their spread is how much of the genome is altered.
    """
    fitted = [(term, column) for term, column, _ in blank.rows() if term.width]
    n_rows = sum(term.width for term, _ in fitted)
    reference = np.zeros((N_REFERENCE, n_features), dtype=np.float32)
    reference[3] = np.nan
    shifts, stretches = np.zeros((2, n_rows, n_features), dtype=np.float32)
    effects = blank._replace(reference=reference, shifts=shifts, stretches=stretches)
    if not fitted:
        return effects
    # The kept terms come first, so that the medians start by giving them what both could explain.
    terms = [*kept.terms, *(term for term, _ in fitted)]
    design = design_of(terms, np.column_stack([kept.patients, *(column for _, column in fitted)]))
    contrasts, indicators, is_batch = _contrasts(design, terms, len(kept.terms))
    n_members = np.asarray(indicators.sum(axis=1)).reshape(-1, 1)
    batches = [rows for members in design.members[len(kept.terms) :] for rows in members[:-1]]

    n_seen, floors = np.empty_like(shifts), np.full((n_rows + 1, n_features), np.nan, dtype=np.float32)
    mean_row = np.asarray(design.matrix.mean(axis=0), dtype=np.float32)
    for columns, block in blocks():
        values, part = blank.undilute(block), slice(columns[0], columns[-1] + 1)
        coefficients, sizes, reference[2, part], reference[4, part] = _huber_fit(values, design)
        seen = ~np.isnan(values)
        n_seen[:, part] = n_members if seen.all() else indicators @ seen.astype(np.float32)
        shifts[:, part], stretches[:, part] = contrasts @ coefficients, indicators @ sizes
        reference[0, part] = mean_row @ coefficients
        reference[1, part] = sizes.sum(axis=0) / np.maximum(np.count_nonzero(seen, axis=0), 1)
        floors[-1, part] = tied_minimum(values)
        for row, rows in zip(np.flatnonzero(is_batch).tolist(), batches, strict=True):
            floors[row, part] = tied_minimum(values[rows])

    variances = np.einsum("ij,ij->i", contrasts @ design.inverse, contrasts)
    for row, seen in enumerate(n_seen):
        errors = reference[2] * np.sqrt(variances[row] * n_members[row] / np.maximum(seen, 1))
        shifts[row] = shrink(shifts[row], np.where(seen > 1, errors, np.inf))
        sizes = stretches[row] / np.maximum(seen, 1)
        stretches[row] = stretch_of(sizes, seen, reference[1]) if is_batch[row] and not ratios else 0
    if ratios:
        _anchor(effects, n_members[:, 0])
    else:
        reference[3] = _common_floor(effects, floors, is_batch)
    return effects


def _anchor(effects: Effects, sizes: np.ndarray) -> None:
    """Move ratios onto the large batch that lies nearest to 0, not onto the mean: 0 must stay neutral."""
    centre = effects.reference[0]
    for term, _, span in effects.rows():
        if term.levels:
            large = effects.shifts[span][sizes[span] >= sizes[span].max() / 4]
            nearest = large[np.abs(centre + large).mean(axis=1).argmin()]
            effects.shifts[span] -= nearest
            centre += nearest


def _contrasts(
    design: Design, terms: list[Term], n_kept: int
) -> tuple[np.ndarray, sparse.csr_array, np.ndarray]:
    """For each effect: its weights on the coefficients, the patients who show it, and if it is a batch's.

    A batch's shift is measured from the mean over the patients whose batch is known.
    """
    n, width = design.matrix.shape
    contrasts, indicators, is_batch = [], [], []
    for term, span, members, unit in list(
        zip(terms, design.spans, design.members, design.units, strict=True)
    )[n_kept:]:
        own = slice(span.start, span.start + term.width)
        weights = np.zeros((term.width, width))
        weights[:, own] = np.eye(term.width) / unit
        if members:
            sizes = np.array([len(rows) for rows in members[:-1]])
            weights[:, own] -= sizes / sizes.sum()
        contrasts.append(weights)
        indicators.append(design.matrix[:, own].T if members else sparse.csr_array(np.ones((1, n), "f")))
        is_batch += [bool(members)] * term.width
    return np.vstack(contrasts), sparse.csr_array(sparse.vstack(indicators)), np.array(is_batch)


def _common_floor(effects: Effects, floors: np.ndarray, is_batch: np.ndarray) -> np.ndarray:
    """The highest value to which any batch's tied minimum is moved; `floors` ends with the cohort's own."""
    centre, own = effects.reference[0], floors[-1]
    moved = (np.fmax(floors[:-1], own) - centre - effects.shifts) * np.exp(-effects.stretches) + centre
    floor = np.fmax.reduce(moved[is_batch], axis=0) if is_batch.any() else own
    # A little higher, so that rounding leaves no tied value above it.
    return np.asarray(floor + 1e-5 * (np.abs(floor) + np.abs(centre) + effects.reference[1]))
