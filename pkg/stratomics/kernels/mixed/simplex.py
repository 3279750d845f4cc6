"""The simplex factor model: every patient has a mix of factors of their own, theta_i ~ Dir(kappa * rho)."""

import math

import numpy as np

from ..buffers import padded
from ..jit import entry, inner
from ..variates import draw_beta, draw_dirichlet, draw_gamma, fill_uniform
from .topics import draw_mixes, draw_topics, split_cells

BASE_PRIOR = 1.0
"""rho ~ Dir(BASE_PRIOR)."""
CONCENTRATION_SHAPE, CONCENTRATION_RATE = 1.0, 0.5
"""kappa ~ Gamma(shape, rate)."""


@inner
def draw_masses(rng: np.random.Generator, totals: np.ndarray, n_variables: int, masses: np.ndarray) -> None:
    """`masses` = kappa * rho, with every theta_i integrated out, through table counts (Teh et al. 2006)."""
    concentration, shape, rate = 0.0, CONCENTRATION_SHAPE, CONCENTRATION_RATE
    # Rounding in `split_cells` can count a value twice, hence the spare uniforms.
    shares, uniforms = np.empty(len(masses)), np.empty(padded(n_variables + 16), np.float32)
    for factor in range(len(masses)):
        concentration += masses[factor]
        shares[factor] = BASE_PRIOR
    for patient in range(len(totals)):
        n_values = 0
        fill_uniform(rng, uniforms)
        for factor in range(len(masses)):
            # After t values of its factor, the next opens a table with probability mass / (mass + t).
            count, mass = totals[patient, factor], np.float32(masses[factor])
            n_tables = min(count, 1)
            for seated in range(1, count):
                n_tables += (
                    uniforms[np.uint64(n_values + seated)] * (mass + np.float32(np.int32(seated))) < mass
                )
            n_values += count
            shares[factor] += n_tables
            shape += n_tables
        if n_values:
            # w_i ~ Beta(kappa + 1, n_i) and s_i ~ Bernoulli(n_i / (n_i + kappa)).
            rate -= math.log(draw_beta(rng, concentration + 1.0, float(n_values)))
            shape -= rng.random() * (n_values + concentration) < n_values
    draw_dirichlet(rng, shares)
    concentration = draw_gamma(rng, shape) / rate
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
        trace[step, 0] = split_cells(rng, codes, offsets, mix, factors, n_factors, by_patient, by_level)
        draw_topics(rng, by_level, offsets, prior, n_factors, factors)
        draw_masses(rng, by_patient, codes.shape[1], masses)
        draw_mixes(rng, by_patient, masses, mix)
        for factor in range(n_factors):
            trace[step, 1] += masses[factor]
