"""A chain's working state: its labels and parameters, and all that is derived from them.

In the terms of the Chinese restaurant franchise (Teh et al. 2006), a *customer* is what gets a cluster: a
patient's set of fused views, or one of their other views. The customers of view v sit in *context*
(restaurant) v, and fused sets in the last, shared context. Clusters are stored in *slots*; a slot that is not
in use has no customers and zero counts. Kernels take `work`: `Layout` and `Arrays` as one record.
"""

import math
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from ..buffers import aligned_zeros
from ..jit import leaf
from .layout import Layout

BLOCK = 4
"""Patients scored at a time."""

ALPHA, GAMMA, FUSION_PRIOR, BETA_REST = range(4)
"""Positions in `scalars`."""


class Arrays(NamedTuple):
    """The mutable part of a workspace. Shapes: V views, n patients, K slots, C columns, J features."""

    n_clusters: int
    labels: np.ndarray  # V, n
    fused: np.ndarray  # V, n
    beta: np.ndarray  # K
    scalars: np.ndarray
    prior_mass: np.ndarray  # V
    mass_direction: np.ndarray  # V: 1 or -1, the way of the next step
    switched_on: np.ndarray  # J: the share of a feature's copies that are on
    slots: np.ndarray  # K: those in use come first
    seats: np.ndarray  # V + 1, K: customers of each context in each cluster
    n_customers: np.ndarray  # V + 1
    sizes: np.ndarray  # V, K: patients with data in the view
    counts: np.ndarray  # K, C
    reference_counts: np.ndarray  # K, J: out of date where `stale`
    unit: np.ndarray  # V: see tables.py
    active: np.ndarray  # J: a feature's exponent, scaled so that it turns a log2 into units
    complete_exponent: np.ndarray  # V: the sum of the exponents of the features without gaps
    column_scale: np.ndarray  # C: 1 / prior count
    reference_scale: np.ndarray  # J
    reference_gains: np.ndarray  # 2 K, J
    tables: np.ndarray  # 2 K, C
    offsets: np.ndarray  # V, 2 K
    stale: np.ndarray  # V, K
    scores: np.ndarray  # V, BLOCK, K
    evidence: np.ndarray  # K, J: see evidence.py
    column_log_gamma: np.ndarray  # C: of the prior count
    reference_log_gamma: np.ndarray  # J
    log_bayes_factor: np.ndarray  # J
    proposed_factor: np.ndarray  # J
    # Scratch space, so that no kernel allocates.
    ratios: np.ndarray  # J
    new_gains: np.ndarray  # J
    at_reference: np.ndarray  # J
    per_slot: np.ndarray  # K
    likelihood: np.ndarray  # V, K + 1
    odds: np.ndarray  # V + 1, K + 2
    agreeing: np.ndarray  # V + 1, 3
    proposed_seats: np.ndarray  # V + 1, 2
    per_customer: np.ndarray  # 3, V n
    per_view: np.ndarray  # V
    first_member: np.ndarray  # V, K: see relink.py
    next_member: np.ndarray  # V, n


def allocate(layout: Layout, state: Mapping[str, np.ndarray], n_slots: int) -> Arrays:
    """Room for `n_slots` clusters, holding a copy of a state whose clusters are numbered from 0."""
    n_views, n_patients = layout.present.shape
    n_columns, n_features = layout.flags.shape[1], len(layout.weight)

    def aligned(*shape: int, dtype: type = np.float32) -> np.ndarray:
        return aligned_zeros(math.prod(shape), dtype).reshape(shape)

    return Arrays(
        n_clusters=len(state["beta"]),
        labels=state["labels"].astype(np.int64, order="C"),
        fused=state["fused"].astype(bool, order="C"),
        beta=np.concatenate([state["beta"], np.zeros(n_slots - len(state["beta"]))]),
        scalars=state["scalars"].astype(np.float64),
        prior_mass=state["prior_mass"].astype(np.float64),
        mass_direction=state["mass_direction"].astype(np.float64),
        switched_on=state["switched_on"].astype(np.float64),
        slots=np.arange(n_slots),
        seats=np.zeros((n_views + 1, n_slots), dtype=np.int64),
        n_customers=np.zeros(n_views + 1, dtype=np.int64),
        sizes=np.zeros((n_views, n_slots), dtype=np.int64),
        counts=aligned(n_slots, n_columns),
        reference_counts=aligned(n_slots, n_features),
        unit=np.zeros(n_views),
        active=aligned(n_features),
        complete_exponent=np.zeros(n_views),
        column_scale=aligned(n_columns),
        reference_scale=aligned(n_features),
        reference_gains=aligned(2 * n_slots, n_features, dtype=np.int16),
        tables=aligned(2 * n_slots, n_columns, dtype=np.int16),
        offsets=np.zeros((n_views, 2 * n_slots)),
        stale=np.ones((n_views, n_slots), dtype=bool),
        scores=np.zeros((n_views, BLOCK, n_slots)),
        evidence=np.zeros((n_slots, n_features)),
        column_log_gamma=np.zeros(n_columns),
        reference_log_gamma=np.zeros(n_features),
        log_bayes_factor=np.zeros(n_features),
        proposed_factor=np.zeros(n_features),
        ratios=aligned(n_features),
        new_gains=aligned(n_features, dtype=np.int16),
        at_reference=aligned(n_features, dtype=np.uint8),
        per_slot=np.zeros(n_slots, dtype=np.int64),
        likelihood=np.zeros((n_views, n_slots + 1)),
        odds=np.zeros((n_views + 1, n_slots + 2)),
        agreeing=np.zeros((n_views + 1, 3)),
        proposed_seats=np.zeros((n_views + 1, 2), dtype=np.int64),
        per_customer=np.zeros((3, n_views * n_patients), dtype=np.int64),
        per_view=np.zeros(n_views, dtype=np.int64),
        first_member=np.zeros((n_views, n_slots), dtype=np.int64),
        next_member=np.zeros((n_views, n_patients), dtype=np.int64),
    )


@leaf
def features_of(work: Any, view: int) -> slice:
    return slice(work.feature_start[view], work.feature_start[view + 1])


@leaf
def columns_of(work: Any, view: int) -> slice:
    return slice(work.column_start[view], work.column_start[view + 1])


@leaf
def plane_of(work: Any, view: int, plane: int) -> slice:
    start = work.plane_start[view, plane]
    return slice(start, start + work.plane_width[view, plane])
