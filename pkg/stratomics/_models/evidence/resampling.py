"""Batches of resamples and null draws, as work for the chain runner."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Any

import numpy as np

from ...chains import Chain, Runner, State

MAX_PATIENTS = 600
"""No resample holds more than this, so the evidence costs the same for any larger cohort."""
_SEED = 0
"""Not the user's: where two numbers of subtypes nearly tie, the seed would otherwise choose between them."""


class Task(ABC):
    """A chain of a single step."""

    n_sweeps = 1

    @abstractmethod
    def draw(self, data: Any, rng: np.random.Generator) -> State: ...

    def sweeps_per_call(self, data: Any) -> int:
        return 1

    def start(self, data: Any, rng: np.random.Generator) -> State:
        return {}

    def advance(self, data: Any, state: State, rng: np.random.Generator, begin: int, end: int) -> State:
        return self.draw(data, rng)

    def finish(self, data: Any, state: State, rng: np.random.Generator) -> State:
        return state


def batch_sizes(n_draws: int, n_patients: int) -> list[int]:
    """Batches whose arrays stay in the processor's cache, yet are large enough to repay numpy's overhead."""
    n_batches = min(n_draws, 1 + n_draws * min(n_patients, MAX_PATIENTS) // 5000)
    return [len(part) for part in np.array_split(np.arange(n_draws), n_batches)]


def run_tasks(runner: Runner, data: Any, tasks: Sequence[Task]) -> State:
    """What the tasks draw, joined along the first axis."""
    states = runner.run(data, [Chain(task, _SEED, (position,)) for position, task in enumerate(tasks)])
    return {name: np.concatenate([state[name] for state in states]) for name in states[0]}


def principal_axes(points: np.ndarray, n_axes: int) -> np.ndarray:
    """Coordinates by axes: the directions of most variance, less any in which there is none."""
    variances, axes = np.linalg.eigh(np.atleast_2d(np.cov(points.T)))
    return axes[:, variances > 1e-6 * variances[-1]][:, ::-1][:, :n_axes].astype(np.float32)


def whitened(points: np.ndarray) -> np.ndarray:
    """Centred, uncorrelated and of unit variance, column after column; along any leading axes."""
    centred = points - points.mean(axis=-2, keepdims=True)
    covariance = (centred.swapaxes(-1, -2) @ centred).astype(float) / points.shape[-2]
    ridge = 1e-6 * np.diagonal(covariance, axis1=-2, axis2=-1)[..., None] + 1e-30
    root = np.linalg.cholesky(covariance + ridge * np.eye(points.shape[-1]))
    return np.asarray(centred @ np.linalg.inv(root).swapaxes(-1, -2).astype(np.float32))


def white_clouds(n_clouds: int, shape: tuple[int, ...], rng: np.random.Generator) -> np.ndarray:
    """Gaussian clouds whose sample covariance is the identity.

    Scaled by a cohort's principal standard deviations, each is a *twin*: exactly the cohort's covariance,
    and no subtypes. Given its covariance, a Gaussian cohort is itself one more such draw.
    """
    return whitened(rng.standard_normal((n_clouds, *shape), dtype=np.float32))
