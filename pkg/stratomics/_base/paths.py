"""Paths, and writing so that a failure never damages the file that was there."""

import os
import shutil
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from os import PathLike
from pathlib import Path

from .errors import InputError

FilePath = str | PathLike[str]


def first_line(error: BaseException) -> str:
    """Another library's message, cut to fit in one of ours."""
    return (str(error).strip() or type(error).__name__).splitlines()[0][:200].rstrip(".")


def as_path(path: object) -> Path:
    if not isinstance(path, str | PathLike) or path == "":
        raise InputError(f"Expected the path of a file, not {path if path == '' else type(path).__name__!r}.")
    return Path(path).expanduser()


@contextmanager
def replacing(path: FilePath) -> Iterator[Path]:
    """Give a temporary path beside `path`, which takes its place once the block has succeeded.

    Parameters
    ----------
    path
        The file to make or replace. Missing folders are made. A replaced file keeps its permissions.

    Raises
    ------
    InputError
        If the file cannot be written, as on a full disk.
    """
    target = as_path(path).resolve()
    draft = target.with_name(f".{uuid.uuid4().hex[:12]}.partial.{target.name[-100:]}")
    try:
        if target.exists() and not target.is_file():
            raise InputError(f"Cannot write {path}: it is a folder or a device, not a file.")
        target.parent.mkdir(parents=True, exist_ok=True)
        draft.touch()
        if target.exists():
            # Before any data go in, so that a private file is never readable through its draft.
            shutil.copymode(target, draft)
        yield draft
        with draft.open("rb+") as written:
            os.fsync(written.fileno())
        draft.replace(target)
    except OSError as error:
        cause = os.strerror(error.errno) if error.errno else first_line(error)
        raise InputError(f"Cannot write {path}: {cause}.") from error
    finally:
        with suppress(OSError):
            draft.unlink()
