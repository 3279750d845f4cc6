"""Which subgroup each patient is in, given the subgroups' weights and profiles."""

import math

import numpy as np

from ..jit import entry, inner, kernel
from ..vector_math import exp_negative, log32
from .lanes import WIDTH, add, larger, largest, load, padded, splat, store
from .variates import SMALLEST

_BATCH = 64
_NEGLIGIBLE = -80.0
"""exp of this is still a normal float32; arithmetic on smaller numbers is slow."""


@inner
def log_table(weights: np.ndarray, profiles: np.ndarray) -> np.ndarray:
    """Log probabilities of the levels, then a row of zeros for missing cells, then the log weights."""
    n_rows, n_groups = len(profiles), len(weights)
    table = np.zeros((n_rows + 2, padded(n_groups)), np.float32)
    for row in range(n_rows):
        for group in range(n_groups):
            table[row, group] = profiles[row, group]
    cells = table.reshape(table.size)
    for cell in range(n_rows * table.shape[1]):
        cells[cell] = log32(max(cells[cell], np.float32(SMALLEST)))
    for group in range(table.shape[1]):
        table[n_rows + 1, group] = math.log(weights[group]) if group < n_groups else -np.inf
    return table


@inner
def score(
    codes: np.ndarray, offsets: np.ndarray, table: np.ndarray, scores: np.ndarray, tops: np.ndarray
) -> None:
    """For each patient of a batch, the joint probability of their values and each subgroup, as
    exp(tops[patient]) * scores[patient, subgroup]."""
    missing, width = len(table) - 2, table.shape[1]
    for patient in range(len(codes)):
        for lane in range(0, width, WIDTH):
            # Two sums, so that an addition need not wait for the one before.
            even, odd = load(table, missing + 1, lane), load(table, missing, lane)
            for variable in range(codes.shape[1]):
                code = codes[patient, variable]
                row = offsets[variable] + code
                even, odd = odd, add(even, load(table, missing if code < 0 else row, lane))
            store(scores, patient, lane, add(even, odd))
    for patient in range(len(codes)):
        top = load(scores, patient, 0)
        for lane in range(WIDTH, width, WIDTH):
            top = larger(top, load(scores, patient, lane))
        tops[patient] = largest(top)
        for lane in range(0, width, WIDTH):
            store(scores, patient, lane, add(load(scores, patient, lane), splat(-tops[patient])))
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


@inner
def draw_labels(
    rng: np.random.Generator,
    codes: np.ndarray,
    offsets: np.ndarray,
    table: np.ndarray,
    n_groups: int,
    labels: np.ndarray,
    sizes: np.ndarray,
    counts: np.ndarray,
) -> float:
    """Draw every label, keeping `sizes` and `counts` current. Returns the log likelihood."""
    scores, tops = np.empty((_BATCH, table.shape[1]), np.float32), np.empty(_BATCH, np.float32)
    log_likelihood = 0.0
    for patient in range(len(codes)):
        place = patient % _BATCH
        if place == 0:
            score(codes[patient : patient + _BATCH], offsets, table, scores, tops)
        total = 0.0
        for group in range(n_groups):
            total += scores[place, group]
        log_likelihood += tops[place] + math.log(total)
        target, passed, new = rng.random() * total, 0.0, 0
        for group in range(n_groups - 1):
            passed += scores[place, group]
            new += passed <= target
        old = labels[patient]
        if new != old:
            labels[patient] = new
            sizes[old] -= 1
            sizes[new] += 1
            for variable in range(codes.shape[1]):
                code = codes[patient, variable]
                if code >= 0:
                    row = np.uint64(offsets[variable] + code)
                    counts[row, np.uint64(old)] -= 1
                    counts[row, np.uint64(new)] += 1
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
    n_groups, table = len(weights), log_table(weights, profiles)
    scores, tops = np.empty((_BATCH, table.shape[1]), np.float32), np.empty(_BATCH, np.float32)
    log_density, shares = np.empty(len(codes)), np.empty((len(codes), n_groups), np.float32)
    for patient in range(len(codes)):
        place = patient % _BATCH
        if place == 0:
            score(codes[patient : patient + _BATCH], offsets, table, scores, tops)
        total = 0.0
        for group in range(n_groups):
            total += scores[place, group]
        log_density[patient] = tops[place] + math.log(total)
        for group in range(n_groups):
            shares[patient, group] = scores[place, group] / total
    return log_density, shares
