"""The test of whether patients are more than one Gaussian cloud."""

from dataclasses import dataclass

import numpy as np

from ...chains import Runner, State
from ...stats.kmeans import lloyd, nearest, seed_centres
from ...stats.subsets import scatter
from ..constants import CONSTANTS
from .resampling import MAX_PATIENTS, Task, batch_sizes, principal_axes, run_tasks, white_clouds, whitened

MIN_PATIENTS = 10
_NUMBERS = (2, 3, 4, 6)
_LLOYD_STEPS, _EM_STEPS = 4, 6


@dataclass(frozen=True)
class _TwinGains(Task):
    n_twins: int
    n_patients: int

    def draw(self, data: np.ndarray, rng: np.random.Generator) -> State:
        return {
            "gains": mixture_gains(white_clouds(self.n_twins, (self.n_patients, len(data)), rng), data, rng)
        }


def one_cloud_p_value(points: np.ndarray, runner: Runner, unclipped: np.ndarray | None = None) -> float:
    """The share of Gaussian twins that a mixture improves on as much as it does on the patients.

    Clipping can make a Gaussian cloud look divided, and without it outliers can. So where `unclipped` gives
    the same coordinates without clipping, the lesser statistic counts. NaN for too few patients to tell.
    """
    if len(points) < MIN_PATIENTS or not np.ptp(points, axis=0).any():
        return np.nan
    rows = scatter(len(points), 2 * MAX_PATIENTS)
    axes = principal_axes(points[rows], min(CONSTANTS.n_tested_factors, len(rows) // 3))
    forms = np.stack([form[rows] @ axes for form in (points, unclipped) if form is not None])
    scales = forms[0].std(axis=0)
    tasks = [_TwinGains(size, len(rows)) for size in batch_sizes(CONSTANTS.n_twins, len(rows))]
    own = np.vstack([mixture_gains(form[None], scales, np.random.default_rng(0)) for form in whitened(forms)])
    twins = run_tasks(runner, scales, tasks)["gains"]
    return max(p_value_among(gains, twins) for gains in own)


def p_value_among(own: np.ndarray, twins: np.ndarray) -> float:
    """Each number's gain is standardised over the cohort and its twins, and their sum is the statistic."""
    gains = np.vstack([own, twins])
    statistics = ((gains - gains.mean(axis=0)) / gains.std(axis=0).clip(min=1e-12)).sum(axis=1)
    return float(np.mean(statistics >= statistics[0]))


def mixture_gains(white: np.ndarray, scales: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Clouds by numbers: the mean log likelihood of a mixture with one shared covariance, less one cloud's.

    EM starts from k-means on the scaled points. On whitened points the shared covariance is the identity
    less the covariance of the centres.
    """
    _, n_patients, n_axes = white.shape
    points, identity = white * scales, np.eye(n_axes, dtype=np.float32)
    starts, gains = seed_centres(points, max(_NUMBERS), 1, rng)[:, 0], []
    for number in _NUMBERS:
        labels = nearest(points, lloyd(points, starts[:, :number], _LLOYD_STEPS)[0])
        shares = (labels[:, None] == np.arange(number)[:, None]).astype(np.float32)
        for _ in range(_EM_STEPS):
            sizes = shares.sum(axis=2, keepdims=True) + 1e-3
            centres = shares @ white / sizes
            within = 1.001 * identity - (centres * sizes / n_patients).swapaxes(1, 2) @ centres
            precision = np.linalg.inv(within)
            slopes = centres @ precision
            scores = slopes @ white.swapaxes(1, 2)
            scores += np.log(sizes / n_patients) - (slopes * centres).sum(axis=2, keepdims=True) / 2
            highest = scores.max(axis=1, keepdims=True)
            shares = np.exp((scores - highest).clip(min=-30))
            totals = shares.sum(axis=1, keepdims=True)
            shares /= totals
        cost = np.linalg.slogdet(within)[1] + np.trace(precision, axis1=1, axis2=2) - n_axes
        gains.append((highest + np.log(totals)).mean(axis=(1, 2)) - cost / 2)
    return np.column_stack(gains)
