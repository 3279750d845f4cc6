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
_DISEASE_SPECIFIC = re.compile("^[dc]ss|(disease|cancer)specific")
_OTHER_CAUSES = {"diedofothercauses", "deadofothercauses", "deadtumorfree", "aliveordeadtumorfree"}

_DAYS = {"days": 1.0, "months": 365.25 / 12, "years": 365.25}
_TIME_STEMS = ("os", "ostime", "overallsurvival", "overallsurvivaltime", "overallsurvivaltimein")
_OVERALL_TIMES = {stem + unit: days for unit, days in _DAYS.items() for stem in _TIME_STEMS}
# Xena and the TCGA Clinical Data Resource count these in days, but other tables borrow the names for months.
_CUSTOMARY_DAYS = ("OS.time", "_OS")
_OVERALL_STATUSES = (
    *("osevent", "osstatus", "overallsurvivalstatus", "_OS_IND", "OS"),
    *("vitalstatus", "donorvitalstatus"),
)
# The names of the GDC and Firehose, of TCGA's biotab files, and of ICGC; all in days.
DEATH_COLUMNS = ("daystodeath", "deathdaysto", "donorsurvivaltime")
FOLLOW_UP_COLUMNS = (
    *("daystolastfollowup", "daystofollowup", "daystolastknownalive"),
    *("lastcontactdaysto", "donorintervaloflastfollowup"),
)
_ENTITY = "(patient|cases|demographic|diagnoses|follow_ups)"
_MAX_MONTHS = 360
_MAX_DAYS = 100 * 365.25


def field_name(column: object) -> str:
    """A column's name without case, punctuation, or the entity that the GDC puts before it and Xena after."""
    return squash(re.sub(rf"^{_ENTITY}\.|\.{_ENTITY}$", "", str(column).casefold()))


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
    by_word = _WORDS | (dict.fromkeys(_OTHER_CAUSES, 0.0) if _DISEASE_SPECIFIC.search(squash(name)) else {})
    # The code decides, since a death may be no event ("0:Died of Other Causes"), unless it runs backwards.
    if any(by_code.get(code) == 1 and by_word.get(word) == 0 for code, word in parts):
        by_code = {}
    events = [by_code.get(code, by_word.get(word, np.nan)) for code, word in parts]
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
        R), true/false, a word such as ``Dead`` or ``Alive``, or both as in ``1:DECEASED``: the code decides.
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


def _days_in(column: pd.Series, days_per_unit: float, *, is_stated: bool) -> np.ndarray | None:
    """A column of times as days; None, with a warning, if its values belie the unit that its name implies."""
    times = _times(column)
    known = times[np.isfinite(times)]
    if days_per_unit == 1:
        _refuse_grouped_days(times, column.name)
    longest = known.max(initial=0)
    # Days are whole, and a cohort's longest follow-up is over a year.
    is_short = 0 < longest <= _MAX_MONTHS and ((known % 1 > 0).any() or len(known) >= 20)
    if (is_short and not is_stated) or (days_per_unit > 1 and longest * days_per_unit > _MAX_DAYS):
        log.warning(
            f"Column {column.name!r} reaches {longest:g}, so its unit is in doubt and it is not taken as "
            "overall survival. Rename it os_days, os_months or os_years, or give it to an analysis as time=."
        )
        return None
    return times * days_per_unit


def _days_to_death_or_follow_up(named: dict[str, pd.Series], events: np.ndarray) -> np.ndarray | None:
    death, follow_up = (
        np.fmax.reduce([_times(named[name]) for name in names if name in named])
        for names in (DEATH_COLUMNS, FOLLOW_UP_COLUMNS)
    )
    if np.isnan(death).all() and np.isnan(follow_up).all():
        return None
    days = np.where(events == 1, death, follow_up)
    # Times for one side alone would make every patient die, or none.
    for event, who, wanted in ((0, "living", "follow-up"), (1, "dead", "death")):
        is_lacking = np.isnan(days[events == event])
        if is_lacking.sum() >= 5 and is_lacking.mean() > 0.5:
            log.warning(
                f"{is_lacking.sum():,} of {len(is_lacking):,} {who} patients have no days to {wanted}, "
                "so overall survival is not derived. Of the GDC's tables, give follow_up.tsv too."
            )
            return None
    return days


def overall_survival(table: pd.DataFrame, event_values: Any) -> pd.DataFrame | None:
    """``os_days`` and ``os_event``, if the table has overall survival under names that state its unit."""
    named = {key: table[name] for name in table.columns[::-1] for key in (field_name(name), name)}
    status = next((named[name] for name in _OVERALL_STATUSES if name in named), None)
    time = next((name for name in (*_OVERALL_TIMES, *_CUSTOMARY_DAYS) if name in named), None)
    lacks_days = any(map(named.keys().isdisjoint, (DEATH_COLUMNS, FOLLOW_UP_COLUMNS)))
    if status is None or (time is None and lacks_days):
        return None
    events = _events(status, event_values)
    if time is None:
        days = _days_to_death_or_follow_up(named, events)
    else:
        days = _days_in(named[time], _OVERALL_TIMES.get(time, 1), is_stated=time in _OVERALL_TIMES)
    return (
        None
        if days is None
        else _records(days, events, table.index).set_axis(["os_days", "os_event"], axis=1)
    )
