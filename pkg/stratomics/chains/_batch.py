"""The chains of one call of `Runner.run`, and how far each has come."""

import math
from collections.abc import Sequence
from functools import cached_property
from typing import Any

from ._chain import Chain, State
from ._checkpoint import Checkpoint
from ._fingerprint import fingerprint
from ._position import Position


class Batch:
    """What threads and clusters share: they take chains from here, and report back through `record`."""

    def __init__(self, data: Any, chains: Sequence[Chain], checkpoint: Checkpoint | None) -> None:
        self.data = data
        self.chains = chains
        self.sweeps = [0] * len(chains)
        self.results: dict[int, State] = {}
        self.unfinished: dict[int, Position | None] = dict.fromkeys(range(len(chains)))
        self._checkpoint = checkpoint

    @cached_property
    def data_digest(self) -> str:
        return fingerprint(self.data)

    @property
    def save_interval(self) -> float:
        return self._checkpoint.interval if self._checkpoint else math.inf

    def restore(self) -> None:
        """Resume the chains that the checkpoint holds."""
        if self._checkpoint is None or not self.chains:
            return
        self._checkpoint.claim(self.data_digest, self.chains)
        for index, chain in enumerate(self.chains):
            if (position := self._checkpoint.load(self.data_digest, chain)) is not None:
                self.record(index, position, save=False)

    def record(self, index: int, position: Position, *, save: bool = True) -> None:
        if save and self._checkpoint:
            self._checkpoint.save(self.data_digest, self.chains[index], position)
        self.sweeps[index] = position.sweep
        if position.finished:
            self.results[index] = position.state
            del self.unfinished[index]
        else:
            self.unfinished[index] = position
