"""Each cluster's log predictive probabilities, relative to an empty cluster, as rows of whole numbers.

With prior counts p_l = a f_l and cluster counts n_l, a cell at level l scores its feature's exponent times

    log(1 + n_l / p_l) - log(1 + n / a).

The first term is the level's *gain*. A table row holds, for each column, its gain less that of the feature's
reference level; the score of a patient who is at every reference level is the row's offset. Slot k has two
rows: 2k for outsiders, and 2k + 1 for its own members, with every count lowered by one. A patient who stays
put therefore changes nothing.

Gains are rounded to their view's *unit*, which lets the largest possible one fit an int16. An instruction
then handles twice as many as it would floats, and their sums are exact.
"""

from typing import Any

import numpy as np

from ..compiler.intrinsics import where
from ..jit import kernel, leaf
from ..vector_math import log64, rough_log2
from .clusters import count_patient, count_references
from .layout import MISSING_PLANE
from .workspace import columns_of, features_of, plane_of


@kernel
def reset_tables(work: Any, all_on: bool) -> None:
    """Take up new switches and prior masses."""
    for view in range(len(work.labels)):
        mass, features, columns = work.prior_mass[view], features_of(work, view), columns_of(work, view)
        largest = np.log2(2 + work.labels.shape[1] / (mass * work.rarest[view]))
        bits = largest * work.exponent_step[view]
        active, weight, copies = work.active[features], work.weight[features], work.copies[features]
        switched_on, n_with_gaps = work.switched_on[features], work.plane_width[view, MISSING_PLANE]
        complete = 0.0
        for feature in range(len(active)):
            exponent = weight[feature] * copies[feature] * (1.0 if all_on else switched_on[feature])
            active[feature] = exponent / bits
            complete += exponent * (feature >= n_with_gaps)
        work.unit[view], work.complete_exponent[view] = bits * np.log(2.0), complete
        _invert(work.column_frequency[columns], mass, work.column_scale[columns])
        _invert(work.reference_frequency[features], mass, work.reference_scale[features])
        for slot in range(len(work.slots)):
            work.stale[view, slot] = True


@leaf
def _invert(frequencies: np.ndarray, mass: float, scales: np.ndarray) -> None:
    for position in range(len(scales)):
        scales[position] = np.float32(1) / np.float32(mass * frequencies[position])


@leaf
def _ratio(count: Any, own: Any, scale: Any) -> Any:
    return np.float32(1) + max(count - own, np.float32(0)) * scale


@leaf
def _gain(active: Any, ratio: Any) -> Any:
    return np.int16(np.int32(active * rough_log2(ratio) + np.float32(0.5)))


@kernel
def _fill_gains(
    counts: np.ndarray, own: Any, scales: np.ndarray, active: np.ndarray, gains: np.ndarray
) -> None:
    for feature in range(len(gains)):
        gains[feature] = _gain(active[feature], _ratio(counts[feature], own, scales[feature]))


@kernel
def _complete_row(work: Any, view: int, row: int) -> None:
    """What changes with a cluster's size: a row's offset, and its entries for missing cells."""
    features, slot, own = features_of(work, view), row >> 1, np.float32(row & 1)
    active, reference, offset = work.active[features], work.reference_gains[row][features], np.int32(0)
    for feature in range(len(reference)):
        offset = np.int32(offset + reference[feature])

    # A feature with gaps has its own total, and a missing cell takes back the reference score.
    size, scale = np.float32(work.sizes[view, slot]), np.float32(1 / work.prior_mass[view])
    columns = plane_of(work, view, MISSING_PLANE)
    missing, table = work.counts[slot][columns], work.tables[row][columns]
    for feature in range(len(table)):
        observed = _gain(active[feature], _ratio(size - missing[feature], own, scale))
        table[feature], offset = observed - reference[feature], np.int32(offset - observed)
    total = log64(1.0 + max(size - own, 0.0) / work.prior_mass[view])
    work.offsets[view, row] = offset * work.unit[view] - total * work.complete_exponent[view]


