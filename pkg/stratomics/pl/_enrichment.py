"""The enrichment map: a subtype's enriched gene sets, joined where they share genes."""

import re
import textwrap

import numpy as np
from matplotlib.axes import Axes
from matplotlib.lines import Line2D
from mudata import MuData

from .._base import checks
from .._core.answers import kept
from ._graph import chosen_group, draw_graph, node_pairs
from ._palette import INK, SEQUENTIAL, grouping
from .axes import axes, notice, plain, side_colorbar, side_legend, styled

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

    A set's area gives the number of the subtype's genes in it, and its shade the adjusted p-value.
    An edge is wider where two sets have more of their genes in common.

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
    groupby, labels = grouping(mdata, groupby)
    answer = kept(mdata, groupby, "enrichment")
    max_sets = checks.count("max_sets", max_sets, high=100)
    table = answer["table"]
    mapped = table[table["in_map"].to_numpy(bool)]
    groups = list(dict.fromkeys([*labels.categories, *table["group"].unique()]))
    group = chosen_group(subtype, groups, mapped["group"].unique())
    title = f"Subtype {plain(group, 24)}" if group in labels.categories else plain(group)
    sets = mapped[mapped["group"] == group].head(max_sets)
    if sets.empty:
        return notice(axes(ax, (4, 1)), f"{title}: no gene set is enriched")
    pairs, edges = node_pairs(sets["gene_set"], answer["map"][answer["map"]["group"] == group])

    counts = sets["overlap"].to_numpy(int)
    radii = _LARGEST_RADIUS * np.sqrt(counts / counts.max())
    widths = 0.3 + 1.1 * edges["jaccard"].to_numpy(float)
    ax, positions = draw_graph(ax, [_wrapped(name) for name in sets["gene_set"]], pairs, radii, widths)
    strength = -np.log10(sets["p_adjusted"].to_numpy(float).clip(1e-300))
    limits = (0, max(2, 2 * np.ceil(strength.max() / 2)))
    diameters = 2 * 72 * radii
    fills = SEQUENTIAL(strength / limits[1])
    x, y = positions.T
    ax.scatter(x, y, s=diameters**2, c=fills, edgecolors=INK, linewidths=0.5, zorder=2)
    entries = [
        Line2D([], [], marker="o", linestyle="", markersize=size, mfc="white", mec=INK, mew=0.5, label=str(n))
        for n, size in {counts[i]: diameters[i] for i in (counts.argmax(), counts.argmin())}.items()
    ]
    side_legend(ax, entries, "Genes", handleheight=2.4, handlelength=2.2)
    side_colorbar(ax, SEQUENTIAL, limits, "-log10 adjusted p")
    n_enriched = (table.loc[table["group"] == group, "p_adjusted"] < answer["params"]["alpha"]).sum()
    extent = f"the best {len(sets)} of {n_enriched:,} " if len(sets) < n_enriched else ""
    ax.set_title(f"{title}: {extent}enriched sets")
    return ax


def _wrapped(name: object) -> str:
    # Some files join a name's words with hyphens, and textwrap breaks at only some of those.
    words = re.sub(r"-+", "- ", str(name).replace("_", " "))
    lines = textwrap.wrap(words, 24, max_lines=4, placeholder="…")
    return "\n".join(plain(line.replace("- ", "-")) for line in lines)
