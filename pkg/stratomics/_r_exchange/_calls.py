"""Calls a public function for R, and hands back its answer, its log and its errors as data."""

import inspect
import logging
import threading
import traceback
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from operator import attrgetter
from pathlib import Path
from typing import Any

from mudata import MuData

import stratomics

from .. import io
from .._base.errors import InputError
from .._base.log import log
from .._core import answers, store
from .._models.registry import fitted
from ..chains import show_progress
from ._from_r import from_r
from ._to_r import Node, to_r

Relay = Callable[[str], bool]
_MODULES = ("io", "pp", "tl", "pl", "datasets", "report")


class _Notes(logging.Handler):
    """Shows each line at once if R can take it, and keeps the rest for the end of the call."""

    def __init__(self, relay: Relay) -> None:
        super().__init__()
        self.relay = relay
        self.r_thread = threading.get_ident()
        self.notes: list[str] = []
        self.warnings: list[str] = []

    def emit(self, record: logging.LogRecord) -> None:
        text = record.getMessage()
        if record.levelno >= logging.WARNING:
            self.warnings.append(text)
        elif self.notes or record.thread != self.r_thread or not self.relay(text):
            self.notes.append(text)


@contextmanager
def _logging_to(notes: _Notes, verbose: bool) -> Iterator[None]:
    before = log.handlers, log.propagate, log.level
    log.handlers, log.propagate = [notes], False
    log.setLevel(logging.INFO if verbose else logging.WARNING)
    try:
        with warnings.catch_warnings(record=True) as caught:
            yield
    finally:
        log.handlers, log.propagate = before[:2]
        log.setLevel(before[2])
    # Libraries' notices of future changes speak to programmers, and an R user can do nothing about them.
    for_programmers = (DeprecationWarning, PendingDeprecationWarning, FutureWarning)
    notes.warnings += [str(item.message) for item in caught if not issubclass(item.category, for_programmers)]


@contextmanager
def _matrices_dropped(mdata: MuData) -> Iterator[None]:
    """Afterwards, drop the matrices that the block has not replaced. No function changes one in place."""
    before = [(view, view.X, dict(view.layers)) for view in mdata.mod.values()]
    yield
    for view, matrix, layers in before:
        for name, layer in layers.items():
            if name is not None and view.layers[name] is layer:
                del view.layers[name]
        if matrix is not None and view.X is matrix:
            view.X = None


def _function(name: str) -> Callable[..., Any]:
    function: Callable[..., Any] = attrgetter(name)(stratomics)
    return function


def call(
    steps: list[str], arguments: list[Node], in_place: bool, relay: Relay, verbose: bool, watched: bool | None
) -> Node:
    """Run the functions named in `steps`, such as "tl.psdf", each with its own arguments.

    The first argument of the first step is the subject of them all, so a cohort crosses only once.
    The reply holds that subject if `in_place`, less the matrices that R already has, and otherwise the
    last answer; or else an `error`.
    """
    show_progress(watched)
    notes = _Notes(relay)
    reply: Node = {}
    try:
        with _logging_to(notes, verbose):
            options = [from_r(node) for node in arguments]
            subject = [options[0].pop("x")] if "x" in options[0] else []
            with _matrices_dropped(subject[0]) if in_place else nullcontext():
                for name, given in zip(steps, options, strict=True):
                    answer = _call(_function(name), subject, given)
            reply["value"] = to_r(subject[0] if in_place else answer)
    except KeyboardInterrupt:
        reply["interrupted"] = True
    except (InputError, OSError) as error:
        reply |= {"error": str(error), "input": True}
    except Exception as error:
        reply |= {"error": f"{type(error).__name__}: {error}", "traceback": traceback.format_exc()}
    return reply | {"notes": notes.notes, "warnings": notes.warnings}


def _call(function: Callable[..., Any], subject: list[Any], given: dict[str, Any]) -> Any:
    try:
        inspect.signature(function).bind(*subject, **given)
    except TypeError as error:
        raise InputError(f"{str(error).replace('keyword-only ', '').capitalize()}.") from error
    return function(*subject, **given)


def public_functions() -> list[str]:
    """The functions that the R package must wrap."""
    names = [f"{module}.{name}" for module in _MODULES for name in getattr(stratomics, module).__all__]
    return [name for name in names if callable(_function(name))]


def signature(name: str) -> dict[str, Any]:
    """A function's parameters and their defaults. A required one has the default "required"."""
    parameters = inspect.signature(_function(name)).parameters.values()
    names = ["..." if item.kind is item.VAR_KEYWORD else item.name for item in parameters]
    defaults = ["required" if item.default is item.empty else item.default for item in parameters]
    return dict(zip(names, defaults, strict=True))


def default_fit(mdata: MuData) -> str:
    return store.find_key(mdata, None)


def main_plot(mdata: MuData, key: str | None = None) -> str:
    return fitted(mdata, key).model.main_plot


def check_answer(mdata: MuData, key: str, name: str) -> None:
    """Refuse a stored answer that no longer holds."""
    answers.kept(mdata, key, name)


def unchanged(value: Any) -> Any:
    """What R sent, to time and test the crossing."""
    return value


def read(path: str) -> MuData:
    """A cohort as its file holds it, where `io.read_cohort` might match its patients anew."""
    from ..io.sources import load

    cohort = load(path, "path")
    if not isinstance(cohort, MuData):
        raise InputError(f"{path} is not an .h5mu file; read it with io.read_cohort.")
    return cohort


def subset(mdata: MuData, patients: str | list[str]) -> MuData:
    """The named patients of a cohort that holds no fit."""
    if store.fit_keys(mdata):
        raise InputError("A fit describes all of its patients; take the subset before fitting.")
    ids = [patients] if isinstance(patients, str) else patients
    views = {name: view[view.obs_names.isin(ids)].copy() for name, view in mdata.mod.items()}
    return io.make_cohort(views, mdata.obs.loc[ids])


def draw(mdata: MuData, plot: str, path: str, pixels: list[int] | None = None, **options: Any) -> None:
    """Save a plot, cropped to its contents; with `pixels`, at the resolution that fills that area."""
    from matplotlib.backends.backend_agg import FigureCanvasAgg
    from matplotlib.figure import Figure

    from ..pl.axes import FreeAxes

    figure = Figure()
    formats = FigureCanvasAgg(figure).get_supported_filetypes()
    suffix = Path(path).suffix.lower().removeprefix(".")
    if suffix not in formats:
        raise InputError(f"file must end in a picture format such as .pdf, .svg or .png, not {path!r}.")
    _function(plot)(mdata, ax=figure.add_axes((0, 0, 1, 1), axes_class=FreeAxes), **options)
    box = figure.get_tightbbox().padded(0.1)
    dpi = 300 if pixels is None else min(pixels[0] / box.width, pixels[1] / box.height)
    with io.replacing(path) as temporary:
        figure.savefig(temporary, format=suffix, dpi=dpi, bbox_inches=box, facecolor="white")
