"""Whether a cohort of categorical variables holds subgroups, and how many of them replicate."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from ...chains import Runner, State
from ...stats.subsets import scatter
from ..constants import CONSTANTS
from ..evidence.assessment import is_remote
from ..evidence.cloud import MIN_PATIENTS, mixture_gains, p_value_among
from ..evidence.replication import replication_table
from ..evidence.resampling import Task, batch_sizes, run_tasks, whitened
from .halves import Halves, Sample, smallest_subgroup
from .refits import surprise
from .samplers import Fold, MixedFactor, log_independence, offsets_of
from .specification import RESAMPLED_TOPICS, Specification
from .start import principal_coordinates
from .twins import draw_twin, fit_copula

MAX_SUBGROUPS = 10
MIN_OVERLAP = 0.5
"""A subgroup replicates if it shares at least this part of its patients with its match in the other half."""
N_SPLITS = 20
_MAX_PATIENTS, _MAX_VARIABLES = 1200, 400
_PATIENTS_PER_GROUP = 10
_SWEEPS_PER_NUMBER = 16


def sample_of(fold: Fold) -> Sample:
    """The phenotypes and enough of the features and patients, so that a larger cohort costs no more."""
    n_variables, n_phenotypes = fold.codes.shape[1], min(fold.n_phenotypes, _MAX_VARIABLES)
    features = fold.n_phenotypes + scatter(n_variables - fold.n_phenotypes, _MAX_VARIABLES - n_phenotypes)
    columns = np.append(np.arange(n_phenotypes), features)
    rows = _without_outliers(fold, scatter(len(fold.codes), _MAX_PATIENTS))
    codes = np.ascontiguousarray(fold.codes[rows][:, columns])
    offsets = offsets_of(np.diff(fold.offsets)[columns])
    return Sample(codes, offsets, n_phenotypes, fit_copula(codes, offsets))


def _without_outliers(fold: Fold, rows: np.ndarray) -> np.ndarray:
    """Less the least probable patients, if too few for a subgroup: they would make any cloud significant."""
    scores = surprise(fold, log_independence(fold, fold.codes))[rows]
    n_outliers = min(is_remote(scores).sum(), smallest_subgroup(len(rows)) - 1)
    return np.delete(rows, np.argsort(-scores, kind="stable")[:n_outliers])


def _gains(cohorts: list[np.ndarray], offsets: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """`mixture_gains` on the leading principal components, and on half as many.

    A few variables have few components that carry subgroups, and the rest would hide them.
    """
    n_patients, n_variables = cohorts[0].shape
    n_axes = min(CONSTANTS.n_tested_factors, n_patients // 3, int(offsets[-1]) - n_variables)
    points = np.stack([principal_coordinates(codes, offsets, n_axes) for codes in cohorts])
    # A cohort of a few distinct patients has components with no variance to whiten.
    points += 1e-3 * rng.standard_normal(points.shape, np.float32)
    white, scales = whitened(points), points.std(axis=1, keepdims=True)
    return np.hstack(
        [mixture_gains(white[..., :size], scales[..., :size], rng) for size in ((n_axes + 1) // 2, n_axes)]
    )


@dataclass(frozen=True)
class _TwinGains(Task):
    n_twins: int

    def draw(self, data: Sample, rng: np.random.Generator) -> State:
        twins = [draw_twin(data.copula, data.codes, rng) for _ in range(self.n_twins)]
        return {"gains": _gains(twins, data.offsets, rng)}


def one_cloud_p_value(sample: Sample, runner: Runner) -> float:
    """The share of twins in which a mixture gains as much over one Gaussian; NaN for too few patients."""
    if len(sample.codes) < MIN_PATIENTS or not np.ptp(sample.codes, axis=0).any():
        return np.nan
    tasks = [_TwinGains(size) for size in batch_sizes(CONSTANTS.n_twins, len(sample.codes))]
    own = _gains([sample.codes], sample.offsets, np.random.default_rng(0))[0]
    return p_value_among(own, run_tasks(runner, sample, tasks)["gains"])


def replicability_by_number(model: Specification, sample: Sample, runner: Runner) -> pd.DataFrame:
    """`replication_table`, with the mean `overlap` of the worst matched subgroup.

    The mixed factor model is fitted with a few topics, and its baselines as a plain mixture.
    """
    most = max(2, min(MAX_SUBGROUPS, len(sample.codes) // _PATIENTS_PER_GROUP))
    own = model.sampler(_SWEEPS_PER_NUMBER, 0, (most, RESAMPLED_TOPICS))
    mixture = (
        own if isinstance(own, MixedFactor) else MixedFactor(_SWEEPS_PER_NUMBER, 0, most, 0, (1, *[0.5] * 3))
    )
    tasks = [Halves(mixture, of_twin=False)] * N_SPLITS + [Halves(mixture, of_twin=True)] * N_SPLITS
    drawn = run_tasks(runner, sample, tasks)
    table = replication_table(range(2, most + 1), drawn["ari"][:N_SPLITS].T, drawn["ari"][N_SPLITS:].T)
    return table.assign(overlap=drawn["overlap"][:N_SPLITS].mean(axis=0))


def no_numbers() -> pd.DataFrame:
    """That table without rows, for a fit that compared no numbers."""
    return replication_table(range(0), np.empty((0, 2)), np.empty((0, 2))).assign(overlap=np.empty(0))


def replicates(table: pd.DataFrame) -> pd.Series:
    """For each number, whether every subgroup replicates, and the whole does so no worse than in twins.

    An excess within two standard errors of 0 passes, or the luck of the splits would choose the number.
    """
    return (table["overlap"] >= MIN_OVERLAP) & (table["excess"] > -2 * table["excess_se"])


def best_number(table: pd.DataFrame) -> int:
    """The largest number that `replicates`; failing that, the one whose worst matched subgroup does best."""
    passing = table.index[replicates(table)]
    return int(passing.max() if len(passing) else table["overlap"].idxmax())


def constants() -> dict[str, float]:
    """What a fit records of how it was tested and resampled."""
    shared = {
        name: getattr(CONSTANTS, name) for name in ("level", "n_twins", "n_tested_factors", "atypical_z")
    }
    return shared | {"max_number": MAX_SUBGROUPS, "min_overlap": MIN_OVERLAP, "n_splits": N_SPLITS}
