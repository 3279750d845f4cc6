"""Each feature's marginal likelihood, and the updates that need it: prior masses and switches."""

from typing import Any

import numpy as np

from ..jit import kernel, leaf
from ..vector_math import log_gamma, log_gamma_from_one, logistic, softplus
from .clusters import count_references
from .layout import MISSING_PLANE
from .workspace import columns_of, features_of, plane_of

MIN_PRIOR_MASS, MAX_PRIOR_MASS = 0.5, 100.0
"""A learned prior mass is log-uniform between these."""


@kernel
def _fill_log_gammas(frequencies: np.ndarray, mass: float, result: np.ndarray) -> None:
    for position in range(len(result)):
        result[position] = log_gamma(mass * frequencies[position])


@kernel
def _add_level(
    counts: np.ndarray, frequencies: np.ndarray, mass: float, empty: np.ndarray, totals: np.ndarray
) -> None:
    """Add log Gamma(a f + n) - log Gamma(a f), given the latter as `empty`."""
    for feature in range(len(counts)):
        count = counts[feature]
        gain = log_gamma_from_one(mass * frequencies[feature] + max(count, np.float32(1))) - empty[feature]
        totals[feature] += gain if count > 0 else 0.0


@leaf
def add_scaled(values: np.ndarray, factor: float, totals: np.ndarray) -> None:
    for position in range(len(totals)):
        totals[position] += factor * values[position]


@leaf
def copy_scaled(values: np.ndarray, factor: float, target: np.ndarray) -> None:
    for position in range(len(target)):
        target[position] = factor * values[position]


@kernel
def fill_evidence(work: Any, view: int, slot: int) -> None:
    """One cluster's Dirichlet-multinomial log likelihood of each of a view's features."""
    features, mass, size = features_of(work, view), work.prior_mass[view], work.sizes[view, slot]
    evidence, empty = work.evidence[slot][features], log_gamma(mass)
    complete = empty - log_gamma(mass + size)
    for feature in range(len(evidence)):
        evidence[feature] = complete
    if size == 0:
        return
    missing = work.counts[slot][plane_of(work, view, MISSING_PLANE)]
    for feature in range(len(missing)):
        evidence[feature] = empty - log_gamma(mass + size - missing[feature])
    counts = work.reference_counts[slot][features]
    count_references(work, view, slot, counts)
    _add_level(counts, work.reference_frequency[features], mass, work.reference_log_gamma[features], evidence)
    for plane in range(1, work.plane_width.shape[1]):
        columns = plane_of(work, view, plane)
        frequencies = work.column_frequency[columns]
        _add_level(work.counts[slot][columns], frequencies, mass, work.column_log_gamma[columns], evidence)


@kernel
def fill_bayes_factors(work: Any, view: int, factors: np.ndarray) -> None:
    """log(on / off) of a view's features, with every cluster's evidence on the way."""
    features, columns, mass = features_of(work, view), columns_of(work, view), work.prior_mass[view]
    _fill_log_gammas(work.reference_frequency[features], mass, work.reference_log_gamma[features])
    _fill_log_gammas(work.column_frequency[columns], mass, work.column_log_gamma[columns])
    totals = factors[features]
    copy_scaled(work.log_off[features], -1.0, totals)
    for position in range(work.n_clusters):
        fill_evidence(work, view, work.slots[position])
        add_scaled(work.evidence[work.slots[position]][features], 1.0, totals)


@kernel
def log_likelihood(work: Any, view: int, factors: np.ndarray) -> float:
    """A view's log likelihood with the switches summed out, up to a constant: sum of log(1 + BF^weight)."""
    weight, copies = work.weight[features_of(work, view)], work.copies[features_of(work, view)]
    factors = factors[features_of(work, view)]
    total = 0.0
    for feature in range(len(factors)):
        total += copies[feature] * softplus(weight[feature] * factors[feature])
    return total


@kernel
def update_prior_mass(work: Any, view: int, longest: float, rng: np.random.Generator) -> None:
    """A step of a guided walk on log a (Gustafson 1998). It leaves `work.evidence` out of date.

    The walk keeps its direction until a step is refused, so it crosses from a far start without turning back.
    """
    current, direction = work.prior_mass[view], work.mass_direction[view]
    proposed = current * np.exp(direction * longest * rng.random())
    work.mass_direction[view] = -direction
    if not MIN_PRIOR_MASS <= proposed <= MAX_PRIOR_MASS:
        return
    work.prior_mass[view] = proposed
    fill_bayes_factors(work, view, work.proposed_factor)
    log_ratio = log_likelihood(work, view, work.proposed_factor)
    log_ratio -= log_likelihood(work, view, work.log_bayes_factor)
    if np.log(rng.random()) < log_ratio:
        work.mass_direction[view] = direction
        copy_scaled(
            work.proposed_factor[features_of(work, view)], 1.0, work.log_bayes_factor[features_of(work, view)]
        )
    else:
        work.prior_mass[view] = current


@kernel
def update_switches(work: Any, rng: np.random.Generator) -> None:
    """Each copy of a feature keeps its own switch; one switch for all would be another model."""
    chances, weight, factors, copies = work.proposed_factor, work.weight, work.log_bayes_factor, work.copies
    for feature in range(len(chances)):
        chances[feature] = logistic(weight[feature] * factors[feature])
    for feature in range(len(chances)):
        n_on = 0
        for _ in range(copies[feature]):
            n_on += rng.random() < chances[feature]
        work.switched_on[feature] = n_on / max(copies[feature], 1)
