"""Kaplan-Meier curves and their medians, by the conventions of R's survfit."""

import numpy as np

Z_95 = 1.959963984540054
_TOLERANCE = float(np.sqrt(np.finfo(float).eps))


def merge_near_ties(time: np.ndarray) -> np.ndarray:
    """Times that differ only by rounding error, as after subtracting two ages, become one time."""
    distinct, position = np.unique(time, return_inverse=True)
    starts = np.diff(distinct, prepend=-np.inf) > _TOLERANCE * max(1.0, distinct.mean())
    return distinct[starts][starts.cumsum() - 1][position]


def curve(time: np.ndarray, event: np.ndarray) -> dict[str, np.ndarray]:
    """One group's curve at each of its times, with a 95% interval from Greenwood's error of log survival."""
    times, position, leaving = np.unique(time, return_inverse=True, return_counts=True)
    events = np.bincount(position[event], minlength=len(times))
    at_risk = leaving[::-1].cumsum()[::-1]
    survival = np.cumprod(1 - events / at_risk)
    survivors = np.where(at_risk > events, at_risk - events, np.nan)
    margin = np.exp(Z_95 * np.sqrt(np.cumsum(events / (at_risk * survivors))))
    return {
        "time": times,
        "at_risk": at_risk,
        "events": events,
        "censored": leaving - events,
        "survival": survival,
        "lower": survival / margin,
        "upper": np.minimum(survival * margin, 1),
    }


def median(times: np.ndarray, survival: np.ndarray) -> float:
    """When a curve reaches one half: the middle of the step if it rests there, NaN if it never does."""
    reached = np.flatnonzero(survival < 0.5 + _TOLERANCE)
    if not len(reached):
        return np.nan
    below = np.flatnonzero(survival < 0.5 - _TOLERANCE)
    return float(times[reached[0]] + times[below[0] if len(below) else reached[0]]) / 2
