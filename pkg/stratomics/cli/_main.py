"""Run a command, and turn whatever stops it into one line and an exit status."""

import logging
import signal
import sys
import threading
import warnings
from argparse import Namespace
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import Any

from .._base.errors import InputError
from .._base.log import log
from ._arguments import parse
from ._loading import configure_process
from ._messages import explain

FAILED, BAD_INPUT, INTERRUPTED = 1, 2, 130


def main(argv: Sequence[str] | None = None) -> int:
    """Run ``stratomics`` with the given arguments, or those of the process.

    Returns
    -------
    The exit status: 0, 2 for bad input, 130 after Ctrl-C, and 1 for any other failure.
    """
    try:
        arguments = parse(argv)
    except SystemExit as stop:
        return int(stop.code or 0)
    if argv is None:
        configure_process(arguments)
    try:
        with _shell_manners(arguments):
            summary = arguments.job(arguments)
    except KeyboardInterrupt:
        resume = " The same command resumes from the checkpoint." if vars(arguments).get("checkpoint") else ""
        return _fail(f"interrupted; no results were written.{resume}", INTERRUPTED)
    except Exception as error:
        if arguments.debug:
            raise
        return _fail(f"error: {explain(error)}", BAD_INPUT if isinstance(error, InputError) else FAILED)
    with suppress(BrokenPipeError):
        print("\n".join(summary), flush=True)
    return 0


def _fail(message: str, status: int) -> int:
    print(f"stratomics: {message}", file=sys.stderr)
    return status


@contextmanager
def _shell_manners(arguments: Namespace) -> Iterator[None]:
    """Warnings take one line, and a scheduler's SIGTERM ends the run as tidily as Ctrl-C does."""

    def show(message: Warning | str, *_: Any, **__: Any) -> None:
        log.warning(" ".join(str(message).split()))

    level = log.level
    handles_signals = threading.current_thread() is threading.main_thread()
    on_terminate = signal.signal(signal.SIGTERM, signal.default_int_handler) if handles_signals else None
    try:
        log.setLevel(logging.WARNING if arguments.quiet else level)
        with warnings.catch_warnings():
            if not arguments.debug:
                warnings.showwarning = show
                warnings.simplefilter("ignore", FutureWarning)
            yield
    finally:
        log.setLevel(level)
        if on_terminate is not None:
            signal.signal(signal.SIGTERM, on_terminate)
