"""Which topic each genomic value came from. Only the totals matter, so no value's own topic is kept.

A value at level c has topic l with probability proportional to mix[owner, l] * topics[c, l]. The owner of a
mix is a subgroup, or in the simplex model a patient.
"""

from typing import Any

import numpy as np

from ..buffers import padded
from ..compiler.lanes import (
    WIDTH,
    add,
    below,
    count_below,
    last,
    load,
    load_from,
    multiply,
    running_sums,
    splat,
    store,
    summed,
)
from ..jit import inner, kernel, leaf
from ..variates import binomial, draw_dirichlet, draw_levels, fill_uniform
from ..vector_math import log32

_MAX_UNIFORMS = 2000
"""The count above which binomial draws are quicker than a uniform for each value."""
_ALL_LANES = 2**WIDTH - 1


@leaf
def mixed_chance(mix: np.ndarray, owner: int, topics: np.ndarray, row: Any) -> float:
    """The probability of a level with the topic summed out."""
    terms = multiply(load(mix, owner, 0), load(topics, row, 0))
    for lane in range(WIDTH, mix.shape[1], WIDTH):
        terms = add(terms, multiply(load(mix, owner, lane), load(topics, row, lane)))
    return summed(terms)


@inner
def split_counts(
    rng: np.random.Generator,
    counts: np.ndarray,
    first_row: int,
    mix: np.ndarray,
    topics: np.ndarray,
    n_topics: int,
    by_group: np.ndarray,
    by_level: np.ndarray,
) -> None:
    """Split each count from `first_row` on over the topics with one multinomial draw."""
    uniforms = np.empty(4096, np.float32)
    used = len(uniforms)
    for signed_row in range(first_row, len(counts)):
        row = np.uint64(signed_row)
        for group in range(len(mix)):
            count: Any = np.int64(counts[row, group])
            if count == 0:
                continue
            total, placed, cumulative = mixed_chance(mix, group, topics, row), 0, np.float32(0)
            if count > _MAX_UNIFORMS:
                for topic in range(n_topics - 1):
                    share = mix[group, topic] * topics[row, topic]
                    found = binomial(rng, count - placed, float(share / max(total - cumulative, share)))
                    by_group[group, topic] += found
                    by_level[row, topic] += found
                    placed, cumulative = placed + found, cumulative + share
            else:
                if used + count + WIDTH > len(uniforms):
                    fill_uniform(rng, uniforms)
                    used = 0
                end, in_tail = used + (count & -WIDTH), (1 << (count & (WIDTH - 1))) - 1
                tail, scale = load_from(uniforms, end), np.float32(1) / total
                for topic in range(n_topics - 1):
                    cumulative += mix[group, topic] * topics[row, topic]
                    limit = splat(cumulative * scale)
                    reached, first = count_below(tail, limit, in_tail), used
                    while first < end:
                        reached += count_below(load_from(uniforms, first), limit, _ALL_LANES)
                        first += WIDTH
                    by_group[group, topic] += reached - placed
                    by_level[row, topic] += reached - placed
                    placed = reached
                used += count
            by_group[group, np.uint64(n_topics - 1)] += count - placed
            by_level[row, np.uint64(n_topics - 1)] += count - placed


@inner
def split_cells(
    rng: np.random.Generator,
    codes: np.ndarray,
    offsets: np.ndarray,
    mix: np.ndarray,
    topics: np.ndarray,
    n_topics: int,
    by_patient: np.ndarray,
    by_level: np.ndarray,
) -> float:
    """Draw a topic for every value, each patient with a mix of their own. Returns the log likelihood.

    Totals are gathered as the number of values whose topic is l or lower, since one comparison with the
    running sums then counts a value for all topics at once.
    """
    targets, chances = np.empty(padded(codes.shape[1]), np.float32), np.empty(codes.shape[1], np.float32)
    rows, cumulative = np.empty(codes.shape[1], np.int64), np.empty((codes.shape[1], WIDTH), np.float32)
    log_likelihood = 0.0
    for patient in range(len(codes)):
        n_values = 0
        for variable in range(codes.shape[1]):
            rows[np.uint64(n_values)] = offsets[variable] + codes[patient, variable]
            n_values += codes[patient, variable] >= 0
        for value in range(n_values):
            chances[value] = mixed_chance(mix, patient, topics, rows[value])
        fill_uniform(rng, targets)
        for value in range(n_values):
            targets[value] *= chances[value]
            log_likelihood += log32(chances[value])
        for lane in range(0, mix.shape[1], WIDTH):
            own, total = load(mix, patient, lane), splat(np.int32(0))
            for value in range(n_values):
                running = running_sums(multiply(own, load(topics, rows[value], lane)))
                if lane:
                    running = add(running, load(cumulative, value, 0))
                if lane + WIDTH < mix.shape[1]:
                    store(cumulative, value, 0, last(running))
                found = below(splat(targets[value]), running)
                store(by_level, rows[value], lane, add(load(by_level, rows[value], lane), found))
                total = add(total, found)
            store(by_patient, patient, lane, total)
    uncumulate(by_patient, n_topics)
    uncumulate(by_level, n_topics)
    return log_likelihood


@kernel
def uncumulate(totals: np.ndarray, n_topics: int) -> None:
    """Cumulative totals to plain ones. Rounding can make running sums dip, once in ten million values."""
    for row in range(len(totals)):
        for topic in range(n_topics - 1, 0, -1):
            totals[row, topic] = max(totals[row, topic] - totals[row, topic - 1], 0)


@inner
def draw_mixes(rng: np.random.Generator, totals: np.ndarray, priors: np.ndarray, mix: np.ndarray) -> None:
    """Each row of `mix` from Dir(priors + totals)."""
    shares = np.empty(len(priors))
    for row in range(len(mix)):
        for topic in range(len(priors)):
            shares[topic] = priors[topic] + totals[row, topic]
        draw_dirichlet(rng, shares)
        for topic in range(len(priors)):
            mix[row, topic] = shares[topic]


@inner
def draw_topics(
    rng: np.random.Generator,
    by_level: np.ndarray,
    offsets: np.ndarray,
    prior: float,
    n_topics: int,
    topics: np.ndarray,
) -> None:
    """Every topic's level probabilities."""
    for topic in range(n_topics):
        draw_levels(rng, by_level, offsets, prior, topic, topics)
