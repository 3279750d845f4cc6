"""The decorators of kernels, and the one place that holds numba's options."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba

from .compiler.cache import cached
from .compiler.linking import EntryCompiler, register_callee

Function = TypeVar("Function", bound=Callable[..., Any])

# Sums may be reordered, which lets them vectorise. NaN and infinity keep their meaning.
_OPTIONS: dict[str, Any] = {
    "error_model": "numpy",
    "fastmath": {"reassoc", "contract", "nsz", "arcp"},
    "no_cfunc_wrapper": True,
}


def entry(function: Function) -> Function:
    """A kernel that Python calls: it releases the GIL, and is cached on disk with all that it calls."""
    return cast(Function, cached(numba.njit(nogil=True, pipeline_class=EntryCompiler, **_OPTIONS)(function)))


def inner(function: Function) -> Function:
    """A kernel that only other kernels call."""
    register_callee(function, {"_nrt": True, "forceinline": False, **_OPTIONS})
    return function


def kernel(function: Function) -> Function:
    """An `inner` kernel that neither allocates nor returns an array, and so counts no references."""
    register_callee(function, {"_nrt": False, "forceinline": False, **_OPTIONS})
    return function


def leaf(function: Function) -> Function:
    """A `kernel` so small that it is always inlined, which lets the loop around it vectorise."""
    register_callee(function, {"_nrt": False, "forceinline": True, **_OPTIONS})
    return function
