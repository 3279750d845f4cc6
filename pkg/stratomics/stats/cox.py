"""Cox regression with Efron's ties and strata, its check of proportional hazards, and concordance."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from . import kaplan_meier
from .strata import rows_by_stratum

_MAX_ITERATIONS = 60
_MAX_STEP = 5.0
_NO_HAZARD = -22.0

Weight = Callable[[np.ndarray], np.ndarray]


class CoxFit(NamedTuple):
    coef: np.ndarray
    se: np.ndarray
    aliased: np.ndarray
    """The column adds nothing to those before it, among the patients who are ever at risk."""
    infinite: np.ndarray
    """The likelihood has no maximum in this coefficient, which is where the search gave up."""
    log_likelihood: float
    """The gain in log partial likelihood over the model without terms."""


class _Stratum:
    """Efron's log partial likelihood and its derivatives, by running sums over one stratum's patients.

    Of d events at one time, the k-th (from 0) faces those at risk less k/d of each of the d.
    """

    def __init__(self, time: np.ndarray, event: np.ndarray, design: np.ndarray) -> None:
        # Latest first, and at one time the events last: a risk set is then the rows up to some row.
        order = np.lexsort((event, -time))
        self.design = design[order]
        self.events = np.flatnonzero(event[order])
        self.event_times = time[order][self.events]
        _, first, tie, sizes = np.unique(
            -self.event_times, return_index=True, return_inverse=True, return_counts=True
        )
        self.before = self.events[first][tie]
        self.through = self.before + sizes[tie]
        self.gone = (self.events - self.before) / sizes[tie]

    def _faced(self, values: np.ndarray) -> np.ndarray:
        """For each event, the sum of `values` over those whom it faces. Patients are on the last axis."""
        running = np.insert(values, 0, 0, axis=-1).cumsum(axis=-1)
        return np.asarray(
            self.gone * running[..., self.before] + (1 - self.gone) * running[..., self.through]
        )

    def _log_hazards(self, coef: np.ndarray) -> np.ndarray:
        linear = self.design @ coef
        return np.asarray(linear - linear.max())

    def value(self, coef: np.ndarray) -> float:
        linear = self._log_hazards(coef)
        return float((linear[self.events] - np.log(self._faced(np.exp(linear)))).sum())

    def score_and_information(self, coef: np.ndarray, weight: Weight) -> tuple[np.ndarray, np.ndarray]:
        weights = weight(self.event_times)
        hazard = np.exp(self._log_hazards(coef))
        total = self._faced(hazard)
        means = self._faced(self.design.T * hazard) / total
        # `_faced` transposed: each patient's expected number of events.
        ends = np.bincount(self.before, weights * self.gone / total, len(hazard) + 1)
        ends += np.bincount(self.through, weights * (1 - self.gone) / total, len(hazard) + 1)
        expected = hazard * ends[:0:-1].cumsum()[::-1]
        score = (self.design[self.events].T - means) @ weights
        return score, (self.design.T * expected) @ self.design - (means * weights) @ means.T


class PartialLikelihood:
    """The sum over strata. Each has a baseline hazard of its own, and one without events adds nothing."""

    def __init__(
        self, time: np.ndarray, event: np.ndarray, design: np.ndarray, strata: np.ndarray | None = None
    ) -> None:
        self.strata = [_Stratum(time[at], event[at], design[at]) for at in rows_by_stratum(strata, event)]

    def value(self, coef: np.ndarray) -> float:
        return sum(stratum.value(coef) for stratum in self.strata)

    def score_and_information(
        self, coef: np.ndarray, weight: Weight = np.ones_like
    ) -> tuple[np.ndarray, np.ndarray]:
        """Both are sums over the events; `weight` gives each one's multiplier from its time."""
        scores, informations = zip(
            *(one.score_and_information(coef, weight) for one in self.strata), strict=True
        )
        return np.sum(scores, axis=0), np.sum(informations, axis=0)


