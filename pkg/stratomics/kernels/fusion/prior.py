"""The hierarchy of Dirichlet processes and the fusion prior: their density, and their parameters' updates."""

from typing import Any

import numpy as np

from ..jit import kernel, leaf
from ..variates import draw_beta, draw_gamma
from ..vector_math import log_gamma
from .workspace import ALPHA, BETA_REST, FUSION_PRIOR, GAMMA

CONCENTRATION_SHAPE, CONCENTRATION_RATE = 2.0, 4.0
"""The Gamma prior of both concentrations."""

TINY = 1e-100
"""Weights are kept above this, so that their logs and products stay finite."""


@leaf
def unfused_probability(agree: float, n_views: int) -> float:
    """The chance that fewer than two views agree."""
    all_but_one = 1.0
    for _ in range(n_views - 1):
        all_but_one *= 1 - agree
    return all_but_one * (1 - agree + n_views * agree)


@kernel
def log_set_probability(fusion_prior: float, n_views: int, n_fused: int) -> float:
    """log P(S) of a given set of `n_fused` views, for a fusion prior strictly between 0 and 1."""
    agree = np.sqrt(fusion_prior)
    if n_fused == 0:
        return np.log(unfused_probability(agree, n_views))
    return n_fused * np.log(agree) + (n_views - n_fused) * np.log(1 - agree)


@kernel
def log_seating(work: Any, weight: float, seats: np.ndarray, slot: int) -> float:
    """One cluster's factor in the density: gamma / beta_k, and a rising factorial for each context."""
    mass = work.scalars[ALPHA] * weight
    total = np.log(work.scalars[GAMMA] / weight)
    for context in range(len(seats)):
        if seats[context, slot] > 0:
            total += log_gamma(mass + seats[context, slot]) - log_gamma(mass)
    return total


@kernel
def update_weights(work: Any, rng: np.random.Generator) -> None:
    """Table counts, both concentrations, then beta (direct assignment; Teh et al. 2006).

    Each concentration is conjugate given eta ~ Beta(concentration, customers), because
    Gamma(c) / Gamma(c + n) is proportional to the integral of eta^(c - 1) (1 - eta)^(n - 1).
    """
    alpha, n_tables = work.scalars[ALPHA], 0
    for position in range(work.n_clusters):
        slot, tables = work.slots[position], 0
        mass = alpha * work.beta[slot]
        for context in range(len(work.seats)):
            tables += work.seats[context, slot] > 0
            for seated in range(1, work.seats[context, slot]):
                tables += rng.random() * (mass + seated) < mass
        work.per_slot[position] = tables
        n_tables += tables

    rate = CONCENTRATION_RATE - np.log(draw_beta(rng, work.scalars[GAMMA], float(n_tables)))
    work.scalars[GAMMA] = draw_gamma(rng, CONCENTRATION_SHAPE + work.n_clusters) / rate
    rate = CONCENTRATION_RATE
    for context in range(len(work.seats)):
        if work.n_customers[context] > 0:
            rate -= np.log(draw_beta(rng, alpha, float(work.n_customers[context])))
    work.scalars[ALPHA] = draw_gamma(rng, CONCENTRATION_SHAPE + n_tables) / rate

    total = rest = max(draw_gamma(rng, work.scalars[GAMMA]), TINY)
    for position in range(work.n_clusters):
        work.beta[work.slots[position]] = draw_gamma(rng, float(work.per_slot[position]))
        total += work.beta[work.slots[position]]
    for position in range(work.n_clusters):
        work.beta[work.slots[position]] /= total
    work.scalars[BETA_REST] = rest / total


@leaf
def _log_fusion_posterior(fusion_prior: float, n_views: int, n_unfused: int, n_in: int, n_out: int) -> float:
    agree = np.sqrt(fusion_prior)
    sets = (
        n_unfused * np.log(unfused_probability(agree, n_views))
        + n_in * np.log(agree)
        + n_out * np.log(1 - agree)
    )
    return sets + np.log(fusion_prior * (1 - fusion_prior))


@kernel
def update_fusion_prior(work: Any, rng: np.random.Generator) -> None:
    """A slice step under the Beta(2, 2) prior, shrinking from the whole interval."""
    n_views, n_patients = work.labels.shape
    n_sets = work.n_customers[n_views]
    n_in = n_views * n_patients
    for view in range(n_views):
        n_in -= work.n_customers[view]
    n_unfused, n_out = n_patients - n_sets, n_views * n_sets - n_in

    current, low, high = work.scalars[FUSION_PRIOR], 0.0, 1.0
    level = _log_fusion_posterior(current, n_views, n_unfused, n_in, n_out) + np.log(rng.random())
    while True:
        proposed = low + (high - low) * rng.random()
        if _log_fusion_posterior(proposed, n_views, n_unfused, n_in, n_out) >= level:
            work.scalars[FUSION_PRIOR] = proposed
            return
        if proposed < current:
            low = proposed
        else:
            high = proposed
