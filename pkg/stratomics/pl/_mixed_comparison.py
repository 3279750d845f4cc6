"""Held-out likelihood: a fit's grid search, and the comparison of the models."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.lines import Line2D
from matplotlib.ticker import NullLocator
from mudata import MuData

from .._base.errors import InputError
from .._core import answers, store
from .._models.mixed.family import family_fit, holds_comparison, is_comparison
from ._palette import HIGH, INK, MUTED, SEQUENTIAL, nth_color
from .axes import SMALL, axes, side_legend, stack, styled

_LABEL = "Held-out log likelihood (nats a patient)"
_MOST_TICKS = 18


def model_comparison_data(mdata: MuData, *, key: str | None = None) -> pd.DataFrame:
    has_fit = any("profiles" in mdata.uns[name] for name in store.fit_keys(mdata))
    table, search = _comparison(mdata, key), None
    if table is None:
        if has_fit or key is not None:
            search = family_fit(mdata, key).record.get("search")
        # A stale comparison does not keep a fit's own search from being drawn.
        if search is None or holds_comparison(mdata):
            table = _comparison(mdata, "compare_models")
    panels = {"search": search, "models": None if table is None else table.reset_index().assign(chosen=False)}
    parts = [part.assign(panel=panel) for panel, part in panels.items() if part is not None]
    if not parts:
        raise InputError(
            "There is no grid search or comparison; give a fit several sizes, or run tl.compare_models."
        )
    return pd.concat(parts, ignore_index=True)


@styled
def model_comparison(mdata: MuData, *, key: str | None = None, ax: Axes | None = None) -> Axes:
    """The held-out log likelihood at each size that a fit's search tried, and of the models compared.

    Whichever of the two the cohort holds is drawn. Bars span one standard error, on either side, of the
    paired difference from the best. `pl.data` gives ``panel`` ("search" or "models"), the sizes or the
    ``model``, ``log_likelihood``, ``se``, ``difference``, ``difference_se`` and ``chosen``.

    Parameters
    ----------
    mdata
        A cohort with a fit whose sizes were searched, or on which `tl.compare_models` has run.
    key
        The fit, by default the latest; or the key of a comparison, to draw that alone.
    ax
        The axes to draw in; by default new ones.

    Returns
    -------
    The axes. Two panels are its ``child_axes``.

    Raises
    ------
    InputError
        If the cohort holds neither, or its data have changed since the comparison.
    """
    data = model_comparison_data(mdata, key=key)
    search, table = (data[data["panel"] == panel] for panel in ("search", "models"))
    if table.empty or search.empty:
        ax = axes(ax, (4.5, 3 if table.empty else 1.4))
        panels = [ax]
    else:
        ax = axes(ax, (4.5, 5.3))
        panels = stack(ax, [3, 1.4], 0.9)
    if not search.empty:
        _draw_search(panels[0], search.dropna(axis=1, how="all"))
    if not table.empty:
        _draw_models(panels[-1], table)
    return ax


def _comparison(mdata: MuData, key: str | None) -> pd.DataFrame | None:
    entry = mdata.uns.get(key)
    if not is_comparison(entry):
        return None
    # Format 1 kept no record of what a comparison read.
    return answers.kept(mdata, str(key), "compare_models") if "based_on" in entry else entry["table"]


def _draw_search(ax: Axes, search: pd.DataFrame) -> None:
    searched = [name for name in search.columns if name.startswith("n_") and search[name].nunique() > 1]
    search, size = search.astype(dict.fromkeys(searched, int)), searched[0]
    lines = list(search.groupby("n_topics")) if len(searched) > 1 else [(None, search)]
    shades = SEQUENTIAL(np.linspace(0.35, 1, len(lines))) if len(lines) > 1 else [nth_color(0)]
    handles = []
    for (n_topics, line), color in zip(lines, shades, strict=True):
        style: dict[str, Any] = {"color": color, "marker": "o", "markersize": 3, "linewidth": 1.1}
        ax.errorbar(line[size], line["log_likelihood"], line["difference_se"], elinewidth=0.6, **style)
        if n_topics is not None:
            handles.append(Line2D([], [], label=f"{n_topics} topic{'s' * (n_topics > 1)}", **style))
    chosen = search[search["chosen"].astype(bool)]
    ring: dict[str, Any] = {
        "marker": "o",
        "markersize": 10,
        "markerfacecolor": "none",
        "color": HIGH,
        "linestyle": "none",
    }
    handles += ax.plot(chosen[size], chosen["log_likelihood"], label="Chosen", zorder=5, **ring)
    sizes, spacing = [search[size].min()], (search[size].max() / search[size].min()) ** (1 / _MOST_TICKS)
    for value in np.unique(search[size]):
        if value > sizes[-1] * spacing:
            sizes.append(value)
    ax.set_xscale("log")
    ax.xaxis.set_minor_locator(NullLocator())
    ax.set_xticks(sizes, [str(value) for value in sizes])
    ax.set(title="Grid search", xlabel=f"Number of {size.removeprefix('n_')}", ylabel=_LABEL)
    side_legend(ax, handles)


def _draw_models(ax: Axes, table: pd.DataFrame) -> None:
    places = -np.arange(len(table))
    ax.errorbar(
        table["log_likelihood"], places, xerr=table["difference_se"], fmt="o", color=INK, markersize=4
    )
    ax.set_yticks(places, [str(name).replace("_", " ").capitalize() for name in table["model"]])
    for place, size in zip(places.tolist(), table["size"], strict=True):
        ax.text(
            1.02, place, size, transform=ax.get_yaxis_transform(), va="center", color=MUTED, fontsize=SMALL
        )
    ax.set(title="Models, on the same splits", xlabel=_LABEL, ylim=(places[-1] - 0.6, 0.6))