@kernel
def fill_rows(work: Any, view: int, slot: int) -> None:
    """Bring a view's part of a slot's two rows up to date."""
    features = features_of(work, view)
    active, left = work.active[features], work.reference_counts[slot][features]
    count_references(work, view, slot, left)
    for row in range(2 * slot, 2 * slot + 2):
        own, reference = np.float32(row & 1), work.reference_gains[row][features]
        _fill_gains(left, own, work.reference_scale[features], active, reference)
        for plane in range(1, work.plane_width.shape[1]):
            columns = plane_of(work, view, plane)
            table = work.tables[row][columns]
            _fill_gains(work.counts[slot][columns], own, work.column_scale[columns], active, table)
            for feature in range(len(table)):
                table[feature] -= reference[feature]
        _complete_row(work, view, row)
    work.stale[view, slot] = False


@kernel
def _shift_rows(work: Any, view: int, patient: int, renewed: int) -> None:
    """At a patient's levels, the renewed row takes `work.new_gains`, and its partner the gains that it had.

    All of a feature's entries fall when its reference's gain rises.
    """
    features, partner = features_of(work, view), renewed ^ 1
    new, at_reference = work.new_gains[features], work.at_reference[features]
    reference, other_reference = (
        work.reference_gains[renewed][features],
        work.reference_gains[partner][features],
    )
    for plane in range(1, work.plane_width.shape[1]):
        columns = plane_of(work, view, plane)
        flags = work.flags[patient][columns]
        table, other = work.tables[renewed][columns], work.tables[partner][columns]
        for feature in range(len(flags)):
            here, there, before = flags[feature] > 0, at_reference[feature] > 0, table[feature]
            rise = np.int16(new[feature] - reference[feature])
            lag = np.int16(reference[feature] - other_reference[feature])
            table[feature] = where(here, rise, before - where(there, rise, 0))
            other[feature] = where(here, before + lag, other[feature] - where(there, lag, 0))
    for feature in range(len(new)):
        there, before = at_reference[feature] > 0, reference[feature]
        reference[feature] = where(there, new[feature], before)
        other_reference[feature] = where(there, before, other_reference[feature])
    for row in (renewed, partner):
        _complete_row(work, view, row)


@kernel
def move_patient(work: Any, view: int, patient: int, slot: int, sign: int) -> None:
    """`count_patient`, keeping the slot's rows up to date if they were, for one log a feature.

    Only the patient's own levels change. A slot's two rows hold the gains at counts n and n - 1.
    After a step of one, only one of them needs a new gain.
    """
    if work.stale[view, slot] or not work.present[view, patient]:
        count_patient(work, view, patient, slot, sign)
        return
    work.sizes[view, slot] += sign
    features, renewed, step = features_of(work, view), 2 * slot + (sign < 0), np.float32(sign)
    # `ratios` is 0 between calls. Where it is still 0 after this loop, the patient is at the reference level.
    ratios, own = work.ratios[features], np.float32(renewed & 1)
    for plane in range(work.plane_width.shape[1]):
        columns = plane_of(work, view, plane)
        flags, counts = work.flags[patient][columns], work.counts[slot][columns]
        scales = work.column_scale[columns]
        for feature in range(len(counts)):
            flag = np.float32(flags[feature])
            count = counts[feature] = counts[feature] + step * flag
            ratios[feature] += flag * _ratio(count, own, scales[feature])

    counts, scales = work.reference_counts[slot][features], work.reference_scale[features]
    active, new, at_reference = work.active[features], work.new_gains[features], work.at_reference[features]
    for feature in range(len(counts)):
        flag = ratios[feature] == 0
        count = counts[feature] = counts[feature] + step * np.float32(flag)
        ratio = ratios[feature] + np.float32(flag) * _ratio(count, own, scales[feature])
        new[feature], at_reference[feature], ratios[feature] = _gain(active[feature], ratio), flag, 0
    _shift_rows(work, view, patient, renewed)
