"""Plots as images for the page, drawn without pyplot, a display, or the user's style."""

import base64
import io
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple

import matplotlib as mpl
from matplotlib.backends.backend_svg import FigureCanvasSVG, RendererSVG
from matplotlib.figure import Figure

from .._base.errors import InputError
from .._base.log import log
from ..pl.axes import FreeAxes

_POINTS_AN_INCH = 72
_PIXELS_AN_INCH = 115
_RASTER_DPI = 200
_STYLE = {
    "svg.fonttype": "none",  # small, quick, and the browser supplies any script that DejaVu lacks
    "svg.hashsalt": "stratomics",  # the same fit gives the same file
    "font.sans-serif": ["DejaVu Sans", "Arial", "Helvetica"],
    "image.composite_image": False,
}


class Drawing(NamedTuple):
    """A call of a function in `pl`, put off until the whole page is known."""

    plot: Callable[..., Any]
    subject: Any
    description: str
    options: dict[str, Any]


class Picture(NamedTuple):
    """An SVG image as a data address, with its width in CSS pixels."""

    source: str
    width: int
    description: str


@contextmanager
def report_style() -> Iterator[None]:
    """Matplotlib's own defaults, whatever the user has set."""
    settings: Any = {name: value for name, value in mpl.rcParamsDefault.items() if name != "backend"}
    with mpl.rc_context(settings | _STYLE), warnings.catch_warnings():
        warnings.filterwarnings("ignore", r"Glyph \d+ .* missing from")
        yield


def drawing(plot: Callable[..., Any], subject: Any, description: str, **options: Any) -> Drawing:
    return Drawing(plot, subject, description, options)


def picture(wanted: Drawing) -> Picture | None:
    """Draw a plot at the size that it chooses, cropped to what was drawn. None if the data forbid it."""
    plot, subject, description, options = wanted
    figure = Figure(dpi=_POINTS_AN_INCH, frameon=False)
    FigureCanvasSVG(figure)
    try:
        plot(subject, ax=figure.add_axes((0, 0, 1, 1), axes_class=FreeAxes), **options)
    except InputError as error:
        log.debug(f"{description} is not drawn: {error}")
        return None
    # bbox_inches="tight" would draw everything twice.
    bounds = figure.get_tightbbox(RendererSVG(1, 1, io.StringIO())).padded(0.06)
    image = io.BytesIO()
    figure.savefig(image, format="svg", dpi=_RASTER_DPI, bbox_inches=bounds, metadata={"Date": None})
    source = "data:image/svg+xml;base64," + base64.b64encode(image.getvalue()).decode("ascii")
    return Picture(source, round(bounds.width * _PIXELS_AN_INCH), description)
