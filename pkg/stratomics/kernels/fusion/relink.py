"""Swap two clusters' labels in one view, and propose afresh who is fused.

Two views can find the same groups under different labels, and then nobody can fuse; no move of a single
patient repairs that. The swap leaves the likelihood as it is.

A patient's *anchor* is the cluster of their other fused views. A patient with no fused set is given a
random partner view as an auxiliary variable, whose cluster is the anchor. The view can be *linked* only
where its label equals the anchor, and the links in each cluster are proposed from a beta-binomial.
"""

from typing import Any

import numpy as np

from ..jit import kernel, leaf
from ..variates import draw_beta
from ..vector_math import log_gamma
from .clusters import add_counts, close_cluster, is_empty, open_cluster
from .prior import log_seating, log_set_probability
from .workspace import ALPHA, FUSION_PRIOR

# U-shaped: a cluster's patients are mostly all linked or all apart.
_LINKED, _APART = 0.5, 0.25
_PATIENT, _PARTNER, _LINK = range(3)


@kernel
def _log_links(n_linked: int, n_able: int) -> float:
    """The proposal's probability of one pattern of links, up to a constant that cancels."""
    return (
        log_gamma(_LINKED + n_linked)
        + log_gamma(_APART + n_able - n_linked)
        - log_gamma(_LINKED + _APART + n_able)
    )


@leaf
def _seat_link(seats: np.ndarray, view: int, partner: int, side: int, sign: int) -> None:
    """Change the seats as linking one patient's view does; sign -1 undoes it."""
    seats[view, side] -= sign
    if partner >= 0:
        seats[partner, side] -= sign
        seats[len(seats) - 1, side] += sign


@kernel
def list_members(work: Any) -> None:
    """Chain each view's patients by cluster, ending in -1, so that a try visits only its two."""
    n_views, n_patients = work.labels.shape
    for view in range(n_views):
        first, following = work.first_member[view], work.next_member[view]
        for slot in range(len(first)):
            first[slot] = -1
        for patient in range(n_patients):
            slot = work.labels[view, patient]
            following[patient], first[slot] = first[slot], patient


@kernel
def _propose_links(
    work: Any, view: int, pair: tuple[int, int], rng: np.random.Generator
) -> tuple[int, float]:
    """Fill `proposed_seats` and `per_customer`; return the patients listed, and the links' log ratio."""
    n_views = len(work.labels)
    labels, fused, seats, proposal = work.labels, work.fused, work.proposed_seats, work.per_customer
    fusion_prior = work.scalars[FUSION_PRIOR]
    log_pair = log_set_probability(fusion_prior, n_views, 2) - log_set_probability(fusion_prior, n_views, 0)
    log_pair += np.log(n_views - 1.0)
    log_further = np.log(np.sqrt(fusion_prior) / (1 - np.sqrt(fusion_prior)))
    for context in range(n_views + 1):
        seats[context, 0], seats[context, 1] = work.seats[context, pair[0]], work.seats[context, pair[1]]

    n_concerned, log_ratio = 0, 0.0
    for side in range(2):
        here, there = pair[side], pair[1 - side]
        chance = draw_beta(rng, _LINKED, _APART)
        able_before = linked_before = able_after = linked_after = 0
        patient = work.first_member[view, here]
        while patient >= 0:
            n_others, other = 0, 0
            for candidate in range(n_views):
                if candidate != view and fused[candidate, patient]:
                    n_others, other = n_others + 1, candidate
            if n_others == 0:
                other = int(rng.random() * (n_views - 1)) if n_views > 2 else 0
                other += other >= view
            partner, log_link = (other, log_pair) if n_others <= 1 else (-1, log_further)

            able_before += labels[other, patient] == here
            if fused[view, patient]:
                _seat_link(seats, view, partner, side, -1)
                linked_before, log_ratio = linked_before + 1, log_ratio - log_link
            seats[view, side] -= 1
            seats[view, 1 - side] += 1
            able_after += labels[other, patient] == there
            link = labels[other, patient] == there and rng.random() < chance
            if link:
                _seat_link(seats, view, partner, 1 - side, 1)
                linked_after, log_ratio = linked_after + 1, log_ratio + log_link
            proposal[_PATIENT, n_concerned], proposal[_PARTNER, n_concerned], proposal[_LINK, n_concerned] = (
                patient,
                partner,
                link,
            )
            n_concerned, patient = n_concerned + 1, work.next_member[view, patient]
        log_ratio += _log_links(linked_before, able_before) - _log_links(linked_after, able_after)
    return n_concerned, log_ratio


