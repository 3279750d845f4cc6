"""The random variates of all samplers."""

import math
from typing import Any

import numpy as np

from .jit import inner, kernel, leaf

SMALLEST = 1e-15
"""The floor of a level's probability: a product of two is still a normal float32."""


@kernel
def draw_gamma(rng: np.random.Generator, shape: float) -> float:
    """A gamma variate that is never zero, so that a sum of them can divide."""
    # A prior of 1/2 with no counts is the commonest case, and half a squared normal needs no power or log.
    drawn = 0.5 * rng.standard_normal() ** 2 if shape == 0.5 else rng.standard_gamma(shape)
    return max(drawn, 1e-300)


@leaf
def draw_beta(rng: np.random.Generator, a: float, b: float) -> float:
    first = draw_gamma(rng, a)
    return first / (first + draw_gamma(rng, b))


@leaf
def _hash_round(bits: Any, shift: int, factor: int) -> Any:
    return np.uint32(np.uint32(bits ^ (bits >> np.uint32(shift))) * np.uint32(factor))


@kernel
def fill_uniform(rng: np.random.Generator, out: np.ndarray) -> None:
    """float32 uniforms on [0, 1), from a hash of their positions that `rng` keys: a hash vectorises.

    The rounds are those of MurmurHash3's 32-bit finaliser, and a third; a second key enters between them.
    """
    key = np.uint64(rng.random() * 2.0**53)
    start, salt = np.uint32(key), np.uint32(key >> np.uint64(21))
    for position in range(len(out)):
        bits = _hash_round(np.uint32(start + np.uint32(position)), 16, 0x85EBCA6B)
        bits = _hash_round(np.uint32(_hash_round(bits, 13, 0xC2B2AE35) ^ salt), 16, 0x9E3779B1)
        out[position] = np.float32(np.int32(bits >> np.uint32(8))) * np.float32(2.0**-24)


@kernel
def binomial(rng: np.random.Generator, trials: int, chance: float) -> int:
    """How many of `trials` uniforms lie below `chance`.

    The r-th smallest of them is Beta(r, trials + 1 - r). Drawing the one expected nearest to `chance`
    decides all those on one side of it, which leaves a binomial of far smaller mean. That is inverted.
    """
    successes, sign = 0, 1
    while True:
        if chance > 0.5:
            successes, sign, chance = successes + sign * trials, -sign, 1.0 - chance
        if trials * chance < 16.0:
            break
        rank = int(trials * chance)
        pivot = draw_beta(rng, float(rank), trials + 1.0 - rank)
        if pivot < chance:
            successes, trials, chance = successes + sign * rank, trials - rank, (chance - pivot) / (1 - pivot)
        else:
            trials, chance = rank - 1, chance / pivot

    odds, mass = chance / (1.0 - chance), math.exp(trials * math.log1p(-chance))
    left, count = rng.random() - mass, 0
    while left >= 0.0 and count < trials and mass > 0.0:
        mass *= odds * (trials - count) / (count + 1)
        left -= mass
        count += 1
    return successes + sign * count


@inner
def draw_levels(
    rng: np.random.Generator,
    counts: np.ndarray,
    offsets: np.ndarray,
    prior: float,
    column: int,
    out: np.ndarray,
) -> None:
    """One column of `out`: for each variable of `offsets`, level probabilities from Dir(prior + counts)."""
    masses = np.empty(128)
    for variable in range(len(offsets) - 1):
        first, n_levels = offsets[variable], offsets[variable + 1] - offsets[variable]
        total = 0.0
        for level in range(n_levels):
            masses[level] = draw_gamma(rng, prior + counts[first + level, column])
            total += masses[level]
        for level in range(n_levels):
            out[first + level, column] = max(masses[level] / total, SMALLEST)


@kernel
def draw_dirichlet(rng: np.random.Generator, shapes: np.ndarray) -> None:
    """Replace the parameters of a Dirichlet distribution with a draw from it."""
    total = 0.0
    for position in range(len(shapes)):
        shapes[position] = draw_gamma(rng, shapes[position])
        total += shapes[position]
    for position in range(len(shapes)):
        shapes[position] = max(shapes[position] / total, SMALLEST)
