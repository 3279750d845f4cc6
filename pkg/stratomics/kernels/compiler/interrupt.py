"""Ctrl-C reaches only the main thread. This passes it on to other threads that are compiling."""

import threading
from collections.abc import Container
from contextlib import AbstractContextManager
from typing import Any

from numba.core import event


def interruptible(threads: Container[int], stop: threading.Event) -> AbstractContextManager[Any]:
    """Within this context, once `stop` is set, compiling on these threads raises KeyboardInterrupt."""

    class Listener(event.Listener):
        def on_start(self, _: event.Event) -> None:
            if stop.is_set() and threading.get_ident() in threads:
                raise KeyboardInterrupt

        def on_end(self, _: event.Event) -> None:
            pass

    return event.install_listener("numba:run_pass", Listener())
