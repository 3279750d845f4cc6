"""The product multinomial mixture under a Dirichlet process prior."""

import math

import numpy as np

from ..jit import entry, inner, kernel
from ..variates import draw_beta, draw_gamma, draw_levels
from ..vector_math import log_gamma, softplus
from .factor import Mixture
from .labels import draw_labels, tally

CONCENTRATION_SHAPE = CONCENTRATION_RATE = 0.25
_LAST_STICK = 0.02
"""Sticks are broken until the rest expects this many patients. The rest is then one class, which differs from
the untruncated process only if two patients choose it in one sweep."""


@kernel
def log_marginal(counts: np.ndarray, column: int, offsets: np.ndarray, prior: float) -> float:
    """The log probability of one class's values, with its level probabilities integrated out."""
    log_probability = -offsets[-1] * log_gamma(prior)
    for variable in range(len(offsets) - 1):
        mass, seen = prior * (offsets[variable + 1] - offsets[variable]), 0
        for row in range(offsets[variable], offsets[variable + 1]):
            log_probability += log_gamma(prior + counts[row, column])
            seen += counts[row, column]
        log_probability += log_gamma(mass) - log_gamma(mass + seen)
    return log_probability


@kernel
def log_split_odds(parts: np.ndarray, sizes: np.ndarray, offsets: np.ndarray, prior: float) -> float:
    """log p(columns 0 and 1 of `parts` as two classes) / p(column 2 as one), less the log concentration."""
    log_odds = 0.0
    for column in range(3):
        term = log_marginal(parts, column, offsets, prior) + log_gamma(sizes[column])
        log_odds += term if column < 2 else -term
    return log_odds


@inner
def allocate(
    rng: np.random.Generator,
    codes: np.ndarray,
    offsets: np.ndarray,
    prior: float,
    members: np.ndarray,
    sides: np.ndarray,
    draw: bool,
    parts: np.ndarray,
) -> float:
    """Sequential allocation of `members` to two sides (Dahl 2003). Returns the proposal's log probability.

    The first two keep their `sides`, and so do all unless `draw`. Columns 0 and 1 of `parts` get the counts.
    """
    seen = np.zeros((codes.shape[1], 2), np.int32)
    for row in range(len(parts)):
        parts[row, 0] = parts[row, 1] = 0
    log_probability, n_second = 0.0, 0
    for position in range(len(members)):
        patient = members[position]
        if position >= 2:
            log_odds, first, second = 0.0, float(position - n_second), float(n_second)
            for variable in range(codes.shape[1]):
                code = codes[patient, variable]
                if code >= 0:
                    row, mass = offsets[variable] + code, prior * (offsets[variable + 1] - offsets[variable])
                    first *= (parts[row, 0] + prior) * (seen[variable, 1] + mass)
                    second *= (parts[row, 1] + prior) * (seen[variable, 0] + mass)
                if variable % 16 == 15:
                    log_odds, first, second = log_odds + math.log(second / first), 1.0, 1.0
            log_odds += math.log(second / first)
            if draw:
                sides[position] = rng.random() * (1.0 + math.exp(-log_odds)) < 1.0
            log_probability -= softplus(-log_odds if sides[position] else log_odds)
        side = sides[position]
        n_second += side
        tally(codes, patient, offsets, parts, side, 1)
        for variable in range(codes.shape[1]):
            seen[variable, side] += codes[patient, variable] >= 0
    return log_probability


