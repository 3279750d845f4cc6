"""The colours of all plots. A subtype's colour follows from its label, so it is the same everywhere."""

import re
from collections.abc import Iterable

import numpy as np
import pandas as pd
from matplotlib.colors import LinearSegmentedColormap, to_hex, to_rgb
from mudata import MuData

from .._base import checks
from .._core.renaming import follow_renaming
from .._core.store import find_key, fit_keys
from .._core.views import view_names

# Okabe and Ito's palette, then colours of Paul Tol's that stay apart from it under colour blindness.
GROUP_COLORS = (
    *("#0072b2", "#e69f00", "#009e73", "#cc79a7", "#56b4e9", "#d55e00"),
    *("#332288", "#f0e442", "#882255", "#000000", "#225522", "#99ddff"),
)
INK = "#222222"
MUTED = "#666666"
FAINT = "#e3e3e3"
MISSING = "#b4b4b4"
LOW, NEUTRAL, HIGH = "#2166ac", "#f7f7f7", "#b2182b"

DIVERGING = LinearSegmentedColormap.from_list("diverging", [LOW, "#92c5de", NEUTRAL, "#f4a582", HIGH])
SEQUENTIAL = LinearSegmentedColormap.from_list("sequential", ["#ffffff", "#9e9ac8", "#2d1160"])

_NUMBERED = re.compile(r"([1-9][0-9]{0,3})(?:\.([1-9][0-9]{0,3}))?")


def tint(color: str, whiteness: float) -> str:
    """A colour mixed with white."""
    red, green, blue = np.array(to_rgb(color)) * (1 - whiteness) + whiteness
    return to_hex((red, green, blue))


def nth_color(position: int) -> str:
    """The palette's colour at a position from 0. Past its end come paler rounds of it."""
    rounds, place = divmod(position, len(GROUP_COLORS))
    return tint(GROUP_COLORS[place], 0.7 * (1 - 0.4**rounds))


def group_colors(labels: Iterable[object]) -> dict[str, str]:
    """A colour for each label: by number for "3", a tint of that for "3.2", otherwise by position."""
    names = [str(label) for label in labels]
    matches = [match for name in names if (match := _NUMBERED.fullmatch(name))]
    if len(matches) < len(names):
        return {name: nth_color(position) for position, name in enumerate(names)}
    numbers = [(int(match[1]), int(match[2] or 0)) for match in matches]
    colors = {}
    for name, (parent, child) in zip(names, numbers, strict=True):
        family = sorted(sibling for other, sibling in numbers if other == parent)
        colors[name] = tint(nth_color(parent - 1), 0.75 * family.index(child) / len(family))
    return colors


def grouping(mdata: MuData, groupby: str | None) -> tuple[str, pd.Categorical]:
    """The name of a grouping (the fit's, if None) and its labels as text, one for each patient."""
    view_names(mdata, None)
    follow_renaming(mdata)
    name = find_key(mdata, None) if groupby is None else groupby
    labels = pd.Categorical(mdata.obs[checks.choice("groupby", name, list(mdata.obs.columns))])
    return name, labels.rename_categories([str(label) for label in labels.categories])


def group_title(mdata: MuData, groupby: str) -> str:
    """What to call the groups on an axis or a legend."""
    return "Subtype" if groupby in fit_keys(mdata) else groupby


def subtypes(mdata: MuData, key: str | None) -> tuple[str, pd.Categorical]:
    """The key of a fit, and its labels."""
    view_names(mdata, None)
    return grouping(mdata, find_key(mdata, key))


def palette(mdata: MuData, groupby: str | None = None) -> dict[str, str]:
    """The colour that the plots give each subtype, for use in other libraries' plots.

    Parameters
    ----------
    mdata
        The cohort. Reads ``obs[groupby]``.
    groupby
        A fit's key or any column of ``obs``; by default the cohort's fit.

    Returns
    -------
    A hexadecimal colour for each label, as scanpy's and seaborn's ``palette=`` take it.

    Raises
    ------
    InputError
        If there is no such fit or column.
    """
    return group_colors(grouping(mdata, groupby)[1].categories)
