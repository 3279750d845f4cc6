"""Runs chains on threads or a cluster, with progress and checkpoints."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from .._base.log import log
from ._batch import Batch
from ._chain import Chain, Sampler, State
from ._checkpoint import Checkpoint
from ._cluster import Cluster
from ._cores import thread_count
from ._fingerprint import fingerprint
from ._progress import Progress


class Runner:
    """The context of one call of a model: ``with Runner(...) as runner: runner.run(data, chains)``.

    `run` may be called many times, with the same or other data (an array, or nested tuples of arrays).
    Its result is the same on any number of threads, on a cluster, and after any number of interruptions.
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
        self.n_jobs = thread_count(n_jobs)
        self._client = client
        self._checkpoint = None if checkpoint is None else Checkpoint(checkpoint)
        self._has_resumed = False

    def __enter__(self) -> "Runner":
        self._progress = Progress(self.label)
        self._cluster = None if self._client is None else Cluster(self._client)
        return self

    def __exit__(self, *error: object) -> None:
        self._progress.close()
        if self._cluster is not None:
            self._cluster.close()

    def claim(self, data: Any, sampler: Sampler, seed: int) -> None:
        """Identify the fit to its checkpoint, where its first chains would not tell its settings and seed."""
        if self._checkpoint:
            self._checkpoint.claim(fingerprint(data), [Chain(sampler, seed, ())])

    def run(self, data: Any, chains: Sequence[Chain]) -> list[State]:
        """The finished chains, in the order given."""
        batch = Batch(data, chains, self._checkpoint)
        batch.restore()
        if self._checkpoint and any(batch.sweeps) and not self._has_resumed:
            self._has_resumed = True
            log.info(f"Resuming from the checkpoint {self._checkpoint.folder}.")

        before = self._progress.total
        self._progress.total += sum(chain.sampler.n_sweeps for chain in chains)

        def report() -> None:
            self._progress.update(before + sum(batch.sweeps))

        if self._cluster is not None:
            self._cluster.run(batch, report)
        elif batch.unfinished:
            from ._threads import run_on_threads

            run_on_threads(batch, self.n_jobs, report)
        return [batch.results[index] for index in range(len(chains))]
