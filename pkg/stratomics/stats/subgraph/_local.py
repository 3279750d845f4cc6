"""Local search: from any set of nodes to a connected one that no single removal or new branch improves."""

import numpy as np
from scipy import sparse
from scipy.sparse import csgraph

from ._graph import Graph


def improve(graph: Graph, root: int, taken: np.ndarray) -> np.ndarray:
    """A mask of a good connected subgraph around the root, found from the nodes `taken`."""
    while True:
        taken = _prune(graph, root, taken)
        branches = _branches(graph, taken)
        if not branches.any():
            return taken
        taken = taken | branches


def _prune(graph: Graph, root: int, taken: np.ndarray) -> np.ndarray:
    """Drop each node that costs more than what only it connects, worst value first."""
    part = graph.only(taken)
    start = part.position(graph.ids[root])
    kept = part.component(start)
    targets, offsets = part.links.indices.copy(), part.links.indptr
    arcs = sparse.csr_array((part.links.data, targets, offsets), shape=part.links.shape)
    value = (1 + part.links @ (part.score >= 0).astype(float)) / np.maximum(part.cost, 1e-300)
    costly = np.flatnonzero(part.cost)
    for node in costly[np.argsort(value[costly], kind="stable")]:
        if not kept[node]:
            continue
        # Pointing a node's links at the root closes the way through it without rebuilding the matrix.
        arcs.indices[offsets[node] : offsets[node + 1]] = start
        without = np.zeros(len(part), dtype=bool)
        without[csgraph.breadth_first_order(arcs, start, return_predecessors=False)] = True
        without &= kept
        without[node] = False
        if part.score[kept & ~without].sum() < 0:
            kept = without
        else:
            arcs.indices[offsets[node] : offsets[node + 1]] = part.neighbours(node)
    pruned = np.zeros(len(graph), dtype=bool)
    pruned[np.flatnonzero(taken)[kept]] = True
    return pruned


def _branches(graph: Graph, taken: np.ndarray) -> np.ndarray:
    """The parts of the tree of cheapest paths out of `taken` that pay for themselves."""
    previous = graph.paths(np.flatnonzero(taken), graph.cost)[1]
    # Each path is walked back only to a node already seen, so parents come before their children.
    seen, order = taken.copy(), []
    for node in np.flatnonzero((graph.score > 0) & (previous >= 0)):
        path = []
        while not seen[node]:
            seen[node] = True
            path.append(node)
            node = previous[node]
        order += path[::-1]
    gain = graph.score.copy()
    for node in order[::-1]:
        gain[previous[node]] += max(gain[node], 0)
    grown = taken.copy()
    for node in order:
        grown[node] = grown[previous[node]] and gain[node] > 1e-12 * abs(graph.score[node])
    return grown & ~taken
