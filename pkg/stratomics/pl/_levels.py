"""The hierarchy of subtypes, from coarse to fine, and how stable each level is."""

from itertools import pairwise

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.collections import PolyCollection
from mudata import MuData

from .._errors import InputError
from .._store import fit_of
from ._axes import SMALL, axes, notice, side_legend, stack, styled
from ._palette import INK, MISSING, group_colors, subtypes
from ._patients import subtype_swatches

_HALF_BAR = 0.05
_GAP = 0.02


@styled
def levels(mdata: MuData, *, key: str | None = None, ax: Axes | None = None) -> Axes:
    """How the subtypes merge and split as their number changes, under the stability of each level.

    Each column is a partition of the cohort, with a bar for each group. The bands between columns are
    patients, coloured by their subtype at the chosen level.

    Parameters
    ----------
    mdata
        A cohort fitted by `tl.psdf`. Reads ``obsm[key + "_levels"]``, ``uns[key]["levels"]``, ``obs[key]``.
    key
        The fit; by default the only one.
    ax
        Where to draw; by default in a new figure.

    Returns
    -------
    The axes. The panels of stability and of the hierarchy are its ``child_axes``.

    Raises
    ------
    InputError
        If there is no fit with a hierarchy.
    """
    key, labels = subtypes(mdata, key)
    fit = fit_of(mdata, key)
    if fit["model"] != "psdf":
        raise InputError(f"The fit {key!r} has no hierarchy of subtypes; tl.psdf makes one.")
    partitions = mdata.obsm.get(f"{key}_levels", pd.DataFrame())
    table = fit.get("levels", pd.DataFrame())
    table = table[[str(name) in partitions for name in table.index]] if len(table) else table
    if not len(table):
        return notice(axes(ax, (6.4, 1)), "The fit does not divide the cohort at any level")

    ax = axes(ax, (min(6.4, 1.6 + 0.8 * len(table)), 3.6))
    top, bottom = stack(ax, [0.7, 2.75], 0.15)
    _stability_bars(top, table)
    known = labels.codes >= 0
    columns = [pd.Categorical(partitions[str(name)]).codes[known] for name in table.index]
    _flows(bottom, _untangled(columns, labels.codes[known]), labels[known])
    for panel in (top, bottom):
        panel.set_xlim(-1.4, len(table) - 0.7)
    names = [f"{name}\nchosen" if chosen else str(name) for name, chosen in table["chosen"].items()]
    bottom.set_xticks(range(-1, len(table)), ["1" if table["chosen"].any() else "1\nchosen", *names])
    bottom.set(yticks=[], xlabel="Number of subtypes")
    bottom.tick_params(length=0)
    bottom.spines[:].set_visible(False)
    side_legend(bottom, subtype_swatches(labels), "Subtype")
    return ax


def _stability_bars(ax: Axes, table: pd.DataFrame) -> None:
    stability = table["stability"].to_numpy(dtype=float)
    colors = [INK if chosen else MISSING for chosen in table["chosen"]]
    ax.bar(range(len(table)), np.nan_to_num(stability).clip(0), width=0.4, color=colors)
    for position, value in enumerate(stability):
        if np.isfinite(value):
            ax.text(position, max(value, 0) + 0.04, f"{value:.2f}", ha="center", va="bottom", fontsize=SMALL)
    ax.set(ylim=(0, 1), yticks=[0, 1], xticks=[], ylabel="Stability")


def _untangled(columns: list[np.ndarray], subtypes: np.ndarray) -> list[np.ndarray]:
    """The whole cohort, then each partition renumbered from the top so that nested groups never cross."""
    placed = [np.zeros(len(subtypes), dtype=int)]
    for codes in columns:
        patients = pd.DataFrame({"parent": placed[-1], "subtype": subtypes, "group": codes})
        order = patients.groupby("group").mean().sort_values(["parent", "subtype"]).index
        placed.append(order.get_indexer(codes))
    return placed


def _flows(ax: Axes, columns: list[np.ndarray], labels: pd.Categorical) -> None:
    """Draw the partitions at x = -1, 0, 1, ..., with the cohort one unit high and gaps between groups."""
    colors = np.array(list(group_colors(labels.categories).values()))
    along = np.linspace(0, 1, 16)
    ease = along**2 * (3 - 2 * along)
    for x, groups in enumerate(columns, start=-1):
        shares = np.bincount(groups) / len(groups)
        tops = shares.cumsum() - shares + _GAP * (np.arange(len(shares)) - groups.max() / 2)
        bars = list(zip(tops, shares, strict=True))
        corners = np.array([(-_HALF_BAR, 0), (_HALF_BAR, 0), (_HALF_BAR, 1), (-_HALF_BAR, 1)])
        boxes = [corners * (1, share) + (x, top) for top, share in bars]
        ax.add_collection(PolyCollection(boxes, facecolors=INK, linewidths=0))
    for x, (left, right) in enumerate(pairwise(columns), start=-1):
        patients = pd.DataFrame({"left": left, "right": right, "subtype": labels.codes})
        bands = patients.value_counts(normalize=True).rename("share").reset_index()
        for side, other in (("left", "right"), ("right", "left")):
            bands = bands.sort_values([side, other, "subtype"])
            gaps = _GAP * (bands[side] - bands[side].max() / 2)
            bands[f"top_{side}"] = bands["share"].cumsum() - bands["share"] + gaps
        xs = x + _HALF_BAR + along * (1 - 2 * _HALF_BAR)
        outlines = []
        for start, end, share in bands[["top_left", "top_right", "share"]].to_numpy():
            edge = np.column_stack([xs, start + (end - start) * ease])
            outlines.append(np.vstack([edge, edge[::-1] + np.array([0, share])]))
        ax.add_collection(PolyCollection(outlines, facecolors=colors[bands["subtype"]], linewidths=0))
    margin = _GAP * (max(groups.max() for groups in columns) + 1) / 2
    ax.set_ylim(1 + margin, -margin)