@inner
def split_or_merge(
    rng: np.random.Generator,
    codes: np.ndarray,
    offsets: np.ndarray,
    prior: float,
    concentration: float,
    state: Mixture,
) -> None:
    """Pick two patients; propose to split their class if they share one, else to merge their two."""
    labels, sizes, counts = state.labels, state.sizes, state.counts
    one = int(rng.random() * len(labels))
    other = (one + 1 + int(rng.random() * (len(labels) - 1))) % len(labels)
    first, second = labels[one], labels[other]
    split = first == second
    if split:
        second = 0
        while second < len(sizes) and sizes[second] > 0:
            second += 1
        if second == len(sizes):
            return

    parts, part_sizes = np.zeros((len(counts), 3), np.int32), np.empty(3)
    for row in range(len(counts)):
        parts[row, 0], parts[row, 1] = counts[row, first], counts[row, second]
        parts[row, 2] = parts[row, 0] + parts[row, 1]
    n_members = sizes[first] + sizes[second]
    part_sizes[0], part_sizes[1], part_sizes[2] = sizes[first], sizes[second], n_members
    threshold, log_odds = math.log(1.0 - rng.random()), math.log(concentration)
    if not split:
        log_odds += log_split_odds(parts, part_sizes, offsets, prior)
        # The reverse proposal's probability is at most 1, so most merges fail before it is worked out.
        if -log_odds < threshold:
            return

    members, sides = np.zeros(n_members, np.int64), np.zeros(n_members, np.int64)
    members[0], members[1], listed = one, other, 2
    for patient in range(len(labels)):
        if (labels[patient] == first or labels[patient] == second) and patient != one and patient != other:
            place = 2 + int(rng.random() * (listed - 1))
            members[listed] = members[place]
            members[place] = patient
            listed += 1
    for position in range(n_members):
        sides[position] = position == 1 or labels[members[position]] == second
    log_odds -= allocate(rng, codes, offsets, prior, members, sides, split, parts)

    n_second = 0
    if split:
        for position in range(n_members):
            n_second += sides[position]
        part_sizes[0], part_sizes[1] = n_members - n_second, n_second
        log_odds += log_split_odds(parts, part_sizes, offsets, prior)
    if (log_odds if split else -log_odds) < threshold:
        return
    for position in range(n_members):
        labels[members[position]] = second if split and sides[position] else first
    sizes[first], sizes[second] = n_members - n_second, n_second
    for row in range(len(counts)):
        counts[row, second] = parts[row, 1] if split else 0
        counts[row, first] = parts[row, 2] - counts[row, second]


@kernel
def draw_concentration(
    rng: np.random.Generator, concentration: float, n_classes: int, n_patients: int
) -> float:
    """The Gibbs step of Escobar and West (1995): a beta variate, then one of two gamma distributions."""
    rate = CONCENTRATION_RATE - math.log(draw_beta(rng, concentration + 1.0, float(n_patients)))
    shape = CONCENTRATION_SHAPE + n_classes - 1.0
    if rng.random() * (shape + n_patients * rate) < shape:
        shape += 1.0
    return draw_gamma(rng, shape) / rate


@kernel
def break_sticks(
    rng: np.random.Generator, concentration: float, sizes: np.ndarray, weights: np.ndarray
) -> int:
    """Weights given the partition: Dir(sizes, concentration), whose last share is broken over empty classes.

    Returns the number of classes up to the last with any weight.
    """
    rest = total = draw_gamma(rng, concentration)
    n_patients, n_empty = 0, 0
    for group in range(len(sizes)):
        weights[group] = draw_gamma(rng, float(sizes[group])) if sizes[group] else 0.0
        total += weights[group]
        n_patients += sizes[group]
        n_empty += sizes[group] == 0
    n_active = 0
    for group in range(len(sizes)):
        if sizes[group] == 0 and rest > 0:
            n_empty -= 1
            final = n_empty == 0 or rest * n_patients < _LAST_STICK * total
            kept = 0.0 if final else rest * rng.random() ** (1.0 / concentration)
            weights[group], rest = rest - kept, kept
        weights[group] /= total
        if weights[group] > 0:
            n_active = group + 1
    return n_active


@entry
def sweep(
    rng: np.random.Generator,
    codes: np.ndarray,
    offsets: np.ndarray,
    prior: float,
    concentration: float,
    state: Mixture,
    n_proposals: int,
    move_patients: bool,
    trace: np.ndarray,
) -> float:
    """One sweep for each row of `trace`, which gets the log likelihood, the number of classes and the
    concentration. Returns the last concentration."""
    for step in range(len(trace)):
        for _ in range(n_proposals if len(codes) > 1 else 0):
            split_or_merge(rng, codes, offsets, prior, concentration, state)
        n_classes = 0
        for size in state.sizes:
            n_classes += size > 0
        concentration = draw_concentration(rng, concentration, n_classes, len(codes))
        trace[step, 1], trace[step, 2] = n_classes, concentration
        if move_patients:
            n_active = break_sticks(rng, concentration, state.sizes, state.weights)
            for group in range(n_active):
                draw_levels(rng, state.counts, offsets, prior, group, state.profiles)
            weights = state.weights[:n_active]
            trace[step, 0] = draw_labels(
                rng, codes, offsets, weights, state.profiles, state.labels, state.sizes, state.counts
            )
    return concentration
