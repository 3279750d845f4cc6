"""Draw the report's figures on the other cores. matplotlib holds the GIL, so threads would not do."""

import multiprocessing
import signal
import sys
from collections.abc import Callable, Sequence
from contextlib import ExitStack, suppress
from multiprocessing.connection import Connection
from typing import Any

_MOST_PROCESSES = 6


def forked_map(
    function: Callable[[Any], Any], items: Sequence[Any], n_jobs: int, meanwhile: Callable[[], None]
) -> list[Any]:
    """`function` of each item, in forked processes, while this one runs `meanwhile`.

    What a process fails to deliver is done again here, where an error is reported as usual.
    """
    # Elsewhere than on Linux, a fork is unsafe or not to be had.
    n_processes = min(n_jobs, _MOST_PROCESSES) if sys.platform == "linux" and n_jobs > 1 else 0
    done: dict[int, Any] = {}
    with ExitStack() as tidy:
        receivers = []
        with suppress(OSError):
            for first in range(n_processes):
                context = multiprocessing.get_context("fork")
                receiver, sender = map(tidy.enter_context, context.Pipe(duplex=False))
                share = dict(list(enumerate(items))[first::n_processes])
                process = context.Process(target=_work, args=(function, share, receiver, sender))
                process.start()
                tidy.callback(process.join)
                tidy.callback(process.kill)
                sender.close()
                receivers.append(receiver)
        meanwhile()
        for receiver in receivers:
            with suppress(EOFError, OSError):
                done |= receiver.recv()
    return [done[at] if at in done else function(item) for at, item in enumerate(items)]


def _work(
    function: Callable[[Any], Any], share: dict[int, Any], receiver: Connection, sender: Connection
) -> None:
    # With its own copy of the receiving end open, it would wait for ever on a parent that was killed.
    receiver.close()
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, signal.SIG_DFL)
    with suppress(Exception):
        sender.send({at: function(item) for at, item in share.items()})
