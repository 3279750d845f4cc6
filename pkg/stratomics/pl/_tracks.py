"""Clinical columns as strips of colour over the patients, and their key."""

import re
from collections.abc import Iterable
from itertools import cycle
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.colors import to_rgba_array
from mudata import MuData

from .._base import checks
from .._base.errors import InputError
from .._core.grouping import clinical_columns, clinical_variable
from .._core.measures import is_technical
from ._features_shown import share_between
from ._palette import MUTED
from .axes import plain, text_inches

ROW = 0.15
_BY_DEFAULT, _MOST_TRACKS = 4, 20
_MOST_LEVELS, _MOST_BY_DEFAULT = 20, 7
_UNKNOWN = "white"
# Paul Tol's muted and light schemes: apart from the subtypes' colours, for which levels would be mistaken.
_LEVEL_COLORS = (
    *(
        "#332288",
        "#ddcc77",
        "#44aa99",
        "#cc6677",
        "#88ccee",
        "#999933",
        "#aa4499",
        "#117733",
        "#882255",
        "#bbbbbb",
    ),
    *(
        "#77aadd",
        "#ee8866",
        "#eedd88",
        "#ffaabb",
        "#99ddff",
        "#44bb99",
        "#bbcc33",
        "#aaaa00",
        "#555555",
        "#000000",
    ),
)
_RAMPS = ("Greens", "Greys", "Oranges", "Purples")
_GRADED = re.compile(r"stage|grade", re.IGNORECASE)
_KEY_TEXT = 7


class Track(NamedTuple):
    name: str
    values: pd.Series
    """Numbers or categories, for each patient shown."""

    @property
    def is_measured(self) -> bool:
        return not isinstance(self.values.dtype, pd.CategoricalDtype)


class KeyEntry(NamedTuple):
    line: int
    inches: float
    text: str
    color: object | None


def tracks_of(
    mdata: MuData, names: str | Iterable[str] | None, groupby: str, shown: np.ndarray, groups: np.ndarray
) -> list[Track]:
    """The columns asked for; by default the four well-filled ones that follow the groups most closely."""
    if names is None:
        columns = [name for name in clinical_columns(mdata, groupby) if not is_technical(name)]
    else:
        columns = [names] if isinstance(names, str) else list(names)
        columns = columns and checks.choices("tracks", columns, list(mdata.obs.columns))
        checks.count("The number of tracks", len(columns), low=0, high=_MOST_TRACKS)
    tracks = [Track(str(name), _track_values(mdata.obs[name].iloc[shown])) for name in columns]
    n_levels = [0 if track.is_measured else len(track.values.cat.categories) for track in tracks]
    if names is not None:
        for track, n in zip(tracks, n_levels, strict=True):
            if n > _MOST_LEVELS:
                raise InputError(
                    f"Track {track.name!r} has {n:,} different values; the limit is {_MOST_LEVELS}."
                )
        return tracks
    fit = [
        track
        for track, n in zip(tracks, n_levels, strict=True)
        if n <= _MOST_BY_DEFAULT and track.values.nunique() > 1 and track.values.notna().mean() >= 0.6
    ]
    return sorted(fit, key=lambda track: -_link(track, groups))[:_BY_DEFAULT]


def _track_values(column: pd.Series) -> pd.Series:
    values = clinical_variable(column)
    if isinstance(values.dtype, pd.CategoricalDtype):
        return values.cat.remove_unused_categories().cat.rename_categories(str)
    return (
        values.astype("category").cat.rename_categories("{:.10g}".format) if values.nunique() <= 2 else values
    )


def _link(track: Track, groups: np.ndarray) -> float:
    codes = np.ceil(3 * track.values.rank(pct=True)) if track.is_measured else track.values.cat.codes
    return float(share_between(codes.to_numpy(dtype=float)[:, None], groups, range(_MOST_BY_DEFAULT))[0])


def colored(tracks: list[Track]) -> tuple[list[np.ndarray], dict[str, dict[str, Any]]]:
    """Each track's colour for each patient, and by its name the colours of its key."""
    strips, keys, n_ramps = [], {}, 0
    # Each track goes on in the scheme where the last one stopped, so that neighbours differ.
    colors = cycle(_LEVEL_COLORS)
    key: dict[str, Any]
    for track in tracks:
        if track.is_measured:
            ramp, n_ramps = colormaps[_RAMPS[n_ramps % len(_RAMPS)]].with_extremes(bad=_UNKNOWN), n_ramps + 1
            # The ends are clipped, so that one outlier does not bleach the rest.
            ends = track.values.quantile([0.02, 0.98]).to_numpy()
            low, high = ends if ends[0] < ends[1] else (track.values.min(), track.values.max())
            strips.append(ramp(0.15 + 0.85 * ((track.values - low) / (high - low)).clip(0, 1).to_numpy()))
            key = {f"{low + at * (high - low):,.3g}": ramp(0.15 + 0.85 * at) for at in (0.0, 0.5, 1.0)}
        else:
            levels = track.values.cat.categories
            shades = colormaps["YlOrBr"](np.linspace(0.15, 0.95, len(levels)))
            is_graded = track.values.cat.ordered or _GRADED.search(track.name)
            key = {
                level: tuple(shade) if is_graded else next(colors)
                for level, shade in zip(levels, shades, strict=True)
            }
            strips.append(to_rgba_array([*key.values(), _UNKNOWN])[track.values.cat.codes])
        keys[track.name] = key | ({"unknown": _UNKNOWN} if track.values.isna().any() else {})
    return strips, keys


def draw_tracks(ax: Axes, tracks: list[Track], strips: list[np.ndarray]) -> None:
    ax.imshow(
        np.array(strips), extent=(0, len(strips[0]), len(strips), 0), aspect="auto", interpolation="none"
    )
    ax.hlines(range(len(strips) + 1), 0, len(strips[0]), "white", linewidth=1.2)
    ax.set_yticks(
        np.arange(len(tracks)) + 0.5, [plain(track.name, 20) for track in tracks], fontsize=_KEY_TEXT
    )
    ax.set(xticks=[])
    ax.tick_params(length=0)
    ax.spines[:].set_visible(False)


def key_entries(keys: dict[str, dict[str, Any]], width: float) -> list[KeyEntry]:
    """A line or more for each key: its name, then its swatches from the left, wrapped at `width` inches."""
    entries, line = [], 0
    for name, colors in keys.items():
        entries.append(KeyEntry(line, 0, plain(name, 20), None))
        x = 0.0
        for label, color in colors.items():
            text = plain(label, 40)
            needed = text_inches(text, _KEY_TEXT) * 1.08 + 0.26
            if x + needed > width:
                line, x = line + 1, 0
            entries.append(KeyEntry(line, x, text, color))
            x += needed
        line += 1
    return entries


def draw_key(ax: Axes, entries: list[KeyEntry], width: float) -> None:
    ax.set_axis_off()
    ax.set(xlim=(0, width), ylim=(entries[-1].line + 0.5, -0.5))
    boxes = [entry for entry in entries if entry.color is not None]
    x, y, fills = zip(*((entry.inches + 0.05, entry.line, entry.color) for entry in boxes), strict=True)
    ax.scatter(
        x, y, 40, to_rgba_array(list(fills)), marker="s", edgecolors=MUTED, linewidths=0.4, clip_on=False
    )
    for line, x_inches, text, color in entries:
        place, align = (-0.05, "right") if color is None else (x_inches + 0.14, "left")
        ax.text(place, line, text, ha=align, va="center", fontsize=_KEY_TEXT)
