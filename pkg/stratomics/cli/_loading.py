"""How the command loads its libraries and uses the cores."""

import atexit
import gc
import os
import sys
from argparse import Namespace
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager

from .._base.spreading import Job, Results, spreading_by
from ._forking import CAN_FORK, forked


def configure_process(arguments: Namespace) -> None:
    """For a process of our own, before any library is imported."""
    # Collecting during the imports and at exit would take half a second. After a fork, it would also copy
    # every page that holds an object.
    gc.set_threshold(1_000_000)
    atexit.register(gc.freeze)
    if CAN_FORK:
        os.register_at_fork(before=gc.freeze)
    if CAN_FORK and arguments.command in {"run", "validate"}:
        # The command fills the cores itself, and BLAS's idle threads would spin on them.
        os.environ.setdefault("OMP_NUM_THREADS", "1")
    if not vars(arguments).get("scheduler"):
        # anndata would import it wherever it is installed, which takes a fifth of a second.
        sys.modules.setdefault("dask", None)  # type: ignore[arg-type]


@contextmanager
def on_all_cores(n_jobs: int | None, meanwhile: Callable[[], object] | None = None) -> Iterator[None]:
    """Spread the library's jobs within the block. Once some have started, this process runs `meanwhile`."""
    from ..chains import thread_count

    n_jobs = thread_count(n_jobs)
    # This process takes jobs too, unless it has other work.
    n_processes = n_jobs if meanwhile and n_jobs > 1 else n_jobs - 1

    @contextmanager
    def spread(jobs: Sequence[Job]) -> Iterator[Results]:
        with forked(jobs, n_processes) as results:
            if meanwhile:
                meanwhile()
            yield results

    with spreading_by(spread):
        yield
