"""Spread jobs over forked processes. Parsing, pandas and matplotlib hold the GIL, so threads would not do."""

import logging
import multiprocessing
import os
import pickle
import signal
import sys
import threading
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from typing import IO, Any, NamedTuple

from .._base.log import log
from .._base.spreading import Job, Results, in_turn, spreading_by

CAN_FORK = sys.platform == "linux"
"""Elsewhere a fork is unsafe, or not to be had."""
_MOST_PROCESSES = 6
_TICKET_BYTES = 2
_MOST_TICKETS = 2048  # The smallest pipe holds 4,096 bytes.
_STOPS = (signal.SIGINT, signal.SIGTERM)
_busy: list[IO[bytes]] = []
"""For each process of the open blocks, the oldest first, a pipe that ends when it has no more to do."""


class _Done(NamedTuple):
    value: Any
    said: list[tuple[int, str]]
    """What the job logged, held back so that the log is in the order of the jobs."""
    error: Exception | None = None


@contextmanager
def forked(jobs: Sequence[Job], n_processes: int) -> Iterator[Results]:
    """Start the jobs in other processes. This one joins in when it asks for the results.

    Results, log and errors are those of running the jobs in turn: what a process fails to deliver is done
    again here. No process outlives the block. At most `n_processes` work at a time, with those of enclosing
    blocks: more would slow down this one, for which all else waits.
    """
    with ExitStack() as tidy:
        if not (CAN_FORK and n_processes and jobs):
            yield tidy.enter_context(in_turn(jobs))
            return
        # Whoever is free takes the next job's number from this pipe.
        tickets, issuer = _pipe(tidy, buffering=0)
        with issuer:
            issuer.write(b"".join(at.to_bytes(_TICKET_BYTES) for at in range(len(jobs))[:_MOST_TICKETS]))
        receivers = []
        with suppress(OSError):
            for _ in range(min(n_processes, len(jobs), _MOST_PROCESSES)):
                ahead = _busy[-n_processes] if len(_busy) >= n_processes else None
                receivers.append(_fork(jobs, tickets, ahead, tidy))

        def results() -> list[Any]:
            done = dict(_take_jobs(jobs, tickets))
            for receiver in receivers:
                with suppress(EOFError, pickle.UnpicklingError):
                    done |= pickle.load(receiver) if len(done) < len(jobs) else {}
            return [_reported(done[at]) if at in done else job() for at, job in enumerate(jobs)]

        yield results


def _pipe(tidy: ExitStack, buffering: int = -1) -> list[IO[bytes]]:
    ends = zip(os.pipe(), ("rb", "wb"), strict=True)
    return [tidy.enter_context(os.fdopen(end, mode, buffering)) for end, mode in ends]


def _fork(jobs: Sequence[Job], tickets: IO[bytes], ahead: IO[bytes] | None, tidy: ExitStack) -> IO[bytes]:
    """Start a process that works once the pipe `ahead` has ended, and return the one it delivers through."""
    (receiver, sender), (watched, busy) = _pipe(tidy), _pipe(tidy)
    context = multiprocessing.get_context("fork")
    process = context.Process(target=_work, args=(jobs, tickets, ahead, busy, sender))
    # Python would swallow a Ctrl-C that came in the middle of a fork, or print it from the new process.
    mask = signal.pthread_sigmask(signal.SIG_BLOCK, _STOPS)
    try:
        process.start()
        tidy.callback(process.join)
        tidy.callback(process.kill)
        _busy.append(watched)
        tidy.callback(_busy.remove, watched)
    finally:
        sender.close()
        busy.close()
        signal.pthread_sigmask(signal.SIG_SETMASK, mask)
    return receiver


def _work(
    jobs: Sequence[Job], tickets: IO[bytes], ahead: IO[bytes] | None, busy: IO[bytes], sender: IO[bytes]
) -> None:
    for number in _STOPS:
        signal.signal(number, signal.SIG_DFL)
    signal.pthread_sigmask(signal.SIG_UNBLOCK, _STOPS)
    with suppress(Exception), spreading_by(in_turn), sender:
        threading.Thread(target=_end_with_parent, daemon=True).start()
        with busy:
            if ahead:
                ahead.read()
            done = {at: outcome for at, outcome in _take_jobs(jobs, tickets) if outcome.error is None}
        # This protocol streams arrays without a copy.
        pickle.dump(done, sender, protocol=5)


def _end_with_parent() -> None:
    """After a run that was killed outright, this process would keep the lock on its folder."""
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(1)


def _take_jobs(jobs: Sequence[Job], tickets: IO[bytes]) -> Iterator[tuple[int, _Done]]:
    while ticket := tickets.read(_TICKET_BYTES):
        at = int.from_bytes(ticket)
        outcome = _attempt(jobs[at])
        if outcome.error is not None:
            tickets.read()  # The later jobs' results will not be asked for.
        yield at, outcome


def _attempt(job: Job) -> _Done:
    said = []

    def hold_back(record: logging.LogRecord) -> bool:
        said.append((record.levelno, record.getMessage()))
        return False

    log.addFilter(hold_back)
    try:
        return _Done(job(), said)
    except Exception as error:
        return _Done(None, said, error)
    finally:
        log.removeFilter(hold_back)


def _reported(outcome: _Done) -> Any:
    for level, message in outcome.said:
        log.log(level, message)
    if outcome.error is not None:
        raise outcome.error
    return outcome.value
