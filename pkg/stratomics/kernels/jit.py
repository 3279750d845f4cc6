"""The one place that holds numba's options."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba
import numba.extending
from numba.core import codegen, compiler

from .cache import cached

Function = TypeVar("Function", bound=Callable[..., Any])

# Sums may be reordered, which lets them vectorise. NaN and infinity keep their meaning.
_OPTIONS: dict[str, Any] = {
    "error_model": "numpy",
    "fastmath": {"reassoc", "contract", "nsz", "arcp"},
    "no_cfunc_wrapper": True,
}


class _SealedLibrary(codegen.JITCodeLibrary):
    """Machine code that calls only its own copies of the kernels inside it.

    The linker would otherwise take whichever copy the process met first. Copies are optimised apart and so
    round differently, and a run that compiles would not give the result of one that reads the cache.
    """

    def _optimize_final_module(self: Any) -> None:
        super()._optimize_final_module()
        for function in self._final_module.functions:
            if function.linkage.name == "linkonce_odr":
                function.linkage = "internal"


class _SealingCompiler(compiler.Compiler):
    def compile_extra(self: Any, func: Callable[..., Any]) -> Any:
        self.state.library = _SealedLibrary(self.state.targetctx.codegen(), func.__qualname__)
        self.state.library.enable_object_caching()
        return super().compile_extra(func)


def intrinsic(typer: Callable[..., Any]) -> Callable[..., Any]:
    """A kernel written as LLVM instructions. Its callers leave out the first argument, the typing context."""
    return numba.extending.intrinsic(typer)


def entry(function: Function) -> Function:
    """A kernel that Python calls: it releases the GIL, and is cached on disk with all that it calls."""
    compiled = numba.njit(nogil=True, pipeline_class=_SealingCompiler, **_OPTIONS)(function)
    return cast(Function, cached(compiled))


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
