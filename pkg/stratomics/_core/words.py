"""Small pieces of English."""

from collections.abc import Iterable, Mapping
from typing import Any

from .numbers import DAYS_A_YEAR


def counted(n: int, noun: str) -> str:
    """As in "1 patient", "1,200 patients"."""
    return f"{int(n):,} {noun}" + "s" * (int(n) != 1)


def listed(items: Iterable[object], limit: int = 12) -> str:
    """As in "a, b and c", or past the limit "a, b and 7 more"."""
    words = [str(item) for item in items]
    if len(words) > limit:
        words[limit - 1 :] = [f"{len(words) - limit + 1:,} more"]
    return " and ".join(filter(None, [", ".join(words[:-1]), *words[-1:]]))


def duration(time: float, params: Mapping[str, Any]) -> str:
    """A survival time with its unit, where the column's name gives that."""
    if not str(params["time"]).lower().endswith("days"):
        return f"{time:,.4g}"
    return f"{time / DAYS_A_YEAR:.1f} years" if time >= DAYS_A_YEAR else counted(round(time), "day")


def share(part: int, whole: int) -> str:
    """As in "40 of 80 patients (50%)". Only all is 100%, and only none is 0%."""
    percent = round(100 * part / whole) if part in {0, whole} else min(99, max(1, round(100 * part / whole)))
    return f"{part:,} of {counted(whole, 'patient')} ({percent}%)"
