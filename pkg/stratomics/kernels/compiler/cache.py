"""Keeps compiled kernels on disk.

numba's own cache does not suit a cluster. It fails on import where nothing is writable, and it misses a
change in a kernel that another file calls. Its numbered files can be mixed up by two processes that
compile at once. Here each compiled function is one file, named after all that it depends on.
"""

import ast
import getpass
import hashlib
import os
import pickle
import stat
import sys
import tempfile
import uuid
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

import numba
from numba.core import caching, compiler, serialize
from numba.core.runtime import rtsys

from ..._base.log import log
from ..._base.version import __version__

_THIS_FILE = Path(__file__)
_CONFIG: Any = numba.config  # Its attributes are made at run time.


def _digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:20]


@cache
def _read_module(path: Path) -> tuple[str, list[Path]]:
    """A module's digest, and the files of its relative imports."""
    source = path.read_bytes()
    imported = []
    for statement in ast.parse(source).body:
        if isinstance(statement, ast.ImportFrom) and statement.level:
            origin = path.parents[statement.level - 1].joinpath(*(statement.module or "").split("."))
            imported += [origin.with_suffix(".py"), origin / "__init__.py"] if statement.module else []
            imported += [origin / f"{alias.name}.py" for alias in statement.names]
    return _digest(source), [file for file in imported if file.is_file() and file != _THIS_FILE]


@cache
def source_stamp(path: Path) -> str:
    """Changes with a module, with any module that it reaches by relative imports, and with each release."""
    reached = [path]
    for file in reached:
        reached += [other for other in dict.fromkeys(_read_module(file)[1]) if other not in reached]
    return _digest(
        repr([__version__, numba.__version__, *(_read_module(file)[0] for file in reached)]).encode()
    )


def _folders(source: Path) -> Iterator[Path]:
    """Where a module's kernels may be kept, in order of preference."""
    # Two installations that share a folder would otherwise keep removing each other's files.
    own = f"stratomics-{_digest(os.fsencode(_THIS_FILE))}"
    if chosen := os.environ.get("NUMBA_CACHE_DIR"):
        yield Path(chosen, own)
    yield source.parent / "__pycache__"
    with suppress(RuntimeError):
        yield Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache", own)
    with suppress(OSError):
        yield Path(tempfile.gettempdir(), f"{own}-{os.getuid() if os.name == 'posix' else getpass.getuser()}")


def _is_trusted(status: os.stat_result) -> bool:
    """Loading a cache runs its code, so it may come only from those who could change this file anyway."""
    if os.name != "posix":
        return True
    owners = {0, os.getuid(), _THIS_FILE.stat().st_uid}
    return status.st_uid in owners and not status.st_mode & (stat.S_IWGRP | stat.S_IWOTH)


@cache
def _say_once(message: str) -> None:
    log.info(message)


class KernelCache(caching.FunctionCache):
    """The cache of one kernel. It is read from any trusted folder, and written to the first writable one."""

    def __init__(self, function: Callable[..., Any]) -> None:
        self._py_func = function
        self._name = f"{function.__module__}.{function.__name__}.{sys.implementation.cache_tag}"
        self._source = Path(function.__code__.co_filename)
        self._cache_path = None
        # Read now: the file may be replaced by an upgrade before the kernel is first called.
        self._stamp = source_stamp(self._source)

    def _file_name(self, key: Any) -> str:
        return f"{self._name}.{self._stamp}.{_digest(repr((key, _CONFIG.BOUNDSCHECK)).encode())}.kernel"

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        key = self._index_key(sig, target_context.codegen())
        for folder in _folders(self._source):
            # Unpickling fails if a class among the arguments' types has since moved.
            with (
                suppress(OSError, ImportError, AttributeError),
                (folder / self._file_name(key)).open("rb") as file,
            ):
                if not (_is_trusted(folder.lstat()) and _is_trusted(os.fstat(file.fileno()))):
                    continue
                checksum, _, content = file.read().partition(b"\n")
                if checksum != _digest(content).encode():
                    continue
                stored_key, payload = pickle.loads(content)
                if stored_key == key:
                    # All that compiled code needs. numba would also load its whole compiler here.
                    rtsys.initialize(target_context)
                    return compiler.CompileResult._rebuild(target_context, *payload)
        _say_once("Compiling, which is needed only the first time.")
        return None

    def save_overload(self, sig: Any, data: Any) -> None:
        if data.library.has_dynamic_globals:
            log.warning(f"{self._name} holds addresses of this process, so it cannot be cached.")
            return
        key = self._index_key(sig, data.codegen)
        content = serialize.dumps((key, data._reduce()))
        for folder in _folders(self._source):
            with suppress(OSError):
                folder.mkdir(mode=0o755, parents=True, exist_ok=True)
                if _is_trusted(folder.lstat()):
                    self._write(folder / self._file_name(key), _digest(content).encode() + b"\n" + content)
                    return
        _say_once("No folder can keep the compiled code; set NUMBA_CACHE_DIR to one that only you can write.")

    def _write(self, path: Path, content: bytes) -> None:
        draft = path.with_name(f"{uuid.uuid4().hex}.draft")
        try:
            draft.touch(mode=0o644, exist_ok=False)
            draft.write_bytes(content)
            draft.replace(path)
        finally:
            draft.unlink(missing_ok=True)
        for other in path.parent.glob(f"{self._name}.*.kernel"):
            if self._stamp not in other.name:
                other.unlink(missing_ok=True)

    def flush(self) -> None:
        """Nothing to forget: a file's name changes with its source."""


def cached(dispatcher: Any) -> Any:
    """Give a jitted function a `KernelCache`."""
    if not _CONFIG.DISABLE_JIT:
        dispatcher._cache = KernelCache(dispatcher.py_func)
    return dispatcher
