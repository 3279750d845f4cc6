"""Survival times and statuses, however they are written."""

import re
from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd

from .._base import checks
from .._base.errors import InputError
from .._base.log import examples, log
from .cells import MISSING_NUMBER, NumberStyle, fold, id_text, squash

_EVENT_WORDS = (
    "dead deceased died death expired deadwithtumor diedofdisease diedofothercauses event yes y true "
    "progressed progression recurred recurrence recurredprogressed relapse relapsed"
)
_CENSORED_WORDS = (
    "alive living censored noevent no n false notprogressed diseasefree progressionfree notrecurred "
    "norecurrence norelapse losttofollowup"
)
_WORDS = dict.fromkeys(_EVENT_WORDS.split(), 1.0) | dict.fromkeys(_CENSORED_WORDS.split(), 0.0)
_CODED = re.compile(r"(\d+)(?:\.0*)?(?: ?: ?(.*))?")

_DAYS = {"days": 1.0, "months": 365.25 / 12, "years": 365.25}
_OVERALL_TIMES = {
    **{stem + unit: days for unit, days in _DAYS.items() for stem in ("os", "ostime", "overallsurvival")},
    # Xena and the TCGA Clinical Data Resource count these in days.
    "OS.time": 1.0,
    "_OS": 1.0,
}
_OVERALL_STATUSES = ("osevent", "osstatus", "overallsurvivalstatus", "_OS_IND", "OS", "vitalstatus")


def _status_parts(value: object) -> tuple[str, str]:
    """The code and the word of a status: "1:DECEASED" has both."""
    text = fold(id_text(value))
    coded = _CODED.fullmatch(text)
    return (coded[1], squash(coded[2] or "")) if coded else ("", squash(text) or text)


def _named_events(values: list[Any], event_values: Any, name: str) -> list[float]:
    is_many = isinstance(event_values, Iterable) and not isinstance(event_values, str)
    wanted = list(event_values) if is_many else [event_values]
    marks = {part for value in wanted for part in _status_parts(value) if part}
    events = [float(not marks.isdisjoint(_status_parts(value))) for value in values]
    if values and not any(events):
        raise InputError(f"Column {name!r} never holds {examples(wanted)}; it holds {examples(values, 6)}.")
    return events


def _recognised_events(values: list[Any], name: str) -> list[float]:
    parts = [_status_parts(value) for value in values]
    codes = {code for code, _ in parts if code}
    by_code = {"1": 0.0, "2": 1.0} if "2" in codes and codes <= {"1", "2"} else {"0": 0.0, "1": 1.0}
    events = [_WORDS.get(word, by_code.get(code, np.nan)) for code, word in parts]
    unknown = [id_text(value) for value, event in zip(values, events, strict=True) if np.isnan(event)]
    if unknown:
        raise InputError(
            f"Cannot tell whether {examples(unknown)} in column {name!r} is an event; "
            f"name the values that are with event_values= (it holds {examples(map(id_text, values), 6)})."
        )
    return events


def _events(column: pd.Series, event_values: Any) -> np.ndarray:
    codes, values = pd.factorize(column.to_numpy(dtype=object))
    present = [at for at, value in enumerate(values) if fold(value) not in MISSING_NUMBER]
    statuses, name = list(values[present]), str(column.name)
    events = np.full(len(values) + 1, np.nan)
    if event_values is None:
        events[present] = _recognised_events(statuses, name)
    else:
        events[present] = _named_events(statuses, event_values, name)
    return events[codes]


def _times(column: pd.Series) -> np.ndarray:
    if pd.api.types.is_timedelta64_dtype(column.dtype):
        column = column / pd.Timedelta(days=1)
    times, unread = NumberStyle(is_certain=False).numbers(column)
    if unread.any():
        found = examples(column[unread].unique())
        raise InputError(f"Column {column.name!r} must hold times as plain numbers, no commas, not {found}.")
    return times


def _records(times: np.ndarray, events: np.ndarray, index: pd.Index) -> pd.DataFrame:
    usable = np.isfinite(times) & (times >= 0) & ~np.isnan(events)
    faults = {
        "a status without a time": ~np.isfinite(times) & ~np.isnan(events),
        "a time without a status": np.isfinite(times) & np.isnan(events),
        "a negative time": np.isfinite(times) & (times < 0) & ~np.isnan(events),
    }
    found = [f"{at.sum():,} with {fault} ({examples(index[at])})" for fault, at in faults.items() if at.any()]
    if found:
        log.info(f"Survival records left out: {'; '.join(found)}.")
    return pd.DataFrame({"time": times, "event": events}, index=index).where(usable[:, None].repeat(2, 1))


def parse_survival(table: pd.DataFrame, *, time: str, event: str, event_values: Any = None) -> pd.DataFrame:
    """Read a pair of survival columns as numbers.

    Parameters
    ----------
    table
        A row for each patient, such as ``mdata.obs``.
    time, event
        The columns of the follow-up time and of the status. A status may be 0/1, 1/2 (2 is the event, as in
        R), true/false, a coded word such as ``1:DECEASED``, or a word such as ``Dead`` or ``Alive``.
    event_values
        The status or statuses that mean the event. All others that are not missing are then censored.

    Returns
    -------
    DataFrame
        ``time`` and ``event`` (1 or 0), indexed like `table`. Both are NaN where either is missing or the
        time is negative; the number of such records is logged.

    Raises
    ------
    InputError
        If a column is absent, a time is not a number, or a status is not understood.
    """
    columns = [str(name) for name in table.columns]
    times = _times(table[checks.choice("time", time, columns)])
    events = _events(table[checks.choice("event", event, columns)], event_values)
    return _records(times, events, table.index)


def _refuse_grouped_days(days: np.ndarray, name: object) -> None:
    """In much of Europe 4047 days are written 4.047, and shorter times stay whole."""
    parts = days[days > np.floor(days)]
    is_grouped = (parts >= 1) & (parts < 30) & (parts.round(3) == parts)
    if len(parts) > 1 and is_grouped.all() and (parts.round(2) != parts).any() and np.nanmax(days) < 1000:
        raise InputError(f"Column {name!r} has {parts[0]:g} days; write thousands without a separator.")


def overall_survival(table: pd.DataFrame, event_values: Any) -> pd.DataFrame | None:
    """``os_days`` and ``os_event``, if the table has overall survival under names that state its unit."""
    named = {spelling: table[name] for name in table.columns[::-1] for spelling in (squash(name), name)}
    status = next((named[name] for name in _OVERALL_STATUSES if name in named), None)
    time = next((name for name in _OVERALL_TIMES if name in named), None)
    if status is None or (time is None and not {"daystodeath", "daystolastfollowup"} <= named.keys()):
        return None
    events = _events(status, event_values)
    if time is None:
        days = np.where(events == 1, _times(named["daystodeath"]), _times(named["daystolastfollowup"]))
    else:
        days = _times(named[time]) * _OVERALL_TIMES[time]
        if _OVERALL_TIMES[time] == 1:
            _refuse_grouped_days(days, named[time].name)
    return _records(days, events, table.index).set_axis(["os_days", "os_event"], axis=1)
