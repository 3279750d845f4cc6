import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse
from scipy.sparse import csgraph

from stratomics.stats.subgraph import _search, best_subgraph
from stratomics.stats.subgraph._flow import violated_cuts
from stratomics.stats.subgraph._graph import Graph


def brute_force(adjacent, scores):
    """Try every subset, each as the bits of a number."""
    n = len(scores)
    subsets, neighbours = np.arange(1, 2**n), adjacent @ (1 << np.arange(n))
    reached, before = subsets & -subsets, 0
    while (reached != before).any():
        before = reached
        for node in range(n):
            reached = reached | ((reached >> node & 1) * neighbours[node] & subsets)
    connected = subsets[reached == subsets]
    return max(((connected[:, None] >> np.arange(n) & 1) @ scores).max(), 0)


def hard_graph(seed, n=14):
    """No two prizes touch, so that every choice is among connectors."""
    rng = np.random.default_rng(seed)
    prized = np.arange(n) < n * 0.45
    chance = np.where(prized[:, None] & prized, 0, np.where(prized[:, None] | prized, 5, 1.5) / n)
    adjacent = np.triu(rng.random((n, n)) < chance, 1)
    return adjacent | adjacent.T, np.where(prized, rng.uniform(1, 3, n), -rng.uniform(1.5, 3, n))


def check(adjacent, scores, **limits):
    links = sparse.csr_array(adjacent.astype(float))
    best = best_subgraph(links, scores, **limits)
    assert best.score == pytest.approx(scores[best.nodes].sum())
    assert csgraph.connected_components(links[best.nodes][:, best.nodes])[0] == min(len(best.nodes), 1)
    return best


@pytest.mark.slow
def test_optimal_on_hard_small_graphs(monkeypatch):
    programs, solve = [], _search._cut_and_solve
    monkeypatch.setattr(_search, "_cut_and_solve", lambda *given: programs.append(1) or solve(*given))
    for seed in range(300):
        graph = hard_graph(seed)
        best = check(*graph)
        assert best.upper_bound == best.score == pytest.approx(brute_force(*graph)), seed
    assert len(programs) >= 10, "these graphs no longer reach the integer program"


@given(
    st.lists(st.integers(-4, 4), min_size=1, max_size=10),
    st.lists(st.tuples(st.integers(0, 9), st.integers(0, 9)), max_size=25),
    st.sampled_from([1e-9, 1, 1e9]),
)
def test_optimal_with_ties_zeros_loops_and_islands(scores, edges, unit):
    scores = np.array(scores) * float(unit)
    adjacent = np.zeros((len(scores), len(scores)), dtype=bool)
    for ends in edges:
        one, other = np.array(ends) % len(scores)
        adjacent[one, other] = adjacent[other, one] = True
    assert check(adjacent, scores).score == pytest.approx(brute_force(adjacent, scores), abs=1e-6 * unit)


def test_a_search_cut_short_brackets_the_optimum():
    n_short = 0
    for seed in range(100):
        graph = hard_graph(seed)
        best, optimum = check(*graph, effort=0, max_roots=1), brute_force(*graph)
        assert best.score - 1e-9 <= optimum <= best.upper_bound + 1e-9
        n_short += best.score < optimum - 1e-9
    assert n_short > 0


@pytest.mark.slow
def test_a_first_search_in_the_core_loses_nothing(monkeypatch):
    monkeypatch.setattr(_search, "_CORE_SIZE", 1)
    monkeypatch.setattr(
        _search, "_core", lambda problem, core=_search._core: cores.append(1) or core(problem)
    )
    cores = []
    for seed in range(300, 400):
        graph = hard_graph(seed)
        best = check(*graph)
        assert best.upper_bound == best.score == pytest.approx(brute_force(*graph)), seed
    assert cores


def test_flow_finds_the_cut_that_half_a_node_violates():
    # Root 0 reaches terminal 4 by 1 or 2 and then 3. Each is half taken, which is too little of 3.
    ends = np.array([(0, 1), (0, 2), (1, 3), (2, 3), (3, 4)]).T
    links = sparse.csr_array((np.ones(5), ends), shape=(5, 5))
    graph = Graph(links + links.T, np.array([5.0, -1, -1, -1, 5]), np.arange(5))
    (cut,) = violated_cuts(graph, 0, np.array([1, 0.5, 0.5, 0.5, 1]))
    assert (cut.terminals, list(cut.rim)) == ((4,), [3])
    assert not violated_cuts(graph, 0, np.array([1, 0.5, 0.5, 1, 1]))


def test_a_lattice_without_hubs_ends_at_the_limit_with_the_same_answer(monkeypatch):
    rng = np.random.default_rng(0)
    adjacent = sum(np.roll(np.eye(198), step, axis=1) for step in (1, -1, 7, -7))
    scores = np.where(rng.random(198) < 0.17, rng.exponential(2.5, 198), -rng.uniform(0.8, 1.2, 198))
    solves, solve = [], _search.Program.solve
    monkeypatch.setattr(
        _search.Program, "solve", lambda *given, **how: solves.append(1) or solve(*given, **how)
    )
    first, second = (check(adjacent, scores, effort=500_000) for _ in range(2))
    assert 0 < len(solves) <= 20
    assert list(first.nodes) == list(second.nodes)
    assert first.score < first.upper_bound
