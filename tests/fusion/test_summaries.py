"""The arrays-only parts of the summary, each against a slow, plain version."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.cluster import KMeans
from sklearn.metrics import adjusted_rand_score

from stratomics._models.psdf.redundancy import redundancy_weights, times_counted
from stratomics.stats.agreement import adjusted_rand, number_by_size
from stratomics.stats.eigen import leading_eigenvectors
from stratomics.stats.kmeans import kmeans, lloyd, nearest
from stratomics.stats.similarity import similarity_factor, similarity_matrix

labellings = st.integers(1, 30).flatmap(
    lambda n: st.tuples(*[st.lists(st.integers(0, 4), min_size=n, max_size=n).map(np.array)] * 2)
)


@given(labellings)
def test_the_adjusted_rand_index_is_scikit_learns(pair):
    assert adjusted_rand(*pair) == pytest.approx(adjusted_rand_score(*pair))


@given(labellings)
def test_numbering_by_size_keeps_the_partition(pair):
    numbered = number_by_size(pair[0])
    assert adjusted_rand_score(numbered, pair[0]) == 1
    assert (np.diff(np.bincount(numbered)) <= 0).all()


@given(labellings)
def test_the_factor_multiplies_out_to_the_similarity(pair):
    factor = similarity_factor(np.stack(pair))
    np.testing.assert_allclose((factor @ factor.T).toarray(), similarity_matrix(np.stack(pair)), atol=1e-6)


def test_repeated_eigenvalues_are_all_found():
    blocks = np.kron(np.eye(6), np.ones((10, 3))).astype(np.float32)
    np.testing.assert_allclose(leading_eigenvectors(blocks, 7)[0], [30] * 6 + [0], atol=1e-3)


@pytest.mark.parametrize("n_groups", [2, 5])
def test_kmeans_is_as_tight_as_scikit_learns(n_groups):
    points = np.random.default_rng(0).standard_normal((300, 3))
    labels = kmeans(points, n_groups)
    loss = sum(points[labels == k].var(axis=0).sum() * (labels == k).sum() for k in range(n_groups))
    assert loss < 1.03 * KMeans(n_groups, n_init=10, random_state=0).fit(points).inertia_


def test_kmeans_stops_at_the_number_of_distinct_points():
    assert kmeans(np.eye(3)[[0, 1, 2, 0, 1, 2]], 5).max() == 2


@pytest.mark.parametrize("ordered", [True, False])
@pytest.mark.parametrize("n_patients", [100, 900])
def test_copies_share_one_features_weight(ordered, n_patients):
    codes = np.random.default_rng(0).integers(3, size=(n_patients, 300), dtype=np.int8)
    codes = np.hstack([np.repeat(codes[:, :30], 12, axis=1), codes[:, 30:]])
    weights = redundancy_weights(codes, ordered=ordered)
    assert 12 * np.median(weights[:360]) == pytest.approx(times_counted(n_patients), rel=0.2)
    assert weights[360:].mean() > 0.95
    np.testing.assert_array_equal(redundancy_weights(codes[::-1], ordered=ordered), weights)


@given(st.integers(1, 3), st.integers(1, 40), st.integers(0, 20), st.integers(1, 6), st.integers(1, 8))
def test_lloyds_iterations_are_those_of_the_textbook(n_problems, n_points, n_axes, n_groups, n_iterations):
    rng = np.random.default_rng(n_points)
    points, starts = (
        rng.normal(size=(n_problems, n_points, n_axes)),
        rng.normal(size=(n_problems, 2, n_groups, n_axes)),
    )
    found, losses = lloyd(points, starts, n_iterations)
    for problem, start in np.ndindex(losses.shape):
        own, centres = points[problem], starts[problem, start].copy()
        np.testing.assert_array_equal(
            nearest(own, centres), np.square(own[:, None] - centres).sum(axis=2).argmin(axis=1)
        )
        for _ in range(n_iterations):
            apart = np.square(own[:, None] - centres).sum(axis=2)
            for group in np.unique(apart.argmin(axis=1)):
                centres[group] = own[apart.argmin(axis=1) == group].mean(axis=0)
        np.testing.assert_allclose(found[problem, start], centres, atol=1e-5)
        assert losses[problem, start] == pytest.approx(
            apart.min(axis=1).sum() - np.square(own).sum(), abs=1e-3
        )
