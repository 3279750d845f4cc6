"""Each sampler against a posterior that is enumerated, and against the paper's own sampler."""

from collections import Counter
from itertools import product
from math import exp, lgamma

import numba
import numpy as np
import pytest
from scipy import special, stats

from stratomics._models.mixed.samplers import (
    DirichletProcess,
    MixedFactor,
    SimplexFactor,
    as_mixture,
    make_fold,
    score_draw,
)
from stratomics.kernels.buffers import padded
from stratomics.kernels.mixed import process, simplex
from stratomics.kernels.mixed.topics import split_counts

pytestmark = pytest.mark.slow

N_LEVELS = np.array([3, 2, 2])
PATIENTS = np.array([[0, 0, 0], [0, 0, -1], [2, 1, 1], [-1, 1, 0]])
NEWCOMERS = np.array([[0, 0, 0], [2, 1, 1], [1, 0, 1], [0, -1, 1]], np.int8)
PRIORS = (0.7, 0.2, 0.3, 0.15)
N_DRAWS = 12_000


def urn(values, n_levels, prior):
    """The probability of a sequence of levels whose probabilities are Dirichlet."""
    seen = [value for value in values if value >= 0]
    terms = sum(lgamma(prior + count) - lgamma(prior) for count in Counter(seen).values())
    return exp(terms + lgamma(n_levels * prior) - lgamma(n_levels * prior + len(seen)))


def grouped(values, groups, n_levels, prior):
    return np.prod(
        [
            urn([v for v, g in zip(values, groups, strict=True) if g == k], n_levels, prior)
            for k in set(groups)
        ]
    )


def partition(labels):
    firsts = {}
    return tuple(firsts.setdefault(label, len(firsts)) for label in labels)


def topic_assignments(column, n_levels, n_topics, prior):
    """Every choice of topics for a variable's values (-1 where missing), with the values' probability."""
    choices = product(*[range(n_topics) if value >= 0 else [-1] for value in column])
    return [(topics, grouped(column, topics, n_levels, prior)) for topics in choices]


def mixture_joint(patients, n_groups, n_topics):
    """P(partition, values), summed over every label and topic."""
    nu, alpha, c, d = PRIORS
    n_plain, joint = 1 if n_topics else patients.shape[1], Counter()
    options = [topic_assignments(patients[:, j], N_LEVELS[j], n_topics, d) for j in range(n_plain, 3)]
    for labels, times in Counter(map(partition, product(range(n_groups), repeat=len(patients)))).items():
        mass = times * urn(labels, n_groups, nu)
        mass *= np.prod([grouped(patients[:, j], labels, N_LEVELS[j], c) for j in range(n_plain)])
        for choice in product(*options):
            topics = [topic for column, _ in choice for topic in column]
            mixes = grouped(topics, labels * len(choice), n_topics, alpha) if choice else 1
            joint[labels] += mass * mixes * np.prod([chance for _, chance in choice])
    return joint


def process_joint(patients, power=0):
    """P(partition, values) under the untruncated process, times the concentration to a power."""
    concentrations = stats.gamma.ppf((np.arange(4000) + 0.5) / 4000, 0.25, scale=4)
    joint = {}
    for labels in set(map(partition, product(range(len(patients)), repeat=len(patients)))):
        sizes = np.bincount(labels)
        seating = np.mean(
            concentrations ** (len(sizes) + power) / special.poch(concentrations, len(patients))
        )
        values = np.prod([grouped(patients[:, j], labels, N_LEVELS[j], PRIORS[2]) for j in range(3)])
        joint[labels] = seating * special.gamma(sizes).prod() * values
    return joint


