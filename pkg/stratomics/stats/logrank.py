"""The log-rank test, for one labelling of the patients or for thousands of permuted ones."""

from typing import NamedTuple

import numpy as np
from scipy.special import chdtrc

from .strata import rows_by_stratum

_CELLS_PER_BATCH = 1 << 19


class LogRank(NamedTuple):
    statistic: float
    df: int
    p_value: float
    observed: np.ndarray
    expected: np.ndarray


class _RiskSets:
    """The parts of the statistic that do not depend on who is in which group."""

    def __init__(self, time: np.ndarray, event: np.ndarray, n_groups: int) -> None:
        self.n_groups = n_groups
        self.events = np.flatnonzero(event)
        event_times, deaths = np.unique(time[self.events], return_counts=True)
        self.n_times = len(event_times)
        # Time runs backwards, so that the numbers at risk are a cumulative sum of those who enter.
        self.entry = self.n_times - np.searchsorted(event_times, time, side="right")
        deaths = deaths[::-1].astype(float)
        at_risk = np.bincount(self.entry, minlength=self.n_times + 1)[:-1].cumsum().astype(float)
        self.hazard = deaths / at_risk
        self.spread = self.hazard * (at_risk - deaths) / np.maximum(at_risk - 1, 1)
        self.pair_spread = self.spread / at_risk

    def moments(self, codes: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Observed and expected events, and the hypergeometric covariance, for each row of labels."""
        n_rows, k, width = len(codes), self.n_groups, self.n_times + 1
        cell = codes + k * np.arange(n_rows)[:, None]
        observed = np.bincount(cell[:, self.events].ravel(), minlength=n_rows * k).reshape(n_rows, k)
        entering = np.bincount((cell * width + self.entry).ravel(), minlength=n_rows * k * width)
        at_risk = entering.reshape(n_rows, k, width)[..., :-1].cumsum(axis=-1).astype(float)
        covariance = -(at_risk * self.pair_spread) @ at_risk.transpose(0, 2, 1)
        covariance[:, np.arange(k), np.arange(k)] += at_risk @ self.spread
        return observed, at_risk @ self.hazard, covariance


def _chi_square(observed: np.ndarray, expected: np.ndarray, covariance: np.ndarray) -> np.ndarray:
    """u' V^- u. Rows of V sum to 0, and a group that is never at risk makes it more singular still."""
    excess = (observed - expected)[..., None]
    size = np.trace(covariance, axis1=1, axis2=2)[:, None, None] + 1
    # u has no part along V's null space, so filling that space changes nothing, and V can be solved.
    filled = covariance + size * (1e-14 * np.eye(covariance.shape[1]))
    present = (expected > 0)[..., None]
    filled += size * (present & present.transpose(0, 2, 1))
    return (excess * np.linalg.solve(filled, excess)).sum(axis=(1, 2))


def logrank(
    time: np.ndarray, event: np.ndarray, codes: np.ndarray, strata: np.ndarray | None = None
) -> LogRank:
    """The test of groups 0, 1, ...; NaN unless two of them are at risk at an event that someone survives."""
    k = int(codes.max()) + 1
    observed, expected, covariance = np.zeros((1, k)), np.zeros((1, k)), np.zeros((1, k, k))
    for at in rows_by_stratum(strata, event):
        moments = _RiskSets(time[at], event[at], k).moments(codes[None, at].astype(np.intp))
        observed, expected, covariance = map(np.add, (observed, expected, covariance), moments)
    # Fewer than the groups less one where some never meet the others in a stratum.
    df = int(np.linalg.matrix_rank(covariance[0], tol=1e-10 * (1 + np.trace(covariance[0])), hermitian=True))
    if df == 0:
        return LogRank(np.nan, 0, np.nan, observed[0], expected[0])
    statistic = float(_chi_square(observed, expected, covariance)[0])
    return LogRank(statistic, df, float(chdtrc(df, statistic)), observed[0], expected[0])


def permutation_p(
    time: np.ndarray,
    event: np.ndarray,
    codes: np.ndarray,
    n_permutations: int,
    rng: int,
    strata: np.ndarray | None = None,
) -> float:
    """The share of shuffles within strata, the real labels among them, whose statistic is as large."""
    statistic = logrank(time, event, codes, strata).statistic
    if np.isnan(statistic) or n_permutations == 0:
        return np.nan
    k, parts = int(codes.max()) + 1, []
    for at in rows_by_stratum(strata, event):
        # Sorted, so that the answer does not depend on the order of the patients.
        order = at[np.lexsort((event[at], time[at]))]
        parts.append((_RiskSets(time[order], event[order], k), np.sort(codes[at]).astype(np.intp)))
    cells = max(len(labels) + k * (risk_sets.n_times + k) for risk_sets, labels in parts)
    batch = max(1, _CELLS_PER_BATCH // cells)
    generator = np.random.default_rng(rng)
    as_large = 0
    for done in range(0, n_permutations, batch):
        totals = [np.zeros(())] * 3
        for risk_sets, labels in parts:
            shuffled = np.tile(labels, (min(batch, n_permutations - done), 1))
            generator.permuted(shuffled, axis=1, out=shuffled)
            totals = list(map(np.add, totals, risk_sets.moments(shuffled)))
        as_large += int((_chi_square(*totals) >= statistic * (1 - 1e-9) - 1e-12).sum())
    return (as_large + 1) / (n_permutations + 1)
