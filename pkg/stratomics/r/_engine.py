"""Starts R inside this process and calls the functions of bridge.R."""

import shutil
from collections.abc import Sequence
from functools import cache
from pathlib import Path
from typing import Any

from .._errors import InputError
from .._log import log
from ._node import Node

_FROM_CRAN = ("survival", "Matrix")


@cache
def start() -> Any:
    """The environment that holds bridge.R's functions."""
    try:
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
    base["sys.source"](str(Path(__file__).with_name("bridge.R")), envir=functions)
    return functions


def call(function: str, *arguments: Any, packages: Sequence[str] = (), advice: str = "") -> Any:
    """Call a function of bridge.R on Python values; return its result as a `LiveNode`.

    R's warnings are logged. Its errors, and any of `packages` that is absent, raise `InputError`.
    """
    functions = start()
    from ._live import LiveNode
    from ._to_r import strings, to_r

    outcome: dict[str, Node] = LiveNode(
        functions["guarded"](function, strings(packages), *map(to_r, arguments))
    ).members()
    if "interrupted" in outcome:
        raise KeyboardInterrupt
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
