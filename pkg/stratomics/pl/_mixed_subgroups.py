"""The profiles of a fit's subgroups."""

from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd
from matplotlib import colormaps
from matplotlib.axes import Axes
from mudata import MuData

from .._base import checks
from .._core.renaming import subtype_names
from .._models.mixed.family import family_fit
from ._palette import DIVERGING, INK, SEQUENTIAL
from .axes import SMALL, axes, plain, side_legend, stack, styled, swatches

N_BY_DEFAULT, MAX_VARIABLES = 10, 30
_LEGEND_ROW, _GAP, _MAX_SHADES, _MAX_BARS = 0.17, 0.3, 5, 120


def subgroups_data(
    mdata: MuData, variables: str | Iterable[str] | None = None, *, key: str | None = None
) -> pd.DataFrame:
    _, key, fit, _ = family_fit(mdata, key)
    profiles, groups = fit["profiles"], fit["subgroups"]
    if variables is None:
        names = _default_variables(fit["variables"], profiles)
    else:
        names = checks.choices("variables", variables, list(fit["variables"]["variable"]))
        checks.count("The number of variables", len(names), high=MAX_VARIABLES)
    table = pd.concat([profiles[profiles["variable"] == name] for name in names], ignore_index=True)
    renamed, n_levels = subtype_names(mdata, key), len(table) // len(groups)
    labels = [renamed.get(str(label), str(label)) for label in groups["subgroup"]]
    return pd.DataFrame(
        {
            "variable": pd.Categorical(table["variable"].astype(object), names),
            "level": table["level"].astype(object),
            "group": pd.Categorical(labels * n_levels, list(dict.fromkeys(labels))),
            "n_patients": np.tile(groups["n_patients"], n_levels),
            **{name: table[name] for name in ("mean", "lower", "upper")},
        }
    )


@styled
def subgroups(
    mdata: MuData,
    variables: str | Iterable[str] | None = None,
    *,
    key: str | None = None,
    ax: Axes | None = None,
) -> Axes:
    """The probability of each level of a variable in each subgroup, such as age by subgroup.

    Several variables get a panel each, of stacked bars. A single one gets its levels side by side, with 95%
    intervals, unless that would take over 120 bars. `pl.data` gives ``variable``, ``level``, ``group``,
    ``n_patients``, ``mean``, ``lower`` and ``upper``.

    Parameters
    ----------
    mdata
        A cohort with a fit of `tl.mixed_factor` or one of its baselines.
    variables
        Up to 30, such as "age" or "mutations:TP53". By default the first ten phenotypes, or without any the
        features that differ most between the subgroups.
    key
        The fit; by default the latest.
    ax
        The axes to draw in; by default new ones.

    Returns
    -------
    The axes. Several panels are its ``child_axes``.

    Raises
    ------
    InputError
        If there is no such fit or variable.
    """
    table, fit = subgroups_data(mdata, variables, key=key), family_fit(mdata, key).record
    names, coding = list(table["variable"].cat.categories), fit["coding"]
    parts, groups = [table[table["variable"] == name] for name in names], table[: len(fit["subgroups"])]
    stacked = len(names) > 1 or len(parts[0]) > _MAX_BARS
    width = float(np.clip(0.45 * len(groups) if stacked else 0.12 * len(parts[0]), 3.5, 11))
    if len(names) == 1:
        ax = axes(ax, (width, 2.6))
        panels = [ax]
    else:
        heights = [float(np.clip(_LEGEND_ROW * (len(part) / len(groups) + 2.1), 0.9, 2)) for part in parts]
        ax = axes(ax, (width, sum(heights) + _GAP * (len(parts) - 1)))
        panels = stack(ax, heights, _GAP)

    places = np.arange(len(groups))
    for panel, name, part in zip(panels, names, parts, strict=True):
        mean, lower, upper = (
            part[end].to_numpy().reshape(-1, len(groups)) for end in ("mean", "lower", "upper")
        )
        colors = _level_colors(coding[coding["variable"] == name])
        for level, color in enumerate(colors.values()):
            style: dict[str, Any] = {"color": color, "edgecolor": INK, "linewidth": 0.3}
            if stacked:
                panel.bar(places, mean[level], 0.8, mean[:level].sum(axis=0), **style)
            else:
                middles = places + 0.85 * ((level + 0.5) / len(colors) - 0.5)
                panel.bar(middles, mean[level], 0.85 / len(colors), **style)
                panel.vlines(middles, lower[level], upper[level], color=INK, linewidth=0.8)
        handles = swatches(colors)
        side_legend(panel, handles[::-1] if stacked else handles)
        panel.set(title=plain(name), xlim=(-0.6, len(groups) - 0.4), xticks=[], ylabel="Probability")
        panel.set_ylim(0, 1 if stacked else None)
    crowded = width / len(groups) < 0.4
    ticks = [
        f"{plain(label)} ({size:,})" if crowded else f"{plain(label)}\n({size:,})"
        for label, size in zip(groups["group"], groups["n_patients"], strict=True)
    ]
    size = min(SMALL, 65 * width / len(groups))
    panels[-1].set_xticks(places, ticks, rotation=90 * crowded, fontsize=size)
    panels[-1].set_xlabel(f"{'Factor' if fit['model'] == 'simplex_factor' else 'Subgroup'} (patients)")
    return ax


def _default_variables(variables: pd.DataFrame, profiles: pd.DataFrame) -> list[str]:
    phenotypes = variables.loc[variables["view"] == "", "variable"]
    if len(phenotypes):
        return list(phenotypes[:N_BY_DEFAULT])
    spread = profiles.groupby(["variable", "level"], sort=False, observed=True)["mean"].std(ddof=0)
    return list(spread.groupby(level=0, sort=False, observed=True).sum().nlargest(N_BY_DEFAULT // 2).index)


def _level_colors(levels: pd.DataFrame) -> dict[str, object]:
    """Blue to red for calls, and never the subgroups' colours, for which levels would be mistaken."""
    values = levels["value"].to_numpy()
    if -np.inf < values[0] < 0:
        colors = DIVERGING(0.5 + 0.5 * values / np.abs(values).max())
    elif len(values) <= _MAX_SHADES or not np.isnan(values[0]):
        colors = SEQUENTIAL(np.linspace(0.1, 0.9, len(values)))
    else:
        colors = colormaps["Set3"](np.arange(len(values)) % 12)
    return dict(zip(levels["level"], colors, strict=True))