@kernel
def relink(work: Any, rng: np.random.Generator) -> None:
    """One try, after `list_members`. The second cluster may be new, and one of the two may be emptied."""
    n_views, n_clusters = len(work.labels), work.n_clusters
    view = int(rng.random() * n_views)
    one, two = int(rng.random() * n_clusters), int(rng.random() * n_clusters)
    birth = one == two
    pair = (work.slots[one], work.slots[n_clusters if birth else two])
    n_concerned, log_ratio = _propose_links(work, view, pair, rng)

    seats, weights = work.proposed_seats, (work.beta[pair[0]], work.beta[pair[1]])
    both = weights[0] + weights[1]
    emptied = (is_empty(seats, 0), is_empty(seats, 1))
    # A given pair is picked with probability 2 / K^2, and a given birth with 1 / K^2. A birth splits the
    # weight uniformly, with Jacobian `both`.
    if birth:
        if emptied[0] or emptied[1]:
            return
        share = draw_beta(rng, 1.0, 1.0)
        weights = (both * share, both * (1 - share))
        log_ratio += np.log(2 * both * (n_clusters / (n_clusters + 1.0)) ** 2)
    elif emptied[0] or emptied[1]:
        weights = (0.0, both) if emptied[0] else (both, 0.0)
        log_ratio -= np.log(2 * both * ((n_clusters - 1.0) / n_clusters) ** 2)
    for side in range(2):
        if not emptied[side]:
            log_ratio += log_seating(work, weights[side], seats, side)
        if side == 0 or not birth:
            log_ratio -= log_seating(work, work.beta[pair[side]], work.seats, pair[side])
    for context in range(n_views + 1):
        before = work.scalars[ALPHA] + work.n_customers[context]
        change = (
            seats[context, 0]
            + seats[context, 1]
            - work.seats[context, pair[0]]
            - work.seats[context, pair[1]]
        )
        log_ratio += log_gamma(before) - log_gamma(before + change)
    if not np.log(rng.random()) < log_ratio:
        return

    proposal = work.per_customer
    for row in range(n_concerned):
        patient, partner, link = proposal[_PATIENT, row], proposal[_PARTNER, row], proposal[_LINK, row] == 1
        work.labels[view, patient] = pair[0] + pair[1] - work.labels[view, patient]
        work.fused[view, patient] = link
        if partner >= 0:
            work.fused[partner, patient] = link
    first = work.first_member[view]
    first[pair[0]], first[pair[1]] = first[pair[1]], first[pair[0]]
    # (a, b) becomes (a + b, b), (a + b, -a), (b, -a) and then (b, a).
    add_counts(work, view, pair[1], pair[0], 1)
    add_counts(work, view, pair[0], pair[1], -1)
    add_counts(work, view, pair[1], pair[0], 1)
    add_counts(work, view, pair[1], pair[1], -2)
    if birth:
        open_cluster(work, 0.0)
    for side in range(2):
        for context in range(n_views + 1):
            work.n_customers[context] += seats[context, side] - work.seats[context, pair[side]]
            work.seats[context, pair[side]] = seats[context, side]
        work.beta[pair[side]] = weights[side]
        if emptied[side]:
            close_cluster(work, pair[side])
