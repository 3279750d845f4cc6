"""The hierarchy of subtypes, from coarse to fine, and how stable each level is."""

from itertools import pairwise

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.collections import PolyCollection
from mudata import MuData

from .._models.registry import fitted
from ._palette import INK, MISSING, group_colors, subtypes
from ._patients import subtype_swatches
from .axes import SMALL, axes, notice, side_legend, stack, styled

_HALF_BAR = 0.05
_GAP = 0.02
_MAX_LEVELS, _FINER_LEVELS = 11, 3


def _drawn(mdata: MuData, key: str | None) -> tuple[pd.DataFrame, list[np.ndarray], pd.Categorical, str]:
    """The levels shown, their partitions of the labelled patients, their subtypes, and the bars' name."""
    _, key, fit, _ = fitted(
        mdata, key, holding="levels", source="a model with a hierarchy of subtypes, such as tl.psdf"
    )
    labels = subtypes(mdata, key)[1]
    partitions, table = mdata.obsm[f"{key}_levels"], fit["levels"].drop(index=1, errors="ignore")
    n_up_to_chosen = int((table.index <= fit["levels"]["chosen"].idxmax()).sum())
    table = table.iloc[: max(_MAX_LEVELS, n_up_to_chosen + _FINER_LEVELS)].tail(_MAX_LEVELS)
    known = labels.codes >= 0
    columns = [partitions[known, at].astype(int) - 1 for at in fit["levels"].index.get_indexer(table.index)]
    return table, columns, labels[known], "Replicability" if "evidence" in fit else "Stability"


def levels_data(mdata: MuData, *, key: str | None = None) -> pd.DataFrame:
    table, columns, labels, _ = _drawn(mdata, key)
    pieces = pd.DataFrame(
        {
            "n_subtypes": np.repeat(table.index, len(labels)),
            "part": np.ravel(columns).astype(int) + 1,
            "group": labels[np.tile(np.arange(len(labels)), len(table))],
        }
    )
    counts = pieces.groupby(list(pieces), observed=True).size().reset_index(name="n_patients")
    return counts.join(table[["stability", "chosen"]], on="n_subtypes")


@styled
def levels(mdata: MuData, *, key: str | None = None, ax: Axes | None = None) -> Axes:
    """How the subtypes merge and split as their number changes, under the replicability of each number.

    Each column is a partition of the cohort, with a bar for each group. The bands between columns are
    patients, coloured by their subtype at the chosen level. Up to 11 levels around that one are drawn.
    `pl.data` gives ``n_subtypes``, ``part``, ``group``, ``n_patients``, ``stability`` and ``chosen``.

    Parameters
    ----------
    mdata
        A cohort fitted by `tl.psdf`. Reads ``obsm[key + "_levels"]``, ``uns[key]["levels"]``, ``obs[key]``.
    key
        The fit; by default the latest that has a hierarchy.
    ax
        Where to draw; by default in a new figure.

    Returns
    -------
    The axes. The panels of replicability and of the hierarchy are its ``child_axes``.

    Raises
    ------
    InputError
        If there is no fit with a hierarchy.
    """
    table, columns, labels, measure = _drawn(mdata, key)
    if table.empty:
        return notice(axes(ax, (6.4, 1)), "The fit does not divide the cohort at any level")
    ax = axes(ax, (min(6.4, 1.6 + 0.8 * len(table)), 3.6))
    top, bottom = stack(ax, [0.7, 2.75], 0.15)
    _stability_bars(top, table)
    top.set_ylabel(measure)
    _flows(bottom, _untangled(columns, labels.codes), labels)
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
    ax.set(ylim=(0, 1), yticks=[0, 1], xticks=[])


def _ranked(groups: np.ndarray, *scores: np.ndarray) -> np.ndarray:
    """The same partition, renumbered from 0 in the order of its groups' mean scores."""
    _, codes, sizes = np.unique(groups, return_inverse=True, return_counts=True)
    return np.argsort(np.lexsort([np.bincount(codes, score) / sizes for score in reversed(scores)]))[codes]


def _untangled(columns: list[np.ndarray], subtypes: np.ndarray) -> list[np.ndarray]:
    """The whole cohort, then each partition renumbered from the top so that nested groups never cross."""
    placed = [np.zeros(len(subtypes), dtype=int)]
    for codes in columns:
        placed.append(_ranked(codes, placed[-1], subtypes))
    return placed


def _tops(shares: np.ndarray, groups: np.ndarray, *within: np.ndarray) -> np.ndarray:
    """Where each piece starts when they are stacked by group, with a gap between groups."""
    order = np.lexsort([*reversed(within), groups])
    return (shares[order].cumsum() - shares[order])[np.argsort(order)] + _GAP * (groups - groups.max() / 2)


def _flows(ax: Axes, columns: list[np.ndarray], labels: pd.Categorical) -> None:
    """Draw the partitions at x = -1, 0, 1, ..., with the cohort one unit high."""
    colors = np.array(list(group_colors(labels.categories).values()))
    places = _ranked(labels.codes, columns[-1])
    corners = np.array([(-_HALF_BAR, 0), (_HALF_BAR, 0), (_HALF_BAR, 1), (-_HALF_BAR, 1)])
    bars = []
    for x, groups in enumerate(columns, start=-1):
        shares = np.bincount(groups) / len(groups)
        tops = _tops(shares, np.arange(len(shares)))
        bars += [corners * (1, share) + (x, top) for top, share in zip(tops, shares, strict=True)]

    along = np.linspace(0, 1, 10)
    ease = along**2 * (3 - 2 * along)
    outlines, fills = [], []
    for x, (left, right) in enumerate(pairwise(columns), start=-1):
        cells = (left * (right.max() + 1) + right) * len(colors) + places
        _, first, counts = np.unique(cells, return_index=True, return_counts=True)
        shares = counts / len(cells)
        starts = _tops(shares, left[first], right[first], places[first])
        ends = _tops(shares, right[first], left[first], places[first])
        for start, end, share in zip(starts, ends, shares, strict=True):
            edge = np.column_stack([x + along, start + (end - start) * ease])
            outlines.append(np.vstack([edge, edge[::-1] + np.array([0, share])]))
        fills += list(colors[labels.codes[first]])
    ax.add_collection(PolyCollection(outlines, facecolors=fills, linewidths=0), autolim=False)
    ax.add_collection(PolyCollection(bars, facecolors=INK, linewidths=0), autolim=False)
    margin = _GAP * (max(groups.max() for groups in columns) + 1) / 2
    ax.set_ylim(1 + margin, -margin)
