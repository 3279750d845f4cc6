"""The simplex factor model: every patient has a mix of factors of their own, theta_i ~ Dir(kappa * rho)."""

import math

import numpy as np

from ..jit import entry, inner
from .topics import draw_mixes, draw_topics, split_cells, uncumulate
from .variates import draw_shares, gamma

BASE_PRIOR = 1.0
"""rho ~ Dir(BASE_PRIOR)."""
CONCENTRATION_SHAPE, CONCENTRATION_RATE = 1.0, 0.5
"""kappa ~ Gamma(shape, rate)."""


@inner
def draw_masses(rng: np.random.Generator, totals: np.ndarray, masses: np.ndarray) -> None:
    """`masses` = kappa * rho, with every theta_i integrated out, through table counts (Teh et al. 2006)."""
    concentration, shape, rate = 0.0, CONCENTRATION_SHAPE, CONCENTRATION_RATE
    shares = np.empty(len(masses))
    for factor in range(len(masses)):
        concentration += masses[factor]
        shares[factor] = BASE_PRIOR
    for patient in range(len(totals)):
        n_values = 0
        for factor in range(len(masses)):
            # Value t opens a table with probability mass / (mass + t). Rather than a uniform for each,
            # one for each table: the product says how long it is until the next.
            count, mass = totals[patient, factor], masses[factor]
            n_values += count
            n_tables, survival, target = 0, 1.0, 2.0
            for seated in range(count):
                survival *= seated / (mass + seated)
                if survival < target:
                    n_tables, survival, target = n_tables + 1, 1.0, rng.random()
            shares[factor] += n_tables
            shape += n_tables
        if n_values:
            # w_i ~ Beta(kappa + 1, n_i) and s_i ~ Bernoulli(n_i / (n_i + kappa)).
            part = gamma(rng, concentration + 1.0)
            rate -= math.log(part / (part + gamma(rng, float(n_values))))
            shape -= rng.random() * (n_values + concentration) < n_values
    draw_shares(rng, shares)
    concentration = gamma(rng, shape) / rate
    for factor in range(len(masses)):
        masses[factor] = concentration * shares[factor]


@entry
def sweep(
    rng: np.random.Generator,
    codes: np.ndarray,
    offsets: np.ndarray,
    prior: float,
    masses: np.ndarray,
    mix: np.ndarray,
    factors: np.ndarray,
    trace: np.ndarray,
) -> None:
    """One sweep for each row of `trace`, which gets the log likelihood given the mixes, and kappa."""
    n_factors = len(masses)
    for step in range(len(trace)):
        by_patient, by_level = np.zeros(mix.shape, np.int32), np.zeros(factors.shape, np.int32)
        trace[step, 0] = split_cells(rng, codes, offsets, mix, factors, by_patient, by_level)
        draw_topics(rng, by_level, offsets, prior, n_factors, factors)
        uncumulate(by_patient, n_factors)
        draw_masses(rng, by_patient, masses)
        draw_mixes(rng, by_patient, masses, mix)
        for factor in range(n_factors):
            trace[step, 1] += masses[factor]
