"""Subtypes against labels that are already known."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from mudata import MuData

from .._base import checks
from .._base.errors import InputError
from .._core.grouping import grouping_of
from ..stats.agreement import adjusted_rand
from ._palette import INK, MUTED, SEQUENTIAL, group_title, grouping
from ._patients import cells, in_order, patients_text
from .axes import SLANTED, SMALL, axes, plain, side_colorbar, styled, text_inches

_CELL = (0.5, 0.36)
_MAX_LABELS = 40


@styled
def agreement(mdata: MuData, labels: str, *, groupby: str | None = None, ax: Axes | None = None) -> Axes:
    """The number of patients in each subtype with each known label, and the adjusted Rand index of the two.

    Shading is the share of a subtype's patients. Labels are ordered to put matches on the diagonal, and
    patients without a label are left out. `pl.data` gives ``group``, ``label``, ``n_patients`` and ``share``.

    Parameters
    ----------
    mdata
        The cohort.
    labels
        A column of ``mdata.obs`` with up to 40 values: published subtypes, a histology, or another fit.
    groupby
        A column of ``mdata.obs``; by default the fit's subtypes.
    ax
        Where to draw; by default in a new figure.

    Returns
    -------
    The axes.

    Raises
    ------
    InputError
        If a column is absent or has too many values, or no patient has both.
    """
    table = agreement_data(mdata, labels, groupby=groupby)
    y, x = (table[column].cat.codes.to_numpy() for column in ("group", "label"))
    rows, columns = ([plain(name, 28) for name in table[each].cat.categories] for each in ("group", "label"))
    counts, widest = table["n_patients"].to_numpy(), max(map(text_inches, columns))
    size = (max(_CELL[0] * len(columns), 2.2), max(_CELL[1] * len(rows), 1.1))
    slanted = widest > size[0] / len(columns) - 0.08
    ax = axes(ax, size, (max(max(map(text_inches, rows)), 0.6 * widest) + 1.6, 1 + slanted * 0.72 * widest))
    shares = table["share"].to_numpy().reshape(len(rows), -1)
    edges = (np.arange(len(names) + 1) - 0.5 for names in (columns, rows))
    ax.pcolormesh(*edges, shares, cmap=SEQUENTIAL, vmin=0, vmax=1, edgecolors="white", linewidth=1)
    for at in np.flatnonzero(counts):
        color = "white" if shares.flat[at] > 0.6 else INK
        ax.text(x[at], y[at], f"{counts[at]:,}", ha="center", va="center", fontsize=SMALL, color=color)
    ax.set_xticks(range(len(columns)), columns, **(SLANTED if slanted else {}))
    ax.set_yticks(range(len(rows)), rows)
    ax.invert_yaxis()
    ax.set(xlabel=plain(labels), ylabel=plain(group_title(mdata, grouping(mdata, groupby)[0]), 24))
    ax.tick_params(length=0)
    ax.spines[:].set(visible=True, color=MUTED, linewidth=0.5)
    index, n = (
        adjusted_rand(np.repeat(y, counts).astype(int), np.repeat(x, counts).astype(int)),
        int(counts.sum()),
    )
    ax.set_title(f"Adjusted Rand index {round(index, 2) + 0:.2f}; {patients_text(n, n)}", fontsize=SMALL)
    side_colorbar(ax, SEQUENTIAL, (0, 100), "% of the row")
    return ax


def agreement_data(mdata: MuData, labels: str, *, groupby: str | None = None) -> pd.DataFrame:
    ours = grouping_of(mdata, groupby)
    theirs = grouping_of(mdata, checks.choice("labels", labels, list(mdata.obs.columns)))
    both = (ours.codes >= 0) & (theirs.codes >= 0)
    if not both.any():
        raise InputError(f"No patient has both {ours.name!r} and {labels!r}.")
    ours, theirs = ours.among(both), theirs.among(both)
    checks.count(f"The number of values of {labels!r}", len(theirs.labels), high=_MAX_LABELS)
    counts = np.zeros((len(ours.labels), len(theirs.labels)), dtype=int)
    np.add.at(counts, (ours.codes, theirs.codes), 1)
    order = np.lexsort((-counts.max(axis=0), counts.argmax(axis=0)))
    return cells(
        pd.DataFrame({"group": in_order(ours.labels)}),
        pd.DataFrame({"label": in_order(theirs.labels[at] for at in order)}),
        n_patients=counts[:, order],
        share=counts[:, order] / counts.sum(axis=1, keepdims=True),
    )
