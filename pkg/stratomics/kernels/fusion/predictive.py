"""How well each cluster predicts a patient, relative to an empty cluster.

With prior counts p_l = a f_l and cluster counts n_l, a cell at level l scores

    log(1 + n_l / p_l) - log(1 + n / a).

A table row holds, for each column, that score less the score of the feature's reference level; the sum of
all reference scores is the row's offset. Slot k has two rows: 2k for outsiders, and 2k + 1 for its own
members, with every count lowered by one. A patient who stays put therefore changes nothing.
"""

from typing import Any

import numpy as np

from ..jit import kernel, leaf
from ..vector_math import dot_products, log32
from .clusters import mark_stale
from .layout import MISSING_PLANE
from .workspace import BLOCK, columns_of, features_of, plane_of


@kernel
def reset_tables(work: Any, all_on: bool) -> None:
    """Take up new switches and prior masses."""
    active, weight, copies, switched_on = work.active, work.weight, work.copies, work.switched_on
    for feature in range(len(active)):
        active[feature] = weight[feature] * copies[feature] * (1.0 if all_on else switched_on[feature])
    for view in range(len(work.labels)):
        mass = work.prior_mass[view]
        _invert(
            work.column_frequency[columns_of(work, view)], mass, work.column_scale[columns_of(work, view)]
        )
        _invert(
            work.reference_frequency[features_of(work, view)],
            mass,
            work.reference_scale[features_of(work, view)],
        )
        for slot in range(len(work.slots)):
            mark_stale(work, view, slot)


@leaf
def _invert(frequencies: np.ndarray, mass: float, scales: np.ndarray) -> None:
    for position in range(len(scales)):
        scales[position] = np.float32(1) / np.float32(mass * frequencies[position])


@kernel
def count_references(work: Any, view: int, slot: int, left: np.ndarray) -> None:
    """A cluster's count of each feature's reference level: whoever is in no plane."""
    size = np.float32(work.sizes[view, slot])
    for feature in range(len(left)):
        left[feature] = size
    for plane in range(work.plane_width.shape[1]):
        counts = work.counts[slot][plane_of(work, view, plane)]
        for feature in range(len(counts)):
            left[feature] -= counts[feature]


@leaf
def _gain(count: Any, own: Any, scale: Any) -> Any:
    return log32(np.float32(1) + max(count - own, np.float32(0)) * scale)


@kernel
def fill_row(work: Any, view: int, row: int) -> None:
    """Bring a view's part of one table row up to date."""
    slot, own = row >> 1, np.float32(row & 1)
    active = work.active[features_of(work, view)]
    scales = work.reference_scale[features_of(work, view)]
    counts = work.per_feature[0][features_of(work, view)]
    count_references(work, view, slot, counts)
    size, mass_scale = np.float32(work.sizes[view, slot]), np.float32(1 / work.prior_mass[view])
    complete = _gain(size, own, mass_scale)

    reference = work.per_feature[1][features_of(work, view)]
    offset = np.float32(0)
    for feature in range(len(reference)):
        gain = _gain(counts[feature], own, scales[feature])
        reference[feature] = gain
        offset += active[feature] * (gain - complete)

    # A feature with gaps has its own total, and a missing cell takes back the reference score.
    counts = work.counts[slot][plane_of(work, view, MISSING_PLANE)]
    table = work.tables[row][plane_of(work, view, MISSING_PLANE)]
    for feature in range(len(table)):
        observed = _gain(size - counts[feature], own, mass_scale)
        offset += active[feature] * (complete - observed)
        table[feature] = active[feature] * (observed - reference[feature])

    for plane in range(1, work.plane_width.shape[1]):
        counts = work.counts[slot][plane_of(work, view, plane)]
        scales = work.column_scale[plane_of(work, view, plane)]
        table = work.tables[row][plane_of(work, view, plane)]
        for feature in range(len(table)):
            table[feature] = active[feature] * (
                _gain(counts[feature], own, scales[feature]) - reference[feature]
            )

    work.offsets[view, row] = offset
    work.stale[view, row] = False


@kernel
def score_block(work: Any, view: int, first: int, slots: np.ndarray) -> None:
    """Score `BLOCK` patients from `first` as outsiders of the given clusters, into `work.scores`."""
    last = len(work.flags) - 1
    patients = (first, min(first + 1, last), min(first + 2, last), min(first + 3, last))
    begin, end, final = work.column_start[view], work.column_start[view + 1], len(slots) - 1
    for slot in slots:
        if work.stale[view, 2 * slot]:
            fill_row(work, view, 2 * slot)
    for start in range(0, len(slots), 3):
        rows = (2 * slots[start], 2 * slots[min(start + 1, final)], 2 * slots[min(start + 2, final)])
        sums = dot_products(work.flags, patients, work.tables, rows, begin, end)
        for member in range(BLOCK):
            for lane in range(3):
                score = work.offsets[view, rows[lane]] + sums[3 * member + lane]
                work.scores[view, member, rows[lane] >> 1] = score


@leaf
def score_all(work: Any, first: int) -> None:
    """`score_block` for every view and every cluster that has data in it."""
    for view in range(len(work.labels)):
        n_filled = 0
        for position in range(work.n_clusters):
            if work.sizes[view, work.slots[position]] > 0:
                work.per_slot[n_filled] = work.slots[position]
                n_filled += 1
        score_block(work, view, first, work.per_slot[:n_filled])


@kernel
def score_one(work: Any, view: int, patient: int, row: int) -> float:
    """One patient against one table row, as it stands."""
    begin, end = work.column_start[view], work.column_start[view + 1]
    return work.offsets[view, row] + dot_products(work.flags, (patient,), work.tables, (row,), begin, end)[0]


@leaf
def score_as_member(work: Any, patient: int, member: int) -> None:
    """Correct a block's scores for the clusters that hold this patient."""
    for view in range(len(work.labels)):
        own = work.labels[view, patient]
        if work.present[view, patient]:
            if work.stale[view, 2 * own + 1]:
                fill_row(work, view, 2 * own + 1)
            work.scores[view, member, own] = score_one(work, view, patient, 2 * own + 1)
