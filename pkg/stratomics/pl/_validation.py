"""Whether each subtype is found again in another cohort."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.lines import Line2D

from .._core.validation import checked
from ._palette import MUTED, group_colors, tint
from .axes import SMALL, axes, plain, side_legend, styled

_COLUMNS = ["n_patients", "in_group_proportion", "null_low", "null_high", "profile_correlation", "verdict"]


def validation_data(validation: Mapping[str, Any]) -> pd.DataFrame:
    table: pd.DataFrame = checked(validation)["subtypes"].reset_index(drop=True)
    return pd.concat(
        [pd.Series(pd.Categorical(table["subtype"], table["subtype"]), name="group"), table[_COLUMNS]], axis=1
    )


@styled
def validation(validation: Mapping[str, Any], *, ax: Axes | None = None) -> Axes:
    """For each subtype, how well it keeps together in the new cohort, and how its profile correlates.

    A dot to the right of its grey bar is a group that is more distinct than a part of one cloud would be.
    `pl.data` gives ``group``, ``n_patients``, ``in_group_proportion``, ``null_low``, ``null_high``,
    ``profile_correlation`` and ``verdict``.

    Parameters
    ----------
    validation
        What `tl.validate` returns.
    ax
        Axes to draw in; by default new ones.

    Returns
    -------
    Axes

    Raises
    ------
    InputError
        If `validation` is something else.
    """
    table = validation_data(validation)
    rows, colors = np.arange(len(table)), list(group_colors(table["group"]).values())
    ax = axes(ax, (3.8, min(12, max(1.2, 0.45 * len(table)))), margins=(3.6, 1.0))
    grey = tint(MUTED, 0.65)
    ax.hlines(rows - 0.12, table["null_low"], table["null_high"], color=grey, linewidth=7, zorder=1)
    ax.scatter(table["in_group_proportion"], rows - 0.12, c=colors, s=42, zorder=3, clip_on=False)
    ax.scatter(
        table["profile_correlation"],
        rows + 0.2,
        facecolors="white",
        edgecolors=colors,
        marker="D",
        s=22,
        clip_on=False,
    )
    labels = [f"{plain(row.group, 24)} (n = {row.n_patients:,})\n{row.verdict}" for row in table.itertuples()]
    ax.set_yticks(rows, labels, fontsize=SMALL)
    ax.set_xlim(min(0, np.fmin.reduce(table["profile_correlation"].to_numpy(), initial=1) - 0.05), 1.02)
    ax.set_ylim(len(table) - 0.5, -0.5)
    ax.set_xlabel("Proportion, or correlation")
    ax.set_title("Subtypes in the new cohort")
    handles = [
        Line2D([], [], color=MUTED, marker="o", linestyle="", label="In-group proportion"),
        Line2D([], [], color=grey, linewidth=7, solid_capstyle="butt", label="Its 95% range in one cloud"),
        Line2D(
            [],
            [],
            color=MUTED,
            marker="D",
            markersize=4,
            fillstyle="none",
            linestyle="",
            label="Profile correlation",
        ),
    ]
    side_legend(ax, handles)
    return ax