def simplex_sums(patients):
    """P(values), and its products with kappa and with theta_0 . theta_2, for two factors."""
    points = (np.arange(60) + 0.5) / 60
    kappa = stats.gamma.ppf(points, simplex.CONCENTRATION_SHAPE, scale=1 / simplex.CONCENTRATION_RATE)[
        :, None
    ]
    masses = np.stack([kappa * points, kappa * (1 - points)])
    weights = Counter()
    for choice in product(*[topic_assignments(patients[:, j], N_LEVELS[j], 2, PRIORS[2]) for j in range(3)]):
        rows = zip(*[topics for topics, _ in choice], strict=True)
        weights[tuple((row.count(0), row.count(1)) for row in rows)] += np.prod([p for _, p in choice])
    urns = {
        (a, b): special.poch(masses[0], a) * special.poch(masses[1], b) / special.poch(kappa, a + b)
        for a, b in product(range(4), repeat=2)
    }
    sums = np.zeros(3)
    for counts, weight in weights.items():
        mass = weight * np.prod([urns[own] for own in counts], axis=0)
        one, other = ((masses + np.reshape(counts[i], (2, 1, 1))) / (kappa + sum(counts[i])) for i in (0, 2))
        sums += mass.mean(), (mass * kappa).mean(), (mass * (one * other).sum(axis=0)).mean()
    return sums


def states(sampler, patients=PATIENTS, n_levels=N_LEVELS, n_phenotypes=1, n_draws=N_DRAWS, thinning=5):
    fold, rng = make_fold(patients, n_levels, n_phenotypes, patients[:0]), np.random.default_rng(0)
    state = sampler.first_state(fold, rng)
    for _ in range(n_draws):
        sampler.sweep(fold, state, rng, np.zeros((thinning, 3)))
        yield fold, state


def newcomers_chances(sampler, fold, state):
    draws = {name: value[None] for name, value in sampler.parameters(fold, state).items()}
    return np.exp(score_draw(NEWCOMERS, fold.offsets, draws, 0)[0])


def assert_partitions_match(seen, joint):
    total = sum(joint.values())
    assert set(seen) <= set(joint)
    assert max(abs(seen[labels] / seen.total() - mass / total) for labels, mass in joint.items()) < 0.015


@pytest.mark.parametrize(
    ("sampler", "patients", "solve"),
    [
        (MixedFactor(0, 0, 2, 2, PRIORS), PATIENTS[:3], lambda patients: mixture_joint(patients, 2, 2)),
        (MixedFactor(0, 0, 3, 0, PRIORS), PATIENTS, lambda patients: mixture_joint(patients, 3, 0)),
        (DirichletProcess(0, 0, 32, PRIORS[2]), PATIENTS, process_joint),
    ],
    ids=["mixed factor", "finite mixture", "Dirichlet process"],
)
def test_partitions_and_predictions_are_exact(sampler, patients, solve):
    seen, predicted = Counter(), 0
    for fold, state in states(sampler, patients):
        seen[partition(state["labels"])] += 1
        predicted += newcomers_chances(sampler, fold, state) / N_DRAWS
    joint = solve(patients)
    assert_partitions_match(seen, joint)
    exact = [sum(solve(np.vstack([patients, new])).values()) / sum(joint.values()) for new in NEWCOMERS]
    np.testing.assert_allclose(predicted, exact, rtol=0.04)


@pytest.mark.parametrize(("n_proposals", "gibbs"), [(3, False), (0, True)], ids=["split-merge", "Gibbs"])
def test_each_move_of_the_dirichlet_process_is_exact_alone(n_proposals, gibbs):
    fold, state = next(states(DirichletProcess(0, 0, 32, PRIORS[2])))
    rng, mixture, seen, concentrations = np.random.default_rng(1), as_mixture(state), Counter(), [1.0]
    for _ in range(N_DRAWS):
        given = fold.codes, fold.offsets, PRIORS[2], concentrations[-1], mixture
        concentrations.append(
            process.sweep(rng, *given, n_proposals, gibbs, np.zeros((8 if gibbs else 15, 3)))
        )
        seen[partition(state["labels"])] += 1
    joint = process_joint(PATIENTS)
    assert_partitions_match(seen, joint)
    exact = sum(process_joint(PATIENTS, power=1).values()) / sum(joint.values())
    assert np.mean(concentrations) == pytest.approx(exact, rel=0.05)


