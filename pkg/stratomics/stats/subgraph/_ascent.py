"""Dual ascent (after Wong 1984): a bound on the best subgraph around a root, and the cuts that prove it.

A terminal that is taken needs a node from every set that separates it from the root. A moat grows
around each terminal, and spends the terminal's prize on all nodes of such a set at once, until one is
paid for and joins a moat. Every subgraph loses at least what was spent, in costs or in prizes forgone.
"""

import heapq
from typing import NamedTuple

import numpy as np
from scipy.sparse import csgraph

from ._graph import Graph


class Cut(NamedTuple):
    """Whoever takes one of `terminals` must take one of `rim`."""

    terminals: tuple[int, ...]
    rim: np.ndarray


class Ascent(NamedTuple):
    bound: float
    unpaid: np.ndarray
    """Reduced costs: a subgraph scores at most `bound`, less these for each node that it takes."""
    cuts: list[Cut]


class _Moats:
    """The connected sets of nodes that are paid for, each with its terminals, unspent prizes and rim."""

    def __init__(self, graph: Graph, root: int, free: np.ndarray, prize: np.ndarray) -> None:
        self.graph = graph
        self.of = np.full(len(graph), -1)
        rows = graph.links[free]
        n_moats, self.of[free] = csgraph.connected_components(rows[:, free], directed=False)
        self.home = int(self.of[root])
        self.purse = np.bincount(self.of[free], weights=prize[free])
        members = np.split(
            free[np.argsort(self.of[free], kind="stable")], np.bincount(self.of[free]).cumsum()
        )
        self.terminals = [tuple(nodes[prize[nodes] > 0].tolist()) for nodes in members]
        self.rims = {moat: self._rim([*map(graph.neighbours, members[moat])]) for moat in range(n_moats)}

    def _rim(self, parts: list[np.ndarray]) -> np.ndarray:
        if len(parts) == 1:
            return parts[0][self.of[parts[0]] < 0]
        near = np.zeros(len(self.of), dtype=bool)
        near[np.concatenate(parts)] = True
        return np.flatnonzero(near & (self.of < 0))

    def absorb(self, node: int) -> int:
        """Join a node that has been paid for with all moats that it touches; return the joint moat."""
        neighbours = self.graph.neighbours(node)
        met = sorted(set(self.of[neighbours].tolist()) - {-1})
        joint = self.home if self.home in met else met[0]
        self.of[node] = joint
        for other in met:
            if other != joint:
                self.of[self.of == other] = joint
                self.purse[joint] += self.purse[other]
                self.terminals[joint] += self.terminals[other]
        self.rims[joint] = self._rim([neighbours, *map(self.rims.pop, met)])
        return joint


def ascend(graph: Graph, root: int, cost: np.ndarray, prize: np.ndarray, floor: float = -np.inf) -> Ascent:
    """Grow moats, smallest rim first, until each is home or spent, or the bound has fallen to `floor`."""
    unpaid = cost.astype(float)
    moats = _Moats(graph, root, np.flatnonzero(unpaid == 0), prize)
    queue = sorted((len(rim), moat) for moat, rim in moats.rims.items())
    bound, cuts = float(prize.sum()), []
    while queue and bound > floor:
        size, moat = queue[0]
        outdated = moat not in moats.rims or len(moats.rims[moat]) != size
        if outdated or moat == moats.home or moats.purse[moat] <= 0:
            heapq.heappop(queue)
            continue
        # The root's own rim separates too. The smaller set wastes less on nodes that are never used.
        rim = min(moats.rims[moat], moats.rims[moats.home], key=len)
        price = unpaid[rim].min(initial=np.inf)
        payment = min(price, moats.purse[moat])
        unpaid[rim] -= payment
        moats.purse[moat] -= payment
        bound -= payment
        if payment > 0:
            cuts.append(Cut(moats.terminals[moat], rim))
        if payment == price:
            joint = moats.absorb(rim[unpaid[rim].argmin()])
            heapq.heappush(queue, (len(moats.rims[joint]), joint))
    return Ascent(bound, unpaid, cuts)


def node_bounds(graph: Graph, root: int, ascent: Ascent) -> np.ndarray:
    """For each node, a bound on the subgraphs in which it lies on the way from the root to a terminal."""
    others = np.flatnonzero((graph.score > 0) & (np.arange(len(graph)) != root))
    inward = graph.paths(np.array([root]), ascent.unpaid)[0]
    onward = graph.paths(others, ascent.unpaid)[0] if len(others) else np.full(len(graph), np.inf)
    onward[root] = 0
    return ascent.bound - (inward + onward - ascent.unpaid)
