"""Runs chains on threads, with a progress bar."""

import logging
import threading
from collections.abc import Sequence
from concurrent.futures import FIRST_EXCEPTION, ThreadPoolExecutor, wait
from pathlib import Path
from typing import Any

import joblib
from tqdm.auto import tqdm

from .. import _checks
from .._log import log
from ._chain import Chain, State


class Runner:
    """The context of one call of a model: ``with Runner(...) as runner: runner.run(data, chains)``.

    `run` may be called many times, with the same or other data (an array, or nested tuples of arrays).
    """

    def __init__(
        self,
        label: str,
        *,
        n_jobs: int | None = None,
        client: Any = None,
        checkpoint: str | Path | None = None,
    ) -> None:
        self.label = label
        self.n_jobs = joblib.cpu_count() if n_jobs is None else _checks.count("n_jobs", n_jobs)

    def __enter__(self) -> "Runner":
        quiet = not log.isEnabledFor(logging.INFO)
        self._bar = tqdm(desc=self.label, total=0, unit="sweep", leave=False, disable=quiet or None)
        return self

    def __exit__(self, *error: object) -> None:
        self._bar.close()

    def run(self, data: Any, chains: Sequence[Chain]) -> list[State]:
        """The finished chains, in the order given."""
        stop = threading.Event()
        done = [0] * len(chains)

        def work(position: int) -> State:
            chain = chains[position]
            rng = chain.generator()
            state = chain.sampler.start(data, rng)
            for begin, end in chain.stretches(data):
                if stop.is_set():
                    return state
                state = chain.sampler.advance(data, state, rng, begin, end)
                done[position] = end
            return chain.sampler.finish(data, state, rng)

        before = self._bar.n
        self._bar.total = (self._bar.total or 0) + sum(chain.sampler.n_sweeps for chain in chains)
        pool = ThreadPoolExecutor(self.n_jobs)
        try:
            futures = [pool.submit(work, position) for position in range(len(chains))]
            pending = set(futures)
            while pending:
                finished, pending = wait(pending, timeout=0.1, return_when=FIRST_EXCEPTION)
                for future in finished:
                    future.result()
                self._bar.update(before + sum(done) - self._bar.n)
            return [future.result() for future in futures]
        finally:
            stop.set()
            pool.shutdown(cancel_futures=True)
