"""What all plots share: their axes, their type sizes, their legends, and users' text."""

import functools
from collections.abc import Callable, Mapping, Sequence
from typing import Any, ParamSpec, TypeVar

import matplotlib as mpl
import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.colors import Colormap, Normalize
from matplotlib.legend import Legend
from matplotlib.patches import Patch
from matplotlib.transforms import ScaledTranslation

from .._base.errors import InputError
from ._palette import MUTED

FONT, SMALL = 9, 8
SLANTED: dict[str, Any] = {"rotation": 45, "ha": "right", "rotation_mode": "anchor"}
_MARGINS = (2.4, 1.3)
_STYLE: Any = {
    "font.size": FONT,
    "axes.titlesize": FONT + 1,
    "axes.titlelocation": "left",
    "axes.titley": 1.0,  # a fixed height spares measuring every tick label on each draw
    "axes.labelsize": FONT,
    "axes.grid": False,
    "legend.fontsize": SMALL,
    "legend.title_fontsize": SMALL,
    "text.usetex": False,
    "text.parse_math": True,
}

Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")


def styled(plot: Callable[Arguments, Result]) -> Callable[Arguments, Result]:
    """Draw with the package's type sizes, and leave matplotlib's settings as they were."""

    @functools.wraps(plot)
    def draw(*args: Arguments.args, **kwargs: Arguments.kwargs) -> Result:
        # Not rc_context: it would also undo what a notebook's backend sets when the first figure opens.
        before: Any = {name: mpl.rcParams[name] for name in _STYLE}
        mpl.rcParams.update(_STYLE)
        try:
            return plot(*args, **kwargs)
        finally:
            mpl.rcParams.update(before)

    return draw


def plain(text: object, limit: int = 40) -> str:
    """A user's text as matplotlib will show it literally: one line, of bounded length, never mathtext."""
    line = "".join(character if character.isprintable() else " " for character in str(text))
    if len(line) > limit:
        line = line[: limit - 1] + "…"
    return line.replace("$", r"\$")


def text_inches(text: str, size: float = SMALL) -> float:
    """About how wide a line is. Measuring it would take longer than drawing it."""
    return size / 72 * sum(0.33 if c in " .,:;'()-fijlrtI" else 0.7 if c.isupper() else 0.63 for c in text)


class FreeAxes(Axes):
    """Axes whose figure is cropped to its contents when saved, so that a plot may choose their size."""


def axes(ax: Axes | None, size: tuple[float, float], margins: tuple[float, float] = _MARGINS) -> Axes:
    """The caller's axes, or new ones of about `size` inches, with `margins` for labels."""
    if ax is None:
        from matplotlib import pyplot

        figure = pyplot.figure(figsize=(size[0] + margins[0], size[1] + margins[1]), layout="constrained")
        ax = figure.add_subplot()
    elif isinstance(ax, FreeAxes):
        ax.figure.set_size_inches(size)  # type: ignore[union-attr]
    elif not isinstance(ax, Axes):
        raise InputError(f"ax must be one matplotlib Axes, not {type(ax).__name__}.")
    return tidy(ax)


def tidy(ax: Axes) -> Axes:
    """Leave only the left and bottom spines, in grey."""
    ax.spines[["top", "right"]].set_visible(False)
    ax.spines[["left", "bottom"]].set_color(MUTED)
    ax.tick_params(color=MUTED, labelsize=SMALL, length=3)
    return ax


def inches(ax: Axes) -> tuple[float, float]:
    """The width and height of the plotting area."""
    return ax.bbox.width / ax.figure.dpi, ax.bbox.height / ax.figure.dpi


def stack(ax: Axes, heights: Sequence[float], gap: float | Sequence[float]) -> list[Axes]:
    """Divide `ax` into panels from the top down, with one `gap` between them or one below each."""
    ax.set_axis_off()
    gaps = np.array(gap if isinstance(gap, Sequence) else [*[gap] * (len(heights) - 1), 0])
    total = sum(heights) + gaps.sum()
    bottoms = total - np.cumsum(heights + gaps) + gaps
    return [
        tidy(ax.inset_axes((0, bottom / total, 1, height / total)))
        for bottom, height in zip(bottoms, heights, strict=True)
    ]


def swatches(colors: Mapping[str, Any]) -> list[Artist]:
    """A legend entry for each label and colour."""
    return [
        Patch(facecolor=color, edgecolor=MUTED, linewidth=0.4, label=plain(label))
        for label, color in colors.items()
    ]


def side_legend(
    ax: Axes,
    handles: Sequence[Artist],
    title: str | None = None,
    drop: float = 0,
    reserve: float = 0,
    **style: Any,
) -> Legend:
    """A legend to the right of the axes, where it can hide nothing.

    It starts `drop` inches below their top, and takes more columns to leave `reserve` inches free below.
    """
    rows = max(4, int((inches(ax)[1] - drop - reserve) / 0.17) - 1)
    style = {"handlelength": 1.1, "ncols": max(1, -(-len(handles) // rows)), **style}
    legend = Legend(
        ax,
        handles,
        [str(handle.get_label()) for handle in handles],
        title=None if title is None else plain(title, 24),
        loc="upper left",
        bbox_to_anchor=(1, 1),
        bbox_transform=ax.transAxes + ScaledTranslation(0.1, -drop, ax.figure.dpi_scale_trans),
        alignment="left",
        frameon=False,
        borderaxespad=0,
        borderpad=0,
        handletextpad=0.5,
        labelspacing=0.35,
        columnspacing=1,
        **style,
    )
    ax.add_artist(legend).set_clip_on(False)
    return legend


def side_colorbar(ax: Axes, colormap: Colormap, limits: tuple[float, float], label: str) -> Axes:
    """A short colour scale at the lower right of the axes."""
    width, height = inches(ax)
    bar = ax.inset_axes((1 + 0.12 / width, 0, 0.11 / width, min(1, 1.2 / height)))
    ramp = np.linspace(*limits, 128)[:, None]
    bar.imshow(
        ramp, cmap=colormap, norm=Normalize(*limits), extent=(0, 1, *limits), origin="lower", aspect="auto"
    )
    ticks = np.linspace(*limits, 3)
    bar.set_xticks([])
    bar.set_yticks(ticks, [f"{tick:.3g}" for tick in ticks])
    bar.yaxis.tick_right()
    bar.yaxis.set_label_position("right")
    bar.set_ylabel(label, fontsize=SMALL)
    bar.tick_params(color=MUTED, labelsize=SMALL, length=2)
    bar.spines[:].set(color=MUTED, linewidth=0.4)
    return bar


def notice(ax: Axes, text: str) -> Axes:
    """Say why there is nothing to draw."""
    ax.set_axis_off()
    ax.text(0.5, 0.5, text, transform=ax.transAxes, ha="center", va="center", color=MUTED)
    return ax
