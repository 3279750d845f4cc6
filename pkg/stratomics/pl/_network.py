"""A subtype's module of the interaction network."""

from itertools import cycle

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.lines import Line2D
from mudata import MuData

from .._base import checks
from .._core.answers import kept
from ._graph import chosen_group, draw_graph, graph_table, node_pairs
from ._palette import HIGH, INK, LOW, MISSING, grouping
from .axes import axes, notice, plain, side_legend, styled, swatches

_DIRECTIONS = {1: ("Above the rest", HIGH), -1: ("Below the rest", LOW), 0: ("Unknown", MISSING)}
_VIEW_SHAPES = "s^vpPX"
_SEVERAL, _CONNECTOR = "Several views", "Connector"


@styled
def network(
    mdata: MuData,
    *,
    groupby: str | None = None,
    subtype: str | int | None = None,
    max_genes: int = 100,
    ax: Axes | None = None,
) -> Axes:
    """A subtype's network module. Colour gives a gene's direction, and shape the view that shows it.

    The direction compares the subtype with all other patients, in expression or in copies.
    Small hollow circles are connectors: genes in the module only because they join others. `pl.data` gives
    ``group`` and ``mark``: a "node" has ``name``, ``score``, ``direction`` and ``view``, and an "edge"
    ``source`` and ``target``.

    Parameters
    ----------
    mdata
        A cohort after `tl.network_modules`. Reads ``uns[groupby]["network_modules"]``.
    groupby
        The grouping; by default the fit's subtypes.
    subtype
        The group whose module to draw; by default the first that has one.
    max_genes
        Of a larger module, only this many best-scoring genes are drawn. At most 300.
    ax
        Where to draw; by default in a new figure, large enough that no labels overlap.

    Returns
    -------
    The axes.

    Raises
    ------
    InputError
        If `tl.network_modules` has not been run for this grouping, or there is no such subtype.
    """
    table = network_data(mdata, groupby=groupby, subtype=subtype, max_genes=max_genes)
    group, module, _ = _module(mdata, groupby, subtype)
    if table.empty:
        return notice(axes(ax, (4, 1)), f"Subtype {plain(group)} has no module")
    nodes = table[table["mark"] == "node"]
    pairs = node_pairs(nodes["name"], table[table["mark"] == "edge"])

    views = nodes["view"].astype(str).to_numpy()
    # From the cohort's views first, so that a view has the same shape in every subtype's picture.
    known = dict.fromkeys([*mdata.mod, *sorted({view for view in views if view and "+" not in view})])
    shapes = dict(zip(known, cycle(_VIEW_SHAPES), strict=False)) | {_SEVERAL: "D", _CONNECTOR: "o"}
    kinds = np.array([view if view in known else _SEVERAL if view else _CONNECTOR for view in views])
    directions = nodes["direction"].to_numpy(int)
    radii = np.where(kinds == _CONNECTOR, 0.04, 0.075)
    ax, positions = draw_graph(ax, [plain(gene, 16) for gene in nodes["name"]], pairs, radii, 0.7)

    colors = np.array([_DIRECTIONS[direction][1] for direction in directions])
    entries = swatches(
        dict(_DIRECTIONS[way] for way in _DIRECTIONS if way in directions[kinds != _CONNECTOR])
    )
    for kind in (kind for kind in shapes if kind in kinds):
        chosen = kinds == kind
        size, fill = (25, "white") if kind == _CONNECTOR else (62, colors[chosen])
        x, y = positions[chosen].T
        ax.scatter(x, y, s=size, c=fill, marker=shapes[kind], edgecolors=INK, linewidths=0.5)
        hollow = {"markerfacecolor": "white", "markeredgecolor": INK, "markeredgewidth": 0.7, "linestyle": ""}
        entries.append(Line2D([], [], marker=shapes[kind], label=plain(kind, 20), **hollow))  # type: ignore[arg-type]
    side_legend(ax, entries)
    extent = f"the best {len(nodes)} of " if len(nodes) < len(module) else ""
    ax.set_title(f"Subtype {plain(group, 24)}: {extent}{len(module):,} gene" + "s" * (len(module) > 1))
    return ax


def network_data(
    mdata: MuData, *, groupby: str | None = None, subtype: str | int | None = None, max_genes: int = 100
) -> pd.DataFrame:
    group, module, edges = _module(mdata, groupby, subtype)
    nodes = module.nlargest(checks.count("max_genes", max_genes, high=300), "score")
    nodes = nodes[["gene", "score", "direction", "view"]].rename(columns={"gene": "name"})
    return graph_table(group, nodes, edges[["source", "target"]])


def _module(
    mdata: MuData, groupby: str | None, subtype: str | int | None
) -> tuple[str, pd.DataFrame, pd.DataFrame]:
    answer = kept(mdata, grouping(mdata, groupby)[0], "network_modules")
    group = chosen_group(subtype, answer["modules"].index, answer["nodes"]["group"].unique())
    nodes, edges = (answer[part][answer[part]["group"] == group] for part in ("nodes", "edges"))
    return group, nodes, edges
