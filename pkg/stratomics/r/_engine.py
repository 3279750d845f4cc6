"""Starts R inside this process and calls the functions of bridge.R."""

import os
import shutil
import signal
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import Any

from .._base.errors import InputError
from .._base.log import log

_FROM_CRAN = ("survival", "Matrix")


@contextmanager
def _library_path_kept() -> Iterator[None]:
    """rpy2 puts the system's libraries first, so later children such as Dask's load the wrong libpython."""
    before = os.environ.get("LD_LIBRARY_PATH")
    try:
        yield
    finally:
        os.environ["LD_LIBRARY_PATH"] = before or ""
        if before is None:
            del os.environ["LD_LIBRARY_PATH"]


@cache
def start() -> Any:
    """The environment that holds bridge.R's functions."""
    try:
        with _library_path_kept():
            from rpy2 import rinterface

            rinterface.initr()
    except ModuleNotFoundError:
        first = "" if shutil.which("R") else "R, and then "
        raise InputError(f"This function runs R: install {first}rpy2 (stratomics's extra 'r').") from None
    except Exception as error:  # Depending on the fault: ImportError, OSError, ValueError or cffi's own.
        raise InputError(
            f"rpy2 cannot start R ({_one_line(str(error))}). Check that R is on the PATH or R_HOME is set; "
            "if symbols are missing, as with R 4.2, run: pip install 'rpy2-rinterface<3.6.6'"
        ) from None
    base = rinterface.baseenv
    # Below the base environment, so that nothing in the user's workspace can mask a function.
    functions = base["new.env"](parent=base)
    here = Path(__file__).resolve().parent
    # The R package owns this file. A wheel has it copied in, and a checkout has the original.
    folder = here if (here / "multiassay.R").exists() else here.parents[2] / "r_wrappers" / "R"
    for source in (here / "bridge.R", folder / "multiassay.R"):
        base["sys.source"](str(source), envir=functions)
    return functions


@contextmanager
def _ctrl_c_passed_on() -> Iterator[None]:
    """A KeyboardInterrupt raised while R runs is lost in rpy2's callback, so R is told to stop instead."""
    from rpy2.rinterface_lib.openrlib import rlib

    is_main = threading.current_thread() is threading.main_thread()
    if not is_main or os.name != "posix" or signal.getsignal(signal.SIGINT) is not signal.default_int_handler:
        yield
        return
    pressed = threading.Event()

    def tell_r(*_: object) -> None:
        pressed.set()
        rlib.R_interrupts_pending = 1

    signal.signal(signal.SIGINT, tell_r)
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, signal.default_int_handler)
        if pressed.is_set():
            rlib.R_interrupts_pending = 0
            raise KeyboardInterrupt


def call(function: str, *arguments: Any, packages: Sequence[str] = (), advice: str = "") -> Any:
    """Call a function of bridge.R on Python values; return its result as a `LiveNode`.

    R's warnings are logged. Its errors, and any of `packages` that is absent, raise `InputError`.
    """
    functions = start()
    from ._live import LiveNode
    from ._to_r import strings, to_r

    converted = [to_r(argument) for argument in arguments]
    with _ctrl_c_passed_on():
        outcome = LiveNode(functions["guarded"](function, strings(packages), *converted)).members()
    if "absent" in outcome:
        package = outcome["absent"].flat()[0]
        installer = "install.packages" if package in _FROM_CRAN else "BiocManager::install"
        raise InputError(
            f'The R package {package} is not installed; in R, run {installer}("{package}").{advice}'
        )
    if "error" in outcome:
        culprit = packages[0] if packages else "R"
        raise InputError(f"{culprit} failed: {_one_line(outcome['error'].flat()[0])}.{advice}")
    for warning in outcome["warnings"].flat():
        log.warning(f"R: {_one_line(warning)}.")
    return outcome["value"]


def _one_line(message: str) -> str:
    return " ".join(message.split())[:300].rstrip(".")
