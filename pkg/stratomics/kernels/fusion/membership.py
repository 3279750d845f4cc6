"""The chance that a patient belongs to each group of a fitted cohort.

In one draw, the Gibbs step gives a patient's probability of each *cell*: a combination of one cluster in
each view. The cohort's patients in that cell then vote for their groups, with one further vote that decides
where the cell is empty. It takes the views as independent given the group, so an idle view changes nothing.
"""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from ..compiler.record import as_record
from ..jit import entry, kernel
from .clusters import recount, seat_patient
from .evidence import add_scaled
from .gibbs import full_conditional, sum_agreeing
from .layout import Layout
from .predictive import score_all, score_as_member
from .tables import reset_tables
from .workspace import BLOCK, FUSION_PRIOR, Arrays, allocate

_NEGLIGIBLE = 1e-7


class Votes(NamedTuple):
    """Who sits where in one draw."""

    cells: np.ndarray
    """The occupied cells, by views."""
    cell_votes: np.ndarray
    """Cells by groups: the members of each group, over the cell's members plus one."""
    prior: np.ndarray
    """Each group's share of the cohort."""
    view_ratios: np.ndarray
    """Views by clusters (and a new one) by groups: a group's share of the cluster, over its prior."""
    scratch: np.ndarray


def _count_votes(labels: np.ndarray, groups: np.ndarray, n_clusters: int) -> Votes:
    labels, groups = labels[:, groups >= 0], groups[groups >= 0]
    n_groups = groups.max() + 1

    def members(places: np.ndarray, n_places: int) -> np.ndarray:
        return np.bincount(places * n_groups + groups, minlength=n_places * n_groups).reshape(-1, n_groups)

    cell = joint_labels(labels)
    _, first = np.unique(cell, return_index=True)
    in_cell = members(cell, len(first))
    prior = np.bincount(groups) / len(groups)
    in_cluster = np.stack([members(view, n_clusters + 1) for view in labels]) + prior
    return Votes(
        np.ascontiguousarray(labels[:, first].T),
        in_cell / (in_cell.sum(axis=1, keepdims=True) + 1),
        prior,
        in_cluster / in_cluster.sum(axis=2, keepdims=True) / prior.clip(min=_NEGLIGIBLE),
        np.empty(n_groups),
    )


def joint_labels(labels: np.ndarray) -> np.ndarray:
    """From views by patients, one label that patients share if they share a cluster in every view."""
    joint = labels[0].astype(np.int64)
    for view in labels:
        combined = joint * (int(view.max()) + 1) + view
        joint = (np.cumsum(np.bincount(combined) > 0) - 1)[combined]
    return joint


@kernel
def _shared_prior(work: Any, position: int, agree: float) -> float:
    """The shared context's prior for a cluster, taken back out of `work.odds`."""
    weight = work.odds[len(work.labels), position]
    return weight / sum_agreeing(work, position, agree) if weight > 0 else 0.0


@kernel
def _cell_odds(work: Any, cell: np.ndarray, agree: float) -> float:
    """Sum over the fused sets that could put a patient in a cell."""
    n_views = len(cell)
    total = work.odds[n_views, work.n_clusters + 1]
    for view in range(n_views):
        total *= work.odds[view, cell[view]]
    for first in range(n_views - 1):
        # The sets whose first view is `first`, with no other view yet, and with one or more.
        shared, alone, joined = cell[first], 1.0, 0.0
        for view in range(n_views):
            apart = (1 - agree) * work.odds[view, cell[view]]
            joins = agree * work.likelihood[view, shared] if view >= first and cell[view] == shared else 0.0
            if view == first:
                alone *= joins
            else:
                alone, joined = alone * apart, joined * (apart + joins) + alone * joins
        if joined > 0:
            total += joined * _shared_prior(work, shared, agree)
    return total


@kernel
def _add_further_vote(work: Any, votes: Votes, patient: int, weight: float, shares: np.ndarray) -> None:
    odds, total = votes.scratch, 0.0
    for group in range(len(shares)):
        odds[group] = votes.prior[group]
        for view in range(len(work.labels)):
            if work.present[view, patient]:
                ratio = 0.0
                for position in range(work.n_clusters + 1):
                    ratio += work.odds[view, position] * votes.view_ratios[view, position, group]
                odds[group] *= ratio
        total += odds[group]
    add_scaled(odds, weight / total, shares)


@entry
def _add_memberships(
    layout: Layout,
    arrays: Arrays,
    votes: Votes,
    pair: tuple[int, int],
    shares: np.ndarray,
    p_fused: np.ndarray,
) -> None:
    """The layout's last patients are scored; those among them who have labels are left out in turn."""
    work = as_record((layout, arrays))
    n_views, n_labelled = arrays.labels.shape
    first, agree = len(layout.flags) - len(shares), np.sqrt(arrays.scalars[FUSION_PRIOR])
    recount(work)
    reset_tables(work, False)
    for row in range(len(shares)):
        patient, member = first + row, row % BLOCK
        if member == 0:
            score_all(work, patient)
        if patient < n_labelled:
            score_as_member(work, patient, member)
            seat_patient(work, patient, -1)
        total = full_conditional(work, patient, member)
        if patient < n_labelled:
            seat_patient(work, patient, 1)

        undecided = 1.0
        for cell in range(len(votes.cells)):
            chance = _cell_odds(work, votes.cells[cell], agree) / total
            if chance > _NEGLIGIBLE:
                for group in range(shares.shape[1]):
                    shares[row, group] += chance * votes.cell_votes[cell, group]
                    undecided -= chance * votes.cell_votes[cell, group]
        _add_further_vote(work, votes, patient, undecided, shares[row])
        for position in range(work.n_clusters + 1):
            both = _shared_prior(work, position, agree) / total
            for view in range(n_views):
                both *= agree * work.likelihood[view, position] + (0.0 if view in pair else 1 - agree)
            p_fused[row] += both


def memberships(
    layout: Layout, draw: Mapping[str, np.ndarray], groups: np.ndarray, pair: tuple[int, int], n_scored: int
) -> tuple[np.ndarray, np.ndarray]:
    """In one draw, the last `n_scored` patients' chance of each group, and of fusing a pair of views.

    The draw and `groups` (negative for no group) cover the layout's first patients.
    """
    n_clusters = len(draw["beta"])
    arrays = allocate(layout, draw, n_clusters + 1)
    votes = _count_votes(arrays.labels, groups, n_clusters)
    shares, p_fused = np.zeros((n_scored, votes.cell_votes.shape[1])), np.zeros(n_scored)
    _add_memberships(layout, arrays, votes, pair, shares, p_fused)
    return shares, p_fused
