"""Less time on imports: some are left out, and others are done while the files are read."""

import sys
from argparse import Namespace
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from importlib import import_module

from .._base.spreading import Job, Results, spreading_by
from ._forking import forked


def hide_unused_libraries(arguments: Namespace) -> None:
    """anndata imports these wherever they are installed, which doubles the time that it takes to load."""
    if not vars(arguments).get("scheduler"):
        for name in ("dask", "xarray"):
            sys.modules.setdefault(name, None)  # type: ignore[arg-type]


@contextmanager
def on_all_cores(n_jobs: int | None, *, importing: Sequence[str] = ()) -> Iterator[None]:
    """Spread the library's jobs within the block, and import these modules of ours while they run."""
    from ..chains import thread_count

    n_jobs = thread_count(n_jobs)

    @contextmanager
    def spread(jobs: Sequence[Job]) -> Iterator[Results]:
        with forked(jobs, n_jobs) as results:
            for name in importing if n_jobs > 1 else ():
                import_module(name, "stratomics")
            yield results

    with spreading_by(spread):
        yield
