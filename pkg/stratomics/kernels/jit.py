"""The one place that holds numba's options."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba
import numba.extending

from .cache import cached

Function = TypeVar("Function", bound=Callable[..., Any])

# Sums may be reordered, which lets them vectorise. NaN and infinity keep their meaning.
_OPTIONS: dict[str, Any] = {
    "error_model": "numpy",
    "fastmath": {"reassoc", "contract", "nsz", "arcp"},
    "no_cfunc_wrapper": True,
}


def intrinsic(typer: Callable[..., Any]) -> Callable[..., Any]:
    """A kernel written as LLVM instructions. Its callers leave out the first argument, the typing context."""
    return numba.extending.intrinsic(typer)


def entry(function: Function) -> Function:
    """A kernel that Python calls: it releases the GIL, and is cached on disk with all that it calls."""
    return cast(Function, cached(numba.njit(nogil=True, **_OPTIONS)(function)))


def inner(function: Function) -> Function:
    """A kernel that only other kernels call. Without a Python wrapper it compiles faster."""
    return cast(Function, numba.extending.register_jitable(**_OPTIONS)(function))


def kernel(function: Function) -> Function:
    """An `inner` kernel that neither allocates nor returns an array, and so counts no references."""
    return cast(Function, numba.extending.register_jitable(_nrt=False, **_OPTIONS)(function))


def leaf(function: Function) -> Function:
    """A `kernel` so small that it is always inlined, which lets the loop around it vectorise."""
    return cast(
        Function, numba.extending.register_jitable(_nrt=False, forceinline=True, **_OPTIONS)(function)
    )
