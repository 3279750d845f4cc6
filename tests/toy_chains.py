"""A small sampler for testing how chains are run. Dask's workers and child processes import it too."""

import _thread
import os
import threading
import time
from pathlib import Path
from typing import NamedTuple

import numpy as np

from stratomics.chains import Chain, Runner, _checkpoint

DATA = (np.linspace(0, 1, 12).reshape(4, 3), (np.arange(4, dtype=np.int8), 2.5))


class Walk(NamedTuple):
    """Changes its state in place, and draws in ways that leave half a word or a spawned child behind."""

    n_sweeps: int = 40
    nap: float = 0.0
    diary: str = ""
    """A file to which each call adds a line: the process, and its first sweep."""
    fails_at: int = -1

    def sweeps_per_call(self, data):
        return 3

    def start(self, data, rng):
        return {"file": np.asfortranarray(rng.normal(size=data[0].shape)), "draws": np.zeros(self.n_sweeps)}

    def advance(self, data, state, rng, begin, end):
        if begin == self.fails_at:
            raise ZeroDivisionError("as asked")
        if self.diary:
            with Path(self.diary).open("a") as diary:
                diary.write(f"{os.getpid()} {begin}\n")
        time.sleep(self.nap)
        state["file"] += rng.spawn(1)[0].random()
        for sweep in range(begin, end):
            state["file"] += data[0] * rng.random(dtype=np.float32)
            state["draws"][sweep] = state["file"].sum() * data[1][1]
        return state

    def finish(self, data, state, rng):
        return {**state, "last": rng.integers(1000, size=3)}


def walk(sampler=Walk(), *, n_chains=3, seed=1, data=DATA, **options):  # noqa: B008
    with Runner("walk", **options) as runner:
        return runner.run(data, [Chain(sampler, seed, (chain,)) for chain in range(n_chains)])


def calls_in(diary):
    """Each kernel call so far, as (process id, first sweep)."""
    lines = diary.read_text().split("\n")[:-1] if diary.exists() else []
    return [tuple(map(int, line.split())) for line in lines]


def wait_until(condition, seconds=120):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(0.002)


def interrupt_when(condition):
    threading.Thread(target=lambda: (wait_until(condition), _thread.interrupt_main())).start()


def assert_same(ours, theirs):
    for one, other in zip(ours, theirs, strict=True):
        assert list(one) == list(other)
        for name in one:
            np.testing.assert_array_equal(one[name], other[name], strict=True)


def walk_saving_always(sampler, folder):
    """For a child process. It saves after every call, so that most kills fall in the middle of a write."""
    _checkpoint.SAVE_EVERY = 0
    walk(sampler, n_jobs=2, checkpoint=folder)
