"""Laying out a small labelled graph so that no two labels overlap."""

from collections.abc import Sequence
from numbers import Real

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.font_manager import FontProperties
from matplotlib.textpath import text_to_path
from threadpoolctl import threadpool_limits

from .._base import checks
from ._palette import INK
from .axes import axes

LABEL = 7
_LINE_HEIGHT = 1.25 * LABEL / 72
_PADDING = 0.1
_MAX_WIDTH = 6.6
_ROOM_A_NODE = 0.45  # square inches beyond its label, for the edges


def chosen_group(subtype: str | int | None, groups: Sequence[object], filled: Sequence[object]) -> str:
    """The group asked for, or else the first that has something to show."""
    if subtype is None:
        return str([*filled, *groups, ""][0])
    name = f"{float(subtype):g}" if isinstance(subtype, Real) else subtype
    return checks.choice("subtype", name, [str(group) for group in groups])


def graph_table(group: str, nodes: pd.DataFrame, edges: pd.DataFrame) -> pd.DataFrame:
    """The nodes and the edges that join two of them as one table, in which text that a mark lacks is ""."""
    edges = edges[edges["source"].isin(nodes["name"]) & edges["target"].isin(nodes["name"])]
    table = pd.DataFrame({"group": group, "mark": np.repeat(["node", "edge"], [len(nodes), len(edges)])})
    for part, first in ((nodes, 0), (edges, len(nodes))):
        for name, column in part.set_axis(range(first, first + len(part))).items():
            is_text = not pd.api.types.is_numeric_dtype(column.dtype)
            table[name] = column.astype(object).reindex(table.index, fill_value="") if is_text else column
    return table


def node_pairs(nodes: pd.Series, edges: pd.DataFrame) -> np.ndarray:
    """The edges as pairs of positions among the nodes."""
    index = pd.Index(nodes.astype(str))
    return np.column_stack([index.get_indexer(edges[end].astype(str)) for end in ("source", "target")])


def draw_graph(
    ax: Axes | None, labels: Sequence[str], pairs: np.ndarray, radii: np.ndarray, widths: np.ndarray | float
) -> tuple[Axes, np.ndarray]:
    """Draw the edges, and each label under its node. Returns the axes and the nodes' positions.

    `radii` are the nodes' in inches, `widths` the edges' in points.
    """
    font = FontProperties(size=LABEL)
    lines = [label.split("\n") for label in labels]
    text_widths = [
        max(text_to_path.get_text_width_height_descent(line, font, False)[0] for line in label) / 72
        for label in lines
    ]
    text_heights = np.array([len(label) for label in lines]) * _LINE_HEIGHT
    boxes = np.column_stack([np.maximum(text_widths, 2 * radii), 2 * radii + text_heights]) + _PADDING
    centres = _separated(_stress_layout(len(labels), pairs), boxes)
    low, high = (centres - boxes / 2).min(axis=0), (centres + boxes / 2).max(axis=0)
    size = np.maximum(high - low, (3.4, 2.6))
    low -= (size - (high - low)) / 2
    nodes = centres + np.column_stack([np.zeros(len(labels)), text_heights / 2])

    ax = axes(ax, (size[0], size[1]))
    ax.set(xlim=(low[0], low[0] + size[0]), ylim=(low[1], low[1] + size[1]))
    ax.set_axis_off()
    ax.add_collection(LineCollection(list(nodes[pairs]), colors="#c6c6c6", linewidths=widths, zorder=1))
    halo = {"boxstyle": "square,pad=0.05", "facecolor": "white", "alpha": 0.75, "linewidth": 0}
    for label, (x, y), radius in zip(labels, nodes, radii, strict=True):
        ax.text(x, y - radius - 0.02, label, ha="center", va="top", size=LABEL, color=INK, bbox=halo)
    return ax, nodes


def _stress_layout(n_nodes: int, pairs: np.ndarray) -> np.ndarray:
    """Kamada and Kawai's layout, with separate components just beyond the longest path's reach."""
    import networkx
    import scipy.optimize  # noqa: F401 (loads the BLAS whose threads are limited below)

    graph = networkx.empty_graph(n_nodes)
    graph.add_edges_from(pairs.tolist())
    steps = networkx.floyd_warshall_numpy(graph)
    steps[np.isinf(steps)] = steps[np.isfinite(steps)].max() + 1
    distances = {node: dict(enumerate(row)) for node, row in enumerate(steps)}
    # On problems this small, waking threads costs many times the arithmetic.
    with threadpool_limits(1):
        return np.array(list(networkx.kamada_kawai_layout(graph, dist=distances).values()))


def _separated(layout: np.ndarray, boxes: np.ndarray) -> np.ndarray:
    """The layout in inches, with overlapping boxes pushed apart. It grows taller until all fit."""
    area = (1.2 * boxes.prod(axis=1) + _ROOM_A_NODE).sum()
    width = min(_MAX_WIDTH, max(np.sqrt(1.4 * area), boxes[:, 0].max()))
    # Nodes with the same neighbours can coincide, and then have no direction in which to part.
    layout = layout + np.random.default_rng(0).normal(0, 1e-3, layout.shape)
    centres = (layout - layout.min(axis=0)) / np.maximum(np.ptp(layout, axis=0), 0.1) * (width, area / width)
    centres *= 0.8
    needed = (boxes[:, None] + boxes) / 2
    while True:
        for _ in range(60):
            apart = centres[:, None] - centres
            overlap = needed - np.abs(apart)
            clash = (overlap > 0).all(axis=2) & ~np.eye(len(boxes), dtype=bool)
            if not clash.any():
                return centres
            shortest_way_out = overlap == overlap.min(axis=2, keepdims=True)
            centres += 0.5 * (np.sign(apart) * (overlap + 0.02) * shortest_way_out * clash[..., None]).sum(
                axis=1
            )
            centres[:, 0] = centres[:, 0].clip(-0.1 * width, 0.9 * width)
        centres[:, 1] *= 1.08
