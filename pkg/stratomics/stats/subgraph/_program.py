"""The integer program on the cuts found so far, solved by HiGHS. It may take disconnected nodes."""

from typing import NamedTuple

import numpy as np
from scipy import sparse
from scipy.optimize import Bounds, LinearConstraint, milp

from ._ascent import Cut
from ._graph import Graph

_BRANCH_LIMIT = 10


class Solution(NamedTuple):
    share: np.ndarray
    """How much of each node is taken, from 0 to 1."""
    bound: float


class Program:
    """Rows say that the sum of some variables is at least one other variable."""

    def __init__(self, graph: Graph, root: int) -> None:
        self.graph, self.root = graph, root
        self.rows: list[np.ndarray] = []
        self.size = 0
        self._any_of: dict[tuple[int, ...], int] = {}

    def _require(self, some: np.ndarray, needed_by: int) -> None:
        self.rows.append(np.append(some, needed_by))
        self.size += len(some) + 1

    def add(self, cut: Cut) -> None:
        if len(cut.terminals) > 1 and cut.terminals not in self._any_of:
            # One more variable stands for "any of these terminals", so that the rim is written once.
            self._any_of[cut.terminals] = len(self.graph) + len(self._any_of)
            for terminal in cut.terminals:
                self._require(np.array([self._any_of[cut.terminals]]), terminal)
        self._require(cut.rim, self._any_of.get(cut.terminals, cut.terminals[0]))

    def effort(self, *, whole: bool) -> int:
        """A measure of a solve's work that is the same on every machine, with the cutting that follows it."""
        return 50_000 + (20 * self.size + 3 * len(self.rows) ** 2 if whole else self.size)

    def solve(self, *, whole: bool) -> Solution | None:
        """The optimum, in whole nodes or in shares; None if the limit on branching came before any."""
        ends = np.cumsum([0, *map(len, self.rows)])
        signs = np.ones(ends[-1])
        signs[ends[1:] - 1] = -1
        entries = np.concatenate([*self.rows, np.flatnonzero(self.graph.score >= 0)])
        used, columns = np.unique(entries, return_inverse=True)
        matrix = sparse.csr_array((signs, columns[: ends[-1]], ends), shape=(len(self.rows), len(used)))
        score = np.append(self.graph.score, np.zeros(len(self._any_of)))
        solved = milp(
            -score[used],
            constraints=LinearConstraint(matrix, lb=0),
            integrality=int(whole),
            bounds=Bounds(used == self.root, 1),
            options={"node_limit": _BRANCH_LIMIT, "mip_rel_gap": 0, "presolve": whole},
        )
        if solved.x is None:
            return None
        share = np.zeros(len(score))
        share[used] = solved.x
        return Solution(share[: len(self.graph)], -(solved.mip_dual_bound if whole else solved.fun))
