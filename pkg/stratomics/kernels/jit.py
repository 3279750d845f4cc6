"""The one place that holds numba's options."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba
import numba.extending

Function = TypeVar("Function", bound=Callable[..., Any])

# Sums may be reordered, which lets them vectorise. NaN and infinity keep their meaning.
_OPTIONS = {
    "error_model": "numpy",
    "fastmath": {"reassoc", "contract", "nsz", "arcp"},
    "no_cfunc_wrapper": True,
}


def entry(function: Function) -> Function:
    """A kernel that Python calls: it releases the GIL, and is cached on disk with all that it calls."""
    return cast(Function, numba.njit(cache=True, nogil=True, **_OPTIONS)(function))


def inner(function: Function) -> Function:
    """A kernel that only other kernels call. Without a Python wrapper it compiles faster."""
    return cast(Function, numba.extending.register_jitable(**_OPTIONS)(function))
