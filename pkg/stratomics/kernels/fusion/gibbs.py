"""Each patient's fused set and clusters, drawn jointly given everyone else."""

from typing import Any

import numpy as np

from ..jit import kernel, leaf
from ..vector_math import exp_negative
from .clusters import close_cluster, has_room, is_empty, open_cluster, seat_patient
from .predictive import score_all, score_as_member, score_block
from .prior import TINY, unfused_probability
from .tables import move_patient
from .workspace import ALPHA, BETA_REST, BLOCK, FUSION_PRIOR, GAMMA

_NEGLIGIBLE = 1e-9


@leaf
def sum_agreeing(work: Any, position: int, agree: float) -> float:
    """The weight of all fused sets in the cluster at `position`, in time linear in the views.

    ``agreeing[v, r]`` sums over the ways in which r or more of the views from v on agree.
    """
    table, n_views = work.agreeing, len(work.labels)
    ways = table[n_views, 0], table[n_views, 1], table[n_views, 2] = 1.0, 0.0, 0.0
    for view in range(n_views - 1, -1, -1):
        joins, apart = agree * work.likelihood[view, position], 1 - agree
        ways = (joins + apart) * ways[0], joins * ways[0] + apart * ways[1], joins * ways[1] + apart * ways[2]
        table[view, 0], table[view, 1], table[view, 2] = ways
    return ways[2]


@kernel
def full_conditional(work: Any, patient: int, member: int) -> float:
    """From `work.scores`, fill `work.odds` for a patient who is not seated, and return its last row's sum.

    Positions follow `work.slots`, and position K is a new cluster. Row v holds the probabilities for view v
    if it is not fused. The last row holds the odds of a fused set in each cluster, and at K + 1 of none.
    """
    n_views, n_clusters = len(work.labels), work.n_clusters
    alpha, agree = work.scalars[ALPHA], np.sqrt(work.scalars[FUSION_PRIOR])
    # An unsigned index spares the test for a negative one.
    likelihood, odds, in_use = work.likelihood, work.odds, work.slots[:n_clusters]
    for view in range(n_views):
        logs, scores, sizes = likelihood[view], work.scores[view, member], work.sizes[view]
        present = work.present[view, patient]
        for position, slot in enumerate(in_use):
            logs[position] = scores[np.uintp(slot)] if present and sizes[np.uintp(slot)] > 0 else 0.0
        logs[n_clusters] = 0.0
    if agree == 1.0:
        # Views that must agree may disagree by more than a float can hold, so add them up as logs.
        for view in range(1, n_views):
            for position in range(n_clusters):
                likelihood[0, position] += likelihood[view, position]
                likelihood[view, position] = 0.0

    for context in range(n_views + 1):
        prior, seats, beta = odds[context], work.seats[context], work.beta
        scale = 1.0 / (work.n_customers[context] + alpha)
        for position, slot in enumerate(in_use):
            prior[position] = (seats[np.uintp(slot)] + alpha * beta[np.uintp(slot)]) * scale
        prior[n_clusters] = alpha * work.scalars[BETA_REST] * scale

    for view in range(n_views):
        best = total = 0.0
        for position in range(n_clusters):
            best = max(best, likelihood[view, position])
        for position in range(n_clusters + 1):
            # The floor keeps products of these out of the slow, subnormal range.
            likelihood[view, position] = exp_negative(max(likelihood[view, position] - best, -200.0))
            odds[view, position] *= likelihood[view, position]
            total += odds[view, position]
        scale = 1.0 / total
        for position in range(n_clusters + 1):
            likelihood[view, position] *= scale
            odds[view, position] *= scale

    total = odds[n_views, n_clusters + 1] = unfused_probability(agree, n_views)
    for position in range(n_clusters + 1):
        odds[n_views, position] *= sum_agreeing(work, position, agree)
        total += odds[n_views, position]
    return total


