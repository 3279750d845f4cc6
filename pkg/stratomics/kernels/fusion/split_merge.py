"""Split one cluster's customers in two, or merge two clusters, by sequential allocation (Dahl 2003).

The switches are summed out of the ratio, so the proposal must not see them: it scores with every feature
on. Its tables are renewed only as the two parts grow by half, which any proposal is free to do. The two
parts are built in the first two free slots.
"""

from typing import Any

import numpy as np

from ..jit import kernel, leaf
from ..variates import draw_beta
from ..vector_math import softplus
from .clusters import add_counts, close_cluster, count_patient, open_cluster
from .evidence import add_scaled, copy_scaled, fill_evidence, log_likelihood
from .predictive import score_one
from .prior import log_seating
from .tables import fill_rows

_PATIENT, _CONTEXT, _SIDE = range(3)


@leaf
def _includes_view(work: Any, patient: int, context: int, view: int) -> bool:
    return work.fused[view, patient] if context == len(work.labels) else context == view


@leaf
def _random_customer(work: Any, rng: np.random.Generator) -> tuple[int, int, int]:
    """A customer's patient, context and cluster."""
    n_views, n_patients = work.labels.shape
    patient, view = int(rng.random() * n_patients), int(rng.random() * n_views)
    return patient, n_views if work.fused[view, patient] else view, work.labels[view, patient]


@kernel
def _list_customers(
    work: Any, one: tuple[int, int, int], two: tuple[int, int, int], rng: np.random.Generator
) -> int:
    """List the customers of both anchors' clusters in `per_customer`, anchors first, then shuffled."""
    n_views, n_patients = work.labels.shape
    proposal = work.per_customer
    proposal[_PATIENT, 0], proposal[_CONTEXT, 0], proposal[_SIDE, 0] = one[0], one[1], 0
    proposal[_PATIENT, 1], proposal[_CONTEXT, 1], proposal[_SIDE, 1] = two[0], two[1], 1
    n_listed = 2
    for patient in range(n_patients):
        shared_listed = False
        for view in range(n_views):
            fused, slot = work.fused[view, patient], work.labels[view, patient]
            if (slot != one[2] and slot != two[2]) or (fused and shared_listed):
                continue
            shared_listed |= fused
            context = n_views if fused else view
            if (patient == one[0] and context == one[1]) or (patient == two[0] and context == two[1]):
                continue
            place = 2 + int(rng.random() * (n_listed - 1))
            for field in range(3):
                proposal[field, n_listed] = proposal[field, place]
            proposal[_PATIENT, place], proposal[_CONTEXT, place], proposal[_SIDE, place] = (
                patient,
                context,
                slot != one[2],
            )
            n_listed += 1
    return n_listed


@kernel
def _allocate(work: Any, n_listed: int, choose: bool, floor: float, rng: np.random.Generator) -> float:
    """The log probability of the sides, drawn here if `choose` and else as listed. Stops below `floor`."""
    n_views, proposal, seats = len(work.labels), work.per_customer, work.proposed_seats
    parts = (work.slots[work.n_clusters], work.slots[work.n_clusters + 1])
    for context in range(n_views + 1):
        seats[context, 0] = seats[context, 1] = 0
    log_proposal, renew_at = 0.0, 2
    for row in range(n_listed):
        patient, context = proposal[_PATIENT, row], proposal[_CONTEXT, row]
        if row == renew_at:
            renew_at += renew_at // 2
            for view in range(n_views):
                for part in parts:
                    if work.stale[view, part]:
                        fill_rows(work, view, part)
        if row >= 2:
            log_odds = np.log((seats[context, 1] + 0.5) / (seats[context, 0] + 0.5))
            for view in range(n_views):
                if _includes_view(work, patient, context, view) and work.present[view, patient]:
                    log_odds += score_one(work, view, patient, 2 * parts[1])
                    log_odds -= score_one(work, view, patient, 2 * parts[0])
            log_first = -softplus(log_odds)
            if choose:
                proposal[_SIDE, row] = np.log(rng.random()) >= log_first
            log_proposal += log_first + proposal[_SIDE, row] * log_odds
            if log_proposal < floor:
                break
        seats[context, proposal[_SIDE, row]] += 1
        for view in range(n_views):
            if _includes_view(work, patient, context, view):
                count_patient(work, view, patient, parts[proposal[_SIDE, row]], 1)
    return log_proposal


