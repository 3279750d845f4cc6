"""Checks of users' arguments. Each returns the value in its plain Python type."""

import math
from collections.abc import Collection, Iterable
from numbers import Real
from typing import Any

import numpy as np
from mudata import MuData

from .errors import InputError
from .log import examples

Seed = int | np.random.Generator


def _is_number(value: Any) -> bool:
    return isinstance(value, Real) and not isinstance(value, bool) and math.isfinite(value)


def _range_text(low: float, high: float) -> str:
    return f"of at least {low:,}" if high == math.inf else f"from {low:,} to {high:,}"


def count(name: str, value: Any, *, low: int = 1, high: float = math.inf) -> int:
    """A whole number. R sends 4 as 4.0, which is accepted; 2.5 is not."""
    if not (_is_number(value) and value == int(value) and low <= value <= high):
        raise InputError(f"{name} must be a whole number {_range_text(low, high)}, not {value!r}.")
    return int(value)


def number(name: str, value: Any, *, low: float = 0, high: float = math.inf) -> float:
    """A finite number within closed limits."""
    if not (_is_number(value) and low <= value <= high):
        raise InputError(f"{name} must be a number {_range_text(low, high)}, not {value!r}.")
    return float(value)


def choice(name: str, value: Any, options: Collection[str]) -> str:
    """One of the given names."""
    if not (isinstance(value, str) and value in options):
        raise InputError(f"{name} must be one of {examples(options, 12) or '(none)'}, not {value!r}.")
    return value


def choices(name: str, values: str | Iterable[str], options: Collection[str]) -> list[str]:
    """One or more of the given names, none twice. R sends a vector of one as a bare string."""
    listed = list(values) if isinstance(values, Iterable) and not isinstance(values, str) else [values]
    chosen = [choice(name, value, options) for value in listed]
    if not chosen or len(set(chosen)) < len(chosen):
        raise InputError(f"{name} must hold at least one name and none twice, not {chosen!r}.")
    return chosen


def cohort(mdata: Any) -> None:
    if not isinstance(mdata, MuData):
        raise InputError(f"Expected a MuData, such as io.read_cohort returns, not {type(mdata).__name__}.")


def key(value: Any) -> str:
    """A name under which results can be stored in HDF5."""
    if not isinstance(value, str) or value in {"", "."} or "/" in value:
        raise InputError(f"key_added must be a name without '/', not {value!r}.")
    return value


def seed(rng: Any) -> int:
    """The integer from which all of a call's random streams derive, small enough to store."""
    if isinstance(rng, np.random.Generator):
        return int(rng.integers(2**53))
    return count("rng", rng, low=0, high=2**63 - 1)
