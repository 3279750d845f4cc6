"""Run the fusion model's chains until what they report is precise, and pool them."""

from collections.abc import Sequence
from itertools import combinations
from typing import NamedTuple

import numpy as np
from scipy.special import ndtr

from ..._core.numbers import FUSED_ABOVE
from ...chains import Chain, Runner, State
from ...kernels.fusion.layout import Layout
from ...stats.subsets import thin
from .chain import SUMS, FusionData, FusionSampler

MOST_FLIPS = 0.05
"""The share of fused calls that may differ between two seeds, in a fit that has converged."""
_ENOUGH_FLIPS = 0.045
"""Lower, because stopping on an estimate favours those that err low."""
_AIMED_FLIPS, _CHEAP_CELLS = 0.025, 10**9
"""Patients flip in whole clusters, so a pair of runs can differ twice as much as expected. That margin is
bought while it is cheap: until the chains have passed over this many cells, some 0.6 s."""
SWEEP_BUDGET = 3_000
"""Chains are added only while all of them together stay within this many sweeps."""
_FIRST_CHAINS, _CHAINS_AT_ONCE = 16, 4
_KEPT_DRAWS, _KEPT_SNAPSHOTS = 128, 16


class Posterior(NamedTuple):
    """Finished chains, side by side."""

    labels: np.ndarray
    """Draws by views by patients, chain after chain."""
    means: dict[str, np.ndarray]
    """Each chain's mean of ``p_fused`` (pairs by patients), ``p_selected`` and ``log_bayes_factor``."""
    trace: np.ndarray
    snapshots: dict[str, np.ndarray]
    present: np.ndarray

    @classmethod
    def of(cls, sampler: FusionSampler, chains: Sequence[State], layout: Layout) -> "Posterior":
        each = thin(len(chains[0]["label_draws"]), max(1, _KEPT_DRAWS // len(chains)))
        trace = np.stack([chain["trace"] for chain in chains])
        means = {name: np.stack([chain[f"sum_{name}"] for chain in chains]) / trace.shape[1] for name in SUMS}
        for name in ("p_selected", "log_bayes_factor"):
            means[name] = means[name][:, layout.stored_as]

        every = [snapshot for chain in chains for snapshot in sampler.snapshots(chain)]
        kept = [every[position] for position in thin(len(every), _KEPT_SNAPSHOTS)]
        most = max(len(snapshot["beta"]) for snapshot in kept)
        kept = [
            snapshot | {"beta": np.pad(snapshot["beta"], (0, most - len(snapshot["beta"])))}
            for snapshot in kept
        ]
        snapshots = {name: np.stack([snapshot[name] for snapshot in kept]) for name in kept[0]}
        snapshots["switched_on"] = snapshots["switched_on"][:, layout.stored_as].astype(np.float32)
        labels = np.concatenate([chain["label_draws"][each] for chain in chains])
        return cls(labels, means, trace, snapshots, layout.present)

    @property
    def n_chains(self) -> int:
        return len(self.trace)

    def p_fused(self, pair: tuple[int, int]) -> np.ndarray:
        return np.asarray(_of_pair(self.means["p_fused"], self.present, pair).mean(axis=0)).round(6)

    def flips(self, pair: tuple[int, int]) -> float:
        return expected_flips(_of_pair(self.means["p_fused"], self.present, pair))


def _of_pair(chances: np.ndarray, present: np.ndarray, pair: tuple[int, int]) -> np.ndarray:
    """Chains by patients; NaN for those who lack one of the views, and for a view with itself."""
    if pair[0] == pair[1]:
        return np.full((len(chances), present.shape[1]), np.nan)
    position = list(combinations(range(len(present)), 2)).index((min(pair), max(pair)))
    return np.where(present[list(pair)].all(axis=0), chances[:, position], np.nan)


def expected_flips(chances: np.ndarray) -> float:
    """From chains by patients, the share of fused calls on which two such runs differ; NaN for one chain.

    A run calls a patient fused with a chance q that follows from the spread of the chains' means, and two
    runs then differ with the chance 2 q (1 - q).
    """
    if len(chances) < 2:
        return np.nan
    chances = chances[:, ~np.isnan(chances[0])]
    errors = chances.std(axis=0, ddof=1) / np.sqrt(len(chances))
    called = ndtr((chances.mean(axis=0) - FUSED_ABOVE) / errors.clip(min=1e-9))
    return float(np.mean(2 * called * (1 - called))) if called.size else 0.0


def sample(
    runner: Runner,
    data: FusionData,
    sampler: FusionSampler,
    seed: int,
    pair: tuple[int, int],
    n_chains: int | None,
) -> Posterior:
    """Chains differ far more than the sweeps of one chain do, so precision is bought with more chains."""
    chains: list[State] = []
    most = max(_CHAINS_AT_ONCE, SWEEP_BUDGET // sampler.n_sweeps)
    cheap = _CHEAP_CELLS // (sampler.n_sweeps * data.cells)
    wanted = n_chains or min(_FIRST_CHAINS, most)
    while True:
        chains += runner.run(data, [Chain(sampler, seed, (index,)) for index in range(len(chains), wanted)])
        chances = np.stack([chain["sum_p_fused"] / len(chain["trace"]) for chain in chains])
        flips = expected_flips(_of_pair(chances, data.layout.present, pair))
        # Flips fall as the root of the number of chains.
        enough, aimed = (len(chains) * (flips / share) ** 2 for share in (_ENOUGH_FLIPS, _AIMED_FLIPS))
        needed = min(max(enough, min(aimed, cheap)), most)
        if n_chains or needed <= len(chains):
            return Posterior.of(sampler, chains, data.layout)
        # The estimate is rough, so add at most a fifth.
        more = min(needed - len(chains), len(chains) / 5)
        wanted = min(most, wanted + _CHAINS_AT_ONCE * int(np.ceil(more / _CHAINS_AT_ONCE)))