def test_the_simplex_sampler_is_exact():
    sampler, patients, rows = SimplexFactor(0, 0, 2, PRIORS[2]), PATIENTS[:3], []
    for fold, state in states(sampler, patients, thinning=10):
        overlap = state["mix"][0] @ state["mix"][2]
        rows.append([state["masses"].sum(), overlap, *newcomers_chances(sampler, fold, state)])
    evidence, *moments = simplex_sums(patients)
    joint = [simplex_sums(np.vstack([patients, new]))[0] for new in NEWCOMERS]
    np.testing.assert_allclose(np.mean(rows, axis=0), np.array([*moments, *joint]) / evidence, rtol=0.04)


def test_particles_integrate_a_patients_own_mix_out():
    """Forty values and three factors: enough for the particles to be resampled."""
    rng = np.random.default_rng(0)
    factors, weights = rng.dirichlet([0.5, 0.5], (40, 3)).swapaxes(1, 2), np.array([0.5, 0.3, 0.2])
    codes = (rng.random((3, 40)) < (np.array([[1, 0, 0], [0.5, 0.5, 0], weights]) @ factors[:, 1].T)).astype(
        np.int8
    )
    mixes = rng.dirichlet(0.8 * weights, 100_000)
    likelihoods = np.array([(factors[np.arange(40), row] @ mixes.T).prod(axis=0) for row in codes])
    draws = {
        "weights": [weights] * 400,
        "profiles": [factors.reshape(80, 3)] * 400,
        "concentration": [0.8] * 400,
    }
    logs, shares = zip(
        *(score_draw(codes, 2 * np.arange(41), draws, draw) for draw in range(400)), strict=True
    )
    np.testing.assert_allclose(np.exp(logs).mean(axis=0), likelihoods.mean(axis=1), rtol=0.1)
    expected = likelihoods @ mixes / likelihoods.sum(axis=1, keepdims=True)
    np.testing.assert_allclose(np.mean(shares, axis=0), expected, atol=0.03)


def papers_sampler(x, y, n_groups, n_topics, n_chains, n_sweeps):
    """The six steps of the paper, on binary variables and many chains at once. Yields labels and profiles."""
    rng, (nu, alpha, c, d) = np.random.default_rng(2), PRIORS

    def dirichlet(shapes):
        masses = rng.gamma(shapes) + 1e-300
        return masses / masses.sum(axis=-1, keepdims=True)

    def one_hot_draw(masses):
        sums = masses.cumsum(axis=-1)
        chosen = (sums < rng.random((*sums.shape[:-1], 1)) * sums[..., -1:]).sum(axis=-1)
        return np.eye(masses.shape[-1])[chosen]

    x_hot, y_hot = np.eye(2)[x], np.eye(2)[y]
    h, z = (
        one_hot_draw(np.ones((n_chains, len(x), n_groups))),
        one_hot_draw(np.ones((n_chains, *y.shape, n_topics))),
    )
    theta, beta = dirichlet(np.ones((n_chains, n_groups, n_topics))), dirichlet(np.ones((n_chains, n_groups)))
    for _ in range(n_sweeps):
        phi = dirichlet(d + np.einsum("sijl,ijc->sjlc", z, y_hot))
        pi = dirichlet(c + np.einsum("sik,ijc->sjkc", h, x_hot))
        z = one_hot_draw((h @ theta)[:, :, None] * np.einsum("sjlc,ijc->sijl", phi, y_hot))
        logs = np.einsum("sjkc,ijc->sik", np.log(pi), x_hot) + z.sum(axis=2) @ np.log(theta).swapaxes(1, 2)
        h = one_hot_draw(beta[:, None] * np.exp(logs - logs.max(axis=2, keepdims=True)))
        theta = dirichlet(alpha + h.swapaxes(1, 2) @ z.sum(axis=2))
        beta = dirichlet(nu + h.sum(axis=1))
        yield h, h @ theta @ phi[..., 1].swapaxes(1, 2)


