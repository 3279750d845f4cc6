"""The sampler against exact posteriors, whole and one move at a time."""

import json
from itertools import combinations
from pathlib import Path

import numpy as np
import pytest

from fusion_enumeration import canonical, exact_means
from stratomics.kernels.fusion import sampler
from stratomics.kernels.fusion.layout import ViewCalls, lay_out, level_frequencies
from stratomics.kernels.fusion.sampler import state_at, sweep
from stratomics.kernels.fusion.sweep import TRACED, Moves
from stratomics.kernels.fusion.workspace import allocate

pytestmark = pytest.mark.slow

TOLERANCE = 0.01
CASES = json.loads(Path(__file__).with_name("exact_posteriors.json").read_text())
"""Tiny problems solved by enumerating every state, by other code than `fusion_enumeration`."""
MIXES = {
    "balanced": Moves(relinks=10),
    "relink dominant": Moves(relinks=40, split_merges=0),
    "split-merge dominant": Moves(relinks=0, split_merges=12),
}


def view_of(codes, weights, n_levels=3):
    codes = np.asarray(codes, dtype=np.int8)
    return ViewCalls(codes, level_frequencies(codes, n_levels), np.asarray(weights, dtype=float))


def tiny_cohort(n_views, n_patients):
    """Two noisy groups, with a gap, a repeated feature, unequal weights, and 2 to 4 levels."""
    rng, views = np.random.default_rng(n_views + n_patients), []
    for view in range(n_views):
        n_levels = (3, 2, 4)[view]
        codes = rng.integers(n_levels, size=(2, 14))[(np.arange(n_patients) > view % 2).astype(int)]
        codes = np.where(rng.random(codes.shape) < 0.15, rng.integers(n_levels, size=codes.shape), codes)
        weights = rng.uniform(0.4, 1.2, size=14)
        codes[view % n_patients, 0], codes[:, 1:4], weights[1:4] = -1, codes[:, [4]], weights[4]
        views.append(view_of(codes, weights, n_levels))
    return views


def sampled_means(views, moves, fusion_prior, prior_mass, *, start=None, n_sweeps=150_000):
    layout, rng = lay_out(views), np.random.default_rng(0)
    labels = rng.integers(16, size=(1, len(layout.flags))).repeat(len(views), axis=0)
    fused = np.full(labels.shape, len(views) > 1 and fusion_prior != 0)
    masses = [prior_mass or 12.0] * len(views)
    state = state_at(layout, labels, fused, 0.5 if fusion_prior is None else fusion_prior, masses) | (
        start or {}
    )
    moves = moves._replace(learn_fusion_prior=fusion_prior is None, learn_prior_mass=prior_mass is None)
    _, tallies = sweep(layout, state, moves, 500, n_sweeps, rng)
    both = [(one & two).mean(axis=0) for one, two in combinations(tallies.fused.swapaxes(0, 1), 2)]
    # Where the Gibbs step runs, its own chances must give the answer that the draws give.
    estimates = [np.reshape(both, tallies.p_fused.shape), *([tallies.p_fused / n_sweeps] * moves.gibbs)]
    labels = tallies.labels.reshape(n_sweeps, -1)
    return {
        "together": (labels[:, :, None] == labels[:, None]).mean(axis=0),
        "fused": np.array(estimates),
        "fusion_prior": tallies.trace[:, TRACED.index("fusion_prior")].mean(),
        "log_mass": np.log(tallies.trace[:, len(TRACED) :]).mean(axis=0),
        "p_selected": tallies.p_selected[layout.stored_as] / n_sweeps,
    }


def assert_close(sampled, exact):
    for name, value in exact.items():
        # The log mass ranges over 5.3, and moves by short steps.
        tolerance = 6 * TOLERANCE if name == "log_mass" else TOLERANCE
        for estimate in sampled[name] if name == "fused" else [sampled[name]]:
            np.testing.assert_allclose(estimate.ravel(), np.ravel(value), atol=tolerance, err_msg=name)


def starting_at(labels, fused):
    n_clusters = np.max(labels) + 1
    weights = np.full(n_clusters, 1 / (n_clusters + 1))
    return {
        "labels": np.array(labels),
        "fused": np.array(fused, dtype=bool),
        "beta": weights,
        "scalars": np.array([0.5, 0.5, 0.4, weights[0]]),
    }


