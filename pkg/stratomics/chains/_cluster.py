"""Runs batches on a Dask cluster.

A chain runs as tasks of a few seconds, and its state returns to the caller after each. So a dead worker
costs one task, Ctrl-C frees the workers soon, and workers need no access to the checkpoint's folder.
"""

import pickle
import time
import warnings
from collections.abc import Callable
from concurrent.futures import CancelledError
from typing import Any

from .._base.errors import InputError
from .._base.log import log
from .._base.version import __version__
from ._batch import Batch
from ._position import Position, proceed

TASK_SECONDS = 2.0
# A task is made longer by a second for each so many bytes, so that sending it is a small part of its time.
_BYTES_PER_EXTRA_SECOND = 2e6
_POLL_SECONDS = 0.01


def _pack(value: Any) -> bytes:
    """Dask looks inside containers and may hand back read-only arrays; bytes it leaves alone."""
    import cloudpickle

    return bytes(cloudpickle.dumps(value))


class _WorkerData:
    """The data on a worker, unpacked once for all its chains."""

    def __init__(self, packed: bytes) -> None:
        self.data = pickle.loads(packed)
        self._size = len(packed)

    def __sizeof__(self) -> int:
        return self._size

    def __reduce__(self) -> tuple[Any, ...]:
        return _WorkerData, (_pack(self.data),)


def _run_task(sent: _WorkerData, packed: bytes, seconds: float, version: str) -> bytes:
    if version != __version__:
        raise InputError(f"A Dask worker has stratomics {__version__}, but this process has {version}.")
    # Unpacked here, so that a task that Dask runs twice starts from the same state both times.
    chain, position = pickle.loads(packed)
    deadline = time.monotonic() + seconds
    return _pack(proceed(sent.data, chain, position, lambda _: time.monotonic() >= deadline))


class Cluster:
    def __init__(self, client: Any) -> None:
        try:
            from distributed import Client
            from distributed.deploy import Cluster as DaskCluster
        except ImportError:
            raise InputError("client= needs Dask: install distributed (stratomics's extra 'dask').") from None
        self._sent: dict[str, Any] = {}
        self._owns_client = not isinstance(client, Client)
        if isinstance(client, DaskCluster) or (isinstance(client, str) and client.strip()):
            try:
                if isinstance(client, str):
                    client = client.strip()
                    _check_address(client)
                client = Client(client, set_as_default=False)
            except (OSError, ValueError, RuntimeError) as error:
                raise InputError(
                    f"Cannot reach the Dask scheduler {client!r}: {_first_line(error)}"
                ) from None
        elif self._owns_client:
            raise InputError(
                f"client must be a Dask Client, a cluster or a scheduler's address, not {client!r}."
            )
        if client.status != "running":
            raise InputError(f"The Dask client is {client.status}, not running.")
        self._client = client

    def close(self) -> None:
        for sent in self._sent.values():
            sent.release()
        self._sent.clear()
        if self._owns_client:
            self._client.close()

    def _submit(self, function: Callable[..., Any], *arguments: Any, priority: int = 0) -> Any:
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", message="Sending large graph")
            return self._client.submit(function, *arguments, pure=False, priority=priority)

    def _data_future(self, batch: Batch) -> Any:
        # A task rather than a scatter: the scheduler can repeat it if every worker that has the data dies,
        # and it can wait for workers that are still in a batch system's queue.
        if batch.data_digest not in self._sent:
            if not self._client.nthreads():
                log.info("Waiting for the Dask cluster's first worker.")
            self._sent[batch.data_digest] = self._submit(_WorkerData, _pack(batch.data))
        return self._sent[batch.data_digest]

    def _submit_task(self, batch: Batch, index: int) -> Any:
        packed = _pack((batch.chains[index], batch.unfinished[index]))
        seconds = TASK_SECONDS + len(packed) / _BYTES_PER_EXTRA_SECOND
        # The chain with the most work left goes first, so that all the workers stay busy to the end.
        remaining = int(batch.chains[index].sampler.n_sweeps - batch.sweeps[index])
        return self._submit(
            _run_task, self._data_future(batch), packed, seconds, __version__, priority=remaining
        )

    def run(self, batch: Batch, report: Callable[[], None]) -> None:
        tasks: dict[int, Any] = {}
        saved_at = dict.fromkeys(batch.unfinished, time.monotonic())
        try:
            tasks.update((index, self._submit_task(batch, index)) for index in batch.unfinished)
            while tasks:
                time.sleep(_POLL_SECONDS)
                for index in [index for index, task in tasks.items() if task.done()]:
                    position = _outcome(tasks.pop(index))
                    is_due = position.finished or time.monotonic() - saved_at[index] >= batch.save_interval
                    batch.record(index, position, save=is_due)
                    if is_due:
                        saved_at[index] = time.monotonic()
                    if not position.finished:
                        tasks[index] = self._submit_task(batch, index)
                report()
        finally:
            for task in tasks.values():
                task.release()
            for index, last in list(batch.unfinished.items()):
                if last is not None:
                    batch.record(index, last)


def _check_address(address: str) -> None:
    """Done beforehand, since a Client that fails on its address blocks for a minute when it is collected."""
    from distributed import Security
    from distributed.comm import resolve_address

    needs_tls = resolve_address(address).startswith(("tls://", "wss://"))
    if needs_tls and Security().get_connection_args("client")["ssl_context"] is None:
        raise ValueError("Dask's configuration names no TLS certificates (distributed.comm.tls)")


def _outcome(task: Any) -> Position:
    from distributed import KilledWorker

    try:
        position: Position = pickle.loads(task.result())
    except KilledWorker:
        raise InputError(
            "Dask workers keep dying on this chain; they may need more memory or time."
        ) from None
    except CancelledError:
        raise InputError(
            "The Dask scheduler was lost, or cancelled the run; checkpoint= lets one resume."
        ) from None
    except ImportError as error:
        raise InputError(f"The Dask workers need the same packages as this process: {error}.") from None
    return position


def _first_line(error: Exception) -> str:
    return str(error).partition("\n")[0].rstrip(".") + "."
