"""Cox regression with Efron's ties that says which coefficients the data cannot give; concordance."""

from typing import NamedTuple

import numpy as np

_MAX_ITERATIONS = 60
_MAX_STEP = 5.0
_NO_HAZARD = -22.0


class CoxFit(NamedTuple):
    coef: np.ndarray
    se: np.ndarray
    aliased: np.ndarray
    """The column adds nothing to those before it, among the patients who are ever at risk."""
    infinite: np.ndarray
    """The likelihood has no maximum in this coefficient, which is where the search gave up."""


class _PartialLikelihood:
    """Efron's log partial likelihood and its derivatives, by running sums over the patients.

    Of d events at one time, the k-th (from 0) faces those at risk less k/d of each of the d.
    """

    def __init__(self, time: np.ndarray, event: np.ndarray, design: np.ndarray) -> None:
        # Latest first, and at one time the events last: a risk set is then the rows up to some row.
        order = np.lexsort((event, -time))
        self.design = design[order]
        self.events = np.flatnonzero(event[order])
        _, first, tie, sizes = np.unique(
            -time[order][self.events], return_index=True, return_inverse=True, return_counts=True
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

    def score_and_information(self, coef: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        hazard = np.exp(self._log_hazards(coef))
        total = self._faced(hazard)
        means = self._faced(self.design.T * hazard) / total
        # `_faced` transposed: each patient's expected number of events.
        ends = np.bincount(self.before, self.gone / total, len(hazard) + 1)
        ends += np.bincount(self.through, (1 - self.gone) / total, len(hazard) + 1)
        expected = hazard * ends[:0:-1].cumsum()[::-1]
        score = (self.design[self.events].T - means).sum(axis=1)
        return score, (self.design.T * expected) @ self.design - means @ means.T


def fit(time: np.ndarray, event: np.ndarray, design: np.ndarray) -> CoxFit:
    """Maximise the partial likelihood.

    statsmodels' PHReg loops over the times in Python, and fails for all terms when one is infinite.
    """
    n_terms = design.shape[1]
    coef, se, infinite = np.zeros(n_terms), np.full(n_terms, np.nan), np.zeros(n_terms, dtype=bool)
    if not event.any() or n_terms == 0:
        return CoxFit(coef, se, np.ones(n_terms, dtype=bool), infinite)

    indicator = ((design == 0) | (design == 1)).all(axis=0)
    scale = np.where(indicator | (np.ptp(design, axis=0) == 0), 1, design.std(axis=0))
    design = (design - np.where(indicator, 0, design.mean(axis=0))) / scale
    kept = _independent_columns(design[time >= time[event].min()])
    if kept.any():
        model = _PartialLikelihood(time, event, design[:, kept])
        # A level without events ends at minus infinity, which Newton's method nears by 1 a step.
        start = np.where(indicator & ~design[event].any(axis=0), _NO_HAZARD, 0)[kept]
        with np.errstate(all="ignore"):
            coef[kept], se[kept], infinite[kept] = _newton(model, start)
    return CoxFit(coef / scale, se / scale, ~kept, infinite)


def _independent_columns(design: np.ndarray) -> np.ndarray:
    """A mask of the columns that the earlier ones and a constant do not explain, as R chooses them."""
    centred = design - design.mean(axis=0)
    gram = centred.T @ centred
    floor = 1e-10 * np.maximum(gram.diagonal(), 1)
    kept = np.zeros(len(gram), dtype=bool)
    for j in range(len(gram)):
        if gram[j, j] > floor[j]:
            kept[j] = True
            gram -= np.outer(gram[j], gram[j]) / gram[j, j]
    return kept


def _newton(model: _PartialLikelihood, coef: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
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


def concordance(time: np.ndarray, event: np.ndarray, risk: np.ndarray) -> float:
    """Harrell's C in n log² n time. Tied risks count a half; events at one time are not compared."""
    n = len(time)
    order = np.lexsort((~event, time))
    time, event = time[order], event[order]
    rank = np.unique(risk[order], return_inverse=True)[1].astype(np.int64)
    # An event is compared with everyone who is sorted after the last event at its time.
    first = np.flatnonzero(event)[np.searchsorted(time[event], time[event], side="right") - 1] + 1
    n_pairs = int((n - first).sum())
    if n_pairs == 0:
        return np.nan

    def n_later(values: np.ndarray, wanted: np.ndarray, start: np.ndarray) -> int:
        keys = np.sort(values * n + np.arange(n))
        return int((keys.searchsorted((wanted + 1) * n) - keys.searchsorted(wanted * n + start)).sum())

    # A lower rank shares its leading bits with the event's, then has 0 where that has 1.
    n_lower = 0
    for bit in range(int(rank.max()).bit_length()):
        leading = rank[event] >> bit
        odd = leading % 2 == 1
        n_lower += n_later(rank >> bit, leading[odd] - 1, first[odd])
    return (n_lower + n_later(rank, rank[event], first) / 2) / n_pairs