@kernel
def _add_p_fused(work: Any, patient: int, total: float, sums: np.ndarray) -> None:
    """After `full_conditional`, add each pair of views' chance of being fused, which varies less than a draw.

    Given the fused set's cluster, the views agree independently, and any set with a pair is large enough.
    """
    n_views, agree = len(work.labels), np.sqrt(work.scalars[FUSION_PRIOR])
    if n_views == 2:
        sums[0, patient] += 1 - work.odds[n_views, work.n_clusters + 1] / total
        return
    for position in range(work.n_clusters + 1):
        odds = work.odds[n_views, position]
        if odds > _NEGLIGIBLE * total:
            weight, pair = odds / (total * sum_agreeing(work, position, agree)) * work.agreeing[0, 0], 0
            for one in range(n_views):
                first = weight * _agreement(work.likelihood[one, position], agree)
                for two in range(one + 1, n_views):
                    sums[pair, patient] += first * _agreement(work.likelihood[two, position], agree)
                    pair += 1


@leaf
def _agreement(likelihood: float, agree: float) -> float:
    return agree * likelihood / (agree * likelihood + (1 - agree))


@leaf
def _pick(odds: np.ndarray, target: float, last: int) -> int:
    chosen = 0
    for position in range(last + 1):
        if odds[position] > 0:
            chosen = position
            target -= odds[position]
            if target < 0:
                break
    return chosen


@kernel
def _new_cluster(work: Any, n_before: int, rng: np.random.Generator) -> int:
    """A cluster beyond the first `n_before`: one that this patient has just opened, or a fresh one."""
    mass = work.scalars[BETA_REST]
    for position in range(n_before, work.n_clusters):
        mass += work.beta[work.slots[position]]
    target = rng.random() * mass
    for position in range(n_before, work.n_clusters):
        target -= work.beta[work.slots[position]]
        if target < 0:
            return work.slots[position]
    rest = work.scalars[BETA_REST]
    left = rng.random() ** (1.0 / work.scalars[GAMMA])  # 1 - Beta(1, gamma)
    work.scalars[BETA_REST] = max(rest * left, TINY)
    return open_cluster(work, max(rest * (1.0 - left), TINY))


@kernel
def _draw_assignment(work: Any, patient: int, total: float, rng: np.random.Generator) -> None:
    """Set the patient's fused set, and leave their clusters in `work.per_view`."""
    n_views, n_before = len(work.labels), work.n_clusters
    agree = np.sqrt(work.scalars[FUSION_PRIOR])
    shared = _pick(work.odds[n_views], rng.random() * total, n_before + 1)
    shared_slot, needed = -1, 2
    if shared <= n_before:
        sum_agreeing(work, shared, agree)
        shared_slot = work.slots[shared] if shared < n_before else _new_cluster(work, n_before, rng)
    for view in range(n_views):
        joins = False
        if shared_slot >= 0:
            apart = (1 - agree) * work.agreeing[view + 1, needed]
            joins = apart == 0 or rng.random() * work.agreeing[view, needed] >= apart
        work.fused[view, patient] = joins
        if joins:
            work.per_view[view], needed = shared_slot, max(needed - 1, 0)
        else:
            alone = _pick(work.odds[view], rng.random(), n_before)
            work.per_view[view] = work.slots[alone] if alone < n_before else _new_cluster(work, n_before, rng)


@kernel
def update_patients(work: Any, p_fused: np.ndarray, is_recorded: bool, rng: np.random.Generator) -> bool:
    """One pass over the cohort, which may add to `p_fused`, pairs by patients. False if the slots ran out."""
    n_views, n_patients = work.labels.shape
    for patient in range(n_patients):
        if not has_room(work):
            return False
        member = patient % BLOCK
        if member == 0:
            score_all(work, patient)
        score_as_member(work, patient, member)
        seat_patient(work, patient, -1)
        for view in range(n_views):
            if is_empty(work.seats, work.labels[view, patient]):
                work.scalars[BETA_REST] += close_cluster(work, work.labels[view, patient])

        total = full_conditional(work, patient, member)
        if is_recorded:
            _add_p_fused(work, patient, total, p_fused)
        _draw_assignment(work, patient, total, rng)

        for view in range(n_views):
            old, new = work.labels[view, patient], work.per_view[view]
            work.labels[view, patient] = new
            if new != old and work.present[view, patient]:
                move_patient(work, view, patient, old, -1)
                move_patient(work, view, patient, new, 1)
                if member < BLOCK - 1:
                    work.per_slot[0], work.per_slot[1] = old, new
                    score_block(work, view, patient - member, work.per_slot[:2])
        seat_patient(work, patient, 1)
    return True
