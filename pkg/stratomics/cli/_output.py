"""The output folder: claimed before any work, and changed only when every result is complete."""

import logging
import os
import shutil
import signal
import sys
import tempfile
import threading
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from .._base.errors import InputError
from .._base.log import log

_DRAFTS = ".stratomics-partial-"


@contextmanager
def results_in(folder: Path, names: Sequence[str], *, force: bool, inputs: Iterable[Path]) -> Iterator[Path]:
    """Give a hidden folder to write `names` in; they move into `folder` once the block has succeeded.

    An earlier result that has no successor is removed, so that the folder never mixes two runs.
    """
    read = {path.resolve() for path in inputs}
    for name in names:
        # A cohort that is read and then replaced by itself with a new fit loses nothing.
        if (folder / name).resolve() in read and not name.endswith(".h5mu"):
            raise InputError(f"{folder / name} is an input, and the results would replace it; change --out.")
    new_folders = [path for path in (folder, *folder.parents) if not path.exists()]
    with ExitStack() as tidy:
        with _writing(folder):
            if folder.exists() and not folder.is_dir():
                raise InputError(f"--out must be a folder, but {folder} is a file.")
            folder.mkdir(parents=True, exist_ok=True)
            if _lock(folder, tidy):
                for leftover in folder.glob(f"{_DRAFTS}*"):
                    shutil.rmtree(leftover, ignore_errors=True)
            tidy.callback(_remove_if_empty, new_folders)
            _check_free(folder, names, force)
            drafts = Path(tempfile.mkdtemp(prefix=_DRAFTS, dir=folder))
            tidy.callback(shutil.rmtree, drafts, ignore_errors=True)

        def hide_drafts(record: logging.LogRecord) -> bool:
            return record.levelno > logging.INFO or drafts.name not in record.getMessage()

        log.addFilter(hide_drafts)
        tidy.callback(log.removeFilter, hide_drafts)
        try:
            yield drafts
        except InputError as error:
            raise InputError(str(error).replace(str(drafts), str(folder))) from error
        with _writing(folder), _uninterrupted():
            _check_free(folder, names, force)
            for name in names:
                if (drafts / name).exists() and (folder / name).exists():
                    shutil.copymode(folder / name, drafts / name)
            for name in names:
                if (drafts / name).exists():
                    (drafts / name).replace(folder / name)
                else:
                    (folder / name).unlink(missing_ok=True)


def _check_free(folder: Path, names: Sequence[str], force: bool) -> None:
    for name in names:
        if (folder / name).is_dir():
            raise InputError(f"Cannot write {folder / name}: it is a folder.")
        if (folder / name).exists() and not force:
            raise InputError(f"{folder} already holds {name}; add --force to replace it, or change --out.")


def _lock(folder: Path, tidy: ExitStack) -> bool:
    """Keep other runs out until `tidy` closes or the process dies. False where the system has no locks."""
    if sys.platform == "win32":
        return False
    import fcntl

    handle = os.open(folder, os.O_RDONLY)
    tidy.callback(os.close, handle)
    try:
        fcntl.flock(handle, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        raise InputError(f"Another run is writing to {folder}; wait for it, or change --out.") from None
    except OSError:
        return False
    return True


def _remove_if_empty(folders: Iterable[Path]) -> None:
    with suppress(OSError):
        for folder in folders:
            folder.rmdir()


@contextmanager
def _writing(folder: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise InputError(f"Cannot write to {folder}: {error.strerror}.") from error


@contextmanager
def _uninterrupted() -> Iterator[None]:
    """Let a few renames finish whatever arrives: by then the run is as good as done."""
    with ExitStack() as restore:
        if threading.current_thread() is threading.main_thread():
            for number in (signal.SIGINT, signal.SIGTERM):
                restore.callback(signal.signal, number, signal.signal(number, signal.SIG_IGN))
        yield
