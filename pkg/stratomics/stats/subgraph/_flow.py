"""The cuts that a solution in shares violates, found as bottlenecks of a flow from the root."""

import numpy as np
from scipy import sparse
from scipy.sparse import csgraph

from ._ascent import Cut
from ._graph import Graph

_FULL = 1 << 16
_SLACK = 0.01


def violated_cuts(graph: Graph, root: int, share: np.ndarray) -> list[Cut]:
    """For each terminal taken by more than can flow to it, the bottlenecks nearest to it and to the root."""
    used = np.flatnonzero(share > 1e-6)
    n = len(used)
    source, target = graph.links[used][:, used].nonzero()
    # Node i is entered at i and left at n + i, and the arc between them carries its share.
    through = np.where(graph.score[used] < 0, np.ceil(share[used] * _FULL), 2 * _FULL)
    capacity = np.append(through, np.full(len(source), 2 * _FULL)).astype(np.int32)
    ends = np.append(np.arange(n), n + source), np.append(n + np.arange(n), target)
    arcs = sparse.csr_array((capacity, np.array(ends, dtype=np.int32)), shape=(2 * n, 2 * n))
    start = int(used.searchsorted(root))

    def rim_of(inside: np.ndarray) -> np.ndarray:
        return np.setdiff1d(graph.links[used[inside]].indices, used[inside])

    cuts, covered = [], np.zeros(n, dtype=bool)
    covered[start] = True
    for terminal in np.argsort(-share[used], kind="stable"):
        if covered[terminal] or graph.score[used[terminal]] <= 0:
            continue
        flow = csgraph.maximum_flow(arcs, start, int(terminal))
        if flow.flow_value >= (share[used[terminal]] - _SLACK) * _FULL:
            continue
        spare = arcs - flow.flow
        spare.eliminate_zeros()
        far = csgraph.breadth_first_order(spare.T, terminal, return_predecessors=False)
        near = csgraph.breadth_first_order(spare, start, return_predecessors=False)
        far, near = far[far < n], near[near >= n] - n
        covered[far] = True
        terminals = tuple(used[np.sort(far[graph.score[used[far]] > 0])].tolist())
        cuts.append(Cut(terminals, min(rim_of(far), rim_of(near), key=len)))
    return cuts
