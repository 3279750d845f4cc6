"""A chain's progress, from which it can be resumed in any process."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from ._chain import Chain, State


class Position(NamedTuple):
    """With the chain and the data, this decides all that follows."""

    sweep: int
    state: State
    rng: np.random.Generator
    finished: bool = False
    """If so, `state` is what `Sampler.finish` returned."""


def proceed(data: Any, chain: Chain, position: Position | None, pause: Callable[[int], bool]) -> Position:
    """Run a chain from `position`, or from its start, until it is finished or ``pause(sweep)`` is true.

    The kernel calls are the same wherever the pauses fall, and so is the result. `position` is modified.
    """
    if position is None:
        rng = chain.generator()
        position = Position(0, chain.sampler.start(data, rng), rng)
    state, rng = position.state, position.rng
    for begin, end in chain.stretches(data):
        if begin >= position.sweep:
            state = chain.sampler.advance(data, state, rng, begin, end)
            if pause(end):
                return Position(end, state, rng)
    return Position(chain.sampler.n_sweeps, chain.sampler.finish(data, state, rng), rng, finished=True)