def _standardised(design: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The design with its measurements centred and scaled, the scales, and a mask of the indicators."""
    indicator = ((design == 0) | (design == 1)).all(axis=0)
    scale = np.where(indicator | (np.ptp(design, axis=0) == 0), 1, design.std(axis=0))
    return (design - np.where(indicator, 0, design.mean(axis=0))) / scale, scale, indicator


def fit(time: np.ndarray, event: np.ndarray, design: np.ndarray, strata: np.ndarray | None = None) -> CoxFit:
    """Maximise the partial likelihood, and say which coefficients the data cannot give.

    statsmodels' PHReg loops over the times in Python, and fails for all terms when one is infinite.
    """
    n_terms = design.shape[1]
    coef, se, infinite = np.zeros(n_terms), np.full(n_terms, np.nan), np.zeros(n_terms, dtype=bool)
    if not event.any() or n_terms == 0:
        return CoxFit(coef, se, np.ones(n_terms, dtype=bool), infinite, 0.0)

    design, scale, indicator = _standardised(design)
    at_risk = [design[at][time[at] >= time[at][event[at]].min()] for at in rows_by_stratum(strata, event)]
    kept, gain = _independent_columns(np.vstack([part - part.mean(axis=0) for part in at_risk])), 0.0
    if kept.any():
        model = PartialLikelihood(time, event, design[:, kept], strata)
        # A level without events ends at minus infinity, which Newton's method nears by 1 a step.
        start = np.where(indicator & ~design[event].any(axis=0), _NO_HAZARD, 0)[kept]
        with np.errstate(all="ignore"):
            coef[kept], se[kept], infinite[kept] = _newton(model, start)
        gain = model.value(coef[kept]) - model.value(np.zeros(kept.sum()))
    return CoxFit(coef / scale, se / scale, ~kept, infinite, gain)


def _independent_columns(centred: np.ndarray) -> np.ndarray:
    """A mask of the columns that the earlier ones do not explain, as R chooses them."""
    gram = centred.T @ centred
    floor = 1e-10 * np.maximum(gram.diagonal(), 1)
    kept = np.zeros(len(gram), dtype=bool)
    for j in range(len(gram)):
        if gram[j, j] > floor[j]:
            kept[j] = True
            gram -= np.outer(gram[j], gram[j]) / gram[j, j]
    return kept


def _newton(model: PartialLikelihood, coef: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Coefficients, standard errors, and which were still moving when the likelihood no longer rose."""
    loglike = model.value(coef)
    step, variance = np.full(len(coef), np.inf), np.full(len(coef), np.inf)
    for _ in range(_MAX_ITERATIONS):
        score, information = model.score_and_information(coef)
        if not np.isfinite(information).all():
            break
        # The ridge keeps a flat direction solvable, and gives it a variance beyond any real one.
        covariance = np.linalg.pinv(information + 1e-13 * np.eye(len(coef)), rcond=1e-30, hermitian=True)
        step, variance = covariance @ score, covariance.diagonal()
        moving = np.abs(step) > 1e-2
        if abs(score @ step) < 1e-8 and (moving | (np.abs(step) < 1e-9) | ~(variance < 1e4)).all():
            break
        trial = step * min(1, _MAX_STEP / np.abs(step).max())
        for _ in range(30):
            reached = model.value(coef + trial)
            if np.isfinite(reached) and reached >= loglike - 1e-12 * (1 + abs(loglike)):
                break
            trial /= 2
        else:
            break
        coef, loglike = coef + trial, reached
    finite = (np.abs(step) <= 1e-2) & (variance > 0) & (variance < 1e6)
    return coef, np.sqrt(variance), ~finite


def proportional_hazards(
    time: np.ndarray,
    event: np.ndarray,
    design: np.ndarray,
    fitted: CoxFit,
    terms: Sequence[np.ndarray],
    strata: np.ndarray | None = None,
) -> np.ndarray:
    """For each mask of columns in `terms`, the chi-square and its degrees of freedom; NaN without a test.

    It is the score test of theta = 0 in beta(t) = beta + theta g(t), where g is one minus the Kaplan-Meier
    curve just before t (Grambsch and Therneau 1994). Coefficients that cannot be estimated are held fixed.
    """
    tests, free = np.tile([np.nan, 0], (len(terms), 1)), ~(fitted.aliased | fitted.infinite)
    if not free.any():
        return tests
    curve = kaplan_meier.curve(time, event)
    before = np.append(1.0, curve["survival"])
    centre = before[np.searchsorted(curve["time"], time[event])].mean()

    def moments(power: int) -> tuple[np.ndarray, np.ndarray]:
        score, information = model.score_and_information(
            fitted.coef * scale,
            lambda times: (centre - before[np.searchsorted(curve["time"], times)]) ** power,
        )
        return score[free], information[np.ix_(free, free)]

    design, scale, _ = _standardised(design)
    model = PartialLikelihood(time, event, design, strata)
    (_, plain), (score, crossed), (_, squared) = map(moments, range(3))
    # The variance of theta's score, given that beta was estimated.
    variance = squared - crossed @ np.linalg.pinv(plain, hermitian=True) @ crossed
    for row, term in enumerate(terms):
        own = np.flatnonzero(term[free])
        block = variance[np.ix_(own, own)]
        if len(own) and np.linalg.eigvalsh(block)[0] > 1e-10:
            tests[row] = score[own] @ np.linalg.solve(block, score[own]), len(own)
    return tests


def concordance(
    time: np.ndarray, event: np.ndarray, risk: np.ndarray, strata: np.ndarray | None = None
) -> float:
    """Harrell's C, over pairs within a stratum. Tied risks count a half; events at one time are no pair."""
    counts = [_pairs(time[at], event[at], risk[at]) for at in rows_by_stratum(strata, event)]
    concordant, n_pairs = np.sum([(0, 0), *counts], axis=0)
    return float(concordant / n_pairs) if n_pairs else np.nan


def _pairs(time: np.ndarray, event: np.ndarray, risk: np.ndarray) -> tuple[float, int]:
    """The numbers of concordant and of comparable pairs, in n log² n time."""
    n = len(time)
    order = np.lexsort((~event, time))
    time, event = time[order], event[order]
    rank = np.unique(risk[order], return_inverse=True)[1].astype(np.int64)
    # An event is compared with everyone who is sorted after the last event at its time.
    first = np.flatnonzero(event)[np.searchsorted(time[event], time[event], side="right") - 1] + 1
    n_pairs = int((n - first).sum())

    def n_later(values: np.ndarray, wanted: np.ndarray, start: np.ndarray) -> int:
        keys = np.sort(values * n + np.arange(n))
        return int((keys.searchsorted((wanted + 1) * n) - keys.searchsorted(wanted * n + start)).sum())

    # A lower rank shares its leading bits with the event's, then has 0 where that has 1.
    n_lower = 0
    for bit in range(int(rank.max()).bit_length()):
        leading = rank[event] >> bit
        odd = leading % 2 == 1
        n_lower += n_later(rank >> bit, leading[odd] - 1, first[odd])
    return n_lower + n_later(rank, rank[event], first) / 2, n_pairs
