"""What the subtypes and the fused share follow."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.lines import Line2D
from matplotlib.ticker import PercentFormatter
from mudata import MuData

from .._core.answers import kept
from ._palette import FAINT, HIGH, INK, LOW, MISSING, MUTED, SEQUENTIAL, grouping
from .axes import axes, notice, plain, side_legend, styled, swatches, tidy

_MAX_VARIABLES = 20
_COLORS = {"technical, strong": HIGH, "technical": MISSING, "biological": LOW}
_RISING = SEQUENTIAL(np.linspace(0.2, 1, 4))


def confounding_data(mdata: MuData, *, groupby: str | None = None) -> pd.DataFrame:
    answer = kept(mdata, grouping(mdata, groupby)[0], "confounding")
    links = answer["links"].dropna(subset="strength").head(_MAX_VARIABLES).reset_index(names="variable")
    links = links.astype({"variable": str, "kind": str, "subtype": str})
    described = links[["variable", "kind", "strong"]]
    bars = described.assign(panel="subtypes", group=links["subtype"], value=links["strength"], n=links["n"])
    bands = answer["fusion"].astype({"variable": str, "band": str}).rename(columns={"fused_share": "value"})
    points = described.merge(bands.drop(columns="mean_p_fused")).assign(panel="fusion", group="")
    table = pd.concat(
        [bars.assign(band="", quartile=False), *[points] * bool(len(points))], ignore_index=True
    )
    return table.assign(variable=pd.Categorical(table["variable"], links["variable"]))


@styled
def confounding(mdata: MuData, *, groupby: str | None = None, ax: Axes | None = None) -> Axes:
    """How well each technical or biological variable sets a subtype apart, and how the fused share moves.

    The 20 strongest are drawn. `pl.data` gives ``panel``, ``variable``, ``kind``, ``strong``, ``n`` and
    ``value``: for "subtypes" the strength in the ``group``, and for "fusion" the fused share in a ``band``,
    which is a level or a ``quartile``.

    Parameters
    ----------
    mdata
        A cohort after `tl.confounding`. Reads ``uns[groupby]["confounding"]``.
    groupby
        The grouping that was checked; by default the fit's subtypes.
    ax
        Where to draw; by default in a new figure.

    Returns
    -------
    The axes. The panels are its ``child_axes``.

    Raises
    ------
    InputError
        If `tl.confounding` has not been run for this grouping.
    """
    table = confounding_data(mdata, groupby=groupby)
    bars, points = (table[table["panel"] == panel] for panel in ("subtypes", "fusion"))
    ax = axes(ax, (6.4 if len(points) else 4.2, max(1.5, 0.22 * len(bars))))
    if bars.empty:
        return notice(ax, "Nothing could be checked")
    ax.set_axis_off()
    left = tidy(ax.inset_axes((0, 0, 0.47 if len(points) else 1, 1)))
    kinds = bars["kind"].mask(bars["strong"] & (bars["kind"] == "technical"), "technical, strong")
    left.barh(range(len(bars)), bars["value"], 0.65, color=list(kinds.map(_COLORS)))
    left.set_yticks(range(len(bars)), [plain(name, 28) for name in bars["variable"]])
    left.set(xlim=(0, 1), ylim=(len(bars) - 0.5, -0.5), xlabel="Link with a subtype (0 is chance)")
    entries = swatches({kind: color for kind, color in _COLORS.items() if (kinds == kind).any()})
    if len(points):
        right = tidy(ax.inset_axes((0.55, 0, 0.45, 1)))
        entries += _fused_shares(right, points)
        right.set(ylim=left.get_ylim(), yticks=[])
    side_legend(ax, entries)
    return ax


def _fused_shares(ax: Axes, points: pd.DataFrame) -> list[Line2D]:
    for _, own in points.groupby("variable", observed=True):
        rows, shares = own["variable"].cat.codes, own["value"]
        ax.hlines(rows.iloc[0], shares.min(), shares.max(), color=FAINT, linewidth=3, zorder=1)
        if own["quartile"].iloc[0]:
            colors = _RISING[np.linspace(0, 3, len(own)).round().astype(int)]
            ax.scatter(shares, rows, 24, colors, edgecolors=MUTED, linewidths=0.4, clip_on=False)
        else:
            ax.scatter(shares, rows, 40, INK, marker="|", linewidths=1, clip_on=False)
    ax.set(xlim=(0, 1), xlabel="Patients who are fused")
    ax.xaxis.set_major_formatter(PercentFormatter(1))
    marks = [
        ("lowest quartile", "o", _RISING[0]),
        ("highest quartile", "o", _RISING[-1]),
        ("a level", "|", INK),
    ]
    return [
        Line2D([], [], linestyle="", marker=marker, color=color, markersize=5, label=label)
        for label, marker, color in marks
        if (points["quartile"] == (marker == "o")).any()
    ]
