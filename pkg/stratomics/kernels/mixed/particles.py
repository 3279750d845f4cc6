"""A patient's probability under the simplex factor model, with their own mix of factors integrated out."""

import math

import numpy as np

from ..jit import entry, kernel


@kernel
def resample(urns: np.ndarray, weights: np.ndarray, uniform: float, spare: np.ndarray) -> None:
    """Systematic resampling of the particles, whose weights sum to 1."""
    n_factors, n_particles = urns.shape
    source, cumulative = 0, weights[0]
    for particle in range(n_particles):
        while cumulative * n_particles < particle + uniform and source < n_particles - 1:
            source += 1
            cumulative += weights[source]
        for factor in range(n_factors):
            spare[factor, particle] = urns[factor, source]
    for factor in range(n_factors):
        for particle in range(n_particles):
            urns[factor, particle] = spare[factor, particle]
    for particle in range(n_particles):
        weights[particle] = 1.0 / n_particles


@entry
def memberships(
    codes: np.ndarray,
    offsets: np.ndarray,
    masses: np.ndarray,
    factors: np.ndarray,
    order: np.ndarray,
    uniforms: np.ndarray,
) -> tuple[np.ndarray, np.ndarray]:
    """Under one posterior draw, each patient's log probability and expected mix, by sequential Monte Carlo.

    With theta integrated out, the factors of a patient's values follow a Polya urn. Each particle is one urn;
    the variables are taken in `order`, and the probability is the product of each value's given those before,
    which is unbiased. All patients use the same `uniforms` (variables by particles, and a last column for
    resampling). So an answer does not depend on who else is scored, and the estimates for all possible
    patients sum to exactly 1.
    """
    n_factors, n_particles = len(masses), uniforms.shape[1] - 1
    log_density, shares = np.zeros(len(codes)), np.empty((len(codes), n_factors), np.float32)
    urns, sums = (
        np.empty((n_factors, n_particles), np.float32),
        np.empty((n_factors, n_particles), np.float32),
    )
    weights, totals = np.empty(n_particles, np.float32), np.empty(n_particles, np.float32)
    one, zero = np.float32(1), np.float32(0)
    for patient in range(len(codes)):
        urn_total = 0.0
        for factor in range(n_factors):
            urn_total += masses[factor]
            for particle in range(n_particles):
                urns[factor, particle] = masses[factor]
        for particle in range(n_particles):
            weights[particle] = 1.0 / n_particles

        for variable in order:
            if codes[patient, variable] < 0:
                continue
            row = offsets[variable] + codes[patient, variable]
            for particle in range(n_particles):
                totals[particle] = zero
            for factor in range(n_factors):
                chance = factors[row, factor]
                for particle in range(n_particles):
                    totals[particle] += urns[factor, particle] * chance
                    sums[factor, particle] = totals[particle]
            evidence, squares = zero, zero
            for particle in range(n_particles):
                weights[particle] *= totals[particle]
                evidence += weights[particle]
                totals[particle] *= uniforms[variable, particle]
            for factor in range(n_factors):
                for particle in range(n_particles):
                    chosen = totals[particle] < sums[factor, particle]
                    urns[factor, particle] += one if chosen else zero
                    totals[particle] = np.float32(np.inf) if chosen else totals[particle]
            for particle in range(n_particles):
                weights[particle] /= evidence
                squares += weights[particle] * weights[particle]
            log_density[patient] += math.log(evidence / urn_total)
            urn_total += 1.0
            if squares * n_particles > 2:
                resample(urns, weights, uniforms[variable, n_particles], sums)

        for factor in range(n_factors):
            share = zero
            for particle in range(n_particles):
                share += weights[particle] * urns[factor, particle]
            shares[patient, factor] = share / urn_total
    return log_density, shares