def test_the_mixed_factor_sampler_matches_the_papers():
    rng = np.random.default_rng(5)
    patients = (rng.random((8, 6)) < np.where(np.arange(8) < 4, 0.15, 0.8)[:, None]).astype(int)
    theirs = list(papers_sampler(patients[:, :2], patients[:, 2:], 3, 2, 200, 700))[200::5]
    together, profiles = 0, 0
    for _, state in states(MixedFactor(0, 0, 3, 2, PRIORS), patients, np.full(6, 2), 2):
        together += (state["labels"][:, None] == state["labels"]) / N_DRAWS
        profiles += state["profiles"][5::2, state["labels"]].T / N_DRAWS
    assert np.ptp(together[np.triu_indices(8, 1)]) > 0.5
    np.testing.assert_allclose(
        together, np.mean([h @ h.swapaxes(1, 2) for h, _ in theirs], (0, 1)), atol=0.03
    )
    np.testing.assert_allclose(profiles, np.mean([own for _, own in theirs], (0, 1)), atol=0.02)


@pytest.fixture(scope="module")
def split():
    return numba.njit(lambda *arguments: split_counts(*arguments))


@pytest.mark.parametrize(
    ("count", "n_topics"), [(3, 2), (16, 5), (100, 20), (1999, 3), (2001, 4), (10**5, 20)]
)
def test_a_count_is_split_over_topics_as_a_multinomial(split, count, n_topics):
    rng, n_rows = np.random.default_rng(0), 4000
    mix, topics = (
        np.zeros((1, padded(n_topics)), np.float32),
        np.zeros((n_rows, padded(n_topics)), np.float32),
    )
    mix[0, :n_topics], topics[:, :n_topics] = rng.dirichlet(np.ones(n_topics)), rng.random(n_topics)
    topics[:, 1] *= 0.02
    by_group, by_level = np.zeros(mix.shape, np.int32), np.zeros(topics.shape, np.int32)
    split(rng, np.full((n_rows, 1), count, np.int32), 0, mix, topics, n_topics, by_group, by_level)
    assert (by_level.sum(axis=1) == count).all()
    assert (by_level.sum(axis=0) == by_group[0]).all()
    chances = (mix * topics)[0, :n_topics].astype(float)
    for found, chance in zip(by_level.T, chances / chances.sum(), strict=False):
        law = stats.binom(count, chance)
        uniforms = law.cdf(found - 1) + rng.random(n_rows) * law.pmf(found)
        assert stats.kstest(uniforms, "uniform").pvalue > 1e-4


@pytest.mark.parametrize("n_groups", [1, 5, 16, 37])
def test_scores_equal_plain_arithmetic_at_any_width(n_groups):
    rng = np.random.default_rng(n_groups)
    codes = rng.integers(-1, 3, (131, 201)).astype(np.int8)
    weights, profiles = (
        rng.dirichlet(np.ones(n_groups)),
        rng.dirichlet([30, 30, 30], (201, n_groups)).swapaxes(1, 2),
    )
    logs = np.log(weights) + (np.log(profiles)[np.arange(201), codes] * (codes >= 0)[..., None]).sum(axis=1)
    draws = {"weights": [weights], "profiles": [profiles.reshape(-1, n_groups)]}
    log_density, shares = score_draw(codes, 3 * np.arange(202), draws, 0)
    np.testing.assert_allclose(log_density, special.logsumexp(logs, axis=1), atol=1e-3)
    np.testing.assert_allclose(shares, special.softmax(logs, axis=1), atol=1e-3)


def test_the_simplex_topic_step_is_right_past_one_vector_of_factors():
    """With 200 values a patient and little prior mass, the next mixes show which factors they took."""
    size, n_patients, n_variables = 20, 300, 200
    rng = np.random.default_rng(0)
    mix, factors = np.zeros((n_patients, 32), np.float32), np.zeros((2 * n_variables, 32), np.float32)
    mix[:, :size], factors[:, :size] = rng.dirichlet(np.ones(size)), rng.random(size)
    terms = mix[0] * factors[0]
    codes, trace = np.zeros((n_patients, n_variables), np.int8), np.zeros((1, 2))
    simplex.sweep(rng, codes, 2 * np.arange(n_variables + 1), 0.5, np.full(size, 1e-3), mix, factors, trace)
    assert trace[0, 0] == pytest.approx(codes.size * np.log(terms.sum()), rel=1e-4)
    np.testing.assert_allclose(mix.mean(axis=0), terms / terms.sum(), atol=0.006)