@kernel
def _clear(work: Any, slot: int) -> None:
    for view in range(len(work.labels)):
        add_counts(work, view, slot, slot, -1)
        work.seats[view, slot] = 0
    work.seats[len(work.labels), slot] = 0


@kernel
def _log_split_ratio(work: Any, whole: int, parts: tuple[int, int], sign: float) -> float:
    """log p(parts) / p(whole), with the Jacobian of the weights. `sign` is 1 if the chain holds the whole."""
    factors = work.proposed_factor
    copy_scaled(work.log_bayes_factor, 1.0, factors)
    add_scaled(work.evidence[whole], -sign, factors)
    log_ratio = np.log(work.beta[whole]) - log_seating(work, work.beta[whole], work.seats, whole)
    for part in parts:
        add_scaled(work.evidence[part], sign, factors)
        log_ratio += log_seating(work, work.beta[part], work.seats, part)
    for view in range(len(work.labels)):
        gain = log_likelihood(work, view, factors) - log_likelihood(work, view, work.log_bayes_factor)
        log_ratio += sign * gain
    return log_ratio


@kernel
def _relabel(work: Any, n_listed: int, targets: tuple[int, int]) -> None:
    proposal = work.per_customer
    for row in range(n_listed):
        for view in range(len(work.labels)):
            if _includes_view(work, proposal[_PATIENT, row], proposal[_CONTEXT, row], view):
                work.labels[view, proposal[_PATIENT, row]] = targets[proposal[_SIDE, row]]
    copy_scaled(work.proposed_factor, 1.0, work.log_bayes_factor)


@kernel
def _pool(work: Any, parts: tuple[int, int], whole: int) -> None:
    """Make an empty slot the sum of two clusters."""
    work.beta[whole] = work.beta[parts[0]] + work.beta[parts[1]]
    for context in range(len(work.seats)):
        work.seats[context, whole] = work.seats[context, parts[0]] + work.seats[context, parts[1]]
    for view in range(len(work.labels)):
        for part in parts:
            add_counts(work, view, part, whole, 1)
        fill_evidence(work, view, whole)


@kernel
def split_or_merge(work: Any, rng: np.random.Generator) -> None:
    """One try. It needs the evidence up to date and tables with every feature on, and keeps them so."""
    one, two = _random_customer(work, rng), _random_customer(work, rng)
    if one[0] == two[0] and one[1] == two[1]:
        return
    spare = (work.slots[work.n_clusters], work.slots[work.n_clusters + 1])
    threshold = np.log(rng.random())

    if one[2] == two[2]:
        whole, n_listed = one[2], _list_customers(work, one, two, rng)
        log_proposal = _allocate(work, n_listed, True, -np.inf, rng)
        share = draw_beta(rng, 1.0, 1.0)
        for side in range(2):
            work.beta[spare[side]] = work.beta[whole] * (1 - share if side else share)
            for context in range(len(work.seats)):
                work.seats[context, spare[side]] = work.proposed_seats[context, side]
            for view in range(len(work.labels)):
                fill_evidence(work, view, spare[side])
        if threshold < _log_split_ratio(work, whole, spare, 1.0) - log_proposal:
            _relabel(work, n_listed, spare)
            for part in spare:
                open_cluster(work, work.beta[part])
            close_cluster(work, whole)
            _clear(work, whole)
            return
    else:
        parts, whole = (one[2], two[2]), spare[0]
        _pool(work, parts, whole)
        # The reverse proposal's probability is at most 1, so most merges fail without it being computed.
        floor = threshold + _log_split_ratio(work, whole, parts, -1.0)
        if floor < 0:
            _clear(work, whole)
            n_listed = _list_customers(work, one, two, rng)
            if _allocate(work, n_listed, False, floor, rng) > floor:
                _relabel(work, n_listed, (whole, whole))
                for slot in spare:
                    _clear(work, slot)
                _pool(work, parts, whole)
                open_cluster(work, work.beta[whole])
                for part in parts:
                    close_cluster(work, part)
                    _clear(work, part)
                return
    for slot in spare:
        _clear(work, slot)
        work.beta[slot] = 0.0
