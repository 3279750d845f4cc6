"""An outcome of any kind as scores that a regression can aim at."""

from abc import ABC, abstractmethod
from typing import Any

import numpy as np
import pandas as pd

from ..._base import checks
from ..._base.errors import InputError
from ..._base.log import examples
from ..._core.cells import fold, id_text
from ..._core.grouping import clinical_variable
from ..._core.levels import clean_levels
from ..._core.outcomes import parse_survival
from ...stats import cox
from ...stats.kaplan_meier import merge_near_ties

FEWEST_PATIENTS, FEWEST_EVENTS, MAX_CLASSES = 20, 5, 8


class Outcome(ABC):
    """The outcomes of the patients who have one."""

    kind: str
    n_scores = 1
    n_events: int
    """Events, or patients outside the most common level: what limits all that can be learned."""
    levels: tuple[str, ...] = ()

    @abstractmethod
    def _raw_scores(self, weights: np.ndarray) -> np.ndarray: ...

    @abstractmethod
    def concordance(self, predicted: np.ndarray) -> float:
        """The share of pairs of patients that a prediction puts in the right order."""

    def scores(self, weights: np.ndarray) -> np.ndarray:
        """For each row of `weights`, centred and weighted scores: rows by scores by patients.

        The outcome of a patient whose weight is 0 has no effect on any score.
        """
        raw, weights = self._raw_scores(weights), weights[:, None]
        means = (raw * weights).sum(axis=-1, keepdims=True) / weights.sum(axis=-1, keepdims=True)
        return np.asarray((raw - means) * weights, dtype=np.float32)


class Ranked(Outcome):
    """Times to an event. Other ordered outcomes are ranked in the same way, the highest as the earliest."""

    def __init__(self, kind: str, time: np.ndarray, event: np.ndarray, levels: tuple[str, ...] = ()) -> None:
        self.kind, self.time, self.event, self.levels = kind, time, event, levels
        self.order = np.argsort(time, kind="stable")
        _, self.starts, counts = np.unique(time[self.order], return_index=True, return_counts=True)
        self.step = np.unique(time, return_inverse=True)[1]
        self.n_events = int(event.sum() if kind == "survival" else len(time) - counts.max())

    def _raw_scores(self, weights: np.ndarray) -> np.ndarray:
        """Peto and Peto's, from the Kaplan-Meier curve: S(t-) + S(t) - 1, or S(t) - 1 if censored.

        That is the chance of an earlier event than another patient's, less the chance of a later one.
        """
        weights = weights[:, self.order]
        at_risk = weights[:, ::-1].cumsum(axis=1)[:, ::-1][:, self.starts]
        events = np.add.reduceat(weights * self.event[self.order], self.starts, axis=1)
        curve = np.ones((len(weights), len(self.starts) + 1), dtype=np.float32)
        np.cumprod(1 - events / at_risk.clip(min=1), axis=1, out=curve[:, 1:])
        return np.asarray(curve[:, self.step + 1] + self.event * curve[:, self.step] - 1)[:, None]

    def concordance(self, predicted: np.ndarray) -> float:
        return cox.concordance(self.time, self.event, predicted)


class Classes(Outcome):
    """Three or more levels without an order: a score for each."""

    kind = "classes"

    def __init__(self, codes: np.ndarray, levels: tuple[str, ...]) -> None:
        self.indicators = (codes == np.arange(len(levels))[:, None]).astype(np.float32)
        self.levels, self.n_scores = levels, len(levels)
        self.n_events = int(len(codes) - np.bincount(codes).max())

    def _raw_scores(self, weights: np.ndarray) -> np.ndarray:
        return self.indicators[None]

    def concordance(self, predicted: np.ndarray) -> float:
        return np.nan


def survival_outcome(
    obs: pd.DataFrame, time: str, event: str, event_values: Any
) -> tuple[Outcome, np.ndarray]:
    """The outcome, and a mask of the rows that have one."""
    records = parse_survival(obs, time=time, event=event, event_values=event_values)
    known = records["time"].notna().to_numpy()
    _require(FEWEST_PATIENTS, known.sum(), f"patients with data and with {time!r} and {event!r}")
    times, events = (
        merge_near_ties(records["time"].to_numpy()[known]),
        records["event"].to_numpy()[known] == 1,
    )
    _require(FEWEST_EVENTS, events.sum(), f"events in {event!r}")
    return Ranked("survival", times, events), known


def column_outcome(obs: pd.DataFrame, name: str, event_values: Any) -> tuple[Outcome, np.ndarray]:
    """The outcome, and a mask of the rows that have one."""
    values = outcome_values(obs[checks.choice("outcome", name, list(obs.columns))], event_values)
    known = values.notna().to_numpy()
    _require(FEWEST_PATIENTS, known.sum(), f"patients with data and a value of {name!r}")
    values, everyone = values[known], np.ones(known.sum(), dtype=bool)
    if values.dtype != "category":
        outcome: Outcome = Ranked("number", -values.to_numpy(), everyone)
    else:
        groups = values.cat.remove_unused_categories().cat
        codes, levels = groups.codes.to_numpy(dtype=int), tuple(map(str, groups.categories))
        if len(levels) > MAX_CLASSES and not groups.ordered:
            raise InputError(
                f"outcome {name!r} has {len(levels):,} levels; the limit is {MAX_CLASSES}. Merge some, or "
                "name those that count with event_values=."
            )
        is_ranked = groups.ordered or len(levels) <= 2
        outcome = Ranked("levels", -codes, everyone, levels) if is_ranked else Classes(codes, levels)
    _require(FEWEST_EVENTS, outcome.n_events, f"patients outside the most common value of {name!r}")
    return outcome, known


def outcome_values(column: pd.Series, event_values: Any) -> pd.Series:
    """Numbers or levels. With `event_values`, two levels: all others, then those."""
    values = clinical_variable(column)
    if event_values is None:
        return clean_levels(values) if values.nunique() == 2 else values
    levels = clean_levels(column)
    wanted = {fold(id_text(value)) for value in np.ravel(np.array(event_values, dtype=object))}
    counted = [level for level in levels.cat.categories if fold(level) in wanted]
    others = [level for level in levels.cat.categories if level not in counted]
    if not counted or not others:
        raise InputError(
            f"event_values must name some, but not all, of {examples(levels.cat.categories, 8)} "
            f"in {column.name!r}."
        )
    codes = np.where(levels.isna(), -1, levels.isin(counted))
    return pd.Series(
        pd.Categorical.from_codes(codes, [" or ".join(others), " or ".join(counted)]), column.index
    )


def _require(fewest: int, found: int, what: str) -> None:
    if found < fewest:
        raise InputError(f"Guided subtypes need at least {fewest} {what}, and there are {found}.")
