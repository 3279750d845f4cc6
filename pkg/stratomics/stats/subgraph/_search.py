"""The search over roots, and the rounds of cutting that settle each."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy import sparse
from scipy.sparse import csgraph

from ._ascent import ascend, node_bounds
from ._flow import violated_cuts
from ._graph import Graph, around_root, merge_positive
from ._local import improve
from ._program import Program

# In the units of `Program.effort`: two or three seconds, and up to fifteen where it has to branch.
EFFORT = 6_000_000
_MAX_ROOTS = 200
_CORE_SIZE = 300
_ROUNDINGS = (1e-4, 0.49)
# Branching has no limit on its work but the number of branches, so it is left to nearly whole solutions.
_MAX_SPLIT = 60


class Subgraph(NamedTuple):
    nodes: np.ndarray
    score: float
    upper_bound: float
    """No connected subgraph scores more. It equals `score` where that is proven best."""


class _Rooted(NamedTuple):
    """The search among the subgraphs that hold one terminal, none of which scores above `bound`."""

    graph: Graph
    root_id: int
    bound: float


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

    def can_improve(self, problem: _Rooted) -> bool:
        return self.effort_left > 0 and problem.bound > self.to_beat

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
    best = _Best(np.array([graph.score.argmax()]), graph.score.max(), effort)
    bound = _search_roots(best, graph, max_roots)
    nodes = np.flatnonzero(np.isin(merged, best.ids))
    score = float(scores[nodes].sum())
    return Subgraph(nodes, score, float(bound * unit) if bound > best.to_beat else score)


def _search_roots(best: _Best, graph: Graph, max_roots: int) -> float:
    """Settle one root after another, in the richest component; return a bound on what was missed."""
    unsettled: list[_Rooted] = []
    missed = 0.0
    while len(graph):
        component = csgraph.connected_components(graph.links, directed=True)[1]
        prizes = np.bincount(component, weights=graph.prize)
        if prizes.max() <= best.to_beat or max_roots == 0:
            missed = prizes.max()
            break
        max_roots -= 1
        root = int(np.where(component == prizes.argmax(), graph.score, -np.inf).argmax())
        unsettled.append(_shrink(best, _Rooted(graph, graph.ids[root], np.inf)))
        unsettled = [problem for problem in unsettled if problem.bound > best.to_beat]
        # A subgraph that can reach this root for less than its prize does no worse with it: that is covered.
        detour = graph.paths(np.array([root]), graph.cost)[0] - graph.cost
        graph = graph.only((detour > graph.score[root]) & (prizes[component] > best.to_beat))

    # The costly step comes last, when the score to beat is highest, and goes first to where that was found.
    unsettled.sort(key=lambda problem: (problem.root_id not in best.ids, -problem.bound))
    for problem in unsettled:
        if best.can_improve(problem) and len(problem.graph) > 2 * _CORE_SIZE:
            _cut_and_solve(best, _shrink(best, _core(problem)))
    for problem in unsettled:
        if best.can_improve(problem):
            problem = _cut_and_solve(best, _shrink(best, problem))
        missed = max(missed, problem.bound)
    return missed


def _shrink(best: _Best, problem: _Rooted) -> _Rooted:
    """Tighten a root's bound, look for a good subgraph, and drop the nodes that are in no better one."""
    graph, root_id, bound = problem
    while True:
        root = graph.position(root_id)
        ascent = ascend(graph, root, graph.cost, graph.prize, floor=best.to_beat)
        bound = min(bound, ascent.bound)
        if bound > best.to_beat:
            best.offer(graph, root, ascent.unpaid == 0)
        if bound <= best.to_beat:
            return _Rooted(graph, root_id, bound)
        n_before = len(graph)
        graph = around_root(graph.only(node_bounds(graph, root, ascent) > best.to_beat), root_id)
        if len(graph) > 0.8 * n_before:
            return _Rooted(graph, root_id, bound)


def _core(problem: _Rooted) -> _Rooted:
    """The terminals and the most promising other nodes: it proves nothing, but often holds the best."""
    graph, root_id, bound = problem
    root = graph.position(root_id)
    promise = node_bounds(graph, root, ascend(graph, root, graph.cost, graph.prize))
    kept = graph.score >= 0
    kept[np.argsort(np.where(kept, np.inf, -promise), kind="stable")[: _CORE_SIZE + kept.sum()]] = True
    return _Rooted(around_root(graph.only(kept), root_id), root_id, bound)


def _cut_and_solve(best: _Best, problem: _Rooted) -> _Rooted:
    """Solve, cut off what is disconnected, and solve again: in shares while that helps, then whole."""
    graph, root_id, bound = problem
    if bound <= best.to_beat:
        return problem
    root = graph.position(root_id)
    program = Program(graph, root)
    cuts, whole = ascend(graph, root, graph.cost, graph.prize).cuts, False
    while bound > best.to_beat:
        for cut in cuts:
            program.add(cut)
        if not best.afford(program.effort(whole=whole)):
            break
        solution = program.solve(whole=whole)
        if solution is None:
            break
        bound, share, cuts = min(bound, solution.bound), solution.share, []
        n_split = ((share > 1e-4) & (share < 0.99)).sum()
        for level in _ROUNDINGS if n_split else _ROUNDINGS[:1]:
            # With the nodes taken free, the ascent connects what is loose, and finds cuts all along the way.
            taken = share > level
            repair = ascend(graph, root, graph.cost * ~taken, graph.prize * taken)
            best.offer(graph, root, repair.unpaid == 0)
            cuts += repair.cuts if level == _ROUNDINGS[0] else []
        cuts += violated_cuts(graph, root, share) if n_split else []
        if not cuts and (whole or n_split > _MAX_SPLIT):
            break
        whole = not cuts
    return _Rooted(graph, root_id, bound)
