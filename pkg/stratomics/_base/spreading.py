"""Jobs that do not depend on each other.

They run in turn, unless the shell, which owns its process, has set a way to spread them over the cores. A
job may then run in a copy of this process, so it must return all that it achieves.
"""

from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from contextvars import ContextVar
from typing import Any

Job = Callable[[], Any]
Results = Callable[[], list[Any]]
Spreader = Callable[[Sequence[Job]], AbstractContextManager[Results]]


@contextmanager
def in_turn(jobs: Sequence[Job]) -> Iterator[Results]:
    yield lambda: [job() for job in jobs]


_spreader: ContextVar[Spreader] = ContextVar("spreader", default=in_turn)


@contextmanager
def spreading_by(spreader: Spreader) -> Iterator[None]:
    token = _spreader.set(spreader)
    try:
        yield
    finally:
        _spreader.reset(token)


def started(*jobs: Job) -> AbstractContextManager[Results]:
    """Jobs that may run beside the block, which gets the function that gives their results."""
    return _spreader.get()(jobs)


def results_of(*jobs: Job) -> list[Any]:
    with started(*jobs) as results:
        return results()
