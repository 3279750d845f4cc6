"""The rounded, incrementally kept scores against the predictive probability in plain float64."""

import numba
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from stratomics.kernels.compiler.record import as_record
from stratomics.kernels.fusion.clusters import recount
from stratomics.kernels.fusion.layout import MAX_EXPONENT, ViewCalls, lay_out, level_counts, level_frequencies
from stratomics.kernels.fusion.predictive import score_one
from stratomics.kernels.fusion.sampler import state_at
from stratomics.kernels.fusion.tables import fill_rows, move_patient, reset_tables
from stratomics.kernels.fusion.workspace import allocate

N_CLUSTERS = 4


@numba.njit
def scores_after_moving(layout, arrays, targets, scores):
    work, labels = as_record((layout, arrays)), arrays.labels[0]
    recount(work)
    reset_tables(work, False)
    for slot in range(N_CLUSTERS):
        fill_rows(work, 0, slot)
    for patient, target in enumerate(targets):
        move_patient(work, 0, patient, labels[patient], -1)
        move_patient(work, 0, patient, target, 1)
    for patient, target in enumerate(targets):
        for slot in range(N_CLUSTERS):
            scores[patient, slot] = score_one(work, 0, patient, 2 * slot + (slot == target))


def exact_scores(view, labels, mass):
    scores, features = np.zeros((len(labels), N_CLUSTERS)), np.arange(view.codes.shape[1])
    for patient, slot in np.ndindex(scores.shape):
        others = view.codes[(labels == slot) & (np.arange(len(labels)) != patient)]
        counts, cells = level_counts(others, view.frequencies.shape[1]), view.codes[patient]
        prior = view.frequencies[features, cells]
        chances = (counts[features, cells] + mass * prior) / (counts.sum(axis=1) + mass)
        scores[patient, slot] = (view.weights * np.log(chances / prior))[cells >= 0].sum()
    return scores


def errors(codes, weights, mass, rng):
    """After everyone has moved from one random cluster to another. Patients without data are never scored."""
    view = ViewCalls(codes, level_frequencies(codes, codes.max() + 1), weights)
    layout = lay_out([view])
    before, after = rng.integers(N_CLUSTERS, size=(2, len(codes)))
    state = state_at(layout, before[None], np.zeros((1, len(codes)), dtype=bool), 0.5, [mass])
    arrays = allocate(layout, state | {"labels": before[None], "beta": np.ones(N_CLUSTERS)}, N_CLUSTERS)
    found = np.zeros((len(codes), N_CLUSTERS))
    scores_after_moving(layout, arrays, after, found)
    return np.abs(found - exact_scores(view, after, mass))[layout.present[0]]


@given(
    st.integers(2, 20),
    st.integers(1, 40),
    st.integers(2, 6),
    st.sampled_from([0, 0.3]),
    st.sampled_from([0.001, 0.5, 100.0, 1e6]),
)
def test_any_shape_gaps_and_prior_mass(n_patients, n_features, n_levels, gaps, mass):
    rng = np.random.default_rng(n_patients * n_features)
    codes = rng.integers(n_levels, size=(n_patients, n_features), dtype=np.int8)
    codes[1:][rng.random((n_patients - 1, n_features)) < gaps] = -1
    codes[0, 0] = 1
    assert errors(codes, rng.random(n_features), mass, rng).max() < 0.005


def test_thousands_of_features_of_unequal_weight():
    rng = np.random.default_rng(0)
    codes = rng.choice(np.int8([-1, 0, 1, 2]), size=(100, 2000), p=[0.01, 0.1, 0.7, 0.19])
    assert errors(codes, np.geomspace(0.01, 1, 2000), 5.0, rng).max() < 0.02


def test_a_much_repeated_feature_does_not_coarsen_the_others():
    rng = np.random.default_rng(0)
    codes = np.repeat(rng.integers(3, size=(30, 50), dtype=np.int8), [3000] + [1] * 49, axis=1)
    layout = lay_out([ViewCalls(codes, level_frequencies(codes, 3), np.ones(3049))])
    assert layout.copies.max() == MAX_EXPONENT
    assert np.array_equal(np.bincount(layout.stored_as, minlength=len(layout.copies)), layout.copies)


@pytest.mark.slow
def test_the_widest_view_does_not_overflow():
    rng = np.random.default_rng(0)
    codes = rng.integers(2, size=(24, 200_000), dtype=np.int8)
    assert errors(codes, np.ones(200_000), 0.001, rng).max() / 200_000 < 1e-3
