"""The fusion model's exact posterior for a tiny cohort, by listing every state.

It shares nothing with the sampler: the prior comes from the Chinese restaurant franchise, with the table
counts summed out by Stirling numbers, and the continuous parameters are integrated on grids.
"""

from functools import cache
from itertools import combinations, product
from math import factorial, prod

import numpy as np
from scipy.special import expit, gammaln
from scipy.stats import beta, gamma

_QUANTILES = (np.arange(400) + 0.5) / 400
_CONCENTRATIONS = gamma(2, scale=1 / 4).ppf(_QUANTILES)
_MASSES = 0.5 * 200**_QUANTILES
_FUSION_PRIORS = beta(2, 2).ppf(_QUANTILES)


def partitions(n_items):
    if n_items == 0:
        return [()]
    return [(*rest, last) for rest in partitions(n_items - 1) for last in range(max(rest, default=-1) + 2)]


def canonical(labels):
    seen = {}
    return tuple(seen.setdefault(label, len(seen)) for label in labels)


@cache
def _stirling(n, tables):
    if n == 0 or tables == 0:
        return int(n == tables)
    return _stirling(n - 1, tables - 1) + (n - 1) * _stirling(n - 1, tables)


@cache
def _seating_probability(seats):
    """`seats` has a row for each cluster, and a column for each context."""
    by_tables = np.ones(1)
    for cluster in seats:
        ways = np.zeros(sum(cluster) + 1)
        for tables in product(*(range(min(n, 1), n + 1) for n in cluster)):
            ways[sum(tables)] += prod(map(_stirling, cluster, tables)) * factorial(sum(tables) - 1)
        by_tables = np.convolve(by_tables, ways)
    c, n_tables = _CONCENTRATIONS[:, None], np.arange(len(by_tables))
    contexts = sum(gammaln(c) - gammaln(c + n) for n in np.sum(seats, axis=0))
    over_alpha = (np.exp(contexts) * c**n_tables).mean(axis=0)
    over_gamma = (c ** len(seats) * np.exp(gammaln(c) - gammaln(c + n_tables))).mean(axis=0)
    return (by_tables * over_alpha * over_gamma).sum()


def _view_evidence(view, labels, masses):
    """A partition's likelihood, then given it the mean log mass and each feature's chance of selection."""
    cells = view.codes[:, :, None] == np.arange(view.frequencies.shape[1])
    prior = masses[:, None, None] * view.frequencies
    on = 0
    for cluster in set(labels):
        counts = cells[np.array(labels) == cluster].sum(axis=0)
        on += (gammaln(prior + counts) - gammaln(prior)).sum(axis=2)
        on += gammaln(masses[:, None]) - gammaln(masses[:, None] + counts.sum(axis=1))
    off = (cells.sum(axis=0) * np.log(view.frequencies)).sum(axis=1)
    likelihood = (1 + np.exp(view.weights * (on - off))).prod(axis=1)
    chances = likelihood / likelihood.sum()
    return likelihood.mean(), chances @ np.log(masses), chances @ expit(on - off)


def _states(n_views, n_patients):
    """Each state's fused sets, labels (views by patients) and seats."""
    sets = [(), *(s for size in range(2, n_views + 1) for s in combinations(range(n_views), size))]
    for fused in product(sets, repeat=n_patients):
        draws = [(i, n_views, s) for i, s in enumerate(fused) if s]
        draws += [(i, v, (v,)) for i, s in enumerate(fused) for v in range(n_views) if v not in s]
        for clusters in partitions(len(draws)):
            labels = np.zeros((n_views, n_patients), dtype=int)
            seats = np.zeros((max(clusters) + 1, n_views + 1), dtype=int)
            for (patient, context, views), cluster in zip(draws, clusters, strict=True):
                labels[views, patient] = cluster
                seats[cluster, context] += 1
            yield fused, labels, tuple(sorted(map(tuple, seats.tolist())))


def exact_means(views, fusion_prior, prior_mass, given=lambda fused, labels: True):
    """Posterior means among the states that `given` accepts. A parameter of None is learned."""
    n_views, n_patients = len(views), len(views[0].codes)
    priors = _FUSION_PRIORS if fusion_prior is None else np.array([fusion_prior])
    masses = _MASSES if prior_mass is None else np.array([prior_mass])
    agree = np.sqrt(priors)
    set_chance = {size: agree**size * (1 - agree) ** (n_views - size) for size in range(2, n_views + 1)}
    set_chance[0] = (1 - agree) ** n_views + n_views * agree * (1 - agree) ** (n_views - 1)
    evidence = cache(lambda view, labels: _view_evidence(views[view], labels, masses))

    weights, rows = [], []
    for fused, labels, seats in _states(n_views, n_patients):
        sets = prod(set_chance[len(s)] for s in fused)
        if not (sets.any() and given(fused, labels)):
            continue
        parts = [evidence(view, canonical(labels[view])) for view in range(n_views)]
        weights.append(sets.mean() * _seating_probability(seats) * prod(part[0] for part in parts))
        rows.append(
            {
                "together": labels.ravel()[:, None] == labels.ravel(),
                "fused": [[{*pair} <= {*s} for s in fused] for pair in combinations(range(n_views), 2)],
                "fusion_prior": sets @ priors / sets.sum(),
                "log_mass": [part[1] for part in parts],
                "p_selected": np.concatenate([part[2] for part in parts]),
            }
        )
    return {name: np.average([row[name] for row in rows], axis=0, weights=weights) for name in rows[0]}
