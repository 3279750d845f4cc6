"""Compiles a kernel and all that it calls as one module, which is optimised once.

numba optimises each function, with copies of all its callees, and makes machine code of it. Code five calls
deep is thus compiled five times over, and only the last copy is ever run.
"""

from collections.abc import Callable
from functools import cache, wraps
from typing import Any

from numba import types
from numba.core import codegen, compiler
from numba.core.registry import cpu_target
from numba.extending import lower_builtin, type_callable

from ..._base.collector import collector_paused


class _CalleeLibrary(codegen.JITCodeLibrary):
    """LLVM instructions that wait to be linked into a caller."""

    def _optimize_final_module(self) -> None:
        pass

    def _finalize_final_module(self) -> None:
        self._finalized = True


class _EntryLibrary(codegen.JITCodeLibrary):
    """Machine code that calls only its own copies of the kernels inside it.

    The linker would otherwise take whichever copy the process met first. Copies are optimised apart and so
    round differently, and a run that compiles would not give the result of one that reads the cache.

    They are private, not merely internal: the JIT linker would offer an internal copy, whose calling
    convention the optimiser is free to change, to any later kernel that needs that function.
    """

    def _optimize_final_module(self: Any) -> None:
        for function in self._final_module.functions:
            if function.linkage.name == "linkonce_odr":
                function.linkage = "private"
        super()._optimize_final_module()


class EntryCompiler(compiler.Compiler):
    def compile_extra(self: Any, func: Callable[..., Any]) -> Any:
        self.state.library = _EntryLibrary(self.state.targetctx.codegen(), func.__qualname__)
        self.state.library.enable_object_caching()
        with collector_paused():
            return super().compile_extra(func)


def register_callee(function: Callable[..., Any], options: dict[str, Any]) -> None:
    """Let kernels call a function, which is translated once for each list of argument types."""

    @cache
    def translated(argument_types: tuple[Any, ...]) -> Any:
        flags: Any = compiler.Flags()
        cpu_target.options.parse_as_flags(flags, {"nopython": True, "no_cpython_wrapper": True, **options})
        flags.no_compile = True
        typing, target = cpu_target.typing_context, cpu_target.target_context
        library = _CalleeLibrary(target.codegen(), function.__qualname__)
        return compiler.compile_extra(typing, target, function, argument_types, None, flags, {}, library)

    @type_callable(function)
    def _(typing_context: Any) -> Any:
        return wraps(function)(lambda *given: translated(tuple(map(types.unliteral, given))).signature)

    @lower_builtin(function, types.VarArg(types.Any))
    def _(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        callee = translated(signature.args)
        context.add_linking_libs([callee.library])
        return context.call_internal(builder, callee.fndesc, signature, arguments)
