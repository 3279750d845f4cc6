"""Calls laid out so that scoring a patient against a cluster is one dot product.

A feature's commonest level is its *reference*. Each other outcome has a 0/1 column, and a view's columns
come in *planes*: plane 0 flags missing cells, plane 1 the second commonest level, and so on. Column
``plane_start[v, p] + j`` belongs to feature j of view v, so every loop over features is contiguous.
Features are sorted so that a plane can end after the last one that needs it. Identical features of equal
weight are stored once, up to `MAX_EXPONENT`, with their number in `copies`.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ..compiler.intrinsics import PADDING

MISSING_PLANE = 0
MAX_EXPONENT = 10.0
"""The most for ``weight * copies``. A view's largest sets how coarsely all its scores are rounded."""


class ViewCalls(NamedTuple):
    """One view, as the model sees it."""

    codes: np.ndarray
    """int8, patients by features: a level from 0, or -1 for missing."""
    frequencies: np.ndarray
    """Features by levels: the centre of the prior. 0 for a level that the feature does not have."""
    weights: np.ndarray


class Layout(NamedTuple):
    """All views side by side. Read-only, and shared by all chains."""

    flags: np.ndarray
    """uint8, patients by columns."""
    present: np.ndarray
    """bool, views by patients. A patient without a view has no flag in it and is in none of its counts."""
    column_start: np.ndarray
    feature_start: np.ndarray
    """View v has the columns, and the features, from ``start[v]`` up to ``start[v + 1]``."""
    plane_start: np.ndarray
    plane_width: np.ndarray
    column_frequency: np.ndarray
    reference_frequency: np.ndarray
    weight: np.ndarray
    copies: np.ndarray
    rarest: np.ndarray
    """Each view's least frequency."""
    exponent_step: np.ndarray
    """For each view: counted in these, each ``weight * copies`` fits an int16, and their sum an int32."""
    log_off: np.ndarray
    """Each feature's log likelihood when it is switched off."""
    stored_as: np.ndarray
    """For each feature given, view after view, the stored feature that stands for it."""


def level_counts(codes: np.ndarray, n_levels: int) -> np.ndarray:
    """Features by levels."""
    return np.stack([(codes == level).sum(axis=0, dtype=np.int32) for level in range(n_levels)], axis=1)


def level_frequencies(codes: np.ndarray, n_levels: int, *, every_level: bool = True) -> np.ndarray:
    """The cohort's frequencies, with each count raised to 1; without `every_level`, only of levels seen."""
    counts = level_counts(codes, n_levels)
    if every_level:
        counts = np.maximum(counts, 1)
    counts[counts.sum(axis=1) == 0, 0] = 1
    return counts / counts.sum(axis=1, keepdims=True)


def _distinct(view: ViewCalls) -> tuple[np.ndarray, np.ndarray]:
    """The first of each set of identical features, and each feature's set."""
    columns = zip(np.ascontiguousarray(view.codes.T), view.frequencies, view.weights, strict=True)
    sets: dict[tuple[bytes, bytes, float], tuple[int, float]] = {}
    member_of = []
    for feature, (codes, frequencies, weight) in enumerate(columns):
        key = codes.tobytes(), frequencies.tobytes(), weight
        leader, exponent = sets.get(key, (feature, np.inf))
        sets[key] = (leader, exponent + weight) if exponent + weight <= MAX_EXPONENT else (feature, weight)
        member_of.append(sets[key][0])
    _, first, inverse = np.unique(np.array(member_of, dtype=int), return_index=True, return_inverse=True)
    return first, inverse


def _lay_out_view(view: ViewCalls, n_planes: int) -> Layout:
    first, member_of = _distinct(view)
    present = np.any(view.codes >= 0, axis=1)
    counts = level_counts(view.codes, view.frequencies.shape[1])[first]
    has_gaps = counts.sum(axis=1) < present.sum()
    n_seen = (counts > 0).sum(axis=1)
    order = np.lexsort((-n_seen, ~has_gaps))
    # Whole vectors of features, on whole cache lines. The extra ones repeat the last, and have no copies.
    padded = np.pad(order, (0, -len(order) % PADDING), mode="edge")
    kept, counts, n_seen = first[padded], counts[padded], n_seen[order]

    ranked = np.argsort(-counts, axis=1, kind="stable").astype(np.int8)
    frequencies = np.where(view.frequencies[kept] > 0, view.frequencies[kept], 1.0)
    widths = np.array(
        [has_gaps.sum()]
        + [np.flatnonzero(n_seen > plane).max(initial=-1) + 1 for plane in range(1, n_planes)]
    )
    widths += -widths % PADDING
    starts = np.cumsum(widths) - widths
    n_columns = widths.sum()

    codes = view.codes.take(kept, axis=1)
    flags = np.zeros((len(codes), n_columns), dtype=np.uint8)
    column_frequency = np.ones(n_columns)
    flags[:, : widths[MISSING_PLANE]] = (codes[:, : widths[MISSING_PLANE]] < 0) & present[:, None]
    for plane in np.flatnonzero(widths[1:]) + 1:
        width, columns = widths[plane], slice(starts[plane], starts[plane] + widths[plane])
        flags[:, columns] = codes[:, :width] == ranked[:width, plane]
        column_frequency[columns] = frequencies[np.arange(width), ranked[:width, plane]]

    copies = np.bincount(np.argsort(order)[member_of], minlength=len(kept))
    exponents = view.weights[kept] * copies
    return Layout(
        flags=flags,
        present=present[None],
        column_start=np.array([0, n_columns]),
        feature_start=np.array([0, len(kept)]),
        plane_start=starts[None],
        plane_width=widths[None],
        column_frequency=column_frequency,
        reference_frequency=frequencies[np.arange(len(kept)), ranked[:, 0]],
        weight=view.weights[kept].astype(np.float64),
        copies=copies,
        rarest=frequencies.min(initial=1)[None],
        exponent_step=np.array([max(exponents.max(initial=1e-9) / 32_000, exponents.sum() / 2e9)]),
        log_off=(counts * np.log(frequencies)).sum(axis=1),
        stored_as=np.argsort(order)[member_of],
    )


def lay_out(views: Sequence[ViewCalls]) -> Layout:
    """The views of one cohort, whose rows are the same patients."""
    n_planes = max(view.frequencies.shape[1] for view in views)
    parts = [_lay_out_view(view, n_planes) for view in views]
    column_start = np.cumsum([0] + [part.flags.shape[1] for part in parts])
    feature_start = np.cumsum([0] + [len(part.weight) for part in parts])
    shifted = [
        part._replace(plane_start=part.plane_start + columns, stored_as=part.stored_as + features)
        for part, columns, features in zip(parts, column_start, feature_start, strict=False)
    ]
    joined = {
        name: np.concatenate(arrays, axis=1 if name == "flags" else 0)
        for name, arrays in zip(Layout._fields, zip(*shifted, strict=True), strict=True)
    }
    return Layout(**joined | {"column_start": column_start, "feature_start": feature_start})
