"""Which topic each genomic value came from. Only the totals matter, so no value's own topic is kept.

A value of level c from a mixer (a subgroup, or in the simplex model a patient) has topic l with probability
proportional to mix[mixer, l] * topics[c, l]. Totals are gathered cumulatively, as the number of values whose
topic is l or lower, since one comparison with the running sums then counts a value for all topics at once.
"""

import numpy as np

from ..jit import inner, kernel
from .lanes import WIDTH, add, below, last, load, multiply, running_sums, splat, store
from .variates import binomial, draw_levels, draw_shares, fill_uniform

_ONE_BY_ONE = 200
"""Values for each topic up to which drawing them singly is quicker than binomial draws."""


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
    most = _ONE_BY_ONE * n_topics
    uniforms = np.empty(most + 4096, np.float32)
    used = len(uniforms)
    sums = np.empty((1, mix.shape[1]), np.float32)
    for row in range(first_row, len(counts)):
        for group in range(len(mix)):
            count = counts[row, group]
            total = splat(np.float32(0))
            for lane in range(0, mix.shape[1], WIDTH):
                running = add(total, running_sums(multiply(load(mix, group, lane), load(topics, row, lane))))
                store(sums, 0, lane, running)
                total = last(running)

            if count > most:
                placed, whole, passed = 0, float(sums[0, n_topics - 1]), 0.0
                for topic in range(n_topics):
                    reached = min(max(float(sums[0, topic]), passed), whole)
                    if placed < count:
                        placed += binomial(rng, count - placed, (reached - passed) / (whole - passed))
                    passed = reached
                    by_group[group, topic] += placed
                    by_level[row, topic] += placed
                continue

            if used + count > len(uniforms):
                fill_uniform(rng, uniforms)
                used = 0
            for lane in range(0, mix.shape[1], WIDTH):
                running, found = load(sums, 0, lane), splat(np.int32(0))
                for position in range(used, used + count):
                    found = add(found, below(multiply(splat(uniforms[np.uint64(position)]), total), running))
                store(by_group, group, lane, add(load(by_group, group, lane), found))
                store(by_level, row, lane, add(load(by_level, row, lane), found))
            used += count


@inner
def split_cells(
    rng: np.random.Generator,
    codes: np.ndarray,
    offsets: np.ndarray,
    mix: np.ndarray,
    topics: np.ndarray,
    by_patient: np.ndarray,
    by_level: np.ndarray,
) -> float:
    """Draw a topic for every value, each patient with a mix of their own. Returns the log likelihood."""
    uniforms = np.empty(codes.shape[1], np.float32)
    sums = np.empty((1, mix.shape[1]), np.float32)
    log_likelihood, likelihood = 0.0, 1.0
    for patient in range(len(codes)):
        fill_uniform(rng, uniforms)
        for variable in range(codes.shape[1]):
            code = codes[patient, variable]
            if code < 0:
                continue
            row = offsets[variable] + code
            total = splat(np.float32(0))
            for lane in range(0, mix.shape[1], WIDTH):
                running = add(
                    total, running_sums(multiply(load(mix, patient, lane), load(topics, row, lane)))
                )
                store(sums, 0, lane, running)
                total = last(running)
            target = multiply(splat(uniforms[variable]), total)
            for lane in range(0, mix.shape[1], WIDTH):
                found = below(target, load(sums, 0, lane))
                store(by_patient, patient, lane, add(load(by_patient, patient, lane), found))
                store(by_level, row, lane, add(load(by_level, row, lane), found))
            likelihood *= sums[0, mix.shape[1] - 1]
            if likelihood < 1e-250:
                log_likelihood, likelihood = log_likelihood + np.log(likelihood), 1.0
    return log_likelihood + np.log(likelihood)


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
        draw_shares(rng, shares)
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
    """Every topic's level probabilities, from cumulative totals."""
    uncumulate(by_level, n_topics)
    for topic in range(n_topics):
        draw_levels(rng, by_level, offsets, prior, topic, topics)
