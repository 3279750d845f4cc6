"""Runs a batch on this machine's threads."""

import threading
import time
from collections.abc import Callable
from concurrent.futures import FIRST_EXCEPTION, ThreadPoolExecutor, wait

from ..kernels.compiler.interrupt import interruptible
from ._batch import Batch
from ._position import proceed


def _run_chain(batch: Batch, index: int, stop: threading.Event) -> None:
    def pause(sweep: int) -> bool:
        batch.sweeps[index] = sweep
        return stop.is_set() or time.monotonic() >= next_save

    while index in batch.unfinished and not stop.is_set():
        next_save = time.monotonic() + batch.save_interval
        batch.record(index, proceed(batch.data, batch.chains[index], batch.unfinished[index], pause))


def run_on_threads(batch: Batch, n_threads: int, report: Callable[[], None]) -> None:
    """On Ctrl-C or an error in one chain, every chain ends its kernel call, is saved, and stops."""
    stop = threading.Event()
    threads: set[int] = set()
    pool = ThreadPoolExecutor(n_threads, initializer=lambda: threads.add(threading.get_ident()))
    with interruptible(threads, stop):
        try:
            pending = {pool.submit(_run_chain, batch, index, stop) for index in list(batch.unfinished)}
            while pending:
                finished, pending = wait(pending, timeout=0.1, return_when=FIRST_EXCEPTION)
                for future in finished:
                    future.result()
                report()
        finally:
            stop.set()
            pool.shutdown(cancel_futures=True)
