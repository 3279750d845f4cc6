"""The fusion model's state between calls of its kernel, and the call."""

from collections.abc import Sequence
from math import comb

import numpy as np

from .layout import Layout
from .sweep import TRACED, Moves, Tallies, run_sweeps
from .workspace import Arrays, allocate

State = dict[str, np.ndarray]

SNAPSHOT = ("labels", "fused", "beta", "scalars", "prior_mass", "switched_on")
"""The model's variables. Clusters are numbered from 0, and `beta` may end in zeros."""
POSITION = (*SNAPSHOT, "mass_direction")
"""All that the next sweep depends on."""


def state_at(
    layout: Layout, labels: np.ndarray, fused: np.ndarray, fusion_prior: float, prior_mass: Sequence[float]
) -> State:
    """From views by patients: clusters of equal weight, with every feature on."""
    clusters, numbered = np.unique(labels, return_inverse=True)
    weight = 1 / (len(clusters) + 1)
    return {
        "labels": numbered.reshape(labels.shape),
        "fused": fused,
        "beta": np.full(len(clusters), weight),
        "scalars": np.array([0.5, 0.5, fusion_prior, weight]),
        "prior_mass": np.array(prior_mass),
        "mass_direction": np.full(len(labels), -1.0),
        "switched_on": np.ones(len(layout.weight)),
    }


def sweep(
    layout: Layout, state: State, moves: Moves, n_burn_in: int, n_sweeps: int, rng: np.random.Generator
) -> tuple[State, Tallies]:
    """The state after a burn-in and some more sweeps, and the record of those.

    The state given is not changed. If the clusters outgrow their slots, the same sweeps are run again from
    the same random numbers with twice the room, so the room never affects the result.
    """
    n_views, n_patients = layout.present.shape
    random_state, n_slots = rng.bit_generator.state, 2 * len(state["beta"]) + n_views + 24
    while True:
        arrays = allocate(layout, state, n_slots)
        tallies = Tallies(
            p_fused=np.zeros((comb(n_views, 2), n_patients)),
            p_selected=np.zeros(len(layout.weight)),
            log_bayes_factor=np.zeros(len(layout.weight)),
            trace=np.zeros((n_sweeps, len(TRACED) + n_views)),
            labels=np.zeros((n_sweeps, n_views, n_patients), dtype=np.int16),
            fused=np.zeros((n_sweeps, n_views, n_patients), dtype=bool),
        )
        if run_sweeps(layout, arrays, moves, n_burn_in, tallies, rng):
            return _position_of(arrays), tallies
        rng.bit_generator.state, n_slots = random_state, 2 * n_slots


def _position_of(arrays: Arrays) -> State:
    in_use = arrays.seats.any(axis=0)
    numbered = (np.cumsum(in_use) - 1).astype(np.int16)[arrays.labels]
    return {name: getattr(arrays, name) for name in POSITION} | {
        "labels": numbered,
        "beta": arrays.beta[in_use],
    }
