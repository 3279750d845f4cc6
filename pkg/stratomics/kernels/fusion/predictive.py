"""How well each cluster predicts a patient: the patient's flags times a row of the tables."""

from typing import Any

import numpy as np

from ..compiler.intrinsics import dot_products
from ..jit import kernel, leaf
from .tables import fill_rows
from .workspace import BLOCK


@kernel
def score_block(work: Any, view: int, first: int, slots: np.ndarray) -> None:
    """Score `BLOCK` patients from `first` as outsiders of the given clusters, into `work.scores`."""
    last = len(work.flags) - 1
    patients = (first, min(first + 1, last), min(first + 2, last), min(first + 3, last))
    begin, end, final = work.column_start[view], work.column_start[view + 1], len(slots) - 1
    for slot in slots:
        if work.stale[view, slot]:
            fill_rows(work, view, slot)
    for start in range(0, len(slots), 2):
        rows = (2 * slots[start], 2 * slots[min(start + 1, final)])
        sums = dot_products(work.flags, patients, work.tables, rows, begin, end)
        for member in range(BLOCK):
            for lane in range(2):
                score = work.offsets[view, rows[lane]] + sums[2 * member + lane] * work.unit[view]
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
    flagged = dot_products(work.flags, (patient,), work.tables, (row,), begin, end)[0]
    return work.offsets[view, row] + flagged * work.unit[view]


@leaf
def score_as_member(work: Any, patient: int, member: int) -> None:
    """Correct a block's scores for the clusters that hold this patient."""
    for view in range(len(work.labels)):
        own = work.labels[view, patient]
        if work.present[view, patient]:
            if work.stale[view, own]:
                fill_rows(work, view, own)
            work.scores[view, member, own] = score_one(work, view, patient, 2 * own + 1)
