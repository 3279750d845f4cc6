"""The connected subgraph whose nodes' scores have the largest sum.

Touching positive nodes merge into *terminals*. Each terminal in turn is the root of a smaller problem:
dual ascent bounds it and rules out most nodes, and HiGHS solves what is left, with connectivity
constraints added as they are violated. Limits count work, never time, so the answer is reproducible.
"""

from ._search import Subgraph, best_subgraph

__all__ = ["Subgraph", "best_subgraph"]
