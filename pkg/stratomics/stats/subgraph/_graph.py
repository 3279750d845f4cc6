"""A graph with scored nodes, and the reductions that keep its best connected subgraph."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import sparse
from scipy.sparse import csgraph


@dataclass(frozen=True)
class Graph:
    """Terminals have a score of 0 or more and never touch one another; the other nodes cost."""

    links: sparse.csr_array
    """Symmetric, without loops."""
    score: np.ndarray
    ids: np.ndarray
    """Each node's number in the graph that this one was cut from, ascending."""

    def __len__(self) -> int:
        return len(self.ids)

    @cached_property
    def cost(self) -> np.ndarray:
        return np.maximum(-self.score, 0)

    @cached_property
    def prize(self) -> np.ndarray:
        return np.maximum(self.score, 0)

    def position(self, node_id: int) -> int:
        return int(self.ids.searchsorted(node_id))

    def neighbours(self, node: int) -> np.ndarray:
        return self.links.indices[self.links.indptr[node] : self.links.indptr[node + 1]]

    def only(self, mask: np.ndarray) -> "Graph":
        nodes = np.flatnonzero(mask)
        return Graph(self.links[nodes][:, nodes], self.score[nodes], self.ids[nodes])

    def component(self, node: int) -> np.ndarray:
        """A mask of the nodes that `node` reaches."""
        reached = np.zeros(len(self), dtype=bool)
        reached[csgraph.breadth_first_order(self.links, node, return_predecessors=False)] = True
        return reached

    def paths(self, sources: np.ndarray, cost: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The cheapest way from any source to each node, its own cost included, and the node before it."""
        arcs = sparse.csr_array(
            (cost[self.links.indices], self.links.indices, self.links.indptr), shape=self.links.shape
        )
        distance, previous, _ = csgraph.dijkstra(
            arcs, indices=sources, min_only=True, return_predecessors=True
        )
        return distance, previous


def merge_positive(links: sparse.csr_array, score: np.ndarray) -> tuple[Graph, np.ndarray]:
    """Merge touching nodes that cost nothing, as the best subgraph takes all or none; and who went where."""
    source, target = links.nonzero()
    free = (score[source] >= 0) & (score[target] >= 0)
    among_free = sparse.csr_array((np.ones(free.sum()), (source[free], target[free])), shape=links.shape)
    n_merged, merged = csgraph.connected_components(among_free, directed=False)
    source, target = merged[source], merged[target]
    apart = source != target
    ends = np.append(source[apart], target[apart]), np.append(target[apart], source[apart])
    joined = sparse.csr_array((np.ones(len(ends[0])), ends), shape=(n_merged, n_merged))
    joined.data[:] = 1
    return Graph(joined, np.bincount(merged, weights=score), np.arange(n_merged)), merged


def around_root(graph: Graph, root_id: int) -> Graph:
    """The root's component, without costly nodes that lead nowhere new."""
    while True:
        root = graph.position(root_id)
        beside_root = np.zeros(len(graph), dtype=bool)
        beside_root[graph.neighbours(root)] = True
        # From beside the root, a link to the root or to another of its neighbours gains nothing.
        onward = np.where(
            beside_root, graph.links @ (~beside_root).astype(float), np.diff(graph.links.indptr)
        )
        useful = graph.component(root) & ((graph.score >= 0) | (onward >= 2))
        if useful.all():
            return graph
        n_before, graph = len(graph), graph.only(useful)
        if len(graph) > 0.98 * n_before:
            return graph
