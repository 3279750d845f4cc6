"""Which subgroup each patient is in, given the subgroups' weights and profiles."""

import math

import numpy as np

from ..buffers import aligned_zeros, padded
from ..compiler.lanes import WIDTH, add, larger, largest, load, load_from, splat, store
from ..jit import entry, inner, kernel
from ..vector_math import exp_negative, log32

_BATCH, _TILE = 128, 96
_NEGLIGIBLE = -80.0
"""exp of this is still a normal float32; arithmetic on smaller numbers is slow."""


@inner
def log_table(weights: np.ndarray, profiles: np.ndarray, offsets: np.ndarray) -> np.ndarray:
    """Log probabilities in rows of `WIDTH` subgroups, flat, one page of rows for each `WIDTH` subgroups.

    A page has the log weights, and then for each variable a row of zeros, which the code of a missing value
    selects, and a row for each level.
    """
    n_groups, page = len(weights), (len(offsets) + offsets[-1]) * WIDTH
    table = aligned_zeros(page * padded(n_groups) // WIDTH, np.float32)
    for first in range(0, n_groups, WIDTH):
        start, n_lanes = first // WIDTH * page, min(WIDTH, n_groups - first)
        for variable in range(len(offsets) - 1):
            for row in range(offsets[variable], offsets[variable + 1]):
                for lane in range(n_lanes):
                    place = np.uint64(start + (row + variable + 2) * WIDTH + lane)
                    table[place] = profiles[np.uint64(row), np.uint64(first + lane)]
    for cell in range(len(table)):
        table[cell] = log32(table[cell]) if table[cell] > 0 else np.float32(0)
    for group in range(padded(n_groups)):
        table[group // WIDTH * page + group % WIDTH] = (
            math.log(weights[group]) if group < n_groups else -np.inf
        )
    return table


@inner
def score(
    codes: np.ndarray, offsets: np.ndarray, table: np.ndarray, scores: np.ndarray, log_scales: np.ndarray
) -> None:
    """For each patient of a batch, the joint probability of their values and each subgroup, as
    exp(log_scales[patient]) * scores[patient, subgroup]."""
    width, page, final = scores.shape[1], (len(offsets) + offsets[-1]) * WIDTH, len(codes) - 1
    for lane in range(0, width, WIDTH):
        start = lane // WIDTH * page
        for patient in range(min(len(codes) + 3, _BATCH)):
            store(scores, patient, lane, load_from(table, start))
        # A tile of variables fits the L1 cache. Four patients at a time hide the latency of an addition.
        for tile in range(0, codes.shape[1], _TILE):
            for patient in range(0, len(codes), 4):
                one, two = np.uint64(patient), np.uint64(min(patient + 1, final))
                three, four = np.uint64(min(patient + 2, final)), np.uint64(min(patient + 3, final))
                first, second = load(scores, patient, lane), load(scores, patient + 1, lane)
                third, fourth = load(scores, patient + 2, lane), load(scores, patient + 3, lane)
                for variable in range(tile, min(tile + _TILE, codes.shape[1])):
                    column = np.uint64(variable)
                    row = start // WIDTH + offsets[column] + variable + 2
                    first = add(first, load_from(table, (row + codes[one, column]) * WIDTH))
                    second = add(second, load_from(table, (row + codes[two, column]) * WIDTH))
                    third = add(third, load_from(table, (row + codes[three, column]) * WIDTH))
                    fourth = add(fourth, load_from(table, (row + codes[four, column]) * WIDTH))
                store(scores, patient, lane, first)
                store(scores, patient + 1, lane, second)
                store(scores, patient + 2, lane, third)
                store(scores, patient + 3, lane, fourth)
    for patient in range(len(codes)):
        top = load(scores, patient, 0)
        for lane in range(WIDTH, width, WIDTH):
            top = larger(top, load(scores, patient, lane))
        log_scales[patient] = largest(top)
        for lane in range(0, width, WIDTH):
            store(scores, patient, lane, add(load(scores, patient, lane), splat(-log_scales[patient])))
    cells = scores.reshape(scores.size)
    for cell in range(len(codes) * width):
        cells[cell] = exp_negative(max(cells[cell], _NEGLIGIBLE))


@kernel
def tally(
    codes: np.ndarray, patient: int, offsets: np.ndarray, counts: np.ndarray, group: int, by: int
) -> None:
    """Add a patient's values to a group's counts, or with `by` -1 take them out."""
    for variable in range(codes.shape[1]):
        code = codes[patient, variable]
        if code >= 0:
            counts[np.uint64(offsets[variable] + code), np.uint64(group)] += by


@kernel
def recount(
    codes: np.ndarray, offsets: np.ndarray, moves: np.ndarray, n_moves: int, counts: np.ndarray
) -> None:
    """Carry out `moves` (patient, old group, new group), a tile at a time so that its counts stay cached."""
    for tile in range(0, codes.shape[1], _TILE):
        for move in range(n_moves):
            patient, old, new = (
                np.uint64(moves[move, 0]),
                np.uint64(moves[move, 1]),
                np.uint64(moves[move, 2]),
            )
            for column in range(np.uint64(tile), np.uint64(min(tile + _TILE, codes.shape[1]))):
                code = codes[patient, column]
                if code >= 0:
                    row = np.uint64(offsets[column] + code)
                    counts[row, old] -= 1
                    counts[row, new] += 1


@inner
def draw_labels(
    rng: np.random.Generator,
    codes: np.ndarray,
    offsets: np.ndarray,
    weights: np.ndarray,
    profiles: np.ndarray,
    labels: np.ndarray,
    sizes: np.ndarray,
    counts: np.ndarray,
) -> float:
    """Draw every label, keeping `sizes` and `counts` current. Returns the log likelihood."""
    n_groups, table = len(weights), log_table(weights, profiles, offsets)
    scores, log_scales = np.empty((_BATCH, padded(n_groups)), np.float32), np.empty(_BATCH, np.float32)
    moves, n_moves, log_likelihood = np.empty((_BATCH, 3), np.int64), 0, 0.0
    for patient in range(len(codes)):
        place = patient % _BATCH
        if place == 0:
            score(codes[patient : patient + _BATCH], offsets, table, scores, log_scales)
        total = 0.0
        for group in range(n_groups):
            total += scores[place, group]
        log_likelihood += log_scales[place] + math.log(total)
        target, cumulative, new = rng.random() * total, 0.0, 0
        for group in range(n_groups - 1):
            cumulative += scores[place, group]
            new += cumulative <= target
        old = labels[patient]
        if new != old:
            labels[patient] = new
            sizes[old] -= 1
            sizes[new] += 1
            moves[n_moves, 0], moves[n_moves, 1], moves[n_moves, 2] = patient, old, new
            n_moves += 1
        if n_moves == _BATCH or patient == len(codes) - 1:
            recount(codes, offsets, moves, n_moves, counts)
            n_moves = 0
    return log_likelihood


@entry
def count_levels(codes: np.ndarray, offsets: np.ndarray, labels: np.ndarray, counts: np.ndarray) -> None:
    """Add up the patients at each level in each group."""
    for patient in range(len(codes)):
        tally(codes, patient, offsets, counts, labels[patient], 1)


@entry
def memberships(
    codes: np.ndarray, offsets: np.ndarray, weights: np.ndarray, profiles: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Under one draw, each patient's log probability, and their probability of each subgroup."""
    n_groups, table = len(weights), log_table(weights, profiles, offsets)
    scores, log_scales = np.empty((_BATCH, padded(n_groups)), np.float32), np.empty(_BATCH, np.float32)
    log_density, shares = np.empty(len(codes)), np.empty((len(codes), n_groups), np.float32)
    for patient in range(len(codes)):
        place = patient % _BATCH
        if place == 0:
            score(codes[patient : patient + _BATCH], offsets, table, scores, log_scales)
        total = 0.0
        for group in range(n_groups):
            total += scores[place, group]
        log_density[patient] = log_scales[place] + math.log(total)
        for group in range(n_groups):
            shares[patient, group] = scores[place, group] / total
    return log_density, shares
