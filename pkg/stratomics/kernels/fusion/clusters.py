"""The clusters' counts and customers, and which slots are in use."""

from typing import Any

import numpy as np

from ..jit import kernel, leaf
from .workspace import columns_of, plane_of


@kernel
def count_patient(work: Any, view: int, patient: int, slot: int, sign: int) -> None:
    """Add a patient's calls in one view to a cluster's counts, or with sign -1 take them out."""
    if work.present[view, patient]:
        flags, counts = work.flags[patient][columns_of(work, view)], work.counts[slot][columns_of(work, view)]
        step = np.float32(sign)
        for column in range(len(counts)):
            counts[column] += step * np.float32(flags[column])
        work.sizes[view, slot] += sign
        work.stale[view, slot] = True


@kernel
def add_counts(work: Any, view: int, source: int, target: int, sign: int) -> None:
    """Add `sign` times one slot's counts in a view to another's, or to its own."""
    given, counts = work.counts[source][columns_of(work, view)], work.counts[target][columns_of(work, view)]
    step = np.float32(sign)
    for column in range(len(counts)):
        counts[column] += step * given[column]
    work.sizes[view, target] += sign * work.sizes[view, source]
    work.stale[view, target] = True


@kernel
def count_references(work: Any, view: int, slot: int, left: np.ndarray) -> None:
    """A cluster's count of each feature's reference level: its patients less those at other levels."""
    size = np.float32(work.sizes[view, slot])
    for feature in range(len(left)):
        left[feature] = size
    for plane in range(work.plane_width.shape[1]):
        counts = work.counts[slot][plane_of(work, view, plane)]
        for feature in range(len(counts)):
            left[feature] -= counts[feature]


@leaf
def seat_patient(work: Any, patient: int, sign: int) -> None:
    """Add a patient's customers to the contexts' counts, or with sign -1 take them out."""
    n_views = len(work.labels)
    shared_seated = False
    for view in range(n_views):
        fused = work.fused[view, patient]
        if not (fused and shared_seated):
            context = n_views if fused else view
            work.seats[context, work.labels[view, patient]] += sign
            work.n_customers[context] += sign
            shared_seated |= fused


@leaf
def is_empty(seats: np.ndarray, slot: int) -> bool:
    total = 0
    for context in range(len(seats)):
        total += seats[context, slot]
    return total == 0


@leaf
def open_cluster(work: Any, weight: float) -> int:
    """Take the first free slot into use."""
    slot: int = work.slots[work.n_clusters]
    work.n_clusters += 1
    work.beta[slot] = weight
    return slot


@leaf
def close_cluster(work: Any, slot: int) -> float:
    """Make a slot the first free one, if it is in use, and return the weight that it had."""
    for position in range(work.n_clusters):
        if work.slots[position] == slot:
            work.n_clusters -= 1
            work.slots[position] = work.slots[work.n_clusters]
            work.slots[work.n_clusters] = slot
            break
    weight: float = work.beta[slot]
    work.beta[slot] = 0.0
    return weight


@leaf
def has_room(work: Any) -> bool:
    """Whether any one move can find the free slots that it needs."""
    return bool(work.n_clusters + len(work.labels) + 2 <= len(work.slots))


@kernel
def recount(work: Any) -> None:
    """Fill a new workspace's counts from the labels."""
    for patient in range(work.labels.shape[1]):
        seat_patient(work, patient, 1)
        for view in range(len(work.labels)):
            count_patient(work, view, patient, work.labels[view, patient], 1)
