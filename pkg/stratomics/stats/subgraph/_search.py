"""The search over roots, and the rounds of cutting that settle each."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy import sparse
from scipy.sparse import csgraph

from ._ascent import Ascent, ascend, node_bounds
from ._graph import Graph, around_root, merge_positive
from ._local import improve
from ._program import Program

# Effort is counted in entries of the linear programs solved; a million take about a second.
EFFORT = 2_000_000
_EFFORT_PER_SOLVE = 5_000
_INTEGER_FACTOR = 10
_MAX_ROOTS = 200


class Subgraph(NamedTuple):
    nodes: np.ndarray
    score: float
    upper_bound: float
    """No connected subgraph scores more. It equals `score` where that is proven best."""


@dataclass
class _Best:
    ids: np.ndarray
    score: float
    effort_left: float

    @property
    def to_beat(self) -> float:
        return self.score * (1 + 1e-9)

    def offer(self, graph: Graph, root: int, start: np.ndarray) -> None:
        taken = improve(graph, root, start)
        if graph.score[taken].sum() > self.score:
            self.ids, self.score = graph.ids[taken], float(graph.score[taken].sum())

    def afford(self, effort: float) -> bool:
        self.effort_left -= effort
        return self.effort_left >= 0


def best_subgraph(
    links: sparse.csr_array, scores: np.ndarray, *, effort: float = EFFORT, max_roots: int = _MAX_ROOTS
) -> Subgraph:
    """The best connected subgraph that is found within the limits; empty if no score is positive."""
    if not (scores > 0).any():
        return Subgraph(np.array([], dtype=int), 0.0, 0.0)
    # HiGHS's tolerances are absolute, so the scores are brought to one size.
    unit = scores.max() / 1000
    graph, merged = merge_positive(links, scores / unit)
    best = _Best(graph.score.argmax(keepdims=True), graph.score.max(), effort)
    bound = _search_roots(best, graph, max_roots)
    nodes = np.flatnonzero(np.isin(merged, best.ids))
    score = float(scores[nodes].sum())
    return Subgraph(nodes, score, float(bound * unit) if bound > best.to_beat else score)


def _search_roots(best: _Best, graph: Graph, max_roots: int) -> float:
    """Settle one root after another, in the richest component; return a bound on what was missed."""
    bound = 0.0
    while len(graph):
        component = csgraph.connected_components(graph.links, directed=True)[1]
        prizes = np.bincount(component, weights=graph.prize)
        if prizes.max() <= best.to_beat or max_roots == 0:
            return max(bound, prizes.max())
        max_roots -= 1
        root = int(np.where(component == prizes.argmax(), graph.score, -np.inf).argmax())
        bound = max(bound, _search_root(best, graph, graph.ids[root]))
        # A subgraph that can reach this root for less than its prize does no worse with it: that is covered.
        detour = graph.paths(np.array([root]), graph.cost)[0] - graph.cost
        graph = graph.only((detour > graph.score[root]) & (prizes[component] > best.to_beat))
    return bound


def _search_root(best: _Best, graph: Graph, root_id: int) -> float:
    """Look for a better subgraph that holds the root; return a bound on any that was missed."""
    bound = np.inf
    while True:
        root = graph.position(root_id)
        ascent = ascend(graph, root, graph.cost, graph.prize, floor=best.to_beat)
        bound = min(bound, ascent.bound)
        if bound > best.to_beat:
            best.offer(graph, root, ascent.unpaid == 0)
        if bound <= best.to_beat:
            return bound
        smaller = around_root(graph.only(node_bounds(graph, root, ascent) > best.to_beat), root_id)
        if len(smaller) > 0.9 * len(graph):
            return min(bound, _cut_and_solve(best, graph, root, ascent))
        graph = smaller


def _cut_and_solve(best: _Best, graph: Graph, root: int, ascent: Ascent) -> float:
    """Solve, cut off what is disconnected, and solve again: in shares while that helps, then whole."""
    program = Program(graph, root)
    bound, cuts, whole = ascent.bound, ascent.cuts, False
    while bound > best.to_beat:
        for cut in cuts:
            program.add(cut)
        if not best.afford((program.size + _EFFORT_PER_SOLVE) * (_INTEGER_FACTOR if whole else 1)):
            break
        solution = program.solve(whole=whole)
        if solution is None:
            break
        bound = min(bound, solution.bound)
        taken = solution.share > 1e-4
        # With the nodes taken free, the ascent both finds violated cuts and connects what is loose.
        repair = ascend(graph, root, graph.cost * ~taken, graph.prize * taken)
        best.offer(graph, root, repair.unpaid == 0)
        cuts = repair.cuts
        if whole and not cuts:
            break
        whole = not cuts
    return bound