@pytest.mark.parametrize(
    ("shape", "fusion_prior"), [((2, 3), 0.4), ((3, 2), 0.4), ((2, 3), 0.0), ((2, 4), 1.0), ((1, 5), 0.5)]
)
def test_the_gibbs_step_alone(shape, fusion_prior):
    views, moves = tiny_cohort(*shape), Moves(relinks=0, split_merges=0)
    assert_close(sampled_means(views, moves, fusion_prior, 1.5), exact_means(views, fusion_prior, 1.5))


@pytest.mark.parametrize("fused", [[[1, 0, 1, 0], [1, 0, 1, 0]], [[1, 0, 1], [0, 0, 1], [1, 0, 1]]])
def test_split_merge_alone_gives_the_posterior_given_who_is_fused(fused):
    views, sets = tiny_cohort(*np.shape(fused)), tuple(tuple(np.flatnonzero(s)) for s in np.transpose(fused))
    moves, start = Moves(gibbs=False, relinks=0, split_merges=4), starting_at(np.zeros_like(fused), fused)
    exact = exact_means(views, 0.4, 1.5, given=lambda state, _: state == sets)
    assert_close(sampled_means(views, moves, 0.4, 1.5, start=start), exact)


@pytest.mark.parametrize("labels", [[[0, 0, 1, 1], [0, 0, 0, 1]], [[0, 1], [0, 1], [0, 0]]])
def test_relink_alone_gives_the_posterior_given_each_views_partition(labels):
    views = tiny_cohort(*np.shape(labels))
    moves, start = Moves(gibbs=False, relinks=10, split_merges=0), starting_at(labels, np.zeros_like(labels))
    exact = exact_means(views, 0.4, 1.5, lambda _, state: [list(canonical(row)) for row in state] == labels)
    assert_close(sampled_means(views, moves, 0.4, 1.5, start=start), exact)


@pytest.mark.parametrize("shape", [(2, 3), (3, 2)])
def test_the_learned_fusion_prior_and_prior_masses(shape):
    views = tiny_cohort(*shape)
    # Long enough for the log mass's tolerance to be four standard errors. More relinks would not hasten it.
    sampled = sampled_means(views, Moves(relinks=1, split_merges=1), None, None, n_sweeps=600_000)
    assert_close(sampled, exact_means(views, None, None))


def test_a_missing_view_is_a_row_of_missing_cells():
    views = tiny_cohort(2, 3)
    views[1].codes[2] = -1
    assert_close(sampled_means(views, Moves(relinks=10), 0.4, 1.5), exact_means(views, 0.4, 1.5))


@pytest.mark.parametrize("mix", MIXES)
@pytest.mark.parametrize("name", CASES)
def test_the_reference_posteriors(name, mix):
    case = CASES[name]
    views = [
        view_of(np.nan_to_num(np.array(view["calls"], dtype=float), nan=-2) + 1, view["weights"])
        for view in case["views"]
    ]
    sampled = sampled_means(views, MIXES[mix], case["fusion_prior"], case["prior_mass"], n_sweeps=60_000)
    n = len(case["p_fused"])
    sampled["fused"] = sampled["fused"][:, 0]
    sampled["together"] = np.array(
        [sampled["together"][v * n : (v + 1) * n, v * n : (v + 1) * n] for v in range(len(views))]
    )
    exact = {
        "fused": case["p_fused"],
        "together": [view["similarity"] for view in case["views"]],
        "p_selected": np.concatenate([view["p_selected"] for view in case["views"]]),
    }
    assert_close(sampled, exact)


def test_running_out_of_room_for_clusters_changes_nothing(monkeypatch):
    codes = np.repeat(np.random.default_rng(0).integers(3, size=(70, 300)), 2, axis=0)
    layout, rooms = lay_out([view_of(codes, np.ones(300))]), []
    start = state_at(layout, np.zeros((1, 140), dtype=int), np.zeros((1, 140), dtype=bool), 0.4, [0.5])

    def run(least_room):
        def recorded(layout, state, n_slots):
            rooms.append(n_slots)
            return allocate(layout, state, max(n_slots, least_room))

        monkeypatch.setattr(sampler, "allocate", recorded)
        return sweep(layout, start, Moves(learn_prior_mass=False), 0, 150, np.random.default_rng(1))[0]

    roomy = run(200)
    assert len(rooms) == 1
    np.testing.assert_equal(run(0), roomy)
    assert len(rooms) > 2
