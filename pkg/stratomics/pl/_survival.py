"""Kaplan-Meier curves over the numbers at risk."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.lines import Line2D
from matplotlib.ticker import MaxNLocator
from matplotlib.transforms import ScaledTranslation
from mudata import MuData

from .._core.answers import kept
from .._core.numbers import DAYS_A_YEAR, log_rank_text
from .._core.store import fit_keys
from ._palette import MUTED, group_colors, grouping
from .axes import SMALL, axes, plain, side_legend, stack, styled

_CURVES, _ROW, _GAP = 2.8, 0.17, 0.7
_MAX_STEPS = 1000
_MAX_CENSOR_MARKS = 500
_MAX_BANDS = 3


def survival_data(mdata: MuData, *, groupby: str | None = None) -> pd.DataFrame:
    table, _ = _in_plotted_units(kept(mdata, grouping(mdata, groupby)[0], "survival"))
    groups = table["group"].astype(str)
    return table.assign(group=pd.Categorical(groups, groups.unique())).reset_index(drop=True)


@styled
def survival(
    mdata: MuData, *, groupby: str | None = None, intervals: bool | None = None, ax: Axes | None = None
) -> Axes:
    """Kaplan-Meier curves, with the log-rank test above and the numbers at risk below.

    A tick marks a censored patient, in groups with at most 500 such times. A time column whose name
    ends in "days" is drawn in years if it spans more than two. `pl.data` gives each step's ``group``,
    ``time`` (as drawn), ``survival``, ``lower``, ``upper``, ``at_risk``, ``events`` and ``censored``.

    Parameters
    ----------
    mdata
        A cohort after `tl.survival`. Reads ``uns[groupby]["survival"]``.
    groupby
        The grouping that was tested: by default the fit's subtypes; "psdf_fused" for fused patients.
    intervals
        Whether to shade the 95% intervals; by default, for up to three groups.
    ax
        Where to draw; by default in a new figure.

    Returns
    -------
    The axes. The curves and the table are its ``child_axes``.

    Raises
    ------
    InputError
        If `tl.survival` has not been run for this grouping.
    """
    groupby, labels = grouping(mdata, groupby)
    answer = kept(mdata, groupby, "survival")
    table, time_label = survival_data(mdata, groupby=groupby), _in_plotted_units(answer)[1]
    curves = {str(name): curve for name, curve in table.groupby("group", observed=True, sort=False)}
    # From every label, so that a group without survival data does not shift the others' colours.
    colors = group_colors(dict.fromkeys([*labels.categories, *curves]))
    end = float(table["time"].max()) or 1.0
    ticks = np.asarray(
        MaxNLocator(9 if answer["test"]["n_patients"] < 10_000 else 6, steps=[1, 2, 5, 10]).tick_values(
            0, end
        )
    )
    ticks = ticks[(ticks >= 0) & (ticks <= end)]

    heights = [_CURVES, _ROW * len(curves)]
    ax = axes(ax, (4.8, sum(heights) + _GAP))
    top, bottom = stack(ax, heights, _GAP)
    shaded = len(curves) <= _MAX_BANDS if intervals is None else intervals
    for name, curve in curves.items():
        _curve(top, curve, colors[name], shaded)
    top.set(ylim=(-0.02, 1.02), xticks=ticks, xlabel=time_label, ylabel="Survival probability")
    within = "stratified " * bool(np.size(answer["params"].get("strata", [])))
    test = log_rank_text(answer["test"])
    top.set_title(test and within + test, loc="right", fontsize=SMALL)
    entries = [Line2D([], [], color=colors[name], linewidth=2.5, label=plain(name, 24)) for name in curves]
    side_legend(top, entries, "Subtype" if groupby in fit_keys(mdata) else groupby)
    _numbers_at_risk(bottom, curves, ticks, colors)
    for panel in (top, bottom):
        panel.set_xlim(-0.05 * end, 1.03 * end)
    return ax


def _in_plotted_units(answer: Mapping[str, Any]) -> tuple[pd.DataFrame, str]:
    table, column = answer["curves"], str(answer["params"]["time"])
    if not column.lower().endswith("days"):
        return table, f"Time ({plain(column)})"
    if table["time"].max() <= 2 * DAYS_A_YEAR:
        return table, "Days"
    return table.assign(time=table["time"] / DAYS_A_YEAR), "Years"


def _curve(ax: Axes, curve: pd.DataFrame, color: str, shaded: bool) -> None:
    # Keep a step wherever the curve has fallen by another 1/_MAX_STEPS, which is under a line's width.
    falls = np.diff(np.floor(curve["survival"].to_numpy() * _MAX_STEPS), prepend=_MAX_STEPS) != 0
    falls[-1] = True
    steps = np.vstack(
        [(0, 1, 1, 1), curve.loc[falls, ["time", "survival", "lower", "upper"]].to_numpy(float)]
    )
    time, surviving, lower, upper = steps.T
    ax.plot(time, surviving, drawstyle="steps-post", color=color, linewidth=1.5)
    if shaded:
        ax.fill_between(time, lower, upper, step="post", color=color, alpha=0.12, linewidth=0)
    censored = curve[curve["censored"] > 0]
    if len(censored) <= _MAX_CENSOR_MARKS:
        ax.plot(censored["time"], censored["survival"], "|", color=color, markersize=4, markeredgewidth=0.7)


def _numbers_at_risk(
    ax: Axes, curves: Mapping[str, pd.DataFrame], ticks: np.ndarray, colors: Mapping[str, str]
) -> None:
    beside = ax.get_yaxis_transform() + ScaledTranslation(-0.09, 0, ax.figure.dpi_scale_trans)
    for row, (name, curve) in enumerate(curves.items()):
        at_risk = np.append(curve["at_risk"].to_numpy(int), 0)[np.searchsorted(curve["time"], ticks)]
        for tick, count in zip(ticks, at_risk, strict=True):
            ax.text(tick, row, f"{count:,}", ha="center", va="center", fontsize=SMALL)
        ax.plot(0, row, "s", color=colors[name], markersize=5, transform=beside, clip_on=False)
    ax.set_yticks(range(len(curves)), [plain(name, 14) for name in curves])
    ax.set(xticks=[], ylim=(len(curves) - 0.5, -0.5))
    ax.tick_params(length=0, pad=13)
    ax.spines[:].set_visible(False)
    ax.set_title("Number at risk", fontsize=SMALL, color=MUTED, pad=3)
