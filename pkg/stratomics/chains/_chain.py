"""What a model provides so that its chains can be run anywhere."""

from collections.abc import Iterator
from typing import Any, NamedTuple, Protocol

import numpy as np

State = dict[str, np.ndarray]
"""All that a chain knows between two calls, its recorded draws included."""


class Sampler(Protocol):
    """A model's settings and its moves. Small, immutable and picklable: the data travel separately."""

    @property
    def n_sweeps(self) -> int: ...

    def sweeps_per_call(self, data: Any) -> int:
        """How many sweeps take about a tenth of a second, judged from sizes alone, never from a clock."""

    def start(self, data: Any, rng: np.random.Generator) -> State: ...

    def advance(self, data: Any, state: State, rng: np.random.Generator, begin: int, end: int) -> State:
        """The state after sweeps `begin` to `end - 1`."""

    def finish(self, data: Any, state: State, rng: np.random.Generator) -> State:
        """What the caller needs of a completed chain."""


class Chain(NamedTuple):
    """One unit of work. Its result depends on these fields and the data, and on nothing else."""

    sampler: Sampler
    seed: int
    stream: tuple[int, ...]
    """Tells apart the chains of one seed, such as ``(chain,)`` or ``(fold, n_subgroups, chain)``."""

    def generator(self) -> np.random.Generator:
        return np.random.default_rng(np.random.SeedSequence(self.seed, spawn_key=self.stream))

    def stretches(self, data: Any) -> Iterator[tuple[int, int]]:
        """The sweeps of each kernel call. Ctrl-C gets through only between calls."""
        step, last = self.sampler.sweeps_per_call(data), self.sampler.n_sweeps
        return ((begin, min(begin + step, last)) for begin in range(0, last, step))
