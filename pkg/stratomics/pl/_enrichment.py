"""The enrichment map: a subtype's enriched gene sets, joined where they share genes."""

import re
import textwrap

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.lines import Line2D
from mudata import MuData

from .._base import checks
from .._core.answers import kept
from .._core.gene_sets import set_in_words
from .._core.words import counted
from ._graph import chosen_group, draw_graph, graph_table, node_pairs
from ._palette import HIGH, INK, LOW, MISSING, grouping
from .axes import axes, notice, plain, side_legend, styled

DIRECTIONS = {"up": ("Up", HIGH), "down": ("Down", LOW), "none": ("No direction", MISSING)}
_LARGEST_RADIUS = 0.12


@styled
def enrichment(
    mdata: MuData,
    *,
    groupby: str | None = None,
    subtype: str | int | None = None,
    max_sets: int = 20,
    ax: Axes | None = None,
) -> Axes:
    """A subtype's enriched gene sets, joined where they overlap.

    A set's colour gives its direction, and its area the number of its genes that go that way. An edge is
    wider where two sets have more of their genes in common. `pl.data` gives ``group`` and ``mark``: a "node"
    has ``name``, ``direction``, ``overlap`` and ``p_adjusted``, and an "edge" ``source``, ``target`` and
    ``jaccard``.

    Parameters
    ----------
    mdata
        A cohort after `tl.enrichment`. Reads ``uns[groupby]["enrichment"]``.
    groupby
        The grouping; by default the fit's subtypes.
    subtype
        The group, or the label of a gene list, whose map to draw; by default the first that has one.
    max_sets
        How many of the map's sets to draw, from the most significant. At most 100.
    ax
        Where to draw; by default in a new figure, large enough that no labels overlap.

    Returns
    -------
    The axes.

    Raises
    ------
    InputError
        If `tl.enrichment` has not been run for this grouping, or there is no such subtype.
    """
    table = enrichment_data(mdata, groupby=groupby, subtype=subtype, max_sets=max_sets)
    stored, group = _sets_of_group(mdata, groupby, subtype)
    title = f"Subtype {plain(group, 24)}" if group in grouping(mdata, groupby)[1].categories else plain(group)
    sets, edges = (table[table["mark"] == mark] for mark in ("node", "edge"))
    if sets.empty:
        return notice(axes(ax, (4, 1)), f"{title}: no gene set is enriched")

    counts = sets["overlap"].to_numpy(int)
    radii = _LARGEST_RADIUS * np.sqrt(counts / counts.max())
    widths = 0.3 + 1.1 * edges["jaccard"].to_numpy(float)
    names = [_wrapped(set_in_words(name)) for name in sets["name"]]
    ax, positions = draw_graph(ax, names, node_pairs(sets["name"], edges), radii, widths)
    diameters, (x, y) = 2 * 72 * radii, positions.T
    fills = [DIRECTIONS[way][1] for way in sets["direction"]]
    ax.scatter(x, y, s=diameters**2, c=fills, edgecolors=INK, linewidths=0.5, zorder=2)
    entries = [
        Line2D([], [], marker="o", ls="", ms=9, color=color, label=word)
        for way, (word, color) in DIRECTIONS.items()
        if way in set(sets["direction"])
    ]
    entries += [
        Line2D([], [], marker="o", ls="", ms=size, mfc="white", mec=INK, mew=0.5, label=counted(n, "gene"))
        for n, size in {counts[i]: diameters[i] for i in (counts.argmax(), counts.argmin())}.items()
    ]
    side_legend(ax, entries, handleheight=2.8, handlelength=2.4)
    n_enriched = stored.loc[stored["significant"], "gene_set"].nunique()
    extent = f"the best {len(sets)} of {n_enriched:,} " if len(sets) < n_enriched else ""
    ax.set_title(f"{title}: {extent}enriched sets")
    return ax


def enrichment_data(
    mdata: MuData, *, groupby: str | None = None, subtype: str | int | None = None, max_sets: int = 20
) -> pd.DataFrame:
    sets, group = _sets_of_group(mdata, groupby, subtype)
    sets = sets[sets["in_map"].to_numpy(bool)].head(checks.count("max_sets", max_sets, high=100))
    edges = kept(mdata, grouping(mdata, groupby)[0], "enrichment")["map"]
    nodes = sets[["gene_set", "direction", "overlap", "p_adjusted"]].rename(columns={"gene_set": "name"})
    return graph_table(group, nodes, edges.loc[edges["group"] == group, ["source", "target", "jaccard"]])


def stored_sets(mdata: MuData, groupby: str) -> pd.DataFrame:
    """The table of `tl.enrichment`, with ``significant``. In format 1 it had no directions."""
    answer = kept(mdata, groupby, "enrichment")
    table = answer["table"].astype({"group": object, "gene_set": object})
    return table.assign(
        direction=table.get("direction", "none"),
        effect=table.get("effect", np.nan),
        significant=table["p_adjusted"] < answer["params"]["alpha"],
    )


def _sets_of_group(mdata: MuData, groupby: str | None, subtype: str | int | None) -> tuple[pd.DataFrame, str]:
    groupby, labels = grouping(mdata, groupby)
    table = stored_sets(mdata, groupby)
    groups = list(dict.fromkeys([*labels.categories, *table["group"].unique()]))
    group = chosen_group(subtype, groups, table.loc[table["in_map"].to_numpy(bool), "group"].unique())
    return table[table["group"] == group], group


def _wrapped(name: object) -> str:
    # Some files join a name's words with hyphens, and textwrap breaks at only some of those.
    words = re.sub(r"-+", "- ", str(name).replace("_", " "))
    lines = textwrap.wrap(words, 24, max_lines=4, placeholder="…")
    return "\n".join(plain(line.replace("- ", "-")) for line in lines)
